"""What is derived from the changelog agrees with the tables."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator

from faults.checker.schemas import DEFAULT_CONTEXT
from faults.evidence import Edge, Evidence, values


def catalog_agrees(evidence: Evidence) -> Iterator[str]:
    """Each subject has an asset, which shows the subject's latest version."""
    latest: dict[str, int] = {}
    for row in evidence.tables["registry_versions"]:
        if row["context"] == DEFAULT_CONTEXT:
            latest[row["subject"]] = max(row["version"], latest.get(row["subject"], 0))
    outlines = [row for row in evidence.tables["metadata_outlines"] if row["valid_until"] is None]
    pins = [json.loads(row["pin"]) for row in outlines]
    shown = {pin["subject"]: pin["version"] for pin in pins if pin}
    for subject, version in latest.items():
        if shown.get(subject) != version:
            yield f"the catalog shows version {shown.get(subject)} of {subject}, not {version}"


def search_agrees(evidence: Evidence) -> Iterator[str]:
    assets = Counter(row["asset_id"] for row in evidence.tables["metadata_assets"])
    for number, view in enumerate(evidence.views):
        indexed = Counter(view.indexed)
        yield from (f"replica {number}'s index lacks {asset}" for asset in assets - indexed)
        yield from (f"replica {number}'s index has a stray {asset}" for asset in indexed - assets)
        for word, row in values(evidence.tables, "description"):
            expected = [row["asset_id"]] if row["valid_until"] is None else []
            if view.found.get(word) != expected:
                yield f"on replica {number}, {word} finds {view.found.get(word)}, not {expected}"


def lineage_agrees(evidence: Evidence) -> Iterator[str]:
    targets = defaultdict(set)
    for row in evidence.tables["lineage_edges"]:
        if row["valid_until"] is None:
            targets[row["from_asset"]].add(row["to_asset"])
    for number, view in enumerate(evidence.views):
        for hub, walked in view.walks.items():
            stored = downstream(targets, hub)
            yield from (f"replica {number}'s graph lacks {edge}" for edge in stored - walked)
            yield from (f"replica {number}'s graph has a stray {edge}" for edge in walked - stored)


def downstream(targets: dict[str, set[str]], start: str) -> set[Edge]:
    reached, waiting = {start}, [start]
    while waiting:
        new = targets[waiting.pop()] - reached
        reached |= new
        waiting += new
    return {(source, target) for source in reached for target in targets[source]}
