"""A topic's messages as they arrive."""

import threading
from collections.abc import Iterator
from typing import Any, Literal, Self, TypeAlias

from streammill import _core
from streammill._arguments import Seconds, seconds
from streammill._frames import FrameKind, to_frame
from streammill._notices import warn
from streammill.errors import ArgumentError

Gap: TypeAlias = Literal["intact", "unknown", "lost"]


class Follower:
    """Iterates over frames of a topic's new messages. Make one with `StreamClient.follow`.

    Attributes
    ----------
    position
        Text that stands for the place after the rows given so far. Store it once they are safe,
        and pass it to `follow` to go on from there.
    gap
        "intact" if no message has been missed, "lost" if some have, as to retention, and
        "unknown" if the broker cannot tell. A warning gives the details.
    """

    position: str
    gap: Gap

    def __init__(self, topic: str, stream: _core.FollowStream, frame: FrameKind) -> None:
        self._topic = topic
        self._stream: _core.FollowStream | None = stream
        self._frame = frame
        self._busy = threading.Lock()
        self._ready: Any = None
        self.position, self._ended = stream.position(), False
        self._tell(stream)

    def __repr__(self) -> str:
        return f"Follower({self._topic!r}, gap={self.gap!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Any]:
        """Yield frames that have rows, until `close` or the end of all chosen partitions."""
        while (stream := self._stream) is not None and not self._ended:
            if len(rows := self._next(stream, 0.5)):
                yield rows

    def close(self) -> None:
        """Disconnect. `position` stays."""
        self._stream = None

    def poll(self, timeout: Seconds = 1) -> Any:
        """Return the next rows as soon as there are any, or an empty frame after `timeout`.

        After an error, such as an unreachable broker, the next call goes on without loss.
        """
        if (stream := self._stream) is None:
            raise ArgumentError("this follower is closed. Pass its position to follow().")
        return self._next(stream, seconds(timeout) or 0)

    def _next(self, stream: _core.FollowStream, wait: float) -> Any:
        with self._busy:
            if self._ready is None:
                self._ready = to_frame(stream.next(wait), self._frame)
            self._tell(stream)  # A warning may be set to raise.
            stream.accept()
            self.position, self._ended = stream.position(), stream.ended()
            rows, self._ready = self._ready, None
        return rows

    def _tell(self, stream: _core.FollowStream) -> None:
        self.gap = stream.gap()
        if warning := stream.take_warning():
            warn(warning)
