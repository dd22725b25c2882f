"""Runs a publisher on made-up messages, with no broker, table or home folder."""

from __future__ import annotations

import datetime as dt
import time
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from streammill import _core
from streammill._arguments import Schema, integer, refuse, text
from streammill._notices import warn
from streammill._publishers import Publisher

if TYPE_CHECKING:
    import polars as pl

__all__ = ["Message", "Published", "Reject", "run_publisher"]

Content: TypeAlias = Mapping[str, Any] | str | bytes | None


@dataclass(frozen=True)
class Message:
    """A value, with what else a message has.

    Parameters
    ----------
    value, key
        Text or bytes as they are in the topic, None, or a dict. A dict becomes JSON, or as a
        value, Avro or Protobuf if the source has such a schema.
    timestamp
        A datetime (UTC if it has no zone), or milliseconds since 1970. By default, now.
    """

    value: Content
    _: KW_ONLY
    key: Content = None
    headers: Mapping[str, str | bytes | None] | None = None
    timestamp: dt.datetime | int | None = None
    partition: int = 0


class Reject(NamedTuple):
    """A message that would go to the table of rejects, and its place in the list."""

    number: int
    reason: str


class Published(NamedTuple):
    """What `run_publisher` returns: a Polars frame or None for each table, and the rejects."""

    outputs: dict[str, pl.DataFrame | None]
    rejects: list[Reject]


def run_publisher(
    publisher: Publisher[Any, Any],
    messages: Iterable[Message | Content],
    *,
    schema: Schema | None = None,
) -> Published:
    """Decode messages as a pipeline would, and pass them to a publisher as one batch.

    What the function raises is raised here. It is not called if every message is a reject.

    Parameters
    ----------
    publisher
        A function under `stream_publisher`.
    messages
        Each is a `Message`, or just its value.
    schema
        In place of the source's, as for one that relies on a registry. With none, values are JSON.

    Examples
    --------
    >>> outputs, rejects = run_publisher(large_orders, [{"amount": 250}, {"amount": 5}, "{oops"])
    >>> outputs["large"]["amount"].to_list(), rejects[0].number
    ([250], 2)
    """
    import polars as pl

    if not isinstance(publisher, Publisher):
        refuse("publisher", publisher, "a function under @stream_publisher")
    if isinstance(messages, Mapping | str | bytes) or not isinstance(messages, Iterable):
        refuse("messages", messages, "a list")
    pipeline = publisher._pipeline
    options: Any = pipeline.options.copy()
    if schema is not None:
        options["schema"] = schema
    for prefix in ("", "key_"):
        if options[f"{prefix}schema"] is None and options[f"{prefix}format"] in {
            "avro",
            "protobuf",
        }:
            options[f"{prefix}format"] = "auto"
    given = [_to_engine(each if isinstance(each, Message) else Message(each)) for each in messages]
    rows, reasons, warnings = pipeline.spec(None, options).decode(given)
    for warning in warnings:
        warn(warning)
    outputs: dict[str, pl.DataFrame | None] = dict.fromkeys(pipeline.tables)
    if rows is not None:
        for name, table in zip(pipeline.tables, publisher._outputs(rows), strict=True):
            outputs[name] = None if table is None else pl.DataFrame(table)
    return Published(outputs, [Reject(*each) for each in reasons.items()])


def _to_engine(message: Message) -> _core.TrialMessage:
    headers = (message.headers or {}).items()
    return (
        _to_bytes("a message's value", message.value),
        isinstance(message.value, Mapping),
        _to_bytes("a message's key", message.key),
        [(text("a header's name", name), _to_bytes("a header", value)) for name, value in headers],
        _milliseconds(message.timestamp),
        integer("partition", message.partition, bits=32),
    )


def _to_bytes(name: str, content: object) -> bytes | None:
    if isinstance(content, Mapping):
        import polars as pl

        from streammill._from_pandas import _simplify

        # As `write` spells times, decimals and bytes.
        content = pl.DataFrame(_core.spell_objects(name, [dict(content)], _simplify)).item()
    if isinstance(content, str):
        return text(name, content).encode()
    if not isinstance(content, bytes | None):
        refuse(name, content, "a dict, text, bytes or None")
    return content


def _milliseconds(timestamp: dt.datetime | int | None) -> int:
    if timestamp is None:
        return time.time_ns() // 1_000_000
    if isinstance(timestamp, dt.datetime):
        return round(timestamp.replace(tzinfo=timestamp.tzinfo or dt.UTC).timestamp() * 1000)
    return integer("timestamp", timestamp, "a datetime or whole milliseconds since 1970")
