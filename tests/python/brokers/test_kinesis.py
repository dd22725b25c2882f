"""Reading Kinesis. Faults that kinesalite lacks are scripted in a go-between."""

import hashlib
import itertools
import time

import pyarrow as pa
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

import streammill as sm
from servers.shared import Service
from support.kinesis_peer import KinesisPeer, aws_error, running_kinesis
from support.peer import Record, connect, filled, gather, numbered, numbers

THROTTLED = "ProvisionedThroughputExceededException"
DAY = 86_400


@pytest.fixture
def peer(kinesis_peer):
    return kinesis_peer


@pytest.fixture
def client(peer, go_between):
    return connect(peer, endpoint_url=go_between.endpoint)


def aggregate(records):
    """The producer library's format, by Google's encoder."""
    file = descriptor_pb2.FileDescriptorProto(name="kpl.proto")
    inner, outer = file.message_type.add(name="Inner"), file.message_type.add(name="Outer")
    inner.field.add(name="key", number=1, type="TYPE_UINT64")
    inner.field.add(name="data", number=3, type="TYPE_BYTES")
    outer.field.add(name="keys", number=1, type="TYPE_STRING", label="LABEL_REPEATED")
    outer.field.add(name="records", number=3, type_name=".Inner", label="LABEL_REPEATED")
    described = descriptor_pool.DescriptorPool().Add(file).message_types_by_name["Outer"]
    message = message_factory.GetMessageClass(described)(
        keys=[each.key for each in records],
        records=[{"key": index, "data": each.value} for index, each in enumerate(records)],
    ).SerializeToString()
    return Record(b"\xf3\x89\x9a\xc2" + message + hashlib.md5(message).digest())


def test_an_aggregated_record_is_a_row_for_each_inner_one(peer, client):
    topic = peer.create()
    peer.send(
        topic, [aggregate(numbered(range(12))), *numbered([12]), aggregate(numbered([13, 14]))]
    )

    whole = client.read(topic, offset="earliest")
    runs = [numbers(client.read(topic, 4, offset="earliest", group_id="g")) for _ in range(5)]

    assert whole["_sm_key"].tolist() == [f"k{n}" for n in range(15)]
    assert whole["_sm_offset"][10].endswith(":10")
    assert runs == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11], [12, 13, 14], []]
    assert numbers(client.read(topic, 6)) == [14, 13, 12, 11, 10, 9]
    assert numbers(client.read(topic, offset={0: whole["_sm_offset"][10]})) == [10, 11, 12, 13, 14]


def test_a_damaged_aggregate_keeps_its_row(peer, client):
    topic = peer.create()
    damaged = aggregate(numbered(range(3))).value.replace(b"k1", b"k9")
    peer.send(topic, [Record(damaged), Record(b"\xf3\x89\x9a\xc2")])

    with pytest.warns(sm.StreammillWarning, match="2 could not be decoded"):
        rows = client.read(topic, offset="earliest")

    assert rows["_sm_value_bytes"][0] == damaged


def split_and_merge(peer, topic):
    """Ten more messages at each stage, always at the lowest hash key."""
    peer.aws.split_shard(
        StreamName=topic, ShardToSplit=peer.partition_name(0), NewStartingHashKey=str(2**127)
    )
    peer.await_active(topic)
    peer.send(topic, numbered(range(10, 20)))
    peer.aws.merge_shards(
        StreamName=topic,
        ShardToMerge=peer.partition_name(1),
        AdjacentShardToMerge=peer.partition_name(2),
    )
    peer.await_active(topic)
    peer.send(topic, numbered(range(20, 30)))


def test_parents_are_read_first_whatever_the_clocks_say(peer, client, go_between):
    topic = filled(peer, 10)
    split_and_merge(peer, topic)

    def stamp_later_records_earlier(request, pass_on):
        status, page = pass_on(request)
        for record in page["Records"]:
            record["ApproximateArrivalTimestamp"] -= 100 * (int(record["PartitionKey"][1:]) // 10)
        return status, page

    assert numbers(client.read(topic, 12)) == list(range(29, 17, -1))
    go_between.script["GetRecords"] = stamp_later_records_earlier
    assert numbers(client.read(topic, offset="earliest")) == list(range(30))
    runs = [client.read(topic, 7, offset="earliest", group_id="g") for _ in range(6)]
    assert [n for each in runs for n in numbers(each)] == list(range(30))
    shards = client.describe(topic)["provider_details"]["partitions"]
    assert [each["state"] for each in shards] == ["closed"] * 3 + ["open"]
    assert shards[3]["parents"] == [peer.partition_name(1), peer.partition_name(2)]


def test_a_follower_goes_on_through_a_split_and_a_merge(peer, client):
    topic = peer.create()
    with client.follow(topic) as follower:
        peer.send(topic, numbered(range(10)))
        split_and_merge(peer, topic)

        assert gather(follower, 30) == list(range(30))
        assert follower.gap == "intact"


def test_empty_pages_throttling_and_expired_iterators_lose_nothing(peer, client, go_between):
    topic = filled(peer, 300)
    turns = itertools.count()
    refused = set()

    def troubled(request, pass_on):
        iterator = request["ShardIterator"]
        match next(turns) % 5:
            case 0:
                return 200, {"Records": [], "NextShardIterator": iterator, "MillisBehindLatest": 9}
            case 1:
                return aws_error(THROTTLED)
            case 2:
                refused.add(iterator)
                return aws_error("ExpiredIteratorException")
        status, page = pass_on(request | {"Limit": 70})
        return status, page | {"MillisBehindLatest": int(len(page["Records"]) == 70)}

    go_between.script["GetRecords"] = troubled

    assert numbers(client.read(topic, offset="earliest")) == list(range(300))
    assert len(refused) > 2
    assert numbers(client.read(topic, 100)) == list(range(299, 199, -1))


def test_throttling_without_end_gives_the_partial_frame(peer, client, go_between):
    topic = filled(peer, 1500)

    def second_page_throttled(request, pass_on):
        started = any(b"TRIM_HORIZON" in body for _, _, body in go_between.requests)
        return aws_error(THROTTLED) if started and request["Limit"] > 1000 else pass_on(request)

    go_between.script["GetRecords"] = second_page_throttled

    with pytest.raises(sm.IncompleteReadError, match="timeout") as raised:
        client.read(topic, None, offset="earliest", timeout=5)
    assert numbers(raised.value.partial) == list(range(1000))


class Timeline:
    """One open shard of a stream a month old, with a record at each of `times`."""

    def __init__(self, go_between, times):
        self.served = 0
        self._times = times
        go_between.script |= {
            "DescribeStreamSummary": self._summary,
            "GetShardIterator": self._iterator,
            "GetRecords": self._records,
        }

    def _summary(self, request, pass_on):
        status, reply = pass_on(request)
        summary = reply["StreamDescriptionSummary"]
        summary["StreamCreationTimestamp"] -= 30 * DAY
        summary["RetentionPeriodHours"] = 7 * 24
        return status, reply

    def _iterator(self, request, _):
        kind = request["ShardIteratorType"]
        if kind == "AT_TIMESTAMP":
            index = sum(each < request["Timestamp"] for each in self._times)
        else:
            index = int(request.get("StartingSequenceNumber", 0)) + kind.startswith("AFTER")
        return 200, {"ShardIterator": str(index)}

    def _records(self, request, _):
        first = int(request["ShardIterator"])
        end = min(first + request["Limit"], len(self._times))
        self.served += end - first
        records = [
            {
                "SequenceNumber": str(n),
                "ApproximateArrivalTimestamp": self._times[n],
                "Data": "e30=",
                "PartitionKey": str(n),
            }
            for n in range(first, end)
        ]
        return 200, {"Records": records, "NextShardIterator": str(end), "MillisBehindLatest": 0}


def test_the_newest_of_a_burst_days_ago_are_found_without_reading_it(peer, client, go_between):
    began, count = round(time.time()) - 3 * DAY, 200_000
    timeline = Timeline(go_between, [began + n / 100 for n in range(count)])

    newest = client.read(peer.create(), 500)

    assert newest["_sm_key"].tolist() == [str(n) for n in range(count - 1, count - 501, -1)]
    assert timeline.served < count / 10


def test_a_position_that_retention_has_passed(peer, client, go_between):
    topic = filled(peer, 10)
    client.read(topic, 4, offset="earliest", group_id="behind")
    with client.follow(topic) as follower:
        position = follower.position
    go_between.clock = lambda: time.time() + 2 * DAY

    go_between.script["GetShardIterator"] = at_the_true_time
    assert numbers(client.read(topic, 2, group_id="behind")) == [4, 5], "not yet removed"
    go_between.script["GetRecords"] = without_records_before(10)
    peer.send(topic, numbered([10]))

    with pytest.raises(sm.OffsetError, match=r"retention has removed.*may be missing"):
        client.read(topic, group_id="behind")
    with pytest.warns(sm.StreammillWarning, match="could not resume"):
        assert numbers(client.read(topic, group_id="behind", on_gap="skip")) == [10]
    with pytest.warns(sm.StreammillWarning, match="may have been missed"):
        follower = client.follow(topic, position)
    with follower:
        assert (follower.gap, gather(follower, 1)) == ("unknown", [10])


def without_records_before(number):
    def script(request, pass_on):
        status, page = pass_on(request)
        kept = [each for each in page["Records"] if int(each["PartitionKey"][1:]) >= number]
        return status, page | {"Records": kept}

    return script


def at_the_true_time(request, pass_on):
    if request.get("Timestamp", 0) > time.time():
        request["Timestamp"] -= 2 * DAY
    return pass_on(request)


def test_retention_that_overtakes_a_read_is_an_error(peer, client, go_between):
    topic = filled(peer, 1500)
    go_between.clock = lambda: time.time() + 2 * DAY
    go_between.script["GetShardIterator"] = at_the_true_time
    assert len(client.read(topic, None, offset="earliest")) == 1500, "not yet removed"

    def remove_after_the_first_page(request, pass_on):
        if request["Limit"] == 1000:
            go_between.script["GetRecords"] = without_records_before(1200)
        return pass_on(request)

    go_between.script["GetRecords"] = remove_after_the_first_page

    with pytest.raises(sm.IncompleteReadError, match="retention passed") as raised:
        client.read(topic, None, offset="earliest")
    assert numbers(raised.value.partial) == list(range(1000))


def test_raising_retention_does_not_hide_a_loss(peer, client, go_between):
    topic = peer.create(2)
    peer.send(topic, numbered(range(9)))
    peer.send(topic, [Record(b'{"n":9}', "k9", partition=1)])
    client.read(topic, 4, offset="earliest", group_id="g")
    with client.follow(topic, offset="earliest") as follower:
        position = follower.position
    peer.aws.increase_stream_retention_period(StreamName=topic, RetentionPeriodHours=7 * 24)
    go_between.clock = lambda: time.time() + 2 * DAY
    go_between.script["GetShardIterator"] = at_the_true_time
    assert numbers(client.read(topic, 1, group_id="g")) == [4], "not yet removed"
    go_between.script["GetRecords"] = without_records_before(10)

    with pytest.raises(sm.OffsetError, match=r"retention has removed.*and 1 other partition"):
        client.read(topic, group_id="g")
    with pytest.warns(sm.StreammillWarning, match="may have been missed"):
        client.follow(topic, position).close()


def test_a_parent_that_expired_unread_stops_a_group_once(peer, client, go_between):
    topic = filled(peer, 10)
    client.read(topic, 4, offset="earliest", group_id="g")
    split_and_merge(peer, topic)

    def in_pages_without_the_parent(request, pass_on):
        shards = pass_on({"StreamName": topic})[1]["Shards"]
        if request == {"NextToken": "more"}:
            return 200, {"Shards": shards[2:]}
        return 200, {"Shards": shards[1:2], "NextToken": "more"}

    go_between.script["ListShards"] = in_pages_without_the_parent

    with pytest.raises(sm.OffsetError, match="expired before it had been read"):
        client.read(topic, group_id="g")
    with pytest.warns(sm.StreammillWarning, match="could not resume"):
        assert numbers(client.read(topic, group_id="g", on_gap="skip")) == list(range(10, 30))
    assert len(client.read(topic, group_id="g")) == 0


def works_on(peer):
    client, topic = connect(peer), peer.create(2)
    peer.send(topic, numbered(range(40)))
    client.write(pa.table({"n": [40]}), topic)

    assert sorted(numbers(client.read(topic, since="1h"))) == list(range(41))
    assert numbers(client.read(topic, 3, partitions=0, where="n < 40")) == [39, 38, 37]
    runs = [client.read(topic, 25, offset="earliest", group_id="g") for _ in range(3)]
    assert [len(each) for each in runs] == [25, 16, 0]


def test_kinesalite_as_released(tmp_path):
    with running_kinesis(tmp_path, as_released=True) as peer:
        works_on(peer)


def test_moto():
    with Service("moto").borrowed() as exports:
        peer = KinesisPeer(exports["MOTO_ENDPOINT"])
        works_on(peer)
        peer.close()
