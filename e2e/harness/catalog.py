"""Short ways to fill the catalog and to read it back."""

import json
from collections.abc import Sequence
from typing import Any

from harness.client import Client, Json, error_codes
from harness.polling import wait_for
from harness.server import Server

UPDATE = "mutation($input: UpdateAssetInput!) { updateAsset(input: $input) { asset { id } } }"
UPSERT = "mutation($input: UpsertAssetInput!) { upsertAsset(input: $input) { asset { id } } }"
ADD_EDGE = (
    "mutation($input: LineageEdgeInput!) { addLineage(input: $input) { edge { assertedBy } } }"
)
REMOVE_EDGE = ADD_EDGE.replace("addLineage", "removeLineage")
# All that must not depend on the order of arrival: so no ids, and no times of storing.
FACTS = """kind namespace name source removedAt aliases { namespace name }
    attributes { key value source effective }
    fields { path type nullable description tags }
    upstream(depth: 1) { edges { from { namespace name } assertedBy } }
    columnEdges { from { namespace name } fromField toField job { namespace name }
                  transformations { type subtype masking } }
    runs { nodes { runId state startedAt endedAt error sql tags
                   parentRunId parentJob { namespace name } } }"""


def table(namespace: str, name: str, columns: Sequence[str] = (), **members: object) -> Json:
    """An observation. Further keywords are its members, such as `attributes` or `kind`."""
    if columns:
        members["schema"] = {"fields": [{"path": path, "type": "text"} for path in columns]}
    return {"type": "asset", "kind": "TABLE", "namespace": namespace, "name": name, **members}


def removal(namespace: str, name: str) -> Json:
    return {"type": "removal", "namespace": namespace, "name": name}


def observe(api: Client, observation: Json, source: str = "postgres") -> str:
    """Sends an observation and gives its asset's id."""
    api.ingest(observation, source=source)
    return str(api.asset(observation["name"], "id", observation["namespace"])["id"])


def declare(api: Client, namespace: str, name: str, kind: str = "TABLE") -> str:
    declared = api.query(UPSERT, input={"kind": kind, "namespace": namespace, "name": name})
    return str(declared["upsertAsset"]["asset"]["id"])


def read(api: Client, asset_id: str, fields: str) -> Any:
    return api.query(f"query($id: ID) {{ asset(id: $id) {{ {fields} }} }}", id=asset_id)["asset"]


def try_update(api: Client, asset_id: str, **values: object) -> list[str]:
    """The error codes of an edit that may be refused."""
    return error_codes(api.graphql(UPDATE, input={"id": asset_id, **values}))


def walk(api: Client, asset_id: str, direction: str) -> dict[str, int]:
    """The names that a walk such as `upstream(depth: 2)` reaches, with their distances."""
    found = read(api, asset_id, f"walk: {direction} {{ nodes {{ distance asset {{ name }} }} }}")
    return {node["asset"]["name"]: node["distance"] for node in found["walk"]["nodes"]}


def paths(api: Client, asset_id: str) -> list[str]:
    return [field["path"] for field in read(api, asset_id, "fields { path }")["fields"]]


def record(*names: str) -> Json:
    """An Avro schema to which fields can be added compatibly."""
    fields = [{"name": name, "type": "string", "default": ""} for name in names]
    return {"type": "record", "name": "Row", "fields": fields}


def lineage_facts(api: Client) -> list[Json]:
    """Edges come in the order of random ids, so they are sorted."""
    assets = api.assets(FACTS, includeRemoved=True)
    for asset in assets:
        asset["upstream"]["edges"].sort(key=json.dumps)
        asset["columnEdges"].sort(key=json.dumps)
    return assets


def register_and_wait(server: Server, subject: str, schema: str | Json) -> str:
    """Gives the id of the subject's asset, once there is one."""
    server.registry.register(subject, schema)
    found = wait_for(lambda: server.gateway.asset(subject, "id", "registry://default"), subject)
    return str(found["id"])
