"""What a reused type costs, on a server whose peak of memory no other trial has raised."""

from harness.messages import publish
from harness.schemas import avro, avro_enum, field
from limits.table import limit
from limits.trial import names


def test_a_type_used_many_times_is_not_copied_for_each(trial):
    """A copy for each use would pass the cap on memory. Those made are too much for one schema."""
    shared = avro_enum("Shared", "x" * (64 * limit("Consolidation: Names") // 10))
    schema = avro(field("first", shared), *(field(name, "Shared") for name in names(1000)))
    refusal = trial.plan([publish(trial.registry, schema)["subject"] for _ in range(2)])
    assert str(limit("Registry: A schema")) in refusal.message
