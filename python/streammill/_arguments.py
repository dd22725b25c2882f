"""Turns what people pass in Python into what the engine takes, which then checks the values."""

import datetime as dt
import difflib
import json
import numbers
import operator
import os
from collections.abc import Collection, Iterable, Mapping
from types import UnionType
from typing import Any, Literal, NoReturn, TypeAlias, TypedDict, TypeVar

from streammill import _core
from streammill._notices import warn
from streammill.errors import ArgumentError

Offset: TypeAlias = (
    Literal["latest", "earliest"] | Mapping[int, int | str] | Mapping[str, int | str]
)
OnGap: TypeAlias = Literal["fail", "skip"]
Partitions: TypeAlias = int | str | Iterable[int | str]
Time: TypeAlias = str | int | dt.datetime | dt.date | dt.timedelta
Seconds: TypeAlias = float | dt.timedelta
Format: TypeAlias = Literal["auto", "json", "avro", "protobuf", "text", "bytes"]
# Text, a file, the JSON as Python has it, an Arrow schema, or a generated Protobuf class.
Schema: TypeAlias = object

_Chosen = TypeVar("_Chosen")


class Selection(TypedDict, total=False):
    """The keywords that all readers share. `StreamClient.read` describes them."""

    offset: Offset
    since: Time | None
    until: Time | None
    partitions: Partitions | None
    columns: str | Iterable[str] | None
    where: str | None
    format: Format
    key_format: Format
    schema: Schema | None
    key_schema: Schema | None
    message: str | None
    key_message: str | None
    max_memory: int | str | None
    timeout: Seconds | None
    progress: bool | None


def refuse(name: str, value: object, wanted: str) -> NoReturn:
    raise ArgumentError(f"{name} must be {wanted}, not {type(value).__name__}.")


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        refuse(name, value, "a string")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise ArgumentError(f"{name} is not valid Unicode. Check where it came from.") from None
    return value


def optional_text(name: str, value: object) -> str | None:
    return None if value is None else text(name, value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        refuse(name, value, "True or False")
    return value


def choice(name: str, value: _Chosen, *allowed: object) -> _Chosen:
    if not isinstance(value, str | None) or value not in allowed:
        *others, last = map(repr, allowed)
        raise ArgumentError(f"{name} is {value!r}, but must be {', '.join(others)} or {last}.")
    return value


def check_keywords(given: Iterable[Any], known: Collection[str], lack: str | None = None) -> None:
    """`lack` begins the error, for names that are not the keywords of a call."""
    for name in given:
        if name in known:
            continue
        if near := difflib.get_close_matches(str(name), known, 1):
            remedy = f"Did you mean {near[0]}?"
        else:
            remedy = f"It has {', '.join(known)}." if lack else "See help() for those that it has."
        raise ArgumentError(f"{lack or 'this call has no keyword'} {name}. {remedy}")


def integer(name: str, value: Any, wanted: str = "a whole number", bits: int = 64) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        refuse(name, value, wanted)
    try:
        number = operator.index(value)
    except TypeError:  # NumPy counts its timedelta64 among the integers.
        refuse(name, value, wanted)
    if number.bit_length() >= bits:
        raise ArgumentError(f"{name} is {number}, which is too large. It must be {wanted}.")
    return number


def seconds(value: object) -> float | None:
    if value is None:
        return None
    if isinstance(value, dt.timedelta):
        return value.total_seconds()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        refuse("timeout", value, "a number of seconds or None")
    return float(value)


def moment(name: str, value: object) -> str | None:
    if value is None:
        return None
    if isinstance(value, str):
        return text(name, value)
    if isinstance(value, dt.timedelta):
        return f"{value.total_seconds():.3f}s"
    if isinstance(value, dt.datetime) and value.tzinfo is None and _local_offset():
        warn(f"{name} has no time zone, so it is taken as UTC, not local time. Give it one.")
    if isinstance(value, dt.date):
        return value.isoformat()
    wanted = "a string such as '10m', a datetime, a timedelta or whole milliseconds since 1970"
    return str(integer(name, value, wanted))


def _local_offset() -> dt.timedelta | None:
    return dt.datetime.now(dt.UTC).astimezone().utcoffset()


def offset_text(value: object) -> str:
    if isinstance(value, str):
        return text("offset", value)
    if not isinstance(value, Mapping):
        refuse("offset", value, "'latest', 'earliest' or a dict such as {0: 1500}")
    if not value:
        raise ArgumentError("offset is an empty dict. Name a partition, or give 'earliest'.")
    return ",".join(
        f"{_partition('a partition in offset', partition)}:"
        f"{start if isinstance(start, str) else integer('an offset', start)}"
        for partition, start in value.items()
    )


def _several(name: str, value: object, single: type | UnionType) -> list[Any]:
    if isinstance(value, single):
        return [value]
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        refuse(name, value, "a list")
    return list(value)


def _partition(name: str, value: object) -> str:
    return text(name, value) if isinstance(value, str) else str(integer(name, value, bits=32))


def _partitions(value: object) -> list[str] | None:
    if value is None:
        return None
    given = _several("partitions", value, numbers.Integral | str)
    return [_partition("a partition", each) for each in given]


def names(name: str, value: object, noun: str = "a column") -> list[str] | None:
    if value is None:
        return None
    return [text(noun, each) for each in _several(name, value, str)]


def size(name: str, value: object) -> str | None:
    if value is None:
        return None
    if isinstance(value, str):
        return text(name, value)
    return str(integer(name, value, "a number of bytes or a string such as '4GB'"))


def _descriptor_set(file: Any) -> bytes:
    """A generated class's file, after all that it imports."""
    from google.protobuf.descriptor_pb2 import FileDescriptorSet

    files = FileDescriptorSet()

    def add(each: Any) -> None:
        if all(known.name != each.name for known in files.file):
            for dependency in each.dependencies:
                add(dependency)
            files.file.add().ParseFromString(each.serialized_pb)

    add(file)
    return bytes(files.SerializeToString())


def given_schema(prefix: str, value: Any, message: str | None) -> _core.GivenSchema:
    """From the keywords `schema` and `message`, each after `prefix`."""
    name, form = f"{prefix}schema", _core.SchemaForm
    chosen = optional_text(f"{prefix}message", message) or ""
    if value is None:
        return _core.GivenSchema(form.none, b"", chosen)
    if isinstance(value, str):
        return _core.GivenSchema(form.text_or_file, text(name, value).encode(), chosen)
    if isinstance(value, os.PathLike):
        return _core.GivenSchema(form.file, os.fsencode(value), chosen)
    if isinstance(value, bytes):
        return _core.GivenSchema(form.content, value, chosen)
    if hasattr(value, "__arrow_c_schema__"):
        return _core.GivenSchema(form.columns, value.__arrow_c_schema__(), chosen)
    if hasattr(kind := getattr(value, "DESCRIPTOR", None), "full_name") and kind is not None:
        return _core.GivenSchema(form.content, _descriptor_set(kind.file), chosen or kind.full_name)
    if isinstance(value, dict | list):
        try:
            return _core.GivenSchema(form.content, json.dumps(value).encode(), chosen)
        except (TypeError, ValueError) as error:
            raise ArgumentError(f"{name} is not JSON ({error}). Give plain values.") from None
    refuse(name, value, "text, a file, a dict, an Arrow schema or a Protobuf class")


def read_options(topic: str, limit: int | None, selection: Selection) -> _core.ReadOptions:
    check_keywords(selection, Selection.__optional_keys__)
    options = _core.ReadOptions(
        topic=text("topic", topic),
        limit=None if limit is None else integer("limit", limit, "a whole number or None"),
        offset=offset_text(selection.get("offset", "latest")),
        since=moment("since", selection.get("since")),
        until=moment("until", selection.get("until")),
        partitions=_partitions(selection.get("partitions")),
        columns=names("columns", selection.get("columns")),
        where=optional_text("where", selection.get("where")),
        format=text("format", selection.get("format", "auto")),
        key_format=text("key_format", selection.get("key_format", "auto")),
        max_memory=size("max_memory", selection.get("max_memory")),
    )
    options.set_schemas(
        given_schema("", selection.get("schema"), selection.get("message")),
        given_schema("key_", selection.get("key_schema"), selection.get("key_message")),
    )
    return options
