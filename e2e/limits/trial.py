"""Short ways to send a server something large."""

from dataclasses import dataclass
from typing import Any

from harness.catalog import UPDATE, UPSERT, declare, table
from harness.client import Json
from harness.messages import publish
from harness.receiver import Receiver
from harness.server import Server
from harness.sharing import new_namespace, unique
from harness.tokens import ADMIN


@dataclass(frozen=True)
class Refusal:
    # Each must be in the row's last column.
    codes: tuple[str, ...]
    message: str


class Trial:
    """Requests that give None if they are taken, and otherwise their refusal."""

    def __init__(self, server: Server, receiver: Receiver) -> None:
        self.server = server
        self.api = server.gateway.with_token(ADMIN)
        self.registry = server.registry.with_token(ADMIN)
        self.receiver = receiver

    def post(self, path: str, **options: object) -> Refusal | None:
        reply = self.api.post(path, **options)
        answer = reply.json()
        if isinstance(answer, list) or not answer.get("errors"):
            assert reply.ok, reply.text[:300]
            return None
        error = answer["errors"][0]
        status = () if reply.ok else (str(reply.status_code),)
        return Refusal((*status, error["extensions"]["code"]), error["message"])

    def ask(self, document: str, **variables: object) -> Refusal | None:
        return self.post("/graphql", json={"query": document, "variables": variables})

    def mutate(self, name: str, kind: str | None = None, /, **given: object) -> Refusal | None:
        kind = kind or f"{name[0].upper()}{name[1:]}Input"
        return self.ask(f"mutation($i: {kind}!) {{ {name}(input: $i) {{ __typename }} }}", i=given)

    def asset(self) -> str:
        return declare(self.api, new_namespace(), "t")

    def declare(self, **given: object) -> Refusal | None:
        named = {"kind": "TABLE", "namespace": new_namespace(), "name": "t"}
        return self.ask(UPSERT, input=named | given)

    def edit(self, **values: object) -> Refusal | None:
        return self.ask(UPDATE, input={"id": self.asset(), **values})

    def set(self, value: object, key: str = "key") -> Refusal | None:
        return self.edit(custom=[{"key": key, "value": value}])

    def filter(self, **lists: object) -> Refusal | None:
        return self.ask("query($f: AssetFilter) { assets(filter: $f) { totalCount } }", f=lists)

    def webhook(self, **given: object) -> Refusal | None:
        quiet = {"url": self.receiver.url, "types": ["cadastre.sla.breached"]}
        return self.mutate("createWebhook", "WebhookInput", **quiet | given)

    def sheet(self, text: str) -> Refusal | None:
        return self.post("/api/v1/import?dryRun=true", data=text.encode())

    def event(self, event: Json) -> Refusal | None:
        return self.post("/api/v1/lineage?dryRun=true", json=event)

    def call(self, path: str, **options: object) -> Refusal | None:
        reply = self.registry.post(path, **options)
        answer = reply.json()
        if not reply.ok:
            return Refusal((str(answer["error_code"]),), answer["message"])
        if isinstance(answer, dict) and answer.get("valid") is False:
            return Refusal(("Invalid",), answer["errors"][0]["message"])
        return None

    def register(self, body: Json, subject: str | None = None) -> Refusal | None:
        return self.call(f"/subjects/{subject or unique('subject')}/versions", json=body)

    def validation(self, schema: Json) -> str:
        return f"/schemas/ids/{publish(self.registry, schema)['id']}/validate"

    def validate(self, schema: Json, message: bytes) -> Refusal | None:
        return self.call(self.validation(schema), data=message)

    def plan(self, subjects: list[str]) -> Refusal | None:
        document = "query($i: ConsolidationInput!) { consolidationPlan(input: $i) { __typename } }"
        return self.ask(document, i={"subjects": subjects, "name": "Whole"})

    def fill(self, calls: list[str]) -> None:
        """Makes many mutations, in requests that a debug build ends within a query's time."""
        for start in range(0, len(calls), 25):
            some = calls[start : start + 25]
            fields = (f"m{n}: {call} {{ __typename }}" for n, call in enumerate(some))
            self.api.query(f"mutation {{ {' '.join(fields)} }}")

    def tables(self, count: int, **members: Any) -> str:
        namespace = new_namespace()
        self.api.ingest(*(table(namespace, f"t{n}", **members) for n in range(count)))
        return namespace


def names(count: int, prefix: str = "n") -> list[str]:
    return [f"{prefix}{number}" for number in range(count)]


def aliases(count: int, selection: str) -> str:
    return " ".join(f"{alias}: {selection}" for alias in names(count))
