"""The faults, and the order that a seed gives them."""

import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from random import Random

from faults.checker.locks import holds
from faults.cluster import REPLICAS, Cluster
from faults.history import History, acknowledged
from faults.proxy import Loss, Proxy
from harness.polling import wait_for


class Fault(StrEnum):
    KILL = "kill"
    FREEZE = "freeze"
    FILL_DISK = "fill-disk"
    RESTART_POSTGRES = "restart-postgres"
    CRASH_POSTGRES = "crash-postgres"
    CUT = "cut"
    STALL = "stall"
    LOSE_COMMIT = "lose-commit"
    LOSE_REPLY = "lose-reply"
    FAILOVER = "failover"


FAULTS = {"sqlite": [Fault.KILL, Fault.FREEZE, Fault.FILL_DISK], "postgres": list(Fault)}
NEED_A_WRITE = {Fault.FILL_DISK, Fault.LOSE_COMMIT, Fault.LOSE_REPLY}
# How long those wait for one. A database has some room left in its own files.
PATIENCE_SECONDS = 2.0


@dataclass(frozen=True)
class Blow:
    fault: Fault
    replica: int
    # How long until the round's next blow, or its end.
    seconds: float


def plan(seed: int, store: str, count: int) -> list[list[Blow]]:
    """Rounds of faults that overlap. Every kind comes once before any comes again."""
    random, kinds = Random(seed), FAULTS[store]
    # A restart makes the caches and the lineage graph anew, and so would hide their errors.
    last_kill = max(len(kinds), count * 4 // 5)
    faults: list[Fault] = []
    while len(faults) < count:
        for fault in random.sample(kinds, len(kinds)):
            if fault is not Fault.KILL or len(faults) < last_kill:
                faults.append(fault)

    rounds: list[list[Blow]] = []
    for fault in faults[:count]:
        # Now and then long enough for a lock's lease to run out.
        seconds = 1.2 if random.random() < 0.04 else random.uniform(0.05, 0.25)
        blow = Blow(fault, random.randrange(REPLICAS[store]), seconds)
        if rounds and random.random() < 0.7 and may_join(rounds[-1], blow):
            rounds[-1].append(blow)
        else:
            rounds.append([blow])
    return rounds


def may_join(blows: list[Blow], blow: Blow) -> bool:
    """Not where the earlier blows have left it nothing to meet."""
    earlier = {one.fault for one in blows}
    if len(blows) == 3 or earlier & {blow.fault, Fault.RESTART_POSTGRES, Fault.CRASH_POSTGRES}:
        return False
    # It needs clients that can write, so it comes first. Others then meet replicas that start anew.
    if blow.fault is Fault.FAILOVER:
        return False
    # A replica that hangs may hold the write lock.
    if blow.fault in NEED_A_WRITE and earlier & {Fault.FREEZE, Fault.STALL}:
        return False
    return Fault.KILL not in {one.fault for one in blows if one.replica == blow.replica}


def strike(cluster: Cluster, blow: Blow, history: History) -> bool:
    """The fault lasts until the cluster is healed. False if it needs a write, and met none."""
    match blow.fault:
        case Fault.KILL:
            cluster.replicas[blow.replica].kill()
        case Fault.FREEZE:
            cluster.replicas[blow.replica].send(signal.SIGSTOP)
        case Fault.FILL_DISK:
            return fill_disk(cluster)
        case Fault.RESTART_POSTGRES:
            assert cluster.postmaster
            cluster.postmaster.stop()
        case Fault.CRASH_POSTGRES:
            assert cluster.postmaster
            cluster.postmaster.crash()
        case Fault.CUT:
            cluster.proxies[blow.replica].cut()
        case Fault.STALL:
            cluster.proxies[blow.replica].flowing.clear()
        case Fault.LOSE_COMMIT:
            return lose(cluster.proxies[blow.replica], Loss.COMMIT)
        case Fault.LOSE_REPLY:
            return lose(cluster.proxies[blow.replica], Loss.REPLY)
        case Fault.FAILOVER:
            cluster.fail_over(lambda: await_new_id_and_token(history))
    return True


def await_new_id_and_token(history: History) -> None:
    """So that the promoted standby lacks some of each, and could issue them a second time."""
    now = time.time()

    def both_are_new() -> bool:
        calls = history[:]
        later = [call for call in calls if call.sent > now]
        old_ids = {call.told["id"] for call in acknowledged(calls, "register") if call.sent <= now}
        ids = {call.told["id"] for call in acknowledged(later, "register")}
        # Only a lock that was asked for later is among these holds.
        return bool(ids - old_ids) and bool(holds(later))

    wait_for(both_are_new, "a schema id and a fencing token that the standby lacks")


def fill_disk(cluster: Cluster) -> bool:
    def refused() -> bool:
        cluster.disk.fill()  # Again and again, since deleted files make room.
        return cluster.ran_out_of_room()

    cluster.ran_out_of_room()
    return comes_true(refused)


def lose(proxy: Proxy, loss: Loss) -> bool:
    before, proxy.loss = proxy.commits_hit, loss
    return comes_true(lambda: proxy.commits_hit > before)


def comes_true(probe: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not probe():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
