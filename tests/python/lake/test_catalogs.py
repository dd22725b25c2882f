"""Every pair of catalog and store keeps tables that pyiceberg shares."""

import sqlite3
import stat
import subprocess
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pytest

import streammill as sm
from streammill.errors import StorageError, TableNotFoundError, UnsupportedTableError
from support.lake import ids, ids_in, open_iceberg, rows
from support.network import python_command, run_python
from support.shell import streammill


@pytest.fixture(params=["iceberg", "s3_lake", "rest_lake", "rest_s3_lake"])
def lake(request):
    return request.getfixturevalue(request.param)


def test_both_write_and_both_read_the_same_rows(lake, namespace):
    name = f"{namespace}.inner.orders"
    sm.write_table(rows(1, 2), name, partition_by="bucket(2, id)")
    sm.write_table(pa.table({"id": [3], "note": ["wider"]}), name)
    assert ids_in(lake, name) == [1, 2, 3]
    with lake.load_table(name).update_spec() as spec:
        spec.remove_field(lake.load_table(name).spec().fields[0].name)
    lake.load_table(name).append(rows(4))
    sm.write_table(rows(5), name)

    assert ids(name) == ids_in(lake, name) == [1, 2, 3, 4, 5]
    assert lake.load_table(name).scan("id = 3").to_arrow()["note"].to_pylist() == ["wider"]
    assert name in sm.tables()


def test_a_table_made_again_has_none_of_the_dropped_ones_rows(lake, namespace):
    name = f"{namespace}.orders"
    sm.write_table(rows(1), name)
    old = lake.load_table(name)
    files = [task.file.file_path for task in old.scan().plan_files()]
    sm.table(name).drop()
    assert not lake.table_exists(name)
    assert [old.io.new_input(file).exists() for file in files] == [False]
    with pytest.raises(TableNotFoundError):
        sm.table(name)

    sm.write_table(rows(2), name)
    assert ids(name) == ids_in(lake, name) == [2]


@pytest.mark.parametrize("lake", ["iceberg", "s3_lake", "rest_lake"], indirect=True)
def test_rival_processes_create_one_table_and_lose_no_commit(lake, namespace):
    name = f"{namespace}.orders"
    source = """
        import pyarrow as pa
        sys.stdin.read()
        for number in range(5):
            sm.write_table(pa.table({"id": [int(sys.argv[2]) + number]}), sys.argv[1])
    """
    rivals = [
        subprocess.Popen(python_command(source, name, first), stdin=subprocess.PIPE)
        for first in (0, 5, 10)
    ]
    for rival in rivals:
        rival.stdin.close()
    assert [rival.wait() for rival in rivals] == [0, 0, 0]
    assert ids_in(lake, name) == list(range(15))


@pytest.mark.parametrize("lake", ["iceberg", "rest_s3_lake"], indirect=True)
def test_a_table_opened_before_a_fork_works_in_both_processes(lake, namespace):
    name = f"{namespace}.orders"
    sm.write_table(rows(1), name)
    source = """
        import os, warnings
        import pyarrow as pa
        warnings.simplefilter("ignore", DeprecationWarning)
        table = sm.table(sys.argv[1])
        table.read(frame="arrow")
        child = os.fork()
        sm.write_table(pa.table({"id": [2 if child else 3]}), sys.argv[1])
        if not child:
            os._exit(len(table.read(frame="arrow")) < 2)
        print(os.waitpid(child, 0)[1], len(table.read(frame="arrow")))
    """
    assert run_python(source, name) == "0 3"
    assert ids_in(lake, name) == [1, 2, 3]


NAMES = ["a/b", "/abs", "%2e%2e", "a#b?c", "a b", "A B", "заказы", "x" * 255, "it's; drop", "_"]


def test_names_stay_inside_the_warehouse_and_apart(iceberg, home):
    for number, name in enumerate(NAMES):
        sm.write_table(rows(number), f"{name}.{name}")

    assert sorted(sm.tables()) == sorted(f"{name}.{name}" for name in NAMES)
    folders = set()
    for number, name in enumerate(NAMES):
        assert ids_in(iceberg, (name, name)) == [number]
        folders.add(Path(iceberg.load_table((name, name)).location().removeprefix("file://")))
    assert {folder.resolve().parent.parent for folder in folders} == {home / "lake"}
    assert len({str(folder).lower() for folder in folders}) == len(NAMES)


@pytest.mark.parametrize("name", ["a b", "a+b&c=%2F", "заказы"])
def test_names_stay_text_in_rest_and_s3_requests(rest_s3_lake, namespace, name):
    full = f"{namespace}.{name}.{name}"
    sm.write_table(rows(1), full)
    assert ids(full) == [1]
    assert full in sm.tables()
    assert rest_s3_lake.list_namespaces(namespace) == [(namespace, name)]


@pytest.mark.parametrize("name", ["", "..", "../../x", "a..b", "a.", "a. b", "a\nb", "x" * 256])
def test_what_is_no_name_is_refused(name, home):
    with pytest.raises(sm.ArgumentError, match="not a table's name"):
        sm.write_table(rows(1), name)
    assert not home.exists()


def test_reading_creates_nothing_and_writing_closes_the_home(home):
    assert sm.tables() == []
    with pytest.raises(TableNotFoundError):
        sm.table("orders")
    assert not home.exists()

    sm.write_table(rows(1), "orders")
    assert stat.S_IMODE(home.stat().st_mode) == 0o700


@pytest.mark.parametrize("folder", ["with space", "100%25", "a#b"])
def test_pyiceberg_finds_the_files_under_an_odd_warehouse(folder, tmp_path):
    sm.catalog.set({"warehouse": str(tmp_path / folder)})
    sm.write_table(rows(1), "orders")
    assert ids("orders") == ids_in(open_iceberg(), "default.orders") == [1]
    assert [each.name for each in tmp_path.iterdir()] == [folder]


def test_old_metadata_files_are_deleted(iceberg, home):
    for number in range(30):
        sm.write_table(rows(number), "orders")
    table = iceberg.load_table("default.orders")
    logged = {entry.metadata_file for entry in table.metadata.metadata_log}
    on_disk = {f"file://{file}" for file in home.rglob("*.metadata.json")}
    assert len(logged) == 20
    assert on_disk == logged | {table.metadata_location}


def test_a_file_size_limit_is_named_and_leaves_the_table_whole(home):
    sm.write_table(rows(1), "orders")
    before = set(home.rglob("*"))
    source = """
        import os, resource
        import pyarrow as pa
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        try:
            sm.write_table(pa.table({"id": [2], "blob": [os.urandom(300_000)]}), "orders")
        except sm.errors.StorageError as error:
            print(error)
    """
    assert "ulimit -f" in run_python(source)
    assert set(home.rglob("*")) == before
    assert ids("orders") == [1]


def test_a_locked_catalog_obeys_the_timeout_and_changes_nothing(home):
    sm.write_table(rows(1), "orders")
    with closing(sqlite3.connect(home / "lake/catalog.db")) as other:
        other.execute("begin exclusive")
        assert "kept it locked" in streammill("catalog", "test", "--timeout", "0.3", expect=1).err
    assert ids("orders") == [1]


def test_a_damaged_catalog_is_named(home):
    sm.write_table(rows(1), "orders")
    (home / "lake/catalog.db").write_bytes(b"not a database" * 100)
    with pytest.raises(StorageError, match=r"catalog\.db.*Restore it"):
        sm.tables()


def test_views_are_not_tables(home):
    sm.write_table(rows(1), "orders")
    with closing(sqlite3.connect(home / "lake/catalog.db")) as other, other:
        other.execute(
            "insert into iceberg_tables values ('streammill', 'default', 'v', '/x', null, 'VIEW')"
        )
    assert sm.tables() == ["default.orders"]
    with pytest.raises(UnsupportedTableError, match="is a view"):
        sm.write_table(rows(1), "v")


def test_another_store_is_refused_by_name(home):
    sm.write_table(rows(1), "orders")
    with closing(sqlite3.connect(home / "lake/catalog.db")) as other, other:
        other.execute("update iceberg_tables set metadata_location = 'gs://bucket/m.json'")
    with pytest.raises(UnsupportedTableError, match=r"'gs://'.*only file:// and s3://"):
        sm.table("orders")
