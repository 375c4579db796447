"""Finding families among many subjects, on SQLite."""

import json
import random
import time
from collections.abc import Sequence
from itertools import accumulate, product
from pathlib import Path
from statistics import median
from typing import Any

from figures import report
from load import post, send
from processes import serve

Fields = list[str]

COMMON = ["id", "timestamp", "created_at"]
# A company's own, which Cadastre can only learn from the subjects.
ENVELOPE = ["acme_unit", "acme_zone", "acme_sender"]
# The rest is drawn from these, a few of which are popular, as `status` and `user_id` are.
WORDS = [f"field_{number}" for number in range(20_000)]
POPULARITY = list(accumulate(1 / rank for rank in range(10, len(WORDS) + 10)))
EVENTS, MODES = ["opened", "changed", "closed", "failed"], ["web", "shop", "phone"]
# At 100,000 subjects there are 500 families, and one answer holds up to 1,000.
SUBJECTS_PER_FAMILY = 200
CLIENTS = 32
FAMILIES = "{ schemaFamilies(first: 1000) { subjects } }"
CHECK = """query($subject: String!, $schema: String!) {
  checkSchemaChange(input: {subject: $subject, schema: $schema}) { warnings { rule } } }"""


def draw(chance: random.Random, least: int, most: int) -> Fields:
    return chance.choices(WORDS, cum_weights=POPULARITY, k=chance.randint(least, most))


def family(chance: random.Random, number: int) -> dict[str, Fields]:
    """2 to 12 members: a core, more fields for each value of two axes, and some spelling drift."""
    core = draw(chance, 6, 14)
    events, modes = EVENTS[: chance.randint(2, 4)], MODES[: chance.randint(1, 3)]
    own = {value: draw(chance, 1, 3) for value in events + modes}
    return {
        f"domain{number}-{event}-{mode}-value": [
            name.replace("_", "") if chance.random() < 0.05 else name
            for name in core + own[event] + own[mode]
        ]
        for event, mode in product(events, modes)
    }


def record(fields: Sequence[str]) -> str:
    listed = [
        {"name": name, "type": "string"} for name in dict.fromkeys([*COMMON, *ENVELOPE, *fields])
    ]
    return json.dumps({"type": "record", "name": "Event", "fields": listed})


def ask(port: int, query: str, **variables: object) -> tuple[Any, float]:
    """The one field of the answer, and the seconds that it took."""
    run = send(port, [post("/graphql", {"query": query, "variables": variables})])
    [answer] = run.replies()
    if "errors" in answer:
        raise SystemExit(f"A query failed: {answer['errors'][0]}")
    [found] = answer["data"].values()
    return found, run.seconds


def wait_for_index(port: int, count: int) -> None:
    """So that cataloguing and indexing the subjects take no time from what is measured."""
    indexed, moved_at = 0, time.monotonic()
    while indexed < count:
        time.sleep(1)
        if (
            now := ask(port, '{ search(query: "value") { totalCount } }')[0]["totalCount"]
        ) > indexed:
            indexed, moved_at = now, time.monotonic()
        elif time.monotonic() - moved_at > 120:
            raise SystemExit(f"The search index stopped at {indexed:,} subjects.")


def check_milliseconds(port: int, subject: str, schemas: Sequence[Fields]) -> tuple[float, int]:
    """The median, and how many of the schemas were said to belong to a family."""
    answers = [ask(port, CHECK, subject=subject, schema=record(fields)) for fields in schemas]
    warned = sum({"rule": "SCHEMA_FAMILY"} in review["warnings"] for review, _ in answers)
    return median(seconds for _, seconds in answers) * 1000, warned


def measure_families(binary: Path, folder: Path, count: int, rounds: int) -> None:
    chance = random.Random(1)
    planted = [family(chance, number) for number in range(count // SUBJECTS_PER_FAMILY)]
    subjects = {name: fields for members in planted for name, fields in members.items()}
    loners = {f"other{n}-value": draw(chance, 4, 20) for n in range(count - len(subjects))}
    print(f"Finding {len(planted):,} families among {count:,} subjects (goal: 30 s)")
    texts = {name: record(fields) for name, fields in (subjects | loners).items()}
    requests = [post(f"/subjects/{name}/versions", {"schema": texts[name]}) for name in texts]
    chance.shuffle(requests)
    newcomers = [[*next(iter(members.values())), "own"] for members in planted[:rounds]]
    known, fields = next(iter(loners.items()))

    with serve(binary, folder) as server:
        port = server.gateway_port
        send(server.registry_port, requests, CLIENTS)
        wait_for_index(port, count)
        started = time.perf_counter()
        for text in texts.values():
            json.loads(text)
        parsing = ("json.loads of the schemas", (time.perf_counter() - started) * 1000)
        (found, first), (again, second) = ask(port, FAMILIES), ask(port, FAMILIES)
        new, warned = check_milliseconds(port, "newcomer-value", newcomers)
        old, _ = check_milliseconds(port, known, [fields[:-1]] * len(newcomers))
    if found != again:
        raise SystemExit("The same question had two answers.")

    report("first schemaFamilies", first * 1000, "ms", parsing)
    report("second schemaFamilies", second * 1000, "ms", parsing)
    report("check of a new subject", new, "ms", ("of one that exists", old))
    groups = {frozenset(one["subjects"]) for one in found}
    whole = sum(frozenset(members) in groups for members in planted)
    report("families found whole", whole, "", ("those planted", len(planted)))
    strays = sum(name in loners for group in groups for name in group)
    report("unrelated subjects in one", strays, "", ("all unrelated", len(loners)))
    report("new members warned of", warned, "", ("those checked", len(newcomers)))
