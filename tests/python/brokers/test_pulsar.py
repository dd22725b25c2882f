"""Reading and writing what is Pulsar's own: names, ledgers, batches and chunks."""

import base64
import json
import random
import subprocess
import sys
import threading
import time

import pulsar
import pyarrow as pa
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

import streammill as sm
from support.network import Relay
from support.peer import Record, connect, gather, new_name, numbered, numbers
from support.topics import wait_until


@pytest.fixture
def peer(pulsar_peer):
    return pulsar_peer


@pytest.fixture
def client(peer):
    """With no profile, and so without the admin API."""
    with sm.stream(peer.url) as opened:
        yield opened


@pytest.fixture
def relay(peer):
    """A standalone broker has clients stay with the address that they know."""
    opened = Relay()
    host, port = peer.url.removeprefix("pulsar://").split(":")
    opened.target = (host, int(port))
    yield opened
    opened.close()


def new_namespace(peer, **policies):
    name = f"public/{new_name()}"
    peer.admin("PUT", f"namespaces/{name}", policies)
    return name


def oldest(client, topic, limit=None, **options):
    return client.read(topic, limit, offset="earliest", **options)


def test_names_in_other_namespaces(peer, client):
    namespace = new_namespace(peer)
    topic = peer.create(2, name=f"{namespace}/café orders")
    peer.create(name=f"{namespace}/plain-partition-x")
    inside = connect(peer, namespace=namespace)

    inside.write(pa.table({"n": [1]}), "café orders")

    assert inside.topics() == ["café orders", "plain-partition-x"]
    assert numbers(client.read(topic)) == numbers(client.read(f"persistent://{topic}")) == [1]
    assert client.describe(f"{topic}-partition-1")["partition_count"] == 1
    assert len(inside.groups("café orders")) == 0
    with pytest.raises(sm.TopicNotFoundError, match=f"Did you mean '{topic}'"):
        client.read(f"{namespace}/café order")


@pytest.mark.parametrize("first", ["", "public/default/", "persistent://public/default/"])
def test_a_topic_does_not_land_again_under_another_spelling(peer, client, first):
    topic = peer.create()
    peer.send(topic, numbered([1]))
    administered = connect(peer)
    administered.land(first + topic, "bronze.t", until="end")

    for second in {"", "public/default/", "persistent://public/default/"} - {first}:
        for each in (client, administered):
            with pytest.raises(sm.ArgumentError, match=f"has this topic as '{first}{topic}'"):
                each.land(second + topic, "bronze.t", until="end")
    namesake = peer.create(name=f"{new_namespace(peer)}/{topic}")
    peer.send(namesake, numbered([2]))
    administered.land(namesake, "bronze.t", until="end", group_id="other")

    assert sorted(numbers(sm.table("bronze.t").read())) == [1, 2]


@pytest.mark.parametrize(
    ("name", "error", "words"),
    [
        ("default/orders", sm.ArgumentError, "tenant/namespace/topic"),
        ("public/default/", sm.ArgumentError, "tenant/namespace/topic"),
        ("pub lic/default/orders", sm.ArgumentError, "tenant/namespace/topic"),
        ("non-persistent://public/default/orders", sm.ArgumentError, "stores nothing"),
        ("nobody/nowhere/orders", sm.TopicNotFoundError, "no topic"),
    ],
)
def test_bad_names(client, name, error, words):
    with pytest.raises(error, match=words):
        client.read(name)


def test_nothing_creates_a_topic_though_the_broker_would(peer, client):
    namespace = new_namespace(peer)
    topic = f"{namespace}/orders"

    for attempt in (
        client.read,
        client.describe,
        client.follow,
        lambda name: client.write(pa.table({"n": [1]}), name),
    ):
        with pytest.raises(sm.TopicNotFoundError):
            attempt(topic)

    assert peer.admin("GET", f"persistent/{namespace}") == []
    peer.client.create_reader(topic, pulsar.MessageId.earliest).close()
    assert f"persistent://{topic}" in peer.admin("GET", f"persistent/{namespace}")


def test_offsets_are_the_official_clients_message_ids(peer, client):
    topic = peer.create()
    peer.send(topic, numbered(range(2)), batch=None)
    peer.send(topic, numbered(range(2, 8)), batch=3)
    reader = peer.client.create_reader(topic, pulsar.MessageId.earliest)
    ids = [reader.read_next(60_000).message_id() for _ in range(8)]
    reader.close()
    ledger = ids[0].ledger_id()

    offsets = oldest(client, topic)["_sm_offset"].tolist()

    assert offsets == [
        f"{each.ledger_id()}:{each.entry_id()}:{each.batch_index()}".removesuffix(":-1")
        for each in ids
    ]
    for n, offset in enumerate([*offsets, f"{ledger}:4"]):
        assert numbers(client.read(topic, offset={0: offset})) == list(range(n, 8))
    for missing in (f"{ledger}:2:3", f"{ledger}:0:1", f"{ledger}:5", f"{ledger + 1}:0"):
        with pytest.raises(sm.OffsetError, match=f"to its end at {ledger}:4"):
            client.read(topic, offset={0: missing})
    for nonsense in ("7", "1:2:", "1:2:3:4", "-1:0", "1:x"):
        with pytest.raises(sm.ArgumentError, match="not an offset"):
            client.read(topic, offset={0: nonsense})


def test_a_stored_position_keeps_its_form(peer, client):
    topic = peer.create()
    peer.send(topic, numbered(range(6)), batch=3)
    ledger = int(client.read(topic)["_sm_offset"][0].split(":")[0])
    place = b"P" + ledger.to_bytes(8) + (1).to_bytes(8) + (2).to_bytes(4)

    def position(place):
        encoded = [base64.b64encode(each).decode() for each in (topic.encode(), place)]
        parts = {"format": 1, "topic": encoded[0], "identity": "", "positions": {"0": encoded[1]}}
        return base64.b64encode(json.dumps(parts).encode()).decode()

    with client.follow(topic, position(place)) as follower:
        assert gather(follower, 1) == [5]
    with pytest.raises(sm.ArgumentError, match="another kind of broker"):
        client.follow(topic, position(bytes(8)))


def test_nulls_binary_keys_and_compression_from_java(peer, client):
    topic = peer.create()
    peer.with_java("oddities", topic)

    with pytest.warns(sm.StreammillWarning):
        table = oldest(client, topic, format="bytes", frame="arrow")

    assert table["_sm_value"].to_pylist() == [None, b"", b"x" * 10_000] * 5
    assert table["_sm_key"].to_pylist()[:2] == ["null", ""]
    assert table["_sm_key_bytes"].to_pylist() == [None, None, b"\xff\x00"] * 5


@pytest.mark.parametrize("codec", ["LZ4", "ZLib", "ZSTD", "SNAPPY"])
def test_compression_from_python(peer, client, codec):
    topic, compression = peer.create(), getattr(pulsar.CompressionType, codec)
    peer.send(topic, numbered(range(3)), batch=None, compression_type=compression)
    peer.send(topic, numbered(range(3, 200)), compression_type=compression)

    assert numbers(oldest(client, topic)) == list(range(200))


def test_a_chunked_message_is_one_row_wherever_the_read_begins(peer, client):
    topic = peer.create()
    big = random.Random(1).randbytes(6_000_000).hex()
    records = numbered(range(3))
    records[1] = Record(json.dumps({"n": 1, "big": big}).encode(), "k", {"h": "v"})
    peer.send(topic, records, batch=None, chunking_enabled=True)

    whole = oldest(client, topic)
    from_its_end = client.read(topic, offset={0: whole["_sm_offset"][1]})

    assert [each.split(":")[1] for each in whole["_sm_offset"]] == ["0", "3", "4"]
    assert numbers(from_its_end) == [1, 2]
    assert whole["big"][1] == from_its_end["big"][0] == big
    assert (whole["_sm_key"][1], whole["_sm_headers"][1]) == ("k", {"h": "v"})
    assert numbers(client.read(topic, 2)) == [2, 1]


def test_an_encrypted_message_is_refused_rather_than_dropped(peer, client, tmp_path):
    public = rsa.generate_private_key(65537, 2048).public_key()
    key_file = tmp_path / "public.pem"
    key_file.write_bytes(
        public.public_bytes(
            serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        )
    )
    keys = pulsar.CryptoKeyReader(str(key_file), str(key_file))
    topic = peer.create()
    peer.send(topic, numbered(range(3)))
    peer.send(topic, numbered(range(3, 6)), encryption_key="key", crypto_key_reader=keys)

    with pytest.raises(sm.IncompleteReadError, match=r"offset \d+:1 .* is encrypted") as refusal:
        oldest(client, topic)

    assert numbers(refusal.value.partial) == [0, 1, 2]
    assert numbers(oldest(client, topic, 2)) == [0, 1]


def test_reading_across_ledgers(peer, client):
    topic, sent = peer.create(), 0
    for size, batch in ((40, None), (0, None), (700, 50), (1, None), (30, 7), (0, None)):
        peer.send(topic, numbered(range(sent, sent + size)), batch)
        peer.roll(topic)
        sent += size

    whole = oldest(client, topic)

    assert numbers(whole) == list(range(sent))
    assert len({each.split(":")[0] for each in whole["_sm_offset"]}) == 4
    for limit in (1, 30, 31, 32, 731, 732, 5000):
        assert numbers(client.read(topic, limit)) == list(range(sent))[::-1][:limit]


def test_the_newest_rows_of_a_long_topic_cost_little_reading(peer, client, relay):
    topic, count = peer.create(2), 200_000
    client.write(pa.table({"n": range(count), "padding": ["x" * 200] * count}), topic)
    peer.send(topic, numbered([count]))
    too_much = []
    relay.after(6_000_000, lambda: too_much.append(True))

    newest = sm.stream(f"pulsar://{relay.address}").read(topic, 500)

    assert not too_much
    assert numbers(newest) == numbers(client.read(topic, None))[:500]


def test_since_finds_a_message_stored_before_older_ones(peer, client):
    topic = peer.create()
    slow = [
        peer.client.create_producer(
            topic, batching_enabled=True, batching_max_publish_delay_ms=60_000
        )
        for _ in range(3)
    ]
    for producer in slow:
        producer.send_async(b'{"n":0}', lambda *_: None)
    moment = time.time_ns() // 1_000_000 + 2
    wait_until(lambda: time.time_ns() // 1_000_000 > moment, "the clock moves")
    peer.send(topic, numbered([1]))
    for producer in slow:
        producer.flush()
        producer.close()
    peer.send(topic, numbered([2]))

    assert numbers(oldest(client, topic)) == [1, 0, 0, 0, 2]
    assert numbers(oldest(client, topic, since=moment)) == [1, 2]


def test_a_ledger_removed_during_a_read_is_not_skipped(peer, relay):
    topic = peer.create()
    peer.send(topic, numbered(range(3000), padding="x" * 5000), batch=None)
    peer.roll(topic)
    peer.send(topic, numbered([3000]))
    relay.after(50_000, lambda: peer.about("DELETE", topic, "/truncate"))

    with pytest.raises(sm.IncompleteReadError, match="removed while it was being read") as error:
        oldest(sm.stream(f"pulsar://{relay.address}"), topic)

    seen = numbers(error.value.partial)
    assert seen == list(range(len(seen)))


def test_a_connection_that_has_fallen_silent_is_not_used_again(peer, relay):
    topic, ended = peer.create(), threading.Event()
    peer.send(topic, numbered(range(3)))
    client = sm.stream(f"pulsar://{relay.address}")
    oldest(client, topic)
    relay.after(1, lambda: ended.wait(60))
    with pytest.raises(sm.BrokerError):
        oldest(client, topic, timeout=2.5)
    assert numbers(oldest(client, topic)) == [0, 1, 2]
    ended.set()


def test_a_read_goes_on_when_its_topic_moves(peer, relay):
    topic = peer.create()
    peer.send(topic, numbered(range(3000), padding="x" * 1000), batch=3)
    relay.after(50_000, lambda: peer.roll(topic))

    assert numbers(oldest(sm.stream(f"pulsar://{relay.address}"), topic)) == list(range(3000))


def test_a_gap_is_lost_only_where_the_broker_can_tell(peer, client):
    topic = peer.create()
    peer.send(topic, numbered([0]))
    with client.follow(topic) as follower:
        behind = follower.position
    peer.send(topic, numbered([1]))
    with client.follow(topic) as follower:
        level = follower.position
    peer.trim(topic)

    with client.follow(topic, level) as follower:
        assert follower.gap == "intact"
    with pytest.warns(sm.StreammillWarning, match="were missed"):
        client.follow(topic, behind).close()
    peer.send(topic, numbered([2]))
    with pytest.warns(sm.StreammillWarning, match="may have been missed"):
        client.follow(topic, level).close()


def test_a_follower_that_keeps_up_has_no_gap_when_old_ledgers_go(peer, client):
    topic = peer.create()
    peer.send(topic, numbered([0]))
    peer.roll(topic)

    with client.follow(topic, offset="earliest") as follower:
        assert gather(follower, 1) == [0]
        peer.about("DELETE", topic, "/truncate")
        peer.send(topic, numbered([1]))

        assert gather(follower, 1) == [1]
        assert follower.gap == "intact"


def test_keys_go_where_javas_client_sends_them(peer, client):
    topic = peer.create(5)
    texts = ["", "a", "clé", "日本", "🎉 party", *(f"customer-{n * 7919}" for n in range(40))]
    keys = [*(each.encode() for each in texts), b"\xff\x00", b"\x80"]
    rows = pa.table(
        {
            "_sm_key_bytes": keys,
            "_sm_tombstone": [key == b"\x80" for key in keys],
            "n": range(len(keys)),
        }
    )
    client.write(rows, topic, keep_metadata=True)

    assert peer.with_java("route", topic) == ["gA=="]

    with pytest.warns(sm.StreammillWarning):
        twice = oldest(client, topic, frame="arrow")
    places = twice.group_by(["_sm_key", "_sm_key_bytes", "_sm_partition"]).aggregate(
        [([], "count_all")]
    )
    assert places["count_all"].to_pylist() == [2] * len(keys)
    assert len(set(places["_sm_partition"].to_pylist())) == 5


def test_what_pulsar_cannot_store_is_refused_before_anything_is_written(peer, client):
    topic = peer.create()
    null_header = pa.array([[("a", "b")], [("a", None)]], pa.map_(pa.string(), pa.string()))

    with pytest.raises(sm.LimitError, match=r"row 1 .*5,242,880.*maxMessageSize"):
        client.write(pa.table({"text": ["small", "x" * 5_242_880]}), topic)
    with pytest.raises(sm.ArgumentError, match="row 1 has a header 'a' that is null"):
        client.write(pa.table({"n": [1, 2], "_sm_headers": null_header}), topic, keep_metadata=True)

    assert peer.received(topic) == []
    client.write(pa.table({"text": ["small", "x" * 5_242_000]}), topic)
    assert [len(each.value) for each in peer.received(topic)] == [16, 5_242_011]


def test_a_refused_row_is_accounted_for_exactly(peer, client):
    topic = peer.create()
    peer.about("POST", topic, "/maxMessageSize", 200_000)
    wait_until(lambda: peer.about("GET", topic, "/maxMessageSize"), "the policy holds")

    with pytest.raises(sm.IncompleteWriteError, match="maximum message size") as error:
        client.write(pa.table({"n": [0, 1, 2], "text": ["", "x" * 300_000, ""]}), topic)

    assert [json.loads(each.value)["n"] for each in peer.received(topic)] == [0, 2]
    assert (error.value.messages_written, error.value.in_doubt) == (2, [])
    assert error.value.not_written == [range(1, 2)]


def test_a_write_cut_short_repeats_nothing_and_accounts_for_every_row(peer, relay):
    topic, count = peer.create(), 100_000

    def hang_up():
        raise OSError

    relay.after(1500, hang_up)
    with pytest.raises(sm.IncompleteWriteError, match="lost the connection") as error:
        sm.stream(f"pulsar://{relay.address}").write(
            pa.table({"n": range(count), "padding": ["x" * 400] * count}), topic
        )

    stored = numbers(oldest(sm.stream(peer.url), topic))
    (in_doubt,), (not_written,) = error.value.in_doubt, error.value.not_written
    assert stored == list(range(len(stored)))
    assert 0 < error.value.messages_written == in_doubt.start <= len(stored) <= not_written.start
    assert (in_doubt.stop, not_written.stop) == (not_written.start, count)


@pytest.mark.parametrize("imports", ["pulsar, streammill", "streammill, pulsar"])
def test_it_shares_a_process_with_the_official_client(peer, imports):
    topic = peer.create()
    source = f"""if True:
        import {imports}, sys
        theirs = pulsar.Client(sys.argv[1], logger=pulsar.ConsoleLogger(pulsar.LoggerLevel.Error))
        theirs.create_producer(sys.argv[2]).send(b'{{"n":7}}')
        print(streammill.stream(sys.argv[1]).read(sys.argv[2], frame="arrow")["n"][0])
        theirs.close()
    """

    assert subprocess.check_output([sys.executable, "-c", source, peer.url, topic]) == b"7\n"


def test_a_refused_batch_gives_its_reason_and_leaves_no_doubt(peer, client):
    topic = peer.create()
    peer.about("POST", topic, "/maxMessageSize", 10_000)
    wait_until(lambda: peer.about("GET", topic, "/maxMessageSize"), "the policy holds")

    with pytest.raises(sm.BrokerError, match=r"maximum message size.*Nothing was written"):
        client.write(pa.table({"text": ["x" * 1000] * 50}), topic)

    assert peer.received(topic) == []
