"""Writing and reading CSV, and sending it through the export and import routes."""

import csv
import io
from collections.abc import Iterable
from typing import Any

import requests

from harness.client import Client, Json, error_codes
from harness.mutations import revision


def sheet(*rows: Iterable[object], **dialect: Any) -> str:
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def parse(data: bytes) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def export(api: Client, **params: str) -> bytes:
    reply = api.get("/api/v1/export", params=params)
    assert reply.status_code == 200, reply.text
    return reply.content


def send(api: Client, data: str | bytes, **params: str) -> requests.Response:
    """An import that may be refused."""
    data = data.encode() if isinstance(data, str) else data
    return api.post("/api/v1/import", data=data, params=params)


def imported(api: Client, data: str | bytes, **params: str) -> Json:
    reply = send(api, data, **params)
    assert reply.status_code == 200, reply.text
    answer: Json = reply.json()
    return answer


def cells(reply: Json) -> list[tuple[str, str, object, object]]:
    """The changes of an import, each as the asset's name, the key, and the old and new value."""
    return [(one["name"], one["key"], one["before"], one["after"]) for one in reply["changes"]]


def errors(
    api: Client, data: str | bytes, code: str = "BAD_INPUT"
) -> dict[tuple[int | None, str | None], str]:
    """The messages by row and column of an import that must be refused, and write nothing."""
    before, reply = revision(api), send(api, data)
    assert reply.status_code == 400, reply.text
    assert set(error_codes(reply.json())) == {code}, reply.text
    assert revision(api) == before
    return {
        (error["extensions"]["row"], error["extensions"]["column"]): error["message"]
        for error in reply.json()["errors"]
    }
