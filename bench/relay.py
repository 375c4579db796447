"""The relay and the rebuild, on the broker of the end-to-end tests."""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from figures import report
from filling import fill, new_database, wait_until
from load import PATIENCE_SECONDS
from processes import ROOT, durable_postgres, run_to_end, serve

sys.path.append(str(ROOT / "e2e"))
try:
    from confluent_kafka import Consumer, Producer, TopicPartition

    from harness.kafka import Kafka
except ImportError as error:
    raise SystemExit(f"{error}: run this with the Python that scripts/test sets up.") from error


def relay_seconds(binary: Path, data: Path, changes: int, kafka: Kafka, *flags: str) -> float:
    """From the start of a server that has all its changes to catch up with, until they are in."""
    prefix = data.name
    topic = TopicPartition(f"{prefix}.changelog", 0)
    flags = (*flags, "--kafka", kafka.brokers, "--kafka-prefix", prefix)
    with closing(Consumer({"bootstrap.servers": kafka.brokers, "group.id": "bench"})) as consumer:

        def is_whole() -> bool:
            return bool(consumer.get_watermark_offsets(topic, PATIENCE_SECONDS)[1] >= changes)

        started = time.perf_counter()
        with serve(binary, data.parent, *flags, data=data):
            wait_until(lambda: kafka.partitions(topic.topic) > 0, 0.05)
            wait_until(is_whole, 0.02)
            return time.perf_counter() - started


def producer_seconds(kafka: Kafka, topic: str) -> float:
    """To send a topic's records to another from memory, in order and without repeats."""
    records, copy = kafka.records(topic), f"{topic}.copy"
    kafka.create(copy)
    unbounded = {"queue.buffering.max.messages": len(records)}
    producer = Producer(
        {"bootstrap.servers": kafka.brokers, "enable.idempotence": True, **unbounded}
    )
    producer.produce(copy, b"so that connecting is not timed")
    producer.flush(PATIENCE_SECONDS)
    started = time.perf_counter()
    for record in records:
        producer.produce(copy, record.value, record.key, headers=record.headers)
    if producer.flush(PATIENCE_SECONDS):
        raise SystemExit("The broker stopped answering.")
    return time.perf_counter() - started


def measure_kafka(binary: Path, folder: Path, tables: int) -> None:
    print(f"Relaying the changes of {tables:,} tables, and rebuilding the store from them", end="")
    print(" (goal: 10,000 and 5,000 /s)")
    with (
        tempfile.TemporaryDirectory(dir=folder) as home,
        closing(Kafka(Path(home))) as kafka,
        durable_postgres() as url,
    ):
        for store in ("SQLite", "PostgreSQL"):
            original, rebuilt = (
                ["--database-url", new_database(url, name)] if store == "PostgreSQL" else []
                for name in ("original", "rebuilt")
            )
            data = Path(home, store)
            changes, seconds = fill(binary, data, tables, *original)
            writing = ("writing them", changes / seconds)
            relayed = changes / relay_seconds(binary, data, changes, kafka, *original)
            bare = ("a bare producer", changes / producer_seconds(kafka, f"{store}.changelog"))
            print(f"{changes:,} changes on {store}")
            report("relay", relayed, "/s", bare, writing)

            source = ["--kafka", kafka.brokers, "--kafka-prefix", store]
            done = run_to_end(binary, "rebuild", *source, "--data-dir", f"{data}-new", *rebuilt)
            if done.result["revision"] != changes:
                raise SystemExit(f"Expected revision {changes}: {done.result}")
            report("rebuild", changes / done.seconds, "/s", writing)
