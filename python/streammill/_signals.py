"""Lets a pipeline commit what it has staged before Ctrl-C or SIGTERM takes effect."""

import signal
import threading
from types import FrameType
from typing import Any, Self


class HeldSignals:
    """Within its block, notes SIGINT and SIGTERM instead of acting on them.

    A Ctrl-C after either raises at once. Only the main thread hears signals, so on any other this
    does nothing.
    """

    def __init__(self) -> None:
        self.received: int | None = None
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                # None is a handler that Python did not set, and so could not put back.
                if signal.getsignal(number) not in (None, signal.SIG_IGN):
                    self._handlers[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def _note(self, number: int, _: FrameType | None) -> None:
        if number == signal.SIGINT and self.received is not None:
            raise KeyboardInterrupt
        self.received = number

    def release(self, exit_code: int) -> None:
        """Do what the signal would have done. A SIGTERM that nobody handles exits with the code."""
        if self.received is None:
            return
        if callable(handler := self._handlers[self.received]):
            handler(self.received, None)
        elif self.received == signal.SIGINT:
            raise KeyboardInterrupt
        else:
            raise SystemExit(exit_code)
