"""The limits past which a server refuses."""

import json
import math
import re
from datetime import UTC, datetime, timedelta

import pytest
from websockets.exceptions import ConnectionClosed

from harness.events import dataset, run_event
from harness.messages import publish
from harness.schemas import avro, avro_record, field, json_schema, proto, proto_file
from harness.sockets import open_socket
from harness.tokens import ADMIN
from limits.table import TABLE, row
from limits.trial import Refusal, aliases, names

JSON = {"Content-Type": "application/json"}


def nested(levels):
    return json.loads("[" * levels + "]" * levels)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def fragments(levels):
    """The last level is the field."""
    return "{" + "... on Query {" * (levels - 1) + "__typename" + "}" * levels


def introspection_lists(levels):
    inner = "possibleTypes { " * (levels - 1) + "name" + " }" * (levels - 1)
    return f"{{ __schema {{ types {{ {inner} }} }} }}"


def brackets(t, levels):
    value = "[" * (levels - 5) + "]" * (levels - 5)
    return t.ask(
        f'{{ assets(filter: {{attributes: [{{key: "k", equals: {value} }}]}}) {{ totalCount }} }}'
    )


def variable_copies(t, size):
    arguments = 400
    padding = "x" * (-(-size // arguments) - len('{"padding":""}'))
    return t.ask("{" + aliases(arguments, 'term(name: "none") { id }') + "}", padding=padding)


def answer_values(t, count):
    """Text of a twentieth more."""
    asset = t.asset()
    t.api.update(asset, description="x" * 64_000)
    return t.ask(f'{{ asset(id: "{asset}") {{ {aliases(count // 950, "description")} }} }}')


def socket_message(t, size):
    with open_socket(t.api) as socket:
        socket.init(ADMIN)
        try:  # The refusal may come while it is still sending.
            socket.connection.send('{"type": "ping"}'.ljust(size))
            assert socket.receive()["type"] == "pong"
        except ConnectionClosed as closed:
            return Refusal((str(closed.rcvd.code),), closed.rcvd.reason)
    return None


def traced(t, sql):
    inputs, outputs = [dataset("a", ["x"])], [dataset("b", ["x"])]
    event = run_event("job", inputs, outputs, job_facets={"sql": {"query": sql}})
    untraced = t.api.post_ok("/api/v1/lineage?dryRun=true", event).get("untraced")
    return Refusal(("untraced",), str(untraced)) if untraced else None


def sql_tokens(t, count):
    """Twelve tokens, two more for each further item, and perhaps a semicolon."""
    items, odd = divmod(count - 12, 2)
    return traced(t, f"SELECT a.x FROM a WHERE x IN ({'1,' * items}1)" + ";" * odd)


def doubling_sql(t, count):
    steps = range(count.bit_length())
    ctes = "".join(f", c{n + 1} AS (SELECT *, * FROM c{n})" for n in steps)
    return traced(t, f"WITH c0 AS (SELECT x FROM a){ctes} SELECT 1 AS x FROM c{len(steps)}")


def wrapped_records(t, count):
    """Each item takes one byte, and is so many records."""
    items = "boolean"
    for name in names(count):
        items = avro_record(name, field("inner", items))
    schema = avro(field("all", {"type": "array", "items": items}))
    return t.validate(schema, varint(2 * 5000) + bytes(5001))


def wide_fields(t, size):
    """A field's JSON has about 1,024 bytes."""
    fields = [{"path": path, "type": "t" * 1000} for path in names(-(-size // 1024))]
    return t.declare(fields=fields)


def changed_values(t, count):
    keys = 200
    custom = [{"key": key, "value": 1} for key in names(keys)]
    everything = {"namespaces": [t.tables(-(-count // keys))]}
    return t.mutate("updateAssets", filter=everything, custom=custom)


def exports(t, count):
    namespace = t.tables(count)
    rows = (f"{namespace},t{number},,r1-t{number + 1}\n" for number in range(count))
    return t.sheet("namespace,name,description,exported_revision\n" + "".join(rows))


def vocabulary_logs(t, count):
    return t.ask("{" + aliases(count, "vocabularyAuditLog { __typename }") + "}")


def dated_ahead(t, hours):
    ahead = datetime.now(UTC) + timedelta(hours=hours, minutes=-1)
    return t.event(run_event("job", time=ahead.isoformat()))


def patterns(t, size):
    listing = {"type": "listing", "namespace": "n", "prefix": "", "names": []}
    body = {"source": "s", "observations": [listing | {"exclude": ["x" * (size - 1)]}]}
    failed = t.api.post_ok("/api/v1/ingest?dryRun=true", body)["failed"]
    return Refusal(("failed",), failed[0]["reason"]) if failed else None


def referred_bytes(t, size):
    references = []
    for number, part in enumerate([size // 5] * 4 + [size - size // 5 * 4]):
        text = f'{{"title":"{number}{"x" * (part - 13)}"}}'
        subject = publish(t.registry, {"schemaType": "JSON", "schema": text})["subject"]
        references.append({"name": f"r{number}", "subject": subject, "version": 1})
    return t.register(json_schema({}) | {"references": references})


def with_rules(t, count, **more):
    rule = {"kind": "CONDITION", "mode": "WRITE", "type": "CEL", **more}
    rules = [rule | {"name": name} for name in names(count)]
    return t.register(avro() | {"ruleSet": {"domainRules": rules}})


def wide_unions(t, steps):
    """Each branch of one is sought among all those of the other."""
    branches = [{"type": "fixed", "name": name, "size": 1} for name in names(math.isqrt(steps) + 1)]
    subject = publish(t.registry, avro(field("any", branches)))["subject"]
    return t.register(avro(field("any", [*branches, "null"])), subject)


def plan_fields(t, count):
    halves = [avro(*map(field, names(size))) for size in [count // 2, count - count // 2]]
    return t.plan([publish(t.registry, half)["subject"] for half in halves])


# Each of these takes a size. That of the limit must be taken, and the next one refused.
EXACT = {
    "GraphQL: A body": lambda t, n: t.post(
        "/graphql", data='{"query": "{ revision }"}'.ljust(n), headers=JSON
    ),
    "GraphQL: Nesting of a body": lambda t, n: t.ask("{ revision }", unused=nested(n - 2)),
    "GraphQL: Requests": lambda t, n: t.post("/graphql", json=[{"query": "{ revision }"}] * n),
    "GraphQL: A query's text": lambda t, n: t.ask("{ revision }".ljust(n)),
    "GraphQL: Nesting of fields": lambda t, n: t.ask(fragments(n)),
    "GraphQL: Selections, with": lambda t, n: t.ask("{" + aliases(n, "__typename") + "}"),
    "GraphQL: Selections in": lambda t, n: t.ask(
        '{ __type(name: "Asset") {' + aliases(n - 1, "name") + "} }"
    ),
    "GraphQL: Nesting of introspection": lambda t, n: t.ask(introspection_lists(n)),
    "GraphQL: Values in a list of a filter": lambda t, n: t.filter(tags=names(n)),
    "GraphQL: `attributes`": lambda t, n: t.filter(attributes=[{"key": k} for k in names(n)]),
    "GraphQL: Values in a list of the audit": lambda t, n: t.ask(
        "query($f: AuditFilter) { auditLog(filter: $f) { nodes { at } } }", f={"actors": names(n)}
    ),
    "WebSocket: A message": socket_message,
    "Lineage: Tokens": sql_tokens,
    "Search: The text": lambda t, n: t.ask(f'{{ search(query: "{"x" * n}") {{ totalCount }} }}'),
    "Assets: A namespace": lambda t, n: t.declare(namespace="x" * n),
    "Assets: A name": lambda t, n: t.declare(name="x" * n),
    "Assets: A field's path": lambda t, n: t.declare(fields=[{"path": "x" * n}]),
    "Assets: An attribute's key": lambda t, n: t.set(1, key="x" * n),
    "Assets: An attribute's value": lambda t, n: t.set("!" * (n - 2)),
    "Assets: Nesting": lambda t, n: t.set(nested(n)),
    "Assets: Items": lambda t, n: t.set(list(range(n))),
    "Assets: An owner": lambda t, n: t.edit(owners=["x" * n]),
    "Assets: A tag": lambda t, n: t.edit(tags=["x" * n]),
    "Edits: Keys": lambda t, n: t.edit(custom=[{"key": key, "value": 1} for key in names(n)]),
    "Edits: A reason": lambda t, n: t.edit(description="Edited", reason="x" * n),
    "Import: Columns": lambda t, n: t.sheet(",".join(["name", *names(n - 1)])),
    "Import: Exports": exports,
    "Import: Title rows": lambda t, n: t.sheet("A title\n" * n + "name,description\n"),
    "Vocabulary: A term's name": lambda t, n: t.mutate("defineTerm", name="x" * n),
    "Vocabulary: Allowed values": lambda t, n: t.mutate(
        "defineAttribute", key="d0", type="STRING", allowedValues=names(n)
    ),
    "Locks: A lease": lambda t, n: t.mutate(
        "acquireLock", assetId=t.asset(), mode="SHARED", leaseSeconds=n
    ),
    "Tokens: A subject": lambda t, n: t.mutate("createToken", subject="x" * n, roles=["VIEWER"]),
    "Intake: A body": lambda t, n: t.post("/api/v1/lineage/batch", data="[]".ljust(n)),
    "Intake: Events": lambda t, n: t.post("/api/v1/lineage/batch", json=[None] * n),
    "Intake: How far ahead": dated_ahead,
    "Intake: A run's id": lambda t, n: t.event(run_event("job", run_id="x" * n)),
    "Intake: A source's name": lambda t, n: t.post(
        "/api/v1/ingest", json={"source": "x" * n, "observations": []}
    ),
    "Intake: A listing's": patterns,
    "Registry: A body": lambda t, n: t.call("/v1/batch/subjects", data="[]".ljust(n), headers=JSON),
    "Registry: A version's description": lambda t, n: t.register(avro() | {"description": "x" * n}),
    "Registry: A subject's name": lambda t, n: t.register(avro(), "x" * n),
    "Registry: Nesting of an Avro": lambda t, n: t.register(avro(x=nested(n - 1))),
    "Registry: Nesting of a JSON": lambda t, n: t.register(json_schema({"x": nested(n - 1)})),
    "Registry: Rules": with_rules,
    "Registry: Nesting within a rule": lambda t, n: with_rules(t, 1, other=nested(n)),
    "Registry: Items in a": lambda t, n: t.call("/v1/batch/subjects", json=names(n)),
    "Validation: Nesting of an Avro": lambda t, n: t.validate(
        avro(field("next", ["null", "Order"])), b"\2" * (n - 1) + b"\0"
    ),
    "Validation: Nesting of a Protobuf": lambda t, n: t.validate(
        proto("string id = 1;"), b"\x13" * n + b"\x14" * n
    ),
    "Validation: Nesting of a JSON": lambda t, n: t.validate(
        json_schema({"items": {"$ref": "#"}}), b"[" * n + b"]" * n
    ),
    "Validation: Avro values": lambda t, n: t.validate(
        avro(field("all", {"type": "array", "items": "null"})), varint(2 * n) + b"\0"
    ),
    "Validation: Avro records": wrapped_records,
    "Webhooks: A URL": lambda t, n: t.webhook(url=t.receiver.url.ljust(n, "x")),
    "Webhooks: A description": lambda t, n: t.webhook(description="x" * n),
    "Webhooks: Values": lambda t, n: t.webhook(owners=names(n)),
}

# These are only tried past the limit, since reaching it is slow or meets another rule first.
PAST = {
    "GraphQL: Directives": lambda t, n: t.ask("{ revision" + " @skip(if: false)" * n + " }"),
    "GraphQL: Nesting of brackets": brackets,
    "GraphQL: The variables": variable_copies,
    "GraphQL: Values in an answer": answer_values,
    "GraphQL: Passes": lambda t, n: t.ask("{" + aliases(n, "coverage { total { assets } }") + "}"),
    "GraphQL: Audit logs": vocabulary_logs,
    "Lineage: SQL to trace": lambda t, n: traced(t, f"SELECT x /*{'x' * (n - 20)}*/ FROM a"),
    "Lineage: Columns copied": doubling_sql,
    "Assets: Fields": lambda t, n: t.declare(fields=[{"path": path} for path in names(n)]),
    "Assets: All fields": wide_fields,
    "Edits: Values changed": changed_values,
    "Import: A file": lambda t, n: t.sheet(" " * n),
    "Import: Rows": lambda t, n: t.sheet("name,owner\n" + "t,\n" * n),
    "Intake: Assets that": lambda t, n: t.event(
        run_event("job", [{"namespace": "n", "name": name} for name in names(n)])
    ),
    "Registry: Nesting of a Protobuf": lambda t, n: t.register(
        proto_file("message M {" * n + "}" * n)
    ),
    "Registry: All schemas": referred_bytes,
    "Registry: Steps": wide_unions,
    "Consolidation: Members": lambda t, n: t.plan(names(n)),
    "Consolidation: Top-level fields": plan_fields,
}


# What a refusal says in place of the row's figure.
WORDING = {
    "Import: Title rows": "first 50 rows",
    "GraphQL: Nesting of a body": "recursion limit",
    "GraphQL: Passes": "ask for less",
    "GraphQL: Audit logs": "ask for less",
    "Lineage: Columns copied": "too large to trace",
    "Intake: How far ahead": "over a day",
    "Validation: Nesting of a JSON": "recursion limit",
    "Validation: Avro records": "too many records",
}


@pytest.mark.parametrize("start", EXACT | PAST)
def test_one_more_is_refused(request, server, start):
    if start == "Lineage: Columns copied":
        # It takes over half of the cap, so memory that earlier cases left must not count.
        server.restart()
    trial = request.getfixturevalue("trial")
    stated, attempt = TABLE[row(start)], (EXACT | PAST)[start]
    if start in EXACT:
        assert attempt(trial, stated.limit) is None
    refusal = attempt(trial, stated.limit + 1)
    assert refusal, "it was taken"
    assert set(refusal.codes) <= set(re.findall(r"\w+", stated.past)), refusal
    assert WORDING.get(start, str(stated.limit)) in refusal.message
    assert len(refusal.message) < 2000, "the input is not sent back"


def test_a_refusal_quotes_only_the_start_of_long_input(trial):
    long = "x" * 5000
    for refusal in [
        trial.mutate("runSource", name=long),
        trial.post(f"/api/v1/import?dryRun={long}", data=b""),
        trial.post(f"/api/v1/import?{long}=1", data=b""),
    ]:
        assert refusal.message.endswith(f'"{long[:60]}"...')
