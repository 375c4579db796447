"""What an event costs as a job's runs pile up, when each run names its own staging table."""

import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from families import ask
from figures import report
from governance import COLUMNS, WAREHOUSE, Json, ingest, name, table
from load import post, send
from processes import serve

PRODUCER = "https://example.com/bench"
SPECIFICATION = "https://openlineage.io/spec/2-0-2/OpenLineage.json"
FIRST_RUN = datetime(2025, 1, 1, tzinfo=UTC)
SOURCE, TARGET = name(0), name(1)
# Each figure is the median of so many events, the last of which is the run that it names.
WINDOW = 21
IMPACT = """query($name: String) {
  asset(name: $name) { impact(fields: ["total"]) { nodes { asset { name } } } } }"""


def facet(**members: object) -> Json:
    return {"_producer": PRODUCER, "_schemaURL": SPECIFICATION} | members


def copy(source: str, target: str) -> Json:
    """An output with the column lineage of a plain copy."""
    origin = {"namespace": WAREHOUSE, "name": source}
    fields = {column: {"inputFields": [origin | {"field": column}]} for column in COLUMNS}
    facets = {"columnLineage": facet(fields=fields)}
    return {"namespace": WAREHOUSE, "name": target, "facets": facets}


def hourly_event(number: int, with_sql: bool) -> bytes:
    """The run copies the source to a table that is named for its hour, and that to the target."""
    time = FIRST_RUN + timedelta(hours=number)
    staging = f"shop.public.stg_{time:%Y%m%d%H}"
    script = f"""CREATE TABLE {staging} AS SELECT * FROM {SOURCE};
        INSERT INTO {TARGET} SELECT * FROM {staging}"""
    facets = {"sql": facet(query=script)} if with_sql else {}
    event = {
        "eventType": "COMPLETE",
        "eventTime": time.isoformat(),
        "producer": PRODUCER,
        "schemaURL": f"{SPECIFICATION}#/$defs/RunEvent",
        "run": {"runId": str(uuid.UUID(int=number + 1))},
        "job": {"namespace": "scheduler", "name": "load_orders", "facets": facets},
        "inputs": [{"namespace": WAREHOUSE, "name": read} for read in (SOURCE, staging)],
        "outputs": [copy(SOURCE, staging), copy(staging, TARGET)],
    }
    return post("/api/v1/lineage", event)


def send_runs(port: int, runs: range, with_sql: bool) -> tuple[float, int]:
    """The milliseconds of one of the last events, and how many assets an impact then lists."""
    sent = send(port, [hourly_event(number, with_sql) for number in runs])
    asset, _ = ask(port, IMPACT, name=SOURCE)
    reached = [node["asset"]["name"] for node in asset["impact"]["nodes"]]
    if TARGET not in reached:
        raise SystemExit("The impact of the source left out the target.")
    return median(sent.latencies[-WINDOW:]) * 1000, len(reached)


def measure_staging(binary: Path, folder: Path, early: int, late: int) -> None:
    print(f"Run {late:,} of an hourly job with a staging table for each run, median of {WINDOW}")
    schema = {"fields": [{"path": column, "type": "text"} for column in COLUMNS]}
    for what, with_sql in [("an event with facets", False), ("with its SQL too", True)]:
        with serve(binary, folder) as server:
            port = server.gateway_port
            ingest(port, [table(0, schema=schema), table(1, schema=schema)])
            early_cost, early_reach = send_runs(port, range(early), with_sql)
            late_cost, late_reach = send_runs(port, range(early, late), with_sql)
        report(what, late_cost, "ms", (f"at run {early}", early_cost))
        report("  assets in the impact", late_reach, "", (f"at run {early}", early_reach))
