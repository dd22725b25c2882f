"""Reading as a consumer group, checked against another client's view of its offsets."""

import json
import random
import subprocess
import uuid

import pytest
from confluent_kafka import Consumer, ConsumerGroupTopicPartitions, TopicPartition
from confluent_kafka.admin import NewPartitions

import streammill as sm
from support.peer import numbers
from support.topics import METADATA, T0, Message, wait_until


@pytest.fixture
def group():
    return f"group {uuid.uuid4().hex[:12]}"


def numbered(numbers, partitions=2):
    return [Message({"n": n}, partition=n % partitions, timestamp=T0 + n) for n in numbers]


@pytest.fixture
def topic(kafka):
    return kafka.create(numbered(range(10)), partitions=2)


def committed(kafka, group):
    answer = kafka.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])
    return {each.partition: each.offset for each in answer[group].result().topic_partitions}


def test_each_read_goes_on_from_the_last(client, kafka, topic, group):
    assert numbers(client.read(topic, limit=3, group_id=group, offset="earliest")) == [0, 1, 2]
    assert committed(kafka, group) == {0: 2, 1: 1}
    assert numbers(client.read(topic, limit=0, group_id=group)) == []
    assert numbers(client.read(topic, limit=4, group_id=group)) == [3, 4, 5, 6]
    assert numbers(client.read(topic, limit=5000, group_id=group, offset="earliest")) == [7, 8, 9]
    empty = client.read(topic, limit=5000, group_id=group)
    assert empty.empty
    assert list(empty.columns) == METADATA
    assert committed(kafka, group) == {0: 5, 1: 5}


def test_a_first_run_at_latest_commits_the_end_and_warns(client, kafka, topic, group):
    with pytest.warns(sm.StreammillWarning, match="starts at the end.*'earliest'"):
        assert client.read(topic, group_id=group).empty
    assert committed(kafka, group) == {0: 5, 1: 5}

    kafka.admin.create_partitions([NewPartitions(topic, 3)])[topic].result()
    wait_until(lambda: kafka.end_offsets(topic, 3), "the new partition has a leader")
    kafka.send(topic, numbered([10, 11, 12], 3), kafka.producer())
    assert numbers(client.read(topic, group_id=group)) == [10, 11, 12]


def test_a_new_group_may_start_at_a_time_or_at_offsets(client, kafka, topic, group):
    assert numbers(client.read(topic, group_id=group, since=T0 + 9)) == [9]
    assert committed(kafka, group) == {0: 5, 1: 5}
    assert numbers(client.read(topic, group_id=group + "2", offset={1: 3})) == [7, 9]
    assert committed(kafka, group + "2") == {1: 5}


def test_until_moves_a_group_past_nothing_that_it_has_not_had(client, kafka, group):
    topic = kafka.create([Message({"n": n}, timestamp=T0 + n) for n in (1, 9, 2)])
    assert numbers(client.read(topic, group_id=group, offset="earliest", until=T0 + 5)) == [1]
    assert numbers(client.read(topic, group_id=group)) == [9, 2]


def test_until_is_not_held_up_by_markers_or_messages_already_had(client, kafka, group):
    topic = kafka.create([Message({"n": -1}, timestamp=T0 * 2)])
    keywords = {"group_id": group, "offset": "earliest"}
    with pytest.warns(sm.StreammillWarning, match="before offset 0.*stamped in the future"):
        assert client.read(topic, until="now", **keywords).empty
    assert numbers(client.read(topic, **keywords)) == [-1]

    producer = kafka.producer(**{"transactional.id": topic})
    producer.init_transactions(60)
    for n in range(3):
        producer.begin_transaction()
        kafka.send(topic, numbered([n], 1), producer)
        producer.commit_transaction(60)
    wait_until(lambda: kafka.end_offsets(topic) == [7], "the markers are written")
    assert numbers(client.read(topic, until=T0 + 1000, **keywords)) == [0, 1, 2]


def test_a_group_ahead_of_an_open_transaction_stays_where_it_is(client, kafka, group):
    topic = kafka.create([{"n": 1}])
    producer = kafka.producer(**{"transactional.id": topic})
    producer.init_transactions(60)
    producer.begin_transaction()
    kafka.send(topic, [{"n": 2}], producer)
    ahead = ConsumerGroupTopicPartitions(group, [TopicPartition(topic, 0, 2)])
    kafka.admin.alter_consumer_group_offsets([ahead])[group].result()
    assert client.read(topic, group_id=group).empty
    assert committed(kafka, group) == {0: 2}
    producer.abort_transaction(60)


def test_where_moves_a_group_up_to_its_last_match(client, kafka, topic, group):
    keywords = {"group_id": group, "offset": "earliest", "where": "n % 4 = 1"}
    assert numbers(client.read(topic, limit=2, **keywords)) == [1, 5]
    assert committed(kafka, group) == {0: 3, 1: 3}
    assert numbers(client.read(topic, limit=2, **keywords)) == [9]
    assert committed(kafka, group) == {0: 5, 1: 5}


def test_a_group_passes_markers_and_aborted_messages(client, kafka, group):
    topic = kafka.create([{"n": 1}])
    producer = kafka.producer(**{"transactional.id": topic})
    producer.init_transactions(60)
    producer.begin_transaction()
    kafka.send(topic, [{"n": 2}] * 5, producer)
    producer.abort_transaction(60)
    wait_until(lambda: kafka.end_offsets(topic) == [7], "the marker is written")
    assert numbers(client.read(topic, group_id=group, offset="earliest")) == [1]
    assert client.groups(topic)["lag"].tolist() == [0]


@pytest.mark.parametrize("seed", range(4))
def test_reads_of_any_size_give_each_message_once(client, kafka, group, seed):
    chance = random.Random(seed)
    messages = [
        Message(
            {"n": n, "filler": "x" * 5000},
            partition=chance.choice([0, 0, 0, 1, 2, 4]),
            timestamp=T0 + n + chance.randint(-300, 300),
        )
        for n in range(2000)
    ]
    topic = kafka.create(messages, partitions=5)
    keywords = {"group_id": group, "offset": "earliest", "where": "n % 3 > 0" if seed % 2 else None}
    seen = []
    while read := numbers(client.read(topic, limit=chance.choice([1, 40, 700]), **keywords)):
        seen += read
    assert sorted(seen) == [n for n in range(2000) if n % 3 or not seed % 2]


def test_a_batch_commits_only_on_a_clean_exit(client, kafka, topic, group):
    keywords = {"limit": 4, "group_id": group, "offset": "earliest"}
    for failure in (RuntimeError, KeyboardInterrupt):
        with pytest.raises(failure), client.batch(topic, **keywords):
            raise failure
    with client.batch(topic, **keywords) as df:
        assert numbers(df) == [0, 1, 2, 3]
        assert committed(kafka, group) == {}
    with client.batch(topic, **keywords, frame="polars") as df:
        assert df["n"].to_list() == [4, 5, 6, 7]
    assert committed(kafka, group) == {0: 4, 1: 4}


def test_a_failed_read_commits_nothing(client, kafka, topic, group):
    with pytest.raises(sm.LimitError):
        client.read(topic, group_id=group, offset="earliest", max_memory=1000)
    assert committed(kafka, group) == {}


def test_a_move_over_markers_alone_is_no_rival(client, kafka, group):
    topic = kafka.create()
    producer = kafka.producer(**{"transactional.id": topic})
    producer.init_transactions()
    for n in range(2):
        producer.begin_transaction()
        kafka.send(topic, numbered([n], 1), producer)
        producer.commit_transaction()
    wait_until(lambda: kafka.end_offsets(topic) == [4], "both markers are written")

    def move_to(offset):
        places = ConsumerGroupTopicPartitions(group, [TopicPartition(topic, 0, offset)])
        kafka.admin.alter_consumer_group_offsets([places])[group].result()

    client.read(topic, 1, offset="earliest", group_id=group)
    move_to(1)
    with client.batch(topic, group_id=group) as df:
        move_to(2)

    assert numbers(df) == [1]
    assert client.read(topic, group_id=group).empty


def test_a_rival_reader_is_noticed_and_not_undone(client, kafka, topic, group):
    keywords = {"group_id": group, "offset": "earliest"}
    with (
        pytest.raises(sm.GroupInUseError, match="someone else moved"),
        client.batch(topic, limit=2, **keywords),
    ):
        client.read(topic, **keywords)
    assert committed(kafka, group) == {0: 5, 1: 5}


def test_readers_may_split_a_group_by_partitions(client, topic, group):
    keywords = {"group_id": group, "offset": "earliest"}
    with client.batch(topic, partitions=[0], **keywords) as even:
        odd = client.read(topic, partitions=[1], **keywords)
    assert (numbers(even), numbers(odd)) == ([0, 2, 4, 6, 8], [1, 3, 5, 7, 9])


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_a_group_with_live_members_is_refused(client, kafka, topic, group, protocol):
    settings = {"group.id": group, "group.protocol": protocol, "auto.offset.reset": "earliest"}
    member = Consumer(kafka.settings | settings | {"enable.auto.commit": False})
    member.subscribe([topic])
    first = wait_until(lambda: member.poll(0.1), "the member has its partitions")
    member.commit(first, asynchronous=False)

    with pytest.raises(sm.GroupInUseError, match=r"live members.*another group_id"):
        client.read(topic, group_id=group)
    (row,) = client.groups(topic).to_dict("records")
    assert (row["group"], row["members"], row["committed_offset"], row["lag"]) == (group, 1, 1, 4)

    member.close()
    assert len(client.read(topic, group_id=group)) == 9


def test_an_offset_that_retention_has_passed_raises_unless_told_to_skip(
    client, kafka, topic, group
):
    client.read(topic, limit=2, group_id=group, offset="earliest")
    for deletion in kafka.admin.delete_records([TopicPartition(topic, 0, 4)]).values():
        deletion.result()
    with pytest.raises(sm.OffsetError, match=r"\[0\] at offset 1: it runs from offset 4.*on_gap"):
        client.read(topic, group_id=group)
    assert committed(kafka, group) == {0: 1, 1: 1}
    with pytest.warns(sm.StreammillWarning, match="could not resume"):
        assert numbers(client.read(topic, group_id=group, on_gap="skip")) == [3, 5, 7, 8, 9]


@pytest.mark.parametrize("keywords", [{"group_id": ""}, {"group_id": "a\0b"}, {"on_gap": "ignore"}])
def test_bad_group_arguments_are_refused(client, topic, keywords):
    with pytest.raises(sm.ArgumentError, match=next(iter(keywords))):
        client.read(topic, **keywords)


def test_groups_shows_offsets_and_lag_in_python_and_the_shell(client, kafka, topic, group):
    def streammill(*arguments):
        out = subprocess.check_output(["streammill", arguments[0], kafka.url, *arguments[1:]])
        return [json.loads(line) for line in out.splitlines()]

    assert client.groups(topic).empty
    command = ("read", topic, "--group-id", group, "--offset", "earliest", "--limit", "3")
    assert [row["n"] for row in streammill(*command) + streammill(*command)] == [0, 1, 2, 3, 4, 5]
    client.read(topic, limit=1, group_id=group)

    common = {"group": group, "state": "empty", "members": 0, "end_offset": 5}
    expected = [
        {**common, "partition": 0, "committed_offset": 4, "lag": 1},
        {**common, "partition": 1, "committed_offset": 3, "lag": 2},
    ]
    assert client.groups(topic).to_dict("records") == streammill("groups", topic) == expected
