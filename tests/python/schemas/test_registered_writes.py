"""Writing with a registry, read back by confluent-kafka's deserializers."""

import datetime as dt
import decimal
import json

import httpx
import pandas as pd
import pytest
from confluent_kafka.schema_registry import header_schema_id_serializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.rpc import error_details_pb2 as details

import streammill as sm
from support.consumed import consume, envelopes, objects
from support.registry import BY_TOPIC, payloads, record, rows_of
from support.shell import streammill
from support.topics import Message

ORDER, KEY = record(id="int", zip="string"), record("Key", id="int")
ROWS = [{"id": 1, "zip": "10115"}, {"id": 2, "zip": "75001"}]
FRAME = pd.DataFrame(ROWS)


@pytest.fixture
def topic(kafka, registry):
    """Empty, with subjects for its values and its keys."""
    name = kafka.create()
    registry.avro(name, ORDER, ROWS[:1])
    registry.avro(name, KEY, [{"id": 1}], "key")
    return name


def decoded(kafka, registry, topic):
    messages = consume(kafka, topic)
    keys = registry.from_avro(topic, [message.key() for message in messages], "key")
    return keys, registry.from_avro(topic, [message.value() for message in messages])


def test_values_and_keys_use_their_subjects(typed, kafka, registry, topic):
    typed.write(FRAME, topic, key="id", format="avro")
    url = f"{kafka.url}?schema_registry_url={registry.url}"
    streammill("write", url, topic, "--format", "auto", "--key", "id", stdin=b"id,zip\n1,10115\n")
    keys = [{"id": 1}, {"id": 2}, {"id": 1}]
    assert decoded(kafka, registry, topic) == (keys, [*ROWS, ROWS[0]])


def test_a_key_column_is_left_out_of_values_that_lack_it(typed, kafka, registry, topic):
    typed.write(FRAME[:1], topic, key="id", schema=record(zip="string"), register=True)
    assert decoded(kafka, registry, topic) == ([{"id": 1}], [{"zip": "10115"}])


def test_objects_derive_types_that_later_writes_fit(typed, kafka, registry):
    topic, at = kafka.create(), dt.datetime(2026, 1, 1, tzinfo=dt.UTC)
    rows = [{"fee": decimal.Decimal(fee), "user": {"at": at}} for fee in ["1.5", "12345.5"]]
    for row in rows:
        typed.write(pd.DataFrame([row]), topic, format="avro", register=True)
    assert registry.from_avro(topic, [m.value() for m in consume(kafka, topic)]) == rows


def test_plain_json_is_refused_unless_asked_for(typed, kafka, topic):
    with pytest.raises(sm.ArgumentError, match=r"would break.*format to 'avro'.*Nothing was"):
        typed.write(FRAME, topic)
    with pytest.raises(sm.ArgumentError, match="for avro, not protobuf"):
        typed.write(FRAME, topic, format="protobuf")
    whole = typed.read(kafka.create(ROWS), format="bytes")
    for format, words in (None, "would break"), ("avro", "were read whole"):
        with pytest.raises(sm.ArgumentError, match=words):
            typed.write(whole, topic, format=format, keep_metadata=True)
    typed.write(FRAME, topic, use_registry=False)
    with pytest.warns(sm.StreammillWarning, match="plain JSON, as asked"):
        typed.write(FRAME, topic, format="json")
    assert objects(kafka, topic) == ROWS * 2
    assert typed.write(FRAME, kafka.create())["messages_written"] == 2


@pytest.mark.parametrize("format", ["avro", "protobuf", "json"])
def test_a_schema_is_derived_and_registered_when_asked(typed, kafka, registry, format):
    rows = [{"n": 1, "day": dt.date(2026, 1, 1), "user": {"tags": ["a"]}}]
    topic = kafka.create()
    with pytest.raises(sm.ArgumentError, match=r"no subject.*register=True"):
        typed.write(pd.DataFrame(rows), topic, format=format, subject=f"{topic}-value")
    for _ in range(2):
        typed.write(pd.DataFrame(rows), topic, format=format, register=True)
    assert registry.versions(f"{topic}-value") == [1]
    assert payloads(rows_of(typed, topic)) == rows * 2
    value = consume(kafka, topic)[0].value()
    if format == "avro":
        assert registry.from_avro(topic, [value]) == rows
    if format == "json":
        deserializer = JSONDeserializer(None, schema_registry_client=registry.client, conf=BY_TOPIC)
        assert deserializer(value, SerializationContext(topic, "value"))["day"] == "2026-01-01"


def test_the_command_derives_a_schema_from_json_lines(kafka, registry):
    topic, url = kafka.create(), f"{kafka.url}?schema_registry_url={registry.url}"
    lines = "\n".join(map(json.dumps, ROWS)).encode()
    streammill("write", url, topic, "--format", "avro", "--register", stdin=lines)
    assert registry.from_avro(topic, [m.value() for m in consume(kafka, topic)]) == ROWS


def test_a_nested_protobuf_message_gets_its_indexes(typed, kafka, registry):
    topic, kind = kafka.create(), details.QuotaFailure.Violation
    context = SerializationContext(topic, "value")
    theirs = ProtobufSerializer(kind, registry.client, BY_TOPIC)(kind(subject="s"), context)
    frame = pd.DataFrame({"subject": ["s"]})
    typed.write(frame, topic, format="protobuf", message="QuotaFailure.Violation")
    [message] = consume(kafka, topic)
    assert message.value() == theirs
    assert ProtobufDeserializer(kind)(message.value(), context) == kind(subject="s")


def test_nothing_is_registered_or_sent_unless_every_row_fits(typed, kafka, registry, topic):
    wider = record(id="int", zip="string", fee=("int", 0))
    with pytest.raises(sm.ArgumentError, match="is no version of subject"):
        typed.write(FRAME, topic, schema=wider)
    with pytest.raises(sm.ArgumentError, match="row 1: field 'fee'"):
        typed.write(
            FRAME.assign(fee=[1, decimal.Decimal("1.5")]), topic, schema=wider, register=True
        )
    httpx.put(f"{registry.url}/config/{topic}-value", json={"compatibility": "BACKWARD"})
    with pytest.raises(sm.SchemaError, match=r"409.*compatible.*Nothing was written"):
        typed.write(
            FRAME[["id"]], topic, schema=record(id="double", x=["null", "int"]), register=True
        )
    assert (registry.versions(f"{topic}-value"), consume(kafka, topic)) == ([1], [])
    typed.write(FRAME, topic, schema=wider, register=True)
    assert registry.versions(f"{topic}-value") == [1, 2]


def test_a_copy_keeps_framed_keys_and_drops_stale_headers(kafka, registry, gateway, topic):
    server, source, headers = gateway(), kafka.create(), [("trace", b"t")]
    in_header = {"schema.id.serializer": header_schema_id_serializer}
    [value] = server.peer.avro(source, ORDER, ROWS[:1], headers=headers, **in_header)
    [key] = registry.avro(source, record("Key", id="long"), [{"id": 1}], "key")
    kafka.send(source, [Message(value, key=key, headers=headers)])
    client = sm.stream(f"{kafka.url}?schema_registry_url={server.url}")
    frame = client.read(source)

    client.write(frame, topic, format="auto", keep_metadata=True)
    assert decoded(kafka, registry, topic) == ([{"id": 1}], ROWS[:1])
    assert consume(kafka, topic)[0].headers() == [("trace", b"t")]

    plain, mirror = kafka.create(), kafka.create()
    with pytest.warns(sm.StreammillWarning, match=r"1 message kept the schema id.*edit to _sm_key"):
        client.write(frame, plain, keep_metadata=True)
    assert envelopes(kafka, plain)[0][:3] == (key, b'{"id":1,"zip":"10115"}', [("trace", b"t")])
    with pytest.warns(sm.StreammillWarning, match="1 message kept the schema id"):
        client.write(client.read(source, format="bytes"), mirror, keep_metadata=True)
    assert envelopes(kafka, mirror) == envelopes(kafka, source)


@pytest.mark.parametrize(
    ("contract", "is_refused"),
    [
        ({"domainRules": [{"type": "ENCRYPT", "mode": "WRITEREAD"}]}, True),
        ({"encodingRules": [{"type": "ENCRYPT_PAYLOAD", "mode": "WRITEREAD"}]}, True),
        ({"domainRules": [{"type": "ENCRYPT", "mode": "WRITEREAD", "disabled": True}]}, False),
        ({"domainRules": [{"type": "CEL", "mode": "WRITE"}]}, False),
        (None, False),
    ],
)
def test_what_a_contract_encrypts_is_not_sent_in_the_clear(
    kafka, gateway, topic, contract, is_refused
):
    front = gateway()
    latest = f"/subjects/{topic}-value/versions/latest"
    version = front.upstream.get(latest).json() | {"ruleSet": contract}
    front.intercept = lambda request: (200, version) if request.path == latest else None
    client = sm.stream(f"{kafka.url}?schema_registry_url={front.url}")
    if is_refused:
        with pytest.raises(sm.SchemaError, match="has a rule that encrypts"):
            client.write(FRAME, topic, format="avro")
    else:
        client.write(FRAME, topic, format="avro")
    assert kafka.end_offsets(topic) == [0 if is_refused else 2]


def test_a_read_only_registry_is_not_blamed_on_the_schema(kafka, gateway):
    front = gateway()
    refusal = (422, {"error_code": 42205, "message": "Subject is in read-only mode"})
    front.intercept = lambda request: refusal if request.command == "POST" else None
    client = sm.stream(f"{kafka.url}?schema_registry_url={front.url}")
    with pytest.raises(sm.RegistryError, match=r"read-only.*READWRITE"):
        client.write(FRAME, kafka.create(), schema=ORDER, register=True)
