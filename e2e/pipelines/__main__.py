"""Holds the binary that CADASTRE_BIN names against PostgreSQL, on generated pipelines."""

import argparse
import json
import signal
import sys
from contextlib import closing

from harness.postgres import Postgres
from pipelines.judge import Findings
from pipelines.planted import without_filters
from pipelines.runner import GOAL, Case, laboratory

MODES = {"all told": False, "some withheld": True}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m pipelines", description=__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="how many (default: 20)")
    parser.add_argument("--first", type=int, default=1, help="the first seed (default: 1)")
    parser.add_argument(
        "--plant", action="store_true", help="report SQL without its WHERE, so that the run fails"
    )
    parser.add_argument(
        "--verbose", action="store_true", help="print the SQL, the reports and the false alarms"
    )
    options = parser.parse_args()
    # So that the servers are stopped, as after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    totals = {mode: Findings() for mode in MODES}
    with closing(Postgres()) as postgres:
        for seed in range(options.first, options.first + options.seeds):
            with laboratory(postgres) as database:
                case = Case.generated(seed, database)
                for mode, total in totals.items():
                    total.add(_check(case, mode, options), f"seed {seed}")

    figures = {mode: total.figures() for mode, total in totals.items()}
    print(json.dumps({"seeds": options.seeds, **figures}, indent=2))
    passed = all(not total.wrong and total.true_share >= GOAL for total in totals.values())
    return 0 if passed else 1


def _check(case: Case, mode: str, options: argparse.Namespace) -> Findings:
    told = without_filters(case.pipeline) if options.plant else None
    reports = case.reports(withholding=MODES[mode], told=told)
    findings = case.check(reports)
    lines = findings.wrong
    if options.verbose:
        sql = case.pipeline.sql.splitlines()
        lines = [*sql, *map(str, reports), *findings.false_alarms, *findings.wrong]
    for line in lines:
        print(f"seed {case.seed}, {mode}: {line}", file=sys.stderr)
    return findings


if __name__ == "__main__":
    sys.exit(main())
