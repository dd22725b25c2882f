"""What a call tells the person besides its result: warnings and progress."""

import contextlib
import sys
import warnings
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from streammill.errors import StreammillWarning


def warn(message: str) -> None:
    """Warn at the line of the user's code that made the call, however deep we are."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").split(".")[0] in {
        "streammill",
        "contextlib",
    }:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, StreammillWarning, stacklevel=level)


class _TerminalLine:
    def __init__(self) -> None:
        self._width = 0

    def show(self, line: str) -> None:
        sys.stderr.write(f"\r{line:<{self._width}}")
        sys.stderr.flush()
        self._width = len(line)

    def clear(self) -> None:
        if self._width:
            sys.stderr.write(f"\r{'':<{self._width}}\r")
            sys.stderr.flush()


class _NotebookLine:
    def __init__(self) -> None:
        self._handle: Any = None

    def show(self, line: str) -> None:
        if self._handle is None:
            display = sys.modules["IPython.display"].display
            self._handle = display({"text/plain": line}, raw=True, display_id=True)
        else:
            self._handle.update({"text/plain": line}, raw=True)

    def clear(self) -> None:
        if self._handle is not None:
            self.show("")


def in_notebook() -> bool:
    # Whoever runs a notebook has imported these already.
    if "IPython.display" not in sys.modules:
        return False
    return hasattr(sys.modules["IPython"].get_ipython(), "kernel")


@contextlib.contextmanager
def progress_line(label: str, wanted: bool | None) -> Iterator[Callable[[str], None] | None]:
    """Give a function that redraws one line, or with "" removes it, as the end does; or None."""
    is_notebook = in_notebook()
    if wanted is None:
        wanted = is_notebook or (sys.stderr is not None and sys.stderr.isatty())
    if not wanted:
        yield None
        return
    line = _NotebookLine() if is_notebook else _TerminalLine()
    try:
        yield lambda text: line.show(f"{label}: {text}") if text else line.clear()
    finally:
        line.clear()
