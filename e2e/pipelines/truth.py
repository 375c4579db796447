"""What each column really affects, learned from PostgreSQL by dropping it and changing it."""

import json
from collections import defaultdict
from collections.abc import Iterator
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


def learn(pipeline: Pipeline, database: Database) -> Truth:
    """The pipeline must be built in `database`, and is left as it was."""
    _record_baseline(pipeline, database)
    refusals = _refusals(database)
    columns_of = {relation.name: relation.columns for relation in pipeline.relations}
    truth = {column: Effects() for column in pipeline.columns}
    for relation in pipeline.relations:
        trials = list(_trials(relation))
        calls = "".join(_call(relation, trial.steps) for trial in trials)
        for trial, line in zip(trials, database.sql(calls).splitlines(), strict=True):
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


def _record_baseline(pipeline: Pipeline, database: Database) -> None:
    rows = []
    for place, relation in enumerate(pipeline.relations):
        steps = _array([step.sql for step in relation.steps])
        rows.append(f"({place}, '{relation.name}', {steps}, lab.digest('{relation.name}'))")
    database.sql(f"insert into lab.relations values {', '.join(rows)}")

    # A result that varied by itself would be blamed on whichever column was being changed.
    controls = "".join(
        _call(each, [step.sql for step in each.steps]) for each in pipeline.relations
    )
    for line in database.sql(controls).splitlines():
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


def _call(relation: Relation, steps: list[str]) -> str:
    return f"select lab.trial('{relation.name}', {_array(steps)});\n"


def _array(texts: list[str]) -> str:
    return f"array[{', '.join(map(literal, texts))}]"
