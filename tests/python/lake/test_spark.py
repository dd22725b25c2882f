"""Spark, and so Iceberg's Java library, shares tables with us."""

import pyarrow as pa
import pytest

import streammill as sm
from support.kinds import PARTITIONINGS, by_id, every_kind
from support.lake import ids, rows
from support.spark import on_rest_catalog


def ours(name):
    return by_id(sm.table(name).read(frame="arrow"))


def ids_from(spark, query):
    return sorted(row["id"] for row in spark.sql(query).collect())


@pytest.mark.parametrize("kind", PARTITIONINGS)
def test_spark_reads_every_type_and_finds_it_in_its_partition(spark, kind):
    # Spark has no time of day, and shows a UUID as text.
    frame = every_kind(without=["time"])
    terms = [term for term in PARTITIONINGS[kind] if "time" not in term]
    sm.write_table(frame, "b.t", partition_by=terms)
    expected = [row | {"uuid": row["uuid"] and str(row["uuid"])} for row in by_id(frame)]
    assert by_id(spark.table("b.t").toArrow()) == expected

    # One wrong partition or bound would have the row's file skipped.
    for number in (0, 2):
        values = expected[number]
        columns = ["int", "long", "cents", "micros", "vast", "date", "text", "bytes", "instant"]
        found = spark.table("b.t").where(f"local = '{values['local']}'")
        for column in columns:
            found = found.where(found[column] == values[column])
        assert [row["id"] for row in found.select("id").collect()] == [number]


def test_spark_reads_a_table_that_grew_on_a_rest_catalog(spark_jvm, rest_lake, rest_uri, namespace):
    name = f"{namespace}.t"
    first = {"id": pa.array([1], pa.int32()), "o": [{"l": [{"x": 1}]}], "amount": [450]}
    sm.write_table(pa.table(first), name, partition_by="bucket(4, id)")
    wider = {"id": [2**40], "o": [{"l": [{"x": 2, "y": "new"}]}], "amount": [118.5], "ID": ["i"]}
    sm.write_table(pa.table(wider), name)
    spark = on_rest_catalog(spark_jvm, rest_uri)
    assert by_id(spark.table(name).toArrow()) == ours(name)
    assert ids_from(spark, f"from {name} select id where id = 1 and amount = 450") == [1]


def test_we_read_and_add_to_a_table_that_spark_made(spark):
    spark.sql(
        """create table b.t (id bigint not null, at timestamp, price decimal(9, 2), tiny tinyint,
                             o struct<tags: array<string>, m: map<string, float>>)
           partitioned by (days(at), bucket(2, id))
           tblproperties ('write.delete.mode' = 'merge-on-read',
                          'write.update.mode' = 'merge-on-read',
                          'write.metadata.compression-codec' = 'gzip')"""
    )
    spark.sql(
        """insert into b.t select id, timestamp '2026-01-01 12:00:00', id / 4, id,
           named_struct('tags', array('a'), 'm', map('k', 0.5)) from range(6)"""
    )
    spark.sql("delete from b.t where id = 1")
    added = {"id": [6, 7], "at": ["2026-01-01T13:00:00Z"] * 2, "price": [1, 2], "new": ["x", "y"]}
    sm.write_table(pa.table(added), "b.t")
    spark.sql("update b.t set price = 0 where id in (2, 7)")

    assert sm.table("b.t").describe()["delete_files"] > 0
    assert ids("b.t") == [0, 2, 3, 4, 5, 6, 7]
    assert ours("b.t") == by_id(spark.table("b.t").toArrow())
    assert sm.sql("select count(*) n from b.t where price = 0")["n"][0] == 3


@pytest.mark.parametrize(
    ("setting", "reason"),
    [("'format-version' = '3'", "format version 3"), ("'write.format.default' = 'avro'", "'AVRO'")],
)
def test_what_we_cannot_read_is_refused(spark, setting, reason):
    spark.sql(f"create table b.t (id bigint) tblproperties ({setting})")
    spark.sql("insert into b.t values (1)")
    with pytest.raises(sm.UnsupportedTableError, match=reason):
        ids("b.t")
    assert sm.tables() == ["b.t"]


def test_spark_reads_an_overwritten_table_at_each_version(spark):
    sm.write_table(rows(1, 2), "b.t")
    sm.write_table(pa.table({"id": ["text"]}), "b.t", "overwrite")
    first = sm.table("b.t").versions()[0]["snapshot_id"]
    assert ids_from(spark, "from b.t select id") == ["text"]
    assert ids_from(spark, f"from b.t version as of {first} select id") == [1, 2]
