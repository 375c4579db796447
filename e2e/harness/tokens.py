"""Credentials for servers that are started with `--jwt-secret SECRET`."""

import time
from collections.abc import Sequence

import jwt

SECRET = "a secret that is only for the tests of the registry"


def token(name: str, role: str, groups: Sequence[str] = ()) -> str:
    claims = {"sub": name, "roles": [role], "groups": groups, "exp": int(time.time()) + 7200}
    return jwt.encode(claims, SECRET, "HS256")


ADMIN = token("root", "admin")
