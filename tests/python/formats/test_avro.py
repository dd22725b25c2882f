import datetime as dt
import io
import json
import os
import re
import struct
import uuid
from decimal import Decimal
from pathlib import Path

import fastavro
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import streammill as sm
from support.codecs import record, rows_of, to_avro


def long(number):
    return to_avro("long", number)


def sized(payload):
    return to_avro("bytes", payload)


def logical(kind, name, /, **attributes):
    return {"type": kind, "logicalType": name, **attributes}


def array(items):
    return {"type": "array", "items": items}


ID = uuid.UUID("b68a35a7-17ad-35b3-af2a-ae46edb4545a")
SPAN = pa.struct([(part, pa.uint32()) for part in ("months", "days", "milliseconds")])
# A field's schema, its bytes, and its column's type, value and JSON.
UNUSUAL = {
    "nanos": (
        logical("long", "timestamp-nanos"),
        long(-1000),
        pa.scalar(-1000, pa.timestamp("ns", "UTC")),
        "1969-12-31T23:59:59.999999000Z",
    ),
    "optional": (
        ["null", logical("long", "timestamp-millis")],
        long(1) + long(5),
        pa.scalar(5, pa.timestamp("ms", "UTC")),
        "1970-01-01T00:00:00.005Z",
    ),
    "local": (
        logical("long", "local-timestamp-millis"),
        long(1),
        pa.scalar(1, pa.timestamp("ms")),
        "1970-01-01T00:00:00.001",
    ),
    "clock": (
        logical("int", "time-millis"),
        long(5),
        pa.scalar(5, pa.time32("ms")),
        "00:00:00.005",
    ),
    "day": (logical("int", "date"), long(-1), pa.scalar(dt.date(1969, 12, 31)), "1969-12-31"),
    "id": (logical("fixed", "uuid", name="Id", size=16), ID.bytes, pa.scalar(str(ID)), str(ID)),
    "span": (
        logical("fixed", "duration", name="Span", size=12),
        struct.pack("<3I", 1, 2, 2**32 - 1),
        pa.scalar((1, 2, 2**32 - 1), SPAN),
        {"months": 1, "days": 2, "milliseconds": 2**32 - 1},
    ),
    "price": (
        logical("bytes", "decimal", precision=5, scale=2),
        sized(b"\xff\x6a"),
        pa.scalar(Decimal("-1.50"), pa.decimal128(5, 2)),
        -1.5,
    ),
    "wide": (logical("bytes", "decimal", precision=76), sized(b"\x07"), pa.scalar("7"), "7"),
    "big": (
        logical("bytes", "big-decimal"),
        sized(sized(b"\xff\x6a") + long(4)),
        pa.scalar("-0.0150"),
        "-0.0150",
    ),
    "blob": ({"type": "fixed", "name": "Blob", "size": 2}, b"\0\xff", pa.scalar(b"\0\xff"), "AP8="),
    "nothing": ("null", b"", pa.scalar(None), None),
    "empty": (record(name="Empty"), b"", pa.scalar("{}"), {}),
    "either": (
        ["int", "string"],
        long(0) + long(3),
        pa.scalar({"int": 3}, pa.struct({"int": pa.int32(), "string": pa.string()})),
        {"int": 3},
    ),
}
EVERYTHING = record(**{name: case[0] for name, case in UNUSUAL.items()}, next=["null", "R"])
ONE = b"".join(case[1] for case in UNUSUAL.values())
TWO_DEEP = ONE + long(1) + ONE + long(0)


def test_each_type_has_its_column_and_its_json_and_is_written_back_from_both(codec):
    table = codec.read(EVERYTHING, [TWO_DEEP])
    assert {name: table[name][0] for name in UNUSUAL} == {n: case[2] for n, case in UNUSUAL.items()}
    spelled = {name: case[3] for name, case in UNUSUAL.items()}
    assert json.loads(table["next"][0].as_py()) == spelled | {"next": None}
    assert codec.write(table, EVERYTHING) == [TWO_DEEP]


def test_every_column_suits_pandas_polars_sql_parquet_and_json(codec, client, kafka):
    for kind in ("pandas", "polars"):
        frame = codec.read(EVERYTHING, [TWO_DEEP], kind)
        assert str(frame)
        assert codec.write(frame, EVERYTHING) == [TWO_DEEP]

    table = codec.read(EVERYTHING, [TWO_DEEP])
    saved = io.BytesIO()
    pq.write_table(table, saved)
    assert rows_of(pq.read_table(saved)) == rows_of(table)

    topic = table["_sm_topic"][0].as_py()
    found = client.sql(f'select * from "{topic}"', schema=json.dumps(EVERYTHING), frame="arrow")
    assert rows_of(found) == rows_of(table)

    plain = kafka.create()
    client.write(table, plain)
    assert client.read(plain, frame="arrow")["next"][0]["span"]["days"].as_py() == 2


def test_an_unknown_or_invalid_logical_type_is_its_underlying_type(codec):
    schema = record(
        a=logical("long", "fortnights"),
        b=logical("int", "timestamp-millis"),
        c=logical("bytes", "decimal", precision=2, scale=3),
        d=logical("bytes", "decimal"),
        e=logical("fixed", "decimal", name="E", size=1, precision=3),
        f=logical("fixed", "uuid", name="F", size=1),
    )
    payload = long(1) + long(2) + sized(b"c") + sized(b"d") + b"ef"
    assert codec.rows(schema, [payload]) == [
        {"a": 1, "b": 2, "c": b"c", "d": b"d", "e": b"e", "f": b"f"}
    ]


def test_branches_that_share_a_short_name_go_by_their_full_ones(codec):
    schema = record(x=[record(name="a.Event", n="int"), record(name="b.Event", n="int"), "long"])
    assert codec.rows(schema, [long(1) + long(7)]) == [
        {"x": {"a.Event": None, "b.Event": {"n": 7}, "long": None}}
    ]


def test_a_schema_that_is_no_record_gives_one_column(codec):
    payloads = [to_avro(array("string"), ["a", "b"])]
    table = codec.read(array("string"), payloads)
    assert rows_of(table) == [{"value": ["a", "b"]}]
    assert codec.write(table, array("string")) == payloads


def test_blocks_may_give_their_size_and_a_maps_last_value_wins(codec):
    schema = record(list=array("int"), map={"type": "map", "values": array("int")})
    blocks = long(-2) + long(2) + long(1) + long(2) + long(1) + long(3) + long(0)
    entries = [sized(key) + long(1) + long(n) + long(0) for n, key in enumerate([b"a", b"b", b"a"])]
    payload = blocks + long(3) + b"".join(entries) + long(0)
    row = {"list": [1, 2, 3], "map": {"b": [1], "a": [2]}}
    assert codec.rows(schema, [payload] * 2) == [row] * 2


@pytest.mark.parametrize(
    ("kind", "payload", "reason"),
    [
        ("int", long(2**31), "an int cannot be 2147483648, at field 'x'"),
        ("long", b"\xff" * 10 + b"\x01", "more than 64 bits"),
        ("long", long(1) + b"ab", "2 bytes left over"),
        ("boolean", b"\x02", "a boolean cannot be 2"),
        ("string", sized(b"caf\xe9"), "not UTF-8"),
        ("string", sized(b"a" * 40 + b"\xed\xa0\x80"), "not UTF-8"),
        ("string", long(2**40), "cut short"),
        ("bytes", long(-1), "a length cannot be -1"),
        (["null", "int"], long(2), "union's index cannot be 2"),
        ({"type": "enum", "name": "E", "symbols": ["A"]}, long(-1), "enum's index cannot be -1"),
        (array("int"), long(2**62), "cut short"),
        (array("int"), long(-1) + long(9) + long(1) + long(0), "block's size cannot be 9"),
        (array("null"), long(2**62) + long(0), "take no bytes"),
        (array(record(name="E")), long(-(2**63)) + long(0), "take no bytes"),
        (array(record(name="E", a="null")), long(2**62) + long(0), "take no bytes"),
        (array(record(name="E", a="int")), long(1) + long(2**40), "at field 'x.a'"),
        (logical("int", "time-millis"), long(86_400_000), "a time of day cannot be"),
        (logical("bytes", "decimal", precision=2), sized(b"\x64"), "precision of 2"),
        (logical("bytes", "big-decimal"), sized(sized(b"\x01") + long(-(2**31))), "1,000 digits"),
        ("R", bytes(300), "deeper than the limit of 200 levels"),
    ],
)
def test_a_bad_payload_gets_a_reason(codec, kind, payload, reason):
    (outcome,) = codec.outcomes(record(first="string", x=kind), [sized(b"half") + payload])
    assert reason in outcome


def test_a_payload_is_bad_whichever_columns_are_read(codec):
    schema = record(a="int", b="string")
    outcomes = codec.outcomes(
        schema, [long(1) + sized(b"\xff"), long(2) + sized(b"")], columns=["a"]
    )
    assert "not UTF-8" in outcomes[0]
    assert outcomes[1] == {"a": 2}


def test_what_is_deeper_than_arrow_allows_is_json_text(codec):
    kind, value = "int", 7
    for _ in range(100):
        kind, value = array(kind), [value]
    payloads = [to_avro(record(x=kind), {"x": value})]
    table = codec.read(record(x=kind), payloads)
    assert f"'{'[' * 40}7{']' * 40}'" in str(rows_of(table))
    assert codec.write(table, record(x=kind)) == payloads


def doubling(times):
    kind = record(name="T0", a="int")
    for number in range(1, times):
        kind = record(name=f"T{number}", a=kind, b=f"T{number - 1}")
    return kind


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        (record(a="strin"), "at 'R.a': no type is named 'strin'. Did you mean 'string'?"),
        (record({"name": "a"}), "at 'R.a': \"type\" is missing"),
        (record({"type": "int"}), "at 'R, field 1': \"name\" is missing"),
        (record({"name": "a", "type": "int"}, a="int"), "two fields have this name"),
        (record(a=record()), "'R' is defined twice"),
        (record(a=["null", ["int"]]), "a union holds a union"),
        (record(a={"type": "fixed", "name": "F", "size": -1}), "number of bytes"),
        (doubling(50), "limit of 100,000 fields"),
    ],
)
def test_a_bad_schema_is_refused_with_its_place(codec, schema, words):
    with pytest.raises(sm.SchemaError, match=re.escape(words)):
        codec.read(schema, [])


@pytest.fixture
def vectors():
    folder = Path(os.environ.get("STREAMMILL_VECTORS", "/nonexistent"), "avro")
    if not folder.is_dir() and "CI" not in os.environ:
        pytest.skip("STREAMMILL_VECTORS names no folder of vectors")
    return folder


def payloads_in(container):
    """The records of a container file, as Apache's own writer encoded them."""
    with container.open("rb") as file:
        for block in fastavro.block_reader(file):
            data, start = block.bytes_.getvalue(), 0
            for _ in block:
                yield data[start : (start := block.bytes_.tell())]


def lines_of(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def test_apaches_records(codec, vectors):
    weather = list(payloads_in(vectors / "weather.avro"))
    table = codec.read(vectors / "weather.avsc", weather)
    assert rows_of(table) == lines_of(vectors / "weather.json")
    assert codec.write(table, vectors / "weather.avsc") == weather

    single = (vectors / "messageV1.bin").read_bytes()[10:]
    expected = lines_of(vectors / "messageV1.expected.jsonl")
    assert codec.rows(vectors / "messageV1.avsc", [single]) == expected


def test_apaches_unions(codec, vectors):
    schema, payloads = vectors / "withUnion.avsc", list(payloads_in(vectors / "withUnion.avro"))
    table = codec.read(schema, payloads)
    assert table["data1"].to_pylist()[:2] == [
        {"string": "textValue", "int": None},
        {"string": None, "int": 123},
    ]
    assert codec.write(table, schema) == payloads
    bare = pd.DataFrame(lines_of(vectors / "withUnion.expected.jsonl"))
    assert codec.write(bare, schema) == payloads


def test_apaches_schemas(codec, client, kafka, vectors):
    cases = (vectors / "schema-tests.txt").read_text()
    texts = re.findall(r"^<<INPUT (.+)$", cases, re.MULTILINE)
    texts += re.findall(r"^<<INPUT\n(.+?)^INPUT$", cases, re.MULTILINE | re.DOTALL)
    assert len(texts) > 30
    topic = kafka.create()
    for text in texts:
        assert len(client.read(topic, format="avro", schema=text)) == 0

    interop = json.loads((vectors / "interop.avsc").read_text())
    values = [1, 2, "s", True, 0.5, 0.1, b"b", None, [1.0], {"k": {"label": "l"}}, [b"u"], "C"]
    node = {"label": "a", "children": [{"label": "b", "children": []}]}
    names = [field["name"] for field in interop["fields"]]
    payload = to_avro(interop, dict(zip(names, [*values, bytes(16), node], strict=True)))
    table = codec.read(interop, [payload])
    assert table["recordField"][0]["children"].as_py() == ['{"label":"b","children":[]}']
    assert codec.write(table, interop) == [payload]
