"""Connection files, and the collections that are made from them."""

import json
import re

import pytest

from support.serving import listed
from support.shell import streammill

HEAD = """\
kind: connectionDef
apiVersion: '1.0'
type: streammill.conn.kafka:KafkaStreamSrcConn
spec:
  servers: '127.0.0.1:9092'
  group_id: 'ingest'
"""


def create(text, *words, name="events", expect=0):
    command = ("collection", "create", "--name", name, "--conn-file", "-", *words)
    return streammill(*command, stdin=text.encode(), expect=expect)


def profile(name="events"):
    return json.loads(streammill("profile", "export", name).out)


@pytest.mark.parametrize(
    ("spelling", "broker"),
    [
        ("streammill.conn.kafka:KafkaStreamSrcConn", "kafka"),
        ("streammillk.conn.kafka:KafkaStreamSrcConn", "kafka"),
        ("streammill.KafkaStreamSrcConn", "kafka"),
        *((each, each) for each in ("kafka", "redpanda", "pulsar", "nats", "kinesis")),
    ],
)
def test_a_template_is_accepted(tmp_path, spelling, broker):
    file = tmp_path / "conn.yaml"
    streammill("connection", "template", "--type", spelling, "--file", file)
    create(file.read_text(), "--group", "sources")

    [row] = listed("collection", "list")
    assert (row["name"], row["group"]) == ("events", "sources")
    assert profile(row["profile"])["type"] == broker


@pytest.mark.parametrize(
    ("part", "field"),
    [(1, "sasl_password"), (2, "schema_registry_password"), (3, "glue_secret_access_key")],
)
def test_each_optional_part_of_the_template_works_once_uncommented(part, field):
    parts = streammill("connection", "template").out.split("\n\n")
    for index in {1, part, 4}:
        parts[index] = re.sub(r"\n  # ", "\n  ", parts[index])

    assert "is not set yet" in create("\n\n".join(parts)).err
    assert profile()[field].startswith("sm:")
    assert profile()["sasl_mechanism"] == "SCRAM-SHA-512"


def test_a_template_replaces_a_file_only_when_asked(script):
    file = script("conn.yaml", "mine")

    assert "--replace" in streammill("connection", "template", "--file", file, expect=1).err
    assert file.read_text() == "mine"
    streammill("connection", "template", "--file", file, "--replace")
    assert "connectionDef" in file.read_text()


@pytest.mark.parametrize(
    ("lines", "fields"),
    [
        (
            "credentials: {type: UserPassword, user: ann, password: hunter2}",
            {"sasl_username": "ann", "sasl_password": "sm:events.sasl_password"},
        ),
        (
            """schema_registry: {type: ConfluentSchemaRegistry, url: 'http://127.0.0.1:8081',
            credentials: {user: ann, password: hunter2}, configs: {}}""",
            {"schema_registry_password": "sm:events.schema_registry_password"},
        ),
        (
            """schema_registry: {type: AwsGlueSchemaRegistry, region_name: us-east-1,
            registry_name: r, schema_name: s, configs: {endpoint_url: 'http://127.0.0.1:1'},
            credentials: {type: AwsAccessSecretKey, access_key_id: a,
            secret_access_key: hunter2}}""",
            {"glue_schema_name": "s", "glue_endpoint_url": "http://127.0.0.1:1"},
        ),
        ("conn_cfg: {fetch.min.bytes: 10}", {"client_settings": {"fetch.min.bytes": "10"}}),
        ("conn_cfg: {}", {"group_id": "ingest"}),
    ],
)
def test_a_connection_becomes_a_profile_that_holds_no_password(home, lines, fields):
    done = create(f"{HEAD}  {lines}\n")

    assert fields.items() <= profile().items()
    assert "hunter2" not in done.out + done.err
    assert b"hunter2" not in (home / "streammill.db").read_bytes()


@pytest.mark.parametrize(
    "setting",
    [
        "enable.auto.commit: true",
        "isolation.level: read_uncommitted",
        "auto.offset.reset: latest",
        "allow.auto.create.topics: true",
    ],
)
def test_a_setting_that_would_break_a_guarantee_is_refused(setting):
    assert "cannot be changed" in create(f"{HEAD}  conn_cfg:\n    {setting}\n", expect=1).err
    assert listed("collection", "list") == listed("profile", "list") == []


def test_only_a_different_collection_needs_replacing_and_its_secrets_go_with_it():
    text = HEAD + "  credentials: {user: ann, password: hunter2}\n"
    create(text)
    create(text)

    assert "different collection" in create(text.replace("ann", "bob"), expect=1).err
    assert "different collection" in create(text, "--group", "other", expect=1).err
    create(text.replace("ann", "bob"), "--replace")
    assert profile()["sasl_username"] == "bob"
    streammill("collection", "remove", "events")
    assert listed("profile", "list") == listed("secret", "list") == []


def test_a_saved_profile_is_neither_overwritten_nor_removed_nor_lost():
    streammill("profile", "add", "events", "--file", "-", stdin=b"servers: 127.0.0.1:1")
    create(HEAD, "--replace")
    streammill("collection", "create", "shared", "--profile", "events")

    assert "collection 'shared' uses" in streammill("profile", "remove", "events", expect=1).err
    streammill("collection", "remove", "--name", "events")
    streammill("collection", "remove", "--name", "shared")
    assert [row["address"] for row in listed("profile", "list")] == ["127.0.0.1:1"]


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("collection create --name a", 2, "either --conn-file or --profile"),
        ("collection create --profile kafka://127.0.0.1:1", 2, "NAME is missing"),
        ("collection create a.b --profile kafka://127.0.0.1:1", 2, "namespace"),
        ("collection create a --profile kafka://ann:pw@127.0.0.1:1", 2, "may not hold a password"),
        ("collection create a --profile prod", 1, "there is no profile 'prod'"),
        ("collection remove a", 1, "there is no collection 'a'"),
        ("connection template --type kafak", 1, "Did you mean 'kafka'?"),
    ],
)
def test_a_mistake_is_explained(words, code, message):
    assert message in streammill(*words.split(), expect=code).err
