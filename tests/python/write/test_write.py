"""Writing a frame: what arrives, where, and what is refused."""

import multiprocessing
import random
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from confluent_kafka.admin import NewPartitions

import streammill as sm
from servers.kafka import run_tool
from support.consumed import consume, objects
from support.topics import wait_until

JAVA_PRODUCER = """
import java.util.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.ByteArraySerializer;

class Send {
  public static void main(String[] words) {
    var bytes = new ByteArraySerializer();
    Map<String, Object> settings = Map.of("bootstrap.servers", words[0]);
    try (var producer = new KafkaProducer<byte[], byte[]>(settings, bytes, bytes)) {
      for (String key : words[2].split(",", -1)) {
        producer.send(new ProducerRecord<>(words[1], HexFormat.of().parseHex(key), new byte[0]));
      }
    }
  }
}
"""


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_each_row_is_a_message_without_the_metadata(kafka, client, make):
    topic = kafka.create()
    frame = make({"_sm_key": ["x", "y"], "order_id": ["O-1", "O-2"], "amount": [450.0, 118.5]})

    result = client.write(frame, topic)

    assert result == {"messages_written": 2, "topic": topic, "duration_ms": result["duration_ms"]}
    assert isinstance(result["duration_ms"], int)
    assert [(message.key(), message.value()) for message in consume(kafka, topic)] == [
        (None, b'{"order_id":"O-1","amount":450.0}'),
        (None, b'{"order_id":"O-2","amount":118.5}'),
    ]


@pytest.mark.parametrize(
    ("cells", "keys"),
    [
        (["é", "", None], ["é".encode(), b"", None]),
        ([2**53 + 1, -1], [b"9007199254740993", b"-1"]),
        ([b"\xff\x00"], [b"\xff\x00"]),
        ([1.5, float("nan")], [b"1.5", None]),
        ([1, "a", {"b": 2}], [b"1", b"a", b'{"b":2}']),
    ],
)
def test_a_key_is_its_cell_as_text_or_bytes(kafka, client, cells, keys):
    topic = kafka.create()

    client.write(pd.DataFrame({"k": cells}), topic, key="k")

    assert [message.key() for message in consume(kafka, topic)] == keys


def test_keys_go_to_the_partitions_that_the_java_client_picks(kafka, client, tmp_path):
    seeded = random.Random(2)
    keys = [b"", *(seeded.randbytes(1 + i % 23) for i in range(300))]
    ours, theirs = kafka.create(partitions=7), kafka.create(partitions=7)
    (tmp_path / "Send.java").write_text(JAVA_PRODUCER)

    run_tool(str(tmp_path / "Send.java"), kafka.bootstrap, theirs, ",".join(map(bytes.hex, keys)))
    client.write(pa.table({"k": keys}), ours, key="k")

    placed, expected = (
        [(message.partition(), message.key()) for message in consume(kafka, topic)]
        for topic in (ours, theirs)
    )
    assert len(expected) == len(keys)
    assert placed == expected


def test_a_long_stream_arrives_once_and_in_order_for_each_key(kafka, client):
    topic = kafka.create(partitions=3)
    count = 120_000
    table = pa.table({"k": [n % 50 for n in range(count)], "n": range(count)})
    table = table.append_column("pad", pa.repeat("x" * 200, count))

    assert client.write(table.to_reader(7001), topic, key="k")["messages_written"] == count

    by_key = sorted(objects(kafka, topic), key=lambda row: row["k"])
    assert [row["n"] for row in by_key] == sorted(range(count), key=lambda n: n % 50)


def test_rows_without_keys_are_spread_over_the_partitions(kafka, client):
    topic = kafka.create(partitions=4)

    client.write(pa.table({"n": range(4096)}), topic)

    assert kafka.end_offsets(topic, 4) == [1024] * 4


def test_a_frame_that_is_too_large_to_hold_encoded_is_still_whole(kafka, client, monkeypatch):
    topic = kafka.create()
    frame = pa.table({"n": range(40_000), "pad": pa.repeat("x" * 1000, 40_000)})
    monkeypatch.setenv("STREAMMILL_MAX_MEMORY", "64MB")

    client.write(frame, topic)

    assert [row["n"] for row in objects(kafka, topic)] == list(range(40_000))


def test_the_broker_sees_an_idempotent_producer(kafka, client):
    topic = kafka.create()
    client.write(pa.table({"n": [1, 2, 3]}), topic)

    listing = run_tool(
        "org.apache.kafka.tools.TransactionsCommand",
        *("--bootstrap-server", kafka.bootstrap, "describe-producers"),
        *("--topic", topic, "--partition", "0"),
    )

    heading, producer = (line.split() for line in listing.strip().splitlines())
    assert dict(zip(heading, producer, strict=True))["LastSequence"] == "2"


def test_an_empty_frame_writes_nothing(kafka, client):
    topic = kafka.create()

    for frame in (client.read(topic), pd.DataFrame(), pl.DataFrame({"id": []})):
        assert client.write(frame, topic, key="id")["messages_written"] == 0


def test_a_missing_topic_is_not_created_though_the_broker_would(kafka, client, new_name):
    topic = new_name()

    with pytest.raises(sm.TopicNotFoundError, match="create_topic"):
        client.write(pa.table({"n": [1]}), topic)

    assert client.create_topic(topic)["created"]
    assert client.write(pa.table({"n": [2]}), topic)["messages_written"] == 1
    assert objects(kafka, topic) == [{"n": 2}]


def test_a_warm_client_follows_a_topic_that_is_made_anew_or_grows(kafka, client):
    topic = kafka.create(partitions=3)
    frame = pa.table({"n": range(100)})
    client.write(frame, topic, key="n")
    kafka.delete(topic)
    kafka.create(name=topic, partitions=2)

    client.write(frame, topic, key="n")
    assert sorted(row["n"] for row in objects(kafka, topic)) == list(range(100))

    kafka.admin.create_partitions([NewPartitions(topic, 4)])[topic].result()
    wait_until(lambda: kafka.end_offsets(topic, 4), "the partitions have leaders")
    client.write(frame, topic, key="n")
    assert all(kafka.end_offsets(topic, 4))


def test_a_mistyped_key_gets_a_suggestion(kafka, client):
    with pytest.raises(sm.ArgumentError, match="Did you mean 'order_id'"):
        client.write(pa.table({"order_id": [1]}), kafka.create(), key="orderid")


def test_the_size_limit_is_the_topics_own_to_the_byte(kafka, client):
    topic = kafka.create(config={"max.message.bytes": "1000"})
    largest = 1000 - 70 - len('{"s":""}')

    with pytest.raises(sm.LimitError, match=r"row 5000 takes 1,001 bytes.*Nothing was written"):
        client.write(pa.table({"s": ["small"] * 5000 + ["x" * (largest + 1)]}), topic)
    assert kafka.end_offsets(topic) == [0]

    client.write(pa.table({"s": ["small"] * 500 + ["x" * largest]}), topic)
    assert kafka.end_offsets(topic) == [501]


def test_a_topic_that_allows_large_messages_gets_them(kafka, client):
    topic = kafka.create(config={"max.message.bytes": str(80 << 20)})

    client.write(pa.table({"s": ["x" * (5 << 20)]}), topic)
    with pytest.raises(sm.LimitError, match="streammill's limit of 64 MiB"):
        client.write(pa.table({"s": ["x" * (64 << 20)]}), topic)

    assert objects(kafka, topic) == [{"s": "x" * (5 << 20)}]


def test_a_compacted_topic_needs_every_key(kafka, client):
    topic = kafka.create(config={"cleanup.policy": "compact"})

    with pytest.raises(sm.ArgumentError, match="row 1 has no key"):
        client.write(pa.table({"k": ["a", None]}), topic, key="k")

    assert kafka.end_offsets(topic) == [0]


def test_threads_share_a_client(kafka, client):
    topic = kafka.create(partitions=2)

    def write(part):
        return client.write(pa.table({"n": range(part * 3000, (part + 1) * 3000)}), topic)

    with ThreadPoolExecutor(6) as pool:
        assert {result["messages_written"] for result in pool.map(write, range(12))} == {3000}

    assert sorted(row["n"] for row in objects(kafka, topic)) == list(range(36_000))


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_used_client_writes_in_a_forked_child_and_still_in_its_parent(kafka, client):
    topic = kafka.create()
    frame = pa.table({"n": range(10_000)})
    client.write(frame, topic)

    child = multiprocessing.get_context("fork").Process(target=client.write, args=(frame, topic))
    child.start()
    child.join()
    client.write(frame, topic)

    assert child.exitcode == 0
    assert [row["n"] for row in objects(kafka, topic)] == list(range(10_000)) * 3
