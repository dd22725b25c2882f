"""A table with a column of each of Iceberg's types, and every way to partition it."""

import datetime as dt
import uuid
from decimal import Decimal

import pyarrow as pa

_MOMENTS = [
    dt.datetime(1969, 12, 31, 23, 59, 59, 999_999, dt.UTC),
    dt.datetime(1970, 1, 1, tzinfo=dt.UTC),
    dt.datetime(2026, 8, 9, 7, 30, 1, 5, dt.UTC),
]


def _decimals(*texts):
    return [Decimal(text) for text in texts]


# Each has three ascending values, which lie on both sides of zero where the type has one.
SCALARS = {
    "flag": (pa.bool_(), [False, False, True]),
    "int": (pa.int32(), [-11, 0, 2**31 - 1]),
    "long": (pa.int64(), [-(2**53) - 1, 9, 2**63 - 1]),
    "float": (pa.float32(), [-1.5, 0.25, 2.0**100]),
    # pyiceberg reads a partition's double as a float.
    "double": (pa.float64(), [-(2.0**100), 0.125, 7.0]),
    "cents": (pa.decimal128(9, 2), _decimals("-1.29", "1.28", "9999999.99")),
    "micros": (pa.decimal128(18, 6), _decimals("-0.000001", "0.000000", "999999999999.999999")),
    "vast": (pa.decimal128(38, 0), _decimals("-129", "255", "9" * 38)),
    "date": (pa.date32(), [each.date() for each in _MOMENTS]),
    "time": (pa.time64("us"), [dt.time(0), dt.time(7, 30), dt.time(23, 59, 59, 999_999)]),
    "local": (pa.timestamp("us"), [each.replace(tzinfo=None) for each in _MOMENTS]),
    "instant": (pa.timestamp("us", "UTC"), _MOMENTS),
    "text": (pa.string(), ["A", "a/b=c " + "é" * 20, "😀" * 20]),
    "bytes": (pa.binary(), [b"\x00", b"\x01" * 20, b"\x7f" + b"\xff" * 20]),
    "fixed": (pa.binary(3), [b"\x00\x00\x01", b"abc", b"\xff\xff\xff"]),
    "uuid": (pa.uuid(), [uuid.UUID(int=each).bytes for each in (1, 2**100, 2**126)]),
}

_POINT = pa.struct({"x": pa.int64(), "tags": pa.list_(pa.string())})
_NESTED = {
    "struct": (_POINT, [{"x": 1, "tags": ["a", None]}, {"x": 2, "tags": []}, {"x": None}]),
    # Not of structs, as pyiceberg reads such a list or map as empty where it is null.
    "list": (pa.list_(pa.list_(pa.int64())), [[[1, None], None], [], [[]]]),
    "map": (pa.map_(pa.string(), pa.list_(pa.int64())), [[("k", [1])], [], [("k", None)]]),
    "odd name, 1.é": (pa.int64(), [1, 2, 3]),
}

_TIMES = ["date", "local", "instant"]
PARTITIONINGS = {
    "none": [],
    "identity": [name for name in SCALARS if name != "fixed"],
    "bucket": [f"bucket(7, {name})" for name in SCALARS if name not in {"flag", "float", "double"}],
    "truncate": [f"truncate(10, {name})" for name in ("int", "long", "cents", "text", "bytes")],
    **{period: [f"{period}({name})" for name in _TIMES] for period in ("year", "month", "day")},
    "nested": ["truncate(2, struct.x)"],
    "hour": ["hour(local)", "hour(instant)"],
}


def every_kind(without=()):
    """Four rows numbered by `id`, of which the last has nulls alone."""
    columns = {
        name: pa.array([*values, None], kind)
        for name, (kind, values) in (SCALARS | _NESTED).items()
        if name not in without
    }
    return pa.table({"id": range(4), **columns})


def by_id(table):
    return sorted(table.to_pylist(), key=lambda row: row["id"])
