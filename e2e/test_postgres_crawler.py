"""`cadastre crawl postgres://`, against a real PostgreSQL and with an account that only reads."""

import json
from contextlib import closing

import pytest

from harness import pagila
from harness.postgres import READER_PASSWORD, Postgres

COUNTS = ("added", "changed", "unchanged", "removed", "held", "unreadable")


@pytest.fixture(scope="module")
def films(postgres):
    return pagila.load(postgres)


@pytest.fixture
def source(postgres):
    return postgres.create_database()


def counts(summary):
    return {key: summary[key] for key in COUNTS if summary[key]}


def short(asset):
    """`schema.relation`, without the database."""
    return asset["name"].partition(".")[2]


def sources_of(server, name):
    found = server.gateway.asset(name, "upstream(depth: 1) { edges { from { name } assertedBy } }")
    return {short(edge["from"]): edge["assertedBy"] for edge in found["upstream"]["edges"]}


def test_pagila_relations_columns_and_primary_keys(server, films):
    assert counts(server.crawl(films.reader_url)) == {"added": 23}
    pagila.assert_relations(server.gateway, films)


def test_pagila_foreign_keys_with_those_of_partitions_on_their_parent(server, films):
    expected = pagila.expected()
    parents = {relation["name"]: relation.get("parent") for relation in expected["relations"]}
    server.crawl(films.reader_url)

    tables = server.gateway.assets(
        "name foreignKeys { fields referencedFields references { name } }"
    )
    found = [
        (short(table), (*key["fields"],), short(key["references"]), (*key["referencedFields"],))
        for table in tables
        for key in table["foreignKeys"]
    ]
    assert sorted(found) == sorted(
        {
            (
                parents[key["table"]] or key["table"],
                tuple(key["columns"]),
                key["references"],
                tuple(key["referenced_columns"]),
            )
            for key in expected["foreign_keys"]
        }
    )


def test_pagila_partitions_fold_into_their_parent(server, films):
    partitions = [row["name"] for row in pagila.expected()["relations"] if row.get("parent")]
    server.crawl(films.reader_url)

    payment = server.gateway.asset(
        f"{films.name}.public.payment", "id partitionKey aliases { name }"
    )
    assert payment["partitionKey"] == ["payment_date"]
    assert sorted(map(short, payment["aliases"])) == sorted(partitions)
    assert server.gateway.asset(f"{films.name}.{partitions[0]}") == {"id": payment["id"]}


def test_pagila_views_read_their_tables_and_columns(server, films):
    expected = pagila.expected()
    parents = {relation["name"]: relation.get("parent") for relation in expected["relations"]}
    reads = {}
    for row in expected["view_dependencies"]:
        table = parents[row["reads"]] or row["reads"]
        reads.setdefault((row["view"], table), set()).update(row["columns"])
    server.crawl(films.reader_url)

    found = {}
    for view in server.gateway.assets("""name upstream(depth: 1) { nodes { asset { name } } }
            columnEdges { from { name } fromField toField job { id } assertedBy }"""):
        for node in view["upstream"]["nodes"]:
            found[short(view), short(node["asset"])] = set()
        for edge in view["columnEdges"]:
            assert (edge["toField"], edge["job"], edge["assertedBy"]) == (None, None, "postgres")
            found[short(view), short(edge["from"])].add(edge["fromField"])
    assert found == reads


def test_comments_become_descriptions_and_go_with_them(server, source):
    source.sql("""
        CREATE TABLE orders (id int, total numeric);
        COMMENT ON TABLE orders IS 'Commandes payées';
        COMMENT ON COLUMN orders.total IS 'With tax';""")

    def descriptions():
        server.crawl(source.reader_url)
        [orders] = server.gateway.assets("description fields { description }")
        return [part["description"] for part in (orders, *orders["fields"])]

    assert descriptions() == ["Commandes payées", None, "With tax"]
    source.sql("COMMENT ON TABLE orders IS NULL; COMMENT ON COLUMN orders.total IS 'Net';")
    assert descriptions() == [None, None, "Net"]


def test_odd_names_stay_apart_and_can_be_looked_up(server, source):
    source.sql('''
        CREATE SCHEMA a;
        CREATE SCHEMA "a.b";
        CREATE TABLE a."b.c" ("x.y" int PRIMARY KEY);
        CREATE TABLE "a.b".c (x int REFERENCES a."b.c");
        CREATE TABLE orders (id int, "ID" int);
        CREATE TABLE "Orders" (upper_twin int);
        CREATE TABLE "say ""hi""" ("zip code" int);
        CREATE TABLE """quoted""" (q int);
        CREATE TABLE "注文" ("größe" int);''')
    columns = {
        'a."b.c"': ["`x.y`"],
        '"a.b".c': ["x"],
        "public.orders": ["id", "ID"],
        "public.Orders": ["upper_twin"],
        'public.say "hi"': ["zip code"],
        'public."""quoted"""': ["q"],
        "public.注文": ["größe"],
    }

    assert counts(server.crawl(source.reader_url)) == {"added": len(columns)}
    for name, paths in columns.items():
        found = server.gateway.asset(f"{source.name}.{name}", "name fields { path }")
        assert (short(found), [field["path"] for field in found["fields"]]) == (name, paths)
    child = server.gateway.asset(
        f'{source.name}."a.b".c', "foreignKeys { referencedFields references { name } }"
    )
    assert child["foreignKeys"] == [
        {"referencedFields": ["`x.y`"], "references": {"name": f'{source.name}.a."b.c"'}}
    ]
    assert counts(server.crawl(source.reader_url)) == {"unchanged": len(columns)}


def test_a_table_dropped_and_made_again_keeps_its_notes(server, source):
    gateway, name = server.gateway, f"{source.name}.public.customers"
    source.sql("CREATE TABLE customers (email text)")
    server.crawl(source.reader_url)
    asset_id = gateway.asset(name)["id"]
    gateway.update(asset_id, description="One row a person")
    gateway.update(asset_id, field="email", sensitivity="RESTRICTED")

    source.sql("DROP TABLE customers")
    assert counts(server.crawl(source.reader_url)) == {"removed": 1}
    assert gateway.assets() == []
    assert gateway.asset(name, "removedAt")["removedAt"]

    source.sql("CREATE TABLE customers (id int, email text)")
    server.crawl(source.reader_url)
    assert gateway.assets("id removedAt description fields { path sensitivity }") == [
        {
            "id": asset_id,
            "removedAt": None,
            "description": "One row a person",
            "fields": [
                {"path": "id", "sensitivity": None},
                {"path": "email", "sensitivity": "RESTRICTED"},
            ],
        }
    ]


def test_a_rewritten_view_loses_its_old_edges_but_not_those_drawn_by_hand(server, source):
    source.sql("""
        CREATE TABLE before (a int);
        CREATE TABLE after (b int);
        CREATE TABLE drawn (c int);
        CREATE VIEW report AS SELECT a AS n FROM before;""")
    server.crawl(source.reader_url)
    ids = {short(asset): asset["id"] for asset in server.gateway.assets()}
    server.gateway.query(
        "mutation($edge: LineageEdgeInput!) { addLineage(input: $edge) { edge { assertedBy } } }",
        edge={"from": ids["public.drawn"], "to": ids["public.report"]},
    )
    report = f"{source.name}.public.report"
    assert sources_of(server, report) == {"public.before": ["postgres"], "public.drawn": ["person"]}

    source.sql("CREATE OR REPLACE VIEW report AS SELECT b AS n FROM after")
    assert counts(server.crawl(source.reader_url)) == {"changed": 1, "unchanged": 3}
    assert sources_of(server, report) == {"public.after": ["postgres"], "public.drawn": ["person"]}
    assert server.gateway.asset(report, "columnEdges { fromField }") == {
        "columnEdges": [{"fromField": "b"}]
    }


def test_a_mass_removal_is_held_until_it_is_confirmed(server, source):
    source.sql("CREATE TABLE kept (id int); CREATE SCHEMA old;")
    source.sql("".join(f"CREATE TABLE old.t{number} (id int);" for number in range(20)))
    server.crawl(source.reader_url)
    source.sql("DROP SCHEMA old CASCADE")

    assert counts(server.crawl(source.reader_url)) == {"unchanged": 1, "held": 20}
    assert "--confirm-removals" in server.run("crawl", source.reader_url).stdout
    assert len(server.gateway.assets()) == 21

    confirmed = server.crawl(source.reader_url, "--confirm-removals")
    assert counts(confirmed) == {"unchanged": 1, "removed": 20}
    assert [short(asset) for asset in server.gateway.assets()] == ["public.kept"]


def test_a_dry_run_counts_as_the_real_one_does_and_writes_nothing(server, source):
    source.sql("CREATE TABLE same (a int); CREATE TABLE wider (a int); CREATE TABLE gone (a int);")
    assert counts(server.crawl(source.reader_url, "--dry-run")) == {"added": 3}
    assert server.gateway.changes() == []

    server.crawl(source.reader_url)
    before = server.gateway.changes()
    source.sql("ALTER TABLE wider ADD b int; DROP TABLE gone; CREATE TABLE fresh (a int);")
    dry = server.crawl(source.reader_url, "--dry-run")
    assert counts(dry) == {"added": 1, "changed": 1, "unchanged": 1, "removed": 1}
    assert dry["dryRun"] is True
    assert server.gateway.changes() == before

    assert server.crawl(source.reader_url) == {**dry, "dryRun": False}


def test_a_crawl_shows_progress_and_ends_with_its_counts(servers, source):
    source.sql("CREATE TABLE a (id int); CREATE TABLE b (id int);")
    done = servers.start().run("crawl", source.reader_url)
    assert done.returncode == 0
    assert "Sent " in done.stderr
    assert done.stdout == "2 added, 0 changed, 0 removed, 0 unreadable, 0 unchanged.\n"


def test_a_wrong_password_fails_without_being_echoed(servers, source):
    server = servers.start()
    done = server.run("crawl", source.reader_url.replace(READER_PASSWORD, "not-the-right-one"))
    assert done.returncode == 1
    assert "password authentication failed" in done.stderr
    assert "not-the-right-one" not in done.stdout + done.stderr
    assert server.gateway.changes() == []


def test_the_password_may_come_from_the_environment(servers, source):
    source.sql("CREATE TABLE orders (id int)")
    url = source.reader_url.replace(f":{READER_PASSWORD}", "")
    done = servers.start().run("crawl", url, "--json", env={"PGPASSWORD": READER_PASSWORD})
    assert done.returncode == 0, done.stderr
    assert counts(json.loads(done.stdout)) == {"added": 1}


def test_a_url_without_a_database_reads_all_and_names_those_it_cannot(servers):
    server = servers.start()
    # A PostgreSQL of its own, as the shared one holds the other tests' databases.
    with closing(Postgres()) as postgres:
        for name in ("shop", "depot", "payroll"):
            postgres.create_database(name).sql("CREATE TABLE items (id int)")
        url = postgres.admin.reader_url.removesuffix("/postgres")
        assert counts(server.crawl(url)) == {"added": 3}

        postgres.admin.sql("REVOKE CONNECT ON DATABASE payroll FROM PUBLIC")
        done = server.run("crawl", url, "--json")

    summary = json.loads(done.stdout)
    assert (done.returncode, counts(summary)) == (1, {"unchanged": 2, "unreadable": 1})
    assert [problem["name"] for problem in summary["problems"]] == ["payroll"]
    assert [asset["name"] for asset in server.gateway.assets()] == [
        "depot.public.items",
        "payroll.public.items",
        "shop.public.items",
    ]
