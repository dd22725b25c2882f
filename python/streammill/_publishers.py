"""Pipelines that pass each batch through a Python function."""

import datetime as dt
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, Generic, Literal, ParamSpec, TypeVar, Unpack

from streammill import _core
from streammill._arguments import check_keywords, choice, names, refuse
from streammill._land_options import Names, RunOptions, Span
from streammill._landing import LandStatus
from streammill._marks import surviving, to_table, with_marks
from streammill._outgoing import to_arrow
from streammill._pipeline import Pipeline
from streammill._sources import StreamSource, earliest_seconds
from streammill._tracebacks import user_traceback
from streammill.errors import ArgumentError

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class Publisher(Generic[_Parameters, _Result]):
    """A function that `stream_publisher` has made a pipeline of. Calling it calls the function."""

    __name__: str

    def __init__(self, function: Callable[_Parameters, _Result], **definition: Any) -> None:
        _check_function(function)
        functools.update_wrapper(self, function, updated=())
        self.__name__ = getattr(function, "__name__", type(function).__name__)
        self._function: Callable[..., _Result] = function
        self._pipeline = Pipeline(
            name=self.__name__, kind="publisher", function=self._publish, **definition
        )

    def __call__(self, *args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        return self._function(*args, **kwargs)

    def __repr__(self) -> str:
        topic, tables = self._pipeline.source.topic, self._pipeline.tables
        return f"<publisher {self.__name__}: {topic} to {', '.join(tables)}>"

    def run(self, *, collection: str | None = None, **options: Unpack[RunOptions]) -> LandStatus:
        """Run it here. The keywords are those of `StreamClient.land`.

        Parameters
        ----------
        collection
            Gives the tables' namespace, and the connection if the source has none. In that case it
            is by default the one that the function is registered in, or the only one.

        Examples
        --------
        >>> large_orders.run(until="end")
        """
        return self._pipeline.run(collection, options)

    def _publish(self, rows: _core.ArrowStream) -> list[Any] | str:
        try:
            return self._outputs(rows)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # Polars' panics and sys.exit() are no Exceptions.
            return user_traceback(error)

    def _outputs(self, rows: _core.ArrowStream) -> list[Any]:
        """An Arrow table or None for each output."""
        import polars as pl

        given = pl.DataFrame(rows)
        marks = rows.marks()
        # The function may change its frame in place.
        returned = self._by_table(self._function([given.clone()]))

        def finished(name: str, frame: object) -> Any:
            label = f"what {self.__name__} returns for {name}"
            table = to_table(to_arrow(frame, label, keep_types=True))
            return with_marks(table, surviving(marks, given, table))

        return [
            None if frame is None else finished(name, frame)
            for name, frame in zip(self._pipeline.tables, returned, strict=True)
        ]

    def _by_table(self, result: object) -> list[Any]:
        tables = self._pipeline.tables
        if result is None:
            return [None] * len(tables)
        if isinstance(result, Mapping):
            check_keywords(result, tables, f"{self.__name__} returned a dict, but has no table")
            return [result.get(table) for table in tables]
        results = list(result) if isinstance(result, tuple | list) else [result]
        if len(results) != len(tables):
            raise ArgumentError(
                f"{self.__name__} must return a frame or None for each of its tables "
                f"({', '.join(tables)}), but it returned {len(results)}."
            )
        return results


def _check_function(function: Any) -> None:
    if not callable(function) or isinstance(function, type):
        refuse("what @stream_publisher decorates", function, "a function")
    is_deferred = (
        inspect.iscoroutinefunction,
        inspect.isgeneratorfunction,
        inspect.isasyncgenfunction,
    )
    if any(test(function) for test in is_deferred):
        raise ArgumentError("a publisher must return its frames. Remove async and yield.")
    try:
        inspect.signature(function).bind([])
    except TypeError as error:
        raise ArgumentError(
            f"a publisher is called with one argument, the batch's list of frames ({error}). "
            "Give it that parameter, and any others a default."
        ) from None


def stream_publisher(
    *,
    source: StreamSource,
    output_tables: Names,
    flush_interval_mins: float | None = None,
    mode: Literal["append", "replace"] = "append",
    partition_by: Names | None = None,
    event_time: str | None = None,
    max_age: Span | None = None,
) -> Callable[[Callable[_Parameters, _Result]], Publisher[_Parameters, _Result]]:
    """Make a pipeline of a function, which turns each batch of a topic into table versions.

    The function is given a list of Polars frames, with the ``_sm_*`` columns. It returns a frame
    (Polars, lazy or not, pandas or Arrow) or None; for several tables, a tuple or a dict of those.
    It may be given the same messages again after a failure, but what it returns for them is stored
    once. An exception commits nothing, and the third on one batch stops the pipeline.

    Parameters
    ----------
    source
        The topic, its format and its rollover.
    output_tables
        A name without a namespace goes to the collection's, or else to "default".
    flush_interval_mins
        The longest that a message waits. The source's thresholds may end a batch sooner.
    mode
        "append" adds the rows to the table. With "replace", each version holds just that batch's.
    partition_by, event_time, max_age
        As in `StreamClient.land`.

    Examples
    --------
    >>> @stream_publisher(source=StreamSource("orders", profile="prod"), output_tables=["large"])
    ... def large_orders(frames):
    ...     return concat(frames).filter(pl.col("amount") > 100)
    """
    if not isinstance(source, StreamSource):
        refuse("source", source, "a StreamSource, whose connection the function cannot see")
    tables = names("output_tables", output_tables, "a table's name")
    if not tables:
        raise ArgumentError("output_tables is empty. Name a table.")
    options = source._options.copy()
    options["rollover_seconds"] = earliest_seconds(
        ("flush_interval_mins", flush_interval_mins, dt.timedelta(minutes=1)),
        ("rollover_seconds", options.get("rollover_seconds"), dt.timedelta(seconds=1)),
    )
    options["partition_by"] = names("partition_by", partition_by)
    options["event_time"] = event_time
    options["max_age"] = max_age
    replaces = choice("mode", mode, "append", "replace") == "replace"
    return lambda function: Publisher(
        function, source=source, tables=tuple(tables), options=options, replaces=replaces
    )
