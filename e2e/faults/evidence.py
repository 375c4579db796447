"""What the store holds and each replica answers, once the faults and the clients have ended."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from faults.clients import Hubs
from faults.cluster import Cluster
from faults.history import History, Tail, acknowledged
from harness.catalog import read
from harness.client import Client, Json
from harness.polling import wait_for
from harness.schemas import optional
from harness.server import Server
from harness.stores import Store, Tables, head

Edge = tuple[str, str]

MARKER = "the-end"
BROWSE = """query($after: String) { search(query: "", first: 1000, after: $after) {
    nodes { asset { id } } pageInfo { hasNextPage endCursor } } }"""
WALK = "downstream(limit: 100000) { edges { from { id } to { id } } }"
SEARCHES_IN_A_QUERY = 10


@dataclass(frozen=True)
class View:
    """One replica's answers."""

    # The text of each schema id that a client was given, or None.
    schemas: dict[int, str | None]
    # The assets in the search index.
    indexed: list[str]
    # The assets that each description, present or past, finds.
    found: dict[str, list[str]]
    # The edges downstream of each hub.
    walks: dict[str, set[Edge]]


@dataclass(frozen=True)
class Evidence:
    history: History
    tables: Tables
    # The tables that the changelog alone gives, or why it gave none.
    replayed: Tables | str
    views: list[View]
    deaths: list[str]
    tails: list[Tail]


def gather(cluster: Cluster, hubs: Hubs, history: History, folder: Path) -> Evidence:
    settle(cluster)
    tables = cluster.store.tables()
    views = [look(replica, hubs, history, tables) for replica in cluster.replicas]
    replayed = replay(cluster.store, tables, folder)
    now = cluster.replicas[0].gateway.query("{ revision }")["revision"]
    assert now == head(tables), "the store was written to after the clients had ended"
    return Evidence(history, tables, replayed, views, cluster.deaths, cluster.tails)


def settle(cluster: Cluster) -> None:
    """Followers go in order, so they have handled all else once a last subject can be found."""
    first = cluster.replicas[0]
    wait_for(lambda: not first.gateway.query("{ locks { id } }")["locks"], "all leases to end")
    first.registry.post_ok(f"/subjects/{MARKER}/versions", optional("end"))
    for replica in cluster.replicas:
        with suppress(AssertionError):  # The checker will say what is missing.
            wait_for(partial(finds_marker, replica.gateway), "search to catch up")


def finds_marker(api: Client) -> bool:
    answer = api.graphql(f'{{ search(query: "{MARKER}") {{ nodes {{ asset {{ name }} }} }} }}')
    return (
        "errors" not in answer and {"asset": {"name": MARKER}} in answer["data"]["search"]["nodes"]
    )


def look(replica: Server, hubs: Hubs, history: History, tables: Tables) -> View:
    api = replica.gateway
    ids = {call.told["id"] for call in acknowledged(history, "register")}
    return View(
        schemas={n: replica.registry.get(f"/schemas/ids/{n}").json().get("schema") for n in ids},
        indexed=[hit["asset"]["id"] for hit in api.pages(BROWSE)],
        found=search(api, [word for word, _ in values(tables, "description")]),
        walks={hub: set(walk(api, hub)) for hub in hubs.values()},
    )


def values(tables: Tables, key: str) -> list[tuple[str, Json]]:
    """Each word that people have set under a key, with its row."""
    rows = (row for row in tables["metadata_attributes"] if row["origin"] == "person")
    found = (
        (json.loads(row["attribute_value"]), row) for row in rows if row["attribute_key"] == key
    )
    return [(value[0] if isinstance(value, list) else value, row) for value, row in found]


def search(api: Client, words: list[str]) -> dict[str, list[str]]:
    found = {}
    for start in range(0, len(words), SEARCHES_IN_A_QUERY):
        fields = (
            f'{word}: search(query: "{word}", first: 3) {{ nodes {{ asset {{ id }} }} }}'
            for word in words[start : start + SEARCHES_IN_A_QUERY]
        )
        for word, page in api.query(f"{{ {' '.join(fields)} }}").items():
            found[word] = [hit["asset"]["id"] for hit in page["nodes"]]
    return found


def walk(api: Client, hub: str) -> Iterable[Edge]:
    edges = read(api, hub, WALK)["downstream"]["edges"]
    return ((edge["from"]["id"], edge["to"]["id"]) for edge in edges)


def replay(store: Store, tables: Tables, folder: Path) -> Tables | str:
    """A restore to a time before its backup copies no table that the changelog can make."""
    archive, target = folder / "backup", Store(folder / "replayed", None)
    newest = timedelta(microseconds=tables["store_state"][0]["changed_at"])
    store.run("backup", archive)
    moment = (datetime.fromtimestamp(0, UTC) + newest).isoformat()
    done = target.attempt("restore", archive, "--as-of", moment, "--skip-ids", "0")
    return target.tables() if done.returncode == 0 else done.stderr
