"""The limits that take long to reach, by waiting or by many writes."""

import json
import os
import resource
import socket
import sqlite3
import time
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener
from uuid import uuid4

import pytest
from websockets.exceptions import InvalidStatus

from harness.schemas import avro
from harness.sharing import unique
from harness.sockets import open_socket
from harness.tokens import ADMIN
from harness.webhooks import create_webhook
from limits.table import limit
from limits.trial import names

pytestmark = pytest.mark.skipif(
    not os.environ.get("TEST_SLOW_LIMITS"), reason="they take minutes: set TEST_SLOW_LIMITS=1"
)


@contextmanager
def lasting(seconds):
    start = time.monotonic()
    yield
    assert seconds - 0.5 < time.monotonic() - start < seconds + 10


def unsent_body(t, seconds):
    def begin(url):
        address = urlsplit(url)
        connection = socket.create_connection((address.hostname, address.port), 2 * seconds)
        connection.sendall(
            f"POST {address.path} HTTP/1.1\r\nHost: {address.netloc}\r\n"
            f"Authorization: Bearer {ADMIN}\r\n"
            "Content-Type: application/json\r\nContent-Length: 2\r\n\r\n{".encode()
        )
        return connection

    urls = [t.api.url + path for path in ["/graphql", "/api/v1/import", "/api/v1/lineage"]]
    urls += [t.registry.url + path for path in ["/subjects/unsent/versions", "/validate"]]
    with ExitStack() as stack, lasting(seconds):
        connections = {url: stack.enter_context(begin(url)) for url in urls}
        for url, connection in connections.items():
            assert connection.recv(100).startswith(b"HTTP/1.1 408"), url


def long_poll(t, seconds):
    position = t.registry.get("/changes").json()["position"]
    request = Request(
        f"{t.registry.url}/changes?after={position}&wait={10 * seconds}",
        headers={"Authorization": f"Bearer {ADMIN}"},
    )
    with lasting(seconds):
        build_opener(ProxyHandler({})).open(request, timeout=2 * seconds).close()


def other_writer(t, seconds):
    with closing(sqlite3.connect(t.server.data_dir / "cadastre.db", timeout=seconds)) as store:
        store.execute("BEGIN IMMEDIATE")
        with lasting(seconds):
            assert t.declare().codes == ("UNAVAILABLE",)


def hung_receiver(t, seconds):
    webhook = create_webhook(t.api, t.receiver.url, types=["cadastre.sla.breached"])
    t.receiver.hang()
    with lasting(seconds):
        assert not webhook.test()["succeeded"]


def logged_attempts(t, count):
    webhook = create_webhook(t.api, t.receiver.url, types=["cadastre.asset.created"])
    t.tables(count + 1)
    webhook.settle()
    webhook.do("pause")
    oldest = webhook.read(f"deliveries(first: {count}) {{ pageInfo {{ hasNextPage }} }}")
    assert len(t.receiver.events) > len(webhook.log()) == count
    assert not oldest["deliveries"]["pageInfo"]["hasNextPage"]


def sockets(t, count):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    # The client library holds several descriptors for each socket.
    for pid in [0, t.server.process.pid]:
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (min(most, 8 * count), most))
    with ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(open_socket(t.api)).init(ADMIN)
        with pytest.raises(InvalidStatus, match="503"):
            stack.enter_context(open_socket(t.api))


def listed_schemas(t, count):
    prefix = unique("many")
    for name in names(count + 1, prefix):
        assert t.register(avro(), name) is None
    page = {"subjectPrefix": prefix, "limit": count + 1}
    assert len(t.registry.get("/schemas", params=page).json()) == count
    assert len(t.registry.get("/schemas", params=page | {"offset": count}).json()) == 1


def terms(t, count):
    """Each definition reads the whole glossary, so all but the last two are put in its table."""
    with closing(sqlite3.connect(t.server.data_dir / "cadastre.db")) as store, store:
        for number, name in enumerate(names(count - 2, "term"), 1):
            id = uuid4()
            term = {"id": str(id), "name": name, "definition": "", "synonyms": []}
            store.execute(
                "INSERT INTO glossary_terms (valid_from, term_id, term) VALUES (?, ?, ?)",
                (-number, id.bytes, json.dumps(term)),
            )
    assert t.mutate("defineTerm", name="the last") is None
    return t.mutate("defineTerm", name="one more")


def defined_keys(t, count):
    t.fill(
        [f'defineAttribute(input: {{key: "{key}", type: DATE}})' for key in names(count - 1, "d")]
    )
    return t.mutate("defineAttribute", key="last", type="DATE")


def lock_queue(t, count):
    asset = t.asset()
    call = f'acquireLock(input: {{assetId: "{asset}", mode: EXCLUSIVE, leaseSeconds: 3600}})'
    t.fill([call] * (count - 1))
    return t.mutate("acquireLock", assetId=asset, mode="EXCLUSIVE")


def webhooks(t, count):
    for _ in range(count - 1 - len(t.api.query("{ webhooks { id } }")["webhooks"])):
        assert t.webhook() is None
    refusal = t.webhook()
    made = t.api.query("{ webhooks { id } }")["webhooks"]
    t.fill([f'deleteWebhook(input: {{id: "{webhook["id"]}"}})' for webhook in made])
    return refusal


SLOW = {
    "HTTP: Time to send": unsent_body,
    "Registry: `wait`": long_poll,
    "Edits: Time to wait": other_writer,
    "Webhooks: Time for a receiver": hung_receiver,
    "Webhooks: Attempts": logged_attempts,
    "WebSocket: Sockets": sockets,
    "Registry: Items from": listed_schemas,
}

# Each of these makes so many, and gives the refusal of the last.
COUNTS = {
    "Vocabulary: Terms": terms,
    "Vocabulary: Defined keys": defined_keys,
    "Locks: Requests": lock_queue,
    "Webhooks: Webhooks": webhooks,
}


@pytest.mark.parametrize("start", SLOW)
def test_the_limit_holds(patient_trial, start):
    SLOW[start](patient_trial, limit(start))


@pytest.mark.parametrize("start", COUNTS)
def test_one_more_is_refused(patient_trial, start):
    refusal = COUNTS[start](patient_trial, limit(start) + 1)
    assert refusal.codes == ("TOO_LARGE",)
    assert str(limit(start)) in refusal.message
