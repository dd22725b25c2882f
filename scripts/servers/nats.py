"""A NATS server, built from its makers' source."""

import json
from collections.abc import Mapping
from pathlib import Path

from servers.server import HOST, Server, output_of

VERSION = "2.15.3"
#: The oldest line that streammill supports, which Debian 12 ships.
OLDEST_VERSION = "2.9.25"


class Nats(Server):
    """A server with JetStream on. Changes to `settings` take effect at the next start.

    Parameters
    ----------
    folder
        Holds its configuration, data and log.
    settings
        Entries of its configuration file, which override the defaults: ``authorization`` for a
        user and password or a token, ``tls``, ``cluster``, or ``{"jetstream": False}``.
    """

    ready_line = "Server is ready"

    def __init__(
        self, folder: Path, *, version: str = VERSION, settings: Mapping[str, object] | None = None
    ) -> None:
        super().__init__(folder)
        self.version = version
        self.settings = dict(settings or {})

    @property
    def url(self) -> str:
        return f"nats://{HOST}:{self.port('client')}"

    def exports(self) -> dict[str, str]:
        return {"NATS_URL": self.url}

    def prepare(self) -> list[str]:
        defaults = {
            "listen": f"{HOST}:{self.port('client')}",
            "jetstream": {"store_dir": str(self.folder / "data")},
        }
        configuration = self.folder / "server.conf"
        configuration.write_text(json.dumps(defaults | self.settings, indent=2, ensure_ascii=False))
        builder = Path(__file__).parents[1] / "go-program"
        package = f"github.com/nats-io/nats-server/v2@v{self.version}"
        program = output_of("building nats-server", [str(builder), package]).strip()
        return [program, "--config", str(configuration)]
