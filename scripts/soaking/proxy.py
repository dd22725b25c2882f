"""A loopback proxy that delays, cuts and stalls its connections."""

import contextlib
import socket
import threading
import time

from support.network import Relay


class Proxy(Relay):  # type: ignore[misc]  # The tests' helpers have no types.
    """While `flowing` is clear, connections are accepted and stay open, but nothing passes."""

    def __init__(self) -> None:
        self.delay_seconds = 0.0
        self.flowing = threading.Event()
        self.flowing.set()
        self._sources: set[socket.socket] = set()
        self._forgotten: set[socket.socket] = set()
        super().__init__()

    def cut(self) -> None:
        """Close the connections that are open now."""
        for source in self._sources.copy():
            with contextlib.suppress(OSError):
                source.shutdown(socket.SHUT_RDWR)

    def forget(self) -> None:
        """Silence those that are open now for good, as a firewall does that has lost its state."""
        self._forgotten = self._sources.copy()

    def _pump(self, source: socket.socket, sink: socket.socket, _: object) -> None:
        self._sources.add(source)
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 14):
                time.sleep(self.delay_seconds)
                self.flowing.wait()
                if source not in self._forgotten:
                    sink.sendall(data)
        if source not in self._forgotten:
            with contextlib.suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)
        self._sources.discard(source)
