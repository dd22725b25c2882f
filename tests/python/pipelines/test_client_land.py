"""client.land: its keywords, its notices, and how it is stopped."""

import datetime as dt
import re
import signal
import subprocess
import sys

import pytest

import streammill as sm
from support.pipelines import landed, rows_added, running
from support.registry import bare_avro, record
from support.topics import T0, Message


def numbered(*numbers):
    return [{"n": n} for n in numbers]


def test_each_run_lands_what_is_new_and_returns_its_status(kafka, client):
    topic = kafka.create(numbered(1, 2, 3))
    first = client.land(topic, "bronze.numbers", until="end")
    kafka.send(topic, numbered(4))
    second = client.land(topic, "bronze.numbers", until="end")
    assert landed("bronze.numbers", "n") == [1, 2, 3, 4]
    assert (first["state"], first["messages"], first["rows"]) == ("finished", 3, 3)
    assert (second["rows"], second["commits"], second["rejected"]) == (1, 1, 0)
    assert set(first) == set(sm.LandStatus.__annotations__)


def test_the_keywords_that_choose_messages_and_columns(kafka, client):
    messages = [
        Message({"n": n, "other": "x"}, partition=n % 2, timestamp=T0 + n * 1000) for n in range(8)
    ]
    topic = kafka.create(messages, partitions=2, config={"retention.ms": "-1"})
    client.land(topic, "some", until="end", since=T0 + 3000, partitions=1, columns="n")
    assert landed("default.some") == numbered(3, 5, 7)


def test_the_keywords_that_shape_a_table(kafka, client, iceberg):
    schema = record(id="long", city="string")
    cities = [(1, "Oslo"), (2, "Lima"), (1, "Bern")]
    topic = kafka.create([bare_avro(schema, {"id": n, "city": city}) for n, city in cities])
    keywords = {"cdc": "upsert", "primary_key": "id", "partition_by": "city"}
    client.land(topic, "people", until="end", schema=schema, **keywords)
    assert landed("default.people", "id", "city") == [(1, "Bern"), (2, "Lima")]
    assert [each.name for each in iceberg.load_table("default.people").spec().fields] == ["city"]


def test_a_reject_is_a_warning_at_the_callers_line(kafka, client):
    topic = kafka.create([{"n": 1}, "{broken"])
    with pytest.warns(sm.StreammillWarning, match="reject") as caught:
        status = client.land(topic, "numbers", until="end")
    assert caught[0].filename == __file__
    assert (status["rows"], status["rejected"]) == (1, 1)


def test_rebuild_replaces_the_table(kafka, client):
    topic = kafka.create([{"n": 1, "m": 2}])
    client.land(topic, "numbers", until="end", columns="n")
    client.land(topic, "numbers", until="end", rebuild=True)
    assert landed("default.numbers") == [{"n": 1, "m": 2}]


def test_a_topic_that_was_made_again_stops_it_unless_gaps_are_skipped(kafka, client):
    topic = kafka.create(numbered(1, 2))
    client.land(topic, "numbers", until="end")
    kafka.delete(topic)
    kafka.create(numbered(3), name=topic)
    with sm.stream(kafka.url) as fresh:
        with pytest.raises((sm.OffsetError, sm.PipelineError), match="skip"):
            fresh.land(topic, "numbers", until="end")
        with pytest.warns(sm.StreammillWarning):
            fresh.land(topic, "numbers", until="end", on_gap="skip")
    assert landed("default.numbers", "n") == [1, 2, 3]


def test_it_runs_until_its_event_is_set_and_shows_progress(kafka, client, capsys):
    topic = kafka.create(numbered(1))
    rollover = dt.timedelta(milliseconds=50)
    with running(client.land, topic, "numbers", rollover_seconds=rollover, progress=True) as until:
        until(lambda: landed("default.numbers", "n") == [1])
        kafka.send(topic, numbered(2))
        until(lambda: landed("default.numbers", "n") == [1, 2])
        until(lambda: f"\rLanding {topic}: " in capsys.readouterr().err)
    assert rows_added("default.numbers") == [1, 1]


LANDS_FOR_EVER = """
import signal, sys
import streammill as sm

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    sm.stream(sys.argv[1]).land(sys.argv[2], "numbers", rollover_seconds=3600, progress=True)
finally:
    print(signal.getsignal(signal.SIGINT).__name__, signal.getsignal(signal.SIGTERM).name)
print("went on")
"""


@pytest.mark.parametrize(("number", "exit_code"), [(signal.SIGTERM, 0), (signal.SIGINT, -2)])
def test_a_signal_takes_effect_once_what_is_staged_is_committed(kafka, number, exit_code):
    topic = kafka.create(numbered(1, 2, 3))
    command = [sys.executable, "-c", LANDS_FOR_EVER, kafka.url, topic]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            # The age of the oldest staged message shows that there is one.
            assert any(re.search(r"lag .*\([1-9]", line) for line in process.stderr)
            assert not landed("default.numbers")
        finally:
            process.send_signal(number)
        out, err = process.communicate()
    assert (process.returncode, out) == (exit_code, "default_int_handler SIG_DFL\n"), err
    assert landed("default.numbers", "n") == [1, 2, 3]


def signalling(kafka, topic, *numbers):
    @sm.stream_publisher(
        source=sm.StreamSource(topic, profile=kafka.url, rollover_seconds=0.05), output_tables="t"
    )
    def publish(frames):
        for number in numbers:
            signal.raise_signal(number)
        return sm.concat(frames)

    return publish


@pytest.fixture
def handle():
    """Sets signal handlers for this test. A shell's background job starts with SIGINT ignored."""
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    signal.signal(signal.SIGINT, signal.default_int_handler)
    yield signal.signal
    for number, handler in usual.items():
        signal.signal(number, handler)


def test_a_second_ctrl_c_does_not_wait_for_the_commit(kafka, handle):
    topic = kafka.create(numbered(1))
    with pytest.raises(KeyboardInterrupt):
        signalling(kafka, topic, signal.SIGINT, signal.SIGINT).run()
    assert not landed("default.t")
    with pytest.raises(KeyboardInterrupt):
        signalling(kafka, topic, signal.SIGINT).run()
    assert landed("default.t", "n") == [1]


def test_the_programs_own_handler_runs_after_the_commit(kafka, handle):
    seen = []
    handle(signal.SIGTERM, lambda *_: seen.append(landed("default.t", "n")))
    status = signalling(kafka, kafka.create(numbered(1)), signal.SIGTERM).run()
    assert (seen, status["rows"]) == ([[1]], 1)


def test_sigterm_before_the_end_is_no_success(kafka, handle):
    handle(signal.SIGTERM, signal.SIG_DFL)
    with pytest.raises(SystemExit) as caught:
        signalling(kafka, kafka.create(numbered(1)), signal.SIGTERM).run(until="end")
    assert caught.value.code == 143


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"until": "10m"}, "until is '10m', but must be None or 'end'"),
        ({"on_gap": "ignore"}, "must be 'fail' or 'skip'"),
        ({"cdc": "merge"}, "debezium"),
        ({"max_age": "a while"}, "max_age: "),
        ({"max_lateness": 5}, "max_lateness must be a string such as '5m'"),
        ({"rollover_seconds": 0}, "rollover_seconds is 0"),
        ({"rollover_seconds": float("nan")}, "rollover_seconds is nan"),
        ({"rollover_bytes": "big"}, "rollover_bytes: "),
        ({"rollover_messages": 0}, "rollover"),
        ({"max_reject_share": "half"}, "a number from 0 to 1"),
        ({"max_reject_share": 2}, "share"),
        ({"primary_key": 5}, "primary_key must be a list"),
        ({"partitions": []}, "partitions is empty"),
        ({"stop": True}, "threading.Event"),
    ],
)
def test_a_wrong_keyword_is_refused_before_anything_is_made(client, home, keywords, complaint):
    with pytest.raises(sm.ArgumentError, match=complaint):
        client.land("orders", "orders", **keywords)
    assert not home.exists()
