"""`streammill table`."""

import json
import os
import pty
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import streammill as sm
from support.shell import on_terminal, start, streammill


@pytest.fixture(autouse=True)
def _orders():
    first = pa.table({"id": [1, 2], "region": ["eu", "us"]})
    sm.write_table(first, "bronze.orders", partition_by="region")
    sm.write_table(pa.table({"id": [3], "region": ["eu"]}), "bronze.orders")


def objects(*words):
    return [json.loads(line) for line in streammill("table", *words).out.splitlines()]


def ids(*options):
    return sorted(row["id"] for row in objects("read", "bronze.orders", *options))


def test_list_read_and_sql(tmp_path):
    assert objects("list") == [{"table": "bronze.orders"}]
    assert ids("--where", "region = 'eu'", "--columns", "id") == [1, 3]
    assert ids("--version", 1) == [1, 2]
    streammill("table", "read", "bronze.orders", "--time", "now", "--file", tmp_path / "o.parquet")
    assert pq.read_table(tmp_path / "o.parquet").num_rows == 3
    assert objects("sql", "select sum(id) n from bronze.orders") == [{"n": 6}]
    assert "Did you mean" in streammill("table", "read", "bronze.order", expect=1).err
    assert "Did you mean" not in streammill("table", "read", "bronze.olives", expect=1).err


def test_a_uuid_is_shown_as_text():
    value = uuid.uuid4()
    sm.write_table(pa.table({"id": pa.array([value.bytes], pa.uuid())}), "t")
    assert objects("read", "t") == objects("sql", "from t") == [{"id": str(value)}]


def test_read_says_when_it_stops_at_its_default():
    sm.write_table(pa.table({"n": range(1500)}), "many")
    assert "--limit all" in streammill("table", "read", "many").err
    assert len(objects("read", "many", "-n", "all")) == 1500


def test_show(iceberg):
    landed = {"streammill.checkpoint.orders": "{}", "streammill.key": '["id"]'}
    iceberg.load_table("bronze.orders").transaction().set_properties(landed).commit_transaction()
    [shown] = objects("show", "bronze.orders")
    facts = [shown[name] for name in ("rows", "files", "partition_by", "key", "topics")]
    assert facts == [3, 3, ["region"], ["id"], ["orders"]]
    assert objects("show", "bronze.orders", "--versions") == shown["versions"]
    screen = on_terminal("table", "show", "bronze.orders", width=120)
    for words in ("partitioned by region", "long", str(shown["versions"][1]["snapshot_id"])):
        assert words in screen


def test_compact_retype_and_rewind():
    assert "had 3 files, and now has 2" in streammill("table", "compact", "bronze.orders").out
    streammill("table", "retype", "bronze.orders", "id", "double")
    assert sm.table("bronze.orders").schema.field("id").type == pa.float64()
    assert "version 1" in streammill("table", "rewind", "bronze.orders", "--to", 1).out
    assert ids() == [1, 2]
    assert "oldest" in streammill("table", "rewind", "bronze.orders", "--to", "1h", expect=1).err
    streammill("table", "rewind", "bronze.orders", expect=2)


def test_drop_asks_first(home):
    def answer(text):
        keyboard, device = pty.openpty()
        os.write(keyboard, text)
        with start("table", "drop", "bronze.orders", stdin=device) as process:
            assert b"[y/N]" in process.communicate()[1]
        os.close(keyboard)
        os.close(device)
        return process.returncode

    assert "--yes" in streammill("table", "drop", "bronze.orders", stdin=b"y\n", expect=2).err
    assert (answer(b"\n"), sm.tables()) == (1, ["bronze.orders"])
    assert (answer(b"y\n"), sm.tables()) == (0, [])
    assert not list(home.rglob("*.parquet"))
    sm.write_table(pa.table({"n": [1]}), "other")
    streammill("table", "drop", "other", "--yes")
    assert sm.tables() == []
