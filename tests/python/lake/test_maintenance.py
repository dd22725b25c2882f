"""Compaction, expiry, the age limit and dropping, as pyiceberg then sees the table."""

import datetime as dt
import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import streammill as sm
from servers.maven import class_path
from servers.rest import HADOOP, SQLITE_DRIVER
from support.changes import keyed
from support.lake import ids, ids_in, rows
from support.pipelines import running
from support.shell import streammill
from support.table_files import (
    files_needed,
    files_stored,
    files_waiting,
    folder_of,
    let_an_hour_pass,
)
from support.topics import Message

NOW = dt.datetime.now(dt.UTC)


def write_each(numbers, name="db.t"):
    for number in numbers:
        sm.write_table(rows(number), name)


def file_count(table):
    return len(list(table.scan().plan_files()))


def backdate(table):
    """Make its only version a day old, and so the one that is kept for its hour."""
    file = folder_of(table) / "metadata" / Path(table.metadata_location).name
    metadata = json.loads(file.read_text())
    for entry in (*metadata["snapshots"], *metadata["snapshot-log"]):
        entry["timestamp-ms"] -= 86_400_000
    file.write_text(json.dumps(metadata))


def days_ago(*days):
    times = [None if each is None else NOW - dt.timedelta(days=each) for each in days]
    return pa.array(times, pa.timestamp("us", "UTC"))


def test_compact_leaves_a_file_for_each_partition_and_every_version(iceberg):
    for n in range(5):
        frame = pa.table({"id": [n, n + 10, n + 20], "region": ["eu", "us", None]})
        sm.write_table(frame, "db.t", partition_by="region")
    sm.write_table(pa.table({"id": [5], "region": ["eu"], "note": ["new"]}), "db.t")
    before = iceberg.load_table("db.t").scan().to_arrow().sort_by("id").to_pylist()

    assert sm.table("db.t").compact() == {"files_before": 16, "files_after": 3}
    table = iceberg.load_table("db.t")
    assert table.scan().to_arrow().sort_by("id").to_pylist() == before
    assert table.scan("region = 'eu'").to_arrow()["id"].to_pylist() == [0, 1, 2, 3, 4, 5]
    assert table.current_snapshot().summary.operation.value == "replace"
    assert table.scan(snapshot_id=table.snapshots()[0].snapshot_id).to_arrow().num_rows == 3
    assert "had 3 files, and now has 3" in streammill("table", "compact", "db.t").out
    assert iceberg.load_table("db.t").current_snapshot() == table.current_snapshot()


def test_compact_keeps_the_partitions_of_an_earlier_spec_apart(iceberg):
    frame = pa.table({"id": [1, 2], "region": ["eu", "us"]})
    for _ in range(2):
        sm.write_table(frame, "db.t")
    with iceberg.load_table("db.t").update_spec() as spec:
        spec.add_identity("region")
    for _ in range(2):
        sm.write_table(frame, "db.t")
    assert sm.table("db.t").compact() == {"files_before": 6, "files_after": 3}
    assert iceberg.load_table("db.t").scan("region = 'us'").to_arrow()["id"].to_pylist() == [2] * 4


def test_compact_applies_a_keyed_tables_deletes_and_landing_goes_on(upserts):
    upserts.land(*({"id": n, "n": 0} for n in range(4)), primary_key="id")
    upserts.land({"id": 1, "n": 1}, keyed("2", None))
    assert sm.table("db.t").compact() == {"files_before": 3, "files_after": 1}
    assert upserts.table.inspect.delete_files().num_rows == 0
    upserts.land({"id": 3, "n": 2})
    assert upserts.rows() == [{"id": 0, "n": 0}, {"id": 1, "n": 1}, {"id": 3, "n": 2}]


def test_rival_writers_and_compactions_lose_nothing_and_leave_no_orphan(iceberg):
    write_each([0])
    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(write_each, range(start, 61, 3)) for start in (1, 2, 3)]
        while not all(writer.done() for writer in writers):
            sm.table("db.t").compact()
        for writer in writers:
            writer.result()
    assert ids_in(iceberg, "db.t") == list(range(61))
    table = iceberg.load_table("db.t")
    assert files_stored(table) - files_needed(table) <= files_waiting(table)


def test_writers_expire_versions_and_later_delete_only_what_those_held(iceberg, tmp_path):
    write_each(range(3))
    table = iceberg.load_table("db.t")
    tagged = table.current_snapshot().snapshot_id
    table.manage_snapshots().create_tag(tagged, "audited").commit()
    borrowed = tmp_path / "borrowed.parquet"
    pq.write_table(rows(3), borrowed)
    table.add_files([str(borrowed)])
    uncommitted = Path(shutil.copy(borrowed, folder_of(table) / "data"))
    write_each(range(4, 150))

    table.refresh()
    assert 100 < len(table.snapshots()) < 125
    assert file_count(table) < 10
    assert len(files_stored(table) - files_needed(table)) > 100
    let_an_hour_pass(table)
    write_each([150])

    table.refresh()
    assert files_stored(table) - files_waiting(table) == files_needed(table) | {uncommitted}
    assert borrowed.exists()
    assert ids_in(iceberg, "db.t") == list(range(151))
    assert table.scan(snapshot_id=tagged).to_arrow().num_rows == 3
    with pytest.raises(sm.TableNotFoundError, match="no version 1"):
        sm.table("db.t").rewind(1)


@pytest.mark.timeout(300)  # The first run fetches jars.
def test_an_older_iceberg_library_can_expire_our_hourly_versions(iceberg, home):
    sm.write_table(pa.table({"id": [0], "region": ["quiet"]}), "db.t", partition_by="region")
    backdate(iceberg.load_table("db.t"))
    write_each(range(1, 115))
    assert sm.table("db.t").versions()[0]["version"] == 1

    jars = class_path("org.apache.iceberg:iceberg-core:1.9.2", HADOOP, SQLITE_DRIVER)
    source = Path(__file__).parents[1] / "support/ExpireWithJava.java"
    java = ["java", "-XX:-UsePerfData", "-XX:TieredStopAtLevel=1", f"-Djava.io.tmpdir={home}"]
    subprocess.run([*java, "-cp", jars, source, home / "lake", "db.t"], check=True)
    assert len(sm.table("db.t").versions()) <= 2
    assert ids_in(iceberg, "db.t") == list(range(115))


def test_a_rest_catalog_expires_versions_and_its_files_are_deleted(rest_lake, namespace):
    name = f"{namespace}.t"
    write_each([0], name)
    table = rest_lake.load_table(name)
    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "first").commit()
    write_each(range(1, 110), name)
    table.refresh()
    assert len(table.snapshots()) < 110
    assert set(table.refs()) == {"main", "first", "streammill-expiry"}
    let_an_hour_pass(table)
    write_each([110], name)
    table.refresh()
    assert files_stored(table) == files_needed(table)
    assert ids_in(rest_lake, name) == list(range(111))
    sm.table(name).drop()
    assert files_stored(table) == set()


def test_files_on_s3_are_deleted_once_their_list_is_due(s3_lake, s3, bucket, namespace):
    def keys():
        pages = s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=f"{namespace}/")
        return {each["Key"] for page in pages for each in page.get("Contents", [])}

    write_each(range(110))
    first = min(key for key in keys() if "/expired-" in key)
    lines = s3.get_object(Bucket=bucket, Key=first)["Body"].read()
    listed = {f"{first.split('/metadata/')[0]}/{line}" for line in lines.decode().splitlines()}
    assert len(listed) > 40
    assert listed <= keys()
    due = f"{first.rpartition('/')[0]}/0-0-due.v1.txt"
    s3.put_object(Bucket=bucket, Key=due, Body=lines)
    s3.delete_object(Bucket=bucket, Key=first)
    write_each([110])
    assert not keys() & {*listed, due}
    assert ids_in(s3_lake, "db.t") == list(range(111))
    sm.table("db.t").drop()
    assert keys() == set()


@pytest.mark.parametrize("kind", [pa.timestamp("us", "UTC"), pa.timestamp("us"), pa.date32()])
def test_the_age_limit_takes_old_rows_and_spares_those_without_a_time(iceberg, kind):
    for numbers, days in [([1, 2], (50, 40)), ([3, 4, 5], (40, 20, None)), ([6], (1,))]:
        sm.write_table(pa.table({"id": numbers, "at": days_ago(*days).cast(kind)}), "db.t")
    frame = pa.table({"id": [7], "at": days_ago(0).cast(kind)})
    sm.write_table(frame, "db.t", max_age="30d", event_time="at")
    assert ids_in(iceberg, "db.t") == [4, 5, 6, 7]
    assert sm.table("db.t").read(version=3).shape[0] == 6
    with pytest.raises(sm.ArgumentError, match="age limit"):
        sm.table("db.t").retype("at", "string")


def test_rows_that_the_age_limit_took_are_not_landed_again(kafka, iceberg):
    sent = [NOW - dt.timedelta(days=days) for days in (3, 2, 0)]
    messages = [
        Message({"id": n}, timestamp=int(at.timestamp() * 1000)) for n, at in enumerate(sent)
    ]
    topic = kafka.create(messages, config={"retention.ms": "-1"})
    streammill("land", kafka.url, topic, "db.t", "--until", "end", "--max-age", "1d")
    assert ids_in(iceberg, "db.t") == [2]
    kafka.send(topic, [{"id": 3}])
    streammill("land", kafka.url, topic, "db.t", "--until", "end")
    assert ids_in(iceberg, "db.t") == [2, 3]


def test_the_age_limit_of_a_keyed_table_revives_no_earlier_row(upserts):
    old, new = (at.isoformat() for at in days_ago(9, 0).to_pylist())
    upserts.land(*({"id": n, "at": new} for n in (1, 2, 3)), primary_key="id", event_time="at")
    upserts.land({"id": 1, "at": old}, {"id": 4, "at": new}, event_time="at", max_age="1d")
    assert upserts.column("id").to_pylist() == [2, 3, 4]
    upserts.land({"id": 1, "at": new}, {"id": 4, "at": new})
    assert upserts.column("id").to_pylist() == [1, 2, 3, 4]


def test_an_idle_pipeline_goes_on_removing_old_rows(kafka, client, iceberg):
    topic = kafka.create([{"id": 1}])
    client.land(topic, "db.t", until="end")
    with running(client.land, topic, "db.t", max_age="2s", rollover_messages=1) as until:
        kafka.send(topic, [{"id": 2}])
        until(lambda: ids("db.t") == [])
    assert ids_in(iceberg, "db.t") == []


def test_drop_removes_the_folder_with_the_files_that_wait(iceberg):
    write_each(range(110))
    table = iceberg.load_table("db.t")
    assert files_waiting(table)
    sm.table("db.t").drop()
    assert not iceberg.table_exists("db.t")
    assert not folder_of(table).exists()


def test_drop_spares_another_table_in_the_same_folder(iceberg, tmp_path):
    iceberg.create_namespace("db")
    for name in ("db.t", "db.twin"):
        iceberg.create_table(name, rows().schema, location=f"file://{tmp_path}/shared")
        write_each(range(3), name)
    twin = iceberg.load_table("db.twin")
    assert "may be another table's" in streammill("table", "drop", "db.t", "--yes").err
    assert files_stored(twin) == files_needed(twin)
    assert ids_in(iceberg, "db.twin") == [0, 1, 2]


def test_a_table_whose_folder_is_gone_can_be_dropped_and_made_again(iceberg):
    write_each([1])
    shutil.rmtree(folder_of(iceberg.load_table("db.t")))
    assert "metadata was missing" in streammill("table", "drop", "db.t", "--yes").out
    write_each([2])
    assert ids_in(iceberg, "db.t") == [2]
