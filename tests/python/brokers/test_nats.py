"""Reading and following what is NATS's own: subjects, filters, holes and kinds of stream."""

import json
import random
import socket
import time

import pyarrow as pa
import pytest

import streammill as sm
from support.peer import Record, connect, gather, new_name, numbered, numbers
from support.topics import wait_until


@pytest.fixture
def peer(any_nats):
    return any_nats


@pytest.fixture
def client(peer):
    with connect(peer) as opened:
        yield opened


def regions(peer, subjects, **config):
    """A stream NAME of the subjects NAME.>, where message n went to NAME.subjects[n]."""
    name = new_name()
    peer.create(name=name, subjects=[f"{name}.>"], **config)
    peer.publish(
        zip((f"{name}.{each}" for each in subjects), numbered(range(len(subjects))), strict=True)
    )
    return name


def everything(client, topic, **options):
    return numbers(client.read(topic, limit=None, offset="earliest", **options))


def test_a_topic_is_a_stream_a_subject_or_a_filter(peer, client):
    name = regions(peer, ["eu.paid", "us.paid", "eu.sent", "eu.paid"])

    paid = client.read(f"{name}.*.paid", offset="earliest")

    assert paid["_sm_offset"].tolist() == [1, 2, 4]
    assert paid["_sm_key"].tolist() == [f"{name}.{each}.paid" for each in ("eu", "us", "eu")]
    assert set(paid["_sm_topic"]) == {f"{name}.*.paid"}
    assert everything(client, name) == [0, 1, 2, 3]
    assert everything(client, f"{name}.eu.>") == [0, 2, 3]
    assert everything(client, f"{name}.eu.sent") == [2]
    assert everything(client, f"{name}.asia") == []
    assert client.sql(f'select count(*) n from "{name}.us.>"')["n"].tolist() == [1]
    details = client.describe(f"{name}.eu.>")["provider_details"]
    assert (details["stream"], details["subjects"]) == (name, [f"{name}.>"])
    assert details["partitions"] == [{"partition": 0, "earliest_offset": 1, "end_offset": 5}]
    assert peer.consumers(name) == []


def test_a_filter_over_several_streams_is_refused(peer, client):
    root = new_name()
    peer.create(subjects=[f"{root}.eu"])
    peer.create(subjects=[f"{root}.us"])

    for attempt in (client.read, client.follow):
        with pytest.raises(sm.ArgumentError, match="spans 2 streams"):
            attempt(f"{root}.*")


@pytest.mark.parametrize("storage", ["file", "memory"])
def test_every_selection_is_right_among_holes(peer, client, storage):
    chance = random.Random(7)
    subjects = chance.choices(["common", "some", "rare"], [200, 30, 1], k=3000)
    name = regions(peer, subjects, storage=storage)
    gone = {0, 1, 2998, 2999, *range(1000, 1100), *chance.sample(range(3000), 100)}
    for n in gone:
        peer.api(f"STREAM.MSG.DELETE.{name}", seq=n + 1, no_erase=True)

    for subject in ("", "common", "some", "rare"):
        topic = f"{name}.{subject}".rstrip(".")
        left = [n for n in range(3000) if n not in gone and subject in ("", subjects[n])]
        whole = client.read(topic, limit=None, offset="earliest", frame="arrow")
        times = whole["_sm_timestamp"].cast(pa.int64()).to_pylist()
        assert whole["n"].to_pylist() == left
        for limit in (1, 7, 900):
            assert numbers(client.read(topic, limit)) == left[::-1][:limit]
        for since in chance.sample(times, 4):
            assert everything(client, topic, since=since) == left[times.index(since) :]
        assert numbers(client.read(topic, 3, offset={0: 1050})) == [n for n in left if n > 1049][:3]


def test_only_the_latest_of_each_subject_is_read_where_the_stream_keeps_no_more(peer, client):
    name = regions(peer, ["first", *["a", "b"] * 600], max_msgs_per_subject=1)

    assert everything(client, name) == [0, 1199, 1200]
    assert numbers(client.read(name, 3)) == [1200, 1199, 0]


def test_an_offset_before_the_first_message_is_refused(peer, client):
    topic = peer.create(max_msgs=3)
    peer.send(topic, numbered(range(10)))

    with pytest.raises(sm.OffsetError, match="offset 2: it runs from offset 8 to its end at 11"):
        client.read(topic, offset={0: 2})


def begun_scan(peer, client, count=30_000):
    """A scan that has given its first rows, and has far more to fetch than it can hold."""
    topic = peer.create()
    client.write(pa.table({"n": range(count), "padding": ["x" * 2000] * count}), topic)
    stream = client.scan(topic, schema=pa.schema({"n": pa.int64()}))
    return topic, stream, stream.read_next_batch()["n"].to_pylist()


def drain(stream, seen):
    for batch in stream:
        seen += batch["n"].to_pylist()


def test_retention_that_overtakes_a_read_is_an_error(peer, client):
    topic, stream, seen = begun_scan(peer, client)

    peer.api(f"STREAM.PURGE.{topic}", keep=10)

    with pytest.raises(sm.BrokerError, match="was removed while it was being read"):
        drain(stream, seen)
    assert seen == list(range(len(seen)))
    assert peer.consumers(topic) == []


def test_a_stream_that_is_made_again_under_a_read_is_an_error(peer, client):
    topic, stream, seen = begun_scan(peer, client)

    peer.delete(topic)
    peer.create(name=topic)
    client.write(pa.table({"n": [-1] * 31_000}), topic)

    with pytest.raises(sm.BrokerError, match="deleted and made again"):
        drain(stream, seen)
    assert seen == list(range(len(seen)))


def test_a_read_is_whole_though_its_consumer_is_robbed_and_then_deleted(peer, client):
    topic, stream, seen = begun_scan(peer, client)
    (consumer,) = peer.consumers(topic)
    config = peer.api(f"CONSUMER.INFO.{topic}.{consumer}")["config"]
    assert "durable_name" not in config
    assert 0 < config["inactive_threshold"] <= 60e9

    thief = peer.run(peer.connection.subscribe(new_name()))
    pull = f"$JS.API.CONSUMER.MSG.NEXT.{topic}.{consumer}"
    peer.run(peer.connection.publish(pull, b"1", reply=thief.subject))
    assert peer.run(thief.next_msg(30)).subject == topic
    while peer.consumers(topic) == [consumer]:
        seen += stream.read_next_batch()["n"].to_pylist()
    for each in peer.consumers(topic):
        peer.api(f"CONSUMER.DELETE.{topic}.{each}")
    drain(stream, seen)

    assert seen == list(range(30_000))


@pytest.mark.parametrize(("retention", "kind"), [("workqueue", "work-queue"), ("interest",) * 2])
def test_a_stream_that_reading_would_drain_is_refused(peer, client, retention, kind):
    topic = peer.create(retention=retention)
    peer.run(peer.js.add_consumer(topic, durable_name="workers"))
    peer.send(topic, numbered(range(4)))

    for attempt in (client.read, client.follow, lambda name: client.read(name, group_id="workers")):
        with pytest.raises(sm.ArgumentError, match=f"{kind} stream"):
            attempt(topic)

    client.write(pa.table({"n": [4]}), topic)
    assert client.groups(topic)["lag"].tolist() == [5]
    assert (len(peer.received(topic)), peer.consumers(topic)) == (5, ["workers"])


def test_a_subject_that_its_stream_renames_is_not_read_as_empty(nats_peer):
    name = new_name()
    rename = {"src": f"{name}.in", "dest": f"{name}.out"}
    nats_peer.create(name=name, subjects=[f"{name}.in"], subject_transform=rename)
    nats_peer.send(f"{name}.in", numbered([0]))
    client = connect(nats_peer)

    with pytest.raises(sm.ArgumentError, match=f"renames subjects.*Read '{name}' instead"):
        client.read(f"{name}.in")
    assert client.read(name)["_sm_key"].tolist() == [f"{name}.out"]


def test_headers_are_kept_whatever_their_form(peer, client):
    topic = peer.create()
    blocks = [
        b"NATS/1.0\r\nvia: a\r\nvia: b\r\nurl:x://y\r\nempty: \r\n\r\n",
        b"NATS/1.0 404 No Messages\r\n\r\n",
    ]
    with socket.create_connection(("127.0.0.1", int(peer.url.rpartition(":")[2]))) as raw:
        raw.sendall(b'CONNECT {"headers":true}\r\n')
        for block in blocks:
            raw.sendall(
                b"HPUB %b %d %d\r\n%b{}\r\n" % (topic.encode(), len(block), len(block) + 2, block)
            )
        wait_until(lambda: peer.state(topic)["messages"] == 2, "both are stored")

    headers = client.read(topic, offset="earliest", frame="arrow")["_sm_headers"].to_pylist()

    assert headers[0] == [("via", "a"), ("via", "b"), ("url", "x://y"), ("empty", "")]
    # It is no status of the read. Newer servers take the line out themselves.
    assert headers[1] in ([("NATS/1.0 404 No Messages", None)], [])


def test_messages_larger_than_a_batch(private_nats):
    peer = private_nats(settings={"max_payload": 20 << 20})
    topic = peer.create()
    sizes = [10, 12 << 20, 5 << 20, 5 << 20, 10]
    peer.send(topic, [Record(json.dumps({"text": "x" * size}).encode()) for size in sizes])

    frame = connect(peer).read(topic, offset="earliest")

    assert frame["text"].str.len().tolist() == sizes


def test_topics_and_groups_are_listed_past_one_page(private_nats_peer):
    peer = private_nats_peer
    names = [peer.create(name=f"s{n:04}", storage="memory") for n in range(1030)]
    for name in names[:260]:
        peer.run(peer.js.add_consumer("s0000", durable_name=name))

    assert connect(peer).topics() == names
    assert connect(peer).groups("s0000")["group"].tolist() == names[:260]


@pytest.mark.parametrize("topic", ["a b", "a\r\nPUB b 0\r\n", "a..b", "a.>.b", "", "x" * 5000])
def test_what_is_no_subject_never_reaches_the_server(refusing_address, topic):
    client = sm.stream(f"nats://{refusing_address}")

    for attempt in (client.read, client.describe, client.follow, client.groups):
        with pytest.raises(sm.ArgumentError):
            attempt(topic)
    with pytest.raises(sm.ArgumentError):
        client.write(pa.table({"n": [1]}), topic)


def test_following_a_filter_moves_on_past_other_subjects(peer, client):
    name = regions(peer, ["us"], max_msgs=20)

    with client.follow(f"{name}.eu") as follower:
        peer.send(f"{name}.eu", numbered([1]))
        assert gather(follower, 1) == [1]
        after_it = follower.position
        peer.send(f"{name}.us", numbered(range(10)))
        wait_until(lambda: len(follower.poll(0.1)) or follower.position != after_it, "it moves on")
    peer.send(f"{name}.us", numbered(range(10)))
    peer.send(f"{name}.eu", numbered([2]))

    with client.follow(f"{name}.eu", follower.position) as resumed:
        assert (gather(resumed, 1), resumed.gap) == ([2], "intact")


def test_a_subject_without_a_stream_is_written_and_followed_but_has_no_history(peer, client):
    near = peer.create()
    subject = near.replace("test", "tset")

    with pytest.raises(sm.TopicNotFoundError, match=f"Did you mean '{near}'.*no history"):
        client.read(subject)
    with pytest.raises(sm.TopicNotFoundError, match="no history"):
        client.follow(subject, offset="earliest")
    with pytest.warns(sm.StreammillWarning, match=f"No stream stores.*Did you mean '{near}'"):
        follower = client.follow(subject)
    with follower:
        with pytest.warns(sm.StreammillWarning, match="No stream stores"):
            client.write(pa.table({"n": range(9000)}), subject)
        assert (gather(follower, 9000), follower.gap) == (list(range(9000)), "intact")

    with pytest.warns(sm.StreammillWarning, match="may have been missed"):
        resumed = client.follow(subject, follower.position)
    with resumed:
        peer.run(peer.connection.publish(subject, b'{"n":1}', headers={"h": "v"}))
        (row,) = wait_until(lambda: resumed.poll(0.2).to_dict("records"), "it comes")
        assert resumed.gap == "unknown"
    assert (row["_sm_offset"], row["_sm_key"], row["_sm_headers"]) == (9001, subject, {"h": "v"})
    assert abs(row["_sm_timestamp"].timestamp() - time.time()) < 100


def test_a_follower_of_a_subject_takes_up_a_stream_that_gets_its_name(nats_peer):
    name = new_name()
    with pytest.warns(sm.StreammillWarning, match="No stream stores"):
        follower = connect(nats_peer).follow(name)

    nats_peer.create(name=name, subjects=[f"{name}.new"])
    nats_peer.send(f"{name}.new", numbered([1]))

    with follower, pytest.warns(sm.StreammillWarning, match="when no stream stored it"):
        assert gather(follower, 1) == [1]


def test_a_follower_that_is_too_slow_for_a_subject_is_told(private_nats):
    peer = private_nats(settings={"max_pending": 2 << 20})
    client = connect(peer)
    with pytest.warns(sm.StreammillWarning, match="No stream stores"):
        follower = client.follow("live")
    with pytest.warns(sm.StreammillWarning, match="No stream stores"):
        client.write(pa.table({"n": range(400), "padding": ["x" * 100_000] * 400}), "live")

    with follower:
        with pytest.raises(sm.BrokerError, match="may have been missed"):
            gather(follower, 400)
        with pytest.warns(sm.StreammillWarning, match="may have been missed"):
            follower.poll(0.1)
        assert follower.gap == "unknown"
