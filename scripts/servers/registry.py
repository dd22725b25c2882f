"""Apicurio Registry, through its Confluent-compatible API. It keeps its schemas in memory."""

from servers.maven import unpacked
from servers.server import HOST, Server

_VERSION = "2.3.1.Final"  # Later ones are not on Maven Central whole.


class Registry(Server):
    ready_line = "Using In Memory (H2) SQL storage"

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port('http')}/apis/ccompat/v6"

    def prepare(self) -> list[str]:
        folder = unpacked(f"io.apicurio:apicurio-registry-app:{_VERSION}:tar.gz:all")
        return [
            "java",
            "-Xmx512m",
            "-XX:+UseSerialGC",
            "-XX:-UsePerfData",
            "-XX:TieredStopAtLevel=1",
            "-Djava.net.preferIPv4Stack=true",
            f"-Djava.io.tmpdir={self.folder}",
            f"-Dquarkus.http.host={HOST}",
            f"-Dquarkus.http.port={self.port('http')}",
            # On a busy machine the default of a second fails requests.
            "-Dquarkus.datasource.jdbc.url=jdbc:h2:mem:registry_db;LOCK_TIMEOUT=60000",
            "-jar",
            str(folder / f"apicurio-registry-app-{_VERSION}-runner.jar"),
        ]

    def exports(self) -> dict[str, str]:
        return {"SCHEMA_REGISTRY_URL": self.url}
