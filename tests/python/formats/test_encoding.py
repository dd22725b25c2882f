"""Frames as people have them, into fields of other types: exactly, or not at all."""

import datetime as dt
import math
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from support.codecs import from_avro, record

NOON = dt.datetime(2026, 8, 9, 12, 0, 0, 123000, dt.UTC)
ID = uuid.UUID(int=2**127 + 5)
MILLIS = {"type": "long", "logicalType": "timestamp-millis"}
LOCAL = {"type": "long", "logicalType": "local-timestamp-millis"}
DATE = {"type": "int", "logicalType": "date"}
PRICE = {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2}
SIZE = {"type": "enum", "name": "Size", "symbols": ["SMALL", "LARGE"]}
COUNTS = {"type": "map", "values": "long"}
LONGS = {"type": "array", "items": "long"}


def written(codec, cases, make_frame):
    """Each case is a column of two cells, its Avro type, and what fastavro should find."""
    schema = record(**{f"f{i}": kind for i, (_, kind, _) in enumerate(cases)})
    frame = make_frame({f"f{i}": column for i, (column, _, _) in enumerate(cases)})
    rows = [from_avro(schema, payload) for payload in codec.write(frame, schema)]
    return [[row[name] for row in rows] for name in rows[0]], [case[2] for case in cases]


def test_arrow_columns_of_any_storage(codec):
    whole = [pa.int8(), pa.uint16(), pa.uint64(), pa.float16(), pa.float64(), pa.decimal256(50, 3)]
    texts = [pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())]
    lists = [pa.large_list(pa.int8()), pa.list_view(pa.int8()), pa.list_(pa.int8(), 1)]
    units = [pa.timestamp(unit, "Asia/Tokyo") for unit in ("ms", "us", "ns")]
    cases = [(pa.array([9, 1, 2]).cast(kind)[1:], "int", [1, 2]) for kind in whole]
    cases += [(pa.array(["a", None], kind), ["null", "string"], ["a", None]) for kind in texts]
    cases += [(pa.array([[0], [1], [2]], kind)[1:], LONGS, [[1], [2]]) for kind in lists]
    cases += [(pa.array([NOON, NOON], kind), MILLIS, [NOON, NOON]) for kind in units]
    cases += [
        (pa.RunEndEncodedArray.from_arrays([2], ["LARGE"]), SIZE, ["LARGE"] * 2),
        (pa.array([ID.bytes] * 2, pa.uuid()), {"type": "string", "logicalType": "uuid"}, [ID] * 2),
        (pa.array([{"a": 1}, {"b": 2}]), COUNTS, [{"a": 1}, {"b": 2}]),
        (pa.array([0.1, 2**24]), "float", [float(np.float32(0.1)), 2**24]),
        (pa.array([19.99, -3.0]), PRICE, [Decimal("19.99"), Decimal(-3)]),
        (pa.array(["1e2", "-.5"]), PRICE, [Decimal(100), Decimal("-0.5")]),
        (pa.array([1, 2**53]), "double", [1.0, 2.0**53]),
        (
            pa.array(["2026-08-09T14:00:00.123+02:00", "2026-08-09 12:00:00.123"]),
            MILLIS,
            [NOON] * 2,
        ),
        (pa.array([1, 2**40]), ["string", "double", "int", "long"], [1, 2**40]),
    ]
    found, expected = written(codec, cases, pa.table)
    assert repr(found[-1]) == repr(expected[-1])
    assert found == expected


def test_pandas_columns(codec):
    day = NOON.date()
    line = record({"name": "n", "type": "int", "default": 1}, name="Line", raw="bytes", at=MILLIS)
    cases = [
        ([1, np.nan], ["null", "long"], [1, None]),
        ([0.5, np.nan], ["null", "double"], [0.5, None]),
        ([np.nan, np.nan], ["null", "string"], [None, None]),
        (pd.Categorical(["SMALL", None]), ["null", SIZE], ["SMALL", None]),
        (pd.to_datetime([NOON.replace(tzinfo=None), None]), ["null", MILLIS], [NOON, None]),
        (pd.to_datetime([day, day]), DATE, [day, day]),
        ([day, None], ["null", DATE], [day, None]),
        ([Decimal("1.5"), 2], PRICE, [Decimal("1.5"), 2]),
        ([ID, None], ["null", "string"], [str(ID), None]),
        ([{"a": 1}, [("b", 2)]], COUNTS, [{"a": 1}, {"b": 2}]),
        ([np.array([1]), ()], LONGS, [[1], []]),
        ([1, "one"], ["string", "double", "long"], [1, "one"]),
        ([{"raw": b"\xff", "at": NOON}] * 2, line, [{"n": 1, "raw": b"\xff", "at": NOON}] * 2),
    ]
    found, expected = written(codec, cases, pd.DataFrame)
    assert found == expected


def test_polars_columns(codec):
    clock = {"type": "long", "logicalType": "time-micros"}
    cases = [
        (pl.Series([1.0, math.nan]), ["null", "int"], [1, None]),
        (pl.Series(["LARGE", "SMALL"], dtype=pl.Enum(SIZE["symbols"])), SIZE, ["LARGE", "SMALL"]),
        (pl.Series([NOON.time()] * 2), clock, [NOON.time()] * 2),
        (pl.Series([[{"key": "a", "value": 1}], []]), COUNTS, [{"a": 1}, {}]),
        (pl.Series(["[1]", "[]"]), LONGS, [[1], []]),
    ]
    found, expected = written(codec, cases, pl.DataFrame)
    assert found == expected


def test_a_missing_float_is_nan_where_there_is_no_null(codec, protoc):
    frame = pd.DataFrame({"x": [np.nan]})
    (payload,) = codec.write(frame, record(x="double"))
    assert math.isnan(from_avro(record(x="double"), payload)["x"])
    text = 'syntax = "proto3"; message M { double x = 1; }'
    assert math.isnan(protoc(text).FromString(codec.write(frame, text)[0]).x)


def test_a_field_without_a_column_gets_its_default_or_null(codec):
    schema = record({"name": "size", "type": SIZE, "default": "LARGE"}, a="int", b=["int", "null"])
    (payload,) = codec.write(pa.table({"a": [1]}), schema)
    assert from_avro(schema, payload) == {"size": "LARGE", "a": 1, "b": None}
    assert "no column for the field 'a'" in codec.refusal(pa.table({"b": [1]}), schema)
    assert "Did you mean 'size'?" in codec.refusal(pa.table({"a": [1], "sise": [1]}), schema)


@pytest.mark.parametrize(
    ("value", "kind", "words"),
    [
        (1.5, "long", "field 'x' holds 1.5, but takes an integer"),
        (2**31, "int", "from -2147483648 to 2147483647"),
        (pa.scalar(2**63, pa.uint64()), "long", "holds 9223372036854775808"),
        (2**53 + 1, "double", "would round it"),
        (10**18 + 100, "double", "would round it"),
        (Decimal("0.12345678901234567890"), "double", "would round it"),
        (0.123456789, "float", "would round it"),
        (1e300, "float", "would round it"),
        (1.005, PRICE, "6 digits with 2 places"),
        (10_000, PRICE, "6 digits with 2 places"),
        (NOON.replace(microsecond=1), MILLIS, "whole milliseconds"),
        (NOON, DATE, "whole days"),
        (NOON, LOCAL, "without a time zone"),
        (NOON, "long", "holds a timestamp, but takes an integer"),
        ("2026-02-30", DATE, "holds '2026-02-30', but takes a date"),
        (NOON.replace(year=3000), {"type": "long", "logicalType": "timestamp-nanos"}, "so far"),
        ("7", "long", "holds '7'"),
        (7, "string", "takes text"),
        (1, "boolean", "takes a boolean"),
        (None, "string", "holds null"),
        ("SMAL", SIZE, "Did you mean 'SMALL'?"),
        (b"abc", {"type": "fixed", "name": "F", "size": 2}, "exactly 2 bytes"),
        ("abc", {"type": "string", "logicalType": "uuid"}, "takes a UUID"),
        (True, ["null", "int", "string"], "one of 'int, string'"),
        ([{"n": 1}, {"n": None}], {"type": "array", "items": record(name="L", n="int")}, "x[1].n"),
        ({"n": 1, "m": 2}, record(name="L", n="int"), "holds 'm', which the schema lacks"),
    ],
)
def test_a_value_that_avro_would_change_is_refused(codec, value, kind, words):
    assert words in codec.refusal(pa.table({"x": [value]}), record(x=kind))


def test_unions_that_could_be_tried_for_ever_are_not(codec):
    inner = record(name="B", x=["null", "A", "B"])
    value = 1
    for _ in range(60):
        value = {"x": value}
    schema = record(name="A", x=["null", "A", inner])
    assert "holds 1" in codec.refusal(pd.DataFrame({"x": [value]}), schema)


PROTO = """
    import "google/protobuf/timestamp.proto";
    message M {
      required int32 id = 1; optional uint32 count = 2; repeated string tags = 3;
      oneof paid { string card = 4; bool cash = 5; } map<int32, bool> flags = 6;
      optional Size size = 7; optional google.protobuf.Timestamp at = 8;
      enum Size { SMALL = 0; LARGE = 1; }
    }"""


def test_pandas_into_protobuf(codec, protoc):
    columns = {"id": [1, 2], "count": [0, np.nan], "tags": [["a"], None], "size": ["LARGE", 1]}
    frame = pd.DataFrame(columns | {"flags": [{5: True}, {}], "at": [NOON, pd.NaT]})
    kind = protoc(PROTO)
    assert [kind.FromString(payload) for payload in codec.write(frame, PROTO)] == [
        kind(id=1, count=0, tags=["a"], size="LARGE", flags={5: True}, at=NOON),
        kind(id=2, size="LARGE"),
    ]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"id": None}, "field 'id' is missing"),
        ({"count": -1}, "from 0 to 4294967295"),
        ({"tags": ["a", None]}, "field 'tags[1]' is null"),
        ({"card": "visa", "cash": False}, "a oneof holds one"),
        ({"flags": {"five": True}}, "holds 'five', but takes an integer"),
        ({"size": "LARG"}, "Did you mean 'LARGE'?"),
        ({"at": 5}, "takes a timestamp"),
    ],
)
def test_a_value_that_protobuf_would_change_is_refused(codec, row, words):
    assert words in codec.refusal(pa.Table.from_pylist([{"id": 1} | row]), PROTO)
