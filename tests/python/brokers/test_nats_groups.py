"""Groups, which are durable consumers: streammill's own, and other clients'."""

import contextlib
import socket

import pytest

import streammill as sm
from support.network import Relay
from support.peer import connect, filled, new_name, numbered, numbers
from support.topics import wait_until


@pytest.fixture
def peer(any_nats):
    return any_nats


@pytest.fixture
def client(peer):
    with connect(peer) as opened:
        yield opened


def add_consumer(peer, stream, **config):
    config = {"durable_name": "g", "ack_policy": "explicit", "deliver_policy": "all"} | config
    peer.api(f"CONSUMER.DURABLE.CREATE.{stream}.g", stream_name=stream, config=config)


def fetch(peer, stream, count):
    subscription = peer.run(peer.js.pull_subscribe_bind("g", stream))
    messages = peer.run(subscription.fetch(count, timeout=30))
    peer.run(subscription.unsubscribe())
    return messages


def offsets(messages):
    return [each.metadata.sequence.stream for each in messages]


def run(client, topic, limit=1000, **options):
    return numbers(client.read(topic, limit, offset="earliest", group_id="g", **options))


def test_another_client_and_streammill_take_turns_at_its_group(peer, client):
    topic = filled(peer, 20)
    assert run(client, topic, 3) + run(client, topic, 2) == [0, 1, 2, 3, 4]
    assert peer.consumers(topic) == ["g"]
    assert client.groups(topic).iloc[0].tolist() == ["g", "empty", 0, 0, 6, 21, 15]

    taken = fetch(peer, topic, 3)
    for message in taken:
        peer.run(message.ack_sync(30))

    assert offsets(taken) == [6, 7, 8]
    assert run(client, topic, 2) == [8, 9]
    assert offsets(fetch(peer, topic, 1)) == [11]


@pytest.mark.parametrize("policy", ["explicit", "all", "none"])
def test_another_clients_consumer_is_moved_exactly_and_keeps_its_settings(peer, client, policy):
    name = new_name()
    peer.create(name=name, subjects=[f"{name}.*"])
    peer.publish((f"{name}.{n % 3}", each) for n, each in enumerate(numbered(range(3000))))
    limits = {} if policy == "none" else {"max_ack_pending": 50}
    add_consumer(peer, name, ack_policy=policy, filter_subject=f"{name}.1", max_batch=200, **limits)
    before = peer.api(f"CONSUMER.INFO.{name}.g")

    first, second = run(client, f"{name}.1", 700), run(client, f"{name}.1", 5)

    assert first + second == list(range(1, 3000, 3))[:705]
    after = peer.api(f"CONSUMER.INFO.{name}.g")
    assert (after["config"], after["created"]) == (before["config"], before["created"])
    assert (after["num_ack_pending"], after["num_pending"]) == (0, 295)
    assert offsets(fetch(peer, name, 1)) == [705 * 3 + 2]
    assert peer.consumers(name) == ["g"]


@pytest.mark.parametrize("policy", ["explicit", "all"])
def test_what_another_client_left_unacknowledged_comes_again(peer, client, policy):
    topic = filled(peer, 20)
    add_consumer(peer, topic, ack_policy=policy, ack_wait=3600 * 10**9)
    for message in fetch(peer, topic, 10)[:3]:
        peer.run(message.ack_sync(30))

    assert run(client, topic, 4) == [3, 4, 5, 6]
    assert peer.api(f"CONSUMER.INFO.{topic}.g")["num_ack_pending"] == 3
    assert run(client, topic, 6) == list(range(7, 13))
    assert peer.api(f"CONSUMER.INFO.{topic}.g")["num_ack_pending"] == 0
    assert offsets(fetch(peer, topic, 1)) == [14]


def test_a_consumer_that_starts_at_new_messages_is_not_given_older_ones(peer, client):
    topic = filled(peer, 5)
    add_consumer(peer, topic, deliver_policy="new")
    peer.send(topic, numbered([5, 6]))

    assert (run(client, topic), run(client, topic)) == ([5, 6], [])


def test_a_consumer_in_use_is_refused(peer, client):
    pulled, pushed, inbox = peer.create(), filled(peer, 1), new_name()
    add_consumer(peer, pulled)
    add_consumer(peer, pushed, deliver_subject=inbox)
    with pytest.raises(sm.ArgumentError, match=r"push consumer.*start it at offset 1"):
        run(client, pushed)

    listening = peer.run(peer.connection.subscribe(inbox))
    peer.run(peer.connection.publish(f"$JS.API.CONSUMER.MSG.NEXT.{pulled}.g", b"1", reply=inbox))

    for topic in (pulled, pushed):
        wait_until(lambda topic=topic: client.groups(topic)["members"][0] == 1, "it is in use")
        with pytest.raises(sm.GroupInUseError, match="live members"):
            run(client, topic)
    peer.run(listening.unsubscribe())


def test_a_group_belongs_to_one_filter_of_its_stream(peer, client):
    name = new_name()
    peer.create(name=name, subjects=[f"{name}.*"])
    peer.send(f"{name}.eu", numbered([0]))
    peer.send(f"{name}.us", numbered([1]))
    assert run(client, f"{name}.us") == [1]

    for other in (f"{name}.eu", name):
        with pytest.raises(sm.ArgumentError, match=f"is for '{name}.us'"):
            run(client, other)

    assert len(client.groups(f"{name}.eu")) == 0
    assert client.groups(name)["group"].tolist() == ["g"]
    client.read(name, offset="earliest", group_id="all")
    assert len(client.read(f"{name}.*", group_id="all")) == 0


def test_a_group_that_retention_has_passed_is_told(peer, client):
    topic = filled(peer, 10)
    run(client, topic, 4)
    peer.api(f"STREAM.PURGE.{topic}", keep=2)

    with pytest.raises(sm.OffsetError, match="offset 5: it runs from offset 9"):
        run(client, topic)
    with pytest.warns(sm.StreammillWarning, match="could not resume"):
        assert run(client, topic, on_gap="skip") == [8, 9]


@pytest.mark.parametrize("group", ["a.b", "a b", "a>", "x" * 300])
def test_a_name_that_no_consumer_can_have_is_refused(nats_peer, group):
    with pytest.raises(sm.ArgumentError, match="cannot name a NATS consumer"):
        connect(nats_peer).read(nats_peer.create(), group_id=group)


class Tripwire(Relay):
    """Makes a call fail, in place of passing on one of its requests that change a consumer."""

    changes_left = None

    def _pump(self, source, sink, count):
        if count:
            super()._pump(source, sink, count)
            return
        with contextlib.suppress(OSError):
            self._pass_requests(source, sink)

    def _pass_requests(self, source, sink):
        while data := source.recv(1 << 16):
            if self.changes_left is not None and (b".CREATE." in data or b".DELETE." in data):
                if self.changes_left == 0:
                    source.sendall(b"nonsense\r\n")
                    break
                self.changes_left -= 1
            sink.sendall(data)
        sink.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize(("steps", "resumed_at"), [(0, 3), (1, 3), (2, 6), (3, 6)])
def test_a_commit_that_stops_halfway_fails_only_if_the_group_has_not_moved(peer, steps, resumed_at):
    topic, relay = filled(peer, 12), Tripwire()
    relay.target = ("127.0.0.1", int(peer.url.rpartition(":")[2]))
    direct, doomed = sm.stream(peer.url), sm.stream(f"nats://{relay.address}")
    assert run(direct, topic, 3) == [0, 1, 2]

    outcome = pytest.raises(sm.BrokerError) if resumed_at == 3 else contextlib.nullcontext()
    with outcome, doomed.batch(topic, 3, group_id="g"):
        relay.changes_left = steps
    relay.close()

    assert direct.groups(topic)[["group", "committed_offset"]].to_numpy().tolist() == [
        ["g", resumed_at + 1]
    ]
    assert run(direct, topic, 2) + run(direct, topic) == list(range(resumed_at, 12))
    assert peer.consumers(topic) == ["g"]
