"""Gaps stop a landing, outages make it wait, and neither loses or repeats a message."""

import resource
import signal
import threading

import pytest

import streammill as sm
from support.landing import TABLE, await_numbers, column, counted, land
from support.peer import numbered
from support.registry import record
from support.remote_lake import Reply
from support.topics import Cluster, Message, wait_until


def test_retention_past_the_checkpoint_stops_it_and_names_the_offsets(kafka, kafka_peer):
    topic = kafka.create(counted(range(3)))
    land(kafka.url, topic)
    kafka.send(topic, counted(range(3, 8)))
    kafka_peer.trim(topic)
    kafka.send(topic, counted([8]))

    refusal = land(kafka.url, topic, expect=1).err

    assert "removed offsets 3 to 7" in refusal
    assert "--on-gap skip" in refusal
    assert column() == [0, 1, 2]
    skipped = land(kafka.url, topic, "--on-gap", "skip")
    assert (skipped.status["gaps"], column()) == (1, [0, 1, 2, 8])
    assert "3 to 7" in skipped.err
    assert land(kafka.url, topic).status["gaps"] == 0


def test_a_rebuild_replaces_the_table_by_what_the_topic_holds(kafka, kafka_peer):
    topic = kafka.create(counted(range(3)))
    land(kafka.url, topic)
    kafka.send(topic, counted([3]))
    kafka_peer.trim(topic)
    kafka.send(topic, counted(range(4, 8)))

    land(kafka.url, topic, "--rebuild", "--rollover-messages", 1)

    assert column() == [4, 5, 6, 7]
    assert len(sm.table(TABLE).versions()) == 2
    assert land(kafka.url, topic).status["messages"] == 0


@pytest.mark.parametrize("peer", ["kafka", "nats", "kinesis"], indirect=True)
def test_a_topic_that_is_made_again_under_it_stops_it(peer, start_landing):
    sm.profiles.add("broker", peer.profile)
    topic = peer.create()
    peer.send(topic, numbered(range(2)))
    worker = start_landing("broker", topic)
    await_numbers(range(2))

    # It never sees the topic missing, and its offset is a good one in the new topic too.
    worker.process.send_signal(signal.SIGSTOP)
    peer.delete(topic)
    peer.send(peer.create(name=topic), numbered(range(10, 15)))
    worker.process.send_signal(signal.SIGCONT)

    assert worker.wait() == 1
    assert column() == [0, 1]
    assert "deleted and made again" in land("broker", topic, expect=1).err
    land("broker", topic, "--on-gap", "skip")
    assert column() == [0, 1, *range(10, 15)]


def test_a_keyed_table_that_was_away_longer_than_tombstones_last_stops(kafka):
    compacted = {"cleanup.policy": "compact", "delete.retention.ms": "1"}
    topic = kafka.create([Message({"n": 0}, key="a")], config=compacted)
    land(kafka.url, topic, "--cdc", "upsert")
    kafka.send(topic, [Message(None, key="a"), Message({"n": 1}, key="b")])

    assert "--rebuild" in land(kafka.url, topic, "--cdc", "upsert", expect=1).err

    land(kafka.url, topic, "--cdc", "upsert", "--rebuild")
    assert column() == [1]


@pytest.fixture
def catalog_gateway(start_gateway, rest_uri, namespace):
    """Stands between this test's home and the real REST catalog."""
    gateway = start_gateway(rest_uri)
    sm.catalog.set({"uri": gateway.url})
    return gateway


def is_commit(request):
    return request.method == "POST" and b"add-snapshot" in request.body


@pytest.mark.parametrize("answer", [None, Reply(504)], ids=["hangs up", "times out"])
def test_a_commit_whose_reply_is_lost_leaves_no_duplicate(
    kafka, rest_lake, catalog_gateway, namespace, answer
):
    def lose_each_commits_reply(request):
        reply = catalog_gateway.forward(request)
        return answer if is_commit(request) else reply

    catalog_gateway.handle = lose_each_commits_reply
    table = f"{namespace}.t"

    done = land(kafka.url, kafka.create(counted(range(6))), "--rollover-messages", 2, table=table)

    scan = rest_lake.load_table(table).scan()
    assert sorted(scan.to_arrow()["n"].to_pylist()) == list(range(6))
    assert len(list(scan.plan_files())) == 3
    assert done.status["rows"] == 6


def test_a_worker_that_is_frozen_replaced_and_thawed_is_refused(
    kafka, catalog_gateway, namespace, start_landing
):
    table = f"{namespace}.t"
    topic = kafka.create(counted(range(2)))
    land(kafka.url, topic, table=table)
    kafka.send(topic, counted(range(2, 5)))
    about_to_commit, replaced = threading.Event(), threading.Event()

    def hold_the_first_commit(request):
        if is_commit(request) and not about_to_commit.is_set():
            about_to_commit.set()
            replaced.wait(60)
        return catalog_gateway.forward(request)

    catalog_gateway.handle = hold_the_first_commit
    stale = start_landing(kafka.url, topic, table=table)
    assert about_to_commit.wait(60)
    stale.process.send_signal(signal.SIGSTOP)
    land(kafka.url, topic, table=table)
    replaced.set()
    stale.process.send_signal(signal.SIGCONT)

    stale.says("moved by another worker")
    kafka.send(topic, counted([5]))
    await_numbers(range(6), table)
    stale.stop()


def test_it_waits_for_a_catalog(kafka, catalog_gateway, namespace, start_landing):
    table = f"{namespace}.t"
    topic = kafka.create(counted([0]))
    worker = start_landing(kafka.url, topic, table=table)
    await_numbers([0], table)

    catalog_gateway.handle = lambda _: None
    kafka.send(topic, counted([1]))
    worker.says("Waiting")
    catalog_gateway.handle = catalog_gateway.forward

    await_numbers([0, 1], table)
    assert catalog_gateway.url in worker.err
    worker.stop()


def test_it_waits_for_a_store(kafka, s3_settings, bucket, namespace, start_gateway, start_landing):
    store = start_gateway(s3_settings["s3.endpoint"])
    warehouse = f"s3://{bucket}/{namespace}"
    sm.catalog.set(s3_settings | {"s3.endpoint": store.url, "warehouse": warehouse})
    store.handle = lambda _: Reply(503)
    worker = start_landing(kafka.url, kafka.create(counted([0, 1])))

    worker.says("Waiting")
    store.handle = store.forward

    await_numbers([0, 1])
    assert s3_settings["s3.secret-access-key"] not in worker.err
    worker.stop()


def test_it_waits_for_a_registry_and_rejects_nothing(kafka, registry, gateway, start_landing):
    topic = kafka.create()
    kafka.send(topic, registry.avro(topic, record(n="long"), counted([0, 1])))
    front = gateway()
    front.intercept = lambda _: (503, "down")
    worker = start_landing(f"{kafka.url}?schema_registry_url={front.url}", topic)

    worker.says("Waiting")
    front.intercept = lambda _: None

    await_numbers([0, 1])
    assert column("_sm_offset", f"{TABLE}_rejected") == []
    worker.stop()


def test_it_waits_for_room_on_the_disk(kafka, home, start_landing):
    def allow_files_of(size):
        limits = (size, resource.RLIM_INFINITY)
        resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, limits)

    topic = kafka.create(counted([0]))
    worker = start_landing(kafka.url, topic)
    await_numbers([0])

    allow_files_of(100)
    kafka.send(topic, counted([1]))
    worker.says("Waiting")
    allow_files_of(resource.RLIM_INFINITY)

    await_numbers([0, 1])
    worker.stop()
    assert len(list(home.glob("lake/**/data/**/*.parquet*"))) == 2


def test_it_waits_for_a_broker(private_kafka, start_landing):
    server = private_kafka()
    kafka = Cluster(server.bootstrap)
    topic = kafka.create(counted([0]))
    worker = start_landing(kafka.url, topic)
    await_numbers([0])

    server.kill()
    worker.says("Waiting")
    server.start()
    wait_until(lambda: Cluster(server.bootstrap).end_offsets(topic), "the topic has a leader")
    Cluster(server.bootstrap).send(topic, counted([1]))

    await_numbers([0, 1])
    assert server.bootstrap in worker.err
    worker.stop()


def test_a_signal_ends_a_wait_and_a_timeout_does_too(refusing_address, start_landing):
    url = f"kafka://{refusing_address}"
    worker = start_landing(url, "any")
    worker.says("Waiting")
    worker.process.terminate()

    assert worker.wait() != -signal.SIGKILL
    assert refusing_address in land(url, "any", "--timeout", "1s", expect=1).err
