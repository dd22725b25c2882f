"""The passing subscriptions that reads go through: moved by the broker, or given up half way."""

import itertools
import signal
import threading

import pyarrow as pa
import pytest

import streammill as sm
from support.network import Relay
from support.peer import gather, numbered, numbers
from support.topics import wait_until


@pytest.fixture
def peer(pulsar_peer):
    return pulsar_peer


def skip_backlogs(peer, topic):
    """Moves every cursor to the end, as expiry does, but whatever the messages' age."""
    names = peer.about("GET", topic, "/subscriptions")
    assert names
    for name in names:
        peer.about("POST", topic, f"/subscription/{name}/skip_all")


def test_a_scan_is_whole_though_the_broker_moves_its_cursor(peer):
    topic = peer.create()
    peer.send(topic, numbered(range(3000), padding="x" * 3000), batch=None)

    with sm.stream(peer.url) as client:
        batches = client.scan(topic, schema=pa.schema([("n", pa.int64())]))
        got = batches.read_next_batch()["n"].to_pylist()
        skip_backlogs(peer, topic)
        got += batches.read_all()["n"].to_pylist()

    assert got == list(range(3000))


@pytest.mark.parametrize("later", [[], [3000]])
def test_a_follower_misses_nothing_though_the_broker_moves_its_cursor(peer, later):
    topic, got = peer.create(), []
    peer.send(topic, numbered(range(3000)), batch=None)

    with sm.stream(peer.url) as client, client.follow(topic, offset="earliest") as follower:
        while not got:
            got += numbers(follower.poll(1))
        skip_backlogs(peer, topic)
        peer.send(topic, numbered(later))
        got += gather(follower, 3000 + len(later) - len(got))

        assert got == [*range(3000), *later]
        assert follower.gap == "intact"


def test_a_search_by_time_leaves_no_cursor_wherever_it_is_interrupted(peer):
    topic, relay, handled = peer.create(), Relay(), threading.Event()
    peer.send(topic, numbered(range(5)))
    host, port = peer.url.removeprefix("pulsar://").split(":")
    relay.target = (host, int(port))
    reading = threading.Event()

    def on_signal(*_):
        handled.set()
        if reading.is_set():
            raise KeyboardInterrupt

    def interrupt_after(replies):
        if replies > 0:
            relay.after(1, lambda: interrupt_after(replies - 1))
        elif reading.is_set():
            signal.raise_signal(signal.SIGUSR1)
            handled.wait(60)

    def finishes(client, replies):
        wait_until(lambda: peer.consumers(topic) == [], "no cursor is left", seconds=15)
        handled.clear()
        reading.set()
        try:
            interrupt_after(replies)
            client.read(topic, offset="earliest", since="1h", frame="arrow")
            reading.clear()
        except KeyboardInterrupt:
            reading.clear()
            return False
        return True

    previous = signal.signal(signal.SIGUSR1, on_signal)
    try:
        with sm.stream(f"pulsar://{relay.address}") as client:
            client.read(topic, frame="arrow")
            needed = next(n for n in itertools.count(1) if finishes(client, n))
    finally:
        relay.close()
        signal.signal(signal.SIGUSR1, previous)

    assert needed > 5
    wait_until(lambda: peer.consumers(topic) == [], "no cursor is left", seconds=15)
