"""Random dbt models, written as dbt compiles them."""

from collections.abc import Sequence
from random import Random

from pipelines.pipeline import DATABASE, Ephemeral, Model, Relation
from pipelines.queries import Queries


class ModelQueries(Queries):
    """Most tables are named by `ref()` or `source()`, and some by hand."""

    def __init__(self, random: Random, relations: Sequence[Relation]) -> None:
        super().__init__(random, relations)
        self.refs: set[str] = set()

    def spell(self, table: str) -> str:
        if self.chance(0.15):
            return super().spell(table)
        self.refs.add(table)
        return f'"{DATABASE}"."public"."{table}"'


def new_model(random: Random, name: str, relations: Sequence[Relation]) -> Model:
    queries = ModelQueries(random, relations)
    materialized = random.choice(["table", "table", "view"])
    query = queries.import_cte(0) if queries.chance(0.3) else queries.any()
    if queries.chance(0.75):
        reads, refs = frozenset(queries.reads), frozenset(queries.refs)
        return Model(name, materialized, query.sql, reads, refs)

    # dbt puts an ephemeral model into each model that refers to it, as a CTE.
    ephemeral = Ephemeral(f"{name}_base", query.sql, frozenset(queries.refs))
    queries.refs.clear()
    cte = f"__dbt__cte__{ephemeral.name}"
    finish = random.choice([queries.select_from, queries.star_from])
    compiled = f"with {cte} as ({query.sql}) {finish(queries.named(cte, query.columns)).sql}"
    reads, refs = frozenset(queries.reads), frozenset(queries.refs)
    return Model(name, materialized, compiled, reads, refs, ephemeral)
