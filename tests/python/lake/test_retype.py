"""Changing a column's type keeps every value exact, or changes nothing."""

import datetime as dt
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest

import streammill as sm
from support.changes import keyed
from support.shell import streammill
from support.table_files import files_stored

NOON = dt.datetime(2026, 1, 1, 12, tzinfo=dt.UTC)


def write(**columns):
    sm.write_table(pa.table(columns), "db.t")
    return sm.table("db.t")


def values(iceberg, column):
    """Which pyiceberg and streammill agree on."""
    theirs = iceberg.load_table("db.t").scan().to_arrow()[column].to_pylist()
    assert sm.table("db.t").read(column, frame="arrow")[column].to_pylist() == theirs
    return theirs


@pytest.mark.parametrize(
    ("value", "to", "expected"),
    [
        (2**53, "double", 2.0**53),
        (7, "int", 7),
        (7, "decimal(5, 2)", Decimal("7.00")),
        (-(2**63), "string", "-9223372036854775808"),
        (3.0, "long", 3),
        (0.5, "float", 0.5),
        (19.99, "decimal(12, 2)", Decimal("19.99")),
        (0.1, "string", "0.1"),
        (True, "string", "true"),
        (Decimal("1.50"), "decimal(6, 3)", Decimal("1.500")),
        (Decimal("1.50"), "string", "1.50"),
        ("12", "long", 12),
        ("2026-01-01T13:00:00+01:00", "timestamptz", NOON),
        ("2026-01-01", "date", NOON.date()),
        (int(NOON.timestamp()) * 1000, "timestamptz", NOON),
        (str(uuid.UUID(int=7)), "uuid", uuid.UUID(int=7)),
        ("é".encode(), "string", "é"),
        ({"a": [1]}, "string", '{"a":[1]}'),
    ],
)
def test_a_rewrite_converts_each_value(iceberg, value, to, expected):
    table = write(v=[value, None])
    table.retype("v", to)
    assert str(iceberg.load_table("db.t").schema().find_type("v")) == to
    assert values(iceberg, "v") == [expected, None]
    assert table.read(version=1, frame="arrow")["v"].to_pylist() == [value, None]


@pytest.mark.parametrize(
    ("good", "bad", "to"),
    [
        (1, 2**53 + 1, "double"),
        (1, 2**31, "int"),
        (1.0, 1.5, "long"),
        (0.5, 0.123456789, "float"),
        (1.25, 1.125, "decimal(9, 2)"),
        ("1", "one", "long"),
        ("2026-01-01", "2026-02-30", "date"),
    ],
)
def test_an_inexact_value_is_shown_and_no_file_changes(iceberg, good, bad, to):
    write(v=[good])
    table = write(v=[bad])
    before = files_stored(iceberg.load_table("db.t"))
    with pytest.raises(sm.ArgumentError, match=f"{bad}.* is not exact"):
        table.retype("v", to)
    assert files_stored(iceberg.load_table("db.t")) == before


@pytest.mark.parametrize(
    ("kind", "to"),
    [(pa.int32(), "long"), (pa.float32(), "double"), (pa.decimal128(5, 0), "decimal(20, 0)")],
)
def test_a_promotion_writes_no_rows(iceberg, home, kind, to):
    write(v=pa.array([1, None], kind)).retype("v", to)
    assert len(list(home.rglob("*.parquet"))) == 1
    assert str(iceberg.load_table("db.t").schema().find_type("v")) == to
    assert values(iceberg, "v") == [1, None]


def test_members_elements_and_map_values_change_in_place(iceberg):
    prices = pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int64()))
    write(who=[{"zip": 1234, "tags": [{"n": 1}, None]}, None], sizes=[[1, None], []], prices=prices)
    for column in ("who.zip", "who.tags.element.n", "sizes.element", "prices.value"):
        assert "is now of type" in streammill("table", "retype", "db.t", column, "string").out
    assert values(iceberg, "who") == [{"zip": "1234", "tags": [{"n": "1"}, None]}, None]
    assert values(iceberg, "sizes") == [["1", None], []]
    assert values(iceberg, "prices") == [[("a", "1")], None]


def test_a_keyed_table_keeps_its_deletes_and_landing_goes_on(upserts):
    upserts.land(*({"id": n, "zip": n} for n in (1, 2, 3)), primary_key="id")
    upserts.land({"id": 1, "zip": 10}, keyed("2", None))
    sm.table("db.t").retype("zip", "string")
    upserts.land({"id": 3, "zip": "N1"})
    assert upserts.rows() == [{"id": 1, "zip": "10"}, {"id": 3, "zip": "N1"}]
    for column, reason in [("id", "key"), ("_sm_offset", "keeps"), ("_sm_headers.value", "keeps")]:
        with pytest.raises(sm.ArgumentError, match=reason):
            sm.table("db.t").retype(column, "double")


@pytest.mark.parametrize(
    ("column", "to", "complaint"),
    [
        ("region", "long", "partitioned by it"),
        ("prices.key", "long", "a map's key"),
        ("regoin", "long", "Did you mean 'region'"),
        ("prices.value", "bigint", "is not a type"),
    ],
)
def test_the_command_says_why_not(column, to, complaint):
    prices = pa.array([[("1", 1)]], pa.map_(pa.string(), pa.int64()))
    sm.write_table(pa.table({"region": ["1"], "prices": prices}), "db.t", partition_by="region")
    assert complaint in streammill("table", "retype", "db.t", column, to, expect=2).err
    assert len(sm.table("db.t").versions()) == 1
