"""Reading what confluent-kafka's serializers wrote, with a real registry."""

import datetime as dt
import ipaddress
import json
import os
import signal
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, header_schema_id_serializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from cryptography import x509
from google.rpc import error_details_pb2 as details

import streammill as sm
from support.network import run_python
from support.registry import BY_TOPIC, payloads, record, rows_of
from support.secure import MARKER, PASSWORD, Certificate
from support.shell import streammill
from support.topics import METADATA, Message

AT = dt.datetime(2026, 1, 1, tzinfo=dt.UTC)
ORDER = record(id="long", at=["null", {"type": "long", "logicalType": "timestamp-millis"}])
ORDERS = [{"id": n, "at": AT if n else None} for n in range(3)]


@pytest.fixture(scope="module")
def orders(kafka, registry):
    topic = kafka.create()
    kafka.send(topic, registry.avro(topic, ORDER, ORDERS))
    return topic


def through(kafka, url):
    return sm.stream(f"{kafka.url}?schema_registry_url={url}")


def saved(kafka, url, **fields):
    name = f"p{uuid.uuid4().hex}"
    sm.profiles.add(
        name, {"bootstrap_servers": kafka.bootstrap, "schema_registry_url": url} | fields
    )
    return name


def test_a_registry_gives_typed_columns_with_no_argument(typed, orders):
    table = rows_of(typed, orders)
    assert table.column_names == [*METADATA, "id", "at"]
    assert payloads(table) == ORDERS
    declared = pa.schema({"id": pa.int8(), "absent": pa.binary()})
    assert typed.scan(orders, schema=declared).read_all().select(declared.names).schema == declared


def test_without_a_registry_the_warning_says_what_to_set(client, orders):
    with pytest.warns(sm.StreammillWarning, match=r"3 could not.*Set schema_registry_url"):
        assert rows_of(client, orders).num_rows == 3


def test_protobuf_messages_are_picked_by_their_indexes(typed, kafka, registry):
    topic = kafka.create()
    sent = [details.ErrorInfo(reason="r"), details.QuotaFailure.Violation(subject="s")]
    context = SerializationContext(topic, "value")
    kafka.send(
        topic, [ProtobufSerializer(type(m), registry.client, BY_TOPIC)(m, context) for m in sent]
    )
    table = rows_of(typed, topic, columns=["reason", "subject"])
    assert payloads(table) == [{"reason": "r", "subject": None}, {"reason": None, "subject": "s"}]


def test_references_are_followed_and_built_in_imports_need_none(typed, kafka, registry):
    topic = kafka.create()
    inner = record("Inner", n="int")
    registry.avro(f"{topic}-inner", inner, [{"n": 1}])
    references = [SchemaReference("Inner", f"{topic}-inner-value", 1)]
    outer = Schema(json.dumps(record(inner="Inner")), "AVRO", references)
    imported = Schema('syntax="proto3"; package p; message Inner { int32 n = 1; }', "PROTOBUF")
    registry.client.register_schema(f"{topic}/inner", imported)
    text = """syntax="proto3"; import "a/inner.proto"; import "google/protobuf/timestamp.proto";
        message Outer { p.Inner inner = 1; google.protobuf.Timestamp at = 2; }"""
    proto = Schema(text, "PROTOBUF", [SchemaReference("a/inner.proto", f"{topic}/inner", 1)])
    number = registry.client.register_schema(f"{topic}-proto", proto)
    kafka.send(topic, registry.avro(topic, outer, [{"inner": {"n": 1}}]))
    kafka.send(topic, [b"\0" + number.to_bytes(4) + b"\0\x0a\x02\x08\x02\x12\x02\x08\x3c"])
    minute = dt.datetime.fromtimestamp(60, dt.UTC)
    assert payloads(rows_of(typed, topic)) == [
        {"inner": {"n": 1}, "at": None},
        {"inner": {"n": 2}, "at": minute},
    ]


def test_a_guid_in_a_header_needs_no_prefix(kafka, gateway):
    server, topic, headers = gateway(), kafka.create(), []
    in_header = {"schema.id.serializer": header_schema_id_serializer}
    [value] = server.peer.avro(topic, ORDER, ORDERS[1:2], headers=headers, **in_header)
    assert value[0] == 2
    kafka.send(topic, [Message(value, headers=headers)])
    assert payloads(rows_of(through(kafka, server.url), topic)) == ORDERS[1:2]


def test_keys_show_as_text_and_plain_ones_stay(typed, kafka, registry):
    topic = kafka.create()
    keys = [
        *registry.avro(topic, record("Key", id="int"), [{"id": 1}], "key"),
        *registry.avro(f"{topic}-s", "string", ["abc"], "key"),
        b"plain",
        b"\0\0\x7f\0\0\0\0\xff",
    ]
    kafka.send(topic, [Message({"n": 1}, key=key) for key in [*keys, keys[0][:-1]]])
    with pytest.warns(sm.StreammillWarning, match="1 has a key that could not be decoded"):
        table = rows_of(typed, topic)
    assert table["_sm_key"].to_pylist() == ['{"id":1}', "abc", "plain", None, None]
    assert [bool(e) for e in table["_sm_error"].to_pylist()] == [False] * 4 + [True]
    assert rows_of(typed, topic, where="_sm_key = 'abc'")["_sm_offset"].to_pylist() == [1]


def test_garbage_keeps_its_rows_and_makes_few_requests(kafka, registry, gateway):
    topic, counted = kafka.create(), gateway()
    [good] = registry.avro(topic, ORDER, ORDERS[1:2])
    garbage = [b"\0" + (1_000_000 + n).to_bytes(4) + b"\xff" for n in range(20_000)]
    kafka.send(topic, [*garbage, good[:-1], b"\1" + bytes(range(20)), good])
    with through(kafka, counted.url) as client, pytest.warns(sm.StreammillWarning, match="20,002"):
        tables = [rows_of(client, topic) for _ in range(2)]
    assert tables[0].equals(tables[1])
    assert tables[0]["id"][-1].as_py() == 1
    errors = tables[0]["_sm_error"].to_pylist()
    assert errors[0] == "the registry has no schema 1000000"
    assert "was not looked up" in errors[-4]
    assert "does not fit schema" in errors[-3]
    assert len(counted.paths) == len(set(counted.paths)) == 101


def test_threads_share_one_request_and_a_fork_goes_on(kafka, orders, gateway):
    counted = gateway()
    with through(kafka, counted.url) as client, ThreadPoolExecutor(4) as threads:
        assert all(payloads(t) == ORDERS for t in threads.map(rows_of, [client] * 8, [orders] * 8))
    assert len(counted.paths) == 1
    source = """
        import os
        client = sm.stream(sys.argv[1])
        client.read(sys.argv[2], frame="arrow")
        if os.fork() == 0:
            print(client.read(sys.argv[2], frame="arrow")["id"].to_pylist(), flush=True)
            os._exit(0)
        os.wait()
    """
    quiet = "import warnings; warnings.simplefilter('ignore', DeprecationWarning)"
    url = f"{kafka.url}?schema_registry_url={counted.url}"
    assert run_python(f"\n        {quiet}{source}", url, orders) == "[2, 1, 0]"


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((401, {"error_code": 401, "message": "no"}), "401.*schema_registry_password"),
        ((403, {"error_code": 40301, "message": "no"}), "403.*right"),
        ((500, {"error_code": 50001, "message": "store"}), "500.*store"),
        ((404, "<html>"), "not how a schema registry answers"),
        ((200, "<html>"), "not how a schema registry answers"),
    ],
)
def test_a_refusing_registry_fails_the_whole_read(kafka, orders, gateway, answer, words):
    faulty = gateway()
    faulty.intercept = lambda _: answer
    client = through(kafka, faulty.url)
    with pytest.raises(sm.RegistryError, match=words):
        client.read(orders)
    faulty.intercept = lambda _: None
    assert payloads(rows_of(client, orders)) == ORDERS


def test_an_unreachable_registry_fails_only_reads_that_need_it(kafka, orders, refusing_address):
    client = through(kafka, f"http://{refusing_address}")
    with pytest.raises(sm.RegistryError, match=r"cannot reach.*Check schema_registry_url"):
        client.read(orders)
    assert len(client.read(orders, format="bytes")) == 3
    assert len(client.read(kafka.create([{"n": 1}]))) == 1


def test_the_next_of_several_urls_is_tried_and_then_kept(kafka, orders, gateway, refusing_address):
    busy, well = gateway(), gateway()
    busy.intercept = lambda _: (408, "")
    urls = [f"http://{refusing_address}", busy.url, f"{well.url}/"]
    client = through(kafka, ",".join(urls))
    assert payloads(rows_of(client, orders)) == ORDERS
    client.write(pa.table({"n": [1]}), kafka.create())
    assert (len(busy.paths), len(well.paths)) == (1, 2)


def test_ctrl_c_ends_a_wait_for_the_registry(kafka, orders, gateway):
    stalled, over = gateway(), threading.Event()

    def interrupt(_):
        os.kill(os.getpid(), signal.SIGINT)
        over.wait(60)

    stalled.intercept = interrupt
    with pytest.raises(KeyboardInterrupt):
        through(kafka, stalled.url).read(orders)
    over.set()


@pytest.mark.parametrize(
    ("fields", "header"),
    [
        (
            {"schema_registry_username": "me", "schema_registry_password": PASSWORD},
            "Basic bWU6bTRyazNyLXMzY3JldA==",
        ),
        ({"bearer.auth.token": PASSWORD}, f"Bearer {PASSWORD}"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*secret")
def test_sign_in_is_sent_and_never_shown(kafka, orders, gateway, fields, header):
    guarded = gateway()
    guarded.intercept = lambda r: None if r.headers["Authorization"] == header else (401, {})
    name = saved(kafka, guarded.url, **fields)
    assert payloads(rows_of(sm.stream(name), orders)) == ORDERS
    assert "subject" in streammill("profile", "test", name).out
    guarded.intercept = lambda _: (401, {"message": f"{header} {PASSWORD}"})
    failed = streammill("profile", "test", name, expect=1)
    assert "schema registry step failed" in failed.err
    assert MARKER not in failed.out + failed.err
    assert header not in failed.out + failed.err


def test_a_servers_profile_brings_the_registrys_password_and_key(
    kafka, orders, gateway, notebook_server, tmp_path
):
    root, own = notebook_server.ca, tmp_path / "client.p12"
    own.write_bytes(Certificate(tmp_path, "client", root).pkcs12(PASSWORD))
    guarded = gateway(notebook_server.certificate, clients=root)
    wanted = f"Bearer {PASSWORD}"
    guarded.intercept = lambda r: None if r.headers["Authorization"] == wanted else (401, {})
    fields = {
        "bootstrap_servers": kafka.bootstrap,
        "schema_registry_url": guarded.url,
        "schema_registry_token": PASSWORD,
        "schema_registry_ssl_ca_location": root.pem,
        "schema_registry_ssl_certificate_location": own,
        "schema_registry_ssl_key_password": PASSWORD,
    }
    notebook_server.offer("prod", fields)
    client = sm.stream("prod")
    own.unlink()
    assert payloads(rows_of(client, orders)) == ORDERS


def test_tls_checks_both_sides(kafka, orders, gateway, tmp_path):
    root = Certificate(tmp_path, "root", authority=True)
    host = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    url = gateway(Certificate(tmp_path, "server", root, host=host), clients=root).url
    own = Certificate(tmp_path, "client", root)
    trust = {"schema.registry.ssl.ca.location": str(root.pem)}
    for lacking, words in ({}, "schema_registry_ssl_ca_location"), (trust, "client certificate"):
        with pytest.raises(sm.RegistryError, match=words):
            sm.stream(saved(kafka, url, **lacking)).read(orders)
    mutual = trust | {
        "schema_registry_ssl_certificate_location": str(own.pem),
        "schema_registry_ssl_key_location": str(own.key_file),
    }
    assert payloads(rows_of(sm.stream(saved(kafka, url, **mutual)), orders)) == ORDERS
