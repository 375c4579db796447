"""An event's `columnLineage` facet and its SQL are both used, and only some facets are complete."""

import pytest

from harness.sharing import new_namespace
from harness.warehouse import Warehouse

FILTERED = "insert into contacts (address) select email from customers where consented"


def crawled(house):
    house.crawl("customers", "email consented phone")
    house.crawl("contacts", "address number")
    return house


def facet(house, **options):
    return [house.with_facet("contacts", {"address": "customers:email"}, **options)]


def test_a_facet_without_transformations_clears_nothing(house):
    crawled(house).run("load", "customers", facet(house))
    assert house.impact("customers:email").readers == {"contacts": "BREAKS"}
    found = house.impact("customers:consented")
    assert (found.readers, found.doubts) == ({"contacts": "UNKNOWN"}, {"PARTIAL_COLUMNS"})


@pytest.mark.parametrize("integration", ["airflow", "dbt"])
def test_airflows_and_dbts_facets_clear_nothing_whatever_they_hold(house, integration):
    [output] = facet(house, spark=True)
    lineage = output["facets"]["columnLineage"]
    lineage["_producer"] = lineage["_producer"].replace("spark", integration)
    crawled(house).run("load", "customers", [output])
    assert house.impact("customers:consented").readers == {"contacts": "UNKNOWN"}


def test_sparks_facet_clears_what_it_does_not_name(house):
    crawled(house).run("load", "customers", facet(house, spark=True))
    assert house.impact("customers:phone").verdict == "CLEAR"


def test_an_input_that_sparks_facet_never_names_is_unknown(house):
    crawled(house).crawl("blocked", "email")
    house.run("load", "customers blocked", facet(house, spark=True))
    assert house.impact("blocked:email").readers == {"contacts": "UNKNOWN"}


@pytest.mark.parametrize("spark", [False, True], ids=["partial facet", "spark"])
def test_the_sql_adds_the_filter_that_the_facet_leaves_out(house, spark):
    crawled(house).run("load", "customers", facet(house, spark=spark), FILTERED)
    assert house.impact("customers:consented").readers == {"contacts": "BREAKS"}
    assert house.impact("customers:phone").verdict == "CLEAR"


def test_the_facet_stays_true_where_the_sql_is_not_understood(house):
    crawled(house).run("load", "customers", facet(house), "select 1;\nselect 2;\n\ninsert ???")
    assert house.impact("customers:email").readers == {"contacts": "BREAKS"}
    [doubt] = house.impact("customers:phone").answer["doubts"]
    assert (doubt["kind"], "line 4" in doubt["reason"]) == ("NOT_UNDERSTOOD", True)


@pytest.mark.parametrize("spark", [False, True], ids=["partial facet", "spark"])
@pytest.mark.parametrize("quoted", ['"{}"', "`{}`", "[{}]"])
def test_a_field_name_in_quotes_is_the_field(house, quoted, spark):
    fields = {quoted.format("address"): f"customers:{quoted.format('email')}"}
    crawled(house).run("load", "customers", [house.with_facet("contacts", fields, spark)])
    assert house.impact("customers:email").readers == {"contacts": "BREAKS"}
    house.restrict("customers:email")
    assert house.restricted("contacts")["address"]


@pytest.mark.parametrize("field", ["EMAIL", "customers.email", "_0"])
def test_a_complete_facet_that_misspells_a_field_does_not_clear_it(house, field):
    output = house.with_facet("contacts", {"address": f"customers:{field}"}, spark=True)
    crawled(house).run("load", [house.dataset("customers", "email consented phone")], [output])
    assert "contacts" in house.impact("customers:email").readers


@pytest.mark.parametrize("scheme", ["sqlserver", "mssql", "jdbc:sqlserver"])
def test_sql_under_sql_servers_schemes_is_read_as_t_sql(server, scheme):
    house = crawled(Warehouse(server, new_namespace(scheme, 1433), prefix="shop.dbo."))
    sql = """set nocount on
        insert [dbo].[contacts] ([address]) select top (5) [address] = c.[email]
        from shop..customers c with (nolock) where c.consented = 1"""
    house.run("load", "customers", "contacts", sql)
    assert house.sources("contacts") == {"address": {"customers:email"}}
    assert house.impact("customers:phone").verdict == "CLEAR"
