"""A write that stops part way accounts for every row, and the account is true."""

import os
import re
import signal
import threading

import pyarrow as pa
import pytest

import streammill as sm
from support.consumed import objects
from support.shell import start
from support.topics import T0, Cluster, wait_until

ROWS = 1_000_000
# One message a request, which makes a write last long enough to be stopped.
SLOW = {"max.message.bytes": "100"}


def assert_true_account(error, rows, cluster, topic):
    not_written = {row for rows in error.not_written for row in rows}
    in_doubt = {row for rows in error.in_doubt for row in rows}
    written = set(range(rows)) - not_written - in_doubt
    arrived = [row["n"] for row in objects(cluster, topic)]

    assert not_written
    assert not not_written & in_doubt
    assert len(written) == error.messages_written
    assert len(arrived) == len(set(arrived))
    assert written <= set(arrived) <= written | in_doubt


def once_under_way(cluster, topic, action):
    def run():
        wait_until(lambda: cluster.end_offsets(topic)[0] > 20, "the write is under way")
        action()

    thread = threading.Thread(target=run)
    thread.start()
    return thread


def test_a_refusal_part_way(kafka, client):
    topic = kafka.create(partitions=3, config={"message.timestamp.before.max.ms": "3600000"})
    rows = 300_000
    stamps = [None] * rows
    stamps[100_000] = T0 // 2
    frame = pa.table({"n": range(rows), "_sm_timestamp": pa.array(stamps, pa.timestamp("ms"))})

    with pytest.raises(sm.IncompleteWriteError, match=r"timestamp.*Not written: .*rows") as caught:
        client.write(frame, topic, key="n", keep_metadata=True)

    assert_true_account(caught.value, rows, kafka, topic)
    assert any(100_000 in rows for rows in caught.value.not_written)
    assert client.write(pa.table({"n": [-1]}), topic)["messages_written"] == 1


def test_a_refusal_of_everything_is_an_ordinary_error(kafka, client):
    topic = kafka.create(config={"message.timestamp.before.max.ms": "3600000"})

    with pytest.raises(sm.BrokerError, match="Nothing was written") as caught:
        client.write(pa.table({"n": [1], "_sm_timestamp": [T0 // 2]}), topic, keep_metadata=True)

    assert not isinstance(caught.value, sm.IncompleteWriteError)


def test_ctrl_c_in_python(kafka, client):
    topic = kafka.create(config=SLOW)
    frame = pa.table({"n": range(ROWS)})
    thread = once_under_way(kafka, topic, lambda: os.kill(os.getpid(), signal.SIGINT))

    with pytest.raises(KeyboardInterrupt) as caught:
        client.write(frame, topic)

    thread.join()
    assert "The write stopped with" in caught.value.__notes__[0]
    assert_true_account(caught.value, ROWS, kafka, topic)


def test_ctrl_c_in_the_command_names_the_lines_left(kafka, tmp_path):
    topic = kafka.create(config=SLOW)
    (tmp_path / "rows.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(2, ROWS)))

    with start("write", kafka.url, topic, tmp_path / "rows.csv") as process:
        once_under_way(kafka, topic, lambda: process.send_signal(signal.SIGINT)).join()
        out, err = process.communicate()

    assert (process.returncode, out) == (130, b"")
    first_left = int(re.search(rf"Not written: .* \(lines (\d+)-{ROWS - 1}\)", err.decode())[1])
    assert 20 < max(row["n"] for row in objects(kafka, topic)) < first_left


def test_a_broker_that_dies(private_kafka):
    broker = private_kafka()
    cluster = Cluster(broker.bootstrap)
    client = sm.stream(cluster.url)
    topic = cluster.create(config=SLOW)
    thread = once_under_way(cluster, topic, broker.kill)

    with pytest.raises(sm.IncompleteWriteError, match="cannot reach the broker") as caught:
        client.write(pa.table({"n": range(ROWS)}), topic)

    thread.join()
    broker.start()
    wait_until(lambda: cluster.end_offsets(topic), "the topic is back")
    assert_true_account(caught.value, ROWS, cluster, topic)
    assert client.write(pa.table({"n": [-1]}), topic)["messages_written"] == 1
