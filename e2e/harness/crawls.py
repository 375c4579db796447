"""Reading what a crawl came to."""

import json
from pathlib import Path

from harness.client import Client, Json
from harness.server import Server

COUNTS = ("added", "changed", "unchanged", "removed", "held", "unreadable")


def counts(summary: Json) -> dict[str, int]:
    """Those that are not zero."""
    return {key: summary[key] for key in COUNTS if summary[key]}


def partial_crawl(server: Server, source: str | Path, *flags: str) -> Json:
    """The summary of a crawl that must find something unreadable, and go on."""
    done = server.run("crawl", source, "--json", "--rate", "0", *flags)
    assert done.returncode == 1, done.stdout + done.stderr
    assert done.stdout, done.stderr
    summary: Json = json.loads(done.stdout)
    return summary


def failed_crawl(server: Server, source: str | Path, *flags: str) -> str:
    """All that is printed by a crawl that must fail, and change nothing."""
    before = server.gateway.changes()
    done = server.run("crawl", source, *flags)
    assert done.returncode == 1, done.stdout + done.stderr
    assert server.gateway.changes() == before
    return done.stdout + done.stderr


def attributes(asset: Json) -> Json:
    """Of an asset that was read with `attributes { key value }`."""
    return {attribute["key"]: attribute["value"] for attribute in asset["attributes"]}


def sources_of(gateway: Client, name: str) -> set[str]:
    found = gateway.asset(name, "upstream(depth: 1) { nodes { asset { name } } }")
    return {node["asset"]["name"] for node in found["upstream"]["nodes"]}


def feeds(gateway: Client, name: str, namespace: str | None = None) -> dict[str | None, set[str]]:
    """By field, each `table.column` that feeds it. Under None, those that bear on all rows."""
    found = gateway.asset(name, "columnEdges { from { name } fromField toField }", namespace)
    fed: dict[str | None, set[str]] = {}
    for edge in found["columnEdges"]:
        table = edge["from"]["name"].rpartition(".")[2]
        fed.setdefault(edge["toField"], set()).add(f"{table}.{edge['fromField']}")
    return fed


def described(gateway: Client, name: str) -> dict[str | None, str]:
    """The descriptions that there are, by field. The asset's own is under None."""
    found = gateway.asset(name, "description fields { path description }")
    parts = (found, *found["fields"])
    return {part.get("path"): part["description"] for part in parts if part["description"]}


def attribute(gateway: Client, name: str, key: str) -> object:
    found = gateway.asset(name, "attributes { key value effective }")["attributes"]
    return next((item["value"] for item in found if item["key"] == key and item["effective"]), None)
