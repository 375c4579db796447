"""Lineage passes through CTEs, temporary tables and dbt's own, and none becomes an asset."""

import pytest

from harness.sharing import new_namespace
from harness.warehouse import Warehouse

PICK = "select id, email from customers"
FILL = "insert into contacts select id, email from picked"
COPIED = {"key": {"customers:id"}, "address": {"customers:email"}}


def crawled(house):
    house.crawl("customers", "id email phone")
    house.crawl("contacts", "key address")
    return house


def assert_passed_through(house):
    assert house.names() == {"customers", "contacts"}
    assert house.sources("contacts") == COPIED
    assert house.impact("customers:phone").verdict == "CLEAR"


@pytest.mark.parametrize(
    ("scheme", "inputs", "outputs", "sql"),
    [
        ("postgres", "customers picked", "contacts", f"with picked as ({PICK}) {FILL}"),
        ("postgres", "customers", "contacts", f"create temp table picked as {PICK}; {FILL}"),
        (
            "postgres",
            "customers picked",
            "picked contacts",
            f"create temporary table picked on commit drop as {PICK}; {FILL}",
        ),
        (
            "postgres",
            "customers picked",
            "picked contacts",
            f"select id, email into temp picked from customers; {FILL}; drop table picked",
        ),
        (
            "snowflake",
            "customers PICKED",
            "PICKED contacts",
            f"create or replace temporary view picked as {PICK}; {FILL}",
        ),
        (
            "sqlserver",
            "customers #picked",
            "#picked contacts",
            "select id, email into #picked from customers\n"
            "insert into contacts select * from #picked",
        ),
        (
            "sqlserver",
            "customers",
            "contacts",
            "declare @picked table (a int, b text); insert into @picked "
            f"{PICK}; insert into contacts select a, b from @picked",
        ),
    ],
)
def test_what_a_script_makes_for_itself_is_no_asset(server, scheme, inputs, outputs, sql):
    house = crawled(Warehouse(server, new_namespace(scheme)))
    house.run("load", inputs, outputs, sql)
    assert_passed_through(house)


def test_a_cte_that_is_named_like_the_table_it_reads_does_not_hide_it(house):
    sql = f"with customers as ({PICK}) insert into contacts select * from customers"
    crawled(house).run("load", "customers", "contacts", sql)
    assert_passed_through(house)


@pytest.mark.parametrize("one_job", [True, False], ids=["one job", "a job for each statement"])
def test_dbts_temporary_and_backup_tables_are_no_assets(house, one_job):
    building = "select id as key, email as address from customers"
    steps = [
        ("customers", "contacts__dbt_tmp", f"create table contacts__dbt_tmp as ({building})"),
        ("contacts", "contacts__dbt_backup", "alter table contacts rename to contacts__dbt_backup"),
        ("contacts__dbt_tmp", "contacts", "alter table contacts__dbt_tmp rename to contacts"),
        ("", "contacts__dbt_backup", "drop table if exists contacts__dbt_backup cascade"),
    ]
    crawled(house)
    for number, step in zip("abcd", steps, strict=True):
        house.run("model" if one_job else f"model.{number}", *step)
    assert_passed_through(house)


@pytest.mark.parametrize("temporary", ["contacts__dbt_tmp", "contacts__dbt_tmp104512345678"])
def test_an_incremental_model_is_filled_through_its_temporary_table(house, temporary):
    building = "select id as key, email as address from customers"
    crawled(house)
    house.run("build", "customers", temporary, f"create temp table {temporary} as {building}")
    merging = f"""delete from contacts where key in (select key from {temporary});
        insert into contacts (key, address) select key, address from {temporary}"""
    house.run("merge", temporary, "contacts", merging)
    assert_passed_through(house)


def test_an_ephemeral_model_that_an_event_lists_as_an_input_is_no_asset(house):
    sql = f"""with __dbt__cte__picked as ({PICK})
        select id as key, email as address from __dbt__cte__picked"""
    crawled(house).run("model", "customers picked", "contacts", sql)
    assert_passed_through(house)


def test_a_temporary_table_that_another_job_reads_keeps_the_chain_whole(house):
    crawled(house).run("pick", "customers", "picked", f"create temp table picked as {PICK}")
    house.run("fill", "picked", "contacts", FILL)
    assert "contacts" in house.impact("customers:email").hits
