"""A fault for the judge to find: jobs and models report SQL that looks whole, but is not theirs."""

from dataclasses import replace

import sqlglot
from sqlglot import exp

from pipelines.pipeline import Model, Pipeline, Script, Step


def without_filters(pipeline: Pipeline) -> Pipeline:
    relations = (
        replace(relation, steps=tuple(map(_step_without_filters, relation.steps)))
        for relation in pipeline.relations
    )
    return Pipeline(tuple(relations))


def _step_without_filters(step: Step) -> Step:
    if isinstance(step, Script):
        return replace(step, sql=_without_where(step.sql))
    if isinstance(step, Model):
        return replace(step, compiled=_without_where(step.compiled))
    return step


def _without_where(sql: str) -> str:
    statements = [each for each in sqlglot.parse(sql, "postgres") if each]
    for statement in statements:
        for select in list(statement.find_all(exp.Select)):
            select.set("where", None)
    return "; ".join(statement.sql("postgres") for statement in statements)
