"""Statements in many dialects, each of which puts `people.email` into `contacts.address`."""

import pytest

from harness.sharing import new_namespace
from harness.warehouse import Warehouse

FILL = "insert into contacts select id, email from people"
KEYS = "insert into contacts (ref) select id from people"
SET = "update contacts set address = p.email from people p where p.id = contacts.ref"

# These are traced in full.
TRACED = {
    "outer apply": (
        "mssql",
        """insert into contacts select p.id, x.v from people p
        outer apply (select top 1 q.email as v from people q where q.id = p.id) x""",
    ),
    "apply of values": (
        "mssql",
        "insert into contacts select id, v from people cross apply (values (email)) as x (v)",
    ),
    "t-sql unpivot": (
        "mssql",
        """insert into contacts select id, v from (select id, email from people) p
        unpivot (v for kind in (email)) as u""",
    ),
    "t-sql pivot": (
        "mssql",
        """insert into contacts select [2], [1] from (select id, email from people) p
        pivot (max(email) for id in ([1])) as w cross join (select 0 as [2]) z""",
    ),
    "if and else": ("mssql", f"if exists (select 1 from contacts) begin {SET} end else {KEYS}"),
    "try and catch": ("mssql", f"begin try {FILL}; end try begin catch throw; end catch"),
    "batches": ("mssql", f"{KEYS}\nGO\n{SET}\nGO"),
    "procedure with parameters": (
        "mssql",
        f"create or alter procedure fill @day date as begin set nocount on; {FILL}; end",
    ),
    "insert all": (
        "snowflake",
        "insert all into contacts (ref, address) values (id, email) select id, email from people",
    ),
    "insert first": (
        "snowflake",
        "insert first when id > 0 then into contacts select id, email from people",
    ),
    "swap": (
        "snowflake",
        """create table fresh like contacts; insert into fresh select id, email from people;
        alter table fresh swap with contacts; drop table fresh""",
    ),
    "clone": (
        "snowflake",
        """create temporary table fresh as select id as ref, email as address from people;
        create or replace table contacts clone fresh""",
    ),
    "merge": (
        "bigquery",
        """merge contacts c using people p on c.ref = p.id
        when matched then update set address = p.email""",
    ),
    "transaction": ("bigquery", f"begin begin transaction; {FILL}; commit transaction; end"),
    "like including all": (
        "postgres",
        """create temp table fresh (like contacts including all);
        insert into fresh select id, email from people; insert into contacts table fresh""",
    ),
    "upsert": (
        "postgres",
        f"{FILL} on conflict (ref) do update set address = excluded.address",
    ),
    "row assignment": (
        "postgres",
        "update contacts set (ref, address) = (select id, email from people where id = ref)",
    ),
    "columns in another order": (
        "postgres",
        "insert into contacts (address, ref) select email, id from people",
    ),
    "update with a join": (
        "mysql",
        "update contacts c join people p on p.id = c.ref set c.address = p.email",
    ),
    "replace": ("mysql", "replace into contacts select id, email from people"),
    "by name": (
        "duckdb",
        "insert into contacts by name select email as address, id as ref from people",
    ),
}

# These may be beyond the tracer, but must then be unknown.
HARD = {
    "while": ("mssql", f"declare @n int = 0; while @n < 2 begin {FILL}; set @n = @n + 1; end"),
    "writing cte": ("postgres", f"with done as ({FILL} returning ref) select count(*) from done"),
    "from first": ("hive", "from people insert overwrite table contacts select id, email"),
    "t-sql variable": (
        "mssql",
        f"{KEYS}; declare @v text; select @v = email from people; update contacts set address = @v",
    ),
    "t-sql dynamic": ("mssql", f"{KEYS}; exec('{SET}')"),
    "t-sql output": (
        "mssql",
        "delete from people output deleted.id, deleted.email into contacts where id < 0",
    ),
    "t-sql cursor": (
        "mssql",
        f"""{KEYS}; declare c cursor for select email from people; open c;
        fetch next from c into @v; update contacts set address = @v""",
    ),
    "t-sql update of a cte": (
        "mssql",
        f"""{KEYS}; with j as (select address, email from contacts join people on id = ref)
        update j set address = email""",
    ),
    "bigquery variable": (
        "bigquery",
        f"""declare v string default (select max(email) from people); {KEYS};
        update contacts set address = v where true""",
    ),
    "bigquery loop": (
        "bigquery",
        f"""{KEYS}; for r in (select email from people) do
        update contacts set address = r.email where true; end for""",
    ),
    "bigquery function": (
        "bigquery",
        """create temp function best() as ((select max(email) from people));
        insert into contacts select id, best() from people""",
    ),
    "snowflake variable": (
        "snowflake",
        "set v = (select max(email) from people); insert into contacts select id, $v from people",
    ),
    "snowflake position": ("snowflake", "insert into contacts select $1, $2 from people"),
    "snowflake whole row": (
        "snowflake",
        "insert into contacts select id, object_construct(*) from people",
    ),
    "snowflake identifier": (
        "snowflake",
        "insert into contacts select id, identifier('email') from people",
    ),
    "snowflake identifier of a table": (
        "snowflake",
        f"{KEYS}; insert into contacts select id, email from identifier('people')",
    ),
    "snowflake result scan": (
        "snowflake",
        f"""{KEYS}; select id, email from people;
        insert into contacts select * from table(result_scan(last_query_id()))""",
    ),
    "postgres block": ("postgres", f"{KEYS}; do $$ begin {SET}; end $$"),
    "postgres prepared": ("postgres", f"{KEYS}; prepare p as {SET}; execute p"),
    "postgres explain": ("postgres", f"{KEYS}; explain analyze {SET}"),
    "postgres whole row": ("postgres", "insert into contacts select id, p::text from people p"),
    "postgres column aliases": (
        "postgres",
        "insert into contacts select id, note from people as p (id, note, other)",
    ),
    "postgres moved rows": (
        "postgres",
        """with moved as (delete from people returning id, email)
        insert into contacts select * from moved""",
    ),
    "postgres renamed column": (
        "postgres",
        """create temp table t as select id, email, note from people;
        alter table t drop note; alter table t rename email to note;
        insert into contacts select id, note from t""",
    ),
    "mysql variable": (
        "mysql",
        "select max(email) into @v from people; insert into contacts select id, @v from people",
    ),
    "mysql duplicate key": ("mysql", f"{KEYS} on duplicate key update address = email"),
    "clickhouse pattern": (
        "clickhouse",
        "insert into contacts select id, columns('^em') from people",
    ),
    "hive pattern": ("hive", "insert into contacts select `(note)?+.+` from people"),
    "template": ("postgres", "insert into contacts select id, {{ column }} from people"),
}


def run(server, scheme, sql):
    house = Warehouse(server, new_namespace(scheme))
    tables = [house.observation("people", "id email note")]
    house.api.ingest(*tables, house.observation("contacts", "ref address"))
    house.run("load", "people", "contacts", sql)
    house.restrict("people:email")
    return house


@pytest.mark.parametrize(("scheme", "sql"), TRACED.values(), ids=list(TRACED))
def test_the_value_is_traced_and_the_unused_column_is_not_in_doubt(server, scheme, sql):
    house = run(server, scheme, sql)
    assert house.restricted("contacts") == {"address": True}
    assert house.impact("people:note").verdict == "CLEAR"


@pytest.mark.parametrize(("scheme", "sql"), HARD.values(), ids=list(HARD))
def test_what_is_hard_to_follow_is_not_cleared(server, scheme, sql):
    house = run(server, scheme, sql)
    assert "contacts" in house.impact("people:email").readers
    assert "address" in house.restricted("contacts")


@pytest.mark.parametrize(("scheme", "word"), [("snowflake", "exclude"), ("bigquery", "except")])
def test_a_column_that_a_star_leaves_out_must_exist_and_gives_no_values(server, scheme, word):
    house = run(server, scheme, f"insert into contacts select * {word} (note) from people")
    assert house.sources("contacts") == {"ref": {"people:id"}, "address": {"people:email"}}
    assert house.impact("people:note").hits == {"contacts"}
