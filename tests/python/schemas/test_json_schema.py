"""JSON Schema, beside the jsonschema package and confluent-kafka's serializers."""

import datetime as dt
import json

import jsonschema
import pyarrow as pa
import pytest
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.serialization import SerializationContext

import streammill as sm
from support.consumed import objects
from support.registry import BY_TOPIC, payloads, rows_of

SCHEMA = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "title": "Flight",
    "type": "object",
    "required": ["id"],
    "properties": {
        "id": {"type": "integer"},
        "fare": {"type": ["number", "null"]},
        "status": {"enum": ["due", "gone"]},
        "legs": {"type": "array", "items": {"$ref": "#/definitions/leg"}},
        "seats": {"type": "object", "additionalProperties": {"type": "integer"}},
        "next": {"oneOf": [{"type": "null"}, {"$ref": "#"}]},
    },
    "definitions": {"leg": {"properties": {"at": {"type": "string", "format": "date-time"}}}},
}
FULL = {
    "id": 1,
    "fare": 2,
    "status": "due",
    "legs": [{"at": "2026-01-01T01:00:00+01:00", "gate": "A"}],
    "seats": {"a": 1},
    "next": {"id": 2},
    "unnamed": True,
}


def test_the_schema_types_the_columns_and_unnamed_fields_stay(typed, kafka, registry):
    topic = kafka.create()
    serializer = JSONSerializer(json.dumps(SCHEMA), registry.client, conf=BY_TOPIC)
    kafka.send(topic, [serializer(FULL, SerializationContext(topic, "value"))])
    table = rows_of(typed, topic)
    assert table["fare"].type == pa.float64()
    legs = [{"at": dt.datetime(2026, 1, 1, tzinfo=dt.UTC), "gate": "A"}]
    assert payloads(table) == [FULL | {"legs": legs, "seats": [("a", 1)], "next": '{"id":2}'}]


def test_it_refuses_what_the_jsonschema_package_does(client, kafka):
    values = [None, 1, 1.0, 1.5, "due", "x", True, [], [{}], [{"at": 1}], {}, {"id": 1}, {"a": "b"}]
    rows = [{}] + [{"id": 1, name: value} for name in SCHEMA["properties"] for value in values]
    with pytest.warns(sm.StreammillWarning, match="'id' is required, but missing"):
        table = rows_of(client, kafka.create(rows), schema=SCHEMA)
    expected = [jsonschema.Draft7Validator(SCHEMA).is_valid(row) for row in rows]
    assert table["_sm_error"].is_null().to_pylist() == expected


def test_times_take_the_unit_that_they_need(client, kafka):
    schema = {"properties": {name: {"type": "string", "format": "date-time"} for name in "abc"}}
    fine, far = "2026-01-01T00:00:00.000000001Z", "9999-01-01T00:00:00Z"
    topic = kafka.create([{"a": fine, "b": far, "c": fine}, {"c": far}, {"a": "soon"}])
    with pytest.warns(sm.StreammillWarning, match="'a' is not a date-time"):
        table = rows_of(client, topic, schema=schema)
    expected = [pa.timestamp("ns", "UTC"), pa.timestamp("us", "UTC"), pa.string()]
    assert [table[name].type for name in "abc"] == expected


def test_a_ref_is_found_beside_the_file_and_never_fetched(client, kafka, gateway, tmp_path):
    (tmp_path / "n.json").write_text('{"$defs": {"n": {"type": "number"}}}')
    (tmp_path / "row.json").write_text('{"properties": {"n": {"$ref": "n.json#/$defs/n"}}}')
    topic, server = kafka.create([{"n": 1}]), gateway()
    assert rows_of(client, topic, schema=tmp_path / "row.json")["n"].type == pa.float64()
    with pytest.raises(sm.SchemaError, match="never fetched"):
        client.read(topic, schema={"$ref": f"{server.url}/n.json"})
    assert server.paths == []
    with pytest.raises(sm.SchemaError, match="circle"):
        client.read(topic, schema={"$ref": "#"})


def test_a_write_is_checked_and_leaves_out_nulls_that_stand_for_absence(client, kafka):
    frame = client.read(kafka.create([FULL, {"id": 2}]), offset="earliest", schema=SCHEMA)
    topic = kafka.create()
    with pytest.raises(sm.ArgumentError, match=r"row 1.*'status' is none of.*Nothing was written"):
        client.write(frame.assign(status=["due", "late"]), topic, schema=SCHEMA)
    client.write(frame, topic, schema=SCHEMA)
    written = objects(kafka, topic)
    jsonschema.validate(written[0], SCHEMA)
    assert written[1:] == [{"id": 2, "fare": None, "next": None}]


def test_a_schema_far_past_the_limit_on_fields_is_refused(refusing_address):
    schema = {"type": "object", "properties": {f"f{n}": {} for n in range(300_000)}}
    with pytest.raises(sm.SchemaError, match="more than 100,000 fields"):
        sm.stream(f"kafka://{refusing_address}").read("orders", schema=schema)
