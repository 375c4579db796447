"""The checks. Each reads the evidence alone, and yields a sentence for every violation."""

from collections.abc import Callable, Iterable

from faults.checker import changelog, derived, locks, schemas, writes
from faults.evidence import Evidence

CHECKS: dict[str, Callable[[Evidence], Iterable[str]]] = {
    "acknowledged": writes.none_is_lost,
    "refused": writes.refusals_leave_nothing,
    "atomic": writes.edits_are_whole,
    "ids": schemas.ids_have_one_meaning,
    "revisions": changelog.has_no_gap,
    "locks": locks.holders_never_overlap,
    "tokens": locks.tokens_rise,
    "catalog": derived.catalog_agrees,
    "search": derived.search_agrees,
    "lineage": derived.lineage_agrees,
    "replay": changelog.replays_to_the_same_tables,
    "alive": lambda evidence: evidence.deaths,
}


def violations(evidence: Evidence) -> dict[str, list[str]]:
    """By check, for those that fail."""
    found = {name: list(check(evidence)) for name, check in CHECKS.items()}
    return {name: sentences for name, sentences in found.items() if sentences}
