"""Spark, and so Iceberg's Java library, shares tables with us."""

import datetime as dt
import random

import pyarrow as pa
import pytest

import streammill as sm
from support.changes import keyed
from support.kinds import PARTITIONINGS, by_id, every_kind
from support.lake import ids, ids_in, rows
from support.pipelines import running
from support.shell import streammill
from support.spark import on_rest_catalog, on_sqlite_catalog
from support.table_files import files_needed, files_stored, files_waiting, let_an_hour_pass

NOON = dt.datetime(2026, 1, 1, 12, 0, 0, 123456, tzinfo=dt.UTC)
MERGE_ON_READ = ", ".join(f"'write.{kind}.mode'='merge-on-read'" for kind in ("delete", "update"))


def ours(name, **options):
    return by_id(sm.table(name).read(frame="arrow", **options))


def ids_from(spark, query):
    return sorted(row["id"] for row in spark.sql(query).collect())


def query(spark, text):
    return by_id(spark.sql(text).toArrow())


def same_rows(spark, name="db.t"):
    """The rows, once Spark and streammill are seen to agree on them."""
    found = query(spark, f"select * from {name}")
    assert found == ours(name)
    return found


def pairs(spark):
    return [(row["id"], row["n"]) for row in same_rows(spark)]


def call(spark, procedure, *arguments):
    listed = ", ".join(["table => 'db.t'", *arguments])
    return spark.sql(f"call system.{procedure}({listed})").first()


def compact_and_expire(spark):
    """Leaves `main` one snapshot, and no rows in a file of ours."""
    rewrite_all = "options => map('rewrite-all', 'true')"
    assert call(spark, "rewrite_data_files", rewrite_all)["rewritten_data_files_count"] > 0
    call(spark, "rewrite_manifests")
    expired = call(spark, "expire_snapshots", "older_than => timestamp '2999-01-01 00:00:00'")
    assert expired["deleted_data_files_count"] > 0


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
    with pytest.raises(sm.UnsupportedTableError, match=reason):
        sm.table("b.t").compact()
    assert sm.tables() == ["b.t"]


def test_spark_reads_an_overwritten_table_at_each_version(spark):
    sm.write_table(rows(1, 2), "b.t")
    sm.write_table(pa.table({"id": ["text"]}), "b.t", "overwrite")
    first = sm.table("b.t").versions()[0]["snapshot_id"]
    assert ids_from(spark, "from b.t select id") == ["text"]
    assert ids_from(spark, f"from b.t version as of {first} select id") == [1, 2]


def test_spark_follows_evolution_retyping_compaction_and_a_rewind(spark):
    first = {"id": pa.array([1], pa.int32()), "amount": [450], "who": [{"zip": 1}], "tags": [[1]]}
    sm.write_table(pa.table(first), "db.t")
    second = {"id": [2**40], "amount": [118.5], "who": [{"zip": 2, "name": "b"}], "new": [True]}
    sm.write_table(pa.table(second), "db.t")
    assert [row["amount"] for row in same_rows(spark)] == [450, 118.5]

    table = sm.table("db.t")
    table.retype("who.zip", "string")
    table.retype("tags.element", "double")
    table.compact()
    assert [row["who"]["zip"] for row in same_rows(spark)] == ["1", "2"]
    snapshot = table.versions()[0]["snapshot_id"]
    original = pa.table(first).to_pylist()
    assert query(spark, f"select * from db.t version as of {snapshot}") == original
    table.rewind(1)
    assert same_rows(spark) == original
    sm.write_table(pa.table({"id": ["a"]}), "db.t", "overwrite")
    assert same_rows(spark) == [{"id": "a"}]


def test_spark_reads_a_landed_table_and_its_rejects(spark, kafka, client):
    topic = kafka.create([keyed("k", {"id": 1, "n": 1}, headers=[("h", b"v")]), "{cut"])
    with pytest.warns(sm.StreammillWarning):
        client.land(topic, "db.t", until="end", partition_by="day(_sm_timestamp)")
    assert pairs(spark) == [(1, 1)]
    rejects = spark.table("db.t_rejected").toArrow().to_pylist()
    assert rejects == sm.table("db.t_rejected").read(frame="arrow").to_pylist()
    assert len(rejects) == 1


@pytest.mark.parametrize("partition_by", [None, "truncate(100, n)"])
def test_a_keyed_table_outlives_sparks_upkeep(spark, upserts, partition_by):
    chance, model = random.Random(6), {}

    def land_changes():
        messages = []
        for n in range(300):
            key = chance.randrange(60)
            model[key] = None if chance.random() < 0.2 else n
            messages.append(keyed(str(key), None if model[key] is None else {"id": key, "n": n}))
        upserts.land(*messages, primary_key="id", partition_by=partition_by, rollover_messages=15)
        expected = sorted((key, n) for key, n in model.items() if n is not None)
        assert pairs(spark) == expected
        assert [(row["id"], row["n"]) for row in upserts.rows()] == expected

    land_changes()
    assert sm.table("db.t").describe()["delete_files"] > 0
    call(spark, "rewrite_position_delete_files", "options => map('rewrite-all', 'true')")
    land_changes()
    compact_and_expire(spark)
    land_changes()


@pytest.mark.parametrize("cdc", ["append", "upsert"])
def test_a_running_pipeline_outlives_sparks_upkeep(spark, kafka, client, cdc):
    topic = kafka.create(partitions=2)
    sent = []

    def send(n, keys):
        kafka.send(topic, [keyed(str(key), {"id": key, "n": n}) for key in keys])
        sent.extend((key, n) for key in keys)
        expected = sorted(sent if cdc == "append" else dict(sent).items())
        until(lambda: "db.t" in sm.tables() and found(ours("db.t")) == expected)
        assert found(query(spark, "select id, n from db.t")) == expected

    def found(listed):
        return sorted((row["id"], row["n"]) for row in listed)

    options = {"cdc": cdc, "primary_key": "id", "rollover_messages": 10}
    with running(client.land, topic, "db.t", **options) as until:
        send(1, range(10))
        send(2, range(5, 15))
        compact_and_expire(spark)
        send(3, range(0, 20, 2))
    compact_and_expire(spark)
    assert client.land(topic, "db.t", until="end", **options)["messages"] == 0
    with running(client.land, topic, "db.t", **options) as until:
        send(4, range(10, 20))


def test_a_row_that_spark_updates_is_still_replaced_by_its_key(spark, upserts):
    upserts.land(*({"id": n, "n": 0} for n in range(4)), primary_key="id")
    spark.sql(f"alter table db.t set tblproperties ({MERGE_ON_READ})")
    spark.sql("update db.t set n = 1 where id < 2")
    spark.sql("delete from db.t where id = 2")
    upserts.land({"id": 1, "n": 2})
    assert pairs(spark) == [(0, 1), (1, 2), (3, 0)]


def test_we_compact_a_table_whose_columns_and_partitions_spark_changed(spark):
    spark.sql(
        "create table db.t (id int not null, old string, price decimal(9, 2), at timestamp,"
        " who struct<zip: int>, tags array<string>, sizes map<string, float>) using iceberg"
        f" partitioned by (bucket(2, id)) tblproperties ({MERGE_ON_READ})"
    )
    insert = (
        "insert into db.t select id, 'a', id / 4, timestamp '2026-01-01 12:00:00', struct(id),"
        " array('x', null), map('k', 1.5) from range({}, {})"
    )
    spark.sql(insert.format(0, 8))
    spark.sql("delete from db.t where id in (1, 2)")
    spark.sql("alter table db.t rename column old to renamed")
    spark.sql("alter table db.t alter column id type bigint")
    spark.sql("alter table db.t add partition field days(at)")
    spark.sql(insert.format(8, 12))
    spark.sql("update db.t set renamed = 'b' where id in (3, 9)")
    before = same_rows(spark)
    assert [row["id"] for row in before] == [0, *range(3, 12)]
    assert ours("db.t", filter="id = 9 and renamed = 'b'") == [before[7]]

    with pytest.raises(sm.ArgumentError, match="'id'"):
        sm.write_table(pa.table({"renamed": ["no id"]}), "db.t")
    sm.write_table(pa.table({"id": [12], "at": [NOON], "who": [{"zip": 5}]}), "db.t")
    sm.table("db.t").compact()
    assert sm.table("db.t").describe()["delete_files"] == 0
    added = dict.fromkeys(before[0]) | {"id": 12, "at": NOON, "who": {"zip": 5}}
    assert same_rows(spark) == [*before, added]


def test_format_version_1_is_read_but_not_changed(spark):
    spark.sql("create table db.t tblproperties ('format-version' = '1') as select 1L id")
    table = sm.table("db.t")
    for change in (table.compact, lambda: sm.write_table(rows(2), "db.t")):
        with pytest.raises(sm.UnsupportedTableError, match="format version 1"):
            change()
    assert same_rows(spark) == [{"id": 1}]


def test_our_upkeep_deletes_sparks_files_and_spares_its_branch(spark, iceberg):
    spark.sql("create table db.t using iceberg as select 0L id")
    spark.sql("alter table db.t create branch trial")
    spark.sql("insert into db.t.branch_trial values (-1)")
    spark.sql("insert into db.t values (1)")
    for number in range(2, 130):
        sm.write_table(rows(number), "db.t")
    table = iceberg.load_table("db.t")
    let_an_hour_pass(table)
    sm.write_table(rows(130), "db.t")

    table.refresh()
    unneeded = files_stored(table) - files_needed(table) - files_waiting(table)
    assert {path.suffix for path in unneeded} <= {".json"}  # Spark's tables keep those.
    assert len(table.snapshots()) < 125
    assert query(spark, "select * from db.t.branch_trial") == [{"id": -1}, {"id": 0}]
    compact_and_expire(spark)
    assert [row["id"] for row in same_rows(spark)] == list(range(131))
    sm.table("db.t").drop()
    assert files_stored(table) == set()


def test_both_change_a_keyed_table_on_a_rest_catalog(
    spark_jvm, rest_uri, rest_lake, namespace, kafka, client
):
    spark, name = on_rest_catalog(spark_jvm, rest_uri), f"{namespace}.t"
    topic = kafka.create([{"id": 1, "n": 1}, {"id": 2, "n": 1}])
    client.land(topic, name, until="end", cdc="upsert", primary_key="id")
    spark.sql(f"delete from {name} where id = 2")
    kafka.send(topic, [{"id": 1, "n": 2}])
    client.land(topic, name, until="end", cdc="upsert")
    assert [row["n"] for row in same_rows(spark, name)] == [2]
    assert ids_in(rest_lake, name) == [1]


def test_spark_reads_and_changes_a_table_that_was_vacuumed_and_restored(
    spark, upserts, tmp_path, move_home
):
    upserts.land(*({"id": n, "n": 0} for n in range(6)), primary_key="id")
    upserts.land({"id": 1, "n": 1}, keyed({"id": 2}, None))
    spark.sql(f"alter table db.t set tblproperties ({MERGE_ON_READ})")
    spark.sql("update db.t set n = 2 where id = 3")
    call(spark, "compute_table_stats", "columns => array('id')")
    assert sm.table("db.t").vacuum(older_than="0s", foreign=True)["files"] == []
    streammill("backup", tmp_path / "mill.tar")
    restored = move_home(tmp_path / "restored")
    streammill("restore", tmp_path / "mill.tar")
    spark = on_sqlite_catalog(spark, restored)

    assert pairs(spark) == [(0, 0), (1, 1), (3, 2), (4, 0), (5, 0)]
    upserts.land({"id": 3, "n": 3})
    compact_and_expire(spark)
    assert pairs(spark) == [(0, 0), (1, 1), (3, 3), (4, 0), (5, 0)]
