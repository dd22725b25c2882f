"""A connection that is cut in place of any one reply gives the right answer or an error."""

import contextlib
import itertools
import types
from urllib.parse import urlsplit

import pytest

import streammill as sm
from support.kafka_peer import KafkaPeer
from support.network import Relay
from support.peer import PROVIDERS, connect, new_name, next_millisecond, numbered, numbers

EARLY, LATE = range(6), range(6, 12)
FAILURES = (sm.BrokerError, sm.BrokerUnreachableError, sm.IncompleteReadError)


@pytest.fixture(scope="module")
def own_relay():
    with contextlib.closing(Relay()) as relay:
        yield relay


def through_relay(provider, request):
    """Return the peer, a relay, and the fields of a profile that lead through it."""
    if provider == "kafka":
        relayed = request.getfixturevalue("relayed_kafka")
        return KafkaPeer(relayed.kafka), relayed.relay, {"bootstrap_servers": relayed.relay.address}
    peer, relay = request.getfixturevalue(f"{provider}_peer"), request.getfixturevalue("own_relay")
    field = {"kinesis": "endpoint_url", "nats": "servers", "pulsar": "service_url"}[provider]
    url = urlsplit(peer.profile[field][0] if provider == "nats" else peer.profile[field])
    relay.target = (url.hostname, url.port)
    return peer, relay, {field: f"{url.scheme}://{relay.address}"}


@pytest.fixture(scope="module", params=PROVIDERS)
def site(request):
    peer, relay, route = through_relay(request.param, request)
    width = 2 if peer.has_partitions else 1
    topic = peer.create(width)
    peer.send(topic, numbered(EARLY, width))
    between = next_millisecond()
    peer.send(topic, numbered(LATE, width))
    return types.SimpleNamespace(peer=peer, relay=relay, route=route, topic=topic, between=between)


def cut_at(relay, wanted):
    """Return a list that holds something once the cut is made."""
    replies, made = itertools.count(), []

    def count():
        if next(replies) == wanted:
            made.append(wanted)
            raise ConnectionResetError
        relay.after(1, count)

    relay.after(1, count)
    return made


def read_since(client, site):
    return client.read(site.topic, offset="earliest", since=site.between)


def read_newest(client, site):
    return client.read(site.topic, len(LATE))


def land_since(client, site):
    table = f"cut.{new_name()}"
    client.land(site.topic, table, since=site.between, until="end")
    return sm.table(table).read()


@pytest.mark.filterwarnings("ignore:Waiting to try again", "ignore:Landing goes on")
@pytest.mark.parametrize("call", [read_since, read_newest, land_since])
def test_no_cut_passes_for_an_answer(site, call):
    for reply in itertools.count():
        rows = None
        with connect(site.peer, **site.route) as client:
            was_cut = cut_at(site.relay, reply)
            with contextlib.suppress(*FAILURES):
                rows = call(client, site)
            site.relay.after(0, None)
        assert rows is None or sorted(numbers(rows)) == list(LATE), f"at reply {reply}"
        if not was_cut:
            break
    assert reply > 2
    assert rows is not None
