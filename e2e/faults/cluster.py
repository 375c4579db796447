"""What is put under faults: two replicas on PostgreSQL, or one server on SQLite."""

import re
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from faults.database import Postmaster
from faults.disk import Disk
from faults.history import Tail
from faults.proxy import Proxy
from harness.postgres import Database
from harness.server import Server
from harness.stores import Store

REPLICAS = {"sqlite": 1, "postgres": 2}
# The words of SQLite and of PostgreSQL. The search index runs out sooner, and does not count.
NO_ROOM = re.compile(
    rb"disk is full|disk I/O error|(ERROR|FATAL|PANIC):  .*No space left on device"
)


class Replica(Server):
    # Whether clients may call it. The ports of a dead server may be anybody's.
    serving = False

    @property
    def status(self) -> int | None:
        """None while its process lives."""
        assert self.process
        return self.process.poll()

    def start(self, *flags: str) -> None:
        super().start(*flags)
        self.serving = True

    def kill(self) -> None:
        self.serving = False
        super().kill()

    def send(self, number: signal.Signals) -> None:
        assert self.process
        self.process.send_signal(number)


class Cluster:
    """Its stores and indexes are on `disk`, and its logs in `folder`."""

    def __init__(self, kind: str, folder: Path, megabytes: int, stack: ExitStack) -> None:
        self.replicas: list[Replica] = []
        # One for each replica.
        self.proxies: list[Proxy] = []
        self.postmaster: Postmaster | None = None
        self.deaths: list[str] = []
        # One for each failover.
        self.tails: list[Tail] = []
        self._all_proxies: list[Proxy] = []
        self._folder, self._stack = folder, stack
        self._log_bytes_read: dict[Path, int] = {}
        self.disk = stack.enter_context(closing(Disk(megabytes, self._pids)))
        if kind == "postgres":
            self.postmaster = self._start_postgres("postgres")
        # The checker's own way in, which no fault touches.
        self.store = self._connect(0, self._new_proxy())
        for number in range(REPLICAS[kind]):
            proxy = self._new_proxy()
            self.proxies += [proxy] if proxy else []
            store, logs = self._connect(number, proxy), folder / f"replica-{number}"
            logs.mkdir()
            replica = Replica(logs, store.data_dir, ["serve", *store.flags], None)
            stack.callback(replica.kill)
            replica.start()
            self.replicas.append(replica)

    def fail_over(self, write_tail: Callable[[], None]) -> None:
        """Kills PostgreSQL, and promotes a standby that was held back while `write_tail` ran."""
        primary = self.postmaster
        assert primary
        standby = self._start_postgres(f"standby-{len(self.tails)}", primary)
        start = time.time()
        standby.catch_up_with(primary)
        standby.hold_back()
        write_tail()
        primary.crash()
        # The address moves first, so that the replicas meet a database that takes no writes yet.
        self.postmaster = standby
        for proxy in self._all_proxies:
            proxy.target = standby.socket
        standby.promote()
        self.tails.append(Tail(start, time.time()))
        primary.close()

    def heal(self) -> None:
        """Ends every fault, and starts what is down."""
        self.disk.free()
        for proxy in self.proxies:
            proxy.mend()
        for replica in self.replicas:
            replica.send(signal.SIGCONT)
        if self.postmaster:
            self.postmaster.recover()
        self.revive()

    def revive(self) -> None:
        for number, replica in enumerate(self.replicas):
            if replica.status is None:
                continue
            # SIGXFSZ is how a limit on the size of files ends a process.
            if replica.serving and replica.status != -signal.SIGXFSZ:
                self.deaths.append(f"replica {number} ended by itself, with {replica.status}")
            replica.serving = False
            replica.start()

    def ran_out_of_room(self) -> bool:
        """Whether the database has met a full disk since this was last asked."""
        news = b""
        for log in [*self._folder.glob("postgres.log"), *self._folder.glob("replica-*/stderr")]:
            with log.open("rb") as lines:
                lines.seek(self._log_bytes_read.get(log, 0))
                news += lines.read()
                self._log_bytes_read[log] = lines.tell()
        ended = any(replica.status == -signal.SIGXFSZ for replica in self.replicas)
        return ended or bool(NO_ROOM.search(news))

    def _start_postgres(self, name: str, primary: Postmaster | None = None) -> Postmaster:
        postmaster = Postmaster(self.disk.folder / name, self._folder / "postgres.log", primary)
        self._stack.callback(postmaster.close)
        postmaster.recover()
        return postmaster

    def _new_proxy(self) -> Proxy | None:
        if not self.postmaster:
            return None
        proxy = self._stack.enter_context(closing(Proxy(self.postmaster.socket)))
        self._all_proxies.append(proxy)
        return proxy

    def _connect(self, number: int, proxy: Proxy | None) -> Store:
        data_dir = self.disk.folder / f"replica-{number}"
        if self.postmaster and proxy:
            return Store(data_dir, Database(self.postmaster.programs, proxy.port, "postgres"))
        return Store(data_dir, None)

    def _pids(self) -> list[int]:
        servers = [one.process.pid for one in self.replicas if one.process and one.status is None]
        return servers + (self.postmaster.pids() if self.postmaster else [])


@contextmanager
def running(kind: str, folder: Path, megabytes: int) -> Iterator[Cluster]:
    with ExitStack() as stack:
        yield Cluster(kind, folder, megabytes, stack)
