"""One pipeline from end to end: build it, learn the truth, report it and judge the answers."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from harness.postgres import Database, Postgres
from harness.server import Servers
from pipelines.answers import Answers
from pipelines.generator import generate, with_other_rows
from pipelines.judge import Findings, judge
from pipelines.pipeline import DATABASE, Column, Pipeline
from pipelines.routes import Report, Reporter
from pipelines.truth import Truth, learn, prepare

# The least share of certain hits that must be true.
GOAL = 0.95
# On how many further sets of rows a hit is tried before it counts as a false alarm.
OTHER_ROWS = 10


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
    # The hits that have been tried on other rows already.
    retried: set[tuple[Column, str]] = field(default_factory=set)

    @classmethod
    def generated(cls, seed: int, database: Database) -> "Case":
        return cls.of(generate(seed, database), database, seed)

    @classmethod
    def of(cls, pipeline: Pipeline, database: Database, seed: int = 1) -> "Case":
        return cls(seed, database, pipeline, learn(pipeline, database, pipeline.columns))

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
            forwards = self._answers_after(reports, servers)
            backwards = self._answers_after(reports[::-1], servers)
            self._retry_on_other_rows(forwards.certain_hits())
            return judge(self.pipeline, self.truth, forwards, backwards)

    def _retry_on_other_rows(self, hits: set[tuple[Column, str]]) -> None:
        """One set of rows can hide an effect, as when a change spares the greatest value.

        So the columns of hits that no trial has borne out are tried again. The server only
        chooses where to look, and whatever PostgreSQL shows there is added to the truth.
        """
        untried = hits - self.retried
        self.retried.update(hits)
        for attempt in range(OTHER_ROWS):
            columns = {
                column for column, name in untried if name not in self.truth[column].affected
            }
            if not columns:
                return
            refilled = with_other_rows(self.pipeline, Random(f"{self.seed} rows {attempt}"))
            for column, effects in learn(refilled, self.database, columns).items():
                self.truth[column].affected.update(effects.affected)

    def _answers_after(self, reports: Sequence[Report], servers: Servers) -> Answers:
        server = servers.start()
        for report in reports:
            report.send(server)
        return Answers(server.gateway, self.pipeline.columns)
