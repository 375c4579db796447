"""Schemas of any width, as the bodies of registry requests."""

import json

FORMATS = {"AVRO": "Avro", "JSON": "JSON Schema", "PROTOBUF": "Protobuf"}
TYPES = {
    "AVRO": ["string", "long", "double", "boolean"],
    "JSON": ["string", "integer", "number", "boolean"],
    "PROTOBUF": ["string", "int64", "double", "bool"],
}


def schema(kind: str, width: int, mark: str) -> dict[str, str]:
    """Schemas of one width differ in their last field, after `mark`, so that no cache has them.

    Any two are backward compatible.
    """
    names = [*(f"field_{number}" for number in range(1, width)), f"marked_{mark}"]
    fields = {name: TYPES[kind][index % 4] for index, name in enumerate(names)}
    if kind == "AVRO":
        listed = [{"name": n, "type": ["null", t], "default": None} for n, t in fields.items()]
        text = json.dumps({"type": "record", "name": "Event", "fields": listed})
    elif kind == "JSON":
        # The pattern covers the last field, which the other schema lacks.
        properties = {name: {"type": of} for name, of in fields.items()}
        cover = {"^marked_": properties[names[-1]]}
        text = json.dumps({"type": "object", "properties": properties, "patternProperties": cover})
    else:
        lines = (f"  {of} {name} = {n};\n" for n, (name, of) in enumerate(fields.items(), 1))
        text = f'syntax = "proto3";\nmessage Event {{\n{"".join(lines)}}}\n'
    return {"schemaType": kind, "schema": text}
