"""What each client asked, and what it was told."""

import json
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path

from harness.client import Json


class Outcome(StrEnum):
    ACKNOWLEDGED = "acknowledged"
    REFUSED = "refused"
    # No answer, or one that leaves open whether the write was committed.
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Call:
    """Its times are the machine's wall clock, which the servers' leases go by too."""

    kind: str
    asked: Json
    replica: int
    sent: float
    answered: float
    outcome: Outcome
    # The answer, or else its `error`.
    told: Json

    @property
    def acknowledged(self) -> bool:
        return self.outcome is Outcome.ACKNOWLEDGED


History = list[Call]


@dataclass(frozen=True)
class Tail:
    """From when a standby was last known to have every commit until it had been promoted."""

    start: float
    end: float


def may_be_lost(call: Call, tails: list[Tail]) -> bool:
    """Whether a primary may have answered it from what its standby never received."""
    return any(call.answered > tail.start and call.sent < tail.end for tail in tails)


def acknowledged(history: History, *kinds: str) -> History:
    return [call for call in history if call.acknowledged and call.kind in kinds]


def save(history: History, path: Path) -> None:
    path.write_text("".join(json.dumps(asdict(call)) + "\n" for call in history))
