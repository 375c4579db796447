"""Which of a job's runs still count, and how the statements of several jobs add up."""

import itertools

import pytest

WITH_EMAIL = "insert into contacts (id, email) select id, email from customers"
WITHOUT = "insert into contacts (id) select id from customers"


@pytest.fixture(autouse=True)
def tables(house):
    for name in ("customers", "leads", "contacts"):
        house.crawl(name, "id email phone")


def load(house, sql, job="load", inputs="customers", **options):
    return house.event(job, inputs, "contacts", sql, **options)


@pytest.mark.parametrize("in_order", [True, False], ids=["in order", "old event late"])
def test_a_newer_complete_run_replaces_the_older(house, in_order):
    events = [load(house, WITH_EMAIL), load(house, WITHOUT)]
    for event in events if in_order else reversed(events):
        house.api.emit(event)
    found = house.impact("customers:email")
    assert (found.verdict, found.readers) == ("CLEAR", {})
    assert house.sources("contacts") == {"id": {"customers:id"}}


def test_a_newer_facet_of_sparks_replaces_the_older(house):
    for fields in ({"id": "customers:id", "email": "customers:email"}, {"id": "customers:id"}):
        house.run("load", "customers", [house.with_facet("contacts", fields, spark=True)])
    assert house.impact("customers:email").verdict == "CLEAR"


@pytest.mark.parametrize("state", ["START", "FAIL", "ABORT"])
def test_a_run_that_has_not_completed_replaces_nothing(house, state):
    house.api.emit(load(house, WITH_EMAIL), load(house, WITHOUT, state=state))
    assert house.impact("customers:email").hits == {"contacts"}


@pytest.mark.parametrize("sql", [None, f"{WITHOUT}; call finish()", f"{WITHOUT}; ???"])
def test_a_run_that_is_not_understood_replaces_nothing_and_clears_nothing(house, sql):
    house.api.emit(load(house, WITH_EMAIL), load(house, sql))
    assert house.impact("customers:email").hits == {"contacts"}
    assert house.impact("customers:phone").readers == {"contacts": "UNKNOWN"}


def test_a_complete_run_settles_what_older_runs_left_unknown(house):
    house.api.emit(load(house, None))
    assert house.impact("customers:email").verdict == "UNKNOWN"
    house.api.emit(load(house, WITHOUT))
    assert house.impact("customers:email").verdict == "CLEAR"


def test_sql_that_came_with_the_start_counts_when_the_run_completes(house):
    start, end = load(house, WITHOUT, state="START"), load(house, None)
    end["run"] = start["run"]
    house.api.emit(start)
    house.api.emit(end)
    assert house.impact("customers:email").verdict == "CLEAR"


def test_the_statements_of_one_run_add_up(house):
    first, second = load(house, WITH_EMAIL, state="RUNNING"), load(house, WITHOUT)
    second["run"] = first["run"]
    house.api.emit(first)
    house.api.emit(second)
    assert house.impact("customers:email").hits == {"contacts"}


def test_branches_that_take_turns_both_count_after_every_run(house):
    daily, weekly = WITHOUT, WITH_EMAIL
    house.api.emit(load(house, daily), load(house, weekly))
    for sql in [daily, daily, daily, weekly, daily]:
        house.api.emit(load(house, sql))
        assert house.impact("customers:email").hits == {"contacts"}


def test_a_weekly_branch_counts_beside_daily_runs_whose_sql_has_the_date(house):
    def daily(day):
        return load(house, f"{WITHOUT} where phone > '2025-03-{day:02}'", hour=24 * day)

    def weekly(day):
        return load(house, f"{WITH_EMAIL} where phone > '2025-03-{day:02}'", hour=24 * day)

    for day in range(1, 17):
        house.api.emit(weekly(day) if day % 7 == 0 else daily(day))
    assert house.impact("customers:email").hits == {"contacts"}


def test_a_branch_that_has_not_run_for_the_retirement_age_goes(house):
    for sql in (WITHOUT, WITH_EMAIL, WITHOUT):
        house.api.emit(load(house, sql))
    house.api.emit(load(house, WITHOUT, hour=24 * 9))
    assert house.impact("customers:email").verdict == "CLEAR"


def test_rows_appended_from_another_input_add_up(house):
    from_leads = WITH_EMAIL.replace("customers", "leads")
    house.api.emit(load(house, WITH_EMAIL), load(house, from_leads, inputs="leads"))
    assert house.sources("contacts")["email"] == {"customers:email", "leads:email"}


@pytest.mark.parametrize(
    "sql",
    [
        "truncate contacts; insert into contacts select * from leads",
        "delete from contacts; insert into contacts select * from leads",
        "drop table contacts; create table contacts as select * from leads",
    ],
)
def test_a_run_that_overwrites_its_output_replaces_one_with_other_inputs(house, sql):
    house.api.emit(load(house, WITH_EMAIL), load(house, sql, inputs="leads"))
    assert house.sources("contacts")["email"] == {"leads:email"}
    assert house.impact("customers").readers == {}


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
def test_any_order_of_the_same_runs_gives_one_graph(house, order):
    phones = "insert into contacts (phone) select phone from customers"
    events = [load(house, sql) for sql in (WITH_EMAIL, phones, WITHOUT)]
    for place in order:
        house.api.emit(events[place])
    assert house.sources("contacts") == {"id": {"customers:id"}}


@pytest.mark.parametrize("blind_first", [True, False])
def test_one_jobs_columns_do_not_hide_another_jobs_table_edge(house, blind_first):
    events = [load(house, None, "blind"), load(house, WITHOUT, "traced")]
    house.api.emit(*(events if blind_first else reversed(events)))
    found = house.impact("customers:email")
    assert (found.readers, found.jobs, found.cleared) == ({"contacts": "UNKNOWN"}, {"blind"}, set())
    assert [doubt["job"] for doubt in found.answer["doubts"]] == [{"name": "blind"}]
    house.restrict("customers:email")
    assert house.level("contacts") == "RESTRICTED"


def test_one_jobs_run_does_not_replace_anothers(house):
    house.api.emit(load(house, WITH_EMAIL, "first"), load(house, WITHOUT, "second"))
    assert house.impact("customers:email").jobs == {"first"}


def test_a_jobs_complete_sql_does_not_hide_an_edge_that_a_person_drew(house):
    house.api.emit(load(house, WITHOUT))
    house.draw("customers", "contacts")
    assert house.impact("customers:email").readers == {"contacts": "UNKNOWN"}
