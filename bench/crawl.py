"""A crawl of a large PostgreSQL database into SQLite: first, and again with nothing changed."""

import json
import os
import subprocess
import time
from pathlib import Path

from figures import report
from processes import durable_postgres, environment, peak_mebibytes, serve

COLUMNS, TABLES_A_TRANSACTION = 20, 500
TYPES = ["integer", "text", "timestamptz", "numeric(12,2)"]


def psql(url: str, script: str) -> None:
    command = ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", url]
    subprocess.run(command, input=script, text=True, check=True, stdout=subprocess.DEVNULL)


def create_tables(url: str, count: int) -> None:
    def table(number: int) -> str:
        columns = (f"column_{number}_{n} {TYPES[n % 4]}" for n in range(COLUMNS))
        return f"CREATE TABLE table_{number} ({', '.join(columns)});"

    for first in range(0, count, TABLES_A_TRANSACTION):
        tables = map(table, range(first, min(count, first + TABLES_A_TRANSACTION)))
        psql(url, f"BEGIN; {''.join(tables)} COMMIT;")
    psql(url, "VACUUM ANALYZE; CHECKPOINT")


def crawl(binary: Path, url: str, port: int) -> tuple[dict[str, int], float, float]:
    """Its counts, its seconds and its peak memory in MiB."""
    command = [str(binary), "crawl", url, "--rate=0", "--json", f"--url=http://127.0.0.1:{port}"]
    started = time.perf_counter()
    with subprocess.Popen(
        command, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdout
        counts = json.load(process.stdout)
        _, _, usage = os.wait4(process.pid, 0)
    return counts, time.perf_counter() - started, usage.ru_maxrss / 1024


def measure_crawl(binary: Path, folder: Path, count: int) -> None:
    print(f"Crawling {count:,} tables of {COLUMNS} columns (goal: 20 s, then 5 s; 200 MB)")
    with durable_postgres() as url, serve(binary, folder) as server:
        create_tables(url, count)
        started = time.perf_counter()
        psql(url, "SELECT * FROM information_schema.columns")
        listing = ("psql's listing of the columns", time.perf_counter() - started)
        for outcome in ("added", "unchanged"):
            counts, seconds, memory = crawl(binary, url, server.gateway_port)
            if counts[outcome] != count:
                raise SystemExit(f"Expected {count} {outcome}: {counts}")
            report(outcome, seconds, "s", listing)
            report("  peak memory", memory, "MiB", ("the server's", peak_mebibytes(server.pid)))
