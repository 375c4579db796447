"""Short ways to write schemas. Each of the three formats gives the body of a request."""

import json

from harness.client import Json


def field(name: str, of: object = "string", **more: object) -> Json:
    return {"name": name, "type": of, **more}


def avro_record(name: str, *fields: Json, **more: object) -> Json:
    return {"type": "record", "name": name, "fields": list(fields), **more}


def avro_enum(name: str, *symbols: str, **more: object) -> Json:
    return {"type": "enum", "name": name, "symbols": list(symbols), **more}


def avro(*fields: Json, name: str = "Order", **more: object) -> Json:
    return {"schemaType": "AVRO", "schema": json.dumps(avro_record(name, *fields, **more))}


def proto_file(text: str, syntax: str = "proto3") -> Json:
    return {"schemaType": "PROTOBUF", "schema": f'syntax = "{syntax}";\n{text}\n'}


def proto(members: str, beside: str = "", syntax: str = "proto3") -> Json:
    """The message `Order` with these members, and other declarations beside it."""
    return proto_file(f"message Order {{\n{members}\n}}\n{beside}", syntax)


def closed(*required: str, **properties: object) -> Json:
    """A JSON Schema object without further properties. A bare string stands for that type."""
    spelled = {name: {"type": of} if isinstance(of, str) else of for name, of in properties.items()}
    schema = {"type": "object", "properties": spelled, "additionalProperties": False}
    return {**schema, "required": list(required)} if required else schema


def json_schema(schema: object) -> Json:
    return {"schemaType": "JSON", "schema": json.dumps(schema)}


def referring(body: Json, name: str, subject: str, version: int = 1) -> Json:
    reference = {"name": name, "subject": subject, "version": version}
    return {**body, "references": [*body.get("references", []), reference]}


def optional(*names: str) -> Json:
    """An Avro schema that is fully compatible with every other one of its kind."""
    return avro(*(field(name, default="") for name in names))
