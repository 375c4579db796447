"""Locks shut out what they should, both in the changelog and as their holders were told."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import combinations, pairwise

from faults.evidence import Evidence
from faults.history import History, acknowledged, may_be_lost
from harness.client import Json

LOCK_CHANGE = "cadastre.lock."


@dataclass(frozen=True)
class Hold:
    """From when a client was told of its grant until it let go, or its promised lease ended."""

    request: str
    asset: str
    mode: str
    token: int
    start: float
    end: float
    # The calls that told of the grant, or renewed it.
    calls: History


def holds(history: History) -> list[Hold]:
    """In the order of their starts. A request whose grant a failover took may get a second."""
    grants, releases = defaultdict(list), {}
    for call in history:
        if call.kind == "releaseLock":
            releases[call.asked["id"]] = call.sent
    for call in acknowledged(history, "acquireLock", "renewLock"):
        lock = call.told["lock"]
        if lock["state"] == "GRANTED":
            grants[lock["id"], lock["fencingToken"]].append(call)
    asked = {call.told["lock"]["id"]: call.asked for call in acknowledged(history, "acquireLock")}
    found = []
    for (request, token), calls in grants.items():
        if request in asked:
            expiries = [datetime.fromisoformat(call.told["lock"]["expiresAt"]) for call in calls]
            end = min(max(expiries).timestamp(), releases.get(request, math.inf))
            asset, mode = asked[request]["assetId"], asked[request]["mode"]
            found.append(Hold(request, asset, mode, token, calls[0].answered, end, calls))
    return sorted(found, key=lambda hold: hold.start)


def rivals(history: History) -> Iterator[tuple[Hold, Hold]]:
    """Pairs that shut each other out, the earlier first. A grant that came too late is no hold."""
    for first, second in combinations([one for one in holds(history) if one.start < one.end], 2):
        if first.asset == second.asset and "EXCLUSIVE" in (first.mode, second.mode):
            yield first, second


def lock_changes(evidence: Evidence) -> Iterator[tuple[str, str, Json]]:
    """Each one's verb, asset and content."""
    for row in evidence.tables["changelog"]:
        if row["change_type"].startswith(LOCK_CHANGE):
            yield (
                row["change_type"].removeprefix(LOCK_CHANGE),
                row["target"],
                json.loads(row["data"]),
            )


def holders_never_overlap(evidence: Evidence) -> Iterator[str]:
    """A failover may take a grant or a renewal. Then only the fencing token stops its holder."""
    for first, second in rivals(evidence.history):
        if second.start >= first.end:
            continue
        if not any(may_be_lost(call, evidence.tails) for call in first.calls):
            yield f"the clients of {first.request} and {second.request} held the lock at once"
    holders: dict[str, dict[str, str]] = defaultdict(dict)
    for verb, asset, change in lock_changes(evidence):
        held = holders[asset]
        if verb == "granted":
            if held and "EXCLUSIVE" in (change["mode"], *held.values()):
                yield f"{change['id']} was granted while {sorted(held)} held the lock"
            held[change["id"]] = change["mode"]
        elif verb in ("released", "expired"):
            held.pop(change["id"], None)


def tokens_rise(evidence: Evidence) -> Iterator[str]:
    issued, logged = defaultdict(list), {}
    for verb, asset, change in lock_changes(evidence):
        if verb == "granted":
            issued[asset].append(change["fencingToken"])
            logged[change["id"]] = change["fencingToken"]
    for tokens in issued.values():
        yield from (f"token {b} was issued after {a}" for a, b in pairwise(tokens) if b <= a)
    for hold in holds(evidence.history):
        is_in_tail = all(may_be_lost(call, evidence.tails) for call in hold.calls)
        if hold.token != logged.get(hold.request) and not is_in_tail:
            yield f"{hold.request} was told {hold.token}, but issued {logged.get(hold.request)}"
    for first, second in rivals(evidence.history):
        if second.token <= first.token:
            yield f"a client held token {second.token} after another held {first.token}"
