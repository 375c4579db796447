"""Waiting for what the server does in the background."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Generous, since it is only ever reached by a test that fails.
DEADLINE_SECONDS = 60.0


def wait_for(probe: Callable[[], T | None], what: str, seconds: float = DEADLINE_SECONDS) -> T:
    """The first true value that `probe` returns."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.02)
    return value
