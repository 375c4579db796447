"""What each column really affects, learned from PostgreSQL by dropping it and changing it."""

import itertools
import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from harness.client import Json
from harness.postgres import Database
from pipelines.pipeline import DATABASE, Column, Pipeline, Relation, Script, Setup, literal, quoted

# New values for the column `{0}` of the row `r`.
CHANGES = {
    "marked": "{0} || lab.marker()",
    "emptied": "null",
    "made the lowest value": "'a'",
    "made a middle value": "'c'",
    "made the highest value": "'e'",
    "shuffled": 'chr(97 + abs(hashtext(r::text collate "C") % 5))',
    "made unique": "md5(r::text)",
}


@dataclass
class Effects:
    # The other relations that refuse, break or change, each with the first evidence of it.
    affected: dict[str, str] = field(default_factory=dict)
    # The other columns in which its values turn up.
    receivers: set[Column] = field(default_factory=set)


Truth = dict[Column, Effects]


@dataclass(frozen=True)
class Trial:
    column: Column
    change: str
    steps: list[str]


def prepare(database: Database) -> None:
    # Compiling a query would take far longer than running it on a few rows.
    database.sql(f"alter database {DATABASE} set jit = off")
    database.sql(Path(__file__).with_name("lab.sql").read_text())


def learn(pipeline: Pipeline, database: Database, columns: Collection[Column]) -> Truth:
    """Builds the pipeline in `database`, in place of what was there, and tries these columns."""
    _build(pipeline, database)
    refusals = _refusals(database)
    columns_of = {relation.name: relation.columns for relation in pipeline.relations}
    every_trial = (trial for relation in pipeline.relations for trial in _trials(relation))
    trials = [trial for trial in every_trial if trial.column in columns]
    truth = {column: Effects() for column in columns}
    for name, group in itertools.groupby(trials, lambda trial: trial.column.relation):
        batch = list(group)
        lines = database.sql("".join(_call(name, trial.steps) for trial in batch)).splitlines()
        for trial, line in zip(batch, lines, strict=True):
            _note(truth[trial.column], trial, json.loads(line), columns_of, refusals)
    return truth


def _note(
    effects: Effects,
    trial: Trial,
    outcomes: Json,
    columns_of: dict[str, tuple[str, ...]],
    refusals: dict[Column, list[str]],
) -> None:
    when = f"when it is {trial.change}"
    for name, outcome in outcomes.items():
        if "error" in outcome:
            effects.affected.setdefault(name, f"breaks {when}: {outcome['error']}")
            continue
        lost = [Column(name, each) for each in columns_of[name] if each not in outcome["columns"]]
        if name != trial.column.relation:
            effects.affected.setdefault(name, f"{'loses a column' if lost else 'changes'} {when}")
        for column in lost:
            for view in refusals[column]:
                effects.affected.setdefault(view, f"refuses the drop of {column}")
        effects.receivers |= {Column(name, each) for each in outcome["marked"]} - {trial.column}


def _build(pipeline: Pipeline, database: Database) -> None:
    rows = []
    controls = []
    for place, relation in enumerate(pipeline.relations):
        steps = [step.sql for step in relation.steps]
        rows.append(f"({place}, '{relation.name}', {_array(steps)}, lab.digest('{relation.name}'))")
        controls.append(_call(relation.name, steps))
    record = f"insert into lab.relations values {', '.join(rows)};"
    printed = database.sql(f"call lab.clear(); {pipeline.sql} {record} {''.join(controls)}")

    # A result that varied by itself would be blamed on whichever column was being changed.
    for line in printed.splitlines():
        assert len(json.loads(line)) == 1, f"a run without a change differs: {line}"


def _refusals(database: Database) -> dict[Column, list[str]]:
    refusals = defaultdict(list)
    for line in database.sql("select * from lab.refusals order by 1, 2, 3").splitlines():
        relation, name, view = line.split("|")
        refusals[Column(relation, name)].append(view)
    return refusals


def _trials(relation: Relation) -> Iterator[Trial]:
    table = relation.name
    steps = [step.sql for step in relation.steps]
    if not isinstance(relation.steps[0], Setup | Script):
        # A view's columns can be neither dropped nor updated, so a table stands in for it.
        steps = [f"create table {table} as select * from replaced.{table}"]
    for name in relation.columns:
        column = Column(table, name)
        yield Trial(column, "dropped", [*steps, f"alter table {table} drop column {quoted(name)}"])
        for change, value in CHANGES.items():
            update = f"update {table} r set {quoted(name)} = {value.format(quoted(name))}"
            # A job may read the table that it writes, so the change is tried after each step.
            for done in range(1, len(steps) + 1):
                yield Trial(column, change, [*steps[:done], update, *steps[done:]])


def _call(relation: str, steps: list[str]) -> str:
    return f"select lab.trial('{relation}', {_array(steps)});\n"


def _array(texts: list[str]) -> str:
    return f"array[{', '.join(map(literal, texts))}]"
