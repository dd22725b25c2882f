"""Live SQL over the last minutes of topics."""

import dataclasses
import datetime as dt
import json
import threading
from collections.abc import Iterator
from typing import Any, Literal, Self

from streammill import _core, _live
from streammill._arguments import (
    Format,
    Schema,
    Seconds,
    Selection,
    integer,
    read_options,
    seconds,
    size,
    text,
)
from streammill._connected import Connected
from streammill._frames import FrameKind, check_frame_kind, to_frame
from streammill._notices import warn
from streammill.errors import ArgumentError


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Tick:
    """One result of a watch, with all that is needed to judge it.

    Attributes
    ----------
    rows
        The result, as a frame.
    window
        The span of ``_received_at`` that all its topics cover: ``from``, ``to`` and ``seconds``.
    sampled, sample_rate
        Whether messages were left out, which makes counts and sums estimates, and the share kept.
    gaps
        Times of which a window lacks rows, as after a pause or during an outage.
    lag
        Messages that have yet to be fetched, or None if the broker cannot tell.
    parse_failures, misfits
        Messages that did not decode, and values that are null as they do not fit their column.
    truncated
        The result had more than `max_rows`.
    notices
        A sentence for each thing that makes the result less than it seems.
    streams
        The same facts, and more, for each topic.
    """

    rows: Any
    at: dt.datetime
    state: Literal["running", "paused", "cold"]
    consuming: bool
    window: dict[str, Any]
    sampled: bool
    sample_rate: float
    gaps: list[dict[str, Any]]
    lag: int | None
    parse_failures: int
    misfits: int
    truncated: bool
    notices: list[str]
    streams: list[dict[str, Any]]
    _lines: list[str]

    def __repr__(self) -> str:
        return "\n".join([*self._lines, repr(self.rows)])

    def _repr_html_(self) -> str:
        return _live.to_html(self._lines, self.rows)


class Watch:
    """A query that runs once a second. Make one with `StreamClient.watch`.

    Iterate over it for each `Tick`. As the value of a notebook's cell, it updates in place while
    other cells run, until it is closed, the cell shows another, or an hour has passed.
    """

    def __init__(self, query: str, engine: _core.LocalWatch, frame: FrameKind) -> None:
        self._query = query
        self._engine: _core.LocalWatch | None = engine
        self._frame = frame
        self._busy = threading.Lock()
        self._warned: set[str] = set()

    def __repr__(self) -> str:
        return f"Watch({self._query!r}{', closed' if self.closed else ''})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Tick]:
        """Yield a tick at once and then each second, until `close`."""
        while (tick := self._ask(waits=True)) is not None:
            yield self._disclose(tick)

    @property
    def closed(self) -> bool:
        """Whether `close` has been called."""
        return self._engine is None

    def close(self) -> None:
        """Stop consuming, and drop the windows."""
        self._engine = None

    def poll(self) -> Tick:
        """Return the result as it is now, or was within the last second.

        After 45 seconds without a poll the topics pause. The next poll resumes them at their ends,
        and has a gap to show for it. After ten minutes it begins with empty windows.
        """
        if (tick := self._ask(waits=False)) is None:
            raise ArgumentError("this watch is closed. Call watch() again.")
        return self._disclose(tick)

    def _ask(self, *, waits: bool) -> Tick | None:
        with self._busy:
            if (engine := self._engine) is None:
                return None
            rows, facts_text, lines = engine.next() if waits else engine.current()
        facts = json.loads(facts_text)
        facts["at"] = dt.datetime.fromisoformat(facts["at"])
        return Tick(rows=to_frame(rows, self._frame), _lines=lines, **facts)

    def _disclose(self, tick: Tick) -> Tick:
        """Warn once of each kind of flaw, for code that looks only at the rows."""
        kinds = ("sampled", "truncated", "gaps", "parse_failures", "misfits")
        if flaws := {kind for kind in kinds if getattr(tick, kind)} - self._warned:
            self._warned |= flaws
            warn(" ".join(tick.notices))
        return tick

    def _ipython_display_(self) -> None:
        _live.show(self._query, lambda: self._ask(waits=False), repr(self))


class Watching(Connected):
    """The watching part of StreamClient."""

    def watch(
        self,
        query: str,
        *,
        budget: int = 1_200_000,
        max_bytes: int | str = "512MiB",
        max_rows: int = 10_000,
        format: Format = "auto",
        key_format: Format = "auto",
        schema: Schema | None = None,
        key_schema: Schema | None = None,
        message: str | None = None,
        key_message: str | None = None,
        frame: FrameKind = "pandas",
        timeout: Seconds | None = None,
        max_memory: int | str | None = None,
    ) -> Watch:
        """Return a `Watch`, which runs one SELECT each second over the last minutes of topics.

        Each topic is a table of the messages that arrive once this has returned, with their
        ``_received_at``. It joins nothing and commits nothing. So that no row reaches a disk, this
        process dumps no core from here on. The formats and schemas are those of `read`.

        Parameters
        ----------
        budget, max_bytes
            The most to keep of each topic. One that would fill its budget of rows within four
            minutes is sampled, and then each row stands for ``_sample_weight`` messages.
        max_rows
            A longer result is cut, and says so.
        timeout
            For starting, and for each run of the query, which by default has 30 seconds.
        max_memory
            For the query. By default 1 GiB.

        Examples
        --------
        >>> with client.watch("select region, count(*) from orders group by 1") as watch:
        ...     for tick in watch:
        ...         print(tick.rows, tick.notices)
        """
        check_frame_kind(frame)
        selection = Selection(
            format=format,
            key_format=key_format,
            schema=schema,
            key_schema=key_schema,
            message=message,
            key_message=key_message,
            max_memory=max_memory,
        )
        engine = self._engine.watch(
            text("query", query),
            read_options("", None, selection),
            integer("budget", budget),
            size("max_bytes", max_bytes) or "",
            integer("max_rows", max_rows),
            seconds(timeout),
        )
        return Watch(query, engine, frame)
