"""A loopback TCP proxy in front of PostgreSQL's socket, which can fail as a network does."""

import socket
import threading
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

COMMIT = b"COMMIT\0"
# As long as the other, so that the message's header stays true.
ABORT = b"ABORT \0"


class Loss(Enum):
    """What is lost of a commit. A server cannot tell the first two apart."""

    COMMIT = auto()
    REPLY = auto()
    # It is rolled back, and its server is not told. No product can survive this.
    DATA = auto()


class Proxy:
    def __init__(self, target: Path) -> None:
        self.loss: Loss | None = None
        self.commits_hit = 0
        # The socket to which new connections go.
        self.target = target
        self._links: set[Link] = set()
        self.flowing = threading.Event()
        self.flowing.set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self) -> None:
        for link in self._links.copy():
            link.cut()

    def mend(self) -> None:
        self.loss = None
        self.flowing.set()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()
        self.mend()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, socket.socket(socket.AF_UNIX) as database, suppress(OSError):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            database.connect(str(self.target))
            link = Link(self, client, database)
            self._links.add(link)
            link.run()
            self._links.remove(link)


class Link:
    """One connection through the proxy."""

    def __init__(self, proxy: Proxy, client: socket.socket, database: socket.socket) -> None:
        self._proxy, self._client, self._database = proxy, client, database
        self._lose_reply = False

    def run(self) -> None:
        replies = threading.Thread(target=self._carry_replies, daemon=True)
        replies.start()
        self._carry_requests()
        replies.join()

    def cut(self) -> None:
        for end in (self._client, self._database):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _carry_requests(self) -> None:
        with suppress(OSError):
            while data := self._receive(self._client):
                loss = self._proxy.loss if COMMIT in data else None
                self._proxy.commits_hit += loss is not None
                if loss is Loss.COMMIT:
                    break
                self._lose_reply |= loss is Loss.REPLY
                self._database.sendall(data.replace(COMMIT, ABORT) if loss is Loss.DATA else data)
        self.cut()

    def _carry_replies(self) -> None:
        with suppress(OSError):
            while (data := self._receive(self._database)) and not self._lose_reply:
                self._client.sendall(data)
        self.cut()

    def _receive(self, end: socket.socket) -> bytes:
        data = end.recv(65536)
        self._proxy.flowing.wait()
        return data
