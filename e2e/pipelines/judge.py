"""Compares a server's answers with the truth."""

from collections import Counter
from dataclasses import dataclass, field

from pipelines.answers import Answers, Impact
from pipelines.pipeline import Column, Pipeline
from pipelines.truth import Truth


@dataclass
class Findings:
    # Answers that must never be given.
    wrong: list[str] = field(default_factory=list)
    # Certain hits that no trial bore out. A few are expected, as the rows may hide an effect.
    false_alarms: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Findings", label: str) -> None:
        self.wrong += [f"{label}: {sentence}" for sentence in other.wrong]
        self.false_alarms += [f"{label}: {sentence}" for sentence in other.false_alarms]
        self.counts.update(other.counts)

    @property
    def true_share(self) -> float:
        """Of the certain hits, those that PostgreSQL bore out."""
        return self.counts["true certain hits"] / max(self.counts["certain hits"], 1)

    @property
    def cleared_share(self) -> float:
        """Of the relations that lie downstream and are not affected, those that were cleared."""
        return self.counts["cleared non-readers"] / max(self.counts["non-readers"], 1)

    def figures(self) -> dict[str, float]:
        return {
            **self.counts,
            "wrong answers": len(self.wrong),
            "share of certain hits that are true": round(self.true_share, 4),
            "share of non-readers that are cleared": round(self.cleared_share, 4),
        }


def judge(pipeline: Pipeline, truth: Truth, answers: Answers, reordered: Answers) -> Findings:
    """`reordered` comes from a server that was sent the same reports in another order."""
    findings = Findings()
    _judge_assets(findings, pipeline, answers)
    for column, impact in answers.impacts.items():
        _judge_impact(findings, column, impact, truth[column].affected, pipeline)
    _judge_order(findings, answers.impacts, reordered.impacts)
    _judge_levels(findings, truth, answers)
    return findings


def _judge_assets(findings: Findings, pipeline: Pipeline, answers: Answers) -> None:
    real = {relation.name for relation in pipeline.relations}
    for name in sorted(set(answers.ids) - real):
        findings.wrong.append(f"invented: {name} is an asset, but no relation")


def _judge_impact(
    findings: Findings, column: Column, impact: Impact, affected: dict[str, str], pipeline: Pipeline
) -> None:
    findings.counts["columns"] += 1
    for name, evidence in affected.items():
        findings.counts["readers"] += 1
        if name not in impact:
            findings.wrong.append(f"cleared: {column} does not hit {name}, which {evidence}")

    for name, hit in impact.items():
        if name == column.relation:
            continue
        findings.counts["certain hits" if hit.certain else "uncertain hits"] += 1
        if hit.certain and name in affected:
            findings.counts["true certain hits"] += 1
        elif hit.certain:
            findings.false_alarms.append(f"{column} hits {name}, which was not affected")

    non_readers = pipeline.downstream(column.relation) - set(affected)
    findings.counts["non-readers"] += len(non_readers)
    findings.counts["cleared non-readers"] += len(non_readers - set(impact))


def _judge_order(
    findings: Findings, first: dict[Column, Impact], second: dict[Column, Impact]
) -> None:
    for column in sorted({*first, *second}):
        one, other = first.get(column, {}), second.get(column, {})
        for name in sorted({*one, *other}):
            if one.get(name) != other.get(name):
                both = f"{one.get(name)} in one order and {other.get(name)} in another"
                findings.wrong.append(f"order: from {column}, {name} is {both}")


def _judge_levels(findings: Findings, truth: Truth, answers: Answers) -> None:
    for column, effects in truth.items():
        # Nobody can declare a level on a field that the server does not list.
        if not effects.receivers or not answers.has_field(column):
            continue
        findings.counts["columns that receive values"] += len(effects.receivers)
        for receiver in sorted(answers.lacking_level(column, effects.receivers)):
            findings.wrong.append(f"no level: {receiver} holds the values of {column}")
