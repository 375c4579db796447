"""Stores in either database, and their tables as rows that compare across the two."""

import itertools
import json
import sqlite3
import subprocess
import uuid
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from harness.client import Json
from harness.command import cadastre
from harness.postgres import Database, Postgres
from harness.receiver import ALLOW_RECEIVERS
from harness.server import Server, Servers
from harness.tokens import SECRET

Tables = dict[str, list[Json]]

# What a running store keeps beside the changelog, which therefore cannot give it back.
OPERATIONAL = {
    "asset_updates",
    "database_identity",
    "follower_positions",
    "job_ledgers",
    "job_runs",
    "known_tokens",
    "leases",
    "lineage_definitions",
    "lineage_mentions",
    "lineage_queue",
    "registry_owners",
    "report_clocks",
    "single_run_jobs",
    "source_field_ids",
    "source_listings",
    "source_runs",
    "webhook_deliveries",
    "webhook_progress",
    "webhook_secrets",
}
NOT_IN_THE_TOPIC = {*OPERATIONAL, "store_state.store_id"}

POSTGRES_TABLES = r"""
    BEGIN ISOLATION LEVEL REPEATABLE READ;
    SELECT format($$SELECT jsonb_build_array(%L, coalesce(jsonb_agg(t), '[]')) FROM %1$I t$$,
                  tablename)
    FROM pg_tables WHERE schemaname = 'public' \gexec"""


@dataclass(frozen=True)
class Store:
    """In SQLite unless it has a `database`."""

    data_dir: Path
    database: Database | None

    @property
    def flags(self) -> list[str]:
        return ["--data-dir", str(self.data_dir), *self._url]

    @property
    def _url(self) -> list[str]:
        return ["--database-url", self.database.url] if self.database else []

    def serve(self, servers: Servers, *flags: str) -> Server:
        """With authentication, and with webhooks to loopback allowed."""
        access = ["--jwt-secret", SECRET, *ALLOW_RECEIVERS]
        return servers.start(*self._url, *access, *flags, data_dir=self.data_dir)

    def attempt(self, *args: str | Path) -> subprocess.CompletedProcess[str]:
        return cadastre(*args, *self.flags)

    def run(self, *args: str | Path) -> Json:
        """The report of a `backup`, `restore` or `rebuild` that must succeed."""
        done = self.attempt(*args, "--json")
        assert done.returncode == 0, done.stderr
        report: Json = json.loads(done.stdout)
        return report

    def refusal(self, *args: str | Path) -> str:
        """The cause that a command gives for failing. It must leave the rows as they were."""
        before = self.contents()
        done = self.attempt(*args)
        assert done.returncode == 1, done.stdout + done.stderr
        assert self.contents() == before
        # The folder is named after the test, so it would hold the very words that are looked for.
        return done.stderr.replace(str(self.data_dir.parent), "")

    def tables(self) -> Tables:
        """One snapshot of every table, with its rows in an order of their own."""
        tables = self._from_postgres(self.database) if self.database else self._from_sqlite()
        tables.pop("seaql_migrations", None)
        return {name: in_order(rows) for name, rows in tables.items()}

    def contents(self) -> Tables:
        """Like `tables`, but equal for a store that is empty and one that was never made."""
        tables = self.tables()
        tables["store_state"] = [row for row in tables.get("store_state", []) if row["revision"]]
        return {name: rows for name, rows in tables.items() if rows}

    def _from_sqlite(self) -> Tables:
        file = self.data_dir / "cadastre.db"
        if not file.exists():
            return {}
        with closing(sqlite3.connect(file, isolation_level=None)) as db:
            db.row_factory = sqlite3.Row
            db.execute("BEGIN")
            names = db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
            return {
                name: [plain(dict(row)) for row in db.execute(f'SELECT * FROM "{name}"')]
                for (name,) in names
                if not name.startswith("sqlite_")
            }

    @staticmethod
    def _from_postgres(database: Database) -> Tables:
        lines = filter(None, database.sql(POSTGRES_TABLES).split("\n"))
        return {name: [plain(row) for row in rows] for name, rows in map(json.loads, lines)}


def plain(row: Json) -> Json:
    """SQLite has no booleans, and keeps a UUID as its bytes."""

    def cell(value: object) -> object:
        if isinstance(value, bytes):
            return str(uuid.UUID(bytes=value))
        return int(value) if isinstance(value, bool) else value

    return {column: cell(value) for column, value in sorted(row.items())}


def in_order(rows: list[Json]) -> list[Json]:
    return sorted(rows, key=lambda row: (row.get("revision", 0), json.dumps(row)))


def without(tables: Tables, omitted: Collection[str]) -> Tables:
    """Leaves out what is named, as `table` or as `table.column`."""
    return {
        name: in_order(
            [{key: row[key] for key in row if f"{name}.{key}" not in omitted} for row in rows]
        )
        for name, rows in tables.items()
        if name not in omitted
    }


def assert_same(found: Tables, expected: Tables, but: Collection[str] = ()) -> None:
    """Table by table, so that a failure names one."""
    found, expected = without(found, but), without(expected, but)
    assert found.keys() == expected.keys()
    for name in expected:
        assert found[name] == expected[name], name


def head(tables: Tables) -> int:
    return int(tables["store_state"][0]["revision"])


class Stores:
    """Makes empty stores. PostgreSQL is asked for only when one needs it."""

    def __init__(self, folder: Path, postgres: Callable[[], Postgres]) -> None:
        self._folder, self._postgres, self._numbers = folder, postgres, itertools.count()

    def new(self, kind: str = "sqlite") -> Store:
        database = self._postgres().create_database() if kind == "postgres" else None
        return Store(self._folder / f"store-{next(self._numbers)}", database)
