"""A real PostgreSQL, through real Debezium, into a pipeline that keeps being killed."""

import contextlib
import datetime as dt
import random
import subprocess
import uuid
from decimal import Decimal

import psycopg
import pyarrow as pa
import pytest
from psycopg.rows import dict_row

import streammill as sm
from servers.connect import Connect
from servers.postgres import USER, Postgres
from servers.server import HOST
from support.changes import payload_rows
from support.shell import start, streammill
from support.topics import wait_until

pytestmark = pytest.mark.timeout(400)  # The first run fetches jars.

PARTITIONS = 3
TABLES = """
create table items (
    id int primary key, name text not null, price numeric(12, 2), ratio numeric, seen timestamptz,
    made timestamp, day date, tags text[], note text, scan bytea, counts int[]
);
alter table items alter note set storage external, alter scan set storage external,
    alter counts set storage external;
create table ends (id int primary key, seen timestamptz, made timestamp, day date);
insert into ends values (1, '-infinity', '-infinity', '-infinity'),
    (2, 'infinity', 'infinity', 'infinity');
create type mood as enum ('low', 'high');
create table kinds (
    id numeric(6, 2), day date, small smallint, big bigint, single real, wide float8, flag bool,
    clock time, coarse time(3), milli timestamp(3), zoned timestamptz, feeling mood, blob bytea,
    prices numeric(8, 2)[], moments timestamptz[], days date[], "Two Words" text,
    primary key (id, day)
);
insert into kinds values (
    1.25, '0001-01-01', -1, 9223372036854775807, 0.5, '-Infinity', true, '23:59:59.999999',
    '01:02:03.004', '1900-01-01 00:00:00.123', '9999-12-30 01:02:03.000004+05', 'high', '\\x00ff',
    '{-1.5,null}', '{2020-01-01 00:00+02}', '{1969-12-31}', 'é'
);
insert into kinds (id, day) values (2, '2026-01-01');
"""


class Source:
    """A database, and random changes to its table `items`."""

    def __init__(self, connection, prefix):
        self.connection, self.prefix = connection, prefix
        self.chance = random.Random(7)
        self.last_id = 0

    def execute(self, statement, *values):
        return self.connection.execute(statement, values or None)

    def insert(self):
        self.last_id += 1
        chance = self.chance
        large = chance.choice([3, 3000])
        moment = dt.datetime.fromtimestamp(chance.uniform(-(10**9), 10**9), dt.UTC)
        price, ratio = (Decimal(chance.randint(-(10**9), 10**9)) / by for by in (100, 7))
        self.execute(
            "insert into items values (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s)",
            *(self.last_id, f"naïve {self.last_id}", price, ratio),
            *(moment, moment.replace(tzinfo=None), moment.date(), ["a", None]),
            *(chance.randbytes(large).hex(), chance.randbytes(large)),
            list(chance.randbytes(large // 3)),
        )

    def change(self, count):
        for _ in range(count):
            ids = [row["id"] for row in self.execute("select id from items order by id")]
            kind, chosen = self.chance.random(), self.chance.choice(ids or [0])
            if kind < 0.3 or not ids:
                self.insert()
            elif kind < 0.65:
                self.execute("update items set price = price + 0.01 where id = %s", chosen)
            elif kind < 0.75:
                self.execute("update items set note = reverse(note) where id = %s", chosen)
            elif kind < 0.85:
                self.last_id += 1
                self.execute("update items set id = %s where id = %s", self.last_id, chosen)
            else:
                self.execute("delete from items where id = %s", chosen)

    def rows(self):
        rows = self.execute("select * from items order by id").fetchall()
        return [row | {"ratio": f"{row['ratio']:f}"} for row in rows]


@pytest.fixture(scope="module")
def source(kafka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("debezium")
    postgres, connect = Postgres(folder / "postgres"), Connect(folder / "connect", kafka.bootstrap)
    prefix = f"test-{uuid.uuid4().hex[:12]}"
    with contextlib.ExitStack() as stack:
        for server in (postgres, connect):
            stack.callback(server.discard)
            server.start()
        connection = psycopg.connect(postgres.url, autocommit=True, row_factory=dict_row)
        database = Source(stack.enter_context(connection), prefix)
        database.execute(TABLES)
        database.change(40)
        for table in ("items", "ends", "kinds"):
            kafka.create(name=f"{prefix}.public.{table}", partitions=PARTITIONS)
        settings = {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "plugin.name": "pgoutput",
            "database.hostname": HOST,
            "database.port": postgres.port("sql"),
            "database.user": USER,
            "database.dbname": "postgres",
            "topic.prefix": prefix,
            "skipped.operations": "none",
            "poll.interval.ms": 20,
        }
        connect.add_connector("items", settings)
        slots = "select 1 from pg_replication_slots where active"
        wait_until(lambda: database.execute(slots).fetchone(), "the snapshot is over", 180)
        yield database


def test_the_table_equals_the_database_whatever_is_killed(source, kafka, iceberg):
    words = ["land", kafka.url, f"{source.prefix}.public.items", "db.items", "--cdc", "debezium"]

    def head():
        return iceberg.table_exists("db.items") and iceberg.load_table("db.items").metadata_location

    def rows():
        return payload_rows(iceberg.load_table("db.items"), "id")

    @contextlib.contextmanager
    def pipeline():
        options = ["--rollover-seconds", "0.05", "--rollover-messages", "25"]
        with start(*words, *options, stdout=subprocess.DEVNULL, stderr=None) as process:
            try:
                yield
                assert process.poll() is None
            finally:
                process.kill()

    for turn in range(8):
        earlier = head()
        with pipeline():
            source.change(40)
            if turn == 1:
                source.execute("truncate items")
            if turn == 4:
                source.execute("alter table items add column stock bigint")
                source.execute("update items set stock = id where id % 2 = 0")
            wait_until(lambda earlier=earlier: head() != earlier, "it has committed")
            source.change(source.chance.randrange(40))

    expected = source.rows()
    assert sum(len(row["note"]) > 2000 for row in expected) > 10
    with pipeline(), contextlib.suppress(AssertionError):
        wait_until(lambda: rows() == expected, "it has caught up", 30)
    assert rows() == expected
    assert not iceberg.table_exists("db.items_rejected")

    rebuilt = streammill(*words, "--until", "end", "--rebuild", "--rollover-messages", "50")
    assert "key change" not in rebuilt.err
    assert rows() == expected


def test_infinities_from_a_snapshot_and_from_the_log_agree(source, kafka, client, iceberg):
    topic = f"{source.prefix}.public.ends"
    source.execute("insert into ends select id + 2, seen, made, day from ends")
    wait_until(lambda: sum(kafka.end_offsets(topic, PARTITIONS)) == 4, "they have arrived")
    client.land(topic, "db.ends", until="end", cdc="debezium")
    rows = iceberg.load_table("db.ends").scan().to_arrow().sort_by("id")
    for name in ("seen", "made"):
        ends = rows[name].cast(pa.int64()).to_pylist()
        assert ends == [-9223372036832400000, 9223372036825200000] * 2
    assert rows["day"].cast(pa.int32()).to_pylist() == [-(2**31 - 1), 2**31 - 1] * 2


def test_each_type_from_a_snapshot_and_from_the_log_equals_the_database(
    source, kafka, client, iceberg
):
    topic = f"{source.prefix}.public.kinds"
    source.execute("create temporary table copies as select * from kinds")
    source.execute("update copies set id = id + 10")
    source.execute("insert into kinds select * from copies")
    source.execute("update kinds set id = 20 where id = 12")
    # Two rows in the snapshot, two inserts, and a delete, its tombstone and a create.
    wait_until(lambda: sum(kafka.end_offsets(topic, PARTITIONS)) == 7, "they have arrived")
    client.land(topic, "db.kinds", until="end", cdc="debezium")
    expected = source.execute("select * from kinds order by id").fetchall()
    assert payload_rows(iceberg.load_table("db.kinds"), "id") == expected
    assert sm.table("db.kinds").get(id=Decimal("11.25"), day=dt.date.min)["feeling"] == "high"
