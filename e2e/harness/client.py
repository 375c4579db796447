"""A server's HTTP and GraphQL interfaces, as one caller sees them."""

import json
from dataclasses import dataclass, replace
from typing import Any

import requests

from harness.polling import DEADLINE_SECONDS

Json = dict[str, Any]


@dataclass(frozen=True)
class Client:
    url: str
    token: str | None = None

    def with_token(self, token: str | None) -> "Client":
        return replace(self, token=token)

    def request(self, method: str, path: str, **options: Any) -> requests.Response:
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        headers.update(options.pop("headers", {}))
        with requests.Session() as session:
            session.trust_env = False  # No proxy and no ~/.netrc.
            return session.request(
                method, self.url + path, headers=headers, timeout=DEADLINE_SECONDS, **options
            )

    def get(self, path: str, **options: Any) -> requests.Response:
        return self.request("GET", path, **options)

    def post(self, path: str, **options: Any) -> requests.Response:
        return self.request("POST", path, **options)

    def post_ok(self, path: str, body: object) -> Json:
        response = self.post(path, json=body)
        assert response.status_code == 200, response.text
        answer: Json = response.json()
        return answer

    def graphql(self, document: str, /, **variables: object) -> Json:
        """The whole answer, with any errors."""
        answer: Json = self.post(
            "/graphql", json={"query": document, "variables": variables}
        ).json()
        return answer

    def query(self, document: str, /, **variables: object) -> Json:
        """The data of an answer that must have no errors."""
        answer = self.graphql(document, **variables)
        assert "errors" not in answer, answer["errors"]
        data: Json = answer["data"]
        return data

    def pages(self, document: str, /, **variables: object) -> list[Json]:
        """All nodes of the one connection in `document`, which takes `$after`."""
        nodes: list[Json] = []
        after = None
        while True:
            [page] = self.query(document, after=after, **variables).values()
            nodes += page["nodes"]
            if not page["pageInfo"]["hasNextPage"]:
                return nodes
            after = page["pageInfo"]["endCursor"]

    def asset(
        self, name: str, fields: str = "id", namespace: str | None = None, kind: str | None = None
    ) -> Any:
        """The selected fields of the asset with this name, or None."""
        document = f"""query($name: String, $namespace: String, $kind: AssetKind) {{
            asset(name: $name, namespace: $namespace, kind: $kind) {{ {fields} }} }}"""
        return self.query(document, name=name, namespace=namespace, kind=kind)["asset"]

    def assets(self, fields: str = "id name", **conditions: object) -> list[Json]:
        document = f"""query($filter: AssetFilter, $after: String) {{
            assets(filter: $filter, first: 100, after: $after) {{
                nodes {{ {fields} }} pageInfo {{ hasNextPage endCursor }} }} }}"""
        return self.pages(document, filter=conditions)

    def changes(self) -> list[Json]:
        return self.pages("""query($after: String) { changes(first: 1000, after: $after) {
            nodes { revision at actor type target data } pageInfo { hasNextPage endCursor } } }""")

    def update(self, asset_id: str, **values: object) -> None:
        self.query(
            "mutation($input: UpdateAssetInput!) { updateAsset(input: $input) { asset { id } } }",
            input={"id": asset_id, **values},
        )

    def emit(self, *events: Json) -> Json:
        """Sends OpenLineage events, which must all be taken."""
        reply = self.post_ok("/api/v1/lineage/batch", events)
        assert reply["failed_events"] == [], reply
        return reply

    def ingest(self, *observations: Json, source: str = "postgres") -> Json:
        """Sends observations, which must all be taken."""
        reply = self.post_ok("/api/v1/ingest", {"source": source, "observations": observations})
        assert reply["failed"] == [], reply
        return reply

    def register(self, subject: str, schema: str | Json, schema_type: str = "AVRO") -> int:
        """Registers a schema, on the registry's port, and gives its id."""
        text = schema if isinstance(schema, str) else json.dumps(schema)
        body = {"schema": text, "schemaType": schema_type}
        return int(self.post_ok(f"/subjects/{subject}/versions", body)["id"])

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the samples of a metric that have these labels."""
        total = 0.0
        for line in self.get("/metrics").text.splitlines():
            series, _, value = line.rpartition(" ")
            if series.partition("{")[0] == name and all(
                f'{label}="{text}"' in series for label, text in labels.items()
            ):
                total += float(value)
        return total


def error_codes(answer: Json) -> list[str]:
    return [error["extensions"]["code"] for error in answer.get("errors", [])]
