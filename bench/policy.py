"""Policy violations and effective levels among many tables, on SQLite."""

import time
from pathlib import Path
from statistics import median
from typing import Any

from families import ask
from figures import report
from governance import WAREHOUSE, Json, ingest, name, table, wait_for_index
from processes import serve

COLUMNS = ["id", "email", "status", "placed_at"]
CHAIN_LENGTH = 10
# The first table of each chain declares one of these on its column `email`, in turn.
LEVELS = ["RESTRICTED", "INTERNAL"]
PAGE = 50

VIOLATIONS = """query($filter: AssetFilter, $first: Int) {
  policyViolations(filter: $filter, first: $first) {
    totalCount counts { rule count } nodes { rule message asset { name } } } }"""
ASSETS = """query($filter: AssetFilter, $first: Int) {
  assets(filter: $filter, first: $first) { totalCount nodes { name } } }"""
FACET = """{ search(query: "") { totalCount facets { %s { value count } } } }"""
DECLARE = """mutation($id: ID!, $level: Sensitivity!) {
  updateAsset(input: {id: $id, field: "email", sensitivity: $level}) { asset { id } } }"""


def chained_table(number: int) -> Json:
    """Each table copies every column of the one before it in its chain. None has a retention."""
    chain, place = divmod(number, CHAIN_LENGTH)
    observation = table(
        number,
        schema={"fields": [{"path": column, "type": "text"} for column in COLUMNS]},
        attributes={"owner": [f"group:team-{chain % 50}"]},
    )
    if place == 0:
        level = LEVELS[chain % len(LEVELS)]
        return observation | {"fieldAttributes": {"email": {"sensitivity_class": level}}}
    columns = [{"from": column, "to": column} for column in COLUMNS]
    source = {"namespace": WAREHOUSE, "name": name(number - 1), "columns": columns}
    return observation | {"inputs": [source | {"complete": True}]}


def repeat(port: int, rounds: int, query: str, **variables: object) -> tuple[Any, float]:
    """The last answer, and the median in milliseconds."""
    answers = [ask(port, query, **variables) for _ in range(rounds)]
    return answers[-1][0], median(seconds for _, seconds in answers) * 1000


def expect(what: str, found: int, expected: int) -> None:
    if found != expected:
        raise SystemExit(f"{what}: counted {found:,}, and expected {expected:,}.")


def after_edit_milliseconds(port: int, rounds: int, restricted: int) -> float:
    """Each edit raises the level of one more chain, and the next answer must count its tables."""
    seconds = []
    for edits in range(1, rounds + 1):
        head = name((edits * len(LEVELS) - 1) * CHAIN_LENGTH)
        asset, _ = ask(port, "query($name: String) { asset(name: $name) { id } }", name=head)
        ask(port, DECLARE, id=asset["id"], level="RESTRICTED")
        found, taken = ask(port, VIOLATIONS, first=PAGE)
        expect("After an edit", found["totalCount"], restricted + edits * CHAIN_LENGTH)
        seconds.append(taken)
    return median(seconds) * 1000


def measure_violations(
    port: int, rounds: int, restricted: int, *baseline: tuple[str, float]
) -> None:
    """Each restricted table breaks one rule, SENSITIVE_WITHOUT_RETENTION."""
    cases: list[tuple[str, Json | None, int]] = [
        ("policyViolations", None, restricted),
        ("  of an unknown namespace", {"namespaces": ["postgres://other:5432"]}, 0),
        ("  of an unused tag", {"tags": ["unused"]}, 0),
        ("  of every owned table", {"unowned": False}, restricted),
    ]
    for what, conditions, expected in cases:
        found, milliseconds = repeat(port, rounds, VIOLATIONS, filter=conditions, first=PAGE)
        expect(what, found["totalCount"], expected)
        report(what, milliseconds, "ms", *baseline)


def measure_facet(port: int, rounds: int, restricted: int) -> None:
    _, by_kind = repeat(port, rounds, FACET % "kinds")
    found, by_level = repeat(port, rounds, FACET % "effectiveSensitivities")
    counts = {one["value"]: one["count"] for one in found["facets"]["effectiveSensitivities"]}
    expect("The facet", counts["RESTRICTED"], restricted)
    report("the facet of effective levels", by_level, "ms", ("that of kinds", by_kind))


def measure_policy(binary: Path, folder: Path, tables: int, rounds: int) -> None:
    chains = tables // CHAIN_LENGTH
    count = chains * CHAIN_LENGTH
    restricted = len(range(0, chains, len(LEVELS))) * CHAIN_LENGTH
    if chains < rounds * len(LEVELS):
        raise SystemExit(f"It takes at least {rounds * len(LEVELS) * CHAIN_LENGTH} tables.")
    print(f"Policy among {count:,} tables, of which {restricted:,} are restricted", end="")
    print(f", median of {rounds} (goal: 100 ms)")
    with serve(binary, folder) as server:
        port, started = server.gateway_port, time.perf_counter()
        ingest(port, [chained_table(number) for number in range(count)])
        filling = ("the ingest", (time.perf_counter() - started) * 1000)
        _, first = ask(port, VIOLATIONS, first=PAGE)
        report("once, right after the ingest", first * 1000, "ms", filling)
        wait_for_index(port, count)

        _, listing = repeat(port, rounds, ASSETS, filter={"kinds": ["TABLE"]}, first=PAGE)
        baseline = ("assets by kind", listing)
        measure_violations(port, rounds, restricted, baseline)
        by_level = {"effectiveSensitivities": ["RESTRICTED"]}
        found, milliseconds = repeat(port, rounds, ASSETS, filter=by_level, first=PAGE)
        expect("The filter", found["totalCount"], restricted)
        report("assets by effective level", milliseconds, "ms", baseline)
        measure_facet(port, rounds, restricted)
        after_edit = after_edit_milliseconds(port, rounds, restricted)
        report("policyViolations after an edit", after_edit, "ms", baseline)
