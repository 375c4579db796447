"""A lake that the formats' own libraries write into a folder, and its copy on S3."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import Table

from harness import crawls
from harness.client import Json
from harness.seaweed import ACCESS_KEY, BUCKET, SECRET_KEY, Seaweed
from harness.server import Server
from harness.sharing import unique


def moment(millis: int) -> datetime:
    return datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=millis)


def metadata_file(table: Table) -> Path:
    return Path(table.metadata_location.removeprefix("file://"))


class Lake:
    """Tests name files and assets relative to its root."""

    def __init__(self, server: Server, folder: Path) -> None:
        self.server = server
        self.root = folder.resolve() / "lake"
        self.root.mkdir()
        self.namespace = "file"
        self.prefix = f"{self.root}/"

    def write(self, name: str, content: bytes) -> Path:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    def parquet(self, name: str, at: int | None = None, /, **columns: object) -> Path:
        """`at` is when it was written, in seconds since 1970."""
        path = self.write(name, b"")
        pq.write_table(pa.table(columns), path)
        if at:
            os.utime(path, (at, at))
        return path

    def avro(self, name: str, schema: Json, rows: list[Json], codec: str = "null") -> Path:
        path = self.write(name, b"")
        with path.open("wb") as file:
            fastavro.writer(file, schema, rows, codec)
        return path

    def iceberg(self, name: str, schema: Any, version: int = 2) -> Table:
        catalog = SqlCatalog("lake", uri="sqlite://", warehouse=self.root.as_uri())
        catalog.create_namespace("db")
        properties = {"format-version": str(version)}
        return catalog.create_table(
            "db.table", schema, (self.root / name).as_uri(), properties=properties
        )

    def source(self, part: str = "") -> list[str]:
        """What to give `cadastre crawl`."""
        return [str(self.root / part)]

    def crawl(self, *flags: str, part: str = "") -> Json:
        return self.server.crawl(*self.source(part), *flags)

    def partial_crawl(self, *flags: str) -> Json:
        return crawls.partial_crawl(self.server, *self.source(), *flags)

    def asset(self, name: str, fields: str = "id") -> Any:
        return self.server.gateway.asset(self.prefix + name, fields, self.namespace)

    def names(self) -> list[str]:
        names = [asset["name"] for asset in self.server.gateway.assets(namespaces=[self.namespace])]
        return [name.removeprefix(self.prefix) for name in names if name.startswith(self.prefix)]

    def paths(self, name: str) -> list[str]:
        return [field["path"] for field in self.asset(name, "fields { path }")["fields"]]

    def last_update(self, name: str) -> datetime | None:
        found = self.asset(name, "freshness { lastUpdatedAt }")["freshness"]["lastUpdatedAt"]
        return datetime.fromisoformat(found) if found else None


class S3Lake(Lake):
    """The folder's changes are uploaded before each crawl."""

    def __init__(self, server: Server, folder: Path, seaweed: Seaweed) -> None:
        super().__init__(server, folder)
        self.namespace = f"s3://{BUCKET}"
        self.prefix = f"{unique('zone')}/"
        # Always complete, so that the crawler looks nowhere else for credentials.
        self.settings = {
            "aws_access_key_id": ACCESS_KEY,
            "aws_secret_access_key": SECRET_KEY,
            "aws_region": "us-east-1",
            "aws_endpoint_url": seaweed.url,
        }
        self._seaweed = seaweed
        # None for a folder.
        self._uploaded: dict[str, bytes | None] = {}

    def source(self, part: str = "") -> list[str]:
        self._upload()
        options = [f"--option={key}={value}" for key, value in self.settings.items()]
        return [f"{self.namespace}/{self.prefix}{part}", *options]

    def _upload(self) -> None:
        now = {
            f"{self.prefix}{path.relative_to(self.root)}": path.read_bytes()
            if path.is_file()
            else None
            for path in sorted(self.root.rglob("*"))
        }
        for key in sorted(self._uploaded.keys() - now.keys(), reverse=True):
            self._seaweed.delete(key)
        for key, content in now.items():
            if content is not None and self._uploaded.get(key) != content:
                self._seaweed.put(key, content)
        self._uploaded = now
