"""Tables, functions and jobs after a restore into another folder."""

import contextlib
import random
import shutil
import signal
import sqlite3

import pyarrow as pa
import pytest

import streammill as sm
from support.changes import keyed
from support.homes import entries_of, files_in
from support.lake import ids, ids_in, open_iceberg, rows
from support.landing import TABLE, await_numbers, column, counted, land
from support.peer import numbered
from support.pipelines import landed
from support.serving import await_status, listed, written_numbers
from support.shell import start, streammill
from support.table_files import attach_statistics, files_needed, files_stored, folder_of
from support.topics import wait_until

PUBLISHER = """
from streammill import StreamSource, concat, stream_publisher
import rules

@stream_publisher(source=StreamSource({topic!r}), flush_interval_mins=0.002, output_tables=["out"])
def copy(events):
    return concat(events).with_columns(edition=rules.EDITION)
"""


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "mill.tar"


def every_version(catalog, name, *columns):
    """As pyiceberg reads them, and streammill must agree."""
    table = catalog.load_table(name)
    found = {}
    for snapshot in table.snapshots():
        theirs = table.scan(snapshot_id=snapshot.snapshot_id).to_arrow().select(columns)
        ours = sm.table(name).read(columns, version=snapshot.snapshot_id, frame="arrow")
        found[snapshot.snapshot_id] = sorted(theirs.to_pylist(), key=str)
        assert sorted(ours.to_pylist(), key=str) == found[snapshot.snapshot_id]
    return found


def test_every_version_comes_back_and_landing_goes_on_exactly_once(kafka, home, archive, move_home):
    chance = random.Random(1)
    changes = [
        keyed(f"k{chance.randrange(6)}", {"n": n} if chance.random() < 0.8 else None)
        for n in range(60)
    ]
    events, updates = kafka.create([*counted(range(5)), "{"]), kafka.create(changes[:40])
    upsert = ("--cdc", "upsert", "--rollover-messages", 3)
    land(kafka.url, events, "--partition-by", "bucket(2, n)", "--rollover-messages", 2)
    land(kafka.url, updates, *upsert, table="bronze.keyed")
    tables = {TABLE: ["n"], "bronze.keyed": ["_sm_key", "n"], f"{TABLE}_rejected": ["_sm_offset"]}
    before = {name: every_version(open_iceberg(), name, *tables[name]) for name in tables}
    assert sm.table("bronze.keyed").describe()["delete_files"] > 0
    streammill("backup", archive)

    # The original is out of reach, as on another machine.
    hidden = home.rename(home.with_name("hidden"))
    restored = move_home()
    streammill("restore", archive)
    catalog = open_iceberg()
    assert {name: every_version(catalog, name, *tables[name]) for name in tables} == before
    for name in tables:
        table = catalog.load_table(name)
        assert files_stored(table) == files_needed(table)
        assert folder_of(table).is_relative_to(restored)
        sizes = table.inspect.files()["file_size_in_bytes"].to_pylist()
        assert int(table.current_snapshot().summary["total-files-size"]) == sum(sizes)

    hidden.rename(home)
    original = files_in(home)
    kafka.send(events, ["}", *counted(range(5, 8))])
    kafka.send(updates, changes[40:])
    assert land(kafka.url, events).status["messages"] == 4
    assert land(kafka.url, updates, *upsert, table="bronze.keyed").status["messages"] == 20
    assert landed(TABLE, "n") == list(range(8))
    assert landed(f"{TABLE}_rejected", "_sm_offset") == [5, 6]
    latest = {
        change.envelope["key"]: n if change.value else None for n, change in enumerate(changes)
    }
    assert landed("bronze.keyed", "n") == sorted(n for n in latest.values() if n is not None)
    for name in tables:
        sm.table(name).compact()
        sm.table(name).vacuum(older_than="0s", foreign=True)
        sm.table(name).drop()
    assert files_in(home) == original
    assert list(files_in(restored / "lake")) == ["catalog.db"]


@pytest.mark.parametrize("version", [1, 2])
def test_another_engines_table_comes_back_with_tags_statistics_and_outside_files(
    iceberg, home, tmp_path, archive, move_home, version
):
    outside = tmp_path / "outside"
    iceberg.create_namespace("shop", {"location": f"file://{home}/lake/shop"})
    frame = pa.table({"id": [1, 2, 3], "region": ["a/b", "é", None]})
    properties = {"format-version": str(version), "write.data.path": f"file://{outside}"}
    table = iceberg.create_table("shop.t", frame.schema, properties=properties)
    table.update_spec().add_identity("region").commit()
    table.append(frame)
    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "first").commit()
    table.delete("id = 2")
    (statistics := folder_of(table) / "metadata/columns.stats").write_bytes(b"sketches")
    attach_statistics(table, statistics)
    before = every_version(iceberg, "shop.t", "id", "region")
    streammill("backup", archive)
    shutil.rmtree(home)
    shutil.rmtree(outside)

    restored = move_home()
    streammill("restore", archive)
    catalog = open_iceberg()
    assert every_version(catalog, "shop.t", "id", "region") == before
    table = catalog.load_table("shop.t")
    assert table.scan(row_filter="region = 'a/b'").to_arrow()["id"].to_pylist() == [1]
    assert table.refs().keys() == {"main", "first"}
    with table.io.new_input(table.metadata.statistics[0].statistics_path).open() as file:
        assert file.read() == b"sketches"
    table.append(frame)
    assert folder_of(catalog.create_table("shop.new", frame.schema)).is_relative_to(restored)
    assert ids("shop.t") == [1, 1, 2, 3, 3]
    assert not home.exists()
    assert not outside.exists()


def test_settings_that_name_the_old_home_folder_name_the_new_one(home, archive, move_home):
    places = {"uri": f"sqlite:///{home}/lake/catalog.db", "warehouse": f"{home}/tables"}
    sm.catalog.set(places | {"name": "own"})
    sm.write_table(rows(1), "shop.old")
    streammill("backup", archive)
    original = files_in(home)
    restored = move_home()
    streammill("restore", archive)
    sm.write_table(rows(2), "shop.old")
    sm.write_table(rows(3), "shop.new")
    assert (ids("shop.old"), ids("shop.new")) == ([1, 2], [3])
    assert sm.table("shop.new").describe()["location"].startswith(f"file://{restored}/tables/")
    assert files_in(home) == original


def test_another_catalogs_files_in_the_lake_are_not_set_aside(home, archive, tmp_path):
    sm.write_table(rows(1), "shop.own")
    sm.catalog.set({"uri": f"sqlite:///{tmp_path}/other.db"})
    sm.write_table(rows(2), "shop.shared")
    assert sm.table("shop.shared").describe()["location"].startswith(f"file://{home}/lake/")
    streammill("backup", archive)

    streammill("restore", archive, "--replace")
    shutil.rmtree(next(home.glob("replaced-*")))

    assert ids("shop.shared") == [2]
    sm.catalog.reset()
    assert ids("shop.own") == [1]


def test_a_rest_catalogs_tables_are_not_held_and_stay_shared(
    rest_lake, rest_uri, namespace, archive, move_home
):
    sm.write_table(rows(1), f"{namespace}.t")
    made = streammill("backup", archive)
    assert f"It does not hold the tables, which are in the catalog at {rest_uri}" in made.out
    move_home()
    assert "shares its tables with the original" in streammill("restore", archive).out
    sm.write_table(rows(2), f"{namespace}.t")
    assert ids_in(rest_lake, f"{namespace}.t") == [1, 2]


def test_files_that_are_deleted_meanwhile_give_a_later_moment_of_all_tables(
    s3_lake, s3_settings, bucket, namespace, start_gateway, archive, move_home
):
    for name in ("shop.a", "shop.b", "shop.dropped"):
        sm.write_table(rows(1), name)
    gateway = start_gateway(s3_settings["s3.endpoint"])
    warehouse = f"s3://{bucket}/{namespace}"
    sm.catalog.set(s3_settings | {"warehouse": warehouse, "s3.endpoint": gateway.url})

    def delete_first(request):
        if "/b-" in request.path and request.path.endswith(".parquet"):
            gateway.handle = gateway.forward
            sm.write_table(rows(2), "shop.a")
            sm.write_table(rows(2), "shop.b", mode="overwrite")
            table = s3_lake.load_table("shop.b")
            table.maintenance.expire_snapshots().by_id(table.snapshots()[0].snapshot_id).commit()
            sm.table("shop.b").vacuum(older_than="0s")
            sm.table("shop.dropped").drop()
        return gateway.forward(request)

    gateway.handle = delete_first
    assert "It holds the tables: 2 tables" in streammill("backup", archive).out

    move_home()
    gateway.requests.clear()
    assert "shop.a is now in the home folder" in streammill("restore", archive).out
    sm.write_table(rows(3), "shop.b")
    assert sm.tables() == ["shop.a", "shop.b"]
    assert [ids_in(open_iceberg(), name) for name in sm.tables()] == [[1, 2], [2, 3]]
    assert gateway.requests == []


@pytest.mark.parametrize("damage", ["missing", "shorter"])
def test_a_damaged_table_is_left_out_and_that_is_a_failure(iceberg, archive, move_home, damage):
    for name in ("shop.bad", "shop.good"):
        sm.write_table(rows(1), name)
    (file,) = folder_of(iceberg.load_table("shop.bad")).glob("data/*")
    file.unlink() if damage == "missing" else file.write_bytes(b"PAR1")
    made = streammill("backup", archive, expect=1)
    assert "is not whole. It lacks the table shop.bad" in made.err
    assert damage in made.err
    move_home()
    assert "It lacks the table shop.bad" in streammill("restore", archive).out
    assert sm.tables() == ["shop.good"]


def test_backups_beside_a_busy_pipeline_each_go_on_exactly_once(
    kafka, tmp_path, start_landing, move_home
):
    messages = ["{" if n % 10 == 9 else {"n": n} for n in range(70)]
    topic = kafka.create(messages[:10])
    worker = start_landing(kafka.url, topic, "--rollover-messages", 1, rollover="0.01")
    for turn in range(3):
        kafka.send(topic, messages[10 + 20 * turn : 30 + 20 * turn])
        wait_until(lambda turn=turn: len(column()) > 10 + 18 * turn, "it is under way")
        streammill("backup", tmp_path / f"{turn}.tar")
    worker.stop()
    for turn in range(3):
        move_home(tmp_path / str(turn))
        streammill("restore", tmp_path / f"{turn}.tar")
        land(kafka.url, topic)
        assert landed(TABLE, "n") == [n for n in range(70) if n % 10 != 9]
        assert landed(f"{TABLE}_rejected", "_sm_offset") == list(range(9, 70, 10))


def test_messages_that_pulsar_let_go_after_the_backup_are_a_gap(pulsar_peer, archive, move_home):
    """The original's subscription has moved on, and so vouches for nothing in the copy."""
    topic = pulsar_peer.create()
    pulsar_peer.send(topic, numbered([0, 1]))
    land(pulsar_peer.url, topic)
    streammill("backup", archive)
    pulsar_peer.roll(topic)
    pulsar_peer.send(topic, numbered([2, 3]))
    land(pulsar_peer.url, topic)
    pulsar_peer.trim(topic)
    pulsar_peer.send(topic, numbered([4]))

    move_home()
    streammill("restore", archive)
    assert "miss messages" in land(pulsar_peer.url, topic, expect=1).err
    land(pulsar_peer.url, topic, "--on-gap", "skip")
    # From its first commit on, the subscription is the copy's own.
    pulsar_peer.trim(topic)
    pulsar_peer.send(topic, numbered([5]))
    land(pulsar_peer.url, topic)
    assert column() == [0, 1, 4, 5]


def test_a_landing_that_outlives_a_restore_stops_and_spoils_nothing(kafka, archive, start_landing):
    topic = kafka.create(counted(range(2)))
    worker = start_landing(kafka.url, topic)
    await_numbers(range(2))
    streammill("backup", archive)
    streammill("restore", archive, "--replace")
    kafka.send(topic, counted([2]))
    assert worker.wait() == 1
    assert "another has taken its name" in worker.err
    land(kafka.url, topic)
    assert landed(TABLE, "n") == [0, 1, 2]


def test_functions_and_jobs_run_on_a_machine_without_their_files_or_python(
    kafka, home, archive, script, serve, move_home
):
    topic = kafka.create([{"n": 1}])
    code = script("code/copy.py", PUBLISHER.format(topic=topic))
    script("code/rules.py", "EDITION = 7")
    streammill("collection", "create", "events", "--profile", kafka.url)
    streammill("fn", "register", code, "--coll", "events")
    streammill("job", "add", "gone", script("code/a.py", "print('a ran')"), "--every", "1d")
    streammill("job", "add", "stays", script("b.sh", "echo b ran"), "--every", "1d")
    streammill("job", "run", "gone")
    server = serve()
    wait_until(lambda: landed("events.out", "n"), "the function has landed")
    streammill("backup", archive)
    server.terminate()
    server.wait()

    shutil.rmtree(code.parent)
    script("b.sh", "echo b was edited")
    with contextlib.closing(sqlite3.connect(home / "streammill.db")) as database, database:
        database.execute(
            "update functions set definition = json_set(definition, '$.python', '/none/python')"
        )
    assert "It lacks " in streammill("backup", "lacking.tar", expect=1).out
    shutil.rmtree(home)

    move_home()
    assert "The job gone will run the backup's copy" in streammill("restore", archive).out
    assert "| a ran\n" in streammill("job", "logs", "gone").out
    assert streammill("job", "run", "gone").out == "a ran\n"
    assert streammill("job", "run", "stays").out == "b was edited\n"
    assert len(listed("job", "history", "gone")) == 2
    # The copy is in the next backup too.
    streammill("backup", "second.tar")
    assert entries_of("second.tar")["jobs/1/file/a.py"] == b"print('a ran')"

    move_home(home)
    assert "There is no /none/python here" in streammill("restore", "lacking.tar").out
    kafka.send(topic, [{"n": 2}])
    serve()
    await_status("copy", state="running")
    wait_until(lambda: len(landed("events.out", "n")) > 1, "it has gone on")
    assert landed("events.out", "n", "edition") == [(1, 7), (2, 7)]


def test_a_restore_is_refused_while_a_job_runs(archive, script, tmp_path):
    job = script("wait.sh", "echo $$ > pid; exec sleep 100")
    streammill("job", "add", "wait", job, "--every", "1d")
    streammill("backup", archive)
    with start("job", "run", "wait") as running:
        try:
            written_numbers(tmp_path / "pid")
            assert "a job is running" in streammill("restore", archive, "--replace", expect=1).err
        finally:
            running.send_signal(signal.SIGTERM)
