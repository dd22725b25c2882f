"""Loopback addresses at which a broker answers late or never, and child interpreters."""

import contextlib
import socket
import subprocess
import sys
import textwrap
import threading

import pytest


@pytest.fixture
def refusing_address():
    """A port of ours that nothing listens on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def silent_server():
    """A listening socket that never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        yield server


class Relay:
    """Passes connections on to `target`, and lets a test act at a point in the replies."""

    def __init__(self):
        self._server = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._server.getsockname()[1]}"
        self.target = None
        self._left, self._action = 0, None
        threading.Thread(target=self._accept, daemon=True).start()

    def after(self, reply_bytes, action):
        """Runs `action` once, when that much more has come back. The rest waits for it."""
        self._left, self._action = reply_bytes, action

    def close(self):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._server.accept()
                threading.Thread(target=self._serve, args=[near], daemon=True).start()

    def _serve(self, near):
        with near, contextlib.suppress(OSError), socket.create_connection(self.target) as far:
            requests = threading.Thread(target=self._pump, args=[near, far, None], daemon=True)
            requests.start()
            self._pump(far, near, self._count)
            requests.join()

    def _count(self, size):
        self._left -= size
        if self._left <= 0 and self._action:
            action, self._action = self._action, None
            action()

    @staticmethod
    def _pump(source, sink, count):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if count:
                    count(len(data))
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


def python_command(source, *arguments):
    prelude = "import sys\nimport streammill as sm\n"
    return [sys.executable, "-c", prelude + textwrap.dedent(source), *map(str, arguments)]


def run_python(source, *arguments):
    """Runs `source` with `sm` and `sys` imported. It must succeed and keep standard error clean."""
    done = subprocess.run(
        python_command(source, *arguments), capture_output=True, text=True, timeout=100, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()
