"""The process that describes and runs a file of pipelines, and the examples."""

import contextlib
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import streammill as sm
from support.pipelines import landed
from support.shell import streammill
from support.topics import T0, Message, wait_until

EXAMPLES = Path(__file__).parents[3] / "examples"
RUNNER = [sys.executable, "-P", "-m", "streammill._run"]


def runner(*words, expect=0):
    command = [*RUNNER, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == expect, done.stderr
    return done


@contextlib.contextmanager
def started(*words):
    command = [*RUNNER, *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def two_pipelines(folder, kafka, topic, body="return sm.concat(frames)", seconds=3600):
    file = folder / "flows.py"
    file.write_text(f"""
import streammill as sm

source = sm.StreamSource({topic!r}, profile={kafka.url!r}, rollover_seconds={seconds})

@sm.stream_publisher(source=source, output_tables=["copies"])
def copy(frames):
    {body}

@sm.source(source)
@dataset
class Number:
    n: Field[int] = field()

if __name__ == "__main__":
    copy.run()
""")
    return file


def test_describe_lists_the_pipelines_and_the_files_that_they_need(tmp_path, home):
    files = {
        "main.py": """
import os, pathlib, json
import streammill as sm
from shared.made import make, Imported

print("noise"); os.system("echo more noise")
here = pathlib.Path(__file__).parent
(here / "limits.txt").read_text(), (here / ".env").read_text()
(here / "log.txt").write_text("")
first = make("a", schema="order.proto")
second = alias = make("b", profile="prod")

def lazily():
    from shared import later
""",
        "shared/made.py": """
import streammill as sm

def make(name, schema=None, profile=None):
    source = sm.StreamSource(name, schema=schema, profile=profile)
    return sm.stream_publisher(source=source, output_tables=[name, "gold.x"])(sm.concat)

@sm.source(sm.KafkaSource("c"))
@sm.dataset
class Imported:
    n: int
""",
        "shared/order.proto": 'syntax = "proto3"; import "part.proto"; message O { P p = 1; }',
        "shared/part.proto": 'syntax = "proto3"; message P { int32 n = 1; }',
        "shared/later.py": "from . import latest",
        "shared/latest.py": "",
        "limits.txt": "",
    }
    (tmp_path / "shared").mkdir()
    for name, text in (files | {".env": "", "unused.py": ""}).items():
        (tmp_path / name).write_text(text)
    done = runner("describe", tmp_path / "main.py", "--coll", "lab")
    found = json.loads(done.stdout)
    assert [tuple(each.values()) for each in found["pipelines"]] == [
        ("Imported", "dataset", "c", ["lab.imported"], False),
        ("first", "publisher", "a", ["lab.a", "gold.x"], True),
        ("second", "publisher", "b", ["lab.b", "gold.x"], False),
    ]
    assert found["files"][0] == str(tmp_path / "main.py")
    assert set(found["files"]) == {str(tmp_path / name) for name in files}
    assert (found["python"], home.exists()) == (sys.executable, False)
    assert "more noise" in done.stderr


PUBLISHER = "sm.stream_publisher(source=sm.StreamSource('t', profile='kafka://127.0.0.1:1'), "
PUBLISHER += "output_tables='t')(sm.concat)"


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("def broken(:", "SyntaxError"),
        ("sm.KafkaSource('t', sasl_password='hunter2', every='1m')", 'bad.py", line 2'),
        ("x = 1", "defines no pipeline"),
        ("raise SystemExit", "SystemExit"),
        (f"{PUBLISHER}.run()", "__main__"),
        (f"a = {PUBLISHER}\nb = {PUBLISHER}", "a and b both land t in default.t"),
    ],
)
def test_a_file_that_needs_mending_exits_with_3_and_says_why(tmp_path, code, complaint):
    file, status = tmp_path / "bad.py", tmp_path / "status.json"
    file.write_text(f"import streammill as sm\n{code}")
    done = runner("run", file, "--status-file", status, expect=3)
    assert complaint in done.stderr
    assert complaint in json.loads(status.read_text())["error"]
    assert "hunter2" not in done.stderr + status.read_text()


def test_it_runs_all_of_a_file_or_one_by_name_to_the_end(kafka, tmp_path):
    file = two_pipelines(tmp_path, kafka, kafka.create([{"n": 1}]))
    assert "Did you mean copy?" in runner("run", file, "--name", "cop", expect=3).stderr
    status = tmp_path / "status.json"
    runner("run", file, "--name", "Number", "--until", "end", "--status-file", status)
    assert (landed("default.number", "n"), landed("default.copies")) == ([1], None)
    assert set(json.loads(status.read_text())) == set(sm.LandStatus.__annotations__)
    done = runner("run", file, "--until", "end", "--rebuild", "--on-gap", "skip")
    assert [line.split(":")[0] for line in done.stdout.splitlines()] == ["copy", "Number"]
    assert landed("default.number", "n") == landed("default.copies", "n") == [1]


def test_the_command_says_where_to_start_and_how_many_rejects_to_bear(kafka, tmp_path):
    old, bad = Message({"n": 1}, timestamp=T0), [Message("{", timestamp=T0 + 1)] * 1000
    topic = kafka.create([old, *bad, {"n": 2}], config={"retention.ms": "-1"})
    words = ["run", f"{two_pipelines(tmp_path, kafka, topic)}::Number", "--until", "end"]
    words += ["--since", T0 + 1]
    assert "--max-reject-share 1" in streammill(*words, expect=3).err
    done = streammill(*words, "--max-reject-share", 1)
    assert landed("default.number", "n") == [2]
    # Whoever keeps the log adds the time.
    assert [line.split(": ")[1] for line in done.err.splitlines()] == ["Number", "Number"]


def test_a_function_that_is_killed_gets_its_batch_again(kafka, tmp_path):
    topic = kafka.create([{"n": 1}, {"n": 2}])
    words = ["--name", "copy", "--until", "end"]
    dies = two_pipelines(tmp_path, kafka, topic, "import os; os.kill(os.getpid(), 9)")
    runner("run", dies, *words, expect=-9)
    runner("run", two_pipelines(tmp_path, kafka, topic), *words)
    assert landed("default.copies", "n") == [1, 2]


def test_sigterm_commits_what_every_pipeline_has_staged(kafka, tmp_path):
    file = two_pipelines(tmp_path, kafka, kafka.create([{"n": 1}, {"n": 2}]))
    status = tmp_path / "status.json"

    def all_have(name):
        known = json.loads(status.read_text()).get("pipelines") if status.exists() else None
        return known and all(each.get(name) for each in known.values())

    with started("run", file, "--status-file", status) as process:
        wait_until(lambda: all_have("lag_ms"), "both have staged messages")
        assert not landed("default.copies")
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0
    assert all_have("commits")
    assert landed("default.number", "n") == landed("default.copies", "n") == [1, 2]


@pytest.mark.parametrize(("number", "exit_code"), [(signal.SIGTERM, 143), (signal.SIGINT, 130)])
def test_a_run_that_is_cut_short_of_its_end_says_so(kafka, tmp_path, number, exit_code):
    body = f"import os; os.kill(os.getpid(), {number}); return frames[0]"
    file = two_pipelines(tmp_path, kafka, kafka.create([{"n": 1}]), body)
    # A shell's background job starts with SIGINT ignored.
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    file.write_text(listen + file.read_text())
    runner("run", file, "--name", "copy", "--until", "end", expect=exit_code)
    assert landed("default.copies", "n") == [1]


def test_a_function_that_keeps_failing_ends_the_run_with_its_traceback(kafka, tmp_path):
    topic = kafka.create([{"n": 1}])
    file = two_pipelines(tmp_path, kafka, topic, "raise KeyError('sku')", seconds=0.05)
    status = tmp_path / "status.json"
    done = runner("run", file, "--status-file", status, expect=3)
    for text in (done.stderr, json.loads(status.read_text())["error"]):
        assert "KeyError: 'sku'" in text
        assert 'flows.py", line 8, in copy' in text
    assert (landed("default.number", "n"), landed("default.copies") or None) == ([1], None)


def test_any_other_failure_exits_with_1(kafka, tmp_path):
    file = two_pipelines(tmp_path, kafka, "no-such-topic")
    done = runner("run", file, "--until", "end", expect=1)
    assert "no-such-topic" in done.stderr
    assert done.stdout.splitlines()[0] == "copy: stopped by an error, 0 landed"


def test_the_examples(kafka, tmp_path, collection, kafka_variables):
    orders = [{"id": 1, "region": "EU", "amount": 250}, {"id": 2, "region": "EU", "amount": 5.5}]
    users = [Message({"id": 7, "plan": plan, "updated": T0}, key="7") for plan in ("free", "pro")]
    collection("shop")
    kafka_variables(brokers=kafka.bootstrap)
    for example, topic, messages in (("publisher", "orders", orders), ("dataset", "users", users)):
        text = (EXAMPLES / f"{example}.py").read_text()
        assert text.count(f'topic="{topic}"') == 1
        file = tmp_path / f"{example}.py"
        file.write_text(text.replace(f'topic="{topic}"', f'topic="{kafka.create(messages)}"'))
        runner("run", file, "--until", "end")
    assert landed("shop.large_orders", "id") == [1]
    assert landed("shop.region_totals", "region", "amount") == [("EU", 255.5)]
    assert sm.table("user").get(7)["plan"] == "pro"
