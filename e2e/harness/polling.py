"""Waiting for what the server does in the background."""

import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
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


def wait_until_listening(process: subprocess.Popen[bytes], port: int, log: Path) -> None:
    """Fails with its log if the process ends first, and kills one that never listens."""

    def listens() -> bool:
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_for(listens, f"the server that writes {log} to listen")
    except BaseException:
        process.kill()
        process.wait(DEADLINE_SECONDS)
        raise
