"""Schemas that come with the call, and no registry."""

import datetime as dt
import decimal
import io
import json

import fastavro
import pandas as pd
import pyarrow as pa
import pytest
from google.rpc import error_details_pb2
from google.type import latlng_pb2

import streammill as sm
from support.consumed import consume
from support.registry import bare_avro, payloads, record, rows_of
from support.shell import streammill
from support.topics import METADATA, Message

AT = dt.datetime(2026, 1, 1, tzinfo=dt.UTC)
ORDER = record(
    id="long",
    zip="string",
    at=["null", {"type": "long", "logicalType": "timestamp-millis"}],
    price={"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
    customer=record("Customer", name="string", tags={"type": "array", "items": "string"}),
    note=("string", "none"),
)
ORDERS = [
    {
        "id": n,
        "zip": f"{10115 + n}",
        "at": AT if n else None,
        "price": decimal.Decimal(f"{n}.50"),
        "customer": {"name": "Zoë", "tags": ["a"] * n},
        "note": "none",
    }
    for n in range(3)
]
PLACES = """syntax = "proto3";
package geo;
// A Place has a LatLng.
message LatLng { double latitude = 1; double longitude = 2; }
message Place { LatLng at = 1; }
"""


@pytest.fixture(scope="module")
def orders(kafka):
    return kafka.create([bare_avro(ORDER, order) for order in ORDERS])


def from_bare_avro(kafka, topic, schema):
    parsed = fastavro.parse_schema(schema)
    return [
        fastavro.schemaless_reader(io.BytesIO(m.value()), parsed) for m in consume(kafka, topic)
    ]


def test_an_avro_schema_gives_typed_columns_in_every_form(client, orders, tmp_path):
    file = tmp_path / "order.avsc"
    file.write_text(json.dumps(ORDER))
    for schema in ORDER, json.dumps(ORDER), file, str(file), file.read_bytes():
        table = rows_of(client, orders, schema=schema)
        assert table.column_names == [*METADATA, *ORDERS[0]]
        assert table["at"].type == pa.timestamp("ms", "UTC")
        assert payloads(table) == ORDERS


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: f"```json\n{text}\n```\n".replace("  ", "\u00a0 ").encode(),
        lambda text: ("// The order.\n" + text.replace("\n  ]", ", /* more */\n  ]")).encode(),
        lambda text: json.dumps({"subject": "s", "version": 1, "schema": text}).encode(),
        lambda text: json.dumps(text).encode(),
    ],
)
def test_a_schema_file_is_read_as_people_save_it(client, orders, tmp_path, saved):
    file = tmp_path / "order.avsc"
    file.write_bytes(saved(json.dumps(ORDER, indent=2)))
    assert payloads(rows_of(client, orders, schema=file)) == ORDERS


def test_a_schema_file_may_be_named_from_the_users_folder(client, orders, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "order.avsc").write_text(json.dumps(ORDER))
    assert payloads(rows_of(client, orders, schema="~/order.avsc")) == ORDERS


def test_every_reader_takes_a_schema(client, orders):
    assert payloads(client.scan(orders, schema=ORDER).read_all()) == ORDERS
    found = rows_of(client, orders, schema=ORDER, columns=["zip"], where="len(customer.tags) = 2")
    assert payloads(found) == [{"zip": "10117"}]
    total = client.sql(f'select sum(price) total from "{orders}"', schema=ORDER)
    assert total["total"][0] == decimal.Decimal("4.50")
    with client.follow(orders, offset="earliest", schema=ORDER, frame="arrow") as follower:
        assert payloads(next(iter(follower)))[0] == ORDERS[0]
    with client.batch(orders, group_id=orders, offset="earliest", schema=ORDER) as frame:
        assert frame["zip"].tolist() == ["10115", "10116", "10117"]


def test_an_empty_topic_has_the_schemas_columns(client, kafka):
    assert rows_of(client, kafka.create(), schema=ORDER).column_names == [*METADATA, *ORDERS[0]]


def test_bad_messages_keep_their_rows(client, kafka):
    good = bare_avro(ORDER, ORDERS[1])
    topic = kafka.create([good[:-3], good, None, good + b"x", good])
    with pytest.warns(sm.StreammillWarning, match=r"2 could not be decoded.*1 has no value"):
        table = rows_of(client, topic, schema=ORDER)
    assert table["id"].to_pylist() == [None, 1, None, None, 1]
    assert table["_sm_value_bytes"].to_pylist() == [good[:-3], None, None, good + b"x", None]
    assert "does not fit the given schema" in table["_sm_error"][0].as_py()


def test_bare_avro_that_begins_as_a_frame_does_is_not_taken_for_one(client, typed, kafka):
    schema = record(**dict.fromkeys("abcdefg", "int"))
    values = [dict(zip("abcdefg", [0, 0, 0, 0, n, 1, 2], strict=True)) for n in range(60)]
    topic = kafka.create([bare_avro(schema, value) for value in values])
    assert payloads(rows_of(client, topic, schema=schema)) == values
    unknown = [value | {"c": 50} for value in values]
    topic = kafka.create([bare_avro(schema, value) for value in unknown])
    assert payloads(rows_of(typed, topic, schema=schema)) == unknown


def test_a_prefix_is_skipped_with_a_warning(client, kafka):
    topic = kafka.create([b"\0\0\0\0\7" + bare_avro(ORDER, order) for order in ORDERS])
    with pytest.warns(sm.StreammillWarning, match=r"3 messages had.*prefix.*schema_registry_url"):
        assert payloads(rows_of(client, topic, schema=ORDER)) == ORDERS


def test_a_protobuf_message_is_named_or_is_the_outermost(client, kafka):
    point = latlng_pb2.LatLng(latitude=1.5).SerializeToString()
    expected = {"latitude": 1.5, "longitude": 0}
    points = kafka.create([point])
    assert payloads(rows_of(client, points, schema=PLACES, message="LatLng")) == [expected]
    assert payloads(rows_of(client, points, schema=latlng_pb2.LatLng)) == [expected]
    places = kafka.create([b"\x0a\x09" + point])
    assert payloads(rows_of(client, places, format="protobuf", schema=PLACES)) == [{"at": expected}]
    with pytest.raises(sm.SchemaError, match=r"several messages: .*geo\.Other.*message"):
        client.read(places, schema=PLACES + "message Other {}")


def test_a_proto_file_finds_its_imports_from_the_root_of_its_tree(client, kafka, tmp_path):
    (tmp_path / "geo").mkdir()
    (tmp_path / "geo/places.proto").write_text(PLACES)
    file = tmp_path / "geo/trip.proto"
    file.write_text('syntax="proto3"; import "geo/places.proto"; message Trip {geo.LatLng to=1;}')
    topic = kafka.create([b"\x0a\x09" + latlng_pb2.LatLng(longitude=2).SerializeToString()])
    assert rows_of(client, topic, schema=file)["to"].to_pylist() == [
        {"latitude": 0, "longitude": 2}
    ]


def test_keys_take_a_schema_both_ways(client, kafka):
    key = record("Key", id="long", shop="string")
    topic = kafka.create([Message({"n": 1}, key=bare_avro(key, {"id": 7, "shop": "é"}))])
    frame = client.read(topic, key_schema=key)
    assert frame["_sm_key"].tolist() == ['{"id":7,"shop":"é"}']
    copy = kafka.create()
    client.write(frame, copy, keep_metadata=True, key_schema=key)
    client.write(pd.DataFrame({"n": [5]}), copy, key="n", key_schema="long")
    assert [m.key() for m in consume(kafka, copy)] == [consume(kafka, topic)[0].key(), b"\x0a"]


@pytest.mark.parametrize("frame", ["pandas", "polars", "arrow"])
def test_a_frame_that_was_read_is_written_back(client, kafka, orders, frame):
    topic = kafka.create()
    client.write(rows_of(client, orders, schema=ORDER, frame=frame), topic, schema=ORDER)
    assert from_bare_avro(kafka, topic, ORDER) == ORDERS


def test_bytes_and_text_in_objects_stay_apart(client, kafka):
    topic, schema = kafka.create(), record(v=record("V", b="bytes", s="string"))
    client.write(pd.DataFrame({"v": [{"b": "abcd", "s": "x"}]}), topic, schema=schema)
    for values, words in [
        ([{"b": b"a", "s": b"x"}], "takes text"),
        ([{"b": b"a", "s": "x"}, {"b": "abcd", "s": "x"}], "mixes bytes"),
    ]:
        with pytest.raises(sm.ArgumentError, match=words):
            client.write(pd.DataFrame({"v": values}), topic, schema=schema)
    assert from_bare_avro(kafka, topic, schema) == [{"v": {"b": b"abcd", "s": "x"}}]


def test_json_text_survives_parquet_and_plain_strings_are_pointed_out(client, kafka, tmp_path):
    schema = """syntax = "proto3"; import "google/protobuf/struct.proto";
        message M { google.protobuf.Value v = 1; }"""
    source, topic = kafka.create([{"v": 5}, {"v": "a"}]), kafka.create()
    client.read(source, offset="earliest")[["v"]].to_parquet(tmp_path / "v.parquet")
    client.write(pd.read_parquet(tmp_path / "v.parquet"), topic, schema=schema)
    with pytest.warns(sm.StreammillWarning, match="'v' held plain strings"):
        client.write(pd.DataFrame({"v": ["5"]}), topic, schema=schema)
    written = rows_of(client, topic, schema=schema)["v"].to_pylist()
    assert list(map(json.loads, written)) == [5, "a", "5"]


def test_googles_classes_decode_what_is_written(client, kafka):
    topic = kafka.create()
    kind = error_details_pb2.RetryInfo
    client.write(pd.DataFrame({"retry_delay": [dt.timedelta(seconds=3), None]}), topic, schema=kind)
    decoded = [kind.FromString(message.value()) for message in consume(kafka, topic)]
    assert decoded == [kind(retry_delay={"seconds": 3}), kind()]


@pytest.mark.parametrize("output", ["jsonl", "csv", "parquet"])
def test_the_command_writes_back_what_it_read(kafka, orders, tmp_path, output):
    schema, rows = tmp_path / "order.avsc", tmp_path / f"rows.{output}"
    schema.write_text(json.dumps(ORDER))
    read = streammill("read", kafka.url, orders, "--schema", schema, "--output", output)
    rows.write_bytes(read.stdout)
    topic = kafka.create()
    streammill("write", kafka.url, topic, rows, "--schema", schema, "--keep-metadata")
    assert from_bare_avro(kafka, topic, ORDER) == ORDERS


def test_the_schema_types_a_csv_file_and_fills_in_defaults(kafka):
    schema = record(zip="string", n="int", ok="boolean", note=("string", "none"))
    topic = kafka.create()
    command = ["write", kafka.url, topic, "--schema", json.dumps(schema)]
    streammill(*command, stdin=b"zip,n,ok\n10115,7,true\n")
    expected = {"zip": "10115", "n": 7, "ok": True, "note": "none"}
    refused = streammill(*command, stdin=b'{"zip":"1","n":1,"ok":true}\n{"zip":1}\n', expect=2)
    assert "line 2: field 'zip' holds 1, but takes text" in refused.err
    assert from_bare_avro(kafka, topic, schema) == [expected]


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"format": "avro"}, sm.ArgumentError, "needs the schema.*schema_registry_url"),
        ({"key_format": "protobuf"}, sm.ArgumentError, "Give it as key_schema"),
        ({"schema": "absent.avsc"}, sm.SchemaError, "cannot read the schema file 'absent.avsc'"),
        ({"schema": '{"type":\n"record",,}'}, sm.SchemaError, "not valid JSON on line 2"),
        ({"schema": "[" * 100_000}, sm.SchemaError, "not valid JSON"),
        ({"schema": " "}, sm.SchemaError, "is empty"),
        ({"schema": "type: record\nname: A\n"}, sm.SchemaError, "not as IDL or YAML"),
        ({"schema": record(a="lung")}, sm.SchemaError, "the given schema.*lung"),
        ({"schema": ORDER, "format": "protobuf"}, sm.SchemaError, "for avro, but format is"),
        ({"schema": ORDER, "format": "text"}, sm.ArgumentError, "have no fields"),
        ({"schema": ORDER, "message": "A"}, sm.SchemaError, "only Protobuf has messages"),
        ({"message": "A"}, sm.ArgumentError, "Give that as schema"),
        ({"schema": 5}, sm.ArgumentError, "must be text, a file"),
        ({"key_schema": pa.schema({"a": pa.int8()})}, sm.ArgumentError, "cannot be an Arrow"),
    ],
)
def test_a_schema_that_cannot_work_is_refused_before_connecting(
    refusing_address, keywords, error, words
):
    with pytest.raises(error, match=words):
        sm.stream(f"kafka://{refusing_address}").read("orders", **keywords)
