"""AWS Glue's registry on moto, beside the aws-glue-schema-registry package."""

import json
import threading
import uuid
import zlib

import boto3
import pandas as pd
import pytest
from aws_schema_registry import SchemaRegistryClient
from aws_schema_registry.avro import AvroSchema
from aws_schema_registry.serde import KafkaDeserializer, KafkaSerializer
from google.type import latlng_pb2

import streammill as sm
from servers.shared import Service
from support.consumed import consume
from support.kinesis_peer import GoBetween, aws_error
from support.registry import payloads, record, rows_of
from support.shell import streammill

ORDER, ROW = record(id="long", zip="string"), {"id": 1, "zip": "10115"}


class Glue:
    """A new registry, and a profile of the same name that has it."""

    def __init__(self, endpoint, kafka):
        self.name = f"r{uuid.uuid4().hex}"
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        self.aws = boto3.client("glue", "eu-west-1", endpoint_url=endpoint, **keys)
        self.aws.create_registry(RegistryName=self.name)
        self.peer = SchemaRegistryClient(self.aws, self.name)
        self.fields = {
            "region_name": "eu-west-1",
            "registry_name": self.name,
            "credentials": {"access_key_id": "env:GLUE_KEY", "secret_access_key": "env:GLUE_KEY"},
            "configs": {"endpoint_url": endpoint},
        }
        sm.profiles.add(self.name, {"servers": kafka.bootstrap, "schema_registry": self.fields})
        self.client = sm.stream(self.name)


@pytest.fixture(scope="module")
def endpoint():
    with Service("moto").borrowed() as exports:
        yield exports["MOTO_ENDPOINT"]


@pytest.fixture
def glue(endpoint, kafka, monkeypatch):
    monkeypatch.setenv("GLUE_KEY", "test")
    made = Glue(endpoint, kafka)
    yield made
    made.aws.close()


def compressed(framed, payload=None):
    return b"\3\5" + framed[2:18] + zlib.compress(framed[18:] if payload is None else payload)


def test_their_messages_decode_and_bad_ones_keep_their_rows(glue, kafka):
    topic = kafka.create()
    good = KafkaSerializer(glue.peer).serialize(topic, (ROW, AvroSchema(json.dumps(ORDER))))
    bad = [compressed(good)[:-2], compressed(good, bytes(65 << 20)), b"\3\0" + bytes(17)]
    kafka.send(topic, [good, compressed(good), *bad])
    with pytest.warns(sm.StreammillWarning, match="3 could not be decoded"):
        table = rows_of(glue.client, topic)
    assert payloads(table)[:2] == [ROW, ROW]
    assert table["_sm_error"].to_pylist()[2:] == [
        "its zlib data is corrupt or cut short",
        "it inflates to more than a message may hold",
        f"the registry has no schema {uuid.UUID(int=0)}",
    ]
    with pytest.raises(sm.ArgumentError, match="would break"):
        glue.client.write(pd.DataFrame([ROW]), topic)


def test_they_decode_what_is_registered_and_written(glue, kafka):
    topic, frame = kafka.create(), pd.DataFrame([ROW])
    glue.client.write(frame, topic, schema=ORDER, register=True)
    glue.client.write(frame, topic, format="avro")
    glue.client.write(frame, topic, schema=ORDER)
    wider = record(id="long", zip="string", fee=("int", 0))
    glue.client.write(frame, topic, schema=wider, register=True)
    theirs = [
        KafkaDeserializer(glue.peer).deserialize(topic, m.value()) for m in consume(kafka, topic)
    ]
    assert [each.data for each in theirs] == [ROW] * 3 + [ROW | {"fee": 0}]
    assert payloads(rows_of(glue.client, topic)) == [ROW | {"fee": 0}] * 4


@pytest.mark.parametrize("refusal", ["AlreadyExistsException", "ConcurrentModificationException"])
def test_a_writer_that_loses_the_race_to_create_a_schema_uses_it(glue, kafka, endpoint, refusal):
    def come_second(request, pass_on):
        pass_on(request)
        return aws_error(refusal)

    topic = kafka.create()
    with GoBetween(endpoint) as front:
        threading.Thread(target=front.serve_forever, args=[0.01], daemon=True).start()
        front.script["CreateSchema"] = come_second
        fields = glue.fields | {"configs": {"endpoint_url": front.endpoint}}
        sm.profiles.add("late", {"servers": kafka.bootstrap, "schema_registry": fields})
        try:
            sm.stream("late").write(pd.DataFrame([ROW]), topic, schema=ORDER, register=True)
        finally:
            front.shutdown()
    assert front.count("CreateSchema") == 1
    assert payloads(rows_of(glue.client, topic)) == [ROW]


def test_a_protobuf_message_goes_by_its_place_in_sorted_order(glue, kafka):
    text = 'syntax = "proto3";\nmessage Z { double latitude = 1; }\nmessage A { message B {} }'
    topic = kafka.create()
    frame = pd.DataFrame({"latitude": [1.5]})
    glue.client.write(frame, topic, schema=text, message="Z", register=True)
    [message] = consume(kafka, topic)
    assert message.value()[18:] == b"\2" + latlng_pb2.LatLng(latitude=1.5).SerializeToString()
    kafka.send(topic, [compressed(message.value())])
    assert payloads(rows_of(glue.client, topic)) == [{"latitude": 1.5}] * 2


def test_a_profile_test_finds_a_missing_or_unreachable_registry(glue, kafka, refusing_address):
    assert glue.name in streammill("profile", "test", glue.name).out
    for name, change, words in [
        ("missing", {"registry_name": "absent"}, "no registry 'absent'"),
        ("down", {"configs": {"endpoint_url": f"http://{refusing_address}"}}, "cannot reach"),
    ]:
        sm.profiles.add(name, {"servers": kafka.bootstrap, "schema_registry": glue.fields | change})
        assert words in streammill("profile", "test", name, expect=1).err
    with pytest.raises(sm.RegistryError, match="cannot reach the Glue"):
        sm.stream("down").read(kafka.create([b"\3\0" + bytes(17)]))
