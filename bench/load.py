"""An HTTP load generator that leaves the processor to the server.

Requests are built beforehand and replies are parsed afterwards, outside the measured time.
"""

import json
import re
import selectors
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

PATIENCE_SECONDS = 60
HEAD = re.compile(rb"\r\ncontent-length: (\d+)(?:\r\n[^\r]+)*\r\n\r\n", re.IGNORECASE)


def get(path: str) -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


def post(path: str, body: object) -> bytes:
    return upload(path, json.dumps(body).encode(), "application/json")


def upload(path: str, data: bytes, content_type: str) -> bytes:
    headers = f"Host: localhost\r\nContent-Type: {content_type}\r\nContent-Length: {len(data)}"
    return f"POST {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode() + data


@dataclass
class Run:
    seconds: float = 0
    latencies: list[float] = field(default_factory=list)
    bodies: list[bytes] = field(default_factory=list)

    @property
    def rate(self) -> float:
        return len(self.bodies) / self.seconds

    def replies(self) -> list[Any]:
        return [json.loads(body) for body in self.bodies]


@dataclass
class Client:
    """One connection, with one request under way at a time."""

    connection: socket.socket
    requests: Iterator[bytes]
    received: bytearray = field(default_factory=bytearray)
    sent_at: float = 0

    def send_next(self) -> bool:
        request = next(self.requests, None)
        if request:
            self.received, self.sent_at = bytearray(), time.perf_counter()
            self.connection.sendall(request)
        return request is not None

    def receive(self) -> bytes | None:
        """The reply's body, once it is whole."""
        part = self.connection.recv(65536)
        if not part:
            raise SystemExit("The server closed a connection.")
        self.received += part
        head = HEAD.search(self.received)
        if not head or len(self.received) < head.end() + int(head[1]):
            return None
        if not self.received.startswith(b"HTTP/1.1 200"):
            raise SystemExit(f"The server refused a request:\n{self.received.decode()}")
        return bytes(self.received[head.end() :])


def send(port: int, requests: Sequence[bytes], clients: int = 1) -> Run:
    """Deals the requests out to the clients in turn. Each must be answered with 200."""
    run = Run()
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        for number in range(min(clients, len(requests))):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client = Client(connection, iter(requests[number::clients]))
            selector.register(connection, selectors.EVENT_READ, client)
        started = time.perf_counter()
        for key in selector.get_map().values():
            key.data.send_next()
        while selector.get_map():
            ready = selector.select(PATIENCE_SECONDS)
            if not ready:
                raise SystemExit("The server stopped answering.")
            for key, _ in ready:
                client = key.data
                if (body := client.receive()) is not None:
                    run.latencies.append(time.perf_counter() - client.sent_at)
                    run.bodies.append(body)
                    if not client.send_next():
                        selector.unregister(client.connection)
        run.seconds = time.perf_counter() - started
    return run
