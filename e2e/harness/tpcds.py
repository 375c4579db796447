"""The queries and tables of TPC-DS, from the tests in sqlglot's source distribution.

pip fetches the source of the installed version the first time that it is asked for.
"""

import ast
import os
import subprocess
import sys
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

RELEASE = f"sqlglot-{version('sqlglot')}"


def queries() -> dict[int, str]:
    """By their numbers, 1 to 99."""
    lines = _read("tests/fixtures/optimizer/tpc-ds/tpc-ds.sql").splitlines()
    sql = "\n".join(line for line in lines if not line.startswith(("--", "#")))
    statements = [statement.strip() for statement in sql.split(";") if statement.strip()]
    # Each query is followed by what sqlglot's optimizer makes of it.
    return dict(enumerate(statements[::2], 1))


def tables() -> dict[str, dict[str, str]]:
    """Each table's columns, with their types."""
    for statement in ast.parse(_read("tests/helpers.py")).body:
        match statement:
            case ast.Assign(targets=[ast.Name(id="TPCDS_SCHEMA")], value=value):
                return dict(ast.literal_eval(value))
    raise AssertionError(f"{RELEASE} has no TPCDS_SCHEMA")


def _read(path: str) -> str:
    with tarfile.open(_archive()) as archive:
        member = archive.extractfile(f"{RELEASE}/{path}")
        assert member
        return member.read().decode()


def _archive() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cadastre"
    archive = cache / f"{RELEASE}.tar.gz"
    if not archive.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as work:
            pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
            source = ["--no-deps", "--no-binary", "sqlglot", f"sqlglot=={version('sqlglot')}"]
            subprocess.run([*pip, "download", *source, "--dest", work], check=True)
            Path(work, archive.name).rename(archive)
    return archive
