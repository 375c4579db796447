"""Filling a store, and waiting for what follows from it."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from crawl import psql
from governance import derived_table, ingest, wait_for_index
from load import PATIENCE_SECONDS, post, send
from processes import serve
from schemas import schema


def graphql(port: int, document: str, **variables: object) -> Any:
    [reply] = send(port, [post("/graphql", {"query": document, "variables": variables})]).replies()
    if "errors" in reply:
        raise SystemExit(f"A query failed: {reply['errors'][0]}")
    return reply["data"]


def fill(binary: Path, data: Path, tables: int, *flags: str) -> tuple[int, float]:
    """Tables with owners, columns and column lineage, and a subject for every fifth.

    Gives the number of changes, and the seconds that it took to make them.
    """
    subjects = [
        post(f"/subjects/events-{number}/versions", schema("AVRO", 10, str(number)))
        for number in range(tables // 5)
    ]
    with serve(binary, data.parent, *flags, data=data) as server:
        port, started = server.gateway_port, time.perf_counter()
        send(server.registry_port, subjects, 32)
        ingest(port, [derived_table(number) for number in range(tables)])
        count = "{ assets(filter: {kinds: [SCHEMA]}) { totalCount } }"
        wait_until(lambda: graphql(port, count)["assets"]["totalCount"] == len(subjects), 0.05)
        seconds = time.perf_counter() - started
        wait_for_index(port, tables)
        return graphql(port, "{ revision }")["revision"], seconds


def wait_until(probe: Callable[[], bool], pause: float) -> None:
    deadline = time.monotonic() + 2 * PATIENCE_SECONDS
    while not probe():
        if time.monotonic() > deadline:
            raise SystemExit("A change never arrived.")
        time.sleep(pause)


def new_database(url: str, database: str) -> str:
    psql(url, f"CREATE DATABASE {database}")
    return f"{url.rpartition('/')[0]}/{database}"
