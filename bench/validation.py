"""Validation and cached fetches, with the server on one core and wrk on another."""

import json
import os
import shutil
import struct
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from figures import report
from governance import derived_table, ingest
from load import get, post, send, upload
from processes import Server, environment, serve
from schemas import FORMATS, TYPES, schema

CONNECTIONS, BATCH, TABLES = 32, 1000, 500
SECRET = "a secret that is only for the benchmark"
FIELDS = {f"field_{n}": ["x" * 46, 1_234_567, 0.5, True][n % 4] for n in range(20)}
HEAVY_QUERY = """{ assets(first: 100) { nodes { name owners { name } fields { path type }
  upstream { nodes { distance asset { name } } } } } }"""
SCRIPT = """
function init(args)
  local bytes = io.open(args[1], "rb"):read("*a")
  request = function() return bytes end
end
function done(run, latency)
  local e = run.errors
  print(run.requests / run.duration * 1e6, latency:percentile(99) / 1e3,
    e.connect + e.read + e.write + e.status + e.timeout)
end
"""


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(kind: str) -> bytes:
    """About 300 bytes in Avro and Protobuf. JSON has the same values, and their names too."""
    if kind == "JSON":
        return json.dumps(FIELDS, separators=(",", ":")).encode()
    zigzag, whole = 2 if kind == "AVRO" else 1, b""
    for number, value in enumerate(FIELDS.values(), 1):
        if isinstance(value, str):
            wire_type, data = 2, varint(len(value) * zigzag) + value.encode()
        elif isinstance(value, float):
            wire_type, data = 1, struct.pack("<d", value)
        else:
            assert isinstance(value, int)
            wire_type, data = 0, b"\1" if value is True else varint(value * zigzag)
        whole += data if kind == "AVRO" else varint(number << 3 | wire_type) + data
    return whole


def message_schema(kind: str) -> str:
    types = {name: TYPES[kind][index % 4] for index, name in enumerate(FIELDS)}
    if kind == "AVRO":
        fields = [{"name": name, "type": of} for name, of in types.items()]
        return json.dumps({"type": "record", "name": "Event", "fields": fields})
    if kind == "JSON":
        properties = {name: {"type": of} for name, of in types.items()}
        return json.dumps({"type": "object", "properties": properties, "required": list(types)})
    lines = (f"{of} {name} = {n};" for n, (name, of) in enumerate(types.items(), 1))
    return f'syntax = "proto3"; message Event {{ {" ".join(lines)} }}'


@dataclass(frozen=True)
class Wrk:
    folder: Path
    seconds: int

    def run(self, port: int, request: bytes) -> tuple[float, float]:
        """Requests a second, and their 99th percentile in milliseconds."""
        script, file = self.folder / "script.lua", self.folder / "request"
        script.write_text(SCRIPT)
        file.write_bytes(request)
        command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{self.seconds}", "--timeout", "60"]
        command += ["-s", str(script), f"http://127.0.0.1:{port}", "--", str(file)]
        output = subprocess.check_output(command, text=True)
        rate, slowest, errors = map(float, output.splitlines()[-1].split())
        if errors or not rate:
            raise SystemExit(f"Requests failed, or none was answered:\n{output}")
        return rate, slowest


@contextmanager
def pinned(binary: Path, folder: Path, *flags: str) -> Iterator[Server]:
    """The server has the first core, and all that is started meanwhile the last."""
    cores = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, {min(cores)})
        with serve(binary, folder, *flags) as server:
            os.sched_setaffinity(0, {max(cores)})
            yield server
    finally:
        os.sched_setaffinity(0, cores)


def prepare(port: int, kind: str, sign: Callable[[bytes], bytes] = bytes) -> tuple[int, bytes]:
    """A new schema's id, and a request that has been seen to validate a message with it."""
    body = {"schemaType": kind, "schema": message_schema(kind)}
    [reply] = send(port, [sign(post(f"/subjects/{kind}/versions", body))]).replies()
    media = "application/json" if kind == "JSON" else "application/octet-stream"
    request = sign(upload(f"/schemas/ids/{reply['id']}/validate", message(kind), media))
    if (verdicts := send(port, [request]).replies()) != [{"valid": True}]:
        raise SystemExit(f"A valid {kind} message was refused: {verdicts}")
    return reply["id"], request


def compare(what: str, figures: tuple[float, float], health: tuple[float, float]) -> None:
    report(what, figures[0], "/s", ("/healthz", health[0]))
    report("  99th percentile", figures[1], "ms", ("/healthz", health[1]))


@contextmanager
def busy_gateway(port: int) -> Iterator[None]:
    """One client reports new tables as a crawler does, and two ask heavy queries without pause."""
    stop = threading.Event()

    def crawl() -> None:
        for first in count(TABLES, 100):
            ingest(port, [derived_table(number) for number in range(first, first + 100)])
            if stop.is_set():
                return

    def ask() -> None:
        while not stop.is_set():
            for reply in send(port, [post("/graphql", {"query": HEAVY_QUERY})] * 2, 2).replies():
                if "errors" in reply:
                    raise SystemExit(f"A query failed: {reply['errors'][0]}")

    ingest(port, [derived_table(number) for number in range(TABLES)])
    with ThreadPoolExecutor() as pool:
        workers = [pool.submit(crawl), pool.submit(ask)]
        try:
            yield
        finally:
            stop.set()
        for worker in workers:
            worker.result()


def measure_routes(server: Server, wrk: Wrk) -> None:
    port = server.registry_port
    prepared = {kind: prepare(port, kind) for kind in FORMATS}
    wrk.run(port, get("/healthz"))  # While the catalog takes in the subjects.
    health = wrk.run(port, get("/healthz"))
    print("Validating a 20-field message (goal: Avro 50,000 /s, 0.8 x and 2 ms; others 0.7 x)")
    quiet = {}
    for kind, (_, request) in prepared.items():
        quiet[kind] = wrk.run(port, request)
        compare(f"{FORMATS[kind]}, {len(message(kind))} bytes", quiet[kind], health)

    print(f"Batches of {BATCH:,} Avro messages (goal: 1,000,000 /s)")
    schema_id, single = prepared["AVRO"]
    wire = b"\0" + schema_id.to_bytes(4) + message("AVRO")
    body = (len(wire).to_bytes(4) + wire) * BATCH
    batch = upload("/validate/batch", body, "application/octet-stream")
    if send(port, [batch]).replies() != [{"count": BATCH, "invalid": []}]:
        raise SystemExit("A valid batch was refused.")
    report("messages", wrk.run(port, batch)[0] * BATCH, "/s", ("one a request", quiet["AVRO"][0]))

    wide = schema("AVRO", 150, "wide")
    print(f"Fetching a cached schema of {len(wide['schema']):,} bytes (goal: 2 ms)")
    [reply] = send(port, [post("/subjects/wide/versions", wide)]).replies()
    compare("by id", wrk.run(port, get(f"/schemas/ids/{reply['id']}")), health)
    compare("latest", wrk.run(port, get("/subjects/wide/versions/latest")), health)

    print("Validating Avro during a crawl and heavy GraphQL queries (goal: 10 ms)")
    with busy_gateway(server.gateway_port):
        rate, slowest = wrk.run(port, single)
    report("messages", rate, "/s", ("without them", quiet["AVRO"][0]))
    report("  99th percentile", slowest, "ms", ("without them", quiet["AVRO"][1]))


def measure_token(binary: Path, port: int, wrk: Wrk) -> None:
    print("Validating with a JWT (goal: 0.7 x)")
    command = [str(binary), "token", "--subject", "bench", "--role", "admin"]
    token = subprocess.check_output(command, env=environment() | {"CADASTRE_JWT_SECRET": SECRET})
    header = b"\r\nAuthorization: Bearer " + token.strip() + b"\r\n"
    _, request = prepare(port, "AVRO", lambda plain: plain.replace(b"\r\n", header, 1))
    compare("Avro", wrk.run(port, request), wrk.run(port, get("/healthz")))


def measure_walk(program: Path, folder: Path) -> None:
    print("The Avro walk in process (goal: 5 x)")
    (folder / "schema").write_text(message_schema("AVRO"))
    (folder / "message").write_bytes(message("AVRO"))
    output = subprocess.check_output([program, folder / "schema", folder / "message"])
    walks, decodings = map(float, output.split())
    report("messages", walks, "/s", ("apache-avro's decoding", decodings))


def measure_validation(binary: Path, folder: Path, seconds: int) -> None:
    walk_speed = binary.parent / "examples/walk_speed"
    if not shutil.which("wrk") or len(os.sched_getaffinity(0)) < 2:
        raise SystemExit("Measuring validation needs wrk on the PATH, and two processors.")
    print(f"The server on one core, wrk on another: {CONNECTIONS} connections, {seconds} s each")
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        wrk = Wrk(Path(scratch), seconds)
        with pinned(binary, folder) as server:
            measure_routes(server, wrk)
        with pinned(binary, folder, "--jwt-secret", SECRET) as server:
            measure_token(binary, server.registry_port, wrk)
        if not walk_speed.exists():
            raise SystemExit(f"There is no {walk_speed}: build with --workspace --examples too.")
        measure_walk(walk_speed, Path(scratch))
