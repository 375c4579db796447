"""Tables, jobs and their lineage in a namespace of one test's own, addressed by short names."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from harness.catalog import observe, read, removal, table
from harness.client import Client, Json, error_codes
from harness.events import SPARK, dataset, run_event
from harness.mutations import refusal
from harness.sharing import new_namespace
from harness.tokens import token

VIEWER = token("auditor", "viewer")
PRODUCER = token("loader", "producer")
STEWARD = token("steward", "steward")
# May edit what the group `sales` owns, and nothing else.
SALES = token("seller", "viewer", ["sales"])

STEPS: dict[str, Json] = {
    "copy": {"type": "DIRECT", "subtype": "IDENTITY"},
    "hash": {"type": "DIRECT", "subtype": "TRANSFORMATION", "masking": True},
    "join": {"type": "INDIRECT", "subtype": "JOIN"},
    "filter": {"type": "INDIRECT", "subtype": "FILTER"},
}


def ago(**span: float) -> str:
    return (datetime.now(UTC) - timedelta(**span)).isoformat()


def bad_input(answer: Json) -> str:
    """The message of an answer's one error, which must be BAD_INPUT."""
    assert error_codes(answer) == ["BAD_INPUT"], answer
    return str(answer["errors"][0]["message"])


def refused(code: str, api: Client, name: str, /, **given: object) -> str:
    """The message of a mutation that must fail with this code."""
    found, message = refusal(api, name, **given)
    assert found == code, message
    return message


@dataclass
class Estate:
    api: Client
    namespace: str = field(default_factory=new_namespace)

    def table(self, name: str, columns: str = "", source: str = "postgres", **members: Any) -> str:
        """Reports a table with these columns, parted by spaces, and gives its id."""
        return observe(self.api, table(self.namespace, name, columns.split(), **members), source)

    def view(self, name: str, *inputs: str, kind: str = "VIEW") -> str:
        """Reports something that reads other assets, without column lineage."""
        named = [{"namespace": self.namespace, "name": other} for other in inputs]
        return self.table(name, kind=kind, inputs=named)

    def drop(self, name: str) -> None:
        self.api.ingest(removal(self.namespace, name))

    def event(
        self, job: str, inputs: Sequence[str | Json], outputs: Sequence[str | Json], **options: Any
    ) -> Json:
        ends = (
            [
                dataset(end, namespace=self.namespace) if isinstance(end, str) else end
                for end in side
            ]
            for side in (inputs, outputs)
        )
        event = run_event(job, *ends, **{"time": ago(), **options})
        event["job"]["namespace"] = self.namespace
        return event

    def run(self, job: str, inputs: str = "", outputs: str = "", **options: Any) -> None:
        """A run with table lineage alone."""
        self.api.emit(self.event(job, inputs.split(), outputs.split(), **options))

    def derived(self, name: str, /, *rows: str, **columns: str) -> Json:
        """An output with complete column lineage, as Spark sends it. Each source is like
        `orders.id` or `hash orders.id`; those in `rows` bear on the whole of it."""

        def source(text: str) -> Json:
            step, _, column = text.rpartition(" ")
            origin, _, path = column.partition(".")
            place = {"namespace": self.namespace, "name": origin, "field": path}
            return {**place, "transformations": [STEPS[step or "copy"]]}

        fields = {
            path: {"inputFields": [source(part) for part in text.split(", ")]}
            for path, text in columns.items()
        }
        lineage = {"_producer": SPARK, "fields": fields, "dataset": [source(text) for text in rows]}
        return dataset(name, list(columns), self.namespace, columnLineage=lineage)

    def derive(self, name: str, /, *rows: str, **columns: str) -> None:
        """A run of the job `make_NAME`, whose output is as `derived` gives it."""
        sources = [*rows, *(part for text in columns.values() for part in text.split(", "))]
        inputs = sorted({text.rpartition(" ")[2].partition(".")[0] for text in sources})
        self.api.emit(self.event(f"make_{name}", inputs, [self.derived(name, *rows, **columns)]))

    def id(self, name: str) -> str:
        return str(self.api.asset(name, "id", self.namespace)["id"])

    def read(self, name: str, selection: str) -> Any:
        return read(self.api, self.id(name), selection)

    def edit(self, asset: str, /, **values: object) -> None:
        self.api.update(self.id(asset), **values)


def read_at(api: Client, asset_id: str, time: str | None, selection: str) -> Any:
    document = f"query($id: ID, $at: DateTime) {{ asset(id: $id, asOf: $at) {{ {selection} }} }}"
    return api.query(document, id=asset_id, at=time)["asset"]


def changes_since(api: Client, revision: int) -> list[Json]:
    document = """query($since: Revision) {
        changes(since: $since, first: 1000) { nodes { revision at actor type target data } } }"""
    return list(api.query(document, since=revision)["changes"]["nodes"])


def last_change(api: Client) -> Json:
    """The changelog's newest entry, found without reading all of it."""
    audited = api.query("{ auditLog(first: 1) { nodes { revision } } }")["auditLog"]["nodes"]
    return changes_since(api, audited[0]["revision"] - 1 if audited else 0)[-1]
