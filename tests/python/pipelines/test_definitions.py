"""What is checked when a pipeline is defined, with no broker."""

import datetime as dt
import inspect
import json
import subprocess
import sys
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl
import pytest

import streammill as sm
from streammill import Field, KafkaSource, Secret, dataset, datetime, field, source
from streammill.testing import run_publisher

pytestmark = pytest.mark.usefixtures("kafka_variables")


def test_importing_any_spelling_loads_no_frame_library():
    code = """
import sys, streammill
from streammill import api, connectors, testing
from streammill.conn import kafka
from streammill.tableframe import functions

for module in (api, connectors, kafka, functions):
    for name in module.__all__:
        assert getattr(streammill, name) is getattr(module, name) and name in streammill.__all__

@api.stream_publisher(source=kafka.KafkaStreamSrc("t"), output_tables=["t"])
def copy(frames: api.TableFramesSpec) -> tuple[api.TableFrameSpec | None]: ...

print(*{"numpy", "pandas", "polars", "pyarrow"} & set(sys.modules), end="")
"""
    assert subprocess.check_output([sys.executable, "-c", code]) == b""


def test_a_kafka_source_has_defaults_that_the_environment_and_keywords_override(kafka_variables):
    plain = KafkaSource(topic="t")
    assert (plain.brokers, plain.security_protocol, plain.format) == ("", "PLAINTEXT", "json")
    settings = {
        "brokers": "a:1,b:2",
        "security_protocol": "SASL_SSL",
        "sasl_mechanism": "SCRAM-SHA-512",
        "sasl_username": "app",
        "format": "protobuf",
        "group_id": "g",
        "schema_registry_url": "https://registry:8081",
    }
    kafka_variables(**settings, sasl_password="correct-horse")
    found = KafkaSource(topic="t")
    assert {name: getattr(found, name) for name in settings} == settings
    assert found.sasl_password == Secret(env="STREAMMILL_KAFKA_SASL_PASSWORD")
    assert "correct-horse" not in str(vars(found))
    given = KafkaSource(topic="t", brokers="c:3", format="json", security_protocol="ssl")
    assert (given.brokers, given.format, given.security_protocol) == ("c:3", "json", "SSL")


def test_a_variable_may_be_in_any_case_and_keep_its_line_end(kafka_variables):
    kafka_variables(format="JSON\r", security_protocol="ssl\r", brokers="a:1\r")
    found = KafkaSource(topic="t")
    assert (found.format, found.security_protocol, found.brokers) == ("json", "SSL", "a:1")


@pytest.mark.parametrize("name", ["security_protocol", "format", "brokers"])
def test_a_wrong_variable_is_named(kafka_variables, name):
    kafka_variables(**{name: "wrong:value"})
    with pytest.raises(sm.ArgumentError, match=f"^STREAMMILL_KAFKA_{name.upper()} "):
        KafkaSource(topic="t")


def test_a_dataset_without_brokers_says_so_when_it_is_run():
    with pytest.raises(sm.ArgumentError, match="set STREAMMILL_KAFKA_BROKERS"):
        source(KafkaSource("t"))(declared(n=int)).run()


def declared(index=False, **fields):
    """A dataset. A field is its type, or a pair of its type and its value."""
    pairs = {name: f if isinstance(f, tuple) else (f, field()) for name, f in fields.items()}
    members = {name: value for name, (_, value) in pairs.items()}
    members["__annotations__"] = {name: Field[kind] for name, (kind, _) in pairs.items()}
    return dataset(index=index)(type("Order", (), members))


def sourced(**keywords):
    return source(KafkaSource("t"), **keywords)


def published(function=lambda frames: None, **keywords):
    usual = {"source": sm.StreamSource("t"), "output_tables": ["t"]}
    return sm.stream_publisher(**usual | keywords)(function)


async def later(frames):
    pass


@dataclass
class Node:
    children: "list[Node]"


KEY, TIME = field(key=True), field(timestamp=True)
MISTAKES = {
    "cursor is for sources that are polled": lambda: KafkaSource("t", cursor="id"),
    "every is for": lambda: KafkaSource("t", every="1m"),
    "cursor is for": lambda: sourced(cursor="id"),
    "every is for sources": lambda: sourced(every="1m"),
    "topic is empty": lambda: KafkaSource(""),
    "must be one of PLAINTEXT, SSL": lambda: KafkaSource("t", security_protocol="TLS"),
    "Did you mean 'SCRAM-SHA-256'": lambda: KafkaSource("t", sasl_mechanism="SCRAM-SHA-265"),
    "must be 'json', 'avro' or 'protobuf'": lambda: KafkaSource("t", format="csv"),
    "'avro' needs a schema registry": lambda: KafkaSource("t", format="avro"),
    "'protobuf' needs a schema registry": lambda: KafkaSource("t", format="protobuf"),
    "upsert.*debezium": lambda: sourced(cdc="merge"),
    "max_lateness: ": lambda: sourced(cdc="upsert", max_lateness="soon"),
    "a KafkaSource or a StreamSource": lambda: source("orders"),
    "no key to upsert by": lambda: sourced(cdc="upsert")(declared(n=int)),
    "@dataset below it": lambda: sourced()(Node),
    "a source already": lambda: sourced()(source(KafkaSource("u"))(declared(n=int))),
    "no field 'dya'.*Did you mean 'day'": lambda: sourced(partition_by="dya")(declared(day=date)),
    "day does not take.*long": lambda: sourced(partition_by="day(n)")(declared(n=int)),
    "must be decoded": lambda: source(sm.StreamSource("t", "text"))(declared(n=int)),
    "has no source": sm.Dataset.run,
    "has no fields": declared,
    "index=True but no key": lambda: declared(index=True, n=int),
    r"timestamps \(a, b\)": lambda: declared(a=(datetime, TIME), b=(datetime, TIME)),
    r"Order.a is the timestamp": lambda: declared(a=(int, TIME)),
    "Order.a is a key, so it cannot be optional": lambda: declared(a=(str | None, KEY)),
    "Order.a is a key, so it cannot be a float": lambda: declared(a=(float, KEY)),
    "Order.b is a key, so it cannot be a float, a list": lambda: declared(b=(list[int], KEY)),
    "Order.a is of type complex": lambda: declared(a=complex),
    r"Order.a is of type int \| str": lambda: declared(a=int | str),
    r"Order.a\[\] is of type timedelta": lambda: declared(a=list[dt.timedelta]),
    r"is of type dict\[int, int\]": lambda: declared(a=dict[int, int]),
    "contains itself": lambda: declared(a=Node),
    "'Absent' is not defined": lambda: declared(a="Absent"),
    "only metadata may": lambda: declared(_sm_key=str),
    "both id and ID": lambda: declared(id=int, ID=int),
    "Order.a has a default": lambda: declared(a=(int, 5)),
    "Order.b has no type": lambda: dataset(type("Order", (declared(a=Any),), {"b": field()})),
    "Did you mean kafka.size_rollover_mb": lambda: sm.KafkaStreamSrc(
        "t", src_cfg={"kafka.size_rollover_bytes": 5}
    ),
    "It has kafka.time_rollover_seconds": lambda: sm.KafkaStreamSrc("t", src_cfg={"x": 5}),
    "kafka.messages_rollover is 0": lambda: sm.KafkaStreamSrc(
        "t", src_cfg={"kafka.messages_rollover": 0}
    ),
    "flush_interval_mins is -1": lambda: published(flush_interval_mins=-1),
    "cannot use the given schema": lambda: sm.KafkaStreamSrc("t", "avro", '{"type": "record"}'),
    "may not hold a password": lambda: sm.StreamSource("t", profile="kafka://me:pw@broker:1"),
    "whose connection the function cannot see": lambda: published(source=KafkaSource("t")),
    "output_tables is empty": lambda: published(output_tables=[]),
    "twice": lambda: published(output_tables=["t", "default.t"]),
    "must be 'append' or 'replace'": lambda: published(mode="overwrite"),
    "called with one argument": lambda: published(lambda frames, context: None),
    "Remove async": lambda: published(later),
    "no keyword untill. Did you mean until": lambda: published().run(untill="end"),
}


@pytest.mark.parametrize("complaint", MISTAKES)
def test_a_mistake_is_refused_where_it_is_made(complaint):
    with pytest.raises(sm.ArgumentError, match=complaint):
        MISTAKES[complaint]()


def test_a_field_may_be_named_after_its_type():
    @dataset
    class Holiday:
        date: Field[date] = field(key=True)

    assert str(Holiday._sm_shape.columns.field("date").type) == "date32[day]"


def test_a_publisher_stays_the_function_that_it_was():
    def double(frames, factor=2):
        """Doubles."""
        return sm.concat(frames).select(pl.col("n") * factor)

    made = published(double)
    assert made([pl.DataFrame({"n": [1]}), None], factor=3)["n"].to_list() == [3]
    assert (made.__name__, made.__doc__) == ("double", "Doubles.")
    assert inspect.signature(made) == inspect.signature(double)
    assert run_publisher(made, [{"n": 4}]).outputs["t"]["n"].to_list() == [8]


def test_concat_matches_columns_by_name():
    joined = sm.concat([pl.DataFrame({"a": [1]}), pl.DataFrame({"b": ["x"], "a": [2]})])
    assert joined.rows() == [(1, None), (2, "x")]


CONFLUENT = sm.ConfluentSchemaRegistry(
    url="https://registry:8081",
    credentials=sm.UserPassword("reader", "hidden-1"),
    configs={"ssl.key.password": "hidden-2"},
)
GLUE = sm.AwsGlueSchemaRegistry(
    region_name="eu-west-1",
    registry_name="main",
    schema_name="orders",
    credentials=sm.AwsAccessSecretKey("hidden-3", "hidden-4"),
    configs={"endpoint_url": "https://glue.example.com"},
)


@pytest.mark.parametrize(
    ("registry", "expected"),
    [
        (CONFLUENT, {"schema_registry_url": CONFLUENT.url, "schema_registry_username": "reader"}),
        (GLUE, {"glue_schema_name": "orders", "glue_endpoint_url": "https://glue.example.com"}),
    ],
    ids=["confluent", "glue"],
)
def test_a_connection_is_saved_as_a_profile_and_shows_no_secret(registry, expected):
    connection = sm.KafkaStreamSrcConn(
        servers="a:1,b",
        group_id="ingest",
        credentials=sm.UserPassword(user=Secret(env="KAFKA_USER"), password="hidden-5"),
        schema_registry=registry,
        conn_cfg={"security.protocol": "SASL_SSL", "ssl.key.password": "hidden-6"},
    )
    connection.save("prod")
    exported = sm.profiles.export("prod")
    usual = {"sasl_mechanism": "SCRAM-SHA-256", "sasl_username": "env:KAFKA_USER"}
    assert (usual | expected).items() <= json.loads(exported).items()
    assert "hidden" not in exported + repr(connection)
    assert "user=Secret(env='KAFKA_USER')" in repr(connection)


def test_a_password_within_an_address_is_not_shown():
    address = "https://me:hidden@registry"
    kafka = KafkaSource("t", brokers="me:hidden@a:1", schema_registry_url=address)
    shown = [kafka, kafka.schema_registry_url, sm.ConfluentSchemaRegistry(address)]
    assert "hidden" not in repr([*shown, KafkaSource("t", sasl_password="hidden")])


def test_a_setting_that_would_break_a_guarantee_is_refused():
    with pytest.raises(sm.ConfigError, match=r"enable.auto.commit cannot be changed"):
        sm.KafkaStreamSrcConn(servers="a:1", group_id="g", conn_cfg={"enable.auto.commit": True})


USERS_CODE = """
from typing import assert_type

import polars as pl

import streammill as sm
from streammill.api import TableFrameSpec, TableFramesSpec, stream_publisher
from streammill.conn.kafka import KafkaStreamSrc
from streammill.connectors import Field, KafkaSource, dataset, datetime, field, source
from streammill.tableframe.functions import concat
from streammill.testing import Message, run_publisher

@source(KafkaSource(topic="t", sasl_password=sm.Secret(env="PW")), max_lateness="5m")
@dataset(index=True)
class Visit(sm.Dataset):
    page: Field[str] = field(key=True)
    tags: Field[list[str] | None] = field()
    at: Field[datetime] = field(timestamp=True)

@stream_publisher(source=KafkaStreamSrc(topic="t", data_format="json"), output_tables=["t"])
def copy(batch: TableFramesSpec) -> TableFrameSpec:
    frames = [each for each in (batch or []) if each is not None]
    assert_type(concat(frames), pl.DataFrame)
    return concat(frames).lazy() if frames else None

assert_type(Visit.page, Field[str])
assert_type(Visit.run(until="end")["rows"], int)
assert_type(sm.stream("p").land("t", "t", until="end"), sm.LandStatus)
run_publisher(copy, [{"n": 1}, Message(b"", key="k")])
copy.run(until="noon")  # type: ignore[arg-type]
copy("frames")  # type: ignore[arg-type]
source(KafkaSource(topic="t"), cdc="merge")  # type: ignore[arg-type]
"""


def test_users_code_passes_strict_type_checking(tmp_path):
    (tmp_path / "user.py").write_text(USERS_CODE)
    # The other libraries' types would take several times as long to read.
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nstrict = True\nmypy_path = {Path(sm.__file__).parents[1]}\n"
        "follow_imports = silent\ncache_dir = /dev/null\n"
        "[mypy-numpy.*,pandas.*,pyiceberg.*,pydantic.*,sqlalchemy.*,IPython.*,boto3.*]\n"
        "follow_imports = skip\nfollow_imports_for_stubs = True\n"
    )
    command = [sys.executable, "-m", "mypy", "user.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
