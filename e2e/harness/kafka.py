"""A throwaway Apache Kafka: one KRaft node on loopback. Maven fetches it the first time."""

import fcntl
import os
import socket
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from confluent_kafka import Producer

from harness.polling import DEADLINE_SECONDS, wait_for
from harness.postgres import free_port

VERSION = "3.9.1"
CLUSTER_ID = "Y2FkYXN0cmUtdGVzdGluZw"
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>cadastre</groupId><artifactId>kafka</artifactId><version>1</version>
<dependencies><dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
<version>{VERSION}</version></dependency></dependencies></project>"""


def libraries() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cadastre"
    folder = cache / f"kafka-{VERSION}"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "kafka.lock").open("w") as lock, tempfile.TemporaryDirectory(dir=cache) as work:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Tests run in several processes.
        if not folder.exists():
            Path(work, "pom.xml").write_text(POM)
            fetch = ["mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
            subprocess.run(fetch, cwd=work, check=True)
            Path(work, "jars").rename(folder)
    return folder


class Kafka:
    """A topic is made, with two partitions, when it is first written to."""

    def __init__(self, folder: Path) -> None:
        port, controller = free_port(), f"127.0.0.1:{free_port()}"
        self.brokers = f"127.0.0.1:{port}"
        settings, log = folder / "server.properties", folder / "log"
        settings.write_text(f"""
            process.roles=broker,controller
            node.id=1
            controller.quorum.voters=1@{controller}
            controller.listener.names=CONTROLLER
            listeners=PLAINTEXT://{self.brokers},CONTROLLER://{controller}
            log.dirs={folder / "data"}
            log.cleaner.enable=false
            num.partitions=2
            offsets.topic.num.partitions=1
            offsets.topic.replication.factor=1
            group.initial.rebalance.delay.ms=0""")
        java = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        java += ["-cp", f"{libraries()}/*"]
        storage = ["kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", str(settings)]
        subprocess.run([*java, *storage], check=True, timeout=DEADLINE_SECONDS)
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                [*java, "kafka.Kafka", settings], stdout=output, stderr=output
            )

        def listens() -> bool:
            assert self._process.poll() is None, log.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            wait_for(listens, "Kafka to listen")
        except BaseException:
            self.close()
            raise

    def send(self, topic: str, values: Iterable[bytes | None], header: bytes | None = None) -> None:
        """To the first partition, in order. `header` names the schema of each value."""
        producer = Producer({"bootstrap.servers": self.brokers, "max.in.flight": 1})
        failures: list[object] = []
        for value in values:
            producer.produce(
                topic,
                value,
                partition=0,
                headers={"__value_schema_id": header} if header else {},
                on_delivery=lambda error, _: failures.append(error),
            )
        assert producer.flush(DEADLINE_SECONDS) == 0
        assert not any(failures), failures

    def close(self) -> None:
        self._process.kill()
        self._process.wait(DEADLINE_SECONDS)
