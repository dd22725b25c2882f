"""Frames become tables that hold exactly their values, for us and for pyiceberg."""

import datetime as dt
import uuid
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import streammill as sm
from support.topics import T0, Message

NOON = dt.datetime(2026, 1, 1, 12, tzinfo=dt.UTC)


def write(name="t", mode="append", **columns):
    return sm.write_table(pa.table(columns), name, mode)


def rows(name="t", **options):
    return sm.table(name).read(frame="arrow", **options).to_pylist()


def types(name="t"):
    return {column["name"]: column["type"] for column in sm.table(name).describe()["columns"]}


def test_every_kind_of_column_keeps_its_values(iceberg):
    frame = pa.table(
        {
            "small": pa.array([-1, None], pa.int8()),
            "huge": pa.array([2**64 - 1, None], pa.uint64()),
            "half": pa.array([1.5, None], pa.float16()),
            "money": pa.array([Decimal("1.50"), None], pa.decimal32(5, 2)),
            "view": pa.array(["é" * 20, None], pa.string_view()),
            "coded": pa.array(["a", None]).dictionary_encode(),
            "bytes": pa.array([b"\xff", None], pa.large_binary()),
            "id": pa.array([uuid.UUID(int=7).bytes, None], pa.uuid()),
            "at": pa.array([NOON, None], pa.timestamp("ns", "Asia/Tokyo")),
            "local": pa.array([NOON.replace(tzinfo=None), None], pa.timestamp("s")),
            "day": pa.array([NOON.date(), None], pa.date64()),
            "clock": pa.array([dt.time(1, 2), None], pa.time32("s")),
            "vector": pa.array([[1, 2], None], pa.list_(pa.float32(), 2)),
            "deep": pa.array([{"tags": [{"n": 1}, None]}, None]),
            "map": pa.array([[(1, "a")], None], pa.map_(pa.int16(), pa.large_string())),
        }
    )
    written = sm.write_table(frame, "a.b.kinds")
    assert written == {"table": "a.b.kinds", "rows_written": 2, "version": 1}
    assert rows("a.b.kinds") == frame.to_pylist()
    assert iceberg.load_table("a.b.kinds").scan().to_arrow().to_pylist() == frame.to_pylist()
    before = sm.table("a.b.kinds").schema
    for kind in ("pandas", "polars", "arrow"):
        sm.write_table(sm.table("a.b.kinds").read(version=1, frame=kind), "a.b.kinds")
    assert rows("a.b.kinds") == frame.to_pylist() * 4
    assert sm.table("a.b.kinds").schema == before
    found = sm.sql(f"select count(*) n from a.b.kinds where id = '{uuid.UUID(int=7)}'")
    assert found["n"][0] == 4


def test_pandas_objects_categories_and_indexes():
    frame = pd.DataFrame(
        {
            "kind": pd.Categorical(["a", "b"]),
            "who": [{"name": "x"}, {"name": "y"}],
            "mixed": [1, "one"],
            "took": pd.to_timedelta([1.5, None], unit="s"),
        },
        index=pd.Index([7, 8], name="id"),
    )
    sm.write_arrowdelta(frame, "t")
    first, second = rows()
    assert dt.timedelta(seconds=1.5) == pd.Timedelta(first.pop("took"))
    assert first == {"id": 7, "kind": "a", "who": {"name": "x"}, "mixed": "1"}
    assert (second["mixed"], second["took"]) == ('"one"', None)


@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow"])
def test_what_a_read_gives_comes_back_the_same(client, kafka, kind):
    topic = kafka.create(
        [
            Message({"v": 1, "later": None}, key="k", headers=[("h", "1")], timestamp=T0),
            Message({"v": "a", "o": {"l": [1]}}, timestamp=T0 + 1),
        ]
    )
    with pytest.warns(sm.StreammillWarning, match="no column for 'later'"):
        sm.write_table(client.read(topic, offset="earliest", frame=kind), "bronze.orders")
    kafka.send(topic, [Message({"v": [], "later": 5}, timestamp=T0 + 2)])
    sm.write_table(client.read(topic, limit=1, frame=kind), "bronze.orders")
    assert rows("bronze.orders") == client.read(topic, offset="earliest", frame="arrow").to_pylist()
    assert types("bronze.orders")["_sm_headers"] == "map<string, string>"


@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow"])
def test_empty_lists_and_objects_wait_for_a_type(client, kafka, kind):
    empty = {"tags": [], "meta": {}, "o": {"n": 1, "l": []}, "items": [{"n": 1, "l": []}]}
    full = {"tags": ["a"], "meta": {"n": 1}, "o": {"n": 2, "l": [1]}, "items": [{"n": 2, "l": [1]}]}
    topic = kafka.create([Message(empty, timestamp=T0)])
    left_out = r"no column for a field within 'items', 'meta', 'o\.l', 'tags', as"
    with pytest.warns(sm.StreammillWarning, match=left_out):
        sm.write_table(client.read(topic, frame=kind), "t")
    for later, value in enumerate([full, empty], 1):
        kafka.send(topic, [Message(value, timestamp=T0 + later)])
        sm.write_table(client.read(topic, limit=1, frame=kind), "t")
    assert rows(columns=list(full)) == [
        {"tags": None, "meta": None, "o": {"n": 1, "l": None}, "items": [{"n": 1, "l": None}]},
        full,
        empty | {"meta": {"n": None}},
    ]


def test_partitions_that_are_too_fine_are_pointed_out():
    with pytest.warns(sm.StreammillWarning, match="500 rows into 500 files"):
        sm.write_table(pa.table({"n": range(500)}), "t", partition_by="n")


def test_columns_are_added_and_widened_at_any_depth(iceberg):
    write(n=pa.array([1], pa.int32()), amount=[450], o=[{"l": [{"x": 1}]}])
    write(n=[2**40], amount=[118.5], o=[{"l": [{"x": 0.5, "y": "new"}]}], extra=[True])
    assert types() == {
        "n": "long",
        "amount": "double",
        "o": "struct<l: list<struct<x: double, y: string>>>",
        "extra": "boolean",
    }
    assert sm.sql("select sum(amount) total from t")["total"][0] == 568.5
    theirs = iceberg.load_table("default.t").scan().to_arrow()
    assert theirs.sort_by("n").to_pylist() == sorted(rows(), key=lambda row: row["n"])


@pytest.mark.parametrize(
    ("columns", "complaint"),
    [
        ({"n": [0.5, 1.0], "s": [None, 7]}, r"row 1, 's' is 7, .* type string\. Cast"),
        ({"n": [0.5], "at": pa.array([1], pa.timestamp("ns"))}, "row 0, 'at' .*000000001"),
        ({"s": [[]]}, r"'s' is \[\], but its column is of type string"),
        ({"l": pa.array([[[("k", 1)]]], pa.list_(pa.map_(pa.utf8(), pa.int8())))}, "map's keys"),
        ({"N": [1]}, "has 'N' where the table has 'n'"),
        ({"big": [0.5]}, "fractions in 'big'"),
    ],
)
def test_a_misfit_is_named_and_nothing_is_written(home, columns, complaint):
    write(n=[1], s=["a"], big=[2**53 + 1], l=[[{"x": 1}]])
    files = set(home.rglob("*.parquet"))
    with pytest.raises(sm.ArgumentError, match=complaint):
        write(**columns)
    assert len(sm.table("t").versions()) == 1
    assert set(home.rglob("*.parquet")) == files


def test_a_refused_frame_makes_no_table():
    with pytest.raises(sm.ArgumentError, match="row 140000"):
        write(at=pa.array([0] * 140_000 + [1], pa.timestamp("ns")))
    with pytest.raises(sm.ArgumentError, match="two columns named 'a'"):
        sm.write_table(pa.table([[1], [2]], names=["a", "a"]), "t")
    with pytest.raises(sm.ArgumentError, match="nope"):
        sm.write_table(pa.table({"a": [1]}), "t", partition_by="nope")
    with pytest.raises(sm.ArgumentError, match="Spark cannot read"):
        sm.write_table(pa.table({"a": pa.array([b"ab"], pa.binary(2))}), "t", partition_by="a")
    with pytest.raises(sm.ArgumentError, match="mode is 'replace'"):
        write(mode="replace", a=[1])
    assert sm.tables() == []


def test_names_that_differ_in_case_keep_their_columns():
    write(id=[1], ID=[2])
    write(ID=[3])
    sm.write_table(sm.table("t").read(limit=1), "t")
    assert rows() == [{"id": 1, "ID_1": 2}, {"id": None, "ID_1": 3}, {"id": 1, "ID_1": 2}]


def test_overwrite_replaces_rows_and_columns_in_one_version(iceberg):
    first = pa.table({"region": ["eu"], "gone": [1], "kept": [0.5], "changed": [1]})
    sm.write_table(first, "t", partition_by="region")
    write(mode="overwrite", changed=["x"], kept=[2], new=[True])
    expected = [{"changed": "x", "kept": 2.0, "new": True, "region": None}]
    assert rows() == iceberg.load_table("default.t").scan().to_arrow().to_pylist() == expected
    assert list(types()) == ["changed", "kept", "new", "region"]
    assert rows(version=1) == first.to_pylist()
    with pytest.raises(sm.ArgumentError, match="'region' is 1"):
        write(mode="overwrite", region=[1])
    with pytest.raises(sm.ArgumentError, match="partitioned by region"):
        sm.write_table(first, "t", "overwrite", partition_by="kept")
    assert len(sm.table("t").versions()) == 2


def test_empty_frames():
    with pytest.warns(sm.StreammillWarning, match="no table was made"):
        sm.write_table(pd.DataFrame(), "t")
    empty = pl.DataFrame(schema={"n": pl.Int64})
    assert sm.write_table(empty, "t")["version"] is None
    assert list(sm.table("t").read().columns) == ["n"]
    assert sm.sql("select count(*) n from t")["n"][0] == 0
    write(n=[1])
    assert sm.write_table(empty, "t")["version"] is None
    sm.write_table(pd.DataFrame(), "t", "overwrite")
    assert (rows(), types()) == ([], {"n": "long"})


def test_appends_to_a_table_that_pyiceberg_made(iceberg):
    iceberg.create_namespace("theirs")
    schema = pa.schema([pa.field("id", pa.int32(), False), ("price", pa.decimal128(9, 2))])
    table = iceberg.create_table("theirs.t", schema)
    table.append(pa.table({"id": [1], "price": [Decimal("1.50")]}, schema))
    sm.write_table(pd.DataFrame({"price": [2.25], "id": [2]}), "theirs.t")
    with pytest.raises(sm.ArgumentError, match="'id' has no value"):
        write("theirs.t", price=[1])
    assert table.refresh().schema().schema_id == 0
    assert table.scan().to_arrow().sort_by("id")["price"].to_pylist() == [1.5, 2.25]


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_a_keyed_table_is_left_to_its_pipeline(iceberg, mode):
    write(id=[1])
    keyed = {"streammill.cdc": "upsert", "streammill.key": '["id"]'}
    iceberg.load_table("default.t").transaction().set_properties(keyed).commit_transaction()
    with pytest.raises(sm.ArgumentError, match="one row for each key"):
        write(mode=mode, id=[1])
    assert rows() == [{"id": 1}]


def test_max_age_removes_old_rows():
    now = dt.datetime.now(dt.UTC)
    old = pa.table({"at": [now - dt.timedelta(days=40)]})
    with pytest.raises(sm.ArgumentError, match="Name one with event_time"):
        sm.write_table(old, "t", max_age="30d")
    sm.write_table(old, "t")
    sm.write_table(pa.table({"at": [now]}), "t", max_age=dt.timedelta(days=30), event_time="at")
    assert rows() == [{"at": now}]


def test_rival_writers_that_each_add_a_column_lose_nothing():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: write(n=[n], **{f"c{n}": [n]}), range(8)))
    assert sorted((row["n"], row[f"c{row['n']}"]) for row in rows()) == [(n, n) for n in range(8)]
