"""The limits at which a server cuts something short."""

import json

import pytest

from harness.catalog import removal, table
from harness.estate import Estate, ago
from harness.events import run_event
from harness.messages import framed, publish
from harness.polling import wait_for
from harness.schemas import avro, field, json_schema
from harness.sharing import new_namespace, unique
from harness.webhooks import create_webhook
from limits.table import limit
from limits.trial import names


def page_items(t, count):
    t.api.ingest(table(new_namespace(), "t", attributes=dict.fromkeys(names(count), 1)))
    page = t.api.query(f"{{ changes(first: {count}) {{ nodes {{ at }} }} }}")
    return len(page["changes"]["nodes"])


def namesakes(t, count):
    name = unique("namesake")
    t.api.ingest(*(table(new_namespace(), name) for _ in range(count)))
    return name


def candidates(t, count):
    [error] = t.api.graphql(f'{{ asset(name: "{namesakes(t, count)}") {{ id }} }}')["errors"]
    return len(error["extensions"]["candidates"])


def causes(t, count):
    shop = Estate(t.api)
    shop.table("late", attributes={"sla_freshness_minutes": 1}, updatedAt=ago(hours=1))
    t.api.emit(*(shop.event(job, [], ["late"], state="FAIL") for job in names(count)))
    found = shop.read("late", f"freshness {{ causeCount causes(first: {count}) {{ id }} }}")
    assert found["freshness"]["causeCount"] == count
    return len(found["freshness"]["causes"])


def look_alikes(t, count):
    """The most tables of one shape among which one that has moved is found."""

    def is_found(size):
        namespace = new_namespace()
        t.api.ingest(table(namespace, "old.orders", ["id"]), removal(namespace, "old.orders"))
        others = names(size - 1)
        t.api.ingest(*(table(namespace, name, ["id"]) for name in ["new.orders", *others]))
        found = t.api.query("{ likelyRenames { nodes { asset { namespace } } } }")
        return {"asset": {"namespace": namespace}} in found["likelyRenames"]["nodes"]

    return next(filter(is_found, [count, count - 1]))


def search(t, text, hits, selection="totalCount"):
    document = f'{{ search(query: "{text}") {{ totalCount {selection} }} }}'

    def indexed():
        found = t.api.query(document)["search"]
        return found["totalCount"] == hits and found

    return wait_for(indexed, "the index")


def search_words(t, count):
    """How many words it takes for one that matches nothing to be left out."""
    words = [f"word{first}{second}" for first in "abc" for second in "abcdefghij"][:count]
    t.tables(1, attributes={"description": " ".join(words)})
    search(t, " ".join(words), 1)
    document = "query($text: String!) { search(query: $text) { totalCount } }"
    for size in range(count - 3, count):
        if t.api.query(document, text=" ".join([*words[:size], "zzz"]))["search"]["totalCount"]:
            return size
    return count


def facet_values(t, count):
    found = search(t, namesakes(t, count), count, "facets { namespaces { count } }")
    return len(found["facets"]["namespaces"])


def matched_fields(t, count):
    t.tables(1, columns=names(count, "pelican_"))
    return len(search(t, "pelican", 1, "nodes { matchedFields }")["nodes"][0]["matchedFields"])


def import_errors(t, count):
    text = "name,description\n" + "".join(f"{name},x\n" for name in names(count, "absent"))
    *listed, last = t.api.post("/api/v1/import", data=text).json()["errors"]
    assert "the rest was not read" in last["message"]
    return len(listed)


def stack_trace(t, size):
    job, error = unique("job"), {"errorMessage": {"message": "x" * size}}
    t.api.emit(run_event(job, state="FAIL", run_facets=error))
    [run] = t.api.asset(job, "runs { nodes { error } }")["runs"]["nodes"]
    return run["error"].index("…")


def problems(t, count):
    old, new = (avro(*(field(name, of) for name in names(count))) for of in ["string", "int"])
    subject = publish(t.registry, old)["subject"]
    return t.registry.post_ok(f"/v1/schemas/{subject}/review", new)["problems"]


STRINGS = json_schema({"items": {"type": "string"}})


def errors_of(t, message):
    return t.registry.post(t.validation(STRINGS), data=message).json()["errors"]


def explained_messages(t, count):
    message = framed(publish(t.registry, STRINGS), b"[1, 2]")
    reply = t.registry.post("/validate/batch", data=(len(message).to_bytes(4) + message) * count)
    return sum(len(invalid["errors"]) == 2 for invalid in reply.json()["invalid"])


def explained_bytes(t, size):
    """The longest message, of the last few, that gets both its errors."""
    sizes = range(size - 2, size + 1)
    return max(n for n in sizes if len(errors_of(t, b"[1," + b"2]".rjust(n - 3))) == 2)


def shown_fields(t, count):
    subject = publish(t.registry, avro(*map(field, names(count))))["subject"]
    asset = wait_for(lambda: t.api.asset(subject, "fields { path }"), "the subject's asset")
    return len(asset["fields"])


def affected_assets(t, count):
    namespace = t.tables(1, columns=["kept", "dropped"])
    inputs = [{"namespace": namespace, "name": "t0"}]
    t.tables(count, inputs=inputs)
    create_webhook(t.api, t.receiver.url, types=["cadastre.schema.*"], namespaces=[namespace])
    t.api.ingest(table(namespace, "t0", ["kept"]))
    affected = t.receiver.wait_for_events(1)[0]["data"]["affected"]
    assert affected["truncated"]
    return len(affected["assets"])


def explained_paths(t, count):
    """Two alternatives at each level. Gives the most paths for which the fault is placed."""
    either = [{"type": "array", "items": {"$ref": "#"}, "maxItems": most} for most in [1, 2]]
    path = t.validation(json_schema({"anyOf": either}))

    def is_explained(levels):
        [error, *_] = t.registry.post(path, data="[" * levels + "1" + "]" * levels).json()["errors"]
        return "too deeply" not in error["message"]

    levels = count.bit_length()
    return 2 ** next(filter(is_explained, [levels, levels - 1]))


def explained_ways(t, count):
    """Each definition has twice the ways of the last. Gives the most that are explained."""
    refs = [{"$ref": f"#/definitions/d{bit}"} for bit in range(count.bit_length())]
    doubled = {
        f"d{bit + 1}": {"anyOf": [ref, ref | {"title": "Again"}]}
        for bit, ref in enumerate(refs[:-1])
    }
    definitions = {"d0": {"type": "integer"}, **doubled}

    def is_explained(ways):
        summed = [ref for bit, ref in enumerate(refs) if ways >> bit & 1]
        schema = json_schema({"definitions": definitions, "anyOf": summed})
        return "too deeply" not in t.validate(schema, b"true").message

    return next(filter(is_explained, [count, count - 1]))


# Each of these offers so many, and tells how many were kept.
CUT = {
    "GraphQL: Items on a page": page_items,
    "GraphQL: `candidates`": candidates,
    "GraphQL: `causes`": causes,
    "GraphQL: Look-alikes": look_alikes,
    "Search: Words": search_words,
    "Search: Values of a facet": facet_values,
    "Search: `matchedFields`": matched_fields,
    "Import: Errors": import_errors,
    "Intake: A run's SQL": stack_trace,
    "Registry: Problems listed": lambda t, n: len(problems(t, n)),
    "Registry: Problems that": lambda t, n: sum(bool(one["witness"]) for one in problems(t, n)),
    "Registry: A schema's fields": shown_fields,
    "Validation: Errors": lambda t, n: len(errors_of(t, json.dumps([1] * n))),
    "Validation: JSON that gets": explained_bytes,
    "Validation: Invalid messages": explained_messages,
    "Validation: [Paths": explained_paths,
    "Validation: [Ways": explained_ways,
    "Webhooks: Affected": affected_assets,
}


@pytest.mark.parametrize("start", CUT)
def test_one_more_is_cut(trial, start):
    assert CUT[start](trial, limit(start) + 1) == limit(start)
