"""`client.watch` on a real broker. The conformance suite runs it on the others."""

import datetime as dt
import json
import os
import threading

import nbclient
import nbformat
import pandas as pd
import polars as pl
import pytest

import streammill as sm
from support.codecs import record, to_avro
from support.network import run_python
from support.topics import wait_until
from support.watching import await_rows, children_of, first

ORDER = record(region="string", amount="long")
ORDERS = [{"region": "eu", "amount": 2}, {"region": "eu", "amount": 3}]


@pytest.fixture
def topic(kafka):
    """Its one message fixes the columns, and is in no window."""
    return kafka.create([{"region": "old", "amount": 1}])


def total(topic):
    return f'select sum(amount) as total from "{topic}"'


def test_a_tick_has_rows_and_the_facts_behind_them(kafka, client, topic):
    before = dt.datetime.now(dt.UTC) - dt.timedelta(milliseconds=1)
    with client.watch(f'select region, _received_at, _sample_weight from "{topic}"') as watch:
        assert list(watch.poll().rows) == ["region", "_received_at", "_sample_weight"]
        kafka.send(topic, [{"region": "<b>eu</b>"}])
        tick = first(watch, lambda tick: len(tick.rows))

    assert isinstance(tick.rows, pd.DataFrame)
    assert before <= tick.rows["_received_at"][0] <= dt.datetime.now(dt.UTC)
    assert tick.rows["_sample_weight"].tolist() == [1]
    assert before <= dt.datetime.fromisoformat(tick.window["from"]) <= tick.at
    assert (tick.sample_rate, tick.parse_failures, tick.notices) == (1, 0, [])
    assert [stream["topic"] for stream in tick.streams] == [topic]
    for shown in (repr(tick), tick._repr_html_()):
        assert all(word in shown for word in ("running", "window", "not sampled", "0 gaps", "lag"))
    assert "<b>eu" not in tick._repr_html_()


def test_joins_two_topics(kafka, client, topic):
    regions = kafka.create([{"region": "old", "name": "Old"}])
    sql = f'select name, sum(amount) from "{topic}" join "{regions}" using (region) group by 1'
    with client.watch(sql, frame="polars") as watch:
        kafka.send(topic, ORDERS)
        kafka.send(regions, [{"region": "eu", "name": "Europe"}])
        tick = first(watch, lambda tick: tick.rows.rows() == [("Europe", 5)])
    assert isinstance(tick.rows, pl.DataFrame)
    assert len(tick.streams) == 2


@pytest.mark.parametrize("kind", ["avro", "protobuf", "registered avro"])
def test_typed_formats(kafka, typed, registry, protoc, tmp_path, kind):
    topic, options = kafka.create(), {}
    if kind == "avro":
        payloads, options = [to_avro(ORDER, order) for order in ORDERS], {"schema": ORDER}
    elif kind == "protobuf":
        made = protoc('syntax = "proto3"; message M { string region = 1; int64 amount = 2; }')
        payloads = [made(**order).SerializeToString() for order in ORDERS]
        options = {"schema": tmp_path / "main.proto"}
    else:
        payloads = registry.avro(topic, ORDER, ORDERS)

    with typed.watch(total(topic), frame="arrow", **options) as watch:
        kafka.send(topic, payloads)
        assert await_rows(watch, [{"total": 5}]).parse_failures == 0


@pytest.mark.parametrize(("format", "value"), [("text", '{"a": 1}'), ("bytes", b"\xff\x00")])
def test_plain_formats(kafka, client, format, value):
    topic = kafka.create()
    with client.watch(f'select _sm_value from "{topic}"', format=format, frame="arrow") as watch:
        kafka.send(topic, [value])
        assert await_rows(watch, [{"_sm_value": value}]).notices == []


def test_a_misfit_and_a_broken_message_are_counted_and_warned_of_once(kafka, client, topic):
    with client.watch(total(topic), frame="arrow") as watch:
        kafka.send(topic, [{"amount": "n/a"}, "{broken", *ORDERS])
        with pytest.warns(sm.StreammillWarning, match="did not fit"):
            tick = await_rows(watch, [{"total": 5}])
        assert (tick.misfits, tick.parse_failures) == (1, 1)
        assert next(iter(watch)).notices == tick.notices


def test_sampling_is_disclosed(kafka, client, topic):
    def sampled(tick):
        kafka.send(topic, ORDERS * 200)
        return tick.sampled

    with client.watch(total(topic), budget=2400) as watch:
        with pytest.warns(sm.StreammillWarning, match="is sampled"):
            tick = first(watch, sampled)
        assert tick.sample_rate < 1
        assert "SAMPLED" in repr(tick)


def test_a_long_result_is_cut_and_says_so(client, topic):
    sql = f'from range(5) where not exists (from "{topic}")'
    with client.watch(sql, max_rows=3) as watch, pytest.warns(sm.StreammillWarning, match="cut at"):
        tick = watch.poll()
    assert (len(tick.rows), tick.truncated) == (3, True)


def test_mistakes_raise_at_once(client, topic):
    with pytest.raises(sm.QueryError, match=r'(?s)"amount".*\(line 2, column 3\)'):
        client.watch(f'select\n  amont from "{topic}"')
    with pytest.raises(sm.QueryError, match="exactly one SELECT"):
        client.watch(f'delete from "{topic}"')
    with pytest.raises(sm.QueryError, match="names no topic"):
        client.watch("select 1")
    with pytest.raises(sm.TopicNotFoundError, match=f"Did you mean '{topic}'"):
        client.watch(total(topic + "x"))
    with pytest.raises(sm.LimitError, match="64 MiB of memory"):
        client.watch(f'select len(range(400000000 + count(*))) from "{topic}"', max_memory="64MiB")
    for wrong in ({"budget": 0}, {"max_rows": 0}, {"max_bytes": "much"}, {"frame": "excel"}):
        with pytest.raises(sm.ArgumentError):
            client.watch(total(topic), **wrong)


def test_closing_ends_its_process_and_a_loop_in_another_thread(client, topic):
    before = set(children_of(os.getpid()))
    watch = client.watch(total(topic))
    assert set(children_of(os.getpid())) - before
    loop = threading.Thread(target=list, args=[watch])
    loop.start()

    watch.close()

    loop.join()
    wait_until(lambda: set(children_of(os.getpid())) <= before, "the child has gone")
    with pytest.raises(sm.ArgumentError, match="closed"):
        watch.poll()


def test_a_fork_leaves_the_parents_window_whole(kafka, topic):
    source = """
import os
client = sm.stream(sys.argv[1])
watch = client.watch(sys.argv[3], frame="arrow")
import pyarrow
client.write(pyarrow.table({"amount": [7]}), sys.argv[2])
next(tick for tick in watch if tick.rows["total"][0].as_py())
if (pid := os.fork()) == 0:
    watch.close()
    os._exit(0)
os.waitpid(pid, 0)
print(next(iter(watch)).rows["total"][0])
"""
    quiet = "import warnings; warnings.simplefilter('ignore', DeprecationWarning)"
    assert run_python(quiet + source, kafka.url, topic, total(topic)) == "7"


def test_a_notebooks_output_updates_in_place_while_other_cells_run(kafka, topic):
    cells = [
        f"import streammill as sm, pyarrow, time\nclient = sm.stream({kafka.url!r})",
        f"watch = client.watch({total(topic)!r}, frame='polars')\nwatch",
        f"""
client.write(pyarrow.table({{"amount": [987]}}), {topic!r})
(output,) = sm._live._outputs.values()
while not output._tick.rows["total"][0]:
    time.sleep(0.05)
watch.close()
output.join()""",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))

    nbclient.NotebookClient(notebook, timeout=100, kernel_name="python3").execute()

    (shown,) = notebook.cells[1].outputs
    for text in (shown.data["text/html"], shown.data["text/plain"]):
        assert all(word in text for word in ("987", "not sampled", "Stopped.")), json.dumps(shown)
    assert notebook.cells[2].outputs == []
