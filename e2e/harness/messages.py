"""One order in each format, encoded by libraries that share no code with the server's."""

import io
import json

import fastavro

from harness.client import Client, Json
from harness.schemas import avro, closed, field, json_schema, proto
from harness.sharing import unique

ORDER = {"id": "o-1", "quantity": 3}
SCHEMAS = {
    "AVRO": avro(field("id"), field("quantity", "int")),
    "JSON": json_schema(closed("id", "quantity", id="string", quantity="integer")),
    "PROTOBUF": proto("string id = 1; int32 quantity = 2;", "message Tag { string name = 1; }"),
}


def publish(registry: Client, *bodies: Json, subject: str | None = None) -> Json:
    """Registers versions, of a new subject by default, and gives the last."""
    subject = subject or unique("orders")
    for body in bodies:
        registry.post_ok(f"/subjects/{subject}/versions", body)
    version: Json = registry.get(f"/subjects/{subject}/versions/latest").json()
    return version


def encode_avro(body: Json, value: object) -> bytes:
    output = io.BytesIO()
    fastavro.schemaless_writer(output, json.loads(body["schema"]), value)
    return output.getvalue()


def framed(version: Json, message: bytes) -> bytes:
    indexes = b"\0" if version.get("schemaType") == "PROTOBUF" else b""
    return b"\0" + int(version["id"]).to_bytes(4) + indexes + message
