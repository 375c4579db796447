"""One subject of a registry, as one caller sees it."""

from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

import requests

from harness.client import Client, Json
from harness.sharing import unique


def answer(response: requests.Response) -> Any:
    """The body of a reply that must be a success."""
    assert response.status_code == 200, response.text[:2000]
    return response.json()


def code(response: requests.Response) -> int:
    """200, or the registry's error code, whose first digits must be the status."""
    if response.status_code == 200:
        return 200
    found = int(response.json()["error_code"])
    assert str(found)[:3] == str(response.status_code), response.text
    return found


@dataclass(frozen=True)
class Subject:
    api: Client
    name: str

    @property
    def segment(self) -> str:
        return quote(self.name, safe="")

    def by(self, token: str | None) -> "Subject":
        return replace(self, api=self.api.with_token(token))

    def get(self, path: str, **params: object) -> requests.Response:
        return self.api.get(f"/subjects/{self.segment}/{path}", params=params)

    def offer(self, body: Json, **params: object) -> requests.Response:
        """A registration that may be refused."""
        return self.api.post(f"/subjects/{self.segment}/versions", json=body, params=params)

    def register(self, *bodies: Json) -> list[int]:
        return [answer(self.offer(body))["id"] for body in bodies]

    def publish(self, body: Json, **more: object) -> requests.Response:
        return self.api.post(f"/v1/schemas/{self.segment}/versions", json={**body, **more})

    def review(self, body: Json) -> Any:
        return answer(self.api.post(f"/v1/schemas/{self.segment}/review", json=body))

    def verdict(self, body: Json, version: int | str | None = None) -> Any:
        """Confluent's compatibility test, with its messages."""
        path = f"/compatibility/subjects/{self.segment}/versions"
        path += f"/{version}" if version else ""
        return answer(self.api.post(path, json=body, params={"verbose": "true"}))

    def configure(self, **config: object) -> requests.Response:
        return self.api.request("PUT", f"/config/{self.segment}", json=config)

    def config(self) -> Any:
        """Its own config, or None."""
        reply = self.api.get(f"/config/{self.segment}")
        return None if code(reply) == 40408 else answer(reply)

    def delete(self, version: int | None = None, **params: object) -> requests.Response:
        path = f"/subjects/{self.segment}" + (f"/versions/{version}" if version else "")
        return self.api.request("DELETE", path, params=params)

    def versions(self, **params: object) -> list[int]:
        reply = self.get("versions", **params)
        return [] if code(reply) == 40401 else list(answer(reply))

    def version(self, number: int | str = "latest", **params: object) -> Any:
        return answer(self.get(f"versions/{number}", **params))

    def diff(self, number: int | str = "latest", since: int | None = None) -> Any:
        return answer(self.get(f"versions/{number}/diff", **{"from": since}))


def new_subject(api: Client, *history: Json, level: str | None = None) -> Subject:
    """A subject of a new name. Its history is taken unchecked, and then `level` holds."""
    subject = Subject(api, unique("orders-"))
    if len(history) > 1:
        answer(subject.configure(compatibility="NONE"))
        level = level or "BACKWARD"
    subject.register(*history)
    if level:
        answer(subject.configure(compatibility=level))
    return subject


def feed(api: Client, after: int = 0) -> list[Json]:
    """All of the registry's changes after a revision."""
    changes: list[Json] = []
    while (page := answer(api.get("/changes", params={"after": after})))["position"] != after:
        changes += page["changes"]
        after = page["position"]
    return changes
