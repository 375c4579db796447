"""Builders of OpenLineage events."""

import uuid
from collections.abc import Mapping, Sequence

from harness.client import Json

PRODUCER = "https://example.com/cadastre-tests"
# Spark's integration lists every use of a column, so its column lineage counts as complete.
SPARK = "https://github.com/OpenLineage/OpenLineage/tree/1.38.0/integration/spark"
SPEC = "https://openlineage.io/spec/2-0-2/OpenLineage.json"
WAREHOUSE = "postgres://warehouse:5432"
SCHEDULER = "scheduler"


def facets(bodies: Mapping[str, Json]) -> Json:
    stamp = {"_producer": PRODUCER, "_schemaURL": f"{SPEC}#/$defs/BaseFacet"}
    return {name: {**stamp, **body} for name, body in bodies.items()}


def dataset(
    name: str, columns: Sequence[str] = (), namespace: str = WAREHOUSE, **bodies: Json
) -> Json:
    """Further keywords are facets, such as `documentation={"description": "..."}`."""
    if columns:
        bodies["schema"] = {"fields": [{"name": column, "type": "text"} for column in columns]}
    return {"namespace": namespace, "name": name, "facets": facets(bodies)}


def run_event(
    job: str,
    inputs: Sequence[Json] = (),
    outputs: Sequence[Json] = (),
    *,
    state: str = "COMPLETE",
    time: str = "2025-01-01T12:00:00Z",
    run_id: str | None = None,
    run_facets: Mapping[str, Json] | None = None,
    job_facets: Mapping[str, Json] | None = None,
) -> Json:
    return {
        **_envelope("RunEvent", time),
        "eventType": state,
        "run": {"runId": run_id or str(uuid.uuid4()), "facets": facets(run_facets or {})},
        "job": {"namespace": SCHEDULER, "name": job, "facets": facets(job_facets or {})},
        "inputs": list(inputs),
        "outputs": list(outputs),
    }


def dataset_event(described: Json, time: str = "2025-01-01T12:00:00Z") -> Json:
    return {**_envelope("DatasetEvent", time), "dataset": described}


def _envelope(kind: str, time: str) -> Json:
    return {"eventTime": time, "producer": PRODUCER, "schemaURL": f"{SPEC}#/$defs/{kind}"}
