"""A pandas frame as an Arrow table that means the same."""

import base64
import datetime as dt
import decimal
import enum
import json
import math
import uuid
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from streammill._notices import warn
from streammill.errors import ArgumentError

_JSON_TEXT = {"streammill.json": "true"}

# What pandas calls an object column that Arrow converts without changing any value. Arrow would
# turn 1 beside 2.5 into 1.0, a datetime after a date into a date, and add keys to dicts.
_UNIFORM = {"string", "bytes", "integer", "floating", "boolean", "empty", "time"}


def from_pandas(frame: pd.DataFrame) -> pa.Table:
    columns = [*_index_columns(frame), *frame.items()]
    fields, arrays = [], []
    for label, column in columns:
        name = "_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)
        array, is_json = _to_array(name, column)
        fields.append(pa.field(name, array.type, metadata=_JSON_TEXT if is_json else None))
        arrays.append(array)
    if not arrays and len(frame):
        raise ArgumentError("the frame has rows but no columns. Give it some.")
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def _index_columns(frame: pd.DataFrame) -> list[tuple[Any, Any]]:
    """The named levels, as a group-by leaves them. Unnamed integers only number the rows."""
    columns = []
    for position, name in enumerate(frame.index.names):
        level = frame.index.get_level_values(position)
        if name is None:
            if len(level) and not pd.api.types.is_integer_dtype(level):
                warn(
                    "The frame's index has no name, so it was not written. To send it, "
                    "name it with rename_axis() or call reset_index()."
                )
        elif name not in frame.columns:
            columns.append((name, pd.Series(level)))
        elif not pd.Index(frame[name]).equals(level):
            raise ArgumentError(f"the index and a column are both named {name!r}. Rename one.")
    return columns


def _to_array(name: str, column: Any) -> tuple[Any, bool]:
    """The values, and whether they are JSON text."""
    if _converts_faithfully(column):
        try:
            return pa.array(column, from_pandas=True), False
        except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
            pass  # Such as an integer beyond 64 bits. Each value is spelled below.
    cells = []
    for row, value in enumerate(column):
        try:
            cells.append(None if _is_missing(value) else _to_json(value))
        except (TypeError, RecursionError) as error:
            cause = error if isinstance(error, TypeError) else "a value that contains itself"
            raise ArgumentError(
                f"row {row} of column {name!r} holds {cause}, which has no JSON form. "
                "Convert it first. Nothing was written."
            ) from None
    return pa.array(cells, pa.large_string()), True


def _converts_faithfully(column: Any) -> bool:
    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    if isinstance(values.dtype, pd.PeriodDtype | pd.IntervalDtype):
        return False
    return bool(values.dtype != object or pd.api.types.infer_dtype(values) in _UNIFORM)


def _is_missing(value: Any) -> bool:
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or (pd.api.types.is_scalar(value) and bool(pd.isna(value)))


def _to_json(value: Any) -> str:
    """The engine then checks the text, and gives NaN and Infinity their usual forms."""
    try:
        return _dump(value)
    except (TypeError, ValueError):
        return _spell(value)


def _spell(value: Any) -> str:
    """For what the json module cannot spell exactly: decimals, and keys of other types."""
    if isinstance(value, decimal.Decimal):
        return format(value, "f") if value.is_finite() else _dump(float(value))
    if isinstance(value, Mapping):
        members = (f"{_name(key)}:{_to_json(item)}" for key, item in value.items())
        return "{" + ",".join(members) + "}"
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return "[" + ",".join(map(_to_json, value)) + "]"
    return _dump(value)


def _name(key: Any) -> str:
    spelled = _to_json(key)
    return spelled if spelled.startswith('"') else _dump(spelled)


def _plain(value: Any) -> Any:
    """Something that the json module can spell, in the forms that typed columns have."""
    if _is_missing(value):
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = pd.Timestamp(value) if isinstance(value, np.datetime64) else pd.Timedelta(value)
    for kinds, convert in _CONVERSIONS:
        if isinstance(value, kinds):
            return convert(value)
    raise TypeError(f"a {type(value).__name__}")


def _timestamp(value: dt.datetime) -> str:
    if value.tzinfo is not None:
        return _timestamp(value.astimezone(dt.UTC).replace(tzinfo=None)) + "Z"
    return value.isoformat(timespec="auto" if getattr(value, "nanosecond", 0) else "microseconds")


def _duration(value: dt.timedelta) -> str:
    seconds, rest = divmod(abs(value), dt.timedelta(seconds=1))
    nanoseconds = f"{part:03}" if (part := getattr(rest, "nanoseconds", 0)) else ""
    sign = "-" if value < dt.timedelta(0) else ""
    return f"{sign}PT{seconds}.{rest.microseconds:06}{nanoseconds}S"


_CONVERSIONS: list[tuple[Any, Any]] = [
    (np.bool_, bool),
    (np.integer, int),
    (np.floating, lambda number: float(str(number))),
    (dt.datetime, _timestamp),
    (dt.date, dt.date.isoformat),
    (dt.time, lambda time: time.isoformat(timespec="microseconds")),
    (dt.timedelta, _duration),
    (bytes | bytearray | memoryview, lambda data: base64.b64encode(data).decode()),
    (uuid.UUID | pd.Period | pd.Interval, str),
    (enum.Enum, lambda member: member.value),
]

_dump = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, default=_plain).encode
