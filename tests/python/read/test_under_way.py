"""A read that stalls, or whose broker dies, partway. A relay picks the moment."""

import os
import pty
import subprocess
import threading
import types

import pytest
from confluent_kafka import TopicPartition
from jupyter_client.manager import run_kernel

import streammill as sm
from support.network import python_command
from support.shell import streammill
from support.topics import METADATA, T0, Message

COUNT = 3000
HALFWAY = 15_000_000


def filled_topic(kafka):
    rows = [Message({"n": n, "filler": "x" * 10_000}, timestamp=T0 + n) for n in range(COUNT)]
    return kafka.create(rows)


@pytest.fixture(scope="module")
def relayed(relayed_kafka):
    return types.SimpleNamespace(**vars(relayed_kafka), topic=filled_topic(relayed_kafka.kafka))


@pytest.fixture
def stall(relayed):
    """The next read stalls halfway until this event is set."""
    resume = threading.Event()
    relayed.relay.after(HALFWAY, resume.wait)
    yield resume
    resume.set()


def test_a_terminal_shows_progress_and_then_clears_it(relayed, stall):
    source = "print(len(sm.stream(sys.argv[1]).read(sys.argv[2], limit=None)))"
    ours, theirs = pty.openpty()
    command = python_command(source, relayed.url, relayed.topic)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, text=True) as child:
        shown = b""
        while b"%" not in shown:
            shown += os.read(ours, 4096)
        stall.set()
        assert child.stdout.read() == f"{COUNT}\n"
    while not shown.endswith(b"  \r"):
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert f"\rReading {relayed.topic}: ".encode() in shown
    assert b" messages, " in shown


def test_the_command_outputs_nothing_of_a_read_that_stalls(relayed, stall):
    done = streammill("read", relayed.url, relayed.topic, "-n", "all", "--timeout", 3, expect=1)
    assert done.out == ""
    assert "Nothing was output" in done.err


def test_a_notebook_shows_progress_in_one_output(relayed, stall, tmp_path, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    outputs = []

    def note(message):
        if data := message["content"].get("data"):
            outputs.append((message["msg_type"], data["text/plain"]))
            if "%" in data["text/plain"]:
                stall.set()

    cell = f"import streammill as sm; len(sm.stream('{relayed.url}').read('{relayed.topic}', None))"
    with run_kernel() as kernel:
        kernel.execute_interactive(cell, output_hook=note, timeout=60)
    assert [kind for kind, _ in outputs].count("display_data") == 1
    assert outputs[0][1].startswith(f"Reading {relayed.topic}: ")
    assert outputs[-2:] == [("update_display_data", ""), ("execute_result", str(COUNT))]


@pytest.mark.parametrize("offset", ["latest", "earliest"])
@pytest.mark.parametrize("limit", [COUNT, None])
def test_a_timeout_carries_the_rows_that_arrived(relayed, stall, offset, limit):
    with pytest.raises(sm.IncompleteReadError, match=r"stopped short.*Raise timeout") as caught:
        sm.stream(relayed.url).read(relayed.topic, limit, offset=offset, timeout=2, frame="polars")
    numbers = caught.value.partial["n"].to_list()
    assert 0 < len(numbers) < COUNT
    assert numbers == sorted(range(len(numbers)), reverse=offset == "latest")


def test_a_connection_that_has_fallen_silent_is_not_used_again(relayed, stall):
    client = sm.stream(relayed.url)
    client.read(relayed.topic, limit=1)
    relayed.relay.after(1, stall.wait)
    with pytest.raises(sm.BrokerUnreachableError, match="no answer"):
        client.read(relayed.topic, limit=1, timeout=2.5)
    assert client.read(relayed.topic, limit=1)["n"].tolist() == [COUNT - 1]


def test_messages_that_arrive_during_a_read_are_left_for_the_next(relayed):
    topic = filled_topic(relayed.kafka)
    relayed.relay.after(HALFWAY, lambda: relayed.kafka.send(topic, [{"n": -1}]))
    client = sm.stream(relayed.url)
    assert client.read(topic, limit=None, offset="earliest")["n"].tolist() == list(range(COUNT))
    assert client.read(topic, limit=1)["n"].tolist() == [-1]


def test_messages_removed_during_a_read_are_not_skipped_in_silence(relayed):
    topic = filled_topic(relayed.kafka)

    def remove():
        (deletion,) = relayed.kafka.admin.delete_records([TopicPartition(topic, 0, 2900)]).values()
        deletion.result()

    relayed.relay.after(HALFWAY, remove)
    with pytest.raises(sm.IncompleteReadError, match="removed while it was being read"):
        sm.stream(relayed.url).read(topic, limit=None, offset="earliest")


def test_a_broker_that_stops_halfway_gives_an_error_with_the_partial_frame(relayed):
    client = sm.stream(relayed.url)
    relayed.relay.after(HALFWAY, relayed.broker.kill)
    with pytest.raises(sm.IncompleteReadError, match="cannot reach the broker") as caught:
        client.read(relayed.topic, limit=None, offset="earliest", timeout=4)
    partial = caught.value.partial
    assert list(partial.columns) == [*METADATA, "n", "filler"]
    assert 0 < len(partial) < COUNT
    assert partial["n"].tolist() == list(range(len(partial)))

    relayed.broker.start()
    assert client.read(relayed.topic, limit=1)["n"].tolist() == [COUNT - 1]
