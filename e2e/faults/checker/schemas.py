"""A schema id means one schema: to clients, in the store, and on every replica."""

import json
from collections import defaultdict
from collections.abc import Iterator

from faults.evidence import Evidence
from faults.history import acknowledged, may_be_lost

DEFAULT_CONTEXT = "."


def canonical(schema: str) -> str:
    return json.dumps(json.loads(schema), sort_keys=True)


def ids_have_one_meaning(evidence: Evidence) -> Iterator[str]:
    """An id that a failover took may be unknown, and its schema get another. It never changes."""
    meanings, ids, gone = defaultdict(set), defaultdict(set), lost_ids(evidence)
    for context, number, text in sightings(evidence):
        is_gone = context == DEFAULT_CONTEXT and number in gone
        meaning = canonical(text) if text else "nothing"
        if text or not is_gone:
            meanings[context, number].add(meaning)
        if not is_gone:
            ids[context, meaning].add(number)
    for (context, number), found in meanings.items():
        if len(found) > 1:
            yield f"id {number} of context {context} means {' and '.join(sorted(found))}"
    for (context, meaning), numbers in ids.items():
        if len(numbers) > 1:
            yield f"ids {sorted(numbers)} of context {context} all mean {meaning}"


def lost_ids(evidence: Evidence) -> set[int]:
    """Those that the store lacks, and that clients were given only in the tails of failovers."""
    rows = evidence.tables["registry_schemas"]
    stored = {row["schema_id"] for row in rows if row["context"] == DEFAULT_CONTEXT}
    calls = acknowledged(evidence.history, "register")
    given = {call.told["id"] for call in calls}
    promised = {call.told["id"] for call in calls if not may_be_lost(call, evidence.tails)}
    return given - promised - stored


def sightings(evidence: Evidence) -> Iterator[tuple[str, int, str | None]]:
    for call in acknowledged(evidence.history, "register"):
        yield DEFAULT_CONTEXT, call.told["id"], call.asked["schema"]
    for call in acknowledged(evidence.history, "fetch"):
        yield DEFAULT_CONTEXT, call.asked["id"], call.told["schema"]
    for view in evidence.views:
        yield from ((DEFAULT_CONTEXT, number, text) for number, text in view.schemas.items())
    for row in evidence.tables["registry_schemas"]:
        yield row["context"], row["schema_id"], row["text"]
    for row in evidence.tables["changelog"]:
        if row["change_type"] == "cadastre.schema.registered":
            change = json.loads(row["data"])
            subject = change["subject"]
            context = subject.split(":")[1] if subject.startswith(":") else DEFAULT_CONTEXT
            yield context, change["id"], change["schema"]
