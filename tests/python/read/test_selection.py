"""Which messages a read returns, and in what order."""

import datetime as dt
import random
import time

import pytest

import streammill as sm
from support.topics import METADATA, T0, Message, wait_until

T0_TIME = dt.datetime(2026, 1, 1, tzinfo=dt.UTC)


def numbered(count, partitions):
    """Message n is n seconds after T0, in partition n modulo `partitions`."""
    return [
        Message({"n": n}, partition=n % partitions, timestamp=T0 + 1000 * n) for n in range(count)
    ]


@pytest.fixture(scope="module")
def topic(kafka):
    return kafka.create(numbered(1200, 3), partitions=3)


def numbers(client, topic, **keywords):
    table = client.read(topic, frame="arrow", **keywords)
    return table["n"].to_pylist() if len(table) else []


def test_the_default_is_the_newest_thousand_newest_first(client, topic):
    assert numbers(client, topic) == list(range(1199, 199, -1))


@pytest.mark.parametrize("limit", [1, 7, 500, 1200, 5000, None])
def test_each_end_gives_its_own_order(client, topic, limit):
    assert numbers(client, topic, limit=limit) == list(range(1199, -1, -1))[:limit]
    assert numbers(client, topic, limit=limit, offset="earliest") == list(range(1200))[:limit]


def test_offsets_by_partition_read_those_partitions_forwards(client, topic):
    assert numbers(client, topic, offset={0: 398, 2: 399}) == [1194, 1197, 1199]
    assert numbers(client, topic, offset={0: 400}) == []
    assert numbers(client, topic, offset={1: "earliest", 0: 1}, limit=3) == [1, 3, 4]
    assert numbers(client, topic, offset={0: 1}, partitions=[0, 1], limit=3) == [1, 3, 4]


def test_partitions_narrow_the_read(client, topic):
    assert numbers(client, topic, partitions=[2, 0], limit=4) == [1199, 1197, 1196, 1194]
    assert numbers(client, topic, partitions=1, limit=2, offset="earliest") == [1, 4]


@pytest.mark.parametrize(
    ("since", "until"),
    [
        (T0 + 10_000, T0 + 14_000),
        (T0_TIME + dt.timedelta(seconds=10), T0_TIME + dt.timedelta(seconds=14)),
        ("2026-01-01T00:00:10Z", "2026-01-01 05:30:14+05:30"),
        ("2026-01-01T00:00:09.0001", "2026-01-01T00:00:13.0001"),
    ],
)
@pytest.mark.parametrize("limit", [100, None])
def test_since_is_inclusive_and_until_is_not(client, topic, since, until, limit):
    window = {"since": since, "until": until, "limit": limit}
    assert numbers(client, topic, **window) == [13, 12, 11, 10]
    assert numbers(client, topic, **window, offset="earliest") == [10, 11, 12, 13]


@pytest.mark.parametrize("since", ["10m", "10 minutes ago", dt.timedelta(minutes=10)])
def test_since_may_say_how_long_ago(client, kafka, since):
    now = int(time.time() * 1000)
    topic = kafka.create([Message({"n": n}, timestamp=now - n * 60_000) for n in (30, 20, 5, 1)])
    assert numbers(client, topic, since=since) == [1, 5]


def test_a_time_without_a_zone_is_utc_and_says_so_elsewhere(client, topic, monkeypatch):
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "XXX-5")
            time.tzset()
            with pytest.warns(sm.StreammillWarning, match="taken as UTC"):
                found = numbers(client, topic, until=T0_TIME.replace(second=2, tzinfo=None))
    finally:
        time.tzset()
    assert found == [1, 0]


@pytest.mark.parametrize("frame", ["pandas", "polars", "arrow"])
def test_an_empty_result_has_the_metadata_columns(client, kafka, topic, frame):
    for result in (
        client.read(kafka.create(partitions=2), frame=frame),
        client.read(topic, limit=0, frame=frame),
        client.read(topic, since="2030-01-01", frame=frame),
        client.read(topic, until="2020-01-01", offset="earliest", frame=frame),
    ):
        assert len(result) == 0
        assert list(result.column_names if frame == "arrow" else result.columns) == METADATA


def test_one_hot_partition_can_supply_every_row(client, kafka):
    burst = [Message({"n": n}, partition=7, timestamp=T0 + 1000 * n) for n in range(1200, 1900)]
    topic = kafka.create(numbered(1200, 12) + burst, partitions=12)
    assert numbers(client, topic, limit=500) == list(range(1899, 1399, -1))


def test_a_late_stamp_deep_in_a_partition_is_found(client, kafka):
    messages = numbered(5000, 2)
    messages[3] = Message({"n": -1}, partition=1, timestamp=T0 + 10**9)
    topic = kafka.create(messages, partitions=2)
    assert numbers(client, topic, limit=3) == [-1, 4999, 4998]
    # Nor does it end a read by time early.
    assert numbers(client, topic, until=T0 + 4_000_000, limit=2) == [3999, 3998]
    assert len(numbers(client, topic, until=T0 + 4_000_000, limit=None, offset="earliest")) == 3999


@pytest.fixture(scope="module")
def long_topic(kafka):
    """Its first message is stamped after all the others."""
    topic = kafka.create([Message({"n": -1}, timestamp=T0 + 10**9)])
    producer = kafka.producer(**{"linger.ms": 50, "queue.buffering.max.messages": 0})
    for n in range(1_400_000):
        producer.produce(topic, b"{}", timestamp=T0 + n)
    assert producer.flush(60) == 0
    return topic


@pytest.mark.parametrize("offset", ["latest", "earliest"])
def test_a_search_for_stragglers_that_ends_early_says_so(client, long_topic, offset):
    with pytest.warns(sm.StreammillWarning, match="ended 500,000 messages past until") as caught:
        assert len(client.read(long_topic, until=T0 + 5, offset=offset)) == 5
    remedy = str(caught[0].message).split('"')[1]
    assert len(client.read(long_topic, where=remedy, limit=None)) == 5


def test_until_on_a_topic_that_stamps_on_arrival(client, kafka):
    topic = kafka.create([{"n": 1}], config={"message.timestamp.type": "LogAppendTime"})
    until = client.read(topic)["_sm_timestamp"][0] + dt.timedelta(milliseconds=1)
    wait_until(lambda: time.time() > until.timestamp(), "the next stamp is later")
    producer = kafka.producer(**{"linger.ms": 50, "queue.buffering.max.messages": 0})
    for _ in range(900_000):
        producer.produce(topic, b"{}")
    assert producer.flush(60) == 0
    assert numbers(client, topic, until=until) == [1]


def test_a_stamp_too_deep_to_follow_is_reported(client, long_topic):
    topic = long_topic
    with pytest.warns(sm.StreammillWarning, match="out of order.*partition 0.*Set since"):
        assert client.read(topic, limit=1)["_sm_offset"][0] == 1_400_000
    assert numbers(client, topic, limit=1, since=T0) == [-1]
    # A search backwards still gets there in the end.
    with pytest.warns(sm.StreammillWarning, match="out of order"):
        assert numbers(client, topic, limit=1, where="n = -1") == [-1]


def skewed_topic(kafka, chance):
    """Uneven partitions with their own clocks, ties and disorder. Gives each message's rank."""
    partitions = chance.choice([1, 2, 5, 12])
    weights = [chance.choice([0.001, 1, 1, 30]) for _ in range(partitions)]
    clocks = [chance.choice([0, 0, -5000, 300, 10**6]) for _ in range(partitions)]
    jitter, step = chance.choice([0, 0, 20, 3000]), chance.choice([0, 0.05, 1, 7])
    ranks, lengths = [], [0] * partitions
    for n in range(chance.choice([3, 300, 2500])):
        (p,) = chance.choices(range(partitions), weights)
        stamp = T0 + clocks[p] + int(n * step) + chance.randint(-jitter, jitter)
        ranks.append((stamp, p, lengths[p]))
        lengths[p] += 1
    messages = [Message("{}", partition=p, timestamp=stamp) for stamp, p, _ in ranks]
    return kafka.create(messages, partitions=partitions), ranks


def ranks_of(table):
    stamps = table["_sm_timestamp"].cast("int64").to_pylist()
    places = table["_sm_partition"].to_pylist(), table["_sm_offset"].to_pylist()
    return list(zip(stamps, *places, strict=True))


def merged_forwards(ranks):
    queues = {}
    for rank in reversed(ranks):
        queues.setdefault(rank[1], []).append(rank)
    merged = []
    while heads := [queue[-1] for queue in queues.values() if queue]:
        merged.append(queues[min(heads)[1]].pop())
    return merged


@pytest.mark.parametrize("seed", range(25))
def test_latest_equals_sorting_the_whole_topic_under_any_skew(client, kafka, seed):
    chance = random.Random(seed)
    topic, ranks = skewed_topic(kafka, chance)
    since, until = sorted(chance.choice(ranks)[0] for _ in range(2))
    for window in ({}, {"since": since}, {"until": until}, {"since": since, "until": until}):
        chosen = [r for r in ranks if window.get("since", 0) <= r[0] < window.get("until", 2**62)]
        for limit in (1, chance.randint(2, 60), 500, None):
            newest = client.read(topic, limit=limit, frame="arrow", **window)
            assert ranks_of(newest) == sorted(chosen, reverse=True)[:limit], (window, limit)
            oldest = client.read(topic, limit=limit, offset="earliest", frame="arrow", **window)
            assert ranks_of(oldest) == merged_forwards(chosen)[:limit], (window, limit)


def test_partitions_far_apart_in_time_merge_within_the_memory_limit(client, kafka):
    filler = "x" * 20_000
    messages = [
        Message({"n": n, "filler": filler}, partition=3 - n // 1500, timestamp=T0 + n)
        for n in range(6000)
    ]
    topic = kafka.create(messages, partitions=4)
    keywords = {"limit": None, "offset": "earliest", "columns": ["n"], "max_memory": "64MiB"}
    assert numbers(client, topic, **keywords) == list(range(6000))
