"""`streammill watch`, in a pipe and on a terminal."""

import json
import os
import signal
from pathlib import Path

import pytest

from support.codecs import record, to_avro
from support.serving import is_alive
from support.shell import on_terminal, streammill
from support.topics import Cluster, wait_until
from support.watching import children_of, first, watching

FACTS = {"at", "state", "window", "sampled", "sample_rate", "gaps", "lag", "parse_failures"}


@pytest.fixture
def topic(kafka):
    return kafka.create([{"word": "old", "amount": 1}])


def count(topic):
    return f'select count(*) as n from "{topic}"'


def test_each_line_is_one_tick(kafka, topic):
    done = streammill("watch", kafka.url, count(topic), "--for", "1s", "--output", "jsonl")

    lines = [json.loads(line) for line in done.out.splitlines()]
    assert 1 <= len(lines) <= 2
    assert all(line["rows"] == [{"n": 0}] and line.keys() >= FACTS for line in lines)
    assert done.err == ""


def test_rows_keep_their_text_and_never_reach_the_disk(kafka, topic, tmp_path):
    word = 'marker-7f3a\n"é"'
    folders = {"STREAMMILL_HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}
    sql = f'select word from "{topic}" order by 1'
    with watching(kafka.url, sql, env=os.environ | folders, cwd=tmp_path) as command:
        assert next(command.ticks)["rows"] == []
        kafka.send(topic, [{"word": word}] * 2)
        first(command.ticks, lambda line: line["rows"] == [{"word": word}] * 2)

        for pid in (command.pid, *children_of(command.pid)):
            assert Path(f"/proc/{pid}/coredump_filter").read_text() == "00000000\n"
        files = [file for file in tmp_path.rglob("*") if file.is_file()]
        assert not [file for file in files if b"marker-7f3a" in file.read_bytes()]


def test_a_schema_decodes_the_topic(kafka, tmp_path):
    topic, schema = kafka.create(), record(amount="long")
    (tmp_path / "order.avsc").write_text(json.dumps(schema))
    sql = f'select amount from "{topic}"'
    with watching(kafka.url, sql, "--schema", tmp_path / "order.avsc") as command:
        assert next(command.ticks)["rows"] == []
        kafka.send(topic, [to_avro(schema, {"amount": 4})])
        first(command.ticks, lambda line: line["rows"] == [{"amount": 4}])


def test_a_terminal_is_redrawn_with_what_fits(kafka, topic):
    sql = f"select range as n, chr(27) || '[31m' as word from range(100), ({count(topic)})"

    shown = on_terminal("watch", kafka.url, sql, "--for", "1s")

    screens = shown.split("\x1b[H")[1:]
    assert screens
    for screen in screens:
        assert screen.count("\n") < 24
        assert all(word in screen for word in ("running", "not sampled", "No room for"))
    assert "\x1b[31m" not in shown


def test_mistakes_are_refused(kafka, topic):
    def refusal(*words, expect=2):
        done = streammill("watch", kafka.url, *words, expect=expect)
        assert done.out == ""
        return done.err

    assert "(line 1, column 8)" in refusal(f'select amont from "{topic}"')
    assert "table or jsonl" in refusal(count(topic), "--output", "csv")
    assert "1 or more" in refusal(count(topic), "--budget", "0")
    assert "Did you mean" in refusal(count(topic + "x"), expect=1)


def test_ctrl_c_and_a_closed_pipe_end_it_quietly(kafka, topic):
    with watching(kafka.url, count(topic)) as stopped, watching(kafka.url, count(topic)) as cut:
        next(stopped.ticks), next(cut.ticks)
        stopped.send_signal(signal.SIGINT)
        cut.stdout.close()

        assert (stopped.wait(), stopped.stderr.read()) == (130, b"")
        assert (cut.wait(), cut.stderr.read()) == (0, b"")


def test_a_busy_child_does_not_outlive_a_parent_that_is_killed(kafka, topic):
    # It ends while the window is empty, and never once there is a row.
    sql = f'with recursive r as (select 1 from "{topic}" union all from r) select count(*) from r'
    with watching(kafka.url, sql, "--timeout", "100s") as command:
        next(command.ticks)
        (child,) = children_of(command.pid)
        stat = Path(f"/proc/{child}/stat")

        def cpu_ticks():
            return int(stat.read_text().rpartition(")")[2].split()[11])

        idle = cpu_ticks()
        kafka.send(topic, [{"amount": 1}])
        wait_until(lambda: cpu_ticks() > idle + 20, "the query is under way")

        command.kill()

    wait_until(lambda: not is_alive(child), "the child has gone")


def test_an_outage_is_a_gap(private_kafka):
    server = private_kafka()
    cluster = Cluster(server.bootstrap)
    topic = cluster.create([{"amount": 1}])
    with watching(cluster.url, count(topic)) as command:
        next(command.ticks)

        server.kill()

        line = first(command.ticks, lambda line: line["gaps"])
    assert (line["consuming"], line["gaps"][0]["kind"]) == (False, "outage")
    assert "has a gap" in line["notices"][0]
