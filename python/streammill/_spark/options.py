"""A read's options, checked and fixed on the driver, and the connection that they lead to."""

import ast
import contextlib
import dataclasses
import functools
import json
import math
import os
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self, TypeAlias, cast

from streammill import _core
from streammill._arguments import (
    Selection,
    check_keywords,
    choice,
    moment,
    offset_text,
    read_options,
    refuse,
    seconds,
)
from streammill.errors import ArgumentError, SchemaError

# The bookmarks before and after some messages.
Ends: TypeAlias = tuple[str, str]

# How a backfill pins a read to the ends that its checkpoint names.
FIXED_ENDS = "_ends"

_AS_IN_READ = ["offset", "format", "key_format", "message", "key_message", "max_memory"]
_KNOWN = [
    *["profile", "topic", "since", "until", "partitions", "columns", "schema", "key_schema"],
    *_AS_IN_READ,
    *["sample", "task_messages", "on_gap", "timeout"],
]


@dataclasses.dataclass(frozen=True)
class Connection:
    """What an executor needs to reach the broker. It holds no secret."""

    target: str
    document: str | None
    # A Python worker outlives a read, and the next one must see a profile that has changed.
    read_id: str

    def client(self) -> _core.Client:
        return _client(self)


@functools.lru_cache(maxsize=4)
def _client(connection: Connection) -> _core.Client:
    if connection.document is None:
        return _core.Client(connection.target)
    return _core.Client(_core.UnsavedProfile(connection.document.encode()))


@dataclasses.dataclass(frozen=True)
class Request:
    """All that Spark's processes must agree on. It is pickled for each of them."""

    connection: Connection
    topic: str
    selection: Selection
    ends: Ends
    sample: int | None
    task_messages: int
    skips_gaps: bool
    timeout: float | None

    @classmethod
    def of(cls, options: Mapping[str, str]) -> Self:
        """Fixes the times and the partitions' ends as they are now."""
        check_keywords(options.keys() - {FIXED_ENDS}, _KNOWN, "the format streammill has no option")
        for name in ("profile", "topic"):
            if not options.get(name):
                raise ArgumentError(
                    f'the option {name} is missing. Give .options(profile="NAME", topic="NAME").'
                )
        target, topic = options["profile"], options["topic"]
        sample = None if options.get("sample") == "all" else _count(options, "sample", 2000)
        task_messages = _count(options, "task_messages", 500_000)
        skips_gaps = choice("on_gap", options.get("on_gap", "fail"), "fail", "skip") == "skip"
        timeout = _count(options, "timeout", 0) or None
        selection = _selection(topic, options)
        checked = read_options(topic, None, selection)
        connection = Connection(target, _core.portable_profile(target), uuid.uuid4().hex)
        if FIXED_ENDS in options:
            start, _, end = options[FIXED_ENDS].partition(" ")
        else:
            start, end = connection.client().present_stretch(checked, timeout)
        return cls(
            connection, topic, selection, (start, end), sample, task_messages, skips_gaps, timeout
        )

    def read_options(self, limit: int | None = None) -> _core.ReadOptions:
        return read_options(self.topic, limit, self.selection)


def option_text(name: str, value: object) -> str:
    """A value that `read` would take, as the text that Spark passes on."""
    if name in ("since", "until"):
        return str(moment(name, value))
    if name == "offset":
        return offset_text(value)
    if isinstance(value, str):
        return value
    if name == "timeout":
        return str(math.ceil(seconds(value) or 0))
    if name in ("schema", "key_schema"):
        return _schema_text(name, value)
    if name in ("partitions", "columns") and isinstance(value, Iterable):
        return repr([str(each) for each in value])
    return str(value)


def _schema_text(name: str, value: object) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    with contextlib.suppress(TypeError, ValueError):
        if isinstance(value, bytes):
            return value.decode()
        if isinstance(value, dict | list):
            return json.dumps(value)
    return refuse(name, value, "text, a file or a dict of plain values, as Spark passes only text")


def _count(options: Mapping[str, str], name: str, default: int) -> int:
    if name not in options:
        return default
    given = options[name].strip()
    if not given.isdecimal() or not 0 < int(given) < 2**62:
        raise ArgumentError(f"{name} is {given!r}, but must be a whole number from 1 up.")
    return int(given)


def _items(name: str, given: str) -> list[str]:
    """Spark turns every option into text, a Python list or tuple included."""
    if not given.startswith(("[", "(", "{")):
        return [each.strip() for each in given.split(",")]
    with contextlib.suppress(SyntaxError, TypeError, ValueError):
        if isinstance(items := ast.literal_eval(given), list | tuple):
            return [str(each) for each in items]
    raise ArgumentError(f"{name} is no list. Give one, or separate its items with commas.")


def _selection(topic: str, options: Mapping[str, str]) -> Selection:
    chosen: dict[str, Any] = {"offset": "earliest"}
    chosen |= {name: options[name] for name in _AS_IN_READ if name in options}
    for name in options.keys() & {"since", "until"}:
        chosen[name] = _core.milliseconds_of(options[name], name)
    for name in options.keys() & {"partitions", "columns"}:
        chosen[name] = _items(name, options[name])
    files = {}
    for name in options.keys() & {"schema", "key_schema"}:
        chosen[name] = options[name]
        if os.path.isfile(options[name]):  # noqa: PTH113 (a Path raises for a schema's long text)
            files[name] = Path(options[name]).absolute()
    # Executors lack the driver's files, so a schema goes as its content unless it imports others.
    try:
        contents = {name: file.read_bytes() for name, file in files.items()}
        read_options(topic, None, cast(Selection, chosen | contents))
    except (OSError, SchemaError):
        return cast(Selection, chosen | files)
    return cast(Selection, chosen | contents)
