"""The logs of serve, land and run, and of what the server supervises."""

import json
import os
import re
from datetime import UTC, datetime

import pytest

from support.landing import TABLE, land
from support.serving import await_status
from support.shell import on_terminal, streammill
from support.topics import wait_until

FORGED = "2020-01-01T00:00:00.000Z error: forged"
HOSTILE = f'x\n{FORGED}\r\x1b[2J\u2028{{"level":"error","message":"forged"}}\n'
ENTRY = re.compile(r"(\S+Z) (info|warning|error): (.*)")
PUBLISHER = """
import sys
import streammill as sm

source = sm.StreamSource({topic!r}, profile={url!r}, rollover_seconds=0.1)

@sm.stream_publisher(source=source, output_tables=["copies"])
def copy(frames):
    text = sm.concat(frames)["text"][0]
    print("said", text, "password='hunter2'", end="", file=sys.stderr)
    {last}
"""


def entries(text):
    """Every line must be one, and made within the test's time."""
    found = [json.loads(line) for line in text.splitlines()]
    for entry in found:
        assert entry["level"] in {"info", "warning", "error"}
        assert abs(datetime.now(UTC) - datetime.fromisoformat(entry["time"])).total_seconds() < 3600
    return found


def levels_of(found, words):
    return [each["level"] for each in found if words in each["message"] and "output" not in each]


@pytest.fixture
def publisher(kafka, script):
    topic = kafka.create([{"text": HOSTILE}, "not JSON"])
    return lambda last: script("copy.py", PUBLISHER.format(topic=topic, url=kafka.url, last=last))


def test_land_logs_as_the_flag_or_else_the_environment_says(kafka, monkeypatch):
    topic = kafka.create([{"n": 1}, "not JSON"])
    monkeypatch.setenv("STREAMMILL_LOG_FORMAT", " JSON")

    found = entries(land(kafka.url, topic).err)
    assert levels_of(found, f"landing {topic}") == ["info"]
    assert levels_of(found, "went to") == ["warning"]
    assert {each["source"] for each in found} == {TABLE}
    assert levels_of(entries(land(kafka.url, "absent", expect=1).err), "no topic") == ["error"]
    assert entries(on_terminal("land", kafka.url, topic, TABLE, "--cdc", "x", expect=2))

    text = land(kafka.url, topic, "--log-format", "text").err
    assert ENTRY.match(text).group(2, 3) == ("info", f"{TABLE}: landing {topic}")


@pytest.mark.parametrize("command", ["serve --port 0", "land a b c", "run a.py"])
def test_an_unknown_format_is_refused(command, home):
    assert "--log-format takes text or json" in (
        streammill(*command.split(), "--log-format", "xml", expect=2).err
    )
    environment = os.environ | {"STREAMMILL_LOG_FORMAT": "xml"}
    assert "STREAMMILL_LOG_FORMAT" in streammill(*command.split(), env=environment, expect=2).err
    assert not home.exists()


def test_nothing_that_a_function_prints_or_raises_forges_an_entry(publisher):
    words = ("run", publisher("raise ValueError(text)"), "--until", "end")

    text = streammill(*words, expect=3).err
    assert FORGED in text
    for line in text.splitlines():
        assert line.isprintable()
        assert line.startswith("  | ") or ENTRY.fullmatch(line)[1] > "2021"

    structured = streammill(*words, "--log-format", "json", expect=3).err
    found = entries(structured)
    (error,) = [each for each in found if each["level"] == "error"]
    assert error["source"] == "copy"
    assert f"ValueError: x\n{FORGED}" in error["message"]
    assert {"level": "info", "output": True, "message": "said x"}.items() <= found[1].items()
    assert found[-1]["message"] == " password='***'"
    assert "hunter2" not in text + structured


def test_the_servers_log_has_its_pipelines_entries_but_not_what_they_print(
    publisher, script, start_server
):
    streammill("fn", "register", publisher("return sm.concat(frames)"))
    streammill(
        "job", "add", "report", script("job.sh", "echo error: said; exit 4"), "--every", "1s"
    )
    server = start_server("--log-format", "json")
    await_status("copy", rows=1, rejected=1)
    wait_until(lambda: "ended after" in server.log.read_text(), "the job has run")
    assert server.stop() == 0

    found = entries(server.log.read_text())
    assert levels_of(found, "serving") == levels_of(found, "stopped.") == ["info"]
    assert set(levels_of(found, "of the job report ended")) == {"warning"}
    assert levels_of([each for each in found if each.get("source") == "copy"], "went to") == [
        "warning"
    ]
    assert "said" not in server.log.read_text()

    own = entries(streammill("fn", "logs", "copy", "--log-format", "json").out)
    assert levels_of(own, "went to") == ["warning"]
    assert {(each["level"], each["output"]) for each in own if "forged" in each["message"]} == {
        ("info", True)
    }
    assert " * warning: " in streammill("fn", "logs", "copy").out
    job = entries(streammill("job", "logs", "report", "--run", 1, "--log-format", "json").out)
    assert [(each["source"], each["level"], each["message"]) for each in job] == [
        ("report", "info", "started"),
        ("report", "info", "error: said"),
        ("report", "warning", "exited with code 4"),
    ]
