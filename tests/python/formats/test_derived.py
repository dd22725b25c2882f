"""Schemas derived from a frame hold all of it, and other people's libraries take them."""

import datetime as dt
import json
from decimal import Decimal

import pyarrow as pa
import pytest

import streammill as sm
from support.codecs import PACKAGES, from_avro, rows_of
from support.consumed import consume

ROW = {
    "flag": (True, pa.bool_()),
    "small": (-1, pa.int8()),
    "count": (2**32 - 1, pa.uint32()),
    "hash": (2**64 - 1, pa.uint64()),
    "ratio": (0.5, pa.float32()),
    "price": (Decimal("-1.50"), pa.decimal128(5, 2)),
    "region": ("é", pa.dictionary(pa.int8(), pa.string())),
    "raw": (b"\xff", pa.binary(1)),
    "day": (dt.date(2026, 8, 9), pa.date32()),
    "clock": (dt.time(7, 12, 0, 5), pa.time64("ns")),
    "at": (dt.datetime(2026, 8, 9, tzinfo=dt.UTC), pa.timestamp("s", "Asia/Tokyo")),
    "unknown": (None, pa.null()),
    # Both of these want the name Order for their type, which the whole has too.
    "order": ({"order": {"n": 1}}, pa.struct({"order": pa.struct({"n": pa.int64()})})),
    "Order": ({"tags": ["a"]}, pa.struct({"tags": pa.large_list(pa.string())})),
    "counts": ({"a": 1}, pa.map_(pa.string(), pa.int16())),
}
VALUES = {name: value for name, (value, _) in ROW.items()}
FRAME = pa.table({name: pa.array([value, None], kind) for name, (value, kind) in ROW.items()})


def registered(kafka, registry, typed, frame, format):
    topic = kafka.create()
    typed.write(frame, topic, format=format, register=True)
    text = registry.client.get_latest_version(f"{topic}-value").schema.schema_str
    payloads = [message.value() for message in consume(kafka, topic)]
    return text, payloads, rows_of(typed.read(topic, offset="earliest", frame="arrow"))


def test_avro(kafka, registry, typed):
    frame = FRAME.append_column("took", pa.array([dt.timedelta(1, 2), None]))
    text, payloads, rows = registered(kafka, registry, typed, frame, "avro")
    theirs = [from_avro(json.loads(text), payload[5:]) for payload in payloads]
    assert rows[0].pop("took") == {"months": 0, "days": 1, "milliseconds": 2000}
    assert len(theirs[0].pop("took")) == 12
    assert rows == theirs == [VALUES, dict.fromkeys(frame.column_names)]


def test_protobuf(kafka, registry, typed):
    frame = FRAME.append_column("grid", pa.array([[[1], []], None]))
    *_, rows = registered(kafka, registry, typed, frame, "protobuf")
    assert rows[0] == VALUES | {"grid": [{"items": [1]}, {"items": []}]}
    assert rows[1] == dict.fromkeys(VALUES) | {"counts": {}, "grid": []}


def test_protoc_takes_a_derived_file(kafka, registry, typed, protoc):
    text, payloads, _ = registered(kafka, registry, typed, FRAME.drop_columns("price"), "protobuf")
    message = protoc(text, None, PACKAGES).FromString(payloads[0][6:])
    assert (message.hash, message.order.order.n, message.day.month) == (2**64 - 1, 1, 8)
    assert message.at.ToDatetime(dt.UTC) == VALUES["at"]


@pytest.mark.parametrize("format", ["avro", "protobuf"])
def test_a_column_that_cannot_be_named_is_refused(kafka, typed, format):
    with pytest.raises(sm.ArgumentError, match="Rename it, say to 'unit_price'"):
        typed.write(pa.table({"unit price": [1]}), kafka.create(), format=format, register=True)
