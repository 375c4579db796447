"""Hit, clear or unknown: in GraphQL, in the commands, and in the report of coverage."""

import json

import pytest

WALK = "nodes { certain fields asset { kind name } } truncated"


@pytest.fixture(autouse=True)
def tables(house):
    house.crawl("orders", "id email paid note")
    house.view("sales", "id address", "select id, email as address from orders where paid")


def walk(house, target, direction="downstream", values_only=False):
    """By each asset's name, whether it is certain."""
    name, field = target.split(":")
    arguments = f'field: "{field}", valuesOnly: {json.dumps(values_only)}'
    nodes = house.read(name, f"walk: {direction}({arguments}) {{ {WALK} }}")["walk"]["nodes"]
    return {node["asset"]["name"].removeprefix(house.prefix): node["certain"] for node in nodes}


def command(house, *args):
    return house.server.run(*args, "--namespace", house.namespace)


def statuses(house, column):
    """The exit status without a threshold, with any impact, and with a certain one."""
    thresholds = [[], ["--fail-on-impact"], ["--fail-on-impact=certain"]]
    name = f"{house.prefix}orders"
    return [command(house, "impact", name, column, *flags).returncode for flags in thresholds]


def test_each_of_the_three_answers_has_its_exit_status(house):
    clear = house.impact("orders:note")
    assert (clear.verdict, clear.cleared, clear.doubts) == ("CLEAR", {"sales"}, set())
    assert statuses(house, "note") == [0, 0, 0]
    assert statuses(house, "email") == [0, 1, 1]

    house.run("dump", "orders", "backup")
    unknown = house.impact("orders:note")
    assert (unknown.verdict, unknown.cleared) == ("UNKNOWN", {"sales"})
    assert statuses(house, "note") == [0, 1, 0]


def test_a_doubt_names_the_blind_step_and_what_would_settle_it(house):
    house.run("copy", "leads", "copies", "create table copies as select *, 1 as one from leads")
    [doubt] = house.impact("leads:email").answer["doubts"]
    named = [doubt[part]["name"].removeprefix(house.prefix) for part in ("input", "job", "asset")]
    assert (doubt["kind"], named) == ("UNKNOWN_COLUMNS", ["leads", "copy", "copies"])
    assert "crawl" in doubt["remedy"].lower()
    assert "leads" in doubt["remedy"]


def test_a_table_that_nothing_is_known_to_read_is_unknown(house):
    found = house.impact("sales:address")
    assert (found.verdict, found.doubts) == ("UNKNOWN", {"NO_LINEAGE"})


def test_a_walk_that_is_cut_is_not_clear(house):
    house.run("dump", "orders", "backup")
    found = house.read("orders", 'impact(fields: ["note"], limit: 1) { verdict doubts { kind } }')
    assert found["impact"]["verdict"] == "UNKNOWN"
    assert {"kind": "TRUNCATED"} in found["impact"]["doubts"]


def test_a_job_that_only_reads_is_judged_by_its_sql(house):
    house.run("report", "orders", "", "select note from orders")
    assert house.impact("orders:note").jobs == {"report"}
    assert house.impact("orders:note").verdict != "CLEAR"


def test_the_report_leads_with_data_and_owners_and_folds_the_jobs(house):
    house.edit("sales", owners=["finance"])
    for job in ("dump_a", "dump_b"):
        house.run(job, "orders", "backup")
    lines = command(house, "impact", f"{house.prefix}orders", "email").stdout.splitlines()

    def place(*words):
        return next(n for n, line in enumerate(lines) if all(word in line for word in words))

    places = [
        place("Hit:", "1 certain, 1 unknown"),
        place("breaks", "sales", "address", "finance"),
        place("unknown", "backup", "nobody"),
        place("2 jobs", "dump_a", "dump_b"),
        place("What is not known"),
    ]
    assert places == sorted(set(places))


def add_dashboard(house, name, source):
    house.crawl(f"{name}_chart", kind="CHART", inputs=[source])
    house.crawl(name, kind="DASHBOARD", inputs=[house.input(f"{name}_chart", complete=False)])


def test_a_dashboard_is_as_certain_as_its_chart(house):
    add_dashboard(house, "notes", house.input("orders") | {"columns": [{"from": "note"}]})
    add_dashboard(house, "vague", house.input("orders", complete=False))
    assert house.impact("orders:note").readers == {
        **dict.fromkeys(["notes_chart", "notes"], "BREAKS"),
        **dict.fromkeys(["vague_chart", "vague"], "UNKNOWN"),
    }
    assert "notes" not in house.impact("orders:id").readers


@pytest.fixture
def mixed(house):
    """Readers of every kind, over the view `sales`."""
    house.view("keys", "id", "select id from sales")
    house.view("known", "id", "select id from sales where address is not null")
    house.run("dump", "sales", "backup")
    house.view("restored", "address", "select address from backup")
    house.run("consumer", "sales", "")
    add_dashboard(house, "board", house.input("sales", shown="address"))
    return house


@pytest.mark.parametrize("column", ["id", "email", "paid", "note"])
def test_the_walk_by_field_reaches_what_impact_does(mixed, column):
    nodes = mixed.impact(f"orders:{column}").answer["nodes"]
    hit = {node["asset"]["name"].removeprefix(mixed.prefix): node["certain"] for node in nodes}
    assert walk(mixed, f"orders:{column}") == hit


def test_a_level_goes_where_the_values_do(mixed):
    values = walk(mixed, "orders:email", values_only=True)
    assert values == {
        **dict.fromkeys(["sales", "board_chart", "board"], True),
        **dict.fromkeys(["dump", "backup", "restored", "consumer"], False),
    }
    mixed.restrict("orders:email")
    holders = mixed.names(effectiveSensitivities=["RESTRICTED"])
    assert holders == {"orders", *values} - {"dump", "consumer"}


def test_the_path_of_a_value_leaves_out_the_keys_of_filters(house):
    def upstream(values_only):
        arguments = f'field: "address", valuesOnly: {values_only}'
        [node] = house.read("sales", f"upstream({arguments}) {{ {WALK} }}")["upstream"]["nodes"]
        return node["fields"]

    assert (upstream("false"), upstream("true")) == (["email", "paid"], ["email"])
    assert walk(house, "orders:paid") == {"sales": True}
    assert walk(house, "orders:paid", values_only=True) == {}


def test_a_person_draws_columns_and_says_when_they_are_all(house):
    house.crawl("sheet", "address remark")
    house.draw("orders", "sheet", columns=[{"from": "email", "to": "address"}])
    assert house.sources("sheet") == {"address": {"orders:email"}}
    assert house.impact("orders:note").readers == {"sheet": "UNKNOWN"}

    house.draw("orders", "sheet", columns=[{"from": "paid"}], complete=True)
    assert house.impact("orders:paid").hits == {"sales", "sheet"}
    assert house.impact("orders:note").cleared == {"sales", "sheet"}
    house.restrict("orders:email")
    assert house.restricted("sheet") == {"address": True}

    house.erase("orders", "sheet")
    assert (house.sources("sheet"), house.impact("orders").hits) == ({}, {"sales"})


@pytest.mark.parametrize("link", [{"from": "nope", "to": "id"}, {"from": "id", "to": "nope"}])
def test_a_column_that_is_drawn_must_exist(house, link):
    [error] = house.draw("orders", "sales", columns=[link], complete=True)["errors"]
    assert (error["extensions"]["code"], "nope" in error["message"]) == ("BAD_INPUT", True)


def test_the_report_of_coverage_shows_where_lineage_is_blind(house):
    def coverage():
        found = json.loads(command(house, "lineage-coverage", "--json").stdout)
        blind = {
            one["asset"]["name"].removeprefix(house.prefix): one["kind"] for one in found["nodes"]
        }
        return [found[key] for key in ("complete", "partial", "tableOnly", "totalCount")], blind

    house.run("dump", "orders", "backup")
    house.run("mail", "orders", [house.with_facet("mailings", {"to": "orders:email"})])
    assert coverage() == ([1, 1, 1, 2], {"backup": "TABLE_ONLY", "mailings": "PARTIAL_COLUMNS"})
    text = command(house, "lineage-coverage", "--limit", "1").stdout
    assert "3 assets with lineage: 1 complete, 1 partial, 1 by table only." in text
    assert "1 of 2 steps" in text

    house.run("dump", "orders", "backup", "create table backup as select * from orders")
    assert coverage() == ([2, 1, 0, 1], {"mailings": "PARTIAL_COLUMNS"})
