"""Each way for a pipeline to reach its broker and its registry, run as a user's file is."""

import base64
import ipaddress
import json
import uuid

import boto3
import pytest
from aws_schema_registry import SchemaRegistryClient
from aws_schema_registry.avro import AvroSchema
from aws_schema_registry.serde import KafkaSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from cryptography import x509
from google.type.money_pb2 import Money

import streammill as sm
from servers.shared import Service
from support.peer import numbered
from support.pipelines import landed
from support.registry import BY_TOPIC, record
from support.secure import MARKER, PASSWORD, Certificate
from support.shell import streammill

pytestmark = pytest.mark.usefixtures("kafka_variables")

DATASET = """
from streammill import Secret
from streammill.connectors import KafkaSource, source

@source(KafkaSource({}))
@dataset(index=True)
class Item:
    {}: Field[int] = field(key=True)
"""
PUBLISHER = """
import os, sys
from streammill.api import stream_publisher
from streammill.conn.kafka import KafkaStreamSrc
from streammill.tableframe.functions import concat

SOURCE = KafkaStreamSrc(topic={!r}, data_format={!r})

@stream_publisher(source=SOURCE, flush_interval_mins=1, output_tables=["item"])
def items(frames):
    print("it sees", frames[0].to_dicts(), vars(SOURCE), vars(items), os.environ, sys.argv)
    return concat(frames)
"""


@pytest.fixture
def run(tmp_path, home):
    """Runs the code to its topic's end. No password is shown or stored in clear."""

    def run_code(code, expect=0):
        (tmp_path / "flow.py").write_text(code)
        done = streammill("run", tmp_path / "flow.py", "--until", "end", expect=expect)
        assert MARKER not in done.out + done.err
        stored = [file.read_bytes() for file in home.rglob("*") if file.is_file()]
        assert not any(MARKER.encode() in content for content in stored)
        return done

    return run_code


def test_a_dataset_signs_in_with_a_secret(secure, run, kafka_variables, monkeypatch):
    kafka_variables(brokers=secure.address("SECURE"))
    monkeypatch.setenv("SSL_CERT_FILE", str(secure.ca.pem))
    keywords = f"""
        topic={secure.topic!r},
        security_protocol="SASL_SSL",
        sasl_mechanism="SCRAM-SHA-256",
        sasl_username="admin",
        sasl_password=Secret(env="ITEMS_PW"),
    """
    code = DATASET.format(keywords, "id")
    assert "ITEMS_PW" in run(code, expect=1).err
    monkeypatch.setenv("ITEMS_PW", f"{MARKER}-wrong")
    assert "cannot sign in" in run(code, expect=1).err
    monkeypatch.setenv("ITEMS_PW", PASSWORD)
    run(code)
    assert landed("default.item", "id") == [1, 2]


def test_a_dataset_may_take_all_from_the_environment_and_only_read(secure, run, kafka_variables):
    kafka_variables(
        brokers=secure.address("SASL"),
        security_protocol="SASL_PLAINTEXT",
        sasl_mechanism="PLAIN",
        sasl_username="reader",
        sasl_password=PASSWORD,
        group_id="watched",
    )
    done = run(DATASET.format(repr(secure.topic), "id"))
    assert landed("default.item", "id") == [1, 2]
    assert "watched-default-item" in done.err


def test_a_function_is_shown_nothing_of_its_collections_sign_in(secure, run, collection):
    collection(
        "safe",
        "group_id: ingest",
        f"credentials: {{user: admin, password: {PASSWORD}}}",
        f"conn_cfg: {{ssl.ca.location: {secure.ca.pem}}}",
        servers=secure.address("SECURE"),
    )
    seen = run(PUBLISHER.format(secure.topic, "json")).out
    assert "it sees" in seen
    assert secure.address("SECURE") not in seen
    assert landed("safe.item", "id") == [1, 2]


@pytest.fixture
def private_registry(gateway, tmp_path):
    """Behind TLS, with its authority's file as `ca`."""
    authority = Certificate(tmp_path, "ca", authority=True)
    host = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    server = gateway(Certificate(tmp_path, "registry", authority, host=host))
    server.ca = authority.pem
    return server


def framed(registry, topic, data_format):
    """A message whose `units` is 7."""
    if data_format == "avro":
        return registry.avro(topic, record(units="long"), [{"units": 7}])
    serializer = ProtobufSerializer(Money, registry.client, BY_TOPIC)
    return [serializer(Money(units=7), SerializationContext(topic, "value"))]


@pytest.mark.parametrize("data_format", ["avro", "protobuf"])
def test_a_dataset_has_its_own_registry(
    kafka, registry, private_registry, run, kafka_variables, monkeypatch, data_format
):
    topic = kafka.create()
    kafka.send(topic, framed(registry, topic, data_format))
    kafka_variables(brokers=kafka.bootstrap)
    monkeypatch.setenv("SSL_CERT_FILE", str(private_registry.ca))
    keywords = f"{topic!r}, format={data_format!r}, schema_registry_url={private_registry.url!r}"
    run(DATASET.format(keywords, "units"))
    assert landed("default.item") == [{"units": 7}]


@pytest.mark.parametrize("data_format", ["avro", "protobuf"])
def test_a_publisher_has_its_collections_registry(
    kafka, registry, private_registry, run, collection, data_format
):
    topic = kafka.create()
    kafka.send(topic, framed(registry, topic, data_format))
    wanted = f"Basic {base64.b64encode(f'me:{PASSWORD}'.encode()).decode()}"
    private_registry.intercept = lambda request: (
        None if request.headers["Authorization"] == wanted else (401, {})
    )
    collection(
        "typed",
        "schema_registry:",
        f"  url: {private_registry.url}",
        f"  credentials: {{user: me, password: {PASSWORD}}}",
        f"  configs: {{ssl.ca.location: {private_registry.ca}}}",
    )
    run(PUBLISHER.format(topic, data_format))
    assert landed("typed.item", "units") == [7]


def test_a_publisher_has_its_collections_glue_registry(kafka, run, collection):
    topic, name = kafka.create(), f"r{uuid.uuid4().hex}"
    with Service("moto").borrowed() as exports:
        endpoint = exports["MOTO_ENDPOINT"]
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        glue = boto3.client("glue", "eu-west-1", endpoint_url=endpoint, **keys)
        glue.create_registry(RegistryName=name)
        value = ({"units": 7}, AvroSchema(json.dumps(record(units="long"))))
        serializer = KafkaSerializer(SchemaRegistryClient(glue, name))
        kafka.send(topic, [serializer.serialize(topic, value)])
        glue.close()
        collection(
            "glued",
            "schema_registry:",
            "  region_name: eu-west-1",
            f"  registry_name: {name}",
            f"  schema_name: {topic}-value",
            f"  credentials: {{access_key_id: test, secret_access_key: {PASSWORD}}}",
            f"  configs: {{endpoint_url: '{endpoint}'}}",
        )
        run(PUBLISHER.format(topic, "avro"))
    assert landed("glued.item") == [{"units": 7}]


@pytest.mark.parametrize("peer", ["pulsar", "nats", "kinesis"], indirect=True)
def test_a_stream_source_is_on_any_broker(peer):
    topic = peer.create()
    peer.send(topic, numbered([1, 2]))
    sm.profiles.add("broker", peer.profile)
    source = sm.StreamSource(topic, profile="broker")

    @sm.source(source, cdc="upsert")
    @sm.dataset
    class Latest:
        n: sm.Field[int] = sm.field(key=True)

    copy = sm.stream_publisher(source=source, output_tables="copy")(sm.concat)
    for pipeline in (Latest, copy):
        pipeline.run(until="end")
    peer.send(topic, numbered([2, 3]))
    for pipeline in (Latest, copy):
        pipeline.run(until="end")
    assert landed("default.latest", "n") == [1, 2, 3]
    assert landed("default.copy", "n") == [1, 2, 2, 3]
