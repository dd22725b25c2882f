"""A home folder from before there were collections, functions and jobs."""

import contextlib
import sqlite3

import pytest

from support.serving import listed
from support.shell import streammill

# As that version left it. It must not follow changes to the store.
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
