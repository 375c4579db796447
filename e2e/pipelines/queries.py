"""Random queries over given relations.

Every column is text, so that it can carry a marker, and no result depends on the order of rows.
Expressions keep to the letters of VALUES: a join of a number with a letter would never match, and
so would make a column harmless for a reason that only the data shows.
A query may be invalid or empty: the generator tries it on PostgreSQL, and asks for another.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from pipelines.pipeline import DATABASE, Relation, literal, quoted

# Both are few, so that tables share the names of columns, and joins find rows.
NAMES = ("id", "email", "city", "status", "code", "note", "region", "kind", "phone", "Full Name")
VALUES = "abcde"


@dataclass(frozen=True)
class Query:
    sql: str
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Source:
    """An item of FROM."""

    sql: str
    alias: str
    columns: tuple[str, ...]


def listed(columns: Sequence[str]) -> str:
    return ", ".join(map(quoted, columns))


def as_letter(number: str) -> str:
    return f"chr(97 + ({number})::int % 5)"


def spelled_by_hand(random: Random, table: str) -> str:
    return random.choice([table, table, f"public.{table}", f"{DATABASE}.public.{table}"])


class Queries:
    """Writes the queries of one step, and notes which relations they read."""

    def __init__(self, random: Random, relations: Sequence[Relation]) -> None:
        self.random = random
        self.relations = relations
        self.reads: set[str] = set()
        self._numbers = itertools.count(1)

    def any(self, depth: int = 1) -> Query:
        """`depth` is how many levels of subqueries it may have in FROM."""
        shapes: list[Callable[[int], Query]] = [
            *[self.projection] * 3,
            *[self.star] * 2,
            *[self.join] * 2,
            *[self.import_cte] * 2,
            *[self.set_operation] * 3,
            *[self.group] * 2,
            self.join_using,
            self.lateral_join,
            self.window,
            self.distinct,
            self.top,
            self.chained_ctes,
        ]
        return self.random.choice(shapes)(depth)

    def spell(self, table: str) -> str:
        return spelled_by_hand(self.random, table)

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def some(self, columns: Sequence[str], least: int = 2, most: int = 4) -> tuple[str, ...]:
        count = min(self.random.randint(least, most), len(columns))
        return tuple(self.random.sample(columns, count))

    def new_alias(self) -> str:
        return f"s{next(self._numbers)}"

    def table(self) -> Source:
        relation = self.random.choice(self.relations)
        self.reads.add(relation.name)
        alias = self.new_alias()
        return Source(f"{self.spell(relation.name)} as {alias}", alias, relation.columns)

    def subquery(self, query: Query) -> Source:
        alias = self.new_alias()
        return Source(f"({query.sql}) as {alias}", alias, query.columns)

    def named(self, name: str, columns: tuple[str, ...]) -> Source:
        """A CTE or a temporary table."""
        return Source(name, name, columns)

    def source(self, depth: int) -> Source:
        if depth > 0 and self.chance(0.25):
            return self.subquery(self.any(depth - 1))
        return self.table()

    def column(self, *scope: Source) -> str:
        """Any column in scope. Where its name is unique, it often has no qualifier."""
        source = self.random.choice(scope)
        name = self.random.choice(source.columns)
        is_unique = sum(name in other.columns for other in scope) == 1
        if is_unique and self.chance(0.5):
            return quoted(name)
        return f"{source.alias}.{quoted(name)}"

    def qualified(self, source: Source) -> str:
        return f"{source.alias}.{quoted(self.random.choice(source.columns))}"

    def value(self) -> str:
        return literal(self.random.choice(VALUES))

    def expression(self, *scope: Source) -> str:
        if self.chance(0.6):
            return self.column(*scope)
        if self.chance(0.1):
            inner = self.table()
            link = f"{self.qualified(inner)} = {self.qualified(scope[0])}"
            return f"(select max({self.qualified(inner)}) from {inner.sql} where {link})"
        first, second, third = (self.column(*scope) for _ in range(3))
        return self.random.choice(
            [
                f"coalesce(nullif({first}, 'a'), '' || {second})",
                f"coalesce({first}, {second})",
                f"lower({first})",
                f"nullif({first}, {self.value()})",
                f"greatest({first}, {second})",
                f"cast({first} as varchar(200))",
                f"case when {first} > {self.value()} then {second} else {third} end",
                f"case {first} when 'a' then 'e' when 'b' then 'c' when 'c' then 'a' else 'd' end",
            ]
        )

    def condition(self, *scope: Source) -> str:
        if self.chance(0.25):
            return self.subquery_condition(*scope)
        first, second = self.column(*scope), self.column(*scope)
        return self.random.choice(
            [
                f"{first} <> {self.value()}",
                f"{first} is not null",
                f"{first} in ('a', 'b', 'c')",
                f"{first} between 'b' and 'e'",
                f"({first} > 'b' or {second} = {self.value()})",
            ]
        )

    def subquery_condition(self, *scope: Source) -> str:
        inner = self.table()
        outer = self.qualified(self.random.choice(scope))
        rows = f"from {inner.sql} where {self.column(inner)} < 'c'"
        correlated = f"{rows} and {self.qualified(inner)} = {outer}"
        return self.random.choice(
            [
                f"{outer} in (select {self.column(inner)} {rows})",
                f"exists (select 1 {correlated})",
                f"not exists (select * {correlated})",
            ]
        )

    def where(self, *scope: Source) -> str:
        return f" where {self.condition(*scope)}" if self.chance(0.45) else ""

    def select(self, expressions: Sequence[str], rest: str) -> Query:
        """A plain column mostly keeps its name. A new name may be that of another column."""
        names: list[str] = []
        items = []
        for expression in expressions:
            own = expression.rpartition(".")[2].strip('"')
            if own in NAMES and own not in names and self.chance(0.7):
                names.append(own)
                items.append(expression)
            else:
                names.append(self.random.choice([name for name in NAMES if name not in names]))
                items.append(f"{expression} as {quoted(names[-1])}")
        return Query(f"select {', '.join(items)} {rest}", tuple(names))

    def select_from(self, source: Source, width: int | None = None) -> Query:
        width = width or self.random.randint(2, 4)
        expressions = [self.expression(source) for _ in range(width)]
        return self.select(expressions, f"from {source.sql}{self.where(source)}")

    def star_from(self, source: Source) -> Query:
        star = self.random.choice(["*", "*", f"{source.alias}.*"])
        rest = f"from {source.sql}{self.where(source)}"
        free = [name for name in NAMES if name not in source.columns]
        if not free or self.chance(0.3):
            return Query(f"select {star} {rest}", source.columns)
        name = self.random.choice(free)
        extra = f"{self.expression(source)} as {quoted(name)}"
        if self.chance(0.25):
            return Query(f"select {extra}, {star} {rest}", (name, *source.columns))
        return Query(f"select {star}, {extra} {rest}", (*source.columns, name))

    def one_row_a_key(self, source: Source) -> Query:
        """Its first column is the key, as UPDATE, MERGE and upserts need for a definite result."""
        key = self.qualified(source)
        expressions = [key, f"max({self.column(source)})", f"min({self.column(source)})"]
        return self.select(expressions, f"from {source.sql} where {key} is not null group by 1")

    def projection(self, depth: int) -> Query:
        return self.select_from(self.source(depth))

    def star(self, depth: int) -> Query:
        return self.star_from(self.source(depth))

    def join(self, depth: int) -> Query:
        left, right = self.source(depth), self.table()
        kind = self.random.choice(["join", "join", "left join", "full join"])
        link = f"{self.qualified(left)} = {self.qualified(right)}"
        rest = f"from {left.sql} {kind} {right.sql} on {link}{self.where(left, right)}"
        if self.chance(0.15):
            rest = f"from {left.sql}, {right.sql} where {link}"
        if self.chance(0.2):
            return Query(f"select {left.alias}.* {rest}", left.columns)
        expressions = [self.qualified(left), self.qualified(right), self.expression(left, right)]
        return self.select(expressions, rest)

    def join_using(self, depth: int) -> Query:
        left = self.source(depth)
        key = self.random.choice(left.columns)
        inner = self.table()
        free = [name for name in NAMES if name not in left.columns]
        extra = self.random.choice(free or ["extra"])
        pair = f"{self.column(inner)} as {quoted(key)}, {self.column(inner)} as {quoted(extra)}"
        narrowed = self.subquery(Query(f"select {pair} from {inner.sql}", (key, extra)))
        right = inner if key in inner.columns else narrowed
        kind = self.random.choice(["join", "left join", "right join", "full join"])
        rest = f"from {left.sql} {kind} {right.sql} using ({quoted(key)})"
        if right is narrowed and self.chance(0.5):
            others = [name for name in left.columns if name != key]
            return Query(f"select * {rest}", (key, *others, extra))
        return self.select([quoted(key), self.qualified(left), self.qualified(right)], rest)

    def lateral_join(self, depth: int) -> Query:
        left, inner = self.source(depth), self.table()
        link = f"{self.qualified(inner)} = {self.qualified(left)}"
        best = self.select([f"min({self.qualified(inner)})"], f"from {inner.sql} where {link}")
        right = self.subquery(best)
        expressions = [self.qualified(left), self.qualified(right), self.expression(left)]
        return self.select(expressions, f"from {left.sql} cross join lateral {right.sql}")

    def group(self, depth: int) -> Query:
        source = self.source(depth)
        key, first, second = (self.qualified(source) for _ in range(3))
        aggregates = [
            f"max({first})",
            f"min({second})",
            as_letter("count(*)"),
            as_letter(f"count(distinct {first})"),
            f"(array_agg({second} order by {first}, {second}))[1]",
            f"max({first}) filter (where {second} <> {self.value()})",
        ]
        rest = f"from {source.sql}{self.where(source)} group by {self.random.choice([key, '1'])}"
        if self.chance(0.3):
            rest += f" having max({self.column(source)}) > 'b'"
        return self.select([key, *self.random.sample(aggregates, 2)], rest)

    def window(self, depth: int) -> Query:
        source = self.source(depth)
        value, partition, order = (self.column(source) for _ in range(3))
        call = self.random.choice(
            [
                f"max({value}) over (partition by {partition})",
                f"min({value}) over (partition by {partition} order by {order})",
                as_letter(f"rank() over (partition by {partition} order by {order})"),
                f"max({value}) over w",
            ]
        )
        rest = f"from {source.sql}"
        if call.endswith("over w"):
            rest += f" window w as (partition by {partition})"
        return self.select([self.column(source), self.expression(source), call], rest)

    def set_operation(self, depth: int) -> Query:
        width = self.random.randint(2, 3)
        first = self.select_from(self.source(depth), width)
        second = self.select_from(self.table(), width)
        operator = self.random.choice(["union all", "union all", "union", "except", "intersect"])
        return Query(f"{first.sql} {operator} {second.sql}", first.columns)

    def distinct(self, depth: int) -> Query:
        source = self.source(depth)
        columns = self.some(source.columns, 2, 3)
        names = listed(columns)
        if self.chance(0.6):
            return Query(f"select distinct {names} from {source.sql}", columns)
        key = self.column(source)
        order = f"{key}, {self.column(source)}, {names}"
        sql = f"select distinct on ({key}) {names} from {source.sql} order by {order}"
        return Query(sql, columns)

    def top(self, depth: int) -> Query:
        source = self.source(depth)
        columns = self.some(source.columns, 2, 3)
        order = f"{self.column(source)} desc, {listed(columns)}"
        sql = f"select {listed(columns)} from {source.sql} order by {order} limit 6"
        return Query(sql, columns)

    def import_cte(self, depth: int) -> Query:
        """The ordinary style of dbt: a CTE takes everything, and the query uses a part of it."""
        table = self.table()
        name = f"src_{self.new_alias()}"
        finish = self.random.choice([self.select_from, self.select_from, self.star_from])
        body = finish(self.named(name, table.columns))
        return Query(f"with {name} as (select * from {table.sql}) {body.sql}", body.columns)

    def chained_ctes(self, depth: int) -> Query:
        first = self.any(0)
        second = self.select_from(self.named("base", first.columns))
        sql = f"with base as ({first.sql}), final as ({second.sql}) select * from final"
        return Query(sql, second.columns)
