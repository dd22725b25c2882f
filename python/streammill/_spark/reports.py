"""Brings the tasks' warnings to the process of the person who runs Spark."""

import logging
import time
from typing import NamedTuple

from pyspark import Accumulator, AccumulatorParam
from pyspark.sql import SparkSession

_log = logging.getLogger("streammill.spark")
_QUIET_SECONDS = 60


class Report(NamedTuple):
    text: str
    # A thousand tasks may all say much the same. One of a kind is shown each minute.
    kind: str | None = None


class _Reports(AccumulatorParam[list[Report]]):
    """Collects in a task. On the driver it logs instead, as each task ends."""

    def __init__(self, shows: bool) -> None:
        self._shows = shows
        self._shown: dict[str, float] = {}

    def __reduce__(self) -> tuple[type["_Reports"], tuple[bool]]:
        return _Reports, (False,)

    def zero(self, value: list[Report]) -> list[Report]:
        return []

    def addInPlace(self, value1: list[Report], value2: list[Report]) -> list[Report]:  # noqa: N802
        if not self._shows:
            return value1 + value2
        now = time.monotonic()
        self._shown = {kind: at for kind, at in self._shown.items() if now - at < _QUIET_SECONDS}
        for text, kind in value2:
            if kind in self._shown:
                continue
            if kind is not None:
                self._shown[kind] = now
            # Not a Python warning: raised as an error, one would end Spark's listening thread.
            _log.warning("%s", text)
        return value1


class Reporter:
    """Without a session, or under Spark Connect, reports stay in the task's own log."""

    def __init__(self, spark: SparkSession | None = None) -> None:
        self._channel: Accumulator[list[Report]] | None = None
        if isinstance(spark, SparkSession):
            self._channel = spark.sparkContext.accumulator([], _Reports(shows=True))

    def tell(self, report: Report) -> None:
        if self._channel is None:
            _log.warning("%s", report.text)
        else:
            self._channel.add([report])
