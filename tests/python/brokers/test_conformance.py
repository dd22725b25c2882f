"""What holds on every broker. Messages come from its official client, and ours go back to it."""

import json
import random
import subprocess

import pyarrow as pa
import pytest

import streammill as sm
from support.network import run_python
from support.peer import (
    PROVIDERS,
    Record,
    connect,
    gather,
    new_name,
    next_millisecond,
    numbered,
    numbers,
)
from support.topics import METADATA, wait_until
from support.watching import await_rows, first, watching


@pytest.fixture
def client(peer):
    with connect(peer) as opened:
        yield opened


def partitions_of(peer):
    return 3 if peer.has_partitions else 1


def filled(peer, count):
    topic = peer.create(partitions_of(peer))
    peer.send(topic, numbered(range(count), partitions_of(peer)))
    return topic


def test_topics_and_describe(peer, client):
    topic = peer.create(partitions_of(peer))

    names = client.topics()
    described = client.describe(topic)

    assert names.count(topic) == 1
    assert names == sorted(names)
    assert not [name for name in names if name.startswith(f"{topic}-")]
    assert list(described) == ["name", "provider", "partition_count", "provider_details"]
    assert (described["name"], described["provider"]) == (topic, peer.provider)
    assert described["partition_count"] == partitions_of(peer)
    assert [each["partition"] for each in described["provider_details"]["partitions"]] == [
        peer.partition_name(each) for each in range(partitions_of(peer))
    ]


def test_profile_test_passes(peer, client):
    topic = filled(peer, 1)

    done = subprocess.run(
        ["streammill", "profile", "test", "broker", "--topic", topic],
        capture_output=True,
        text=True,
        check=False,
    )

    assert (done.returncode, done.stderr) == (0, "")
    assert "can read" in done.stdout


def test_an_unknown_topic_is_not_created_and_near_names_are_suggested(peer, client):
    topic = peer.create()
    typo = topic.replace("test", "tset")

    for attempt in (client.read, client.describe, lambda name: client.read(name, group_id="g")):
        with pytest.raises(sm.TopicNotFoundError, match=f"Did you mean.*{topic}"):
            attempt(typo)

    assert typo not in client.topics()


def test_create_topic_is_for_kafka(peer, client):
    name = new_name()
    if peer.provider == "kafka":
        assert client.create_topic(name)["created"]
        peer.cluster.created.append(name)
    else:
        with pytest.raises(sm.ArgumentError, match="for Kafka and Redpanda"):
            client.create_topic(name)


def test_a_message_and_its_envelope(peer, client):
    topic = peer.create()
    headers = {"source": "café"} if peer.has_headers else {}
    began = next_millisecond()
    value = '{"id":9007199254740993,"to":{"city":"Zürich"}}'.encode()
    peer.send(topic, [Record(value, "clé", headers)])

    table = client.read(topic, frame="arrow")

    (row,) = table.to_pylist()
    assert table.column_names == [*METADATA, "id", "to"]
    assert (row["id"], row["to"]) == (9007199254740993, {"city": "Zürich"})
    assert (row["_sm_topic"], row["_sm_partition"]) == (topic, peer.partition_name(0))
    assert isinstance(row["_sm_offset"], str if peer.text_offsets else int)
    assert began <= table["_sm_timestamp"][0].value <= next_millisecond()
    assert dict(row["_sm_headers"]) == headers
    assert row["_sm_key"] == "clé" or not peer.has_keys


def test_an_empty_topic_has_the_same_metadata_columns(peer, client):
    topic = peer.create(partitions_of(peer))
    empty = [client.read(topic, offset=offset, frame="arrow") for offset in ("latest", "earliest")]
    peer.send(topic, numbered([0]))

    full = client.read(topic, frame="arrow")

    assert [len(each) for each in empty] == [0, 0]
    assert empty[0].schema == empty[1].schema == full.select(METADATA).schema


def test_bad_messages_keep_their_rows(peer, client):
    topic = peer.create()
    peer.send(topic, [Record(value) for value in (b'{"n":1}', b"plain", b"\xff\x00", b'{"n":2}')])

    with pytest.warns(sm.StreammillWarning, match="2 could not be decoded"):
        table = client.read(topic, offset="earliest", frame="arrow")

    assert table["n"].to_pylist() == [1, None, None, 2]
    assert table["_sm_value"].to_pylist() == [None, "plain", None, None]
    assert table["_sm_value_bytes"][2].as_py() == b"\xff\x00"


def test_earliest_keeps_each_partition_in_order(peer, client):
    count, width = 3000, partitions_of(peer)
    topic = filled(peer, count)

    whole = client.read(topic, limit=None, offset="earliest")

    for partition in range(width):
        its_rows = whole[whole["_sm_partition"] == peer.partition_name(partition)]
        assert numbers(its_rows) == list(range(partition, count, width))
        assert its_rows["_sm_offset"].is_unique
    assert numbers(client.read(topic, limit=70, offset="earliest")) == numbers(whole)[:70]
    last = peer.partition_name(width - 1)
    chosen = client.read(topic, limit=None, offset="earliest", partitions=[last])
    assert numbers(chosen) == list(range(width - 1, count, width))


def test_latest_equals_sorting_the_whole_topic(peer, client):
    width, chance = partitions_of(peer), random.Random(4)
    topic = peer.create(width)
    sent = 0
    for size in (1500, 1, 400, 37, 2600, 3):
        burst = numbered(range(sent, sent + size))
        hot = chance.randrange(width)
        for record in burst:
            record.partition = hot if chance.random() < 0.9 else chance.randrange(width)
        peer.send(topic, burst)
        sent += size
    whole = client.read(topic, limit=None, offset="earliest")
    ordered = whole.sort_values(["_sm_timestamp", "_sm_partition", "n"], ascending=False)

    assert len(whole) == sent
    for limit in (1, 5, 500, 2700, 10_000, None):
        assert numbers(client.read(topic, limit=limit)) == numbers(ordered)[:limit], limit


def test_since_and_until(peer, client):
    width = partitions_of(peer)
    topic = peer.create(width)
    times = []
    for start in (0, 100, 200):
        peer.send(topic, numbered(range(start, start + 100), width))
        times.append(next_millisecond())

    for offset in ("earliest", "latest"):

        def between(since, until, offset=offset):
            return sorted(numbers(client.read(topic, offset=offset, since=since, until=until)))

        assert between(times[0], times[1]) == list(range(100, 200))
        assert between(times[1], None) == list(range(200, 300))
        assert between(None, times[0]) == list(range(100))
        assert between("1h", None) == list(range(300))
        assert between(times[2], None) == between("2100-01-01", None) == between(None, "1h") == []


def test_reading_from_an_offset(peer, client):
    topic = peer.create()
    peer.send(topic, numbered(range(50)))
    row = client.read(topic, offset="earliest", frame="arrow").to_pylist()[17]

    rest = client.read(topic, offset={row["_sm_partition"]: row["_sm_offset"]})

    assert numbers(rest) == list(range(17, 50))
    with pytest.raises(sm.ArgumentError, match="not an offset"):
        client.read(topic, offset={0: "soon"})
    with pytest.raises(sm.ArgumentError, match="no partition 7"):
        client.read(topic, partitions=[7])


def test_where_sql_and_scan(peer, client):
    topic = filled(peer, 900)

    found = client.read(topic, where="n % 100 = 7")
    totals = client.sql(
        f'select sum(n) total, count(distinct (_sm_partition, _sm_offset)) places from "{topic}"'
    )
    stream = client.scan(topic)
    peer.send(topic, numbered([900], late=True))

    assert sorted(numbers(found)) == list(range(7, 900, 100))
    assert totals.iloc[0].tolist() == [sum(range(900)), 900]
    assert sorted(stream.read_all()["n"].to_pylist()) == list(range(900))


def test_reading_without_a_group_leaves_nothing_and_takes_nothing(peer, client):
    topic = filled(peer, 300)

    client.read(topic, limit=5)
    client.read(topic, limit=5, offset="earliest", since="1h")
    client.sql(f'select count(*) from "{topic}"')
    with client.follow(topic, offset="earliest") as follower:
        gather(follower, 300)

    wait_until(lambda: peer.consumers(topic) == [], "the broker has noticed", seconds=3)
    assert len(client.groups(topic)) == 0
    assert len(peer.received(topic)) == 300


def test_a_group_gets_each_message_once(peer, client):
    topic, group = filled(peer, 100), new_name()

    runs = [client.read(topic, 30, offset="earliest", group_id=group) for _ in range(5)]
    peer.send(topic, numbered(range(100, 110), partitions_of(peer)))
    runs.append(connect(peer).read(topic, group_id=group))

    assert [len(each) for each in runs] == [30, 30, 30, 10, 0, 10]
    assert sorted(n for each in runs for n in numbers(each)) == list(range(110))
    listed = client.groups(topic)
    assert set(listed["group"]) == {group}
    assert set(listed["lag"].dropna()) <= {0}
    assert listed["partition"].tolist() == [
        peer.partition_name(each) for each in range(partitions_of(peer))
    ]


def test_a_new_group_starts_at_the_end(peer, client):
    topic, group = filled(peer, 20), new_name()

    with pytest.warns(sm.StreammillWarning, match="starts at the end"):
        assert len(client.read(topic, group_id=group)) == 0
    peer.send(topic, numbered(range(20, 25), partitions_of(peer)))

    assert sorted(numbers(client.read(topic, group_id=group))) == list(range(20, 25))


def test_a_failed_batch_comes_again(peer, client):
    topic, group = filled(peer, 20), new_name()

    def batch():
        return client.batch(topic, 12, group_id=group, offset="earliest")

    with pytest.raises(ZeroDivisionError), batch() as failed:
        raise ZeroDivisionError
    with batch() as again:
        assert numbers(again) == numbers(failed)
    with batch() as rest:
        assert sorted(numbers(again) + numbers(rest)) == list(range(20))


def test_written_rows_reach_the_official_client_in_order_by_key(peer, client):
    topic = peer.create(partitions_of(peer))
    rows = [{"n": n, "user": f"u{n % 40}"} for n in range(1200)]

    if peer.has_keys:
        result = client.write(pa.Table.from_pylist(rows), topic, key="user")
    else:
        with pytest.warns(sm.StreammillWarning, match="No keys were sent"):
            result = client.write(pa.Table.from_pylist(rows), topic, key="user")

    received = peer.received(topic)
    arrived = [json.loads(each.value) for each in received]
    assert result["messages_written"] == len(rows)
    assert sorted(arrived, key=lambda row: row["user"]) == sorted(rows, key=lambda row: row["user"])
    if peer.has_keys:
        assert [each.key for each in received] == [row["user"] for row in arrived]
        assert len({(each.key, each.partition) for each in received}) == 40
        assert len({each.partition for each in received}) == partitions_of(peer)


def test_a_copy_keeps_what_the_broker_has(peer, client, recwarn):
    source, copy = peer.create(), peer.create()
    headers = {"trace": "7"} if peer.has_headers else {}
    peer.send(source, [Record(b'{"n":%d}' % n, "same", headers) for n in range(15)])

    client.write(client.read(source), copy, keep_metadata=True)

    assert peer.received(copy) == peer.received(source)
    assert all(each.category is sm.StreammillWarning for each in recwarn)


def test_following_from_the_end_and_from_a_stored_position(peer, client):
    width = partitions_of(peer)
    topic = filled(peer, 10)

    with client.follow(topic) as follower:
        at_start = follower.position
        assert len(follower.poll(0.1)) == 0
        peer.send(topic, numbered(range(10, 20), width))
        assert sorted(gather(follower, 10)) == list(range(10, 20))
    peer.send(topic, numbered(range(20, 30), width))

    with connect(peer).follow(topic, follower.position) as resumed:
        assert sorted(gather(resumed, 10)) == list(range(20, 30))
        assert resumed.gap == "intact"
    with client.follow(topic, at_start) as replay:
        assert sorted(gather(replay, 20)) == list(range(10, 30))


def test_a_warning_that_raises_costs_a_follower_no_rows(peer, client):
    topic = peer.create()
    with client.follow(topic) as follower:
        at_start = follower.position
        peer.send(topic, [Record(b"plain")])

        with pytest.raises(sm.StreammillWarning, match="could not be decoded"):
            wait_until(lambda: len(follower.poll()), "it comes")

        assert follower.poll()["_sm_value"].tolist() == ["plain"]
        assert follower.position != at_start


def test_following_reports_what_was_removed_meanwhile(peer, client):
    topic = peer.create()
    peer.send(topic, numbered(range(5)))
    with client.follow(topic) as follower:
        position = follower.position
    peer.send(topic, numbered(range(5, 10)))
    if not peer.trim(topic):
        peer.delete(topic)
        peer.create(name=topic)
    peer.send(topic, numbered(range(10, 15)))

    with pytest.warns(sm.StreammillWarning, match="missed|made again"):
        follower = client.follow(topic, position)

    with follower:
        assert follower.gap in ("lost", "unknown")
        assert gather(follower, 5) == list(range(10, 15))


def test_following_a_topic_that_was_made_again_is_not_intact(peer, client):
    topic = peer.create()
    peer.send(topic, numbered(range(3)))
    with client.follow(topic) as follower:
        position = follower.position
    peer.delete(topic)
    peer.create(name=topic)
    peer.send(topic, numbered(range(10, 20)))

    with pytest.warns(sm.StreammillWarning, match="missed|made again"):
        follower = connect(peer).follow(topic, position)

    with follower:
        assert follower.gap != "intact"
        assert gather(follower, 10) == list(range(10, 20))


def test_watching_sees_each_message_from_its_start_on(peer, client):
    topic = filled(peer, 10)
    sql = f'select count(*) as seen, sum(n) as total from "{topic}"'

    with client.watch(sql, frame="arrow") as watch, watching("broker", sql) as command:
        assert watch.poll().rows.to_pylist() == [{"seen": 0, "total": None}]
        assert next(command.ticks)["rows"] == [{"seen": 0, "total": None}]
        peer.send(topic, numbered(range(10, 40), partitions_of(peer)))

        rows = [{"seen": 30, "total": sum(range(10, 40))}]
        tick = await_rows(watch, rows)
        line = first(command.ticks, lambda line: line["rows"] == rows)

    assert (tick.state, tick.consuming, tick.sampled, tick.gaps) == ("running", True, False, [])
    assert (line["state"], line["notices"]) == ("running", [])


def test_the_commands(peer, client, tmp_path):
    topic = peer.create(partitions_of(peer))
    (tmp_path / "rows.csv").write_text("n\n1\n2\n3\n")

    def lines(*words):
        printed = subprocess.check_output(["streammill", *words], text=True, cwd=tmp_path)
        return [json.loads(line) for line in printed.splitlines()]

    follow = ("follow", "broker", topic, "--position-file", "at")
    assert lines(*follow, "--for", "10ms") == []
    lines("write", "broker", topic, "rows.csv")
    followed = []
    wait_until(lambda: followed.extend(lines(*follow, "--for", "1s")) or followed[2:], "all come")

    assert sorted(row["n"] for row in followed) == [1, 2, 3]
    assert sorted(row["n"] for row in lines("read", "broker", topic)) == [1, 2, 3]
    assert lines("describe", "broker", topic)[0]["provider"] == peer.provider
    assert topic in subprocess.check_output(
        ["streammill", "describe", "broker", topic, "-o", "table"], text=True
    )


def test_a_client_survives_threads_and_fork(peer, client):
    topic = filled(peer, 50)
    source = """
        import os, warnings
        from concurrent.futures import ThreadPoolExecutor
        warnings.simplefilter("ignore", DeprecationWarning)  # Of fork in a process with threads.
        client = sm.stream("broker")
        count = lambda *_: len(client.read(sys.argv[1], frame="arrow"))
        with ThreadPoolExecutor(4) as pool:
            print(*pool.map(count, range(4)), flush=True)
        if os.fork() == 0:
            print(count(), flush=True)
            sys.exit()
        print(os.wait()[1], count())
    """

    assert run_python(source, topic).split() == [*["50"] * 5, "0", "50"]


@pytest.mark.timeout(400)
@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_restart_gives_a_whole_result_or_an_error(request, provider):
    peer = request.getfixturevalue(f"private_{provider}_peer")
    client, topic, count = connect(peer), peer.create(), 24_000
    peer.send(topic, numbered(range(count), padding="x" * 2500))
    quiet = peer.create()
    peer.send(quiet, numbered([0]))
    follower = client.follow(quiet)
    stream = client.scan(topic, schema=pa.schema({"n": pa.int64()}))
    seen = stream.read_next_batch()["n"].to_pylist()

    peer.server.kill()
    with pytest.raises(sm.BrokerUnreachableError):
        connect(peer).read(topic)
    peer.server.start()

    try:
        for batch in stream:
            seen += batch["n"].to_pylist()
    except sm.IncompleteReadError:
        assert seen == list(range(len(seen)))
    else:
        assert seen == list(range(count))

    def once_it_answers(attempt):
        try:
            return attempt()
        except sm.BrokerError:
            return None

    wait_until(lambda: once_it_answers(lambda: numbers(client.read(topic, 1))), "it serves again")
    assert numbers(client.read(topic, 2)) == [count - 1, count - 2]
    client.write(pa.table({"n": [7]}), quiet)
    assert wait_until(lambda: once_it_answers(lambda: numbers(follower.poll())), "it comes") == [7]
    assert follower.gap == "intact"
    follower.close()
