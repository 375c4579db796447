"""Topics and consumer groups for one test to crawl."""

from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import closing
from typing import Any

from confluent_kafka import Consumer, TopicPartition
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
)
from confluent_kafka.cimpl import NewTopic

from harness.catalog import walk
from harness.client import Json
from harness.crawls import attributes, counts
from harness.kafka import Kafka
from harness.polling import DEADLINE_SECONDS, wait_for
from harness.server import Server
from harness.sharing import new_namespace, unique


def finish(futures: Mapping[Any, Future[Any]]) -> list[Any]:
    return [future.result(DEADLINE_SECONDS) for future in futures.values()]


class Cluster:
    """The part of the shared broker whose names start with `prefix`, in a namespace of its own."""

    def __init__(self, kafka: Kafka, server: Server) -> None:
        self.brokers, self.server = kafka.brokers, server
        self.url, self.namespace = f"kafka://{kafka.brokers}", new_namespace("kafka", 9092)
        self.prefix = f"{unique('team')}."
        self.admin = AdminClient({"bootstrap.servers": kafka.brokers})

    def topics(self) -> Json:
        return self.admin.list_topics(timeout=DEADLINE_SECONDS).topics

    def create(self, name: str, partitions: int = 1, **settings: object) -> str:
        topic = self.prefix + name
        config = {key.replace("_", "."): str(value) for key, value in settings.items()}
        finish(self.admin.create_topics([NewTopic(topic, partitions, config=config)]))
        wait_for(lambda: topic in self.topics(), topic)
        return topic

    def set_retention(self, topic: str, millis: int) -> None:
        entry = ConfigEntry(
            "retention.ms", str(millis), incremental_operation=AlterConfigOpType.SET
        )
        resource = ConfigResource("topic", topic, incremental_configs=[entry])
        finish(self.admin.incremental_alter_configs([resource]))

        def is_set() -> bool:
            [config] = finish(self.admin.describe_configs([ConfigResource("topic", topic)]))
            return bool(config["retention.ms"].value == str(millis))

        wait_for(is_set, "the new retention")

    def consumer(self, group: str) -> closing[Consumer]:
        settings = {"bootstrap.servers": self.brokers, "enable.auto.commit": False}
        return closing(Consumer({**settings, "group.id": self.prefix + group}))

    def commit(self, group: str, *topics: str) -> str:
        with self.consumer(group) as consumer:
            offsets = [TopicPartition(topic, 0, 0) for topic in topics]
            consumer.commit(offsets=offsets, asynchronous=False)
        return self.prefix + group

    def crawl(self) -> dict[str, int]:
        flags = ["--namespace", self.namespace, "--include", f"{self.prefix}*"]
        return counts(self.server.crawl(self.url, *flags))

    def asset(self, name: str, fields: str = "id", kind: str = "TOPIC") -> Any:
        return self.server.gateway.asset(name, fields, self.namespace, kind)

    def settings(self, topic: str) -> Json:
        return attributes(self.asset(topic, "attributes { key value }"))

    def upstream(self, name: str, kind: str = "TOPIC") -> set[str]:
        return set(walk(self.server.gateway, self.asset(name, kind=kind)["id"], "upstream"))
