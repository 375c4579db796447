"""The tables hold what was acknowledged and nothing that was refused. The unknown may be either."""

from collections.abc import Iterator

from faults.checker.schemas import DEFAULT_CONTEXT, canonical
from faults.evidence import Evidence, values
from faults.history import Call, History, Outcome, acknowledged, may_be_lost
from harness.stores import Tables


class Traces:
    """Looks up what a call has left in the tables."""

    def __init__(self, tables: Tables) -> None:
        self.assets = {row["external_id"]: row["asset_id"] for row in tables["metadata_assets"]}
        self.outlined = {row["asset_id"] for row in tables["metadata_outlines"]}
        self.descriptions = dict(values(tables, "description"))
        self.locks = {row["request_id"]: row["state"] for row in tables["lock_requests"]}
        # Whether each edge still holds. No client makes one twice.
        self.edges = {
            (row["from_asset"], row["to_asset"]): row["valid_until"] is None
            for row in tables["lineage_edges"]
        }
        texts = {
            (row["context"], row["schema_id"]): canonical(row["text"])
            for row in tables["registry_schemas"]
        }
        self.versions = {
            (row["subject"], texts.get((DEFAULT_CONTEXT, row["schema_id"]))): row
            for row in tables["registry_versions"]
            if row["context"] == DEFAULT_CONTEXT
        }

    def has(self, call: Call) -> bool:
        asked, told = call.asked, call.told if call.acknowledged else {}
        match call.kind:
            case "register":
                row = self.versions.get((asked["subject"], canonical(asked["schema"])))
                if row and told:
                    same = (row["schema_id"], row["version"]) == (told["id"], told["version"])
                    return same and asked["subject"] in self.assets
                return row is not None
            case "crawl":
                return self.assets.get(asked["name"]) in self.outlined
            case "upsertAsset":
                found = self.assets.get(asked["name"])
                return bool(found == told["asset"]["id"] if told else found)
            case "updateAsset":
                row = self.descriptions.get(asked["description"])
                return row is not None and row["asset_id"] == asked["id"]
            case "run":
                source, job, target = (
                    self.assets.get(asked[n]) for n in ("input", "job", "output")
                )
                return all(self.edges.get(edge) for edge in [(source, job), (job, target)])
            case "addLineage":
                return (asked["from"], asked["to"]) in self.edges
            case "removeLineage":
                return self.edges.get((asked["from"], asked["to"])) is False
            case "acquireLock" | "renewLock":
                return bool(told) and told["lock"]["id"] in self.locks
            case "releaseLock":
                return bool(told) and self.locks.get(asked["id"]) == told["lock"]["state"]
        raise ValueError(call.kind)


def lost(evidence: Evidence) -> History:
    """The acknowledged writes that are not in the tables."""
    traces = Traces(evidence.tables)
    writes = [call for call in evidence.history if call.acknowledged and call.kind != "fetch"]
    return [call for call in writes if not traces.has(call)]


def made_by(call: Call) -> object:
    """The name under which later calls ask for what an acknowledged call has made, if any."""
    match call.kind:
        case "register":
            return call.told["id"]
        case "upsertAsset":
            return call.told["asset"]["id"]
        case "acquireLock":
            return call.told["lock"]["id"]
        case "addLineage":
            return call.asked["from"], call.asked["to"]
    return None


def needed_by(call: Call) -> set[object]:
    """What earlier calls must have made for this one to succeed."""
    match call.kind:
        case "fetch" | "updateAsset" | "renewLock" | "releaseLock":
            return {call.asked["id"]}
        case "addLineage":
            return {call.asked["to"]}
        case "removeLineage":
            return {(call.asked["from"], call.asked["to"])}
    return set()


def none_is_lost(evidence: Evidence) -> Iterator[str]:
    """A failover may take the writes of its tail, and with them what those had made."""
    traces, gone = Traces(evidence.tables), set()
    for call in lost(evidence):
        if may_be_lost(call, evidence.tails):
            gone.add(made_by(call))
        elif not needed_by(call) & gone:
            yield f"{call.kind} of {call.asked} was acknowledged, but is not in the tables"
    for call in evidence.history:
        # Clients name only what they were told exists.
        if call.told.get("error") in ("NOT_FOUND", "HTTP 404") and not needed_by(call) & gone:
            yield f"replica {call.replica} did not know {call.asked}, in {call.kind}"
    yield from undone_edges(evidence, traces)
    yield from undone_edits(evidence, traces)


def undone_edges(evidence: Evidence, traces: Traces) -> Iterator[str]:
    erased = {call.asked["to"] for call in evidence.history if call.kind == "removeLineage"}
    for call in acknowledged(evidence.history, "addLineage"):
        source, target = call.asked["from"], call.asked["to"]
        if target not in erased and traces.edges.get((source, target)) is False:
            yield f"the edge to {target} has ended, though nobody erased it"


def undone_edits(evidence: Evidence, traces: Traces) -> Iterator[str]:
    """An edit gives way only to one that had not been acknowledged before it was sent."""
    edits = acknowledged(evidence.history, "updateAsset")
    answered = {call.asked["description"]: call.answered for call in edits}
    rows = traces.descriptions.items()
    current = {row["asset_id"]: word for word, row in rows if row["valid_until"] is None}
    for call in edits:
        is_stored = call.asked["description"] in traces.descriptions
        if not is_stored and may_be_lost(call, evidence.tails):
            continue
        word = current.get(call.asked["id"])
        if word is None or answered.get(word, call.sent) < call.sent:
            yield f"the edit {call.asked} gave way to the earlier value {word}"


def refusals_leave_nothing(evidence: Evidence) -> Iterator[str]:
    traces = Traces(evidence.tables)
    for call in evidence.history:
        if call.outcome is Outcome.REFUSED and call.kind != "fetch" and traces.has(call):
            yield f"{call.kind} of {call.asked} was refused, but is in the tables"


def edits_are_whole(evidence: Evidence) -> Iterator[str]:
    """Each sets a description and a tag to one word, whatever its client was told."""
    described, tagged = (
        [(row["asset_id"], word, row["set_at"]) for word, row in values(evidence.tables, key)]
        for key in ("description", "tags")
    )
    for asset, word, _ in sorted(set(described) ^ set(tagged)):
        yield f"{asset} has half of the edit {word}"
    if len({word for _, word, _ in described}) < len(described):
        yield "an edit was applied twice"
