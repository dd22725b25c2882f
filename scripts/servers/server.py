"""What every server has in common: a folder, ports, a process and a log."""

import abc
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path
from typing import ClassVar

from servers.process import Process

HOST = "127.0.0.1"
START_SECONDS = 180
STOP_SECONDS = 30


class ServerError(Exception):
    """A server could not be fetched, started or stopped."""


def cache_folder() -> Path:
    if "STREAMMILL_CACHE" not in os.environ:
        raise ServerError("STREAMMILL_CACHE is not set. Run this through scripts/run.")
    return Path(os.environ["STREAMMILL_CACHE"])


def output_of(purpose: str, command: list[str]) -> str:
    """Run a tool and return what it printed, which is in the error if it fails."""
    tool = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    if tool.returncode != 0:
        raise ServerError(f"{purpose} failed:\n{tool.stdout}{tool.stderr}")
    return tool.stdout


def free_port() -> int:
    """Return an unused port below the range that outgoing connections take theirs from.

    A port in that range could be taken while its server restarts.
    """
    # Not the module's generator, which tests seed.
    for port in random.SystemRandom().sample(range(10_000, 32_000), 100):
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
            except OSError:
                continue
        return port
    raise ServerError(f"found no free port on {HOST}.")


class Server(abc.ABC):
    """A server whose whole state is in `folder`, so any process can pick it up from there."""

    #: What the server logs once it takes requests.
    ready_line: ClassVar[str]

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.log = self.folder / "server.log"
        self.process = Process(self.folder / "process")

    @abc.abstractmethod
    def prepare(self) -> list[str]:
        """Fetch and configure the server, keeping any data, and return its command."""

    @abc.abstractmethod
    def exports(self) -> dict[str, str]:
        """Return the environment variables by which clients find the server."""

    def port(self, name: str) -> int:
        """Return the port kept for `name`: chosen on first use, the same after a restart."""
        record = self.folder / "ports.json"
        ports: dict[str, int] = json.loads(record.read_text()) if record.exists() else {}
        while name not in ports:
            if (port := free_port()) not in ports.values():
                ports[name] = port
                self.folder.mkdir(parents=True, exist_ok=True)
                record.write_text(json.dumps(ports))
        return ports[name]

    @property
    def running(self) -> bool:
        return self.process.pid is not None

    def start(self) -> None:
        """Start the server unless it is running, and return once it takes requests."""
        if not self.running:
            self.folder.mkdir(parents=True, exist_ok=True)
            self.process.start(self.prepare(), self.log)
        try:
            self._await_ready()
        except BaseException:
            self.kill()
            raise

    def stop(self) -> None:
        """Shut the server down cleanly, or by force if that takes too long."""
        self.process.send(signal.SIGTERM)
        if not self.process.wait(STOP_SECONDS):
            self.kill()

    def kill(self) -> None:
        """End the server as a crash would."""
        self.process.send(signal.SIGKILL)
        if not self.process.wait(STOP_SECONDS):
            raise ServerError(f"process {self.process.pid} survived SIGKILL.")

    def discard(self) -> None:
        """End the server and delete its data."""
        self.kill()
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def _await_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self.ready_line not in self.log.read_text(errors="replace"):
            if not self.running or time.monotonic() > deadline:
                ending = self.log.read_text(errors="replace")[-3000:]
                raise ServerError(
                    f"{type(self).__name__} did not start. {self.log} ends:\n{ending}"
                )
            time.sleep(0.05)
