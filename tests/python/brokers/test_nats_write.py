"""Writing to NATS: which subject, which headers, and what became of each row."""

import json
import signal

import pyarrow as pa
import pytest

import streammill as sm
from support.network import Relay
from support.peer import Record, connect, new_name, numbers


@pytest.fixture
def peer(any_nats):
    return any_nats


@pytest.fixture
def client(peer):
    with connect(peer) as opened:
        yield opened


def rows(count, **more):
    return pa.table({"n": range(count), **{name: [each] * count for name, each in more.items()}})


def with_headers(*headers):
    column = pa.array(headers, pa.map_(pa.string(), pa.string()))
    return rows(len(headers)).append_column("_sm_headers", column)


def spread(ranges):
    return [n for each in ranges for n in each]


def test_a_stream_is_written_by_name_only_where_that_means_one_subject(peer, client):
    root = new_name()
    single = peer.create(subjects=[f"{root}.only"])
    several = peer.create(subjects=[f"{root}.many.*"])

    client.write(rows(1), single)
    client.write(rows(1), f"{root}.many.eu")

    assert client.read(single)["_sm_key"].tolist() == [f"{root}.only"]
    assert client.read(several)["_sm_key"].tolist() == [f"{root}.many.eu"]
    with pytest.raises(sm.ArgumentError, match=r"several subjects.*Write to a subject"):
        client.write(rows(1), several)
    with pytest.raises(sm.ArgumentError, match="is a filter"):
        client.write(rows(1), f"{root}.many.*")
    with pytest.raises(sm.ArgumentError, match="server's own subjects"):
        client.write(rows(1), f"$JS.API.STREAM.PURGE.{single}")


def test_repeated_headers_are_written_in_order(peer, client):
    topic, headers = peer.create(), [("via", "a"), ("x", " é: "), ("via", "b")]

    client.write(with_headers(headers), topic, keep_metadata=True)

    assert client.read(topic, frame="arrow")["_sm_headers"].to_pylist() == [headers]


@pytest.mark.parametrize("header", [("a", "b\r\nc: d"), ("a: b", "c"), ("", "c"), ("é", "c")])
def test_a_header_that_nats_cannot_carry_stops_the_whole_write(nats_peer, header):
    topic = nats_peer.create()

    with pytest.raises(sm.ArgumentError, match=r"row 1 has the header.*Nothing was written"):
        connect(nats_peer).write(with_headers([], [header]), topic, keep_metadata=True)

    assert nats_peer.received(topic) == []


def test_a_copy_leaves_out_the_headers_that_would_command_its_stream(peer, client):
    topic = peer.create(allow_rollup_hdrs=True)
    commands = [("Nats-Expected-Stream", "other"), ("Nats-Rollup", "all"), ("kept", "yes")]

    with pytest.warns(sm.StreammillWarning, match="left out.*Nats-Expected-Stream, Nats-Rollup"):
        client.write(with_headers([], commands), topic, keep_metadata=True)

    assert [each.headers for each in peer.received(topic)] == [{}, {"kept": "yes"}]


def test_a_duplicate_that_the_stream_drops_is_not_written(peer, client):
    topic = peer.create()
    peer.send(topic, [Record(b'{"n":9}', headers={"Nats-Msg-Id": "b"})])
    table = with_headers(*([("Nats-Msg-Id", each)] for each in "abc"))

    with pytest.raises(sm.IncompleteWriteError, match="duplicate of offset 1") as failed:
        client.write(table, topic, keep_metadata=True)

    error = failed.value
    assert (error.messages_written, spread(error.not_written), list(error.in_doubt)) == (2, [1], [])
    assert numbers(client.read(topic, offset="earliest")) == [9, 0, 2]


@pytest.mark.parametrize(("config", "limit"), [({}, 1 << 20), ({"max_msg_size": 500}, 500)])
def test_a_message_may_be_as_large_as_the_limit_and_no_larger(peer, client, config, limit):
    topic, framing = peer.create(**config), len('{"n":0,"text":""}')

    client.write(rows(1, text="x" * (limit - framing)), topic)
    with pytest.raises(sm.LimitError, match=f"max_(payload|msg_size) of {limit:,}"):
        client.write(rows(1, text="x" * (limit - framing + 1)), topic)

    assert [len(each.value) for each in peer.received(topic)] == [limit]


def test_a_full_stream_gives_an_exact_account(peer, client):
    topic = peer.create(max_msgs=5000, discard="new")

    with pytest.raises(sm.IncompleteWriteError, match="maximum messages exceeded") as failed:
        client.write(rows(40_000), topic)

    error = failed.value
    assert (error.messages_written, list(error.in_doubt)) == (5000, [])
    assert spread(error.not_written) == list(range(5000, 40_000))


def test_another_subscribers_answer_is_no_acknowledgement(peer, client):
    topic = peer.create(max_msgs=1, discard="new")

    async def answer(message):
        await message.respond(json.dumps({"stream": "mine", "seq": 1}).encode())

    listening = peer.run(peer.connection.subscribe(topic, cb=answer))
    peer.run(peer.connection.flush())
    with pytest.raises(sm.IncompleteWriteError) as failed:
        client.write(rows(3), topic)
    peer.run(listening.unsubscribe())

    assert spread(failed.value.not_written) == [1, 2]


def test_a_stream_that_acknowledges_nothing_is_written_with_a_warning(peer, client):
    with pytest.warns(sm.StreammillWarning, match="no_ack"):
        assert client.write(rows(3), peer.create(no_ack=True))["messages_written"] == 3


def test_a_crash_during_a_write_gives_a_true_account(private_nats_peer):
    peer, relay, count = private_nats_peer, Relay(), 100_000
    topic = peer.create()
    relay.target = ("127.0.0.1", peer.server.port("client"))
    relay.after(500_000, lambda: peer.server.process.send(signal.SIGKILL))

    with pytest.raises(sm.IncompleteWriteError) as failed:
        sm.stream(f"nats://{relay.address}").write(rows(count), topic)
    relay.close()
    peer.server.kill()
    peer.server.start()

    error = failed.value
    stored = numbers(connect(peer).read(topic, limit=None, offset="earliest"))
    assert stored == list(range(len(stored)))
    assert 0 < error.messages_written <= len(stored) <= error.not_written[0][0]
    unwritten = spread(error.in_doubt) + spread(error.not_written)
    assert unwritten == list(range(error.messages_written, count))


def test_a_row_over_the_accounts_own_limit_is_refused_first(private_nats):
    user = {"user": "writer", "password": "writer"}
    account = {"jetstream": "enabled", "limits": {"max_payload": 4096}, "users": [user]}
    peer = private_nats(settings={"accounts": {"small": account}}, client_options=user)
    topic = peer.create()

    with pytest.raises(sm.StreammillError, match=r"max_payload of 4,096.*Nothing was written"):
        connect(peer, **user).write(pa.table({"text": ["x", "x" * 5000]}), topic)

    assert peer.received(topic) == []
