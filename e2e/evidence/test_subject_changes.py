"""Whom a change to a subject hits, and whether it breaks them or only reaches them."""

import json

import pytest

from harness.schemas import (
    avro,
    avro_enum,
    avro_record,
    closed,
    field,
    json_schema,
    proto,
    proto_file,
    referring,
)
from harness.sharing import unique
from harness.streams import Stream, register, review

ID = field("id")
STATUS = field("x", avro_enum("Status", "NEW", "PAID"))
FEWER = avro_enum("Status", "NEW")
STATES = "enum Status { NEW = 0; PAID = 1; }"


def array(items):
    return {"type": "array", "items": items}


def with_x(of, **more):
    return avro(ID, field("x", of, **more))


def proto_x(members, beside=""):
    return proto(f"string id = 1; {members}", beside)


def json_x(of, *required):
    return json_schema(closed(*required, id="string", x=of))


# Each is the old schema, the new one, and the effect on the reader of `x`.
CHANGES = {
    "avro symbol removed": (avro(ID, STATUS), with_x(FEWER), "BREAKS"),
    "avro symbol removed from an optional enum": (
        with_x(["null", STATUS["type"]], default=None),
        with_x(["null", FEWER], default=None),
        "BREAKS",
    ),
    "avro symbol removed in an array": (
        with_x(array(STATUS["type"])),
        with_x(array(FEWER)),
        "BREAKS",
    ),
    "avro null removed": (with_x(["null", "string"]), with_x("string"), "BREAKS"),
    "avro branch removed": (with_x(["int", "string"]), with_x(["int"]), "BREAKS"),
    "avro fixed resized": (
        with_x({"type": "fixed", "name": "Hash", "size": 8}),
        with_x({"type": "fixed", "name": "Hash", "size": 16}),
        "BREAKS",
    ),
    "avro unit of time changed": (
        with_x({"type": "long", "logicalType": "timestamp-millis"}),
        with_x({"type": "long", "logicalType": "timestamp-micros"}),
        "BREAKS",
    ),
    "avro scale changed": (
        with_x({"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}),
        with_x({"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 4}),
        "BREAKS",
    ),
    "avro narrowed": (with_x("long"), with_x("int"), "BREAKS"),
    "avro widened": (with_x("int"), with_x("long"), "REACHES"),
    "avro optional widened": (with_x(["null", "int"]), with_x(["null", "long"]), "REACHES"),
    "avro items widened": (with_x(array("int")), with_x(array("long")), "REACHES"),
    "protobuf number changed": (proto_x("string x = 2;"), proto_x("string x = 3;"), "BREAKS"),
    "protobuf renamed": (proto_x("string x = 2;"), proto_x("string y = 2;"), "BREAKS"),
    "protobuf value removed": (
        proto_x("Status x = 2;", STATES),
        proto_x("Status x = 2;", "enum Status { NEW = 0; }"),
        "BREAKS",
    ),
    "protobuf value renumbered": (
        proto_x("Status x = 2;", STATES),
        proto_x("Status x = 2;", "enum Status { NEW = 0; PAID = 2; }"),
        "BREAKS",
    ),
    "protobuf made repeated": (proto_x("int32 x = 2;"), proto_x("repeated int32 x = 2;"), "BREAKS"),
    "protobuf widened": (proto_x("int32 x = 2;"), proto_x("int64 x = 2;"), "REACHES"),
    "json made required": (json_x("string"), json_x("string", "x"), "BREAKS"),
    "json value removed": (json_x({"enum": ["a", "b"]}), json_x({"enum": ["a"]}), "BREAKS"),
    "json shortened": (json_x("string"), json_x({"type": "string", "maxLength": 3}), "BREAKS"),
    "json widened": (json_x("integer"), json_x("number"), "REACHES"),
}


@pytest.mark.parametrize(("old", "new", "effect"), CHANGES.values(), ids=list(CHANGES))
def test_a_change_to_a_field_hits_its_readers_and_no_others(server, old, new, effect):
    stream = Stream(server, old)
    stream.load("values", value="x")
    stream.load("keys", key="id")
    found = stream.review(new)
    assert (found.verdict, found.readers) == ("HIT", {"values": effect})


def test_a_reader_breaks_if_any_of_its_fields_does(server):
    stream = Stream(server, avro(ID, field("x", "int")))
    stream.load("values", value="x")
    stream.load("both", value="x", key="id")
    found = stream.review(avro(field("x", "long")))
    assert found.readers == {"values": "REACHES", "both": "BREAKS"}


def test_a_field_that_nobody_reads_is_clear_unless_a_consumer_is_known_by_table_only(server):
    stream = Stream(server, avro(ID, field("x")))
    stream.load("keys", key="id")
    found = stream.review(avro(ID))
    assert (found.verdict, found.cleared) == ("CLEAR", {"keys"})

    stream.run("consumer", stream.topic, "")
    found = stream.review(avro(ID))
    assert (found.verdict, found.doubts, found.jobs) == ("UNKNOWN", {"TABLE_ONLY"}, {"consumer"})


@pytest.mark.parametrize(
    "new", [avro(ID, field("x")), avro(ID, name="Other")], ids=["no default", "record renamed"]
)
def test_an_incompatible_change_is_never_clear(server, new):
    stream = Stream(server, avro(ID))
    stream.load("keys", key="id")
    assert stream.review(new).verdict in ("HIT", "UNKNOWN")


def test_a_topic_that_nobody_is_known_to_read_is_unknown(server):
    found = Stream(server, avro(ID, field("x"))).review(avro(ID))
    assert (found.verdict, found.doubts) == ("UNKNOWN", {"NO_LINEAGE"})


def test_a_named_type_that_is_used_twice_is_followed_in_both_places(server):
    def order(status):
        return avro(ID, field("now", status), field("before", "Status"))

    stream = Stream(server, order(STATUS["type"]))
    stream.load("present", state="now")
    stream.load("past", state="before")
    assert stream.review(order(FEWER)).hits == {"present", "past"}


def home(*names):
    return avro(*(field(name) for name in names), name="Home", namespace="geo")


@pytest.mark.parametrize(
    "of",
    ["geo.Home", ["null", "geo.Home"], array("geo.Home"), {"type": "map", "values": "geo.Home"}],
    ids=["plain", "optional", "array", "map"],
)
def test_a_shared_avro_type_has_lineage_to_the_readers_of_its_users(server, of):
    shared = unique("home")
    register(server, shared, home("town", "street"))
    stream = Stream(server, referring(avro(ID, field("home", of)), "geo.Home", shared))
    paths = [one["path"] for one in stream.read(stream.topic, "fields { path }")["fields"]]
    street, town = (
        next(path for path in paths if path.endswith(end)) for end in ("street", "town")
    )
    stream.load("streets", street=street)
    stream.load("towns", town=town)
    stream.load("homes", whole="home")
    assert review(server, shared, home("town")).hits == {"streets", "homes"}


def test_a_shared_type_is_followed_through_another_shared_type(server):
    inner, outer = unique("home"), unique("person")
    register(server, inner, home("town", "street"))
    person = avro(field("name"), field("home", "geo.Home"), name="Person")
    register(server, outer, referring(person, "geo.Home", inner))
    stream = Stream(server, referring(avro(ID, field("buyer", "Person")), "Person", outer))
    stream.load("streets", street="buyer.home.street")
    stream.load("names", buyer="buyer.name")
    assert review(server, inner, home("town")).readers == {"streets": "BREAKS"}


def test_a_level_on_a_shared_type_flows_to_the_tables_of_its_users(server):
    shared = unique("home")
    register(server, shared, home("town", "street"))
    stream = Stream(server, referring(avro(ID, field("home", "geo.Home")), "geo.Home", shared))
    stream.load("places", street="home.street", town="home.town")
    stream.api.update(stream.api.asset(shared)["id"], field="street", sensitivity="RESTRICTED")
    assert stream.restricted("places") == {"street": True}


def test_a_symbol_removed_from_a_shared_enum_hits_those_that_read_it(server):
    def subject(enum):
        return {"schemaType": "AVRO", "schema": json.dumps(enum)}

    shared = unique("status")
    register(server, shared, subject(STATUS["type"]))
    stream = Stream(server, referring(with_x("Status"), "Status", shared))
    stream.load("values", value="x")
    assert "values" in review(server, shared, subject(FEWER)).readers


def test_a_record_nested_in_a_shared_type_is_followed(server):
    def place(*names):
        point = avro_record("Point", *(field(name) for name in names))
        return avro(field("town"), field("at", point), name="Home")

    shared = unique("home")
    register(server, shared, place("lat", "lon"))
    stream = Stream(server, referring(avro(ID, field("home", "Home")), "Home", shared))
    stream.load("latitudes", lat="home.at.lat")
    stream.load("longitudes", lon="home.at.lon")
    assert review(server, shared, place("lat")).readers == {"longitudes": "BREAKS"}


@pytest.mark.parametrize("is_second", [False, True], ids=["first message", "second message"])
def test_a_shared_protobuf_message_has_lineage_to_the_readers_of_its_users(server, is_second):
    def common(members):
        messages = [f"message Home {{ {members} }}", "message Money { int64 cents = 1; }"]
        return proto_file("package geo;\n" + "\n".join(messages[:: -1 if is_second else 1]))

    shared = unique("common")
    register(server, shared, common("string town = 1; string street = 2;"))
    order = proto_file('import "c.proto"; message Order { geo.Home home = 1; geo.Money due = 2; }')
    stream = Stream(server, referring(order, "c.proto", shared))
    stream.load("streets", street="home.street")
    stream.load("others", town="home.town", cents="due.cents")
    assert review(server, shared, common("string town = 1;")).readers == {"streets": "BREAKS"}


def test_a_shared_json_schema_does_not_clear_the_readers_of_its_users(server):
    shared = unique("home")
    register(server, shared, json_schema(closed(town="string", street="string")))
    order = json_schema(closed(id="string", home={"$ref": "home.json"}))
    stream = Stream(server, referring(order, "home.json", shared))
    stream.load("streets", street="home.street")
    assert "streets" in review(server, shared, json_schema(closed(town="string"))).readers


def test_a_second_top_level_message_has_fields_that_can_be_hit(server):
    def with_refund(members):
        return proto("string id = 1;", f"message Refund {{ {members} }}")

    stream = Stream(server, with_refund("string reason = 1; int64 cents = 2;"))
    stream.load("reasons", reason="Refund.reason")
    stream.load("keys", key="id")
    assert stream.review(with_refund("int64 cents = 2;")).readers == {"reasons": "BREAKS"}


def test_a_producer_may_name_a_second_messages_field_without_the_message(server):
    """A job that reads only refunds sees `reason`, and knows nothing of `Refund.reason`."""
    stream = Stream(server, proto("string id = 1;", "message Refund { string reason = 1; }"))
    stream.load("reasons", reason="reason")
    assert "reasons" in stream.review(proto("string id = 1;", "message Refund {}")).readers


@pytest.mark.parametrize(
    ("new", "headline", "statuses"),
    [
        (avro(field("x", "int"), field("y")), "Hit:", [0, 1, 1]),
        (avro(ID, field("x", "int")), "Clear:", [0, 0, 0]),
    ],
    ids=["hit", "clear"],
)
def test_the_check_command_leads_with_the_verdict(server, tmp_path, new, headline, statuses):
    stream = Stream(server, avro(ID, field("x", "int"), field("y")))
    stream.load("keys", key="id")
    file = tmp_path / "order.avsc"
    file.write_text(new["schema"])
    thresholds = [[], ["--fail-on-impact"], ["--fail-on-impact=certain"]]
    runs = [server.run("check", stream.subject, file, *flags) for flags in thresholds]
    assert [done.returncode for done in runs] == statuses
    assert headline in runs[0].stdout
