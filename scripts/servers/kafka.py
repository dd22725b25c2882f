"""Apache Kafka: one node that is both broker and KRaft controller."""

import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

from servers import maven
from servers.server import HOST, Server, output_of

VERSION = "4.1.2"
_FOREVER_MS = 2**63 - 1

_PROPERTIES: dict[str, object] = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    # Left on, so that tests can show that reading creates nothing.
    "auto.create.topics.enable": "true",
    # Groups and transactions on one node, without waiting.
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    # Any timestamp is accepted and kept, unless a topic says otherwise.
    "log.retention.ms": -1,
    "log.roll.ms": _FOREVER_MS,
    "log.message.timestamp.after.max.ms": _FOREVER_MS,
    # A topic that asks for compaction or retention gets it within moments.
    "log.cleaner.backoff.ms": 200,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "log.retention.check.interval.ms": 500,
    "log.initial.task.delay.ms": 0,
    "log.segment.delete.delay.ms": 1000,
    # After a crash, the node may register again once its old session has expired.
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 6000,
}


class Kafka(Server):
    """A broker. Changes to the attributes below take effect at the next start.

    Parameters
    ----------
    folder
        Holds its configuration, data and log.
    properties
        Server properties, which override the defaults.
    listeners
        Listeners besides PLAINTEXT, as name and security protocol. See `address`.
    format_arguments
        For ``kafka-storage format`` at the first start, such as ``--add-scram``.

    Attributes
    ----------
    java_options, plugins
        More options for its JVM, and more folders of classes.
    """

    ready_line = "Kafka Server started"

    def __init__(
        self,
        folder: Path,
        *,
        properties: Mapping[str, object] | None = None,
        listeners: Mapping[str, str] | None = None,
        format_arguments: Sequence[str] = (),
    ) -> None:
        super().__init__(folder)
        self.properties = dict(properties or {})
        self.listeners = {"PLAINTEXT": "PLAINTEXT", **(listeners or {})}
        self.format_arguments = list(format_arguments)
        self.java_options: list[str] = []
        self.plugins: list[Path] = []

    def address(self, listener: str) -> str:
        return f"{HOST}:{self.port(listener)}"

    @property
    def bootstrap(self) -> str:
        return self.address("PLAINTEXT")

    def exports(self) -> dict[str, str]:
        return {"KAFKA_BOOTSTRAP": self.bootstrap}

    def prepare(self) -> list[str]:
        configuration = self.folder / "server.properties"
        properties = _PROPERTIES | self._placement() | self.properties
        configuration.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        if not (self.folder / "data" / "meta.properties").exists():
            run_tool(
                "kafka.tools.StorageTool",
                "format",
                f"--cluster-id={uuid.uuid4().hex[:22]}",
                f"--config={configuration}",
                *self.format_arguments,
            )
        return [
            *_java(self.plugins),
            *self.java_options,
            f"-Djava.io.tmpdir={self.folder}",
            "-Dorg.slf4j.simpleLogger.showDateTime=true",
            "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
            "kafka.Kafka",
            str(configuration),
        ]

    def _placement(self) -> dict[str, object]:
        protocols = self.listeners | {"CONTROLLER": "PLAINTEXT"}
        urls = {name: f"{name}://{self.address(name)}" for name in protocols}
        return {
            "log.dirs": self.folder / "data",
            "listeners": ",".join(urls.values()),
            "advertised.listeners": ",".join(urls[name] for name in self.listeners),
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "controller.quorum.voters": f"1@{self.address('CONTROLLER')}",
        }


def run_tool(main_class: str, *arguments: str) -> str:
    """Run one of Kafka's command-line tools and return what it printed."""
    return output_of(main_class, [*_java(), "-XX:TieredStopAtLevel=1", main_class, *arguments])


def class_path() -> str:
    return maven.class_path(
        f"org.apache.kafka:kafka_2.13:{VERSION}",
        f"org.apache.kafka:kafka-tools:{VERSION}",
        "org.slf4j:slf4j-simple:1.7.36",
    )


def _java(plugins: Sequence[Path] = ()) -> list[str]:
    return [
        "java",
        "-Xms128m",
        "-Xmx1g",
        "-XX:+UseSerialGC",
        "-XX:-UsePerfData",
        "-Djava.net.preferIPv4Stack=true",
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        "-cp",
        ":".join([class_path(), *map(str, plugins)]),
    ]
