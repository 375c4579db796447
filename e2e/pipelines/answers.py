"""What a server says of a pipeline's columns."""

from collections.abc import Iterable
from dataclasses import dataclass

from harness.client import Client, Json
from pipelines.pipeline import Column
from pipelines.routes import PREFIX

IMPACT = """query($id: ID, $fields: [String!]) { asset(id: $id) { impact(fields: $fields) {
    truncated nodes { certain fields asset { name kind } } } } }"""
LEVELS = """name effectiveSensitivity { level } fields { path effectiveSensitivity { level } }"""


@dataclass(frozen=True)
class Hit:
    certain: bool
    fields: tuple[str, ...]


# By relation. One that is left out is cleared.
Impact = dict[str, Hit]


class Answers:
    def __init__(self, api: Client, columns: Iterable[Column]) -> None:
        self.api = api
        assets = [each for each in api.assets("id kind name fields { path }") if _is_data(each)]
        self.ids = {_relation(asset): asset["id"] for asset in assets}
        self.paths = {_relation(each): [f["path"] for f in each["fields"]] for each in assets}
        # Nobody can ask about a relation of which the server has not heard.
        self.impacts = {each: self._impact(each) for each in columns if each.relation in self.ids}

    def certain_hits(self) -> set[tuple[Column, str]]:
        return {
            (column, name)
            for column, impact in self.impacts.items()
            for name, hit in impact.items()
            if hit.certain and name != column.relation
        }

    def _impact(self, column: Column) -> Impact:
        answer = self.api.query(IMPACT, id=self.ids[column.relation], fields=[column.name])
        impact = answer["asset"]["impact"]
        assert not impact["truncated"]
        return {
            _relation(node["asset"]): Hit(node["certain"], tuple(sorted(node["fields"])))
            for node in impact["nodes"]
            if _is_data(node["asset"])
        }

    def has_field(self, column: Column) -> bool:
        return column.name in self.paths.get(column.relation, [])

    def lacking_level(self, source: Column, receivers: set[Column]) -> set[Column]:
        """Those of the receivers that are not restricted while `source` alone is declared so.

        Where the server does not list a column, its relation has to have the level.
        """
        self.api.update(self.ids[source.relation], field=source.name, sensitivity="RESTRICTED")
        assets = {_relation(asset): asset for asset in self.api.assets(LEVELS)}
        self.api.update(self.ids[source.relation], field=source.name, clear=["sensitivity"])

        lacking = set()
        for column in receivers:
            asset = assets[column.relation]
            fields = {field["path"]: field for field in asset["fields"]}
            if fields.get(column.name, asset)["effectiveSensitivity"] != {"level": "RESTRICTED"}:
                lacking.add(column)
        return lacking


def _is_data(asset: Json) -> bool:
    return bool(asset["kind"] != "JOB")


def _relation(asset: Json) -> str:
    return str(asset["name"]).removeprefix(PREFIX)
