"""A rewind restores rows, columns and checkpoints together."""

import pyarrow as pa
import pytest

import streammill as sm
from support.changes import Keyed, keyed
from support.lake import ids, ids_in, rows
from support.pipelines import running
from support.shell import streammill


@pytest.fixture
def appends(kafka, client, iceberg):
    return Keyed(kafka, client, iceberg, "append")


def latest():
    return sm.table("db.t").versions()[-1]


def test_landing_reads_again_what_was_undone(appends):
    appends.land({"id": 1, "amount": 450})
    good = latest()
    appends.land({"id": 2, "amount": 118.5, "note": "new"})
    undone = latest()

    assert sm.table("db.t").rewind(time=good["time"]) == good["version"]
    assert appends.types() == {"id": "long", "amount": "long"}
    assert appends.rows() == [{"id": 1, "amount": 450}]
    assert sm.table("db.t").read(version=undone["version"]).shape[0] == 2
    assert appends.land({"id": 3})["rows"] == 2
    assert appends.column("amount").to_pylist() == [450, 118.5, None]
    assert appends.column("note").to_pylist() == [None, "new", None]


def test_a_rewind_can_itself_be_undone(appends, iceberg):
    appends.land({"id": 1})
    appends.land({"id": 2})
    streammill("table", "rewind", "db.t", "--to", 1)
    assert "back at version 2" in streammill("table", "rewind", "db.t", "--to", 2).out
    assert appends.land()["rows"] == 0
    assert ids_in(iceberg, "db.t") == [1, 2]


def test_a_keyed_table_gets_its_deleted_rows_back(upserts):
    upserts.land({"id": 1, "n": 1}, {"id": 2, "n": 1}, primary_key="id")
    upserts.land({"id": 1, "n": 2})
    upserts.land(keyed("2", None))
    sm.table("db.t").compact()
    sm.table("db.t").rewind(2)
    assert upserts.rows() == [{"id": 1, "n": 2}, {"id": 2, "n": 1}]
    upserts.land({"id": 1, "n": 3})
    assert upserts.rows() == [{"id": 1, "n": 3}]


def test_undoing_a_rebuild_brings_back_the_key_and_cdc(upserts, client):
    upserts.land({"id": 1, "n": 1}, {"id": 2, "n": 1}, primary_key="id")
    client.land(upserts.topic, "db.t", until="end", primary_key="n", rebuild=True)
    sm.table("db.t").rewind(1)
    assert sm.table("db.t").get(2)["n"] == 1
    upserts.land({"id": 1, "n": 2})
    assert upserts.rows() == [{"id": 1, "n": 2}, {"id": 2, "n": 1}]


@pytest.mark.filterwarnings("ignore:A batch was dropped")
def test_a_running_pipeline_lands_again_without_a_duplicate(appends, kafka, client, iceberg):
    appends.land({"id": 1})
    with running(client.land, appends.topic, "db.t", rollover_messages=1) as until:
        kafka.send(appends.topic, [{"id": 2}])
        until(lambda: ids("db.t") == [1, 2])
        sm.table("db.t").rewind(1)
        kafka.send(appends.topic, [{"id": 3}])
        until(lambda: 3 in ids("db.t"))
    assert ids_in(iceberg, "db.t") == [1, 2, 3]


def test_another_engines_version_is_as_far_along_as_the_one_before(appends, iceberg):
    appends.land({"id": 1})
    appends.table.append(rows(-1))
    appends.land({"id": 2})
    sm.table("db.t").rewind(2)
    assert appends.land()["rows"] == 1
    assert ids_in(iceberg, "db.t") == [-1, 1, 2]

    first = appends.table.snapshots()[0].snapshot_id
    appends.table.maintenance.expire_snapshots().by_id(first).commit()
    with pytest.raises(sm.ArgumentError, match="nothing says which messages it holds"):
        sm.table("db.t").rewind(2)


def test_a_column_that_the_table_is_now_partitioned_by_stays(iceberg):
    sm.write_table(rows(1), "db.t")
    sm.write_table(pa.table({"id": [2], "region": ["eu"]}), "db.t")
    with iceberg.load_table("db.t").update_spec() as spec:
        spec.add_identity("region")
    with pytest.raises(sm.ArgumentError, match="partitioned by it"):
        sm.table("db.t").rewind(1)
    assert ids_in(iceberg, "db.t") == [1, 2]
