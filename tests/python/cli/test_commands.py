"""Help, exit codes, and the commands that look at a cluster."""

import json
import re
import resource
import signal
from pathlib import Path

import pytest

import streammill as sm
from support.shell import on_terminal, start, streammill
from support.topics import METADATA, T0, Message


@pytest.fixture(scope="module")
def orders(kafka):
    messages = (
        Message({"n": n, "pad": "x" * 200}, partition=n % 2, timestamp=T0 + n * 1000)
        for n in range(3000)
    )
    return kafka.create(messages, partitions=2)


def url_of(server):
    return f"kafka://127.0.0.1:{server.getsockname()[1]}"


def rows_of(done):
    return [json.loads(line) for line in done.out.splitlines()]


def test_version():
    assert streammill("--version").out == f"streammill {sm.__version__}\n"


def commands_under(*path):
    """Each command's words and its help, at any depth."""
    text = streammill(*path, "--help").out
    yield path, text
    listed = text.partition("Commands:\n")[2].split("\n\n")[0]
    for name in re.findall(r"^  (\S+)", listed, re.MULTILINE):
        yield from commands_under(*path, name)


def test_every_command_has_help_with_examples():
    commands = dict(commands_under())

    assert {("read",), ("demo",), ("serve",), ("fn", "register"), ("job", "add")} <= set(commands)
    for path, text in commands.items():
        assert " ".join(["streammill", *path]) in text.split("Examples:")[1]
        assert streammill("help", *path).out == text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Usage: streammill COMMAND"),
        ("raed", "Did you mean 'read'?"),
        ("read URL", "TOPIC is missing"),
        ("read URL t extra", "too many arguments"),
        ("read URL t --limt 5", "Did you mean '--limit'?"),
        ("read URL t --limit", "--limit"),
        ("read URL t --limit ten", "takes a whole number"),
        ("read URL t --limit 1 --limit 2", "more than once"),
        ("read URL t --limit -1", "limit"),
        ("read URL t --since yesterday", "--since: 'yesterday' is not a time"),
        ("read URL t --partitions 4294967296", "is not a partition"),
        ("read URL t \u2013limit 5", "long dash"),
        ("read URL t --timeout soon", "--timeout: 'soon' is not a duration"),
        ("create-topic URL t --retention 7", "--retention: '7' has no unit"),
        ("land URL t t --max-age 30", "--max-age: '30' has no unit"),
        ("read URL t --timeout 0", "more than 0"),
        ("read URL t --output out.csv", "use --file"),
        ("read URL t --file out.xyz", "cannot tell a format"),
        ("create-topic URL t --partitions 0", "must be from 1"),
    ],
)
def test_misuse_exits_2_before_any_broker_is_needed(silent_server, words, message):
    done = streammill(*words.replace("URL", url_of(silent_server)).split(), expect=2)

    assert message in done.err
    assert done.out == ""


def test_a_choice_may_be_in_any_letter_case(kafka, orders):
    words = ["--limit", "All ", "--on-gap", "SKIP", "--offset", "Earliest", "--output", "JSON"]
    rows = json.loads(streammill("read", kafka.url, orders, *words).out)
    assert [row["n"] for row in rows] == list(range(3000))
    assert json.loads(streammill("profile", "template", "--format", "JSON").out)["type"] == "kafka"


def test_a_failure_is_one_line_and_exits_1(kafka, orders):
    done = streammill("read", kafka.url, orders[:-1], expect=1)

    assert done.out == ""
    assert re.fullmatch(rf"error: there is no topic .* Did you mean '{orders}'.*\n", done.err)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-n 3", [2999, 2998, 2997]),
        ("--limit all --offset earliest", list(range(3000))),
        ("--limit 3 --offset 0:15,1:20", [30, 32, 34]),
        ("--limit 2 --partitions 0", [2998, 2996]),
        ("--since 2026-01-01T00:00:05Z --until 2026-01-01T00:00:07Z --timeout 60", [6, 5]),
    ],
)
def test_read_selects_as_python_does(kafka, orders, options, expected):
    done = streammill("read", kafka.url, orders, "--columns", "n", *options.split())

    assert [row["n"] for row in rows_of(done)] == expected
    assert list(rows_of(done)[0]) == [*METADATA, "n"]
    assert done.err == ""


def test_the_default_limit_does_not_pass_for_the_whole_topic(kafka, orders):
    done = streammill("read", kafka.url, orders)

    assert len(rows_of(done)) == 1000
    assert "--limit all" in done.err


def test_a_warning_goes_to_standard_error(kafka):
    done = streammill("read", kafka.url, kafka.create([{"a": 1}, "plain"]))

    assert len(rows_of(done)) == 2
    assert done.err.startswith("warning: ")


def test_topics_and_describe(kafka, client, orders):
    assert {"topic": orders} in rows_of(streammill("topics", kafka.url))
    assert orders in on_terminal("topics", kafka.url).split()
    assert rows_of(streammill("describe", kafka.url, orders)) == [client.describe(orders)]

    shown = on_terminal("describe", kafka.url, orders).splitlines()
    assert shown[0] == f"{orders} on kafka, 2 partitions"
    assert shown[4].split() == ["0", "1", "[1]", "[1]", "0", "1500"]
    assert len(streammill("describe", kafka.url, orders, "-o", "csv").out.splitlines()) == 3


@pytest.mark.parametrize("output", ["jsonl", "csv", "table"])
def test_a_closed_pipe_ends_quietly(kafka, orders, output):
    with start("read", kafka.url, orders, "-n", "all", "-o", output) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_ctrl_c_exits_130_and_leaves_no_file(silent_server, tmp_path):
    server, url = silent_server, url_of(silent_server)

    with start("read", url, "t", "--file", tmp_path / "out.csv") as process, server.accept()[0]:
        process.send_signal(signal.SIGINT)
        assert process.communicate() == (b"", b"")

    assert process.returncode == 130
    assert list(tmp_path.iterdir()) == []


def test_progress_shows_on_a_terminal_only(silent_server):
    words = ("read", url_of(silent_server), "orders", "--timeout", "2")

    assert "\rReading orders: waiting for the broker" in on_terminal(*words, expect=1)
    assert streammill(*words, expect=1).err.startswith("error: cannot reach")


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.parquet"])
def test_a_file_that_cannot_be_finished_leaves_the_old_one(kafka, orders, tmp_path, name):
    file = tmp_path / name
    file.write_text("old")

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    done = streammill("read", kafka.url, orders, "--file", file, preexec_fn=little_room, expect=1)
    streammill("read", kafka.url, "no-such-topic", "--file", file, expect=1)

    assert "file too large" in done.err
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(file, "old")]


def test_a_full_disk_is_an_error(kafka, orders):
    with Path("/dev/full").open("wb") as full:
        done = streammill("read", kafka.url, orders, "-n", 1, stdout=full, expect=1)

    assert "no space left" in done.err


def test_a_replaced_file_keeps_its_permissions_and_links(kafka, orders, tmp_path):
    file, link = tmp_path / "private", tmp_path / "link.json"
    file.touch(0o600)
    link.symlink_to(file)

    streammill("read", kafka.url, orders, "-n", 2, "--file", link)

    assert len(json.loads(file.read_text())) == 2
    assert file.stat().st_mode & 0o777 == 0o600
