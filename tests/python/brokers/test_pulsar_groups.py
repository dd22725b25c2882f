"""Groups are durable subscriptions, shared with Pulsar's other clients."""

import json

import pulsar
import pytest

import streammill as sm
from support.peer import connect, numbered, numbers
from support.topics import wait_until


@pytest.fixture
def peer(pulsar_peer):
    return pulsar_peer


@pytest.fixture
def client(peer):
    """With no profile, and so without the admin API."""
    with sm.stream(peer.url) as opened:
        yield opened


def subscribe(peer, topic, group, **options):
    return peer.client.subscribe(
        topic,
        group,
        initial_position=pulsar.InitialPosition.Earliest,
        batch_index_ack_enabled=True,
        **options,
    )


def test_a_subscription_passes_between_clients_in_the_middle_of_a_batch(peer, client):
    topic = peer.create()
    peer.send(topic, numbered(range(300)), batch=150)
    theirs = subscribe(peer, topic, "shared")
    for _ in range(70):
        theirs.acknowledge(theirs.receive(60_000))
    theirs.close()

    assert numbers(client.read(topic, 5, group_id="shared")) == list(range(70, 75))
    assert numbers(client.read(topic, 75, group_id="shared")) == list(range(75, 150))
    assert numbers(client.read(topic, 66, group_id="shared")) == list(range(150, 216))

    theirs = subscribe(peer, topic, "shared")
    assert json.loads(theirs.receive(60_000).data()) == {"n": 216}
    theirs.close()


def test_a_commit_keeps_what_other_consumers_acknowledged(peer, client):
    topic = peer.create()
    theirs = subscribe(peer, topic, "g", consumer_type=pulsar.ConsumerType.Shared)
    peer.send(topic, numbered(range(10)), batch=None)
    for n in range(10):
        message = theirs.receive(60_000)
        if n not in (1, 6):
            theirs.acknowledge(message)

    def backlog():
        return peer.about("GET", topic, "/stats")["subscriptions"]["g"]["msgBacklog"]

    wait_until(lambda: backlog() == 2, "the acknowledgements have arrived")
    theirs.close()

    assert numbers(client.read(topic, 1, group_id="g")) == [1]
    assert backlog() == 1
    assert numbers(client.read(topic, 1, group_id="g")) == [6]
    assert backlog() == 0


def test_a_position_outlasts_its_ledger_and_the_topics_move(peer):
    client, topic, got = connect(peer), peer.create(), []
    for first in (0, 10, 20):
        peer.send(topic, numbered(range(first, first + 10)), batch=5)
        peer.roll(topic)

    for limit in (3, 7, 4, 30):
        with client.batch(topic, limit, offset="earliest", group_id="g") as rows:
            got += numbers(rows)
            peer.roll(topic)
    peer.trim(topic)
    peer.send(topic, numbered([30]))

    assert got + numbers(client.read(topic, group_id="g")) == list(range(31))


@pytest.mark.parametrize("kind", ["Exclusive", "Shared", "Failover", "KeyShared"])
def test_a_subscription_with_a_live_consumer_is_refused(peer, client, kind):
    topic = peer.create(2)
    peer.send(topic, numbered(range(4), 2))
    kind = getattr(pulsar.ConsumerType, kind)
    theirs = subscribe(peer, f"{topic}-partition-1", "live", consumer_type=kind)

    with pytest.raises(sm.GroupInUseError, match="live members"):
        client.read(topic, group_id="live")

    theirs.close()
    assert sorted(numbers(client.read(topic, group_id="live"))) == list(range(4))


def test_only_a_commit_creates_a_subscription(peer, client):
    topic = peer.create(2)
    peer.send(topic, numbered(range(4), 2))

    with client.batch(topic, offset="earliest", group_id="g"):
        wait_until(lambda: peer.consumers(topic) == [], "the broker has noticed")

    wait_until(lambda: peer.consumers(topic) == ["g"], "the broker has noticed")


def test_lag_counts_entries_and_needs_the_admin_api(peer, client):
    topic, odd_name = peer.create(), "a+b c/é"
    peer.send(topic, numbered(range(50)), batch=10)
    ledger = client.read(topic, 23, offset="earliest", group_id=odd_name)["_sm_offset"][0][:-4]
    theirs = subscribe(peer, topic, "live")
    reader = peer.client.create_reader(topic, pulsar.MessageId.earliest)

    listed = connect(peer).groups(topic)

    theirs.close()
    reader.close()
    assert listed.to_numpy().tolist() == [
        [odd_name, "empty", 0, 0, f"{ledger}:2:3", f"{ledger}:5", 3],
        ["live", "stable", 1, 0, f"{ledger}:0", f"{ledger}:5", 5],
    ]
    with pytest.raises(sm.ConfigError, match="admin_url"):
        client.groups(topic)
    with pytest.raises(sm.ArgumentError, match="has a %"):
        client.read(topic, group_id="100%")
