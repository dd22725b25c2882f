"""Home folders as earlier versions left them."""

import contextlib
import fcntl
import sqlite3
import struct

import pytest

import streammill as sm
from support.homes import entries_of
from support.lake import ids, rows
from support.serving import listed
from support.shell import streammill
from support.site import PASSWORD, ok

# These must not follow changes to the store. The first is from before collections and jobs.
FORMAT_2 = """
pragma application_id = 1397573964;
pragma user_version = 2;
create table profiles (
  name text primary key, document text not null, updated_ms integer not null
) strict;
create table secrets (
  name text primary key, sealed text not null, from_profile integer not null,
  updated_ms integer not null
) strict;
create table group_positions (
  topic text not null, name text not null, part integer not null, position text not null,
  primary key (topic, name, part)
) strict;
insert into profiles values
  ('prod', '{"fields":{"bootstrap_servers":"127.0.0.1:1"},"type":"kafka"}', 1);
insert into secrets values ('PW', 'sealed', 0, 1);
insert into group_positions values ('orders', 'bronze', 0, '01');
"""
# What the last version without accounts had beside that.
FORMAT_4 = """
pragma user_version = 4;
create table collections (
  name text primary key, profile text not null, label text not null, owns_profile integer not null
) strict;
create table functions (
  id integer primary key autoincrement, collection text not null, name text not null,
  definition text not null, enabled integer not null, revision integer not null,
  record text not null, unique (collection, name)
) strict;
create table jobs (
  id integer primary key autoincrement, name text not null unique, definition text not null,
  enabled integer not null, served_ms integer not null
) strict;
create table job_runs (
  job integer not null, number integer not null, scheduled integer not null,
  started_ms integer not null, ended_ms integer, outcome text not null, exit_code integer,
  error text not null, primary key (job, number)
) strict;
create table catalog_settings (name text primary key, value text not null) strict;
insert into collections values ('events', 'prod', 'sources', 0);
insert into job_runs values (7, 1, 1, 1, 2, 'succeeded', 0, '');
"""


@pytest.mark.parametrize(
    "first", ["status", "fn list", "job list", "table list", "collection create a --profile prod"]
)
def test_it_keeps_what_it_had_and_takes_collections_and_jobs(home, script, first):
    home.mkdir()
    with contextlib.closing(sqlite3.connect(home / "streammill.db")) as database:
        database.executescript(FORMAT_2)

        streammill(*first.split())
        streammill("collection", "create", "a", "--profile", "prod")
        streammill("job", "add", "job", script("job.sh", "echo ran"), "--every", "1d")

        assert streammill("job", "run", "job").out == "ran\n"
        assert [row["address"] for row in listed("collection", "list")] == ["127.0.0.1:1"]
        assert list(database.execute("select name, sealed from secrets")) == [("PW", "sealed")]
        assert list(database.execute("select position from group_positions")) == [("01",)]


@pytest.mark.parametrize("first", ["serve", "user list", "collection list"])
def test_one_from_before_accounts_keeps_every_row_and_is_served(home, start_server, first):
    home.mkdir()
    with contextlib.closing(sqlite3.connect(home / "streammill.db")) as database:
        database.executescript(FORMAT_2 + FORMAT_4)
        before = {line for line in database.iterdump() if line.startswith("INSERT")}

        if first != "serve":
            streammill(*first.split())
        server = start_server()
        browser = server.client(headers={"Origin": server.url})
        ok(browser.post(server.setup_link, json={"name": "first", "password": PASSWORD}))

        assert ok(browser.put("/api/groups/g", json={"profiles": ["prod"]}))["profiles"] == ["prod"]
        assert [row["address"] for row in listed("collection", "list")] == ["127.0.0.1:1"]
        assert len(before) == 5
        assert before <= set(database.iterdump())


@pytest.fixture
def older_server(home):
    """A store of format 4, and the lock that its server holds until this file is closed."""
    (home / "server").mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(home / "streammill.db")) as database:
        database.executescript(FORMAT_2 + FORMAT_4)
    with (home / "server/lock").open("w") as lock:
        # An open file description's lock, as the server takes.
        fcntl.fcntl(lock, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 0, 0))
        yield lock


def test_under_an_older_server_it_is_read_but_never_changed(home, older_server, tmp_path):
    before = (home / "streammill.db").read_bytes()
    assert [row["address"] for row in listed("collection", "list")] == ["127.0.0.1:1"]
    assert listed("user", "list") == []
    assert "127.0.0.1:1" in streammill("profile", "export", "prod").out
    sm.write_table(rows(1), "shop.orders")
    streammill("backup", tmp_path / "before.tar")

    remedy = "Stop the server, and start it again with this version"
    assert remedy in streammill("collection", "create", "a", "--profile", "prod", expect=1).err
    with pytest.raises(sm.ConfigError, match=remedy):
        sm.profiles.remove("prod")
    assert "already running" in streammill("serve", "--port", 0, expect=1).err
    assert (home / "streammill.db").read_bytes() == before

    older_server.close()
    streammill("collection", "create", "a", "--profile", "prod")
    assert len(listed("collection", "list")) == 2


def test_an_older_servers_child_lands_with_the_newer_library(home, older_server, kafka, script):
    with contextlib.closing(sqlite3.connect(home / "streammill.db")) as database, database:
        database.execute(
            "update profiles set document = replace(document, '127.0.0.1:1', ?)", [kafka.bootstrap]
        )
    before = (home / "streammill.db").read_bytes()
    code = f"""
        from streammill import StreamSource, concat, stream_publisher

        @stream_publisher(source=StreamSource({kafka.create([{"id": 1}])!r}), output_tables=["t"])
        def copy(events):
            return concat(events)
    """
    streammill("run", script("code.py", code), "--coll", "events", "--until", "end")
    assert ids("events.t") == [1]
    assert (home / "streammill.db").read_bytes() == before


def test_a_backup_keeps_the_older_format_and_a_restore_migrates_it(home, tmp_path, move_home):
    home.mkdir()
    with contextlib.closing(sqlite3.connect(home / "streammill.db")) as database:
        database.executescript(FORMAT_2)
        streammill("backup", tmp_path / "before.tar")
        assert list(database.execute("pragma user_version")) == [(2,)]
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(entries_of(tmp_path / "before.tar")["streammill.db"])
        assert list(database.execute("pragma user_version")) == [(2,)]
    move_home()
    streammill("restore", tmp_path / "before.tar")
    streammill("collection", "create", "a", "--profile", "prod")


def test_a_running_server_holds_that_lock(home, serve):
    serve()
    with (home / "server/lock").open("r+") as lock, pytest.raises(BlockingIOError):
        fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
