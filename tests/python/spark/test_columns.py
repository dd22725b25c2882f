"""The columns that the driver fixes, in every format, and what becomes of values that differ."""

import datetime as dt
import decimal
import json
import pickle
import uuid

import pytest
from pyspark.sql import types

import streammill as sm
from support.network import run_python
from support.peer import Record, connect
from support.registry import bare_avro, payloads, record
from support.spark_source import Load
from support.topics import METADATA, Message

OCCASIONAL = ["value", "error", "tombstone", "key_bytes", "value_bytes", "headers_bytes", "rescued"]
AT = dt.datetime(2026, 1, 1, 12, tzinfo=dt.UTC)
PROTO = 'syntax = "proto3"; message Order { uint64 n = 1; string name = 2; }'


def struct(**fields):
    return types.StructType([types.StructField(*each) for each in fields.items()])


def rescued(rows):
    return [text and json.loads(text) for text in rows["_sm_rescued"].to_pylist()]


@pytest.fixture
def load(kafka):
    return lambda messages, *given, **options: Load(
        kafka.create(messages), *given, profile=kafka.url, **options
    )


def test_columns_are_chosen_by_commas_a_list_or_a_tuple(load):
    for chosen in ("a, b", ["a", "b"], ("a", "b")):
        assert payloads(load([{"a": 1, "b": 2, "c": 3}], columns=chosen).rows()) == [
            {"a": 1, "b": 2}
        ]
    with pytest.raises(sm.ArgumentError, match="columns is no list"):
        load([], columns={"a"})


def test_every_format_on_every_broker(peer, tmp_path):
    connect(peer)
    avro = record(n="long", name="string")
    files = {"avro": tmp_path / "order.avsc", "protobuf": tmp_path / "order.proto"}
    files["avro"].write_text(json.dumps(avro))
    files["protobuf"].write_text(PROTO)
    row = {"n": 7, "name": "é"}
    cases = {
        "json": (json.dumps(row).encode(), row),
        "avro": (bare_avro(avro, row), row),
        "protobuf": (b"\x08\x07\x12\x02\xc3\xa9", row),
        "text": (b"plain", {"_sm_value": "plain"}),
        "bytes": (b"\xff\x00", {"_sm_value": b"\xff\x00"}),
    }
    for format, (value, expected) in cases.items():
        topic = peer.create()
        peer.send(topic, [Record(value, key="k")])
        schema = {"schema": files[format]} if format in files else {}
        load = Load(topic, format=format, **schema)
        if schema:
            files[format].unlink()  # Executors do not have the driver's files.

        (found,) = load.rows().to_pylist()

        assert {name: found[name] for name in expected} == expected
        assert (found["_sm_error"], found["_sm_rescued"]) == (None, None)


def test_a_registry_s_versions_and_types_that_spark_lacks(kafka, registry):
    topic = kafka.create()
    fields = {
        "id": {"type": "string", "logicalType": "uuid"},
        "hash": {"type": "fixed", "name": "Hash", "size": 2},
        "opens": {"type": "int", "logicalType": "time-millis"},
        "at": {"type": "long", "logicalType": "timestamp-millis"},
        "local": {"type": "long", "logicalType": "local-timestamp-micros"},
        "price": {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
        "kind": {"type": "enum", "name": "Kind", "symbols": ["A"]},
        "tags": {"type": "map", "values": "int"},
    }
    old = {
        "id": uuid.UUID(int=1),
        "hash": b"ab",
        "opens": dt.time(9, 30),
        "at": AT,
        "local": AT.replace(tzinfo=None),
        "price": decimal.Decimal("1.50"),
        "kind": "A",
        "tags": {"a": 1},
    }
    kafka.send(topic, registry.avro(topic, record(**fields), [old]))
    newer = record(**fields, note=(["null", "string"], None))
    kafka.send(topic, registry.avro(topic, newer, [old | {"note": "x"}]))
    url = f"{kafka.url}?schema_registry_url={registry.url}"

    rows = Load(topic, profile=url, task_messages=1).rows()

    shown = old | {"id": str(old["id"]), "opens": "09:30:00.000", "tags": [("a", 1)]}
    assert payloads(rows) == [shown | {"note": None}, shown | {"note": "x"}]
    assert rescued(rows) == [None, None]


def test_a_proto_file_may_import_another(load, tmp_path):
    (tmp_path / "part.proto").write_text('syntax = "proto3"; message Part { int32 n = 1; }')
    whole = tmp_path / "whole.proto"
    whole.write_text('syntax = "proto3"; import "part.proto"; message Whole { Part part = 1; }')

    assert payloads(load([b"\x0a\x02\x08\x07"], schema=whole).rows()) == [{"part": {"n": 7}}]


def test_json_gets_the_columns_of_a_landed_table(load):
    rows = [
        {"id": 1, "ID": 2, "big": 2**64 - 1, "mixed": 1, "a": [{"b": 1}], "_sm_rescued": "own"},
        {"mixed": "x", "never": None},
    ]

    found = load(rows)

    payload = ["id", "ID_1", "big", "mixed", "a", "_sm_rescued_1"]
    assert found.schema.names == METADATA + payload + [f"_sm_{name}" for name in OCCASIONAL]
    assert found.schema["big"].dataType == types.DecimalType(20, 0)
    assert [list(row.values()) for row in found.rows().select(payload).to_pylist()] == [
        [1, 2, 2**64 - 1, "1", [{"b": 1}], "own"],
        [None, None, None, '"x"', None, None],
    ]


def test_what_the_sample_missed_is_kept_and_reported(load, caplog):
    odd = [{"n": "n/a", "o": {"a": 1, "b": 2}}, {"n": 1.5, "new": [1]}, b"{broken", None]
    messages = [{"n": 0, "o": {"a": 0}}, *odd, Message({"n": 5, "late": True}, key=b"\xff")]

    rows = load(messages, sample=1).rows()

    assert rows["n"].to_pylist() == [0, None, None, None, None, 5]
    assert rescued(rows)[1:3] == [{"n": "n/a", "o.b": 2}, {"n": 1.5, "new": [1]}]
    assert rows["_sm_value"].to_pylist()[3] == "{broken"
    assert rows["_sm_tombstone"].to_pylist() == [False] * 4 + [True, False]
    assert (rows["late"][5].as_py(), rows["_sm_key_bytes"][5].as_py()) == (True, b"\xff")
    assert (
        "(see _sm_rescued): 2 in one task, whose first is at partition 0, offset 1" in caplog.text
    )
    assert "(see _sm_error): 1 in one task, whose first is at partition 0, offset 3" in caplog.text
    assert rescued(load(messages, sample="all").rows()) == [None] * 6


def test_a_topic_without_messages_says_that_it_has_no_columns(load, caplog):
    assert load([]).rows().num_rows == 0
    assert "has no message to take columns from" in caplog.text


def test_a_given_spark_schema_chooses_columns_and_types(load):
    wanted = struct(
        at=types.TimestampType(), price=types.DecimalType(22, 2), _sm_offset=types.LongType()
    )
    message = '{"at": "2026-01-01T12:00:00Z", "price": 19.99, "other": 1}'

    rows = load([message], wanted).rows()

    price = decimal.Decimal("19.99")
    assert rows.to_pylist() == [{"at": AT, "price": price, "_sm_offset": 0}]


def test_a_value_that_a_given_schema_cannot_hold_is_never_just_null(load):
    messages = [{"n": 1}, {"n": "n/a"}]
    number, text = types.IntegerType(), types.StringType()

    with pytest.raises(sm.ArgumentError, match=r"offset 1: 'n' is .n/a.*_sm_rescued"):
        load(messages, struct(n=number)).rows()
    with pytest.raises(sm.ArgumentError, match=r"cannot decode .* offset 0: .*_sm_error"):
        load(["{broken"], struct(n=number, _sm_rescued=text)).rows()
    with pytest.raises(sm.ArgumentError, match="offset 0"):
        load([{"n": 2**40}], struct(n=number)).rows()
    with pytest.raises(sm.ArgumentError, match="offset 0: 'n' has no value"):
        load([{}], types.StructType([types.StructField("n", number, nullable=False)])).rows()
    avro = record(n="long")
    with pytest.raises(sm.ArgumentError, match=r"offset 0: 'n' is 1099511627776.*_sm_rescued"):
        load([bare_avro(avro, {"n": 2**40})], struct(n=number), schema=json.dumps(avro)).rows()
    kept = load(["{broken"], struct(n=number, _sm_error=text, _sm_value=text)).rows()
    assert kept["_sm_value"].to_pylist() == ["{broken"]
    assert rescued(load(messages, struct(n=number, _sm_rescued=text)).rows())[1] == {"n": "n/a"}


def test_an_earlier_schema_can_be_given_again(load):
    first = load([{"id": 1, "ID": [1, "x"]}])

    rows = load([{"id": 2, "ID": [True], "new": 3}], first.schema).rows()

    assert payloads(rows) == [{"id": 2, "ID_1": ["true"]}]
    assert rescued(rows) == [{"new": 3}]


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"sinse": "1h"}, "no option sinse. Did you mean since?"),
        ({"since": "soon"}, "since: "),
        ({"task_messages": 0}, "task_messages is '0', but must be a whole number from 1 up"),
        ({"on_gap": "ignore"}, "must be 'fail' or 'skip'"),
        ({"partitions": "[0"}, "partitions is no list"),
        ({"offset": "latest"}, "Give since, or use readStream"),
    ],
)
def test_a_bad_option_is_refused_on_the_driver(load, options, problem):
    with pytest.raises(sm.ArgumentError, match=problem):
        load([{"n": 1}], **options).plan()


def test_a_type_that_cannot_be_filled_is_refused_on_the_driver(load):
    with pytest.raises(sm.ArgumentError, match="gives 'n' the type short"):
        load([{"n": 1}], struct(n=types.ShortType())).plan()


def test_a_profile_travels_but_its_secrets_do_not(private_nats, monkeypatch, tmp_path):
    account = {"user": "reader", "password": "not-for-the-plan"}
    peer = private_nats(settings={"authorization": account}, client_options=account)
    topic = peer.create()
    peer.send(topic, [Record(b'{"n": 1}')])
    monkeypatch.setenv("BROKER_PASSWORD", account["password"])
    sm.secrets.set("broker", account["password"])
    loads = {}
    for name in ("env:BROKER_PASSWORD", "sm:broker"):
        connect(peer, user="reader", password=name)
        load = Load(topic)
        loads[name] = (load, *load.plan())
    assert account["password"].encode() not in pickle.dumps(loads)
    with pytest.raises(sm.ArgumentError) as refusal:
        Load(topic, profile=peer.url.replace("//", f"//reader:{account['password']}@"))
    assert account["password"] not in str(refusal.value)

    monkeypatch.setenv("STREAMMILL_HOME", str(tmp_path / "executor"))
    task = """
        import pickle, sys
        load, reader, tasks = pickle.loads(bytes.fromhex(sys.argv[1]))
        try:
            print([row for batch in reader.read(tasks[0]) for row in batch["n"].to_pylist()])
        except Exception as error:
            print(error)
    """
    printed = {
        name: run_python(task, pickle.dumps((None, *rest)).hex())
        for name, (_, *rest) in loads.items()
    }
    assert printed["env:BROKER_PASSWORD"].strip() == "[1]"
    assert "on this executor" in printed["sm:broker"]
    assert "STREAMMILL_URL" in printed["sm:broker"]


def test_importing_streammill_does_not_import_pyspark():
    source = "import sys, streammill; print(streammill.spark.register.__name__, *sys.modules)"

    names = run_python(source).split()

    assert names[0] == "register"
    assert "pyspark" not in names


def test_a_given_decimal_has_the_messages_digits(load):
    wide = types.DecimalType(22, 2)
    message = b'{"a": 12345678901234567.89, "b": {"c": 12345678901234567.89, "d": 0.5}}'
    rows = load([message], struct(a=wide, b=struct(c=wide, d=types.DoubleType()))).rows()
    exact = decimal.Decimal("12345678901234567.89")
    assert rows.to_pylist() == [{"a": exact, "b": {"c": exact, "d": 0.5}}]
