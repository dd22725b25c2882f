import datetime as dt
import io
import json
import re
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from confluent_kafka.schema_registry.confluent.types import decimal_pb2
from google.protobuf import json_format, text_format

import streammill as sm
from support.codecs import GOOGLE_TYPES, PACKAGES, rows_of


def proto3(fields, *imports):
    lines = "".join(f'import "{path}.proto";' for path in imports)
    return f'syntax = "proto3"; {lines} message M {{ {fields} }}'


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def number_field(number, value):
    return varint(number << 3) + varint(value)


def sized(number, *parts):
    return varint(number << 3 | 2) + varint(sum(map(len, parts))) + b"".join(parts)


KNOWN = proto3(
    """
    google.protobuf.Timestamp at = 1; google.protobuf.Duration took = 2;
    google.protobuf.Int32Value count = 3; google.protobuf.UInt64Value unset = 4;
    repeated google.protobuf.StringValue names = 5; google.protobuf.Struct extra = 6;
    google.protobuf.Value value = 7; google.protobuf.ListValue list = 8;
    google.protobuf.FieldMask mask = 9; google.protobuf.Empty empty = 10;
    google.protobuf.Any any = 11; google.type.Date day = 12; google.type.TimeOfDay clock = 13;
    map<int32, google.protobuf.Timestamp> times = 14; M again = 15;
    """,
    *(f"google/protobuf/{name}" for name in ("timestamp", "duration", "wrappers", "struct")),
    *(f"google/protobuf/{name}" for name in ("field_mask", "empty", "any")),
    "google/type/date",
    "google/type/timeofday",
)
EXTRA = {"a": [1, 2.5, None, {"b": True}], "c": "é"}


@pytest.fixture
def known(protoc):
    """A message of all the well-known types, which also holds a copy of itself."""
    message = protoc(KNOWN, "M", PACKAGES)()
    text_format.Parse(
        r"""at { seconds: -1 nanos: 1000 } took { seconds: -1 nanos: -500000000 } count {}
        names { value: "a" } names {} mask { paths: "a.b" paths: "c" } empty {}
        any { type_url: "t/x" value: "\377" } day { year: 2026 month: 2 day: 28 }
        clock { hours: 23 nanos: 1000 } times { key: -2 value { seconds: 1 } }""",
        message,
    )
    json_format.ParseDict({"extra": EXTRA, "value": None, "list": []}, message)
    message.again.MergeFromString(message.SerializeToString())
    return message


def test_well_known_types_are_what_they_stand_for(codec, known):
    table = codec.read(KNOWN, [known.SerializeToString(), b""])
    assert table["at"].type == pa.timestamp("ns", "UTC")
    row, blank = rows_of(table)
    assert json.loads(row.pop("extra")) == EXTRA
    assert json.loads(row.pop("again")) == {
        "at": "1969-12-31T23:59:59.000001000Z",
        "took": "-PT1.500000000S",
        "count": 0,
        "names": ["a", ""],
        "extra": EXTRA,
        "value": None,
        "list": [],
        "mask": ["a.b", "c"],
        "empty": {},
        "any": {"type_url": "t/x", "value": "/w=="},
        "day": "2026-02-28",
        "clock": "23:00:00.000001000",
        "times": {"-2": "1970-01-01T00:00:01.000000000Z"},
    }
    assert row == {
        "at": dt.datetime(1969, 12, 31, 23, 59, 59, 1, dt.UTC),
        "took": dt.timedelta(seconds=-1.5),
        "count": 0,
        "unset": None,
        "names": ["a", ""],
        "value": "null",
        "list": "[]",
        "mask": ["a.b", "c"],
        "empty": "{}",
        "any": {"type_url": "t/x", "value": b"\xff"},
        "day": dt.date(2026, 2, 28),
        "clock": dt.time(23, 0, 0, 1),
        "times": {-2: dt.datetime(1970, 1, 1, 0, 0, 1, tzinfo=dt.UTC)},
    }
    assert {name for name, value in blank.items() if value is not None} == {"names", "times"}


@pytest.mark.parametrize("kind", ["arrow", "pandas", "polars"])
def test_well_known_types_are_written_back(codec, known, kind):
    frame = codec.read(KNOWN, [known.SerializeToString(), b""], kind)
    assert [known.FromString(each) for each in codec.write(frame, KNOWN)] == [known, type(known)()]


def test_well_known_types_suit_sql_and_parquet(codec, client, known):
    table = codec.read(KNOWN, [known.SerializeToString()])
    saved = io.BytesIO()
    pq.write_table(table, saved)
    assert rows_of(pq.read_table(saved)) == rows_of(table)
    query = f"""select year("at") as year, mask[2] as path, epoch(took) as took,
        * exclude (took) from "{table["_sm_topic"][0]}" """
    found = rows_of(client.sql(query, schema=KNOWN, frame="arrow"))[0]
    assert [found[name] for name in ("year", "path", "took")] == [1969, "c", -1.5]
    assert json.loads(found["extra"]) == EXTRA


def test_the_pieces_of_a_well_known_type_merge(codec):
    payload = sized(1, number_field(1, 60)) + sized(3, number_field(1, 4))
    payload += sized(1, number_field(2, 5000)) + sized(3)
    (row,) = codec.rows(KNOWN, [payload])
    assert (row["at"], row["count"]) == (dt.datetime(1970, 1, 1, 0, 1, 0, 5, dt.UTC), 4)


def test_confluents_decimal_has_the_scale_that_its_options_give(codec):
    schema = proto3(
        """confluent.type.Decimal any = 1;
        confluent.type.Decimal price = 2 [(confluent.field_meta) = {
          params: [{ key: "precision", value: "5" }, { key: "scale", value: "2" }] }];""",
        "confluent/meta",
        "confluent/type/decimal",
    )

    def payload(scale):
        number = decimal_pb2.Decimal(
            value=b"\xff\x6a", precision=3, scale=scale
        ).SerializeToString()
        return sized(1, number) + sized(2, number)

    first, second, bad = codec.outcomes(schema, [payload(2), payload(3), payload(4)])
    assert first == {"any": "-1.50", "price": Decimal("-1.50")}
    assert second == {"any": "-0.150", "price": Decimal("-0.15")}
    assert "precision of 5 and scale of 2, at field 'price'" in bad
    assert codec.write(pa.Table.from_pylist([first]), schema) == [payload(2)]


def test_the_built_in_google_types_are_googles(client, kafka, protoc, tmp_path):
    files = sorted(GOOGLE_TYPES.glob("*.proto"))
    texts = [file.read_text() for file in files]
    names = re.findall(r"^(?:message|enum) (\w+)", "\n".join(texts), re.MULTILINE)
    assert len(names) > 15
    fields = " ".join(f"google.type.{name} f{i} = {i};" for i, name in enumerate(names, 1))
    text = proto3(fields, *(f"google/type/{file.stem}" for file in files))
    message = protoc(text, "M", PACKAGES)()
    for field in message.DESCRIPTOR.fields:
        for part in field.message_type.fields if field.message_type else []:
            if not (part.message_type or part.is_repeated):
                value = part.name if part.type == part.TYPE_STRING else part.number
                setattr(getattr(message, field.name), part.name, value)
        if field.enum_type:
            setattr(message, field.name, field.enum_type.values[-1].number)
    topic = kafka.create([message.SerializeToString()])
    ours, theirs = (
        client.read(topic, schema=schema, message="M", frame="arrow")
        for schema in (text, tmp_path / "main.desc")
    )
    assert "_sm_error" not in ours.column_names
    assert ours.schema == theirs.schema
    assert rows_of(ours) == rows_of(theirs)


def test_unknown_fields_are_skipped_and_lists_may_be_packed_or_not(codec):
    group = varint(9 << 3 | 3) + number_field(1, 5) + varint(9 << 3 | 4)
    unknown = number_field(7, -1) + sized(8, b"\xff") + group + b"\x55abcd" + b"\x59abcdefgh"
    payload = number_field(1, 1) + unknown + sized(1, varint(2), varint(-3)) + number_field(1, 4)
    assert codec.rows(proto3("repeated int32 x = 1;"), [payload]) == [{"x": [1, 2, -3, 4]}]


def test_a_maps_entry_may_lack_either_half(codec):
    schema = "message M { map<string, V> x = 1; message V { optional int32 n = 1 [default = 3]; } }"
    payload = sized(1, sized(1, b"k")) + sized(1, sized(2, number_field(1, 8)))
    assert codec.rows(schema, [payload]) == [{"x": {"k": {"n": 3}, "": {"n": 8}}}]


def test_a_map_as_a_registry_prints_it(codec):
    schema = proto3("""repeated .M.XEntry x = 1;
        message XEntry { option map_entry = true; string key = 1; int32 value = 2; }""")
    assert codec.rows(schema, [sized(1, sized(1, b"k"), number_field(2, 1))]) == [{"x": {"k": 1}}]


def test_an_enum_keeps_a_number_without_a_name(codec):
    schema = """message M {
        enum E { option allow_alias = true; A = 1; ALSO_A = 1; } repeated E x = 1; }"""
    payload = number_field(1, 1) + number_field(1, -9)
    table = codec.read(schema, [payload])
    assert rows_of(table) == [{"x": ["A", "-9"]}]
    assert codec.write(table, schema) == [payload]


def test_a_required_field_may_come_in_a_later_piece(codec):
    schema = "message M { optional P p = 1; message P { required int32 id = 1; } }"
    good, bad = codec.outcomes(schema, [sized(1) + sized(1, number_field(1, 2)), sized(1)])
    assert good == {"p": {"id": 2}}
    assert "a required value is missing, at field 'p.id'" in bad


def test_a_bad_payload_gets_a_reason(codec):
    deep = b""
    for _ in range(250):
        deep = sized(15, deep)
    reasons = {
        sized(5, sized(1, b"caf\xe9")): "not UTF-8, at field 'names.value'",
        sized(3, number_field(1, 2**40)): "does not fit in 32 bits",
        number_field(1, 5): "the wire type is 0, not 2, at field 'at'",
        b"\x0a" + varint(2**62): "cut short",
        b"\x00": "no field can have number 0",
        b"\x0f": "wire type 7",
        varint(99 << 3 | 4): "group 99 ends without having begun",
        varint(99 << 3 | 3) * 100_000: "deeper than the limit of 200",
        deep: "deeper than the limit of 200",
        sized(1, number_field(1, 2**40)): "cannot have 1099511627776 seconds",
        sized(15, sized(1, number_field(1, 2**34))): "beyond the 292 years",
        sized(1, number_field(2, -1)): "cannot have -1 nanos",
        sized(12, number_field(1, 2026)): "no whole date",
        sized(13, number_field(1, 24)): "cannot hold 24",
    }
    half = sized(9, sized(1, b"half"))
    *outcomes, last = codec.outcomes(KNOWN, [half + payload for payload in reasons] + [half])
    for outcome, reason in zip(outcomes, reasons.values(), strict=True):
        assert reason in outcome
    assert last["mask"] == ["half"]


def test_the_years_1_and_9999_keep_their_rows(codec):
    seconds = (-62_135_596_800 % 2**64, 1, 253_402_300_799)
    payloads = [sized(1, number_field(1, each)) + sized(9, sized(1, b"kept")) for each in seconds]

    with pytest.warns(sm.StreammillWarning, match="times beyond that in 'at'"):
        table = codec.read(KNOWN, payloads)

    assert table["at"].cast(pa.int64()).to_pylist() == [1 - 2**63, 10**9, 2**63 - 1]
    assert table["mask"].to_pylist() == [["kept"]] * 3


DOUBLING = "".join(f"message T{n} {{ T{n + 1} a = 1; T{n + 1} b = 2; }}" for n in range(50))


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ("message M {\n  optional int32 a = 1\n}", 'line 3: Expected ";"'),
        ("message M {\n  optional Nope a = 1;\n}", 'line 2: "Nope" is not defined'),
        (proto3("", "shop/money"), "imports 'shop/money.proto', which was not found"),
        (proto3("T0 a = 1;") + DOUBLING + "message T50 {}", "limit of 100,000 fields"),
        (proto3("option (a) = " + "{ a " * 50_000 + "}" * 50_000), "limit of 100 levels"),
    ],
    ids=["syntax", "type", "import", "fields", "depth"],
)
def test_a_bad_schema_is_refused_with_its_place(codec, capfd, schema, words):
    with pytest.raises(sm.SchemaError, match=re.escape(words)):
        codec.read(schema, [], message="M")
    assert capfd.readouterr().err == ""


def test_libprotobuf_says_nothing_about_what_it_only_dislikes(codec, capfd):
    schema = 'import "google/protobuf/any.proto"; message M { optional int32 BadName = 1; }'
    assert codec.rows(schema, [number_field(1, 1)]) == [{"BadName": 1}]
    assert capfd.readouterr().err == ""
