"""A stand-in for S3 that takes any text as a key, as S3 does. SeaweedFS tidies keys into paths."""

import re
from urllib.parse import parse_qsl, unquote
from xml.sax.saxutils import escape

from harness.sharing import unique
from harness.website import Reply, Request, Website

MODIFIED = "2025-01-31T12:00:00Z"
HEADERS = {"Last-Modified": "Fri, 31 Jan 2025 12:00:00 GMT", "ETag": '"1"'}
# A crawl that asks more than this is going round in circles, and is stopped.
MAX_REQUESTS = 300


class Bucket(Website):
    def __init__(self) -> None:
        self.name = unique("bucket")
        self.objects: dict[str, bytes] = {}
        self.page_size = 1000
        super().__init__(self._answer)

    def source(self, prefix: str = "") -> list[str]:
        """What to give `cadastre crawl`."""
        settings = {
            "aws_access_key_id": "unchecked",
            "aws_secret_access_key": "unchecked",
            "aws_region": "us-east-1",
            "aws_endpoint_url": self.url,
        }
        options = [f"--option={key}={value}" for key, value in settings.items()]
        return [f"s3://{self.name}/{prefix}", *options]

    def _answer(self, request: Request) -> Reply:
        if len(self.requests) > MAX_REQUESTS:
            return Reply(403)
        path, _, query = request.target.partition("?")
        parameters = dict(parse_qsl(query))
        if "list-type" in parameters:
            return self._list(parameters)
        content = self.objects.get(unquote(path).removeprefix(f"/{self.name}/"))
        if content is None:
            return Reply(404)
        if request.method == "HEAD":
            return Reply(200, headers={**HEADERS, "Content-Length": str(len(content))})
        first, last = map(int, re.findall(r"\d+", request.headers["range"]))
        extent = {"Content-Range": f"bytes {first}-{last}/{len(content)}"}
        return Reply(206, content[first : last + 1], HEADERS | extent)

    def _list(self, parameters: dict[str, str]) -> Reply:
        prefix = parameters.get("prefix", "")
        entries: dict[str, str] = {}
        for key in sorted(key for key in self.objects if key.startswith(prefix)):
            name, slash, _ = key.removeprefix(prefix).partition("/")
            if slash and "delimiter" in parameters:
                folder = f"{prefix}{name}/"
                entries[folder] = element("CommonPrefixes", element("Prefix", text(folder)))
            else:
                size = element("Size", str(len(self.objects[key])))
                details = element("Key", text(key)) + element("LastModified", MODIFIED) + size
                entries[key] = element("Contents", details)

        start = int(parameters.get("continuation-token", 0))
        end = start + self.page_size
        page = list(entries.values())[start:end]
        if end < len(entries):
            page.append(element("NextContinuationToken", str(end)))
        return Reply(200, element("ListBucketResult", "".join(page)).encode())


def element(name: str, content: str) -> str:
    return f"<{name}>{content}</{name}>"


def text(key: str) -> str:
    """S3 writes a control character by its number."""
    return re.sub(r"[\x00-\x1f]", lambda found: f"&#x{ord(found[0]):x};", escape(key))
