"""The one instance of each server that all of a user's checkouts share."""

import contextlib
import fcntl
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from servers.connect import Connect
from servers.kafka import Kafka
from servers.kinesis import Kinesis
from servers.lock import locked
from servers.moto import Moto
from servers.nats import Nats
from servers.postgres import Postgres
from servers.pulsar import Pulsar
from servers.registry import Registry
from servers.rest import Rest
from servers.s3 import S3
from servers.server import Server, cache_folder

SERVERS: dict[str, Callable[[Path], Server]] = {
    "connect": Connect,
    "kafka": Kafka,
    "kinesis": Kinesis,
    "moto": Moto,
    "nats": Nats,
    "postgres": Postgres,
    "pulsar": Pulsar,
    "registry": Registry,
    "rest": Rest,
    "s3": S3,
}


class Service:
    """A shared server. Any number of processes may call these methods at once."""

    def __init__(self, name: str) -> None:
        state = Path(os.environ.get("STREAMMILL_SERVICES") or cache_folder() / "services")
        self._server = SERVERS[name](state / name)
        self._lock = state / f"{name}.lock"
        self._borrowers = state / f"{name}.borrowers"
        self._keep_up = self._server.folder / "keep-up"

    def up(self) -> dict[str, str]:
        """Have the server run until `down`, and return its environment variables."""
        with locked(self._lock):
            exports = self._start()
            self._keep_up.touch()
            return exports

    def down(self) -> None:
        """End the server and delete its data."""
        with locked(self._lock):
            self._server.discard()

    @contextlib.contextmanager
    def borrowed(self) -> Iterator[dict[str, str]]:
        """Have the server run for the block. The last borrower ends it, unless it is `up`."""
        try:
            with locked(self._borrowers, fcntl.LOCK_SH):
                with locked(self._lock):
                    exports = self._start()
                yield exports
        finally:
            with locked(self._lock):
                if not self._keep_up.exists() and not self._has_borrowers():
                    self._server.discard()

    def _start(self) -> dict[str, str]:
        if not self._server.running:
            # The ports of a server that died may have been taken since.
            self._server.discard()
        self._server.start()
        return self._server.exports()

    def _has_borrowers(self) -> bool:
        try:
            with locked(self._borrowers, fcntl.LOCK_EX | fcntl.LOCK_NB):
                return False
        except BlockingIOError:
            return True
