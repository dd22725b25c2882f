"""Publishers on the real broker and registry."""

import json
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import streammill as sm
from streammill.api import TableFrameSpec, TableFramesSpec, stream_publisher
from streammill.conn.kafka import (
    ConfluentSchemaRegistry,
    KafkaStreamSrc,
    KafkaStreamSrcConn,
    Protobuf,
)
from streammill.tableframe.functions import concat
from support.pipelines import landed, rows_added, running
from support.registry import bare_avro, record
from support.topics import METADATA, Message, wait_until

READING = json.dumps(
    {
        "type": "object",
        "properties": {"n": {"type": "integer"}, "unit": {"type": "string"}},
        "required": ["n"],
    }
)


def numbered(*numbers):
    return [{"n": n} for n in numbers]


@pytest.fixture
def publisher(kafka):
    """Makes a publisher of a function, on a new topic that holds the messages."""

    def make(function, messages, tables="out", mode="append", **source):
        topic = kafka.create(messages)
        source = sm.StreamSource(topic, profile=kafka.url, **source)
        made = stream_publisher(source=source, output_tables=tables, mode=mode)(function)
        made.topic = topic
        return made

    return make


@pytest.mark.parametrize(
    "timing", [{"src_cfg": {"kafka.time_rollover_seconds": 30}}, {"flush_interval_mins": 1}]
)
def test_the_collection_gives_the_connection_namespace_and_group(kafka, client, collection, timing):
    topic = kafka.create([{"n": 1, "unit": "kg"}, {"unit": "no n"}, {"n": 2}])
    collection("lab", f"group_id: {topic}-monitor")

    @stream_publisher(
        source=KafkaStreamSrc(topic=topic, data_format="json", schema=READING, **timing),
        flush_interval_mins=1,
        output_tables=["readings"],
    )
    def readings(batch: TableFramesSpec) -> TableFrameSpec:
        return concat(batch) if batch else None

    with pytest.warns(sm.StreammillWarning, match="reject"):
        status = readings.run(until="end")
    assert (status["rows"], status["rejected"]) == (2, 1)
    assert landed("lab.readings") == [{"n": 1, "unit": "kg"}, {"n": 2, "unit": None}]
    assert landed("lab.readings_rejected", "_sm_offset") == [1]
    (group,) = wait_until(lambda: list(client.groups(topic)["group"]), "the group shows")
    assert group.startswith(f"{topic}-monitor")


def test_among_several_collections_one_must_be_named(kafka, collection):
    source = KafkaStreamSrc(kafka.create(numbered(1)))
    copy = stream_publisher(source=source, output_tables=["t", "other.t"])(lambda b: b * 2)
    with pytest.raises(sm.ArgumentError, match=r"there is none.*collection create"):
        copy.run(until="end")
    collection("east")
    collection("west")
    with pytest.raises(sm.ArgumentError, match=r"any of east, west.*--coll"):
        copy.run(until="end")
    with pytest.raises(sm.ConfigError, match="Did you mean 'west'"):
        copy.run(until="end", collection="wets")
    copy.run(until="end", collection="west")
    assert landed("west.t", "n") == landed("other.t", "n") == [1]


def test_avro_by_the_registry_of_a_saved_connection(kafka, registry):
    topic = kafka.create()
    kafka.send(topic, registry.avro(topic, record(n="long"), numbered(1, 2)))
    KafkaStreamSrcConn(
        servers=kafka.bootstrap,
        group_id="ingest",
        schema_registry=ConfluentSchemaRegistry(url=registry.url),
    ).save("saved")
    source = KafkaStreamSrc(topic, "avro", profile="saved")
    stream_publisher(source=source, output_tables="out")(concat).run(until="end")
    assert landed("default.out") == numbered(1, 2)


PROTO = 'syntax = "proto3"; message Other { string s = 1; } message Reading { int64 n = 1; }'


@pytest.mark.parametrize(
    ("data_format", "schema", "value"),
    [
        ("avro", json.dumps(record(n="long")), bare_avro(record(n="long"), {"n": 7})),
        (Protobuf(message_name="Reading"), PROTO, b"\x08\x07"),
    ],
    ids=["avro", "protobuf"],
)
def test_a_schema_that_is_given(publisher, data_format, schema, value):
    publisher(concat, [value], data_format=data_format, schema=schema).run(until="end")
    assert landed("default.out") == numbered(7)


def test_the_function_is_given_polars_frames_and_nothing_else(publisher):
    calls = []

    def note(*arguments, **keywords):
        calls.append((arguments, keywords))

    publisher(note, numbered(1, 2)).run(until="end")
    [(([frame],), keywords)] = calls
    assert isinstance(frame, pl.DataFrame)
    assert (frame.columns, frame["n"].to_list(), keywords) == ([*METADATA, "n"], [1, 2], {})


def test_passing_frames_through_gives_the_table_that_land_does(publisher, client, iceberg):
    messages = [
        Message({"mixed": 1, "deep": {"mixed": ["a", 2]}, "n": 1}, key="k", headers={"h": "v"}),
        {
            "mixed": "1",
            "deep": {"mixed": [None]},
            "n": 2,
            "tags": {f"t{n}": n for n in range(1500)},
        },
    ]
    copy = publisher(lambda frames: concat(frames).lazy().filter(pl.col("n") > 0), messages)
    copy.run(until="end")
    client.land(copy.topic, "plain", until="end")
    ours, plain = (iceberg.load_table(f"default.{name}") for name in ("out", "plain"))
    assert ours.schema() == plain.schema()
    assert ours.scan().to_arrow().to_pylist() == plain.scan().to_arrow().to_pylist()
    assert landed("default.out", "mixed") == ['"1"', "1"]


def test_text_that_replaces_json_text_is_plain(publisher):
    def describe(frames):
        return concat(frames).with_columns(v=pl.format("was {}", "v"))

    publisher(describe, [{"v": 1}, {"v": [2]}]).run(until="end")
    assert landed("default.out", "v") == ["was 1", "was [2]"]
    assert not sm.table("out").read(frame="arrow").schema.field("v").metadata


def test_each_output_may_be_any_kind_of_frame_or_none(publisher):
    def spread(frames):
        numbers = concat(frames).select("n")
        arrow = pa.table({"n": [n * 10 for n in numbers["n"]]})
        return numbers.lazy(), numbers.to_pandas(), arrow, arrow.to_reader(), None

    tables = ["lazy", "pandas", "arrow", "reader", "nothing"]
    status = publisher(spread, numbered(1, 2), tables).run(until="end")
    found = [landed(f"default.{table}", "n") for table in tables[:-1]]
    assert found == [[1, 2], [1, 2], [10, 20], [10, 20]]
    assert status["rows"] == 8


def test_lists_and_headers_keep_their_types_through_pandas(publisher):
    messages = [Message({"n": 1, "tags": ["a", "b"]}, headers={"h": "1", "i": "2"}), {"n": 2}]
    publisher(lambda frames: concat(frames).to_pandas(), messages).run(until="end")
    assert landed("default.out", "n", "tags", "_sm_headers") == [
        (1, ["a", "b"], [("h", "1"), ("i", "2")]),
        (2, None, []),
    ]


def test_a_batch_of_many_pages_keeps_its_order_and_its_json_text(publisher):
    messages = [{"n": n, "v": [n, "a"] if n % 2 else None} for n in range(20_000)]
    publisher(lambda frames: concat(frames).filter(pl.col("n") > 0), messages).run(until="end")
    rows = sm.table("out").read(frame="arrow")
    assert rows["n"].to_pylist() == list(range(1, 20_000))
    assert rows["v"][-1].as_py() == ["19999", '"a"']
    assert rows.schema.field("v").type.value_field.metadata


def test_a_schema_gives_its_columns_even_where_no_message_does(publisher):
    def units(frames):
        return concat(frames).select("n", pl.col("unit").str.to_uppercase())

    publisher(units, numbered(1), schema=READING).run(until="end")
    assert landed("default.out") == [{"n": 1, "unit": None}]


@pytest.mark.filterwarnings("ignore::streammill.StreammillWarning")
@pytest.mark.parametrize(
    ("result", "keywords", "complaint"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), {}, "two columns named 'a'"),
        (pl.DataFrame({"a": [None]}), {}, "only nulls, which show no type"),
        (pl.DataFrame({"a": [1]}), {"max_age": "1d"}, "rows have no value for '_sm_timestamp'"),
        (pl.DataFrame({"day": [1]}), {"partition_by": "dya"}, "rows have no value for 'dya'"),
    ],
)
def test_rows_that_make_no_table_stop_it_and_lose_nothing(kafka, result, keywords, complaint):
    source = sm.StreamSource(kafka.create(numbered(1)), profile=kafka.url)
    with pytest.raises(sm.StreammillError, match=complaint):
        stream_publisher(source=source, output_tables="out", **keywords)(lambda _: result).run(
            until="end"
        )
    stream_publisher(source=source, output_tables="out")(concat).run(until="end")
    assert landed("default.out", "n") == [1]


def test_a_dict_names_its_outputs(kafka, publisher):
    def split(frames):
        groups = concat(frames).group_by(pl.col("n") % 2)
        return {("even", "odd")[remainder]: rows for (remainder,), rows in groups}

    made = publisher(split, numbered(1, 3), ["even", "odd"])
    made.run(until="end")
    kafka.send(made.topic, numbered(4, 5))
    made.run(until="end")
    assert (landed("default.even", "n"), landed("default.odd", "n")) == ([4], [1, 3, 5])


def test_a_new_output_starts_at_its_siblings_and_one_that_is_behind_catches_up(kafka):
    topic = kafka.create()
    source = sm.StreamSource(topic, profile=kafka.url)

    def publish(number, *tables):
        kafka.send(topic, numbered(number))
        copies = stream_publisher(source=source, output_tables=tables)
        copies(lambda frames: [concat(frames)] * len(tables)).run(until="end")

    publish(1, "old")
    publish(2, "old", "new")
    publish(3, "old")
    publish(4, "old", "new")
    assert (landed("default.old", "n"), landed("default.new", "n")) == ([1, 2, 3, 4], [2, 3, 4])


def test_none_moves_only_the_position(kafka, publisher):
    seen = []

    def large(frames):
        seen.extend(frames[0]["n"])
        return frames[0] if frames[0]["n"].max() > 9 else None

    made = publisher(large, numbered(1))
    assert made.run(until="end")["rows"] == 0
    assert sm.table("out").read().empty
    kafka.send(made.topic, numbered(10))
    made.run(until="end")
    assert (seen, landed("default.out", "n")) == ([1, 10], [10])


def test_replace_makes_each_version_just_its_batch(publisher):
    def total(frames):
        return concat(frames).select(pl.col("n").sum())

    publisher(total, numbered(1, 2, 3, 4), mode="replace", rollover_messages=2).run(until="end")
    assert landed("default.out", "n") == [7]
    assert rows_added("default.out") == [1, 1]


def test_the_count_ends_a_batch_before_the_time_does(publisher):
    limits = {"kafka.messages_rollover": 2, "kafka.time_rollover_seconds": 3600}
    made = publisher(concat, numbered(*range(5)), src_cfg=limits, rollover_messages=4)
    made.run(until="end")
    assert rows_added("default.out") == [2, 2, 1]


def test_the_size_ends_a_batch(publisher):
    messages = [{"n": n, "padding": "x" * 6000} for n in range(5)]
    publisher(concat, messages, src_cfg={"kafka.size_rollover_mb": 0.01}).run(until="end")
    assert rows_added("default.out") == [2, 2, 1]


@pytest.mark.parametrize(("minutes", "seconds"), [(60, 0.05), (0.001, 3600)])
def test_the_earlier_time_ends_a_batch(kafka, minutes, seconds):
    topic = kafka.create(numbered(1))
    limits = {"kafka.time_rollover_seconds": seconds}
    source = KafkaStreamSrc(topic, src_cfg=limits, profile=kafka.url)
    made = stream_publisher(source=source, flush_interval_mins=minutes, output_tables="out")(concat)
    with running(made.run) as until:
        until(lambda: landed("default.out", "n") == [1])
        kafka.send(topic, numbered(2))
        until(lambda: landed("default.out", "n") == [1, 2])
    assert rows_added("default.out") == [1, 1]


@pytest.mark.filterwarnings("ignore::streammill.StreammillWarning")
def test_a_function_that_fails_and_then_works_lands_each_row_once(publisher):
    failures = [lambda: sys.exit(0)]

    def flaky(frames):
        if failures:
            failures.pop()()
        return concat(frames)

    publisher(flaky, numbered(1, 2)).run(until="end")
    assert (failures, landed("default.out", "n")) == ([], [1, 2])


@pytest.mark.filterwarnings("ignore::streammill.StreammillWarning")
def test_three_failures_stop_it_with_the_users_traceback_and_no_commit(publisher):
    calls = []

    def divide(frames):
        calls.append(1)
        return {"password": "hunter2", "ratio": 1 / 0}

    with pytest.raises(sm.PipelineError) as caught:
        publisher(divide, numbered(1)).run(until="end")
    message = str(caught.value)
    assert f'File "{__file__}"' in message
    assert "ZeroDivisionError: division by zero" in message
    assert "/_publishers.py" not in message
    assert "hunter2" not in message
    assert (len(calls), landed("default.out") or None) == (3, None)
