"""How soon a change reaches a webhook and another replica."""

import queue
import random
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median, quantiles

from figures import report
from filling import graphql, wait_until
from governance import WAREHOUSE, ingest, name, table
from load import PATIENCE_SECONDS, get, post, send
from processes import durable_postgres, serve
from schemas import schema

ALLOW_LOOPBACK = ("--webhook-allow", "127.0.0.1")


def milliseconds(action: Callable[..., object], *args: object) -> float:
    started = time.perf_counter()
    action(*args)
    return (time.perf_counter() - started) * 1000


def pause_at_random() -> None:
    """So that writes do not fall in step with the server's polling."""
    time.sleep(random.uniform(0.02, 0.07))


def report_delays(what: str, delays: Sequence[float], writes: Sequence[float]) -> None:
    report(what, median(delays), "ms", ("the write", median(writes)))
    slowest = quantiles(delays, n=100, method="inclusive")[-1]
    report("  99th percentile", slowest, "ms", ("median", median(delays)))


@contextmanager
def receiver() -> Iterator[tuple[str, queue.Queue[float]]]:
    """A URL, and the times at which requests to it arrive."""
    arrivals: queue.Queue[float] = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            arrivals.put(time.perf_counter())
            self.wfile.write(b"HTTP/1.1 204 No Content\r\n\r\n")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", arrivals
        server.shutdown()


def time_deliveries(what: str, port: int, rounds: int) -> None:
    create = """mutation($url: String!) {
        createWebhook(input: {url: $url, types: ["cadastre.attribute.set"]}) { webhook { id } } }"""
    delete = "mutation($id: ID!) { deleteWebhook(input: {id: $id}) { id } }"
    delays, writes = [], []
    with receiver() as (url, arrivals):
        hook = graphql(port, create, url=url)["createWebhook"]["webhook"]["id"]
        for number in range(rounds + 1):
            pause_at_random()
            edit, started = table(0, attributes={"note": f"{what} {number}"}), time.perf_counter()
            writes.append(milliseconds(ingest, port, [edit]))
            delays.append((arrivals.get(timeout=PATIENCE_SECONDS) - started) * 1000)
        graphql(port, delete, id=hook)
    report_delays(what, delays[1:], writes[1:])  # The first may wait for the lease.


def measure_webhooks(binary: Path, folder: Path, rounds: int) -> None:
    print(f"From sending a write to its webhook's arrival, median of {rounds} (goal: 100 ms)")
    with serve(binary, folder, *ALLOW_LOOPBACK) as server:
        time_deliveries("SQLite", server.gateway_port, rounds)
    with durable_postgres() as url:
        flags = ("--database-url", url, *ALLOW_LOOPBACK)
        with serve(binary, folder, *flags) as first:
            time_deliveries("PostgreSQL", first.gateway_port, rounds)
            with serve(binary, folder, *flags) as second:
                time_deliveries("written on another replica", second.gateway_port, rounds)


def time_visibility(
    what: str, write: Callable[[int], object], shows: Callable[[int], bool], rounds: int
) -> None:
    delays, writes = [], []
    for number in range(1, rounds + 1):
        pause_at_random()
        writes.append(milliseconds(write, number))
        delays.append(milliseconds(wait_until, partial(shows, number), 0.002))
    report_delays(what, delays, writes)


def measure_replicas(binary: Path, folder: Path, rounds: int) -> None:
    print(f"From a write's answer until another replica shows it, median of {rounds}", end="")
    print(" (goal: 100 ms; search 1 s)")
    with (
        durable_postgres() as url,
        serve(binary, folder, "--database-url", url) as writer,
        serve(binary, folder, "--database-url", url) as reader,
    ):

        def register(number: int) -> None:
            body = schema("AVRO", 10, str(number))
            send(writer.registry_port, [post("/subjects/events/versions", body)])

        def is_latest(number: int) -> bool:
            [latest] = send(
                reader.registry_port, [get("/subjects/events/versions/latest")]
            ).replies()
            return bool(latest["version"] == number)

        def link(number: int) -> None:
            source = {"namespace": WAREHOUSE, "name": name(number)}
            ingest(writer.gateway_port, [table(0, inputs=[source])])

        def is_upstream(number: int) -> bool:
            walk = (
                "query($of: String) { asset(name: $of) { upstream { nodes { asset { name } } } } }"
            )
            found = graphql(reader.gateway_port, walk, of=name(0))["asset"]["upstream"]["nodes"]
            return bool(found == [{"asset": {"name": name(number)}}])

        def tag(number: int) -> None:
            ingest(writer.gateway_port, [table(number, attributes={"tags": ["golden"]})])

        def is_found(number: int) -> bool:
            found = graphql(reader.gateway_port, '{ search(query: "golden") { totalCount } }')
            return bool(found["search"]["totalCount"] == number)

        time_visibility("a cached latest schema", register, is_latest, rounds)
        time_visibility("lineage", link, is_upstream, rounds)
        time_visibility("search", tag, is_found, rounds)
