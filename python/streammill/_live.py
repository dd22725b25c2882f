"""A notebook output that updates in place, from a thread, so that other cells can run."""

import atexit
import html
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from streammill._notices import in_notebook
from streammill.errors import StreammillError

# A forgotten notebook should not consume for ever.
_LONGEST_SECONDS = 3600

_Ask = Callable[[], Any]


def to_html(lines: list[str], rows: Any) -> str:
    summary, *notices = map(html.escape, lines)
    draw = getattr(rows, "_repr_html_", None)
    table = (draw and draw()) or f"<pre>{html.escape(repr(rows))}</pre>"
    warnings = "".join(f"<div><strong>{notice}</strong></div>" for notice in notices)
    return f"<div>{summary}</div>{warnings}{table}"


def _bundle(tick: Any, ending: str = "") -> dict[str, str]:
    if not ending:
        return {"text/plain": repr(tick), "text/html": tick._repr_html_()}
    return {
        "text/plain": f"{ending}\n{tick!r}",
        "text/html": f"<div><strong>{html.escape(ending)}</strong></div>{tick._repr_html_()}",
    }


class _Output(threading.Thread):
    def __init__(self, ask: _Ask, first: Any) -> None:
        super().__init__(name="streammill watch", daemon=True)
        self.stopping = threading.Event()
        self._ask, self._tick = ask, first
        self._display = sys.modules["IPython.display"].display(
            _bundle(first), raw=True, display_id=True
        )

    def run(self) -> None:
        try:
            ending = self._update()
        except StreammillError as error:
            ending = f"Stopped: {error}"
        self._display.update(_bundle(self._tick, ending), raw=True)
        del self._ask  # It may be all that keeps the topics consuming.

    def _update(self) -> str:
        deadline = time.monotonic() + _LONGEST_SECONDS
        while not self.stopping.wait(1) and (tick := self._ask()) is not None:
            self._tick = tick
            if time.monotonic() > deadline:
                return "Stopped after an hour. Run the cell again to go on."
            self._display.update(_bundle(tick), raw=True)
        return "Stopped."


# By the cell's id, or by the query where the notebook gives none.
_outputs: dict[str, _Output] = {}


def show(query: str, ask: _Ask, closed_text: str) -> None:
    """`ask` gives the current tick, or None once the watch is closed."""
    first = ask()
    if first is None or not in_notebook():
        print(closed_text if first is None else first)
        return
    request = sys.modules["IPython"].get_ipython().get_parent()
    cell = request.get("metadata", {}).get("cellId") or query
    if former := _outputs.get(cell):
        former.stopping.set()
    _outputs[cell] = _Output(ask, first)
    _outputs[cell].start()


@atexit.register
def _stop_all() -> None:
    """A thread that is in the engine as Python ends would be cut off there."""
    for output in _outputs.values():
        output.stopping.set()
    for output in _outputs.values():
        output.join()
