"""Filters by the effective level, and by the levels, tags and terms of fields."""

import json
import random
import re

import pytest

from harness.catalog import removal
from harness.mutations import mutate
from harness.polling import wait_for
from harness.sharing import unique
from harness.sheets import export, parse
from harness.warehouse import Warehouse

LEVELS = ["PUBLIC", "INTERNAL", "CONFIDENTIAL", "RESTRICTED"]
SEARCH = """query($filter: AssetFilter) { search(query: "", filter: $filter) {
    totalCount nodes { asset { name } } facets {
        sensitivities { value count } effectiveSensitivities { value count }
        fieldTags { value count } } } }"""
HOLDERS = {"people", "contacts"}


def search(house, **conditions):
    return house.api.query(SEARCH, filter={"namespaces": [house.namespace], **conditions})["search"]


@pytest.fixture(scope="module")
def term(server):
    name = unique("Address")
    mutate(server.gateway, "defineTerm", name=name)
    return name


@pytest.fixture
def shop(house, term):
    house.crawl("people", "id email")
    house.view("contacts", "address", "select email as address from people")
    house.view("keys", "id", "select id from people")
    house.edit("people:email", sensitivity="RESTRICTED", tags=["pii"], terms=[term])
    house.edit("people:id", sensitivity="INTERNAL")
    wait_for(lambda: search(house)["totalCount"] == 3, "the index")
    return house


@pytest.mark.parametrize(
    ("condition", "parameter", "value", "expected"),
    [
        ("effectiveSensitivities", "effectiveSensitivity", "RESTRICTED", HOLDERS),
        ("fieldSensitivities", "fieldSensitivity", "INTERNAL", {"people", "keys"}),
        ("fieldTags", "fieldTag", "pii", {"people"}),
        ("fieldTerms", "fieldTerm", None, {"people"}),
    ],
    ids=["effective level", "field's level", "field's tag", "field's term"],
)
def test_every_entrance_finds_the_same(shop, term, condition, parameter, value, expected):
    def short(assets):
        return {asset["name"].removeprefix(shop.prefix) for asset in assets}

    value = value or term
    option = re.sub("[A-Z]", r"-\g<0>", parameter).lower()
    conditions = {condition: [value]}
    assert shop.names(**conditions) == expected
    assert short(hit["asset"] for hit in search(shop, **conditions)["nodes"]) == expected
    assert (
        short(parse(export(shop.api, namespace=shop.namespace, **{parameter: value}))) == expected
    )
    done = shop.server.run("export", "--namespace", shop.namespace, f"--{option}", value.lower())
    assert short(parse(done.stdout.encode())) == expected

    # The command has no option for the namespace, so it searches for a tag of the test's own.
    tag = unique("tag")
    scope = {"namespaces": [shop.namespace]}
    mutate(shop.api, "updateAssets", filter=scope, addTags=[tag])
    wait_for(lambda: search(shop, tags=[tag])["totalCount"] == 3, "the index")
    done = shop.server.run("search", tag, f"--{option}", value, "--json")
    assert short(hit["asset"] for hit in json.loads(done.stdout)["nodes"]) == expected

    edited = mutate(
        shop.api, "updateAssets", "assets { name }", filter=scope | conditions, retentionDays=9
    )
    assert short(edited["assets"]) == expected


def test_facets_count_effective_levels_and_the_older_filters_keep_their_meaning(shop):
    facets = search(shop)["facets"]
    counts = {key: {one["value"]: one["count"] for one in facets[key]} for key in facets}
    assert counts == {
        "sensitivities": {},
        "effectiveSensitivities": {"RESTRICTED": 2, "INTERNAL": 1},
        "fieldTags": {"pii": 1},
    }
    assert shop.names(sensitivities=["RESTRICTED"]) == shop.names(tags=["pii"]) == set()


def test_conditions_must_all_hold_and_their_values_are_alternatives(shop):
    assert shop.names(effectiveSensitivities=["RESTRICTED", "INTERNAL"]) == {*HOLDERS, "keys"}
    assert shop.names(effectiveSensitivities=["RESTRICTED"], kinds=["VIEW"]) == {"contacts"}
    assert shop.names(effectiveSensitivities=["INTERNAL"], fieldTags=["pii"]) == set()


def test_a_renamed_term_is_found_by_its_new_name(house):
    old, new = unique("Old"), unique("New")
    defined = mutate(house.api, "defineTerm", "term { id }", name=old)["term"]
    house.crawl("people", "email")
    house.edit("people:email", terms=[old])
    assert house.names(fieldTerms=[old]) == {"people"}
    mutate(house.api, "defineTerm", id=defined["id"], name=new)
    assert house.names(fieldTerms=[new]) == {"people"}


class Changes:
    """Random changes of every kind that bears on a level. The server may refuse some of them."""

    def __init__(self, house, seed):
        self.house = house
        self.random = random.Random(seed)
        self.tables = [f"t{number}" for number in range(7)]

    def make(self):
        """Makes one, and describes it."""
        often = [self.crawl, self.view, self.job, self.edit_field, self.edit_table]
        seldom = [self.dump, self.draw, self.erase, self.drop, self.merge, self.rename_field]
        change = self.random.choice([*often, *often, *seldom])
        table, other = self.random.sample(self.tables, 2)
        column = self.random.choice("abc")
        change(table, other, column)
        return f"{change.__name__} {table} {other} {column}"

    def attempt(self, name, kind, **given):
        document = f"mutation($input: {kind}!) {{ {name}(input: $input) {{ __typename }} }}"
        self.house.api.graphql(document, input=given)

    def crawl(self, table, _other, column):
        notes = self.random.choice([{}, {column: {"sensitivity_class": "CONFIDENTIAL"}}])
        columns = " ".join(sorted({column, *self.random.sample("abc", 2)}))
        self.house.crawl(table, columns, fieldAttributes=notes)

    def rename_field(self, table, _other, _column):
        ids = dict(zip(self.random.sample("abc", 3), "123", strict=True))
        self.house.crawl(table, " ".join(ids), fieldIds=ids)

    def view(self, table, other, column):
        self.house.view(table, "", f"select {self.random.choice(['*', column])} from {other}")

    def job(self, table, other, column):
        sql = f"insert into {table} (a) select {column} from {other}"
        self.house.run(f"fill_{table}", other, table, sql)

    def dump(self, table, other, _column):
        self.house.run(f"fill_{table}", other, table)

    def draw(self, table, other, column):
        self.house.draw(other, table, columns=[{"from": column, "to": column}])

    def erase(self, table, other, _column):
        self.house.erase(other, table)

    def drop(self, table, _other, _column):
        self.house.api.ingest(removal(self.house.namespace, self.house.prefix + table))

    def merge(self, table, _other, column):
        twin = f"twin{self.random.randrange(10**6)}"
        self.house.crawl(twin, "a b c", source="other")
        self.house.restrict(f"{twin}:{column}")
        ends = {"from": self.house.id(twin), "into": self.house.id(table)}
        self.attempt("mergeAssets", "MergeAssetsInput", **ends)

    def edit_field(self, table, _other, column):
        edits = [
            {"sensitivity": self.random.choice(LEVELS)},
            {"sensitivityStop": "It is hashed"},
            {"tags": ["pii"]},
            {"clear": ["sensitivity", "tags", "sensitivityStop"]},
        ]
        self.edit(table, field=column, **self.random.choice(edits))

    def edit_table(self, table, _other, _column):
        edits = [
            {"sensitivity": self.random.choice(LEVELS)},
            {"owners": ["finance"]},
            {"retentionDays": self.random.choice([7, 90])},
            {"clear": ["sensitivity", "owners", "retentionDays"]},
        ]
        self.edit(table, **self.random.choice(edits))

    def edit(self, table, **values):
        self.attempt("updateAsset", "UpdateAssetInput", id=self.house.id(table), **values)


def by_filters(house):
    conditions = {
        **{f"asset_{level}": f"effectiveSensitivities: [{level}]" for level in LEVELS},
        **{f"field_{level}": f"fieldSensitivities: [{level}]" for level in LEVELS},
        "tag_pii": 'fieldTags: ["pii"]',
    }
    scope = f'namespaces: ["{house.namespace}"]'
    parts = [
        f"{key}: assets(filter: {{ {scope}, {condition} }}) {{ nodes {{ name }} }}"
        for key, condition in conditions.items()
    ]
    found = house.api.query(f"{{ {' '.join(parts)} }}")
    return {(key, asset["name"]) for key, page in found.items() for asset in page["nodes"]}


def by_each_asset(house):
    level = "effectiveSensitivity { level }"
    found = set()
    selection = f"name {level} fields {{ tags {level} }}"
    for asset in house.api.assets(selection, namespaces=[house.namespace]):
        for kind, part in [("asset", asset), *(("field", field) for field in asset["fields"])]:
            if part["effectiveSensitivity"]:
                found.add((f"{kind}_{part['effectiveSensitivity']['level']}", asset["name"]))
            found |= {(f"tag_{tag}", asset["name"]) for tag in part.get("tags", [])}
    return found


def test_filters_and_violations_keep_up_with_every_kind_of_change(servers, store_flags):
    house = Warehouse(servers.start(*store_flags))
    changes = Changes(house, seed=2 if store_flags else 0)
    for name in changes.tables:
        house.crawl(name, "a b c")
    for _ in range(2):
        for _ in range(20):
            print(changes.make())  # Shown only when the test has failed.
            assert by_filters(house) == by_each_asset(house)
        kept_up = (by_filters(house), house.violations())
        house.server.restart()
        assert (by_filters(house), house.violations()) == kept_up
    assert all(kept_up)
