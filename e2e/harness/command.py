"""Running the binary."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from harness.polling import DEADLINE_SECONDS


def binary() -> str:
    path = os.environ.get("CADASTRE_BIN")
    if not path:
        raise RuntimeError("set CADASTRE_BIN to the cadastre binary, or run scripts/test")
    return str(Path(path).resolve())


def example(name: str) -> Path:
    """One of the Rust client's example programs, which are built beside the binary."""
    return Path(binary()).parent / "examples" / name


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """This process's environment without the developer's own settings, plus `extra`."""
    kept = {
        key: text for key, text in os.environ.items() if not key.startswith(("CADASTRE_", "PG"))
    }
    return {**kept, **(extra or {})}


def cadastre(
    *args: str | Path, env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs a command to its end, by default in an empty folder. The caller checks the status."""
    with tempfile.TemporaryDirectory() as empty:
        return subprocess.run(
            [binary(), *args],
            env=environment(env),
            cwd=cwd or empty,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=DEADLINE_SECONDS,
        )
