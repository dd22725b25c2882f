"""What is particular to Kafka: transactions, compaction, codecs, and leaving no trace."""

import time
from collections import Counter

import pytest
from confluent_kafka import TopicPartition

import streammill as sm
from support.topics import Cluster, Message, wait_until

BOTH_ENDS = pytest.mark.parametrize("offset", ["latest", "earliest"])


def sorted_column(client, topic, name="n", **keywords):
    return sorted(client.read(topic, frame="arrow", timeout=30, **keywords)[name].to_pylist())


def transact(kafka, topic, *steps):
    """Each step is some numbers and how their transaction ends. Returns the producer."""
    producer = kafka.producer(**{"transactional.id": topic})
    producer.init_transactions(60)
    offsets = 0
    for numbers, ending in steps:
        producer.begin_transaction()
        kafka.send(topic, [{"n": n} for n in numbers], producer)
        offsets += len(numbers)
        if ending != "open":
            getattr(producer, f"{ending}_transaction")(60)
            offsets += 1
    # A marker is written after its transaction's end has been acknowledged.
    wait_until(lambda: kafka.end_offsets(topic) == [offsets], "the markers are written")
    return producer


@BOTH_ENDS
@pytest.mark.parametrize("limit", [3, 4, None])
def test_a_marker_at_the_end_is_not_waited_for(client, kafka, offset, limit):
    topic = kafka.create()
    transact(kafka, topic, ([1, 2, 3], "commit"))
    assert sorted_column(client, topic, offset=offset, limit=limit) == [1, 2, 3]


@BOTH_ENDS
def test_aborted_messages_are_never_seen(client, kafka, offset):
    topic = kafka.create()
    transact(kafka, topic, ([1], "commit"), (range(10, 15), "abort"), ([2], "commit"))
    assert sorted_column(client, topic, offset=offset, limit=2) == [1, 2]
    assert sorted_column(client, topic, offset=offset) == [1, 2]


@BOTH_ENDS
def test_a_read_stops_before_an_open_transaction(client, kafka, offset):
    topic = kafka.create()
    producer = transact(kafka, topic, ([1], "commit"), (range(500), "abort"), ([2], "open"))
    assert sorted_column(client, topic, offset=offset, limit=1) == [1]
    assert sorted_column(client, topic, offset=offset) == [1]
    producer.abort_transaction(60)


def test_holes_left_by_compaction_do_not_shorten_a_read(client, kafka):
    eager = {"cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0", "segment.ms": "1"}
    keys = ["first"] + ["second"] * 7 + ["third"] * 83
    topic = kafka.create([Message({"n": n}, key=key) for n, key in enumerate(keys)], config=eager)
    # The segment being written is never compacted, so begin another, with nothing to see in it.
    producer = kafka.producer(**{"transactional.id": topic})
    producer.init_transactions(60)
    producer.begin_transaction()
    kafka.send(topic, [Message("{}", key="aborted")], producer)
    producer.abort_transaction(60)
    wait_until(lambda: len(client.read(topic, limit=None, offset="earliest")) == 3, "compaction")

    for offset in ("latest", "earliest"):
        assert sorted_column(client, topic, "_sm_offset", limit=3, offset=offset) == [0, 7, 90]
    assert sorted_column(client, topic, "_sm_offset", offset={0: 1}) == [7, 90]


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_every_compression_codec_is_read(client, kafka, codec):
    topic = kafka.create(config={"compression.type": codec})
    producer = kafka.producer(**{"compression.type": codec, "linger.ms": 50})
    kafka.send(topic, [{"n": n, "text": "ab" * 200} for n in range(3000)], producer)
    assert sorted_column(client, topic, limit=None) == list(range(3000))
    assert sorted_column(client, topic, limit=10) == list(range(2990, 3000))


def test_an_offset_that_was_removed_is_refused_with_the_range(client, kafka):
    topic = kafka.create([{"n": n} for n in range(10)])
    for deletion in kafka.admin.delete_records([TopicPartition(topic, 0, 6)]).values():
        deletion.result()
    assert sorted_column(client, topic, offset="earliest") == [6, 7, 8, 9]
    with pytest.raises(sm.OffsetError, match=r"offset 2: it runs from offset 6 to its end at 10"):
        client.read(topic, offset={0: 2})
    with pytest.raises(sm.OffsetError, match="offset 11"):
        client.read(topic, offset={0: 11})


def test_a_warm_client_sees_new_messages_and_a_topic_made_again(client, kafka):
    topic = kafka.create([{"n": 1}])
    assert sorted_column(client, topic) == [1]
    kafka.send(topic, [{"n": 2}])
    assert sorted_column(client, topic) == [1, 2]
    for partitions in (3, 2):
        kafka.delete(topic)
        with pytest.raises(sm.TopicNotFoundError):
            client.read(topic)
        kafka.create(partitions=partitions, name=topic)
        messages = [Message({"n": p}, partition=p) for p in range(partitions)]
        kafka.send(topic, messages, kafka.producer())
        assert sorted_column(client, topic) == list(range(partitions))


def test_a_topic_made_again_between_two_reads_is_read_anew(client, kafka):
    topic = kafka.create([{"n": n} for n in range(5)])
    assert sorted_column(client, topic) == [0, 1, 2, 3, 4]
    kafka.delete(topic)
    kafka.create(name=topic)
    kafka.send(topic, [{"n": 9}], kafka.producer())
    assert sorted_column(client, topic) == [9]


def test_topics_and_describe(client, kafka):
    topic = kafka.create([Message("{}", partition=1)] * 4, partitions=2)
    names = client.topics()
    assert topic in names
    assert names == sorted(names)
    assert "__consumer_offsets" not in names

    placed = {"leader": 1, "replicas": [1], "in_sync_replicas": [1], "earliest_offset": 0}
    assert client.describe(topic) == {
        "name": topic,
        "provider": "kafka",
        "partition_count": 2,
        "provider_details": {
            "partitions": [
                {"partition": 0, **placed, "end_offset": 0},
                {"partition": 1, **placed, "end_offset": 4},
            ]
        },
    }


def test_reading_leaves_no_trace_on_the_broker(private_kafka):
    kafka = Cluster(private_kafka().bootstrap)
    topic = kafka.create([{"n": n} for n in range(50)], partitions=2)
    with sm.stream(kafka.url) as client:
        for keywords in ({}, {"offset": "earliest"}, {"since": "1h"}, {"limit": None}):
            assert len(client.read(topic, **keywords)) == 50
        for look_up in (client.read, client.describe):
            with pytest.raises(sm.TopicNotFoundError):
                look_up("missing")
        assert client.topics() == [topic]
    # Topics are created in order, so anything that our requests set off shows by now.
    fence = kafka.create()

    # Joining, committing, or merely finding a coordinator would have made __consumer_offsets.
    assert set(kafka.admin.list_topics(timeout=30).topics) == {topic, fence}
    assert kafka.admin.list_consumer_groups().result().valid == []


def test_a_slow_follower_hears_from_every_partition_before_any_has_ended(kafka, client):
    partitions, each = 8, 600
    padded = {"pad": "x" * 10_000}
    messages = [Message(padded, partition=n % partitions) for n in range(partitions * each)]
    topic = kafka.create(messages, partitions=partitions)

    seen = Counter()
    with client.follow(topic, offset="earliest") as follower:
        while len(seen) < partitions:
            seen.update(follower.poll().get("_sm_partition", []))
            time.sleep(0.05)  # Long enough for all that may be fetched ahead to arrive.

    assert max(seen.values()) < each
