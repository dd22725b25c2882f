"""Vacuum beside real writers that are killed or frozen, and beside other tables and engines."""

import contextlib
import datetime as dt
import os
import shutil
import signal
import sqlite3
import threading
import time
from pathlib import Path

import pytest
from pyiceberg.catalog.rest import RestCatalog

import streammill as sm
from support.lake import ids, ids_in, rows, sqlite_catalog
from support.landing import TABLE, Worker, land
from support.shell import streammill
from support.table_files import (
    attach_statistics,
    files_needed,
    files_stored,
    files_waiting,
    folder_of,
)
from support.topics import wait_until


def vacuum(name=TABLE, **options):
    return sm.table(name).vacuum(**{"older_than": "0s"} | options)


def numbers(*wanted):
    return [{"id": number} for number in wanted]


def freeze(process):
    process.send_signal(signal.SIGSTOP)
    assert os.waitid(os.P_PID, process.pid, os.WSTOPPED).si_code == os.CLD_STOPPED


def plant(folder, name, days=30):
    file = folder / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(b"12345")
    os.utime(file, (time.time() - days * 86400,) * 2)
    return file


def orphan(table, stamp=1, days=30):
    """A file with a name such as the table's writers give."""
    owner = table.metadata.table_uuid.hex[:8]
    return plant(folder_of(table), f"data/sm-{owner}-{stamp}-0.parquet", days)


class HomeCatalog:
    """Holds a writer up at its commit, by way of the lock of catalog.db."""

    def __init__(self, home, iceberg):
        self.file = home / "lake/catalog.db"
        self.iceberg = iceberg

    def catch(self, start_writer):
        """A frozen writer that has written every file of its commit."""
        with contextlib.closing(sqlite3.connect(self.file, timeout=0)) as database:
            database.execute("begin immediate")
            writer = start_writer()
            name = self.iceberg.list_tables(self.iceberg.list_namespaces()[0])[0]

            def has_written_metadata():
                words = (".".join(name), "--dry-run", "--older-than", 0)
                return ".json" in streammill("table", "vacuum", *words).out

            wait_until(has_written_metadata, "the writer waits for the catalog")
            while True:
                freeze(writer.process)
                # It may have been frozen in the instant in which it has a lock of its own.
                if str(writer.process.pid) not in Path("/proc/locks").read_text().split():
                    return writer
                writer.process.send_signal(signal.SIGCONT)
                time.sleep(0.01)

    def release(self):
        pass


class RestGate:
    """Holds a writer up by keeping its commit on the way to the catalog."""

    def __init__(self, gateway, iceberg):
        self.gateway = gateway
        self.iceberg = iceberg
        self.status = None
        self._arrived, self._released, self._answered = (threading.Event() for _ in range(3))

    def _hold(self, request):
        if request.method != "POST":
            return self.gateway.forward(request)
        self.gateway.handle = self.gateway.forward
        self._arrived.set()
        self._released.wait(100)
        reply = self.gateway.forward(request)
        self.status = reply.status
        self._answered.set()
        return reply

    def catch(self, start_writer):
        self.gateway.handle = self._hold
        writer = start_writer()
        assert self._arrived.wait(60)
        freeze(writer.process)
        return writer

    def release(self):
        self._released.set()
        assert self._answered.wait(60)


@pytest.fixture
def rest_gate(rest_s3_uri, s3_settings, start_gateway):
    gateway = start_gateway(rest_s3_uri)
    sm.catalog.set(s3_settings | {"uri": gateway.url})
    return RestGate(gateway, RestCatalog("rest", uri=rest_s3_uri, **s3_settings))


@pytest.fixture(params=["iceberg", "s3_lake", "rest_gate"])
def gate(request, home):
    lake = request.getfixturevalue(request.param)
    return lake if isinstance(lake, RestGate) else HomeCatalog(home, lake)


@pytest.fixture
def name(namespace):
    return f"{namespace}.t"


@pytest.fixture
def catch_landing(kafka, name, start_landing):
    """Lands 1, then gives a writer that is frozen with 2 and 3 all but committed."""

    def catch(gate, *options):
        topic = kafka.create(numbers(1))
        land(kafka.url, topic, *options, table=name)
        kafka.send(topic, numbers(2, 3))
        words = (kafka.url, topic, *options, "--until", "end")
        return gate.catch(lambda: start_landing(*words, table=name, rollover=60))

    return catch


def thaw(writer: Worker):
    writer.process.send_signal(signal.SIGCONT)
    return writer.wait()


def exist(iceberg, name, files):
    io = iceberg.load_table(name).io
    return [io.new_input(file).exists() for file in files]


@pytest.mark.parametrize("gate", ["iceberg", "s3_lake"], indirect=True)
def test_a_killed_writers_files_go_once_they_are_old_enough(gate, name, catch_landing):
    catch_landing(gate).kill()
    table = sm.table(name)
    versions = table.versions()
    assert table.vacuum() == {"files": [], "bytes": 0, "kept_young": 4, "kept_foreign": 0}

    planned = vacuum(name, dry_run=True)
    assert sorted(file.rpartition(".")[2] for file in planned["files"]) == [
        *("avro", "avro", "json", "parquet")
    ]
    io = gate.iceberg.load_table(name).io
    assert planned["bytes"] == sum(len(io.new_input(file)) for file in planned["files"])
    assert table.versions() == versions

    assert vacuum(name) == planned
    assert not any(exist(gate.iceberg, name, planned["files"]))
    assert ids_in(gate.iceberg, name) == [1]
    versions = table.versions()
    assert vacuum(name)["files"] == []
    assert table.versions() == versions


@pytest.mark.parametrize("options", [(), ("--cdc", "upsert", "--primary-key", "id")])
def test_a_frozen_writer_that_loses_its_files_writes_them_again(gate, name, catch_landing, options):
    writer = catch_landing(gate, *options)
    removed = vacuum(name)["files"]
    assert any(file.endswith(".parquet") for file in removed)
    assert not any(exist(gate.iceberg, name, removed))

    gate.release()
    assert ids_in(gate.iceberg, name) == [1]
    assert thaw(writer) == 0, writer.err
    assert "was dropped" in writer.err
    assert ids_in(gate.iceberg, name) == ids(name) == [1, 2, 3]
    assert vacuum(name)["files"] == []


def test_a_writer_that_commits_after_the_listing_keeps_its_files(rest_gate, name, catch_landing):
    writer = catch_landing(rest_gate)
    gateway = rest_gate.gateway

    def let_the_writer_in_first(request):
        if request.method == "POST" and rest_gate.status is None:
            rest_gate.release()
        return gateway.forward(request)

    gateway.handle = let_the_writer_in_first
    assert len(vacuum(name, dry_run=True)["files"]) == 3
    assert vacuum(name)["files"] == []
    assert rest_gate.status == 200
    assert thaw(writer) == 0, writer.err
    assert ids_in(rest_gate.iceberg, name) == [1, 2, 3]


def test_a_writer_with_younger_files_is_not_disturbed(home, iceberg, name, catch_landing):
    writer = catch_landing(HomeCatalog(home, iceberg))
    old = orphan(iceberg.load_table(name))
    assert sm.table(name).vacuum()["files"] == [f"file://{old}"]
    assert thaw(writer) == 0
    assert "was dropped" not in writer.err
    assert ids_in(iceberg, name) == [1, 2, 3]


def test_a_rebuild_that_loses_its_files_stops_and_a_later_one_keeps_the_fence(
    kafka, home, iceberg, start_landing
):
    topic = kafka.create(numbers(1))
    land(kafka.url, topic)
    kafka.send(topic, numbers(2))
    words = (kafka.url, topic, "--rebuild", "--until", "end")
    writer = HomeCatalog(home, iceberg).catch(lambda: start_landing(*words, rollover=60))
    assert vacuum()["files"]
    assert thaw(writer) == 1
    assert "was vacuumed during its rebuild" in writer.err
    assert ids_in(iceberg, TABLE) == [1]

    fence = iceberg.load_table(TABLE).properties["streammill.vacuum-fence"]
    land(kafka.url, topic, "--rebuild")
    sm.table(TABLE).rewind(1)
    assert iceberg.load_table(TABLE).properties["streammill.vacuum-fence"] == fence


def test_writers_go_on_when_the_fence_is_ahead_of_their_clock(kafka, iceberg):
    topic = kafka.create(numbers(1))
    land(kafka.url, topic)
    ahead = orphan(iceberg.load_table(TABLE), stamp=10**14)
    assert vacuum()["files"] == [f"file://{ahead}"]
    kafka.send(topic, numbers(2))
    land(kafka.url, topic, "--rebuild")
    sm.write_table(rows(3), TABLE)
    assert ids_in(iceberg, TABLE) == [1, 2, 3]


def test_unceasing_vacuums_beside_a_pipeline_lose_nothing(kafka, iceberg, start_landing):
    topic = kafka.create(numbers(0))
    land(kafka.url, topic)
    worker = start_landing(kafka.url, topic, "--rollover-messages", 1, rollover="0.01")
    kafka.send(topic, numbers(*range(1, 60)))
    table = sm.table(TABLE)
    for turn in range(1, 12):
        wait_until(lambda turn=turn: table.describe()["rows"] >= 5 * turn, "more has landed")
        for _ in range(3):
            vacuum()
    wait_until(lambda: table.describe()["rows"] == 60, "all has landed")
    worker.stop()
    vacuum()
    assert ids_in(iceberg, TABLE) == list(range(60))
    stored = iceberg.load_table(TABLE)
    assert files_stored(stored) == files_needed(stored) | files_waiting(stored)


def test_what_tags_branches_statistics_and_deletion_lists_need_stays(iceberg):
    for number in range(3):
        sm.write_table(rows(number), TABLE, mode="overwrite")
    table = iceberg.load_table(TABLE)
    tagged, branched, _ = (snapshot.snapshot_id for snapshot in table.snapshots())
    table.manage_snapshots().create_tag(tagged, "kept").create_branch(branched, "side").commit()
    for number in range(3, 125):
        sm.write_table(rows(number), TABLE, mode="overwrite")
    table = iceberg.load_table(TABLE)
    assert files_waiting(table)
    attach_statistics(table, plant(folder_of(table), "metadata/columns.stats"))
    index = plant(folder_of(table), "metadata/index")
    table.transaction().set_properties({"another-engine.index": str(index)}).commit_transaction()
    before = files_stored(table)

    assert vacuum(foreign=True)["files"] == []
    assert files_stored(table) == before
    assert table.scan(snapshot_id=tagged).to_arrow() == rows(0)


def test_what_another_engine_expired_and_left_goes(iceberg):
    for number in range(2):
        sm.write_table(rows(number), TABLE, mode="overwrite")
    table = iceberg.load_table(TABLE)
    table.maintenance.expire_snapshots().by_id(table.snapshots()[0].snapshot_id).commit()
    assert len(vacuum()["files"]) == 3
    table = iceberg.load_table(TABLE)
    assert files_stored(table) == files_needed(table)
    assert ids_in(iceberg, TABLE) == [1]


def test_another_engines_uncommitted_files_stay_however_old(iceberg):
    sm.write_table(rows(1), TABLE)
    table = iceberg.load_table(TABLE)
    with table.transaction() as transaction:
        transaction.append(rows(2))
        for file in files_stored(table):
            os.utime(file, (0, 0))
        assert vacuum() == {"files": [], "bytes": 0, "kept_young": 0, "kept_foreign": 3}
    assert ids(TABLE) == [1, 2]


def test_foreign_files_go_by_age_when_asked_for(iceberg):
    sm.write_table(rows(1), TABLE)
    folder = folder_of(iceberg.load_table(TABLE))
    old = plant(folder, "data/a=1/old.parquet")
    kept = [plant(folder, "data/young.parquet", days=1)]
    kept += [plant(folder, name) for name in ("notes.txt", "data/_SUCCESS", "data/.hidden")]
    done = vacuum(older_than=dt.timedelta(days=2), foreign=True)
    assert done == {"files": [f"file://{old}"], "bytes": 5, "kept_young": 1, "kept_foreign": 0}
    assert not old.exists()
    assert all(file.exists() for file in kept)


def test_a_metadata_file_that_is_half_written_goes_only_behind_a_commit(iceberg):
    """Its writer may be stalled in a commit of properties, which has no stamped file."""
    sm.write_table(rows(1), TABLE)
    table = iceberg.load_table(TABLE)
    following = int(Path(table.metadata_location).name.partition("-")[0]) + 1
    begun = plant(folder_of(table), f"metadata/{following:05}-0.metadata.json")
    assert vacuum(foreign=True)["files"] == [f"file://{begun}"]
    assert iceberg.load_table(TABLE).metadata_location != table.metadata_location


@pytest.mark.parametrize("place", ["", "/data", "/data/inner", "/metadata/inner"])
@pytest.mark.parametrize("catalog", ["the same", "another"])
def test_a_table_in_the_same_folder_keeps_its_files(iceberg, tmp_path, place, catalog):
    sm.write_table(rows(1), TABLE)
    table = iceberg.load_table(TABLE)
    theirs = iceberg if catalog == "the same" else sqlite_catalog(tmp_path / "other.db")
    theirs.create_namespace("other")
    other = theirs.create_table("other.t", rows().schema, location=table.location() + place)
    other.append(rows(7))
    uncommitted = [orphan(other), plant(folder_of(other), "data/00000-0-0.parquet")]
    ours = orphan(table)

    assert vacuum(foreign=True)["files"] == [f"file://{ours}"]
    assert all(file.exists() for file in uncommitted)
    assert ids_in(theirs, "other.t") == [7]


def test_a_file_that_a_neighbour_has_taken_over_stays(iceberg):
    sm.write_table(rows(1), TABLE)
    table = iceberg.load_table(TABLE)
    (file,) = folder_of(table).glob("data/*")
    shared = shutil.copy(file, orphan(table))
    other = iceberg.create_table("bronze.other", rows().schema, location=table.location() + "/o")
    other.add_files([f"file://{shared}"])
    assert vacuum()["files"] == []
    assert ids("bronze.other") == [1]


def share_files(iceberg, table, _home):
    table.transaction().set_properties({"gc.enabled": "false"}).commit_transaction()


def register_twice(iceberg, table, _home):
    iceberg.register_table("bronze.twin", table.metadata_location)


def lose_a_manifest(_iceberg, table, _home):
    next(folder_of(table).glob("metadata/*-manifest.avro")).unlink()


def go_on_in_another_catalog(_iceberg, _table, home):
    stale = (home / "lake/catalog.db").read_bytes()
    for number in (2, 3):
        sm.write_table(rows(number), TABLE)
    (home / "lake/catalog.db").write_bytes(stale)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (share_files, "gc.enabled is false"),
        (register_twice, "the same table under another name"),
        (lose_a_manifest, "nothing was removed, as the table's file"),
        (go_on_in_another_catalog, "another catalog writes to this table"),
    ],
)
def test_it_removes_nothing_where_it_cannot_tell(iceberg, home, change, words):
    sm.write_table(rows(1), TABLE)
    table = iceberg.load_table(TABLE)
    orphan(table)
    change(iceberg, table, home)
    before = files_stored(table)
    with pytest.raises(sm.UnsupportedTableError, match=words):
        vacuum(foreign=True)
    assert files_stored(table) == before


def test_the_command_lists_the_files_and_says_what_it_kept(iceberg):
    sm.write_table(rows(1), TABLE)
    table = iceberg.load_table(TABLE)
    old, young = orphan(table), orphan(table, stamp=2, days=0)
    plant(folder_of(table), "data/\x1b[31m.parquet")

    planned = streammill("table", "vacuum", TABLE, "--dry-run")
    assert planned.out == f"file://{old}\n"
    assert planned.err.startswith("Would remove 1 orphaned file of bronze.t, 5 B.\nKept 1 younger")
    assert "add --foreign" in planned.err
    assert old.exists()
    assert streammill("table", "vacuum", TABLE).out == planned.out
    assert (old.exists(), young.exists()) == (False, True)
    rest = streammill("table", "vacuum", TABLE, "--older-than", "0", "--foreign")
    assert "\\x1b[31m.parquet" in rest.out
    assert rest.err == "Removed 2 orphaned files of bronze.t, 10 B.\n"
    assert "no unit" in streammill("table", "vacuum", TABLE, "--older-than=7", expect=2).err
    assert "duration" in streammill("table", "vacuum", TABLE, "--older-than=-1d", expect=2).err


@pytest.mark.parametrize(
    "options",
    [{"dry_run": "no"}, {"foreign": 1}, {"older_than": 3}, {"older_than": -dt.timedelta(days=1)}],
)
def test_a_doubtful_argument_is_refused(options):
    sm.write_table(rows(1), TABLE)
    with pytest.raises(sm.ArgumentError):
        vacuum(**options)
