"""Messages that NATS removes or passes over without a word, and what a reader is told of them."""

import pytest

import streammill as sm
from support.peer import connect, gather, new_name, numbered, numbers


@pytest.fixture
def peer(any_nats):
    return any_nats


@pytest.fixture
def client(peer):
    with connect(peer) as opened:
        yield opened


def stream(peer, **config):
    name = new_name()
    return peer.create(name=name, subjects=[f"{name}.>"], **config)


def run(client, topic, limit=1000, **options):
    return numbers(client.read(topic, limit, offset="earliest", group_id="g", **options))


def with_consumer(peer, **config):
    """A stream of ten messages, and another client's consumer g."""
    topic = peer.create(**config)
    peer.send(topic, numbered(range(10)))
    peer.run(peer.js.add_consumer(topic, durable_name="g"))
    return topic


@pytest.mark.parametrize("storage", ["file", "memory"])
@pytest.mark.parametrize("suffix", ["", ".>", ".busy"])
def test_a_group_is_told_of_losses_to_a_subjects_limit_and_only_then(peer, client, suffix, storage):
    name = stream(peer, max_msgs_per_subject=5, storage=storage)
    topic = name + suffix
    peer.send(f"{name}.quiet", numbered([-1]))
    peer.send(f"{name}.busy", numbered(range(20)))
    assert run(client, topic)[-5:] == [15, 16, 17, 18, 19]
    assert run(client, topic) == []
    peer.send(f"{name}.busy", numbered(range(20, 25)))
    assert run(client, topic, 2) + run(client, topic) == [20, 21, 22, 23, 24]

    peer.send(f"{name}.busy", numbered(range(25, 100)))

    with pytest.raises(sm.OffsetError, match="offset 27: the stream keeps only 5 messages of each"):
        run(client, topic)
    with pytest.warns(sm.StreammillWarning, match="max_msgs_per_subject"):
        assert run(client, topic, on_gap="skip") == [95, 96, 97, 98, 99]
    assert run(client, topic) == []
    assert peer.consumers(name) == ["g"]


def test_a_group_is_not_stopped_by_another_subjects_limit(peer, client):
    name = stream(peer, max_msgs_per_subject=5)
    peer.send(f"{name}.quiet", numbered([0]))
    assert run(client, f"{name}.quiet") == [0]

    peer.send(f"{name}.busy", numbered(range(50)))
    peer.send(f"{name}.quiet", numbered([1]))

    assert run(client, f"{name}.quiet") == [1]


def test_a_follower_is_told_of_losses_to_a_subjects_limit(peer, client):
    name = stream(peer, max_msgs_per_subject=5)
    peer.send(f"{name}.quiet", numbered([0]))
    with client.follow(name) as idle:
        position = idle.position
        peer.send(f"{name}.busy", numbered(range(1, 101)))
        with pytest.warns(sm.StreammillWarning, match="may have been missed"):
            assert gather(idle, 5) == [96, 97, 98, 99, 100]

    with pytest.warns(sm.StreammillWarning, match="max_msgs_per_subject"):
        resumed = client.follow(name, position)
    with resumed:
        assert (gather(resumed, 5), resumed.gap) == ([96, 97, 98, 99, 100], "unknown")
    with client.follow(name, offset="earliest") as fresh:
        assert (gather(fresh, 6), fresh.gap) == ([0, 96, 97, 98, 99, 100], "intact")
    with pytest.warns(sm.StreammillWarning, match="falls further behind is not told"):
        client.follow(f"{name}.busy").close()


def test_a_purge_that_moves_another_clients_consumer_is_told(peer, client):
    topic = with_consumer(peer)
    assert run(client, topic, 2) == [0, 1]
    peer.trim(topic)
    peer.send(topic, numbered([10, 11, 12]))

    with pytest.raises(sm.OffsetError, match=r"offset 11: .* after a purge"):
        run(client, topic)
    with pytest.warns(sm.StreammillWarning, match="after a purge"):
        assert run(client, topic, 2, on_gap="skip") == [10, 11]
    assert run(client, topic) == [12]


def test_a_purge_of_what_another_clients_consumer_has_read_is_no_gap(peer, client):
    topic = with_consumer(peer)
    assert run(client, topic) == list(range(10))
    peer.trim(topic)
    peer.send(topic, numbered([10]))

    assert run(client, topic) == [10]


def test_a_consumer_with_acknowledgements_out_of_order_is_refused_until_they_are_whole(
    peer, client
):
    topic = with_consumer(peer)
    subscription = peer.run(peer.js.pull_subscribe_bind("g", topic))
    first, late, *others = peer.run(subscription.fetch(8, timeout=30))
    peer.run(subscription.unsubscribe())
    for message in (first, *others):
        peer.run(message.ack_sync(30))

    with pytest.raises(sm.GroupInUseError, match=r"out of order.*1 message left.*offset 2"):
        run(client, topic)
    peer.run(late.ack_sync(30))
    assert run(client, topic) == [8, 9]


def test_a_group_is_refused_where_its_consumer_would_expire(nats_peer):
    topic = nats_peer.create(consumer_limits={"inactive_threshold": 20 * 10**9})
    nats_peer.send(topic, numbered([0]))

    with connect(nats_peer) as client:
        with pytest.raises(sm.ArgumentError, match=r"idle for 20(\.0)? s.*follow\(\) and store"):
            run(client, topic)
        assert numbers(client.read(topic)) == [0]
    assert nats_peer.consumers(topic) == []


def test_a_follower_of_a_filter_wider_than_its_stream_is_warned(peer, client):
    narrow, wide = new_name(), new_name()
    peer.create(name=narrow, subjects=[f"{narrow}.eu"])
    peer.create(name=wide, subjects=[f"{wide}.*", f"{wide}.*.>"])

    with pytest.warns(sm.StreammillWarning, match=f"stores only '{narrow}.eu'"):
        follower = client.follow(f"{narrow}.>")
    with follower:
        peer.send(f"{narrow}.eu", numbered([1]))
        assert gather(follower, 1) == [1]
    for whole in (narrow, f"{narrow}.eu", f"{wide}.>"):
        client.follow(whole).close()


def test_retention_that_passes_a_filters_position_may_have_taken_nothing_of_it(peer, client):
    name = stream(peer, max_msgs=10)
    topic = f"{name}.a"
    peer.send(topic, numbered([0]))
    assert run(client, topic) == [0]
    with client.follow(topic) as follower:
        position = follower.position
    peer.send(f"{name}.b", numbered(range(30)))
    peer.send(topic, numbered([1]))

    with pytest.warns(sm.StreammillWarning, match="may have been missed.*of other subjects"):
        resumed = client.follow(topic, position)
    with resumed:
        assert (gather(resumed, 1), resumed.gap) == ([1], "unknown")
    with pytest.raises(sm.OffsetError, match="of other subjects, so messages may be missing"):
        run(client, topic)
    with pytest.warns(sm.StreammillWarning, match="of other subjects"):
        assert run(client, topic, on_gap="skip") == [1]
    assert run(client, topic) == []


def test_a_read_of_several_passes_skips_a_gap_in_each(peer, client):
    name = stream(peer, max_msgs=10)
    topic = f"{name}.a"
    peer.send(topic, numbered([0]))
    assert run(client, topic) == [0]
    peer.send(f"{name}.b", numbered(range(30)))
    peer.send(topic, numbered([1, 2]))

    # A nested field that the first rows lack is looked for in a pass of its own.
    with pytest.raises(sm.QueryError, match="deep"):
        run(client, topic, on_gap="skip", where="n.deep = 1")
    with pytest.warns(sm.StreammillWarning, match="of other subjects"):
        assert run(client, topic, on_gap="skip", where="n > 1") == [2]
