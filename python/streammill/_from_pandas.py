"""A pandas frame as an Arrow table that means the same."""

import base64
import contextlib
import datetime as dt
import decimal
import enum
import uuid
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from streammill import _core
from streammill._notices import warn
from streammill.errors import ArgumentError

# What pandas calls an object column that Arrow converts without changing any value. Arrow would
# turn 1 beside 2.5 into 1.0, a datetime after a date into a date, and add keys to dicts.
_UNIFORM = {"string", "bytes", "integer", "floating", "boolean", "empty", "time"}


def from_pandas(frame: pd.DataFrame, keep_types: bool) -> pa.Table:
    """With `keep_types`, as for a schema, objects get Arrow's types where those change no value."""
    columns = [*_index_columns(frame), *frame.items()]
    fields, arrays = [], []
    for label, column in columns:
        name = "_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)
        field, array = _to_arrow(name, column, keep_types)
        fields.append(field)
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


def _to_arrow(name: str, column: Any, keep_types: bool) -> tuple[Any, Any]:
    """A field and its values."""
    if _converts_faithfully(column):
        # What fails, such as an integer beyond 64 bits, is spelled or refused below.
        with contextlib.suppress(pa.ArrowException, OverflowError, TypeError, UnicodeError):
            array = pa.array(column, from_pandas=True)
            return pa.field(name, array.type), array
    if keep_types and (array := _typed_objects(name, column)) is not None:
        return pa.field(name, array.type), array
    spelled = pa.table(_core.spell_objects(name, column.tolist(), _simplify))
    return spelled.field(0), spelled.column(0)


def _converts_faithfully(column: Any) -> bool:
    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    if isinstance(values.dtype, pd.PeriodDtype | pd.IntervalDtype):
        return False
    return bool(values.dtype != object or pd.api.types.infer_dtype(values) in _UNIFORM)


def _typed_objects(name: str, column: Any) -> Any:
    """Arrow's array of a column of objects, or None if JSON text would be truer to them."""
    values = [None if pd.api.types.is_scalar(v) and pd.isna(v) else v for v in column.tolist()]
    values = _as_plain(values)
    # As JSON, bytes could not be told from text.
    has_bytes = _holds_bytes(values)
    with contextlib.suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
        array = pa.array(values)
        if _is_same(values, array.to_pylist(), may_add_keys=has_bytes):
            if pa.types.is_decimal128(array.type):  # Room for the values of later writes.
                return array.cast(pa.decimal128(38, array.type.scale))
            return array
    if has_bytes:
        raise ArgumentError(
            f"column {name!r} mixes bytes with other types, which a schema could not tell apart. "
            "Give it one Arrow type. Nothing was written."
        )
    return None


def _as_plain(value: Any) -> Any:
    """Arrow would make bytes of UUIDs. Lists that came through Arrow or Polars are NumPy's."""
    if isinstance(value, np.ndarray) and value.ndim > 0:
        # tolist() would make integers of nanosecond times.
        value = list(value) if value.dtype.kind in "mM" else value.tolist()
    if isinstance(value, dict):
        return {key: _as_plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_as_plain(each) for each in value]
    return str(value) if isinstance(value, uuid.UUID) else value


def _holds_bytes(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(map(_holds_bytes, value.values()))
    if isinstance(value, list):
        return any(map(_holds_bytes, value))
    return isinstance(value, bytes | bytearray | memoryview)


def _is_same(given: Any, kept: Any, may_add_keys: bool) -> bool:
    if isinstance(given, dict) and isinstance(kept, dict):
        return (may_add_keys or len(given) == len(kept)) and all(
            _is_same(value, kept.get(key), may_add_keys) for key, value in given.items()
        )
    if isinstance(given, list) and isinstance(kept, list):
        return all(_is_same(*pair, may_add_keys) for pair in zip(given, kept, strict=True))
    if isinstance(given, float) or isinstance(kept, float):
        return isinstance(given, float) and str(float(given)) == str(kept)
    return bool(given == kept) and isinstance(given, bool) == isinstance(kept, bool)


def _simplify(value: Any) -> Any:
    """One of JSON's types, or bytes of JSON text, in the form that a typed column would give."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    for kinds, convert in _CONVERSIONS:
        if isinstance(value, kinds):
            return convert(value)
    return NotImplemented


def _decimal(value: decimal.Decimal) -> bytes | float:
    return format(value, "f").encode() if value.is_finite() else float(value)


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
    (decimal.Decimal, _decimal),
    (dt.datetime, _timestamp),
    (dt.date, dt.date.isoformat),
    (dt.time, lambda time: time.isoformat(timespec="microseconds")),
    (dt.timedelta, _duration),
    (np.datetime64, pd.Timestamp),
    (np.timedelta64, pd.Timedelta),
    (enum.Enum, lambda member: member.value),
    (np.bool_, bool),
    (int | np.integer, int),
    (float | np.floating, lambda number: float(str(number))),
    (str | uuid.UUID | pd.Period | pd.Interval, str),
    (bytes | bytearray | memoryview, lambda data: base64.b64encode(data).decode()),
    (Mapping, dict),
    (list | tuple | set | frozenset | np.ndarray, list),
]
