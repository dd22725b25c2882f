"""What a backup holds and says, and what a restore refuses."""

import contextlib
import json
import random
import resource
import shutil
import sqlite3
import stat
import subprocess
import tarfile

import pytest

import streammill as sm
from support.homes import ROOT, entries_of, files_in, pack
from support.lake import ids, rows
from support.shell import streammill

PROFILE = {"bootstrap_servers": "127.0.0.1:1"}


@pytest.fixture(autouse=True)
def _filled_home():
    sm.profiles.add("prod", PROFILE)
    sm.secrets.set("PASSWORD", "a hidden value")
    sm.write_table(rows(1, 2), "shop.orders")


@pytest.fixture
def archive(_filled_home, tmp_path):
    streammill("backup", tmp_path / "mill.tar")
    return tmp_path / "mill.tar"


def secrets_open():
    """Setting a secret takes the key of the others."""
    try:
        sm.secrets.set("PROBE", "value")
    except sm.ConfigError:
        return False
    sm.secrets.remove("PROBE")
    return True


@pytest.mark.parametrize("key", [True, False])
@pytest.mark.parametrize("tables", [True, False])
def test_it_says_what_it_holds_when_made_in_itself_and_when_restored(
    tmp_path, home, move_home, key, tables
):
    file = tmp_path / "mill.tar"
    made = streammill("backup", file, *["--no-key"] * (not key), *["--no-tables"] * (not tables))
    entries = entries_of(file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert b"a hidden value" not in file.read_bytes()
    assert ((home / "secrets.key").read_bytes() in file.read_bytes()) == key
    assert any(name.endswith(".parquet") for name in entries) == tables

    restored_home = move_home()
    checked = streammill("restore", file, "--check")
    assert not restored_home.exists()
    restored = streammill("restore", file)
    for text in (made.out, entries["README.txt"].decode(), checked.out, restored.out):
        assert ("It holds the secrets' key" if key else "It does not hold the secrets' key") in text
        assert (
            "It holds the tables: 1 table" if tables else "It does not hold the tables."
        ) in text
    assert stat.S_IMODE(restored_home.stat().st_mode) == 0o700
    assert stat.S_IMODE((restored_home / "streammill.db").stat().st_mode) == 0o600
    assert "127.0.0.1:1" in streammill("profile", "export", "prod").out
    assert sm.tables() == ["shop.orders"] * tables
    assert secrets_open() == key
    assert ("The secrets cannot be read until" in restored.out) != key


@pytest.mark.parametrize("name", ["mill.tar", "mill.tar.gz"])
def test_tar_and_sha256sum_read_it_and_it_can_be_packed_again(tmp_path, move_home, name):
    long_name = "n" * 60 + "." + "t" * 60
    sm.write_table(rows(3), long_name)
    streammill("backup", tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(b"\x1f\x8b") == name.endswith(".gz")
    subprocess.run(["tar", "-xf", name], cwd=tmp_path, check=True)
    subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=tmp_path / ROOT, check=True)
    subprocess.run(["tar", "-czf", "again.tgz", f"./{ROOT}"], cwd=tmp_path, check=True)

    move_home()
    streammill("restore", tmp_path / "again.tgz")
    assert (ids("shop.orders"), ids(long_name)) == ([1, 2], [3])


def test_a_file_is_overwritten_only_when_asked_and_only_by_a_whole_backup(archive, tmp_path):
    before = archive.read_bytes()
    assert "--replace" in streammill("backup", archive, expect=1).err

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) - 1024,) * 2)

    failed = streammill("backup", archive, "--replace", expect=1, preexec_fn=limit_files)
    assert "file too large" in failed.err
    assert files_in(tmp_path) == {archive.name: before}
    streammill("backup", archive, "--replace")
    assert archive.read_bytes() != before


def test_a_folder_gets_a_file_named_by_the_time_and_a_pipe_is_refused(tmp_path):
    made = streammill("backup", tmp_path)
    (file,) = tmp_path.glob("streammill-2*T*Z.tar")
    assert made.out.startswith(f"Wrote {file}, ")
    for name in ("-", "/dev/stdout", "/dev/null"):
        assert "plain file" in streammill("backup", name, expect=2).err
    assert "no plain file" in streammill("restore", tmp_path, expect=2).err
    assert "no such file" in streammill("restore", tmp_path / "none.tar", expect=1).err


def test_an_empty_home_is_refused_and_other_files_are_named(tmp_path, home, move_home):
    (home / "ca.pem").touch()
    assert "It leaves out the home folder's ca.pem." in streammill("backup", tmp_path / "a").out
    move_home()
    assert "nothing to back up" in streammill("backup", tmp_path / "b", expect=1).err
    assert not (tmp_path / "b").exists()


def test_what_is_in_the_way_is_set_aside_only_when_asked(archive, home):
    sm.profiles.add("later", PROFILE)
    sm.write_table(rows(3), "shop.orders")
    (home / "ca.pem").touch()
    before = files_in(home)
    assert "Add --replace" in streammill("restore", archive, expect=1).err
    assert files_in(home) == before

    restored = streammill("restore", archive, "--replace")
    (aside,) = home.glob("replaced-*")
    assert str(aside) in restored.out
    assert files_in(aside) | {"ca.pem": (home / "ca.pem").read_bytes()} == before
    assert ids("shop.orders") == [1, 2]
    assert "later" not in streammill("profile", "list").out
    streammill("restore", archive, "--replace")
    assert len(list(home.glob("replaced-*"))) == 2


def test_a_key_and_tables_that_it_does_not_hold_stay(tmp_path, home):
    streammill("backup", tmp_path / "mill.tar", "--no-key", "--no-tables")
    sm.write_table(rows(3), "shop.orders")
    (home / "streammill.db").write_bytes(b"damaged" * 100)
    restored = streammill("restore", tmp_path / "mill.tar", "--replace")
    assert "The secrets cannot be read until" not in restored.out
    assert secrets_open()
    assert ids("shop.orders") == [1, 2, 3]


def test_it_is_refused_under_a_server(archive, home, serve):
    serve()
    assert "a server is running" in streammill("restore", archive, "--replace", expect=1).err
    assert not list(home.glob("replaced-*"))


def special(name, kind=tarfile.REGTYPE, link=""):
    entry = tarfile.TarInfo(name)
    entry.type, entry.linkname = kind, link
    return entry


def without(entries, ending):
    return {name: data for name, data in entries.items() if not name.endswith(ending)}


def described(entries, **changes):
    return entries | {
        "backup.json": json.dumps(json.loads(entries["backup.json"]) | changes).encode()
    }


def test_a_changed_or_foreign_file_is_refused_before_anything_is_written(
    archive, tmp_path, move_home
):
    good = entries_of(archive)
    (table,) = json.loads(good["backup.json"])["tables"]
    outside = tmp_path / "outside"
    cases = [
        ("would leave the folder", good, [special(f"{ROOT}../../outside")], False),
        ("would leave the folder", good, [special(f"{ROOT}{outside}")], False),
        ("would leave the folder", good, [special(str(outside))], False),
        ("is a link", good, [special(f"{ROOT}jobs", tarfile.SYMTYPE, str(tmp_path))], False),
        ("is a link", good, [special(f"{ROOT}jobs", tarfile.LNKTYPE, str(archive))], False),
        ("or a device", good, [special(f"{ROOT}jobs", tarfile.FIFOTYPE)], False),
        ("twice", good, [special(f"{ROOT}secrets.key")], False),
        ("was not in it", good | {"jobs/1/more": b""}, [], False),
        ("it lacks", without(good, ".parquet"), [], False),
        ("cut short", without(good, "SHA256SUMS"), [], False),
        ("fails its checksum", good | {"secrets.key": b"0" * 65}, [], False),
        ("cannot be read", without(good, "backup.json"), [], True),
        ("is outside it", described(good, tables=[table | {"folder": "../outside"}]), [], True),
        ("Upgrade streammill", described(good, format=2), [], True),
        ("Upgrade streammill", described(good, store_format=1000), [], True),
        ("not a streammill backup", {}, [special("notes.txt")], False),
        ("not a streammill backup", {}, [], False),
    ]
    home = move_home()
    for words, entries, more, reseal in cases:
        file = pack(tmp_path / "changed.tar", entries, *more, reseal=reseal)
        assert words in streammill("restore", file, expect=1).err
    for content in (b"", b"some text\n", good["streammill.db"], b"\x1f\x8b" + b"x" * 900):
        file.write_bytes(content)
        assert "not a streammill backup" in streammill("restore", file, expect=1).err
    assert not home.exists()
    assert not outside.exists()


@pytest.mark.parametrize("name", ["mill.tar", "mill.tgz"])
def test_no_cut_and_no_changed_byte_gives_a_wrong_restore(tmp_path, move_home, name):
    file = tmp_path / name
    streammill("backup", file)
    good, key = file.read_bytes(), entries_of(file)["secrets.key"]
    chance = random.Random(1)
    home = move_home()
    for _ in range(15):
        file.write_bytes(good[: chance.randrange(1024, len(good) - 1024)])
        assert "cut short" in streammill("restore", file, expect=1).err
        assert not home.exists()

        changed = bytearray(good)
        changed[chance.randrange(len(good))] ^= 1 << chance.randrange(8)
        file.write_bytes(changed)
        done = subprocess.run(["streammill", "restore", file], capture_output=True, check=False)
        assert (done.returncode, home.exists()) in [(1, False), (0, True)]
        if home.exists():  # The byte was padding.
            assert (ids("shop.orders"), (home / "secrets.key").read_bytes()) == ([1, 2], key)
            shutil.rmtree(home)


def test_a_failure_while_unpacking_leaves_the_home_folder_as_it_was(archive, home):
    before = files_in(home)
    pack(archive, without(entries_of(archive), ".parquet"), reseal=True)
    assert "is missing" in streammill("restore", archive, "--replace", expect=1).err
    assert files_in(home) == before | {"server/lock": b""}


def test_the_store_is_of_one_moment_whatever_a_writer_is_doing(tmp_path, home, move_home):
    with contextlib.closing(sqlite3.connect(home / "streammill.db")) as database:
        database.execute("delete from profiles")
        streammill("backup", tmp_path / "mill.tar")
    move_home()
    streammill("restore", tmp_path / "mill.tar")
    assert "prod" in streammill("profile", "list").out
