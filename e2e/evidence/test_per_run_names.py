"""Jobs and staging tables that get a new name for each run do not pile up."""

import uuid
from datetime import timedelta

import pytest

from harness.warehouse import START

KEPT_STAGING_TABLES = 24
STAMPS = {
    "airflow": lambda hour: f"scheduled__{(START + timedelta(hours=hour)).isoformat()}",
    "compact": lambda hour: f"{START + timedelta(hours=hour):%Y%m%d_%H%M%S}",
    "unix": lambda hour: str(int(START.timestamp()) + 3600 * hour),
    "uuid": lambda hour: str(uuid.uuid5(uuid.NAMESPACE_OID, str(hour))),
    "yarn": lambda hour: f"application_1740787200000_{hour:04}",
}


@pytest.fixture(autouse=True)
def tables(house):
    house.crawl("customers", "id email phone")
    house.crawl("contacts", "id email")


def copy(source, target):
    return f"insert into {target} (id, email) select id, email from {source}"


def send(house, events):
    for first in range(0, len(events), 20):
        house.api.emit(*events[first : first + 20])


def edge_count(house):
    return len(
        house.read("customers", "downstream { edges { assertedBy } }")["downstream"]["edges"]
    )


def assert_whole(house):
    assert house.impact("customers:email").readers["contacts"] == "BREAKS"
    assert house.impact("customers:phone").verdict == "CLEAR"
    house.restrict("customers:email")
    assert house.restricted("contacts") == {"email": True}


@pytest.mark.parametrize("stamp", STAMPS.values(), ids=list(STAMPS))
def test_only_the_newest_of_the_jobs_named_for_their_runs_counts(house, stamp):
    sql = copy("customers", "contacts")
    send(house, [house.event(f"load_{stamp(n)}", "customers", "contacts", sql) for n in range(10)])
    assert house.impact("customers:email").jobs == {f"load_{stamp(9)}"}
    assert_whole(house)


def test_the_newest_job_counts_though_older_ones_arrive_later(house):
    names = [f"load_{STAMPS['compact'](hour)}" for hour in range(5)]
    events = [house.event(name, "customers", "contacts") for name in names]
    send(house, events[::-1])
    assert house.impact("customers").jobs == {names[-1]}


def test_jobs_of_one_pattern_with_other_outputs_all_count(house):
    for hour, output in enumerate(["contacts", "mailings"]):
        house.run(f"load_{STAMPS['uuid'](hour)}", "customers", output)
    assert house.impact("customers").readers.keys() == {"contacts", "mailings"}


def test_jobs_that_are_numbered_as_shards_all_count(house):
    for shard, column in enumerate(["email", "phone"]):
        sql = f"insert into contacts (email) select {column} from customers"
        house.run(f"load_shard_{shard}", "customers", "contacts", sql)
    assert house.sources("contacts") == {"email": {"customers:email", "customers:phone"}}


def test_two_steps_named_for_their_runs_that_use_other_columns_both_count(house):
    """A warehouse's query log names each statement by its id alone."""
    for hour, column in enumerate(["email", "phone"]):
        sql = f"update contacts t set email = c.{column} from customers c where c.id = t.id"
        house.run(f"query_{STAMPS['uuid'](hour)}", "customers", "contacts", sql)
    assert house.sources("contacts") == {"email": {"customers:email", "customers:phone"}}


def staged_run(house, hour, stamped_jobs):
    stamp = STAMPS["compact"](hour)
    staging, suffix = f"stage_{stamp}", f"_{stamp}" if stamped_jobs else ""
    making = f"create table {staging} as select id, email from customers"
    return [
        house.event(f"stage{suffix}", "customers", staging, making, hour=hour),
        house.event(f"publish{suffix}", staging, "contacts", copy(staging, "contacts"), hour=hour),
    ]


@pytest.mark.parametrize("stamped_jobs", [False, True], ids=["steady jobs", "jobs named for runs"])
def test_hits_and_edges_stay_bounded_and_the_chain_stays_whole(house, stamped_jobs):
    sizes = []
    for hours in (range(30), range(30, 45)):
        send(house, [event for hour in hours for event in staged_run(house, hour, stamped_jobs)])
        sizes.append((len(house.impact("customers:email").readers), edge_count(house)))
    assert sizes[1] == sizes[0]
    assert sizes[0][0] <= KEPT_STAGING_TABLES + 2
    assert_whole(house)


def test_three_hundred_runs_leave_one_job(house):
    names = [f"load_{STAMPS['airflow'](hour)}" for hour in range(300)]
    send(house, [house.event(name, "customers", "contacts") for name in names])
    assert house.impact("customers").jobs == {names[-1]}
    assert edge_count(house) == 2


def test_dated_tables_that_a_crawler_confirms_all_stay(house):
    names = [f"snapshot_{STAMPS['compact'](hour)}" for hour in range(KEPT_STAGING_TABLES + 6)]
    house.api.ingest(*(house.observation(name, "id email") for name in names))
    send(house, [house.event("snap", "customers", name, copy("customers", name)) for name in names])
    assert house.impact("customers:email").hits == set(names)
