"""One run: clients work, the planned faults strike, and the evidence is gathered."""

import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from faults.checker.locks import holds, rivals
from faults.checker.writes import lost
from faults.clients import HUBS, NAMESPACE, working
from faults.cluster import Cluster, running
from faults.evidence import Evidence, gather
from faults.faults import Blow, Fault, plan, strike
from faults.history import History, Outcome, acknowledged, save
from faults.proxy import Loss
from harness.catalog import declare
from harness.client import Json
from harness.polling import wait_for
from harness.stores import head

# The gateway's calls that always need a commit.
WRITES = {"crawl", "upsertAsset", "updateAsset", "run", "addLineage", "acquireLock"}
CALLS = {*WRITES, "register", "fetch", "removeLineage", "renewLock", "releaseLock"}


@dataclass(frozen=True)
class Run:
    evidence: Evidence
    counts: Json


def run(seed: int, store: str, faults: int, folder: Path, *, planted: bool = False) -> Run:
    """Leaves the logs, the history and a backup in `folder`."""
    began, rounds = time.monotonic(), plan(seed, store, faults)
    history: History = []
    missed: list[Fault] = []
    # During a failover the disk holds the database twice.
    with running(store, folder, megabytes=256 + faults) as cluster:
        hubs = {name: declare(cluster.replicas[0].gateway, NAMESPACE, name) for name in HUBS}
        try:
            with working(cluster.replicas, hubs, history, seed):
                wait_for(lambda: feeds_every_check(history[:]), "calls of every kind")
                for blows in rounds:
                    missed += play(cluster, blows, history, folder / "faults.log")
                    await_writes(cluster, history)
                if planted:
                    drop_commits(cluster, history)
                    await_writes(cluster, history)
        finally:
            save(history, folder / "history.jsonl")
        evidence = gather(cluster, hubs, history, folder)
    counts = {
        "seed": seed,
        "store": store,
        "disk": "tmpfs" if cluster.disk.mounted else "file-size limit",
        "faults": Counter(blow.fault for blows in rounds for blow in blows),
        "missed": Counter(missed),
        "calls": Counter(call.outcome for call in history),
        "acknowledged": Counter(call.kind for call in history if call.acknowledged),
        "lost": Counter(call.kind for call in lost(evidence)),
        "errors": Counter(call.told["error"] for call in history if not call.acknowledged),
        "holds": Counter(hold.mode for hold in holds(history)),
        "revisions": head(evidence.tables),
        "seconds": round(time.monotonic() - began),
    }
    return Run(evidence, counts)


def feeds_every_check(history: History) -> bool:
    """Or else a check would pass for want of anything to check."""
    refused = {call.kind for call in history if call.outcome is Outcome.REFUSED}
    taken = {call.kind for call in history if call.acknowledged}
    return taken == CALLS and bool(refused) and any(rivals(history))


def play(cluster: Cluster, blows: list[Blow], history: History, log: Path) -> list[Fault]:
    """One round. Gives the faults that met no write."""
    missed = []
    try:
        for blow in blows:
            with log.open("a") as lines:
                print(f"{time.time():.3f} {blow.fault} replica {blow.replica}", file=lines)
            if not strike(cluster, blow, history):
                missed.append(blow.fault)
            time.sleep(blow.seconds)
    finally:
        cluster.heal()
    return missed


def await_writes(cluster: Cluster, history: History) -> None:
    """Both planes of every replica must work again, with no help but a start for one that died."""
    start, now = len(history), time.time()

    def all_have_written() -> bool:
        cluster.revive()
        new = [call for call in history[start:] if call.sent > now]
        return all(
            len({call.replica for call in acknowledged(new, *kinds)}) == len(cluster.replicas)
            for kinds in (WRITES, ["register"])
        )

    wait_for(all_have_written, "every replica to take writes")


def drop_commits(cluster: Cluster, history: History) -> None:
    """The planted fault: servers are told of commits that PostgreSQL has rolled back.

    They notice, but the commit that would skip the lost ids is rolled back too.
    """
    for proxy in cluster.proxies:
        proxy.loss = Loss.DATA

    def harm_is_done() -> bool:
        registered = acknowledged(history[:], "register")
        meanings = {(call.told["id"], call.asked["schema"]) for call in registered}
        return len({number for number, _ in meanings}) < len(meanings)

    try:
        wait_for(harm_is_done, "an id to be given out twice")
    finally:
        cluster.heal()
