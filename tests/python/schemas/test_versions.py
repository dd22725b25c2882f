"""Several schemas, and plain JSON among them, in one frame."""

import datetime as dt
import decimal
import json
import random

import pyarrow as pa
import pytest

import streammill as sm
from support.registry import bare_avro, payloads, record, rows_of

AT = dt.datetime(2026, 1, 1, tzinfo=dt.UTC)
MILLIS = {"type": "long", "logicalType": "timestamp-millis"}
MICROS = {"type": "long", "logicalType": "timestamp-micros"}
PLAIN = object()


def money(precision, scale):
    return {"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale}


def listing(items):
    return {"type": "array", "items": items}


@pytest.mark.parametrize(
    ("first", "second", "kind", "expected"),
    [
        (("int", 1), ("long", 2**40), pa.int64(), [1, 2**40]),
        (("long", 1), ("float", 0.5), pa.float64(), [1, 0.5]),
        (("long", 2**53 + 1), ("double", 0.5), pa.string(), ["9007199254740993", "0.5"]),
        (("string", "é"), ("bytes", b"\xff"), pa.binary(), ["é".encode(), b"\xff"]),
        (("string", "a"), ("int", 1), pa.string(), ['"a"', "1"]),
        (("null", None), ("int", 1), pa.int32(), [None, 1]),
        ((MILLIS, AT), (MICROS, AT), pa.timestamp("us", "UTC"), [AT, AT]),
        (
            (money(4, 1), decimal.Decimal("123.4")),
            (money(4, 3), decimal.Decimal("1.234")),
            pa.decimal128(6, 3),
            [decimal.Decimal("123.4"), decimal.Decimal("1.234")],
        ),
        (
            (listing(record("I", a="int")), [{"a": 1}]),
            (listing(record("I", b="string", a="long")), [{"a": 2, "b": "x"}]),
            pa.list_(pa.struct({"a": pa.int64(), "b": pa.string()})),
            [[{"a": 1, "b": None}], [{"a": 2, "b": "x"}]],
        ),
        (
            ({"type": "map", "values": "int"}, {"a": 1}),
            (PLAIN, {"b": 2.5}),
            pa.map_(pa.string(), pa.float64()),
            [[("a", 1)], [("b", 2.5)]],
        ),
        (
            (["null", "long"], 1),
            (["null", "long", "string"], "a"),
            pa.struct({"long": pa.int64(), "string": pa.string()}),
            [{"long": 1, "string": None}, {"long": None, "string": "a"}],
        ),
        ((MILLIS, AT), (PLAIN, [1]), pa.string(), ['"2026-01-01T00:00:00.000Z"', "[1]"]),
    ],
)
def test_types_join_without_loss(typed, kafka, registry, first, second, kind, expected):
    topic = kafka.create()
    for version, value in first, second:
        row = [{"v": value}]
        kafka.send(topic, row if version is PLAIN else registry.avro(topic, record(v=version), row))
    column = rows_of(typed, topic)["v"]
    assert (column.type, column.to_pylist()) == (kind, expected)


def test_an_added_fields_default_fills_only_earlier_versions_of_its_record(typed, kafka, registry):
    topic = kafka.create()
    for name, fields, row in [
        (topic[5:], {"n": "int"}, {"n": 0}),
        ("Other", {"n": "int"}, {"n": 1}),
        (topic[5:], {"n": "int", "currency": ("string", "EUR")}, {"n": 2, "currency": "USD"}),
        (topic[5:], {"n": "long"}, {"n": 3}),
    ]:
        kafka.send(topic, registry.avro(topic, record(f"R{name}", **fields), [row]))
    assert rows_of(typed, topic)["currency"].to_pylist() == ["EUR", None, "USD", None]


def test_a_renamed_field_gets_no_default(typed, kafka, registry):
    topic = kafka.create()
    for field in "cost", "price":
        schema = record(f"R{topic[5:]}", **{field: ("int", 0)})
        kafka.send(topic, registry.avro(topic, schema, [{field: 5}]))
    assert payloads(rows_of(typed, topic)) == [
        {"cost": 5, "price": None},
        {"cost": None, "price": 5},
    ]


def test_every_reader_agrees_wherever_pages_split(typed, kafka, registry):
    topic, chance, count = kafka.create(), random.Random(1), 9000
    name, pad = f"R{topic[5:]}", "x" * 1000
    old = record(name, n="int", pad="string")
    new = record(name, n="long", pad="string", unit=("string", "kg"))
    # Whole pages of the old version come first, and then all kinds at random.
    kinds = [0 if n < 5000 else chance.randrange(3) for n in range(count)]
    rows = [{"n": n, "pad": pad} | ({"unit": "lb"} if kind else {}) for n, kind in enumerate(kinds)]
    encoded = [
        iter(
            registry.avro(topic, schema, [r for r, k in zip(rows, kinds, strict=True) if k == kind])
        )
        for kind, schema in enumerate([old, new])
    ]
    kafka.send(
        topic, [next(encoded[k]) if k < 2 else json.dumps(rows[n]) for n, k in enumerate(kinds)]
    )
    expected = [{"unit": "kg"} | row for row in rows]
    table = rows_of(typed, topic)
    table.validate(full=True)
    assert payloads(table) == expected
    assert typed.scan(topic).read_all().equals(table)
    in_kilos = [row["n"] for row in expected if row["unit"] == "kg"]
    assert rows_of(typed, topic, where="unit = 'kg'")["n"].to_pylist() == in_kilos
    total = typed.sql(f"select sum(n) total from \"{topic}\" where unit = 'kg'")
    assert total["total"][0] == sum(in_kilos)


def test_names_that_collide_get_suffixes_and_sql_sees_mixed_values_as_text(typed, kafka, registry):
    topic = kafka.create()
    schema = record(_sm_key="int", v="string", V="int", s=record("S", a="int", A="int"))
    row = {"_sm_key": 1, "v": "a", "V": 2, "s": {"a": 3, "A": 4}}
    kafka.send(topic, [*registry.avro(topic, schema, [row]), {"v": 5}])
    assert rows_of(typed, topic, columns=["_sm_key_1"])["_sm_key_1"].to_pylist() == [1, None]
    with pytest.warns(sm.StreammillWarning, match="mixed types in 'v'"):
        found = typed.sql(f"select V_1, s.A_1 from \"{topic}\" where v = 'a'", frame="arrow")
    assert list(found.to_pylist()[0].values()) == [2, 4]


def test_rows_that_meet_a_condition_by_a_default_show_it(kafka, registry, typed):
    topic = kafka.create()
    later = record(id="long", currency=("string", "USD"))
    old = registry.avro(topic, record(id="long"), [{"id": 1}])
    kafka.send(topic, old + registry.avro(topic, later, [{"id": 2, "currency": "EUR"}]))

    met = rows_of(typed, topic, where="currency = 'USD'")
    scanned = typed.scan(topic, where="currency = 'USD'").read_all()
    none = rows_of(typed, topic, where="id = 3")

    assert payloads(met) == payloads(scanned) == [{"id": 1, "currency": "USD"}]
    assert none.schema == met.schema


@pytest.mark.parametrize(
    ("unit", "far", "words"), [("nanos", 10**18 + 1, "nanoseconds"), ("millis", 2**63 - 1, "years")]
)
def test_sql_says_when_it_cannot_take_a_time_exactly(kafka, client, unit, far, words):
    schema = record(at={"type": "long", "logicalType": f"timestamp-{unit}"})
    topic = kafka.create(bare_avro(record(at="long"), {"at": each}) for each in (0, far))

    with pytest.warns(sm.StreammillWarning, match=words):
        early = client.read(topic, schema=schema, where="\"at\" < '2000-01-01'")
    with pytest.warns(sm.StreammillWarning, match=words):
        counted = client.sql(f'select count(distinct "at") n from "{topic}"', schema=schema)

    assert (len(early), counted["n"][0]) == (1, 2)


def test_sql_says_that_wide_decimals_are_text(kafka, client):
    schema = record(big=money(64, 2))
    topic = kafka.create(bare_avro(schema, {"big": decimal.Decimal(n)}) for n in (9, 10))

    with pytest.warns(sm.StreammillWarning, match="Decimals in 'big' are strings"):
        most = client.sql(f'select max(big::double) m from "{topic}"', schema=schema)

    assert most["m"][0] == 10
