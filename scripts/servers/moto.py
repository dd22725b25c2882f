"""moto, which imitates AWS's services, Glue and Kinesis among them. It keeps nothing on disk."""

import sys

from servers.server import HOST, Server


class Moto(Server):
    ready_line = "Running on http://"

    @property
    def endpoint(self) -> str:
        return f"http://{HOST}:{self.port('http')}"

    def prepare(self) -> list[str]:
        return [sys.executable, "-Ium", "moto.server", "-H", HOST, "-p", str(self.port("http"))]

    def exports(self) -> dict[str, str]:
        return {"MOTO_ENDPOINT": self.endpoint}
