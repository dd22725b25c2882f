"""Which messages Spark's tasks read, on every broker."""

import base64
import json
import time

import pytest
from confluent_kafka.admin import NewPartitions

import streammill as sm
from streammill import _core
from support.peer import connect, numbered
from support.spark_source import Load, Query
from support.topics import T0, Message, wait_until

ON_THOSE_THAT_TRIM = pytest.mark.parametrize("peer", ["kafka", "nats", "pulsar"], indirect=True)


def numbers(rows):
    return sorted(rows["n"].to_pylist())


def filled(peer, count, partitions=2):
    connect(peer)
    topic = peer.create(partitions if peer.has_partitions else 1)
    send(peer, topic, range(count), partitions)
    return topic


def send(peer, topic, values, partitions=2):
    peer.send(topic, numbered(values, partitions if peer.has_partitions else 1))


def a_moment_later(milliseconds=2):
    moment = time.time_ns() // 1_000_000 + milliseconds
    wait_until(lambda: time.time_ns() // 1_000_000 > moment, "the clock moves")
    return moment


def test_a_large_partition_is_split_and_each_task_repeats_its_rows(peer):
    topic = filled(peer, 0, partitions=1)
    for start in range(0, 1000, 100):
        send(peer, topic, range(start, start + 100), partitions=1)
        a_moment_later(100 if peer.provider == "kinesis" else 0)  # As fast as a real shard.
    load = Load(topic, task_messages=200)
    send(peer, topic, range(1000, 1010), partitions=1)

    reader, tasks = load.plan()
    pieces = [load.run(reader, [task]) for task in tasks]
    send(peer, topic, range(1010, 1020), partitions=1)

    assert [n for piece in pieces for n in piece["n"].to_pylist()] == list(range(1000))
    assert 4 <= len(pieces) <= 10
    assert max(piece.num_rows for piece in pieces) <= 400
    assert [load.run(reader, [task]) for task in tasks] == pieces
    assert peer.consumers(topic) == []


def test_rows_have_the_metadata_that_a_read_gives(peer):
    topic = filled(peer, 30)
    read = sm.stream("broker").read(topic, None, frame="arrow").sort_by("n")

    rows = Load(topic).rows().sort_by("n")

    assert rows.select(read.column_names).to_pylist() == read.to_pylist()


def test_times_and_partitions_choose_messages(peer):
    topic = filled(peer, 4)
    since = a_moment_later()
    send(peer, topic, range(4, 8))
    until = a_moment_later()
    send(peer, topic, range(8, 12))

    assert numbers(Load(topic, since=since, until=until).rows()) == [4, 5, 6, 7]
    assert numbers(Load(topic, since=a_moment_later()).rows()) == []
    if peer.has_partitions:
        chosen = Load(topic, partitions=[peer.partition_name(1)], since=until)
        assert numbers(chosen.rows()) == [9, 11]


def test_until_finds_a_message_that_was_stored_late(kafka):
    stamps = [0, 5000, 6000, 1, 7000]
    topic = kafka.create(Message({"n": n}, timestamp=T0 + n) for n in stamps)

    assert numbers(Load(topic, profile=kafka.url, until=T0 + 10, task_messages=2).rows()) == [0, 1]
    assert numbers(Load(topic, profile=kafka.url, offset="0:3").rows()) == [1, 7000]


def test_cuts_may_fall_on_markers_and_aborted_messages(kafka):
    topic = kafka.create()
    producer = kafka.producer(**{"transactional.id": topic})
    producer.init_transactions(60)
    for start, end in [(0, producer.commit_transaction), (3, producer.abort_transaction)] * 2:
        producer.begin_transaction()
        kafka.send(topic, [{"n": n} for n in range(start, start + 3)], producer)
        end(60)
    wait_until(lambda: kafka.end_offsets(topic) == [16], "the markers are written")

    assert numbers(Load(topic, profile=kafka.url, task_messages=1).rows()) == [0, 0, 1, 1, 2, 2]


@ON_THOSE_THAT_TRIM
def test_a_task_fails_if_retention_took_its_messages(peer, caplog):
    topic = filled(peer, 10)
    strict, lenient = Load(topic), Load(topic, on_gap="skip")
    planned, lenient_plan = strict.plan(), lenient.plan()
    assert peer.trim(topic)

    with pytest.raises(sm.OffsetError, match=rf"{topic}\[0\] .* a gap at offset .*on_gap"):
        strict.run(*planned)
    with pytest.raises(sm.OffsetError, match="a gap at offset"):
        strict.plan()
    assert lenient.run(*lenient_plan).num_rows == 0
    assert "It was skipped" in caplog.text


def test_a_task_fails_if_the_topic_was_made_again(peer):
    topic = filled(peer, 10)
    load = Load(topic)
    planned = load.plan()
    peer.delete(topic)
    a_moment_later(1000 if peer.provider == "kinesis" else 0)  # It is known by its second.
    peer.create(2 if peer.has_partitions else 1, name=topic)
    send(peer, topic, range(100, 120))

    with pytest.raises(sm.OffsetError, match="gap"):
        load.run(*planned)


def test_a_stream_goes_on_from_its_checkpoint(peer):
    topic = filled(peer, 6)
    query = Query(Load(topic))

    assert numbers(query.step()) == list(range(6))
    assert query.step() is None
    send(peer, topic, range(6, 9))
    assert numbers(query.step()) == [6, 7, 8]

    send(peer, topic, range(9, 12))
    restarted = Query(Load(topic, offset="latest"), query.log)
    assert numbers(restarted.replay()) == [6, 7, 8]
    assert numbers(restarted.step()) == [9, 10, 11]
    assert restarted.step() is None


def test_a_first_batch_is_replayed_from_where_it_began(kafka_peer):
    topic = filled(kafka_peer, 4)
    query = Query(Load(topic, offset="latest"))
    send(kafka_peer, topic, range(4, 8))
    assert numbers(query.step()) == [4, 5, 6, 7]

    restarted = Query(Load(topic, since=a_moment_later()), query.log)

    assert numbers(restarted.replay()) == [4, 5, 6, 7]
    with pytest.raises(sm.ArgumentError, match=f"the checkpoint is in '{topic}'"):
        Query(Load(filled(kafka_peer, 1)), query.log).step()


def test_a_checkpoint_of_this_version_keeps_opening(kafka):
    topic = kafka.create([{"n": n} for n in range(5)])
    stored = {"format": 1, "topic": _base64(topic.encode()), "identity": ""}
    at = _base64(json.dumps(stored | {"positions": {"0": _base64((3).to_bytes(8))}}).encode())

    query = Query(Load(topic, profile=kafka.url), [json.dumps({"at": at, "first": at})])

    assert numbers(query.step()) == [3, 4]


def _base64(data):
    return base64.b64encode(data).decode()


@ON_THOSE_THAT_TRIM
def test_a_stream_stops_at_a_gap_unless_told_to_skip_it(peer, caplog):
    topic = filled(peer, 4)
    query = Query(Load(topic))
    query.step()
    send(peer, topic, range(4, 8))
    assert peer.trim(topic)
    send(peer, topic, range(8, 12))

    with pytest.raises(sm.OffsetError, match="a gap at offset"):
        query.step()
    skipping = Query(Load(topic, on_gap="skip"), query.log)

    assert numbers(skipping.step()) == [8, 9, 10, 11]
    assert "a gap at offset" in json.loads(query.log[-1])["gaps"][0]
    assert "It was skipped" in caplog.text
    send(peer, topic, [12])
    assert numbers(skipping.step()) == [12]
    assert "gaps" not in json.loads(query.log[-1])


def test_a_stream_takes_in_new_partitions_and_a_new_topic(kafka, caplog):
    topic = kafka.create([{"n": 0}])
    query = Query(Load(topic, profile=kafka.url, on_gap="skip"))
    query.step()
    kafka.admin.create_partitions([NewPartitions(topic, 2)])[topic].result()
    wait_until(lambda: kafka.end_offsets(topic, 2), "the partition has a leader")
    kafka.send(topic, [Message({"n": 1}, partition=1)], kafka.producer())
    assert numbers(query.step()) == [1]

    kafka.delete(topic)
    kafka.create(name=topic)
    kafka.send(topic, [{"n": 2}, {"n": 3}], kafka.producer())

    assert numbers(query.step()) == [2, 3]
    assert "was deleted and made again" in caplog.text


def test_a_stream_follows_a_quiet_shard_through_a_split(kinesis_peer):
    peer = kinesis_peer
    topic = filled(peer, 3, partitions=1)
    a_moment_later(3100)  # The shard's end is then a time, which sorts after every record.
    query = Query(Load(topic))
    assert numbers(query.step()) == [0, 1, 2]
    assert query.step() is None

    send(peer, topic, [3], partitions=1)
    shard = peer.partition_name(0)
    peer.aws.split_shard(StreamName=topic, ShardToSplit=shard, NewStartingHashKey=str(2**127))
    peer.await_active(topic)
    peer.aws.put_record(StreamName=topic, Data=b'{"n": 4}', PartitionKey="k")

    assert numbers(query.step()) == [3, 4]
    assert query.step() is None


def test_landing_goes_on_from_a_read_s_end(peer, iceberg):
    topic = filled(peer, 6)
    a_moment_later(3100 if peer.provider == "kinesis" else 0)
    load = Load(topic)
    sm.write_table(load.rows(), "bronze.t")
    with iceberg.load_table("bronze.t").transaction() as change:
        change.set_properties(dict([_core.checkpoint_at(load.source._request.ends[1])]))
    send(peer, topic, range(6, 10))

    sm.stream("broker").land(topic, "bronze.t", until="end")

    assert numbers(sm.table("bronze.t").read(frame="arrow")) == list(range(10))
