"""The keywords of landing, and the engine's spec that they come down to."""

import datetime as dt
import numbers
import threading
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, cast

from streammill import _core
from streammill._arguments import (
    Format,
    OnGap,
    Partitions,
    Schema,
    Seconds,
    Selection,
    Time,
    choice,
    given_schema,
    integer,
    names,
    optional_text,
    read_options,
    refuse,
    size,
    text,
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
    on_gap: OnGap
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


def _span(name: str, value: object) -> str | None:
    if isinstance(value, dt.timedelta):
        return f"{value.total_seconds():.3f}s"
    if not isinstance(value, str | None):
        refuse(name, value, "a string such as '5m', or a timedelta")
    return optional_text(name, value)


def _set_rollover(spec: _core.PipelineSpec, options: LandOptions) -> None:
    age, count = options.get("rollover_seconds"), options.get("rollover_messages")
    spec.set_rollover(
        None if age is None else positive("rollover_seconds", age, dt.timedelta(seconds=1)),
        size("rollover_bytes", options.get("rollover_bytes")),
        None if count is None else integer("rollover_messages", count),
    )


def pipeline_spec(
    topic: str, tables: Sequence[str], home: str | None, options: LandOptions
) -> _core.PipelineSpec:
    """A table's name that has no namespace goes to `home`. The spec is yet to be validated."""
    shared = Selection.__optional_keys__ - {"until"}
    selection: dict[str, Any] = {name: value for name, value in options.items() if name in shared}
    spec = _core.PipelineSpec(
        read_options(topic, None, cast("Selection", selection)),
        [text("a table's name", table) for table in tables],
        home,
        text("cdc", options.get("cdc", "append")),
        _span("max_lateness", options.get("max_lateness")),
        _span("max_age", options.get("max_age")),
    )
    spec.until_end = choice("until", options.get("until"), None, "end") == "end"
    spec.skips_gaps = choice("on_gap", options.get("on_gap", "fail"), "fail", "skip") == "skip"
    spec.rebuilds = bool(options.get("rebuild"))
    spec.primary_key = names("primary_key", options.get("primary_key")) or []
    spec.partition_by = names("partition_by", options.get("partition_by")) or []
    spec.event_time = optional_text("event_time", options.get("event_time")) or ""
    spec.group_id = optional_text("group_id", options.get("group_id")) or ""
    if (placeholder := options.get("unavailable_value")) is not None:
        spec.unavailable_value = text("unavailable_value", placeholder)
    if (share := options.get("max_reject_share")) is not None:
        if isinstance(share, bool) or not isinstance(share, numbers.Real):
            refuse("max_reject_share", share, "a number from 0 to 1")
        spec.max_reject_share = float(share)
    _set_rollover(spec, options)
    return spec


def keep_for_replay(spec: _core.PipelineSpec, target: str, options: LandOptions) -> None:
    spec.set_replay(
        target,
        given_schema("", options.get("schema"), options.get("message")),
        given_schema("key_", options.get("key_schema"), options.get("key_message")),
    )
