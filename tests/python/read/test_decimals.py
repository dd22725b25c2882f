"""A JSON number reaches a decimal column with all its digits, or is said not to fit."""

import json
import math
from decimal import Decimal

import pyarrow as pa
import pytest

import streammill as sm
from support.codecs import record, to_avro
from support.landing import TABLE, land

WIDE = pa.decimal128(38, 20)
NUMBERS = ["12345678901234567.89", "0.10000000000000000001", "-1.5E+3", "9007199254740993"]
EXACT = [Decimal(each) for each in NUMBERS]


def test_a_given_schemas_decimals_have_the_messages_digits(client, kafka):
    text = '{"a": #, "b": {"c": [#, null], "d": #}, "m": {"k": #}, "f": NaN, "x": [{"a": #}]}'
    topic = kafka.create([text.replace("#", each).encode() for each in NUMBERS])
    schema = pa.schema(
        {"a": WIDE, "b": pa.struct({"c": pa.list_(WIDE)}), "m": pa.map_(pa.string(), WIDE)}
    )
    rows = client.read(
        topic, offset="earliest", schema=schema.append(pa.field("f", pa.float64())), frame="arrow"
    )
    assert all(math.isnan(each) for each in rows["f"].to_pylist())
    assert rows.select(schema.names).to_pylist() == [
        {"a": each, "b": {"c": [each, None]}, "m": [("k", each)]} for each in EXACT
    ]


@pytest.mark.parametrize("number", ["1.005", "1.10000000000000000001", "12345678.5", "NaN"])
def test_a_number_that_a_given_decimal_would_round_is_named(client, kafka, number):
    topic = kafka.create([f'{{"a": {number}}}'.encode()])
    with pytest.raises(sm.ArgumentError, match=f"'a' cannot become decimal.*{number}.*wider type"):
        client.read(topic, schema=pa.schema({"a": pa.decimal128(9, 2)}))


def test_a_tables_decimals_have_the_messages_digits(kafka):
    first = {"a": pa.array([None], WIDE), "b": pa.array([None], pa.decimal128(9, 2))}
    sm.write_table(pa.table(first), TABLE)
    messages = [f'{{"a": {each}, "b": 1.25}}'.encode() for each in NUMBERS]
    land(kafka.url, kafka.create([*messages, b'{"b": 1.10000000000000000001}']))

    rows = sm.table(TABLE).read(frame="arrow").sort_by("_sm_offset").slice(0, 5)
    assert rows["a"].to_pylist() == [*EXACT, None]
    assert rows["b"].to_pylist() == [Decimal("1.25")] * 4 + [None]
    assert "1.10000000000000000001" in rows["_sm_rescued"][4].as_py()


def test_long_digits_in_avro_leave_its_bytes_and_nan_as_they_are(client, kafka):
    amount = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    schema = record(
        pay=record(name="Pay", amount=amount, rate="double", token="bytes"), card="string"
    )
    pay = {"amount": Decimal("1.25"), "rate": math.nan, "token": b"\xff\x00"}
    message = to_avro(schema, {"pay": pay, "card": "1234567812345678"})
    topic = kafka.create([message])
    client.land(topic, TABLE, schema=json.dumps(schema), until="end")
    kafka.send(topic, [message])
    client.land(topic, TABLE, schema=json.dumps(schema), until="end")

    landed = sm.table(TABLE).read(frame="arrow")["pay"].to_pylist()
    assert [(each["amount"], each["token"]) for each in landed] == [
        (pay["amount"], b"\xff\x00")
    ] * 2
    assert all(math.isnan(each["rate"]) for each in landed)
