"""One server for a file's tests, each of which has a namespace of its own."""

from collections.abc import Iterator

import pytest

from harness.server import Server
from harness.sharing import shared_server
from harness.warehouse import Warehouse


@pytest.fixture(scope="module")
def server(request: pytest.FixtureRequest) -> Iterator[Server]:
    yield from shared_server(request)


@pytest.fixture
def house(server: Server) -> Warehouse:
    return Warehouse(server)
