"""Reading what a crawl came to."""

import json
from pathlib import Path

from harness.client import Json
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
