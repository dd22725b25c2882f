"""The data source and its readers. Spark calls them in Python processes of its own."""

import contextlib
import dataclasses
import time
from collections.abc import Iterator
from typing import Any, TypeAlias

import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql.datasource import (
    DataSource,
    DataSourceReader,
    DataSourceStreamReader,
    InputPartition,
)
from pyspark.sql.types import StructType

from streammill import _core
from streammill._spark.columns import from_spark, to_spark
from streammill._spark.options import Ends, Request
from streammill._spark.reports import Report, Reporter
from streammill.errors import ArgumentError, ConfigError

# Spark stores these in its checkpoint, so they are a format that must last. `at` is a bookmark.
# `first` is the one where the query began: Spark asks for that anew after each restart.
Offset: TypeAlias = dict[str, Any]

# Spark asks an idle stream a hundred times a second.
_IDLE_SECONDS = 0.5
_RENEWAL_SECONDS = 600


@dataclasses.dataclass
class Task(InputPartition):
    # None if it has only the driver's warnings to pass on.
    ends: Ends | None
    warnings: list[str] = dataclasses.field(default_factory=list)


class _Tasks:
    """What both readers do: cut a stretch on the driver, and read a piece on an executor."""

    def __init__(self, request: Request, schema: StructType, reporter: Reporter) -> None:
        self._request = request
        self._columns = from_spark(schema)
        self._reporter = reporter

    def plan(self, ends: Ends, warnings: list[str]) -> list[Task]:
        request = self._request
        parts, gaps = request.connection.client().divide(
            ends, request.task_messages, request.skips_gaps, request.timeout
        )
        tasks = [Task(part) for part in parts] or [Task(None)]
        tasks[0].warnings = warnings + gaps
        return tasks

    def run(self, task: Task) -> Iterator[pa.RecordBatch]:
        for warning in task.warnings:
            self._reporter.tell(Report(warning))
        if task.ends is None:
            return
        stream = self._open(task.ends)
        try:
            while (rows := stream.next()) is not None:
                yield from pa.RecordBatchReader.from_stream(rows)
        finally:
            # Spark leaves a task early when it has enough rows to show.
            self._report(stream)

    def _open(self, ends: Ends) -> _core.StretchStream:
        request = self._request
        try:
            return request.connection.client().read_stretch(
                request.read_options(), ends, self._columns, request.skips_gaps, request.timeout
            )
        except ConfigError as error:
            raise ConfigError(
                f"on this executor: {error} Spark carries no secret or file of a profile. Set "
                "STREAMMILL_URL and STREAMMILL_TOKEN on the workers, or save the profile on each, "
                "or have it take its secrets from their environment with env:NAME."
            ) from None

    def _report(self, stream: _core.StretchStream) -> None:
        for gap in stream.gaps():
            self._reporter.tell(Report(gap))
        for column, what, (rows, first) in [
            ("_sm_error", "could not be decoded", stream.undecoded()),
            ("_sm_rescued", "have values that the columns do not fit", stream.rescued()),
        ]:
            if rows:
                text = (
                    f"Messages of {self._request.topic!r} {what} (see {column}): {rows:,} in one "
                    f"task, whose first is at {first}."
                )
                self._reporter.tell(Report(text, f"{self._request.connection.read_id} {column}"))


class BatchReader(DataSourceReader):
    def __init__(self, tasks: _Tasks, ends: Ends, warnings: list[str]) -> None:
        self._tasks = tasks
        self._ends = ends
        self._warnings = warnings

    def partitions(self) -> list[Task]:
        return self._tasks.plan(self._ends, self._warnings)

    def read(self, partition: Any) -> Iterator[pa.RecordBatch]:
        return self._tasks.run(partition)


class StreamReader(DataSourceStreamReader):
    def __init__(self, request: Request, tasks: _Tasks, warnings: list[str]) -> None:
        self._request = request
        self._tasks = tasks
        self._warnings = warnings
        self._last: Offset = {"at": request.ends[0], "first": request.ends[0]}
        self._moved = self._found_idle = float("-inf")
        self._planned: tuple[Ends, list[Task]] | None = None

    def initialOffset(self) -> Offset:  # noqa: N802
        return {}

    def latestOffset(self) -> Offset:  # noqa: N802
        request = self._request
        time.sleep(max(self._found_idle + _IDLE_SECONDS - time.monotonic(), 0))
        now = time.monotonic()
        renews = now - self._moved > _RENEWAL_SECONDS
        end, gaps = request.connection.client().next_end(
            request.read_options(), self._last["at"], renews, request.skips_gaps, request.timeout
        )
        if renews or end != self._last["at"]:
            self._moved = now
        if end == self._last["at"]:
            self._found_idle = now
        else:
            self._last = {"at": end, "first": self._last["first"]}
            self._last |= {"gaps": gaps} if gaps else {}
        return self._last

    def partitions(self, start: Offset, end: Offset) -> list[Task]:
        if start == end:  # This is how a restarted query says where its checkpoint is.
            self._last = end or self._last
            return []
        ends = (start["at"] if start else end["first"], end["at"])
        if self._planned is None or self._planned[0] != ends:  # Spark asks several times.
            tasks = self._tasks.plan(ends, self._warnings)
            # Planning names a gap again, unless its topic or its partition has gone.
            tasks[0].warnings += [
                gap for gap in end.get("gaps", []) if gap not in tasks[0].warnings
            ]
            self._planned, self._warnings = (ends, tasks), []
        return self._planned[1]

    def read(self, partition: Any) -> Iterator[pa.RecordBatch]:
        return self._tasks.run(partition)


class Source(DataSource):
    """Made once for a DataFrame, so all its actions read the same messages."""

    reporter = Reporter()

    def __init__(self, options: dict[str, str]) -> None:
        super().__init__(options)
        self._request = Request.of(options)
        self._warnings: list[str] = []

    @classmethod
    def name(cls) -> str:
        return "streammill"

    def schema(self) -> StructType:
        request = self._request
        columns, self._warnings = request.connection.client().sample_columns(
            request.read_options(request.sample), request.timeout
        )
        return to_spark(columns)

    def reader(self, schema: StructType) -> BatchReader:
        request = self._request
        if request.selection["offset"].strip().lower() == "latest":  # type: ignore[union-attr]
            raise ArgumentError(
                "a batch read has nothing after offset 'latest'. Give since, or use readStream."
            )
        return BatchReader(_Tasks(request, schema, self.reporter), request.ends, self._warnings)

    def streamReader(self, schema: StructType) -> StreamReader:  # noqa: N802
        if "until" in self._request.selection:
            raise ArgumentError("a stream has no end. Leave out until, or use spark.read.")
        # It has chosen the start. As a filter, a restart's "1h" would drop the backlog.
        request = dataclasses.replace(
            self._request, selection=self._request.selection | {"since": None}
        )
        return StreamReader(request, _Tasks(request, schema, self.reporter), self._warnings)


@contextlib.contextmanager
def _active(spark: SparkSession) -> Iterator[None]:
    """Spark refuses a session any name that the thread's active session has."""
    if not isinstance(spark, SparkSession):  # One of Spark Connect, which has no JVM.
        yield
        return
    sessions = spark._jvm.org.apache.spark.sql.SparkSession  # type: ignore[union-attr]
    before = sessions.getActiveSession()
    sessions.setActiveSession(spark._jsparkSession)
    try:
        yield
    finally:
        if before.isDefined():
            sessions.setActiveSession(before.get())
        else:
            sessions.clearActiveSession()


def register_in(spark: SparkSession) -> None:
    # Spark pickles a class that is made here whole, so its reporter reaches the tasks.
    class StreammillSource(Source):
        reporter = Reporter(spark)

    with _active(spark):
        spark.dataSource.register(StreammillSource)
