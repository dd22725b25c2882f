"""The keywords of landing, and the engine's spec that they come down to."""

import datetime as dt
import numbers
import threading
from collections.abc import Iterable
from typing import Literal, TypeAlias, TypedDict

from streammill._arguments import (
    Format,
    Partitions,
    Schema,
    Seconds,
    Time,
    refuse,
)
from streammill.errors import ArgumentError

Cdc: TypeAlias = Literal["append", "upsert", "debezium"]
Span: TypeAlias = str | dt.timedelta
Names: TypeAlias = str | Iterable[str]


class RunOptions(TypedDict, total=False):
    """What may differ between runs of one pipeline. `StreamClient.land` describes them."""

    until: Literal["end"] | None
    since: Time | None
    partitions: Partitions | None
    on_gap: Literal["raise", "skip"]
    rebuild: bool
    max_reject_share: float | None
    timeout: Seconds | None
    progress: bool | None
    stop: threading.Event | None


class LandOptions(RunOptions, total=False):
    """All the keywords of `StreamClient.land`."""

    cdc: Cdc
    primary_key: Names | None
    partition_by: Names | None
    event_time: str | None
    max_lateness: Span | None
    max_age: Span | None
    rollover_seconds: Seconds | None
    rollover_bytes: int | str | None
    rollover_messages: int | None
    group_id: str | None
    unavailable_value: str | None
    format: Format
    key_format: Format
    schema: Schema | None
    key_schema: Schema | None
    message: str | None
    key_message: str | None
    columns: Names | None


def positive(name: str, value: object, unit: dt.timedelta | None = None) -> float:
    """A number above 0. With a `unit`, a timedelta will do."""
    if unit is not None and isinstance(value, dt.timedelta):
        value = value / unit
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        refuse(name, value, "a number")
    if not float(value) > 0:
        raise ArgumentError(f"{name} is {value}, but must be more than 0.")
    return float(value)
