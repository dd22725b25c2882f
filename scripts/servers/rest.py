"""Iceberg's own REST catalog fixture, in front of its JDBC catalog on SQLite."""

from pathlib import Path

from servers.maven import class_path
from servers.server import HOST, Server

ICEBERG_VERSION = "1.11.0"
HADOOP = "org.apache.hadoop:hadoop-client-runtime:3.4.2"
SQLITE_DRIVER = "org.xerial:sqlite-jdbc:3.53.2.1"

_ARTIFACTS = (
    f"org.apache.iceberg:iceberg-core:{ICEBERG_VERSION}",
    f"org.apache.iceberg:iceberg-core:{ICEBERG_VERSION}:tests",
    HADOOP,
    "org.eclipse.jetty.ee10:jetty-ee10-servlet:12.1.12",
    "org.slf4j:slf4j-simple:2.0.18",
    SQLITE_DRIVER,
)
_S3_ARTIFACTS = (
    f"org.apache.iceberg:iceberg-aws:{ICEBERG_VERSION}",
    f"org.apache.iceberg:iceberg-aws-bundle:{ICEBERG_VERSION}",
)


class Rest(Server):
    """Keeps its tables in its folder, or on S3 if `s3` has a `warehouse` and `s3.*` properties."""

    ready_line = "The catalog is listening"

    def __init__(self, folder: Path, *, s3: dict[str, str] | None = None) -> None:
        super().__init__(folder)
        self._s3 = s3

    @property
    def uri(self) -> str:
        return f"http://{HOST}:{self.port('http')}"

    def prepare(self) -> list[str]:
        properties = {
            "type": "jdbc",
            "uri": f"jdbc:sqlite:{self.folder}/catalog.db?busy_timeout=60000&synchronous=off",
            "jdbc.schema-version": "V1",
            "jdbc.strict-mode": "true",
            "warehouse": f"file://{self.folder}/warehouse",
        }
        jars = [class_path(*_ARTIFACTS)]
        if self._s3:
            properties |= self._s3 | {
                "io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
                "s3.path-style-access": "true",
                "client.region": self._s3["s3.region"],
            }
            jars.append(class_path(*_S3_ARTIFACTS))
        file = self.folder / "catalog.properties"
        file.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        return [
            *("env", "AWS_EC2_METADATA_DISABLED=true", "java"),
            *("-Xmx512m", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:TieredStopAtLevel=1"),
            "-Djava.net.preferIPv4Stack=true",
            f"-Djava.io.tmpdir={self.folder}",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            *("-cp", ":".join(jars), str(Path(__file__).with_name("RestCatalog.java"))),
            *(HOST, str(self.port("http")), str(file)),
        ]

    def exports(self) -> dict[str, str]:
        return {"ICEBERG_REST_URI": self.uri}
