"""What cannot land is kept with its reason, and brought in once its cause is fixed."""

import json

import pytest

from support.landing import TABLE, column, counted, land
from support.registry import bare_avro, record
from support.shell import streammill
from support.topics import T0, Message

REJECTS = f"{TABLE}_rejected"
MINUTE = 60_000


def replay(*options, expect=0):
    done = streammill("rejects", "replay", TABLE, "--output", "ndjson", *options, expect=expect)
    return json.loads(done.out)


@pytest.fixture
def schema_file(tmp_path):
    def save(name, schema):
        (tmp_path / name).write_text(json.dumps(schema))
        return tmp_path / name

    return save


def test_a_reject_keeps_its_bytes_its_place_and_the_reason(kafka, iceberg):
    broken = Message(b"{\xff", key=b"\xfe", headers={"h": b"\xfd"}, timestamp=T0)
    topic = kafka.create([{"n": 0}, broken, {"n": 2}])

    done = land(kafka.url, topic, "--format", "json")

    (reject,) = iceberg.load_table(REJECTS).scan().to_arrow().to_pylist()
    assert (reject["_sm_topic"], reject["_sm_partition"], reject["_sm_offset"]) == (topic, 0, 1)
    assert reject["_sm_value_bytes"] == b"{\xff"
    assert reject["_sm_key_bytes"] == b"\xfe"
    assert reject["_sm_headers_bytes"] == [("h", b"\xfd")]
    assert reject["_sm_error"] in streammill("rejects", "list", TABLE, "--output", "csv").out
    assert column() == [0, 2]
    assert done.status["rejected"] == 1
    assert f"went to '{REJECTS}'" in done.err


def test_a_table_without_rejects_says_so(kafka):
    land(kafka.url, kafka.create(counted([0])))
    assert "has no rejects" in streammill("rejects", "list", TABLE, "--output", "table").out
    assert replay()["landed"] == 0
    assert "bronze.other" in streammill("rejects", "list", "bronze.other", expect=1).err


def test_a_topic_of_nothing_but_rejects_keeps_each_once(kafka):
    topic = kafka.create(["{", "["])
    for _ in range(2):
        land(kafka.url, topic, "--format", "json")
    assert column("_sm_offset", REJECTS) == [0, 1]


def test_a_large_batch_of_mostly_rejects_stops_it_uncommitted(kafka):
    topic = kafka.create(counted(range(400)) + ["{"] * 600)

    refusal = land(kafka.url, topic, "--format", "json", expect=1).err

    assert "600 of 1,000 messages cannot land" in refusal
    assert column() == column("_sm_offset", REJECTS) == []
    kept = land(kafka.url, topic, "--format", "json", "--max-reject-share", 1).status
    assert (kept["rows"], kept["rejected"]) == (400, 600)


def test_late_events_are_rejects_by_each_partitions_watermark(kafka):
    def event(n, minutes, partition=0):
        at = T0 + minutes * MINUTE
        return Message({"n": n, "at": at}, partition=partition, timestamp=T0 + 100 * MINUTE)

    options = ("--event-time", "at", "--max-lateness", "10m")
    # The far future counts only as far as the broker's time, which is minute 100.
    topic = kafka.create([event(0, 10**6)], partitions=2)
    land(kafka.url, topic, *options)
    kafka.send(topic, [event(1, 91), event(2, 89), event(3, 0, partition=1)])
    land(kafka.url, topic, *options)

    assert column() == [0, 1, 3]
    assert "late" in column("_sm_error", REJECTS)[0]
    assert replay()["landed"] == 1
    assert column() == [0, 1, 2, 3]


def test_replay_lands_what_a_new_schema_allows_and_keeps_the_rest(kafka, schema_file):
    def one_of(*numbers):
        return {"type": "object", "properties": {"n": {"enum": numbers}}}

    topic = kafka.create(counted([1, 20, 300]))
    land(kafka.url, topic, "--schema", schema_file("strict.json", one_of(1)))
    wider = schema_file("wider.json", one_of(1, 20))

    unchanged = replay(expect=1)
    first = replay("--schema", wider, expect=1)
    again = replay("--schema", wider, expect=1)

    assert [(each["landed"], each["rejected"]) for each in (unchanged, first, again)] == [
        (0, 2),
        (1, 1),
        (0, 1),
    ]
    assert column() == [1, 20]
    assert column("_sm_offset", REJECTS) == [2]
    assert land(kafka.url, topic).status["messages"] == 0


def test_replay_decodes_with_the_format_that_was_missing(kafka, schema_file):
    schema = record(n="long")
    topic = kafka.create([{"n": 0}, Message(bare_avro(schema, {"n": 700}), key="k")])
    land(kafka.url, topic, "--format", "json")

    assert replay("--schema", schema_file("n.avsc", schema))["landed"] == 1

    assert column() == [0, 700]
    assert column("_sm_offset") == [0, 1]
    assert column("_sm_offset", REJECTS) == []


def test_a_keyed_tables_rejects_come_in_by_a_rebuild(kafka):
    topic = kafka.create([Message({"n": 0}, key="a"), Message("{", key="a")])
    land(kafka.url, topic, "--cdc", "upsert", "--format", "json")
    assert "--rebuild" in streammill("rejects", "replay", TABLE, expect=2).err
