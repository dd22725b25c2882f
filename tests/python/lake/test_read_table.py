"""Reading tables, their versions, and SQL over them."""

import datetime as dt
import pickle
import signal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import streammill as sm


@pytest.fixture
def orders():
    sm.write_table(pa.table({"id": [1, 2], "amount": [10.0, 250.0]}), "bronze.orders")
    sm.write_table(pa.table({"id": [3], "amount": [300.0], "note": ["x"]}), "bronze.orders")
    return sm.table("bronze.orders")


def answer(query, **options):
    return [tuple(row.values()) for row in sm.sql(query, frame="arrow", **options).to_pylist()]


def test_columns_filter_limit_and_frames(orders):
    found = orders.read(["note", "id"], filter="amount > 100 -- large")
    assert isinstance(found, pd.DataFrame)
    assert (list(found.columns), list(found["id"])) == (["note", "id"], [2, 3])
    assert orders.read("id", where="orders.id > 1", limit=1, frame="polars").equals(
        pl.DataFrame({"id": [2]})
    )
    assert [len(orders.read(limit=n)) for n in (0, 1, 3, 9)] == [0, 1, 3, 3]
    assert list(orders.read(filter="false").columns) == orders.schema.names
    assert orders.schema == pa.schema({"id": pa.int64(), "amount": pa.float64(), "note": pa.utf8()})
    assert repr(pickle.loads(pickle.dumps(orders))) == (
        "<Table bronze.orders: version 2, 3 rows; columns 'id', 'amount', 'note'>"
    )


def test_earlier_versions_have_their_own_columns(orders):
    first, second = orders.versions()
    assert [(v["version"], v["rows"], v["rows_added"], v["current"]) for v in (first, second)] == [
        (1, 2, 2, False),
        (2, 3, 1, True),
    ]
    for choice in ({"version": 1}, {"version": first["snapshot_id"]}):
        assert orders.read(**choice).to_dict("list") == {"id": [1, 2], "amount": [10, 250]}
    assert len(orders.read(at=second["time"])) == 3
    with pytest.raises(sm.TableNotFoundError, match="oldest is 1"):
        orders.read(time=first["time"] - dt.timedelta(seconds=1))
    assert orders.rewind(1) == 1
    assert orders.read().shape == (2, 2)


@pytest.mark.parametrize(
    ("options", "error", "complaint"),
    [
        ({"columns": "amuont"}, sm.ArgumentError, "Did you mean 'amount'"),
        ({"filter": "amuont > 1"}, sm.QueryError, "amount"),
        ({"filter": "true) union select (1"}, sm.QueryError, "does not parse"),
        ({"filter": "true", "where": "true"}, sm.ArgumentError, "Keep one"),
        ({"version": 1, "time": "1h"}, sm.ArgumentError, "Keep one"),
        ({"version": 9}, sm.TableNotFoundError, "no version 9"),
        ({"limit": -1}, sm.ArgumentError, "0 or more"),
    ],
)
def test_mistakes_are_explained(orders, options, error, complaint):
    with pytest.raises(error, match=complaint):
        orders.read(**options)


def test_a_table_object_follows_its_name(orders):
    orders.retype("id", "double")
    assert orders.schema.field("id").type == pa.float64()
    sm.write_table(pa.table({"id": [4]}), "bronze.orders")
    files = orders.describe()["files"]
    assert orders.compact() == {"files_before": files, "files_after": 1}
    orders.drop()
    assert (sm.tables(), repr(orders)) == ([], "<Table bronze.orders>")
    sm.write_table(pa.table({"other": [1]}), "bronze.orders")
    assert orders.schema.names == ["other"]
    with pytest.raises(sm.TableNotFoundError, match=r"Did you mean 'bronze\.orders'"):
        sm.table("bronze.order")


def test_get_takes_a_key_in_each_form(iceberg):
    tags = pa.array([[("k", "v")], None], pa.map_(pa.string(), pa.string()))
    sm.write_table(pa.table({"order": ["a", "a"], "line": [1, 2], "tags": tags}), "t")
    key = {"streammill.key": '["order", "line"]'}
    iceberg.load_table("default.t").transaction().set_properties(key).commit_transaction()
    table = sm.table("t")
    row = {"order": "a", "line": 1, "tags": {"k": "v"}}
    assert table.get(("a", 1)) == table.get({"line": 1, "order": "a"}) == row
    assert table.get(order="a", line=1, version=1) == row
    assert table.get(("b", 1)) is None
    with pytest.raises(sm.ArgumentError, match="key is order, line"):
        table.get("a")


def test_sql_finds_tables_by_every_form_of_name():
    names = ["t", "a.t", "a.b.t", "a.b.c.t", "temp.t", 'odd-one.say "hi"']
    for n, name in enumerate(names):
        sm.write_table(pa.table({"n": [n]}), name)
    assert sm.tables() == sorted(["default.t", *names[1:]], key=lambda name: name.split(".")[:-1])
    spellings = ["t", "a.t", "a.b.t", '"a.b.c.t"', '"temp.t"', '"odd-one"."say ""hi"""']
    both = [*spellings, "default.t", '"a.t"', '"a.b".t']
    selects = ", ".join(f"(select n from {name}) c{i}" for i, name in enumerate(both))
    assert answer(f"select 'é', {selects}") == [("é", 0, 1, 2, 3, 4, 5, 0, 1, 2)]
    assert answer("with t as (select n + 7 n from t), u as (from t) from u") == [(7,)]
    assert answer("select a.t.n from a.t") == [(1,)]
    with pytest.raises(sm.QueryError, match=r'double quotes: "temp\.t"'):
        sm.sql("from temp.t")


def test_sql_has_json_text_as_plain_text_and_a_read_keeps_it():
    sm.write_table(pd.DataFrame({"status": ["paid", 7]}), "t")
    assert answer("select count(*) from t where status = 'paid'") == [(1,)]
    assert list(sm.table("t").read(filter="status = 'paid'")["status"]) == ['"paid"']


@pytest.mark.usefixtures("orders")
def test_sql_only_reads_tables(tmp_path):
    file = tmp_path / "mine.csv"
    file.write_text("a\n1\n")
    for query in (
        f"from read_csv('{file}')",
        f"copy bronze.orders to '{file}'",
        "delete from bronze.orders",
        "select 1; select 2",
        "show tables",
        "from bronze.orders at (version => 1)",
    ):
        with pytest.raises(sm.QueryError):
            sm.sql(query)
    assert file.read_text() == "a\n1\n"


def test_sql_and_filters_stream_a_table_that_a_read_cannot_hold():
    for start in range(0, 60_000, 10_000):
        numbers = range(start, start + 10_000)
        sm.write_table(pa.table({"n": numbers, "text": [f"{n:1000}" for n in numbers]}), "t")
    small = {"max_memory": "40MiB"}
    with pytest.raises(sm.LimitError, match="max_memory"):
        sm.table("t").read(**small)
    assert answer("select sum(len(text)) from t", **small) == [(60_000_000,)]
    assert list(sm.table("t").read(filter="text like '%59999'", **small)["n"]) == [59_999]


@pytest.mark.usefixtures("orders")
def test_an_endless_query_can_be_ended():
    endless = "select sum(id * range) from bronze.orders, range(1000000000000)"
    with pytest.raises(sm.StreammillError, match="timeout"):
        sm.sql(endless, timeout=0.2)
    usual = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.3)
    try:
        with pytest.raises(KeyboardInterrupt):
            sm.sql(endless)
    finally:
        signal.signal(signal.SIGVTALRM, usual)
