"""A stand-in for an older Confluent registry, which notes every request that it gets.

It has no guids, no times, no `/schemas` listing and no `/contexts`. It leaves out `schemaType` for
Avro, and a version does not say whether it is deleted.
"""

import base64
import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit

from harness import website
from harness.client import Json

# The status, the body and further headers.
Reply = tuple[int, object, dict[str, str]]


@dataclass(frozen=True)
class Request:
    at: float
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: str


def failure(code: int, message: str = "Refused", **headers: str) -> Reply:
    spelled = {name.replace("_", "-"): text for name, text in headers.items()}
    return int(str(code)[:3]), {"error_code": code, "message": message}, spelled


class OlderRegistry:
    def __init__(self) -> None:
        self.requests: list[Request] = []
        # By subject. The global one is under "".
        self.configs: dict[str, Json] = {"": {"compatibilityLevel": "BACKWARD"}}
        # What every compatibility test is answered with.
        self.objections: list[str] = []
        # May answer in the registry's place.
        self.interfere: Callable[[Request], Reply | None] = lambda _: None
        # Hangs up on every request. The port stays ours, so that nothing else is ever reached.
        self.down = False
        self.credentials: str | None = None
        self._versions: dict[tuple[str, int], Json] = {}
        self._deleted: set[tuple[str, int]] = set()
        self._lock = threading.Lock()
        self._site = website.Website(self._serve)
        self.url = self._site.url

    def url_with(self, credentials: str) -> str:
        return self.url.replace("//", f"//{credentials}@")

    def add(self, subject: str, version: int, schema_id: int, body: Json) -> None:
        kept = {key: value for key, value in body.items() if (key, value) != ("schemaType", "AVRO")}
        with self._lock:
            place = {"subject": subject, "version": version, "id": schema_id}
            self._versions[subject, version] = {**place, **kept}

    def soft_delete(self, subject: str, *versions: int) -> None:
        with self._lock:
            self._deleted.update((subject, version) for version in versions)

    def close(self) -> None:
        self._site.close()

    def _answer(self, request: Request) -> Reply:
        if self.credentials:
            expected = "Basic " + base64.b64encode(self.credentials.encode()).decode()
            if request.headers.get("authorization") != expected:
                return failure(401, "Unauthorized")
        with_deleted = request.query.get("deleted", "").lower() == "true"
        visible = [
            self._versions[key]
            for key in sorted(self._versions)
            if with_deleted or key not in self._deleted
        ]
        match request.method, *map(unquote, request.path.strip("/").split("/")):
            case "GET", "subjects":
                return 200, sorted({found["subject"] for found in visible}), {}
            case "GET", "subjects", subject, "versions", *rest:
                return self._read([found for found in visible if found["subject"] == subject], rest)
            case "GET", "schemas", "ids", number:
                for found in self._versions.values():
                    if str(found["id"]) == number:
                        keys = found.keys() - {"subject", "version", "id"}
                        return 200, {key: found[key] for key in keys}, {}
                return failure(40403, "Schema not found")
            case "GET", "config", *scope:
                config = self.configs.get("".join(scope))
                if request.query.get("defaultToGlobal") == "true":
                    config = config or self.configs[""]
                return (200, config, {}) if config else failure(40401, "Subject not found.")
            case "POST", "compatibility", "subjects", _, "versions", *_:
                verdict: Json = {"is_compatible": not self.objections}
                if request.query.get("verbose") == "true":
                    verdict["messages"] = self.objections
                return 200, verdict, {}
        return failure(404, "HTTP 404 Not Found")

    def _read(self, versions: list[Json], rest: list[str]) -> Reply:
        if not versions:
            return failure(40401, "Subject not found.")
        if not rest:
            return 200, [found["version"] for found in versions], {}
        for found in reversed(versions):
            is_live = (found["subject"], found["version"]) not in self._deleted
            if rest == [str(found["version"])] or (is_live and rest in (["latest"], ["-1"])):
                return 200, found, {}
        return failure(40402, "Version not found.")

    def _serve(self, sent: website.Request) -> website.Reply | None:
        target = urlsplit(sent.target)
        query = dict(parse_qsl(target.query))
        request = Request(
            time.monotonic(), sent.method, target.path, query, sent.headers, sent.body.decode()
        )
        with self._lock:
            self.requests.append(request)
            if self.down:
                return None
            status, body, headers = self.interfere(request) or self._answer(request)
        headers = {"Content-Type": "application/vnd.schemaregistry.v1+json", **headers}
        return website.Reply(status, json.dumps(body).encode(), headers)


def busiest_second(requests: list[Request]) -> int:
    """The most requests that arrived within one second. A slow machine can only lower it."""
    times = [request.at for request in requests]
    return max(sum(start <= at < start + 1 for at in times) for start in times)


def throttle_once(path_end: str, seconds: int) -> Callable[[Request], Reply | None]:
    """Answers the first request for such a path with 429."""
    pending = [failure(429, "Too many requests", Retry_After=str(seconds))]
    return lambda request: pending.pop() if pending and request.path.endswith(path_end) else None
