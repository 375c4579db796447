"""Pagila, the public sample schema in the corpus."""

import json

from harness.client import Client, Json
from harness.paths import shared
from harness.postgres import Database, Postgres


def load(postgres: Postgres) -> Database:
    schema = shared("corpus/postgres/pagila-schema.sql").read_text(encoding="utf-8")
    database = postgres.create_database()
    database.sql(schema)
    return database


def expected() -> Json:
    facts: Json = json.loads(shared("corpus/postgres/expected.json").read_bytes())
    return facts


def assert_relations(gateway: Client, database: Database) -> None:
    """The catalog has each relation but the partitions, with its kind, columns and primary key."""
    found = gateway.assets(
        "name kind primaryKey fields { path type nullable }", namespaces=[database.namespace]
    )
    assert {asset.pop("name"): asset for asset in found} == {
        f"{database.name}.{relation['name']}": {
            "kind": "VIEW" if relation["kind"].endswith("view") else "TABLE",
            "primaryKey": relation.get("primary_key") or [],
            "fields": [
                {"path": path, "type": native, "nullable": nullable}
                for path, native, nullable in relation["columns"]
            ],
        }
        for relation in expected()["relations"]
        if relation["kind"] != "partition"
    }
