"""Kafka Connect, standalone, with Debezium's connector for PostgreSQL."""

import json
import urllib.error
import urllib.request
from collections.abc import Mapping
from pathlib import Path

from servers import kafka, maven
from servers.server import HOST, START_SECONDS, Server, ServerError

DEBEZIUM_VERSION = "3.6.1.Final"
_JSON = "org.apache.kafka.connect.json.JsonConverter"


class Connect(Server):
    """A worker that writes to the Kafka at `bootstrap`, or else to the one beside its folder."""

    ready_line = "Kafka Connect started"

    def __init__(self, folder: Path, bootstrap: str | None = None) -> None:
        super().__init__(folder)
        self.bootstrap = bootstrap

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port('http')}"

    def exports(self) -> dict[str, str]:
        return {"CONNECT_URL": self.url}

    def prepare(self) -> list[str]:
        properties = {
            "bootstrap.servers": self.bootstrap or self._kafka_beside(),
            "listeners": self.url,
            "key.converter": _JSON,
            "value.converter": _JSON,
            "offset.storage.file.filename": self.folder / "offsets",
            # The default searches every class of every jar.
            "plugin.discovery": "service_load",
        }
        configuration = self.folder / "worker.properties"
        configuration.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        return [
            "java",
            "-Xmx384m",
            "-XX:+UseSerialGC",
            "-XX:-UsePerfData",
            "-XX:TieredStopAtLevel=1",
            "-Djava.net.preferIPv4Stack=true",
            f"-Djava.io.tmpdir={self.folder}",
            "-cp",
            class_path(),
            "org.apache.kafka.connect.cli.ConnectStandalone",
            str(configuration),
        ]

    def add_connector(self, name: str, configuration: Mapping[str, object]) -> None:
        request = urllib.request.Request(
            f"{self.url}/connectors/{name}/config",
            data=json.dumps(dict(configuration)).encode(),
            headers={"Content-Type": "application/json"},
            method="PUT",
        )
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            opener.open(request, timeout=START_SECONDS).close()
        except urllib.error.HTTPError as refusal:
            with refusal:
                raise ServerError(f"Connect refused {name}: {refusal.read().decode()}") from None

    def _kafka_beside(self) -> str:
        broker = kafka.Kafka(self.folder.with_name("kafka"))
        if not broker.running:
            raise ServerError("Connect needs Kafka. Run: scripts/services up kafka connect")
        return broker.bootstrap


def class_path() -> str:
    return maven.class_path(
        f"io.debezium:debezium-connector-postgres:{DEBEZIUM_VERSION}",
        f"org.apache.kafka:connect-runtime:{kafka.VERSION}",
        "org.slf4j:slf4j-simple:1.7.36",
        # Debezium and Kafka would each bring a part of their own Jackson.
        versions_from="com.fasterxml.jackson:jackson-bom:2.19.0",
    )
