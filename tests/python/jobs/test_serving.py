"""Pipelines and scheduled reads under a server, from Kafka to tables that pyiceberg reads."""

import os
import signal
from pathlib import Path

import nbformat
import pytest

from support.pipelines import landed
from support.serving import await_status, is_alive, listed, status, written_numbers
from support.shell import start, streammill
from support.topics import wait_until

PUBLISHER = """
import os
from streammill import KafkaStreamSrc, concat, stream_publisher
import rules

@stream_publisher(
    source=KafkaStreamSrc(
        topic={topic!r}, data_format="json", src_cfg={{"kafka.time_rollover_seconds": 0.1}}
    ),
    flush_interval_mins=1,
    output_tables=["flights"],
)
def flights(events):
    with open({pids!r}, "a") as file:
        print(os.getpid(), file=file)
    print("a batch")
    return rules.apply(concat(events))
"""
DATASET = """
from streammill.connectors import KafkaSource, source

@source(KafkaSource(topic={topic!r}), max_lateness="5m", cdc="append")
@dataset(index=True)
class Order:
    user_id: Field[str] = field(key=True)
    timestamp: Field[datetime] = field(timestamp=True)
"""
RULES = "def apply(frame):\n    return {}"
STAMP = "frame.with_columns(edition={})"


@pytest.fixture
def topic(kafka, script, tmp_path):
    """Of one message, with a collection and a publisher's file for it."""
    name = kafka.create([{"id": 1}])
    file = tmp_path / "conn-kafka.yaml"
    kind = "streammill.conn.kafka:KafkaStreamSrcConn"
    streammill("connection", "template", "--type", kind, "--file", file.name)
    file.write_text(file.read_text().replace("localhost:9092", kafka.bootstrap))
    streammill(*f"collection create --name events --group sources --conn-file {file.name}".split())
    script("flights.py", PUBLISHER.format(topic=name, pids=str(tmp_path / "pids")))
    script("rules.py", RULES.format(STAMP.format(1)))
    return name


def fn(action, *words):
    return streammill("fn", action, "--coll", "events", "--name", "flights", *words)


def last_runner():
    return written_numbers(Path("pids"))[-1]


def test_a_publisher_is_paused_resumed_replaced_and_removed(kafka, topic, script, serve):
    serve()
    assert fn("register", "--path", "flights.py", "--disabled").err == ""
    script("rules.py", RULES.format(STAMP.format(2)))
    assert status("flights")["state"] == "disabled"
    fn("enable")
    assert await_status("flights", state="running", rows=1, lag_messages=0)["last_commit"]

    fn("disable")
    assert not is_alive(last_runner())
    kafka.send(topic, [{"id": 2}, "not JSON"])
    fn("enable")
    await_status("flights", state="running", rows=2, rejected=1)

    former = last_runner()
    fn("register", "--path", "flights.py")
    wait_until(lambda: not is_alive(former), "the old code has stopped")
    kafka.send(topic, [{"id": 3}])
    await_status("flights", state="running", rows=3, restarts=0)
    assert fn("logs").out.count("| a batch") >= 3
    assert "events/flights  running" in streammill("status", "--output", "table").out

    fn("remove")
    assert not is_alive(last_runner())
    assert landed("events.flights", "id", "edition") == [(1, 1), (2, 1), (3, 2)]


def test_a_pipeline_comes_back_after_it_or_its_server_is_killed(kafka, topic, serve):
    fn("register", "flights.py")
    server = serve()
    await_status("flights", rows=1)
    os.kill(last_runner(), signal.SIGKILL)
    kafka.send(topic, [{"id": 2}])
    await_status("flights", state="running", rows=2, restarts=1)

    server.kill()
    wait_until(lambda: not is_alive(last_runner()), "the pipeline has followed its server")
    assert status("flights")["state"] == "stopped"
    kafka.send(topic, [{"id": 3}])
    server = serve()
    await_status("flights", state="running", rows=3)

    server.terminate()
    assert server.wait() == 0
    assert not is_alive(last_runner())
    assert landed("events.flights", "id") == [1, 2, 3]


def test_a_function_that_raises_stops_with_its_traceback_until_it_is_mended(topic, script, serve):
    script("rules.py", RULES.format("{}['gate']"))
    fn("register", "flights.py")
    serve()

    error = await_status("flights", state="failed")["error"]
    assert 'rules.py", line 2, in apply' in error
    shown = streammill("status", "--output", "table", expect=1).out
    assert "KeyError: 'gate'" in shown
    assert shown.endswith("streammill fn enable events/flights\n")
    assert not landed("events.flights")
    script("rules.py", RULES.format("frame"))
    fn("register", "flights.py")
    await_status("flights", state="running", rows=1, error=None)


def test_the_lag_grows_while_a_function_hangs(topic, script, serve):
    script("rules.py", RULES.format("__import__('time').sleep(600)"))
    fn("register", "flights.py")
    server = serve()
    runner = last_runner()
    lag = await_status("flights", state="running", lag_messages=1)["lag_ms"]

    wait_until(lambda: status("flights")["lag_ms"] > lag + 2000, "the lag has grown")
    server.kill()
    wait_until(lambda: not is_alive(runner), "the pipeline has followed its server")


def test_a_dataset_takes_its_brokers_from_the_servers_environment(kafka, script, serve):
    topic = kafka.create([{"user_id": "ann", "timestamp": "2026-01-01T00:00:00Z"}])
    script("orders.py", DATASET.format(topic=topic))
    with_brokers = os.environ | {"STREAMMILL_KAFKA_BROKERS": kafka.bootstrap}
    done = streammill("fn", "register", "orders.py", env=with_brokers)
    assert "start the server with these too: STREAMMILL_KAFKA_BROKERS" in done.err

    with serve() as server:
        assert "has no brokers" in await_status("Order", state="failed")["error"]
        server.terminate()
    serve(env=with_brokers)
    await_status("Order", state="running", rows=1, error=None)
    assert landed("default.order", "user_id") == ["ann"]


def test_an_outage_is_shown_and_claims_no_lag(topic, serve, refusing_address):
    fn("register", "flights.py")
    serve()
    await_status("flights", state="running", rows=1)

    url = f"kafka://{refusing_address}"
    streammill("collection", "create", "events", "--profile", url, "--replace")
    row = await_status("flights", state="waiting", rows=1, lag_ms=None, lag_messages=None)
    assert f"cannot reach the broker at {refusing_address}" in row["error"]


def test_run_lands_in_the_foreground(kafka, topic):
    streammill("run", "flights.py::flights", "--coll", "events", "--until", "end")
    assert landed("events.flights", "id") == [1]

    kafka.send(topic, [{"id": 2}])
    with start("run", "flights.py", "--coll", "events") as process:
        assert written_numbers(Path("pids"), 2)[-1] == process.pid
        process.terminate()
        process.communicate()
    assert process.returncode == 0
    assert landed("events.flights", "id") == [1, 2]


@pytest.mark.parametrize("name", ["bronze.py", "bronze.ipynb"])
def test_a_scheduled_read_continues_where_the_last_one_stopped(kafka, script, serve, name):
    topic = kafka.create([{"id": number} for number in range(3)])
    profile = f"bootstrap_servers: {kafka.bootstrap}".encode()
    streammill("profile", "add", "kafka-prod", "--file", "-", stdin=profile)
    cells = [
        "import streammill as sm\nclient = sm.stream('kafka-prod')",
        f"df = client.read({topic!r}, limit=2, offset='earliest', group_id='{topic}-bronze')",
        "if not df.empty:\n    sm.write_arrowdelta(df, 'bronze.orders', mode='append')",
    ]
    book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(each) for each in cells])
    script(name, "\n".join(cells) if name.endswith(".py") else nbformat.writes(book))
    streammill("job", "add", "bronze", name, "--every", "1s")
    streammill("job", "run", "bronze")
    assert landed("bronze.orders", "id") == [0, 1]

    serve()
    wait_until(lambda: len(listed("job", "history", "bronze")) > 2, "the server's run has ended")
    streammill("job", "remove", "bronze")
    assert landed("bronze.orders", "id") == [0, 1, 2]
