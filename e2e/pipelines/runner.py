"""One pipeline from end to end: build it, learn the truth, report it and judge the answers."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random

from harness.postgres import Database, Postgres
from harness.server import Servers
from pipelines.answers import Answers
from pipelines.generator import generate
from pipelines.judge import Findings, judge
from pipelines.pipeline import DATABASE, Pipeline
from pipelines.routes import Report, Reporter
from pipelines.truth import Truth, learn, prepare

# The least share of certain hits that must be true.
GOAL = 0.95


@contextmanager
def laboratory(postgres: Postgres) -> Iterator[Database]:
    """An empty database in which trials can run."""
    database = postgres.create_database(DATABASE)
    try:
        prepare(database)
        yield database
    finally:
        postgres.admin.sql(f"drop database {DATABASE} with (force)")


@dataclass(frozen=True)
class Case:
    """A pipeline that is built in a database, and what PostgreSQL showed of it."""

    seed: int
    database: Database
    pipeline: Pipeline
    truth: Truth

    @classmethod
    def generated(cls, seed: int, database: Database) -> "Case":
        pipeline = generate(seed, database)
        return cls(seed, database, pipeline, learn(pipeline, database))

    def reports(self, *, withholding: bool, told: Pipeline | None = None) -> list[Report]:
        """In a random order. To plant a fault, they can be of another pipeline, `told`."""
        random = Random(f"{self.seed} {withholding}")
        reporter = Reporter(random, self.database, told or self.pipeline, self.truth, withholding)
        reports = reporter.reports()
        random.shuffle(reports)
        return reports

    def check(self, reports: Sequence[Report]) -> Findings:
        """One server gets the reports as they are, and one in reverse, which swaps every pair."""
        with tempfile.TemporaryDirectory() as folder, closing(Servers(Path(folder))) as servers:
            forwards = _answers_after(reports, servers)
            backwards = _answers_after(reports[::-1], servers)
            return judge(self.pipeline, self.truth, forwards, backwards)


def _answers_after(reports: Sequence[Report], servers: Servers) -> Answers:
    server = servers.start()
    for report in reports:
        report.send(server)
    return Answers(server.gateway)
