"""Records what a real Superset answers to each account, and says it again on loopback."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, unquote

from harness.client import Client, Json
from harness.paths import ROOT
from harness.postgres import Database
from harness.superset import PASSWORD, Superset, log_in
from harness.website import Reply, Request, Website, json_reply

RECORDING = ROOT / "e2e/recorded/superset.jsonl"
# Stands for the port of the database, which is new in each run.
RECORDED_PORT = "15432"
# Keys that are left out: they are most of the bulk, and many change with the clock.
NOISE = re.compile(
    r"(changed|created|last_saved|certifi|cache_|thumbnail|time_grain|order_|list_|show_).*"
    r"|(label|description)_columns|.*_markeddown|parameters_schema|ids|form_data|table"
    r"|(slice|edit|datasource)_url|datasource_name_text|is_managed_externally"
    r"|permissions|last_login|login_count"
)
CSRF_TOKEN = "only-for-the-form"
LOGIN_PAGE = f"""<html><head><input
      type="hidden"
      name="csrf_token"
      id="csrf_token"
      value="{CSRF_TOKEN}"
    /></head></html>"""
# The session of someone who has not signed in.
VISITOR = "visitor"


def trimmed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: trimmed(part) for key, part in value.items() if not NOISE.fullmatch(key)}
    return [trimmed(part) for part in value] if isinstance(value, list) else value


def answers_to(api: Client) -> Iterator[Json]:
    def ask(path: str, page: int | None = None) -> Json:
        query = "" if page is None else f"?q=(page:{page},page_size:100)"
        response = api.get(f"/api/v1/{path}{query}")
        key = f"{path} {page}" if page else path
        return {"key": key, "status": response.status_code, "body": trimmed(response.json())}

    for kind in ("dataset", "chart", "dashboard"):
        for path in (f"{kind}/", f"{kind}/related/owners"):
            yield (first := ask(path, 0))
            for page in range(1, (first["body"].get("count", 0) + 99) // 100):
                yield ask(path, page)
    for dataset in ask("dataset/", 0)["body"]["result"]:
        yield ask(f"dataset/{dataset['id']}")
    yield ask("database/1/connection")
    yield ask("me/")
    roles = ask("me/roles/")
    # Each role's hundreds of rights are left out.
    roles["body"]["result"]["roles"] = {name: [] for name in roles["body"]["result"]["roles"]}
    yield roles


def record(superset: Superset, shop: Database) -> None:
    """Of the reader's answers, it keeps those that differ from the admin's."""
    admin = list(answers_to(log_in(superset.url, "admin")))
    reader = list(answers_to(log_in(superset.url, "reader")))
    with superset.open_to_the_public():
        public = list(answers_to(Client(superset.url)))
    rows = [{"account": "admin", **row} for row in admin]
    rows += [{"account": "reader", **row} for row in reader if row not in admin]
    rows += [{"account": "public", **row} for row in public if row["status"] != 401]
    text = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
    RECORDING.write_text(re.sub(rf"(?<=:){shop.port}\b", RECORDED_PORT, text))


def session_cookie(session: str) -> dict[str, str]:
    return {"Set-Cookie": f"session={session}; HttpOnly; Path=/; SameSite=Lax"}


class Replay(Website):
    """Answers go by keys like `dataset/3`, `chart/`, and `chart/ 1` for a later page."""

    def __init__(self, shop: Database) -> None:
        text = re.sub(rf"(?<=:){RECORDED_PORT}\b", str(shop.port), RECORDING.read_text())
        rows = map(json.loads, text.splitlines())
        self._recorded = {(row["account"], row["key"]): row for row in rows}
        # Given in place of the recorded answers. None hangs up.
        self.faults: dict[str, Reply | None] = {}
        # How many requests an access token is good for.
        self.token_life = 1000
        # Without this the login form refuses everyone, as where people sign in through OAuth.
        self.gives_sessions = True
        self._is_public = False
        self._uses: dict[str, int] = {}
        super().__init__(self._answer)

    @contextmanager
    def open_to_the_public(self) -> Iterator[None]:
        self._is_public = True
        try:
            yield
        finally:
            self._is_public = False

    def result(self, key: str) -> Any:
        """What the admin is told, to be changed in place."""
        return self._recorded["admin", key]["body"]["result"]

    def delete(self, kind: str, number: int) -> None:
        """From the last page of a list, so that no other row has to move."""
        pages = [
            row["body"]
            for (account, key), row in self._recorded.items()
            if (account, key.split()[0]) == ("admin", f"{kind}/")
        ]
        rows = pages[-1]["result"]
        rows.remove(next(row for row in rows if row["id"] == number))
        for page in pages:
            page["count"] -= 1

    def _token_for(self, account: str) -> str:
        token = f"{account}.access-token-{len(self._uses)}"
        self._uses[token] = 0
        return token

    def _answer(self, request: Request) -> Reply | None:
        path, _, query = unquote(request.target).removeprefix("/api/v1/").partition("?")
        page = int(found[1]) if (found := re.search(r"\bpage:(\d+)", query)) else 0
        key = f"{path} {page}" if page else path
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        account, _, purpose = token.partition(".")
        session = request.headers.get("cookie", "").removeprefix("session=")
        if key in self.faults:
            return self.faults[key]
        if path == "/login/":
            return self._login_form(request, session)
        if (request.method, path) == ("POST", "security/login"):
            return self._log_in(json.loads(request.body))
        if (request.method, path, purpose) == ("POST", "security/refresh", "refresh-token"):
            return json_reply(200, {"access_token": self._token_for(account)})

        # Superset reads the token only if neither a session nor the Public role lets the caller in.
        if session.endswith(".signed-in"):
            return self._replay(session.partition(".")[0], path, key)
        if self._is_public and ("public", path) in self._recorded:
            return self._replay("public", path, path)
        if self._is_public and path.startswith("dataset/"):
            return json_reply(404, {"message": "Not found"})
        if not token:
            return json_reply(401, {"msg": "Missing Authorization Header"})
        if self._uses.get(token, self.token_life) >= self.token_life:
            return json_reply(401, {"msg": "Token has expired"})
        self._uses[token] += 1
        return self._replay(account, path, key)

    def _replay(self, account: str, path: str, key: str) -> Reply:
        def recorded(key: str) -> Json | None:
            return self._recorded.get((account, key)) or self._recorded.get(("admin", key))

        if row := recorded(key):
            return json_reply(row["status"], row["body"])
        if row := recorded(path):
            return json_reply(row["status"], {**row["body"], "result": []})
        return json_reply(404, {"message": "Not found"})

    def _login_form(self, request: Request, session: str) -> Reply:
        """It redirects whether it takes the account or not."""
        if request.method == "GET":
            return Reply(200, LOGIN_PAGE.encode(), session_cookie(VISITOR))
        form = dict(parse_qsl(request.body.decode()))
        if (session, form.get("csrf_token")) != (VISITOR, CSRF_TOKEN):
            return Reply(302, headers={"Location": "/login/?next=%2Flogin%2F"})
        if form.get("password") != PASSWORD or not self.gives_sessions:
            return Reply(302, headers={"Location": "/login/?next=/", **session_cookie(VISITOR)})
        signed_in = session_cookie(f"{form['username']}.signed-in")
        return Reply(302, headers={"Location": "/", **signed_in})

    def _log_in(self, form: Json) -> Reply:
        if (form["password"], form["provider"]) != (PASSWORD, "db"):
            return json_reply(401, {"message": "Not authorized"})
        tokens = {"access_token": self._token_for(form["username"])}
        if form.get("refresh"):
            tokens["refresh_token"] = f"{form['username']}.refresh-token"
        return json_reply(200, tokens)
