"""Bad arguments, absent brokers, limits, and what the process may do meanwhile."""

import pickle
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import streammill as sm
from support.network import python_command, run_python
from support.topics import T0, Message


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"limit": -1}, "cannot be negative.*None"),
        ({"limit": "all"}, "limit must be a whole number or None, not str"),
        ({"limit": 1.5}, "not float"),
        ({"limit": True}, "not bool"),
        ({"limit": 2**70}, "too large"),
        ({"offset": "lastest"}, "Did you mean 'latest'"),
        ({"offset": 5}, r"a dict such as \{0: 1500\}"),
        ({"offset": {}}, "empty dict"),
        ({"offset": {0.5: 1}}, "a partition in offset must be a whole number"),
        ({"offset": {0: 1}, "partitions": [1]}, "which partitions leaves out"),
        ({"since": "yesterday-ish"}, "since: 'yesterday-ish' is not a time.*'10m'"),
        ({"until": 1767225600}, "until: a bare number is a time in milliseconds"),
        ({"since": "1m", "until": "1h"}, "Swap them"),
        ({"since": pd.Timedelta("10m").to_timedelta64()}, "a timedelta.*not timedelta64"),
        ({"since": pd.NaT}, "is not a time"),
        ({"partitions": []}, "partitions is empty"),
        ({"partitions": 0.5}, "partitions must be a list"),
        ({"partitions": "first"}, "is not a partition"),
        ({"columns": [1]}, "a column must be a string"),
        ({"columns": ["a"], "format": "text"}, "text and bytes have no fields"),
        ({"format": "xml"}, "format is 'xml', but must be"),
        ({"frame": "spark"}, "'pandas', 'polars' or 'arrow'"),
        ({"timeout": 0}, "more than 0"),
        ({"timeout": float("nan")}, "more than 0"),
        ({"timeout": "5"}, "number of seconds"),
        ({"max_memory": "plenty"}, "is not a size"),
        ({"topic": None}, "topic must be a string"),
        ({"topic": "a\x1b b"}, r"'a\\x1b b' cannot be a Kafka topic"),
        ({"topic": "\ud800"}, "not valid Unicode"),
    ],
)
def test_a_bad_argument_is_refused_before_any_broker_is_asked(refusing_address, keywords, words):
    with pytest.raises(sm.ArgumentError, match=words):
        sm.stream(f"kafka://{refusing_address}").read(**{"topic": "orders"} | keywords)


def test_what_only_the_broker_can_tell_is_refused_too(client, kafka):
    topic = kafka.create(partitions=2)
    with pytest.raises(sm.ArgumentError, match=r"no partition 2\. Its partitions are 0 to 1"):
        client.read(topic, partitions=[2])
    with pytest.raises(sm.ArgumentError, match="'-1' is not an offset"):
        client.read(topic, offset={0: -1})
    with pytest.raises(sm.TopicNotFoundError, match=f"Did you mean '{topic}'"):
        client.read(topic.replace("test", "tset"))


def test_every_error_is_of_one_family():
    errors = [getattr(sm, name) for name in sm.__all__ if name.endswith("Error")]
    assert sm.TopicNotFoundError in errors
    assert all(issubclass(error, sm.StreammillError) for error in errors)


def test_an_absent_broker_is_named_without_log_noise(refusing_address):
    message = run_python(
        """
        try:
            sm.stream(sys.argv[1]).read("orders")
        except sm.BrokerUnreachableError as error:
            print(error)
        """,
        f"kafka://{refusing_address}",
    )
    assert f"cannot reach the broker at {refusing_address}" in message
    assert "Connection refused" in message
    assert "Check that the broker is running" in message


def test_a_silent_broker_is_given_up_at_the_timeout(silent_server):
    client = sm.stream(f"kafka://127.0.0.1:{silent_server.getsockname()[1]}")
    for call in (client.topics, lambda **keywords: client.describe("orders", **keywords)):
        with pytest.raises(sm.BrokerUnreachableError, match=r"no answer in .*firewall"):
            call(timeout=0.6)


@pytest.mark.parametrize("call", ["read('orders', timeout=100)", "topics(timeout=100)"])
def test_ctrl_c_ends_a_wait_for_the_broker(silent_server, call):
    source = f"""
        try:
            sm.stream(sys.argv[1]).{call}
        except KeyboardInterrupt as error:
            print("interrupted", error.__context__)
        """
    command = python_command(source, f"kafka://127.0.0.1:{silent_server.getsockname()[1]}")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        with silent_server.accept()[0]:
            child.send_signal(signal.SIGINT)
            # Had the signal waited for the call to fail, that error would be its context.
            assert child.stdout.read() == "interrupted None\n"
        assert child.wait() == 0


def test_a_read_past_its_memory_limit_is_refused(client, kafka, monkeypatch):
    topic = kafka.create([{"filler": "x" * 100_000}] * 200)
    with pytest.raises(sm.LimitError, match=r"memory limit of 8 MiB.*raise max_memory"):
        client.read(topic, max_memory="8MiB")
    monkeypatch.setenv("STREAMMILL_MAX_MEMORY", "8MiB")
    with pytest.raises(sm.LimitError, match="memory limit of 8 MiB"):
        client.read(topic, offset="earliest")
    assert len(client.read(topic, max_memory=200_000_000)) == 200


def test_a_few_rows_of_many_partitions_take_the_memory_of_a_few(kafka):
    value = b"x" * 1_000_000
    messages = (Message(value, partition=n % 200, timestamp=T0 + n) for n in range(600))
    topic = kafka.create(messages, partitions=200)
    source = """
        import resource
        import pyarrow
        def peak():
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        client = sm.stream(sys.argv[1])
        client.read(sys.argv[2], limit=0, frame="arrow")
        before = peak()
        table = client.read(sys.argv[2], 10, offset=sys.argv[3], format="bytes", frame="arrow")
        print(peak() - before, *table["_sm_partition"].to_pylist())
        """
    for offset, expected in (("latest", range(199, 189, -1)), ("earliest", range(10))):
        grown_mib, *partitions = map(int, run_python(source, kafka.url, topic, offset).split())
        assert partitions == list(expected)
        assert grown_mib < 80
    kafka.delete(topic)


def test_a_client_works_on_both_sides_of_a_fork(kafka):
    topic = kafka.create([{"filler": "x" * 10_000}] * 1000)
    source = """
        import os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        client, idle = sm.stream(sys.argv[1]), sm.stream(sys.argv[1])
        idle.topics()
        def count():
            return len(client.read(sys.argv[2]))
        first = count()
        if (child := os.fork()) == 0:
            print(count(), flush=True)
            sys.exit()  # An ordinary exit, which destroys both clients.
        print(first, os.waitpid(child, 0)[1], count())
        """
    assert run_python(source, kafka.url, topic).split() == ["1000", "1000", "0", "1000"]


def test_threads_share_a_client(client, kafka):
    topic = kafka.create([Message({"n": n}, timestamp=T0 + n) for n in range(100)], partitions=3)
    with ThreadPoolExecutor(6) as pool:
        frames = list(pool.map(lambda limit: client.read(topic, limit=limit), range(1, 40)))
    for limit, frame in enumerate(frames, 1):
        assert frame["n"].tolist() == list(range(99, 99 - limit, -1))


def test_a_client_can_be_closed_used_again_and_pickled(kafka):
    topic = kafka.create([{"n": 1}])
    with sm.stream(kafka.url) as client:
        assert len(client.read(topic)) == 1
    assert len(client.read(topic)) == len(pickle.loads(pickle.dumps(client)).read(topic)) == 1
    assert repr(client) == f"StreamClient('{kafka.url}')"
