"""Apache Pulsar: a standalone broker, with its bookie and metadata store in the same process."""

from collections.abc import Mapping
from pathlib import Path

from servers import maven
from servers.server import HOST, Server

VERSION = "4.2.4"

_SETTINGS: dict[str, object] = {
    "clusterName": "standalone",
    "bindAddress": HOST,
    "advertisedAddress": HOST,
    # Without retention, a message that no subscription waits for is soon deleted.
    "defaultRetentionTimeInMinutes": -1,
    "defaultRetentionSizeInMB": -1,
    "brokerDeleteInactiveTopicsEnabled": "false",
    # Left on, so that tests can show that reading creates nothing.
    "allowAutoTopicCreation": "true",
    "managedLedgerDefaultEnsembleSize": 1,
    "managedLedgerDefaultWriteQuorum": 1,
    "managedLedgerDefaultAckQuorum": 1,
    # One small node has nothing to balance and little to cache.
    "loadBalancerEnabled": "false",
    "defaultNumberOfNamespaceBundles": 1,
    "managedLedgerCacheSizeMB": 64,
    "brokerShutdownTimeoutMs": 5000,
    # The bookie reads the same file.
    "allowLoopback": "true",
    "listeningInterface": "lo",
    "nettyMaxFrameSizeBytes": (5 << 20) + 10_240,
    "journalSyncData": "false",
    "journalMaxGroupWaitMSec": 1,
    "journalPreAllocSizeMB": 1,
    "ledgerStorageClass": "org.apache.bookkeeper.bookie.storage.ldb.DbLedgerStorage",
    "dbStorage_writeCacheMaxSizeMb": 64,
    "dbStorage_readAheadCacheMaxSizeMb": 64,
    "dbStorage_rocksDB_blockCacheSize": 8 << 20,
    "diskUsageThreshold": 0.999,
    "diskUsageWarnThreshold": 0.998,
}


class Pulsar(Server):
    """A broker. Changes to `settings` take effect at the next start.

    Parameters
    ----------
    folder
        Holds its configuration, data and log.
    settings
        Those of ``broker.conf``, which override the defaults.
    """

    ready_line = "--- setup completed ---"

    def __init__(self, folder: Path, *, settings: Mapping[str, object] | None = None) -> None:
        super().__init__(folder)
        self.settings = dict(settings or {})

    def require_sign_in(self, secret_key: Path, superuser_token: str) -> None:
        """Let in JWTs signed with that key, and certificates. ``admin`` has all rights."""
        self.settings |= {
            "authenticationEnabled": "true",
            "authenticationProviders": (
                "org.apache.pulsar.broker.authentication.AuthenticationProviderToken,"
                "org.apache.pulsar.broker.authentication.AuthenticationProviderTls"
            ),
            "tokenSecretKey": f"file://{secret_key}",
            "authorizationEnabled": "true",
            "superUserRoles": "admin",
            "brokerClientAuthenticationPlugin": (
                "org.apache.pulsar.client.impl.auth.AuthenticationToken"
            ),
            "brokerClientAuthenticationParameters": f"token:{superuser_token}",
        }

    def offer_tls(self, certificate: Path, key: Path, authority: Path) -> None:
        """Speak ``pulsar+ssl`` and ``https`` as well. The key is in PKCS 8."""
        self.settings |= {
            "brokerServicePortTls": self.port("pulsar+ssl"),
            "webServicePortTls": self.port("https"),
            "webServiceTlsProvider": "",
            "tlsCertificateFilePath": certificate,
            "tlsKeyFilePath": key,
            "tlsTrustCertsFilePath": authority,
        }

    def url(self, scheme: str) -> str:
        return f"{scheme}://{HOST}:{self.port(scheme)}"

    def exports(self) -> dict[str, str]:
        return {"PULSAR_URL": self.url("pulsar"), "PULSAR_ADMIN_URL": self.url("http")}

    def prepare(self) -> list[str]:
        configuration = self.folder / "standalone.conf"
        ports = {"brokerServicePort": self.port("pulsar"), "webServicePort": self.port("http")}
        settings = _SETTINGS | ports | self.settings
        configuration.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        return [
            *java(),
            f"-Djava.io.tmpdir={self.folder}",
            "-Dorg.slf4j.simpleLogger.showDateTime=true",
            "-Dorg.slf4j.simpleLogger.log.org.apache.pulsar.PulsarStandalone=debug",
            "org.apache.pulsar.PulsarStandaloneStarter",
            f"--config={configuration}",
            f"--metadata-url=rocksdb://{self.folder}/data/metadata",
            f"--bookkeeper-dir={self.folder}/data/bookie",
            "--no-functions-worker",
            "--no-stream-storage",
        ]


def java() -> list[str]:
    """Return the command of a JVM that has the broker and the Java client."""
    opened = (
        "java.io",
        "java.lang",
        "java.nio",
        "java.util.zip",
        "jdk.internal.misc",
        "sun.net",
        "sun.nio.ch",
    )
    return [
        "java",
        "-Xms128m",
        "-Xmx768m",
        "-XX:MaxDirectMemorySize=1g",
        "-XX:+UseSerialGC",
        "-XX:-UsePerfData",
        "-XX:TieredStopAtLevel=1",
        *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in opened),
        "-Dio.netty.tryReflectionSetAccessible=true",
        "-Djava.net.preferIPv4Stack=true",
        "-Dslf4j.provider=org.slf4j.simple.SimpleServiceProvider",
        "-Dslf4j.internal.verbosity=warn",
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        "-cp",
        maven.class_path(
            f"org.apache.pulsar:pulsar-broker:{VERSION}",
            "org.slf4j:slf4j-simple:2.0.17",
            versions_from=f"org.apache.pulsar:pulsar:{VERSION}",
        ),
    ]
