"""The log of a process that runs pipelines. The engine writes its entries."""

import io
import os
import sys
from typing import Any, Literal

from streammill import _core
from streammill._tracebacks import without_secrets

Level = Literal["info", "warning", "error"]
_LONGEST_LINE = 16 * 1024


def log(level: Level, message: str, source: str = "") -> None:
    _core.write_log(level, source, False, message.encode(errors="backslashreplace"))


class _Output(io.RawIOBase):
    """Makes an entry of each line that the user's code writes to `sys.stderr`."""

    def __init__(self) -> None:
        self._unfinished = b""

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 2

    def write(self, piece: Any, /) -> int:
        *lines, self._unfinished = (self._unfinished + bytes(piece)).split(b"\n")
        if len(self._unfinished) > _LONGEST_LINE:
            lines.append(self._unfinished)
            self._unfinished = b""
        for line in lines:
            text = without_secrets(line.decode(errors="backslashreplace"))
            _core.write_log("info", "", True, text.encode())
        return len(piece)

    def finish(self) -> None:
        if self._unfinished:
            self.write(b"\n")


_output = _Output()


def start_log(format: str | None) -> None:
    """A supervisor takes the entries on a descriptor of their own, and marks all other output."""
    if descriptor := os.environ.pop("STREAMMILL_LOG_DESCRIPTOR", None):
        os.set_inheritable(int(descriptor), False)
        _core.start_log("json", int(descriptor))
    elif _core.start_log(format, None) == "json" or not sys.stderr.isatty():
        sys.stderr = io.TextIOWrapper(
            io.BufferedWriter(_output), "utf-8", "backslashreplace", line_buffering=True
        )


def flush_log() -> None:
    sys.stderr.flush()
    _output.finish()
