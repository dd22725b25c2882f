"""`where`, `scan` and `sql`."""

import datetime as dt
import decimal
import json
import signal
import subprocess

import polars as pl
import pyarrow as pa
import pytest

import streammill as sm
from support.network import python_command, run_python
from support.peer import numbers
from support.shell import streammill
from support.topics import METADATA, T0, Message

COUNT = 30_000
REGIONS = ["eu", "us", "asia"]


def order(n):
    row = {"n": n, "region": REGIONS[n % 3], "amount": n % 1000, "user": {"id": n % 7}}
    row |= {"tags": ["a", "b"][: n % 3], "filler": "x" * 300}
    if n % 5 == 0:
        row["user"]["nick"] = f"u{n}"
    return row


@pytest.fixture(scope="module")
def orders(kafka):
    """Several batches' worth, so that streaming is tested too."""
    messages = (
        Message(
            order(n), partition=n % 4, timestamp=T0 + n, key=f"k{n}", headers={"hop": str(n % 2)}
        )
        for n in range(COUNT)
    )
    return kafka.create(messages, partitions=4)


@pytest.fixture(scope="module")
def drifting(kafka):
    """Its last message, some batches in, changes each field's type or adds one."""
    usual = {"mixed": 1, "amount": 3, "nested": {"a": 1}, "filler": "x" * 1000}
    last = {"n": 9000, "mixed": "n/a", "amount": 0.5, "nested": {"b": 2}, "late": True}
    return kafka.create([{"n": n, **usual} for n in range(9000)] + [last])


def rows(client, query, **keywords):
    return [tuple(row.values()) for row in client.sql(query, frame="arrow", **keywords).to_pylist()]


@pytest.mark.parametrize(
    ("where", "meets"),
    [
        ("amount > 997 and region = 'eu'", lambda n: n % 1000 > 997 and n % 3 == 0),
        ("AMOUNT = 5 -- a comment", lambda n: n % 1000 == 5),
        ("user.id = 3 and user.nick like '%00'", lambda n: n % 7 == 3 and n % 100 == 0 and n),
        ("len(list_filter(tags, t -> t = 'b')) = 1 and n < 99", lambda n: n % 3 == 2 and n < 99),
        ("_sm_key = 'k17' or _sm_key in (select 'k29999')", lambda n: n in (17, 29_999)),
        ("_sm_headers['hop'] = '1' and _sm_partition = 3", lambda n: n % 4 == 3),
        ("_sm_timestamp < '2026-01-01 00:00:00.004'", lambda n: n < 4),
        ("_sm_timestamp::date < current_date and not _sm_tombstone", lambda n: True),
        ("_sm_error is not null or amount > 1e999", lambda n: False),
    ],
)
def test_where_equals_filtering_the_whole_topic(client, orders, where, meets):
    expected = [n for n in range(COUNT) if meets(n)]
    for limit in (3, 2500, None):
        oldest = client.read(orders, limit=limit, where=where, offset="earliest")
        assert numbers(oldest) == expected[:limit]
        assert numbers(client.read(orders, limit=limit, where=where)) == expected[::-1][:limit]


def test_where_may_use_columns_that_the_frame_leaves_out(client, orders):
    df = client.read(orders, where="amount = 0", columns=["n"], since=T0 + 1, until=T0 + 2001)
    assert list(df.columns) == [*METADATA, "n"]
    assert numbers(df) == [2000, 1000]


@pytest.mark.parametrize("offset", ["earliest", "latest"])
def test_a_search_stops_once_it_has_enough(client, kafka, offset):
    # Were the message in the middle ever decoded, it would be counted in a warning.
    half = [{"n": n, "filler": "x" * 1000} for n in range(20_000)]
    topic = kafka.create([*half, "not json", *half])
    assert len(client.read(topic, limit=5, offset=offset, where="n % 2 = 0")) == 5
    assert len(client.sql(f'select n from "{topic}" limit 5')) == 5
    with pytest.warns(sm.StreammillWarning, match="Of 40,001 messages searched, 1 could not"):
        assert len(client.read(topic, limit=5, offset=offset, where="n = 7")) == 2


def test_where_sees_the_types_of_every_message_read(client, drifting):
    def search(where):
        return numbers(client.read(drifting, limit=None, offset="earliest", where=where))

    assert search("late") == search("nested.b = 2") == search("amount < 1") == [9000]
    assert search("amount::varchar = '3.0' and n < 2") == [0, 1]
    with pytest.warns(sm.StreammillWarning, match="mixed types in 'mixed'"):
        assert search("mixed = 'n/a'") == [9000]
    with pytest.raises(sm.QueryError, match=r"(?s)VARCHAR.*try_cast"):
        search("mixed > 0")


def test_one_odd_message_does_not_hide_matching_strings(client, kafka):
    topic = kafka.create([{"s": 'pa"id', "o": {"s": "x"}}] * 3 + [{"s": 0, "o": {"s": [1]}}])
    where = """s = 'pa"id' and o.s = 'x'"""
    with pytest.warns(sm.StreammillWarning, match="mixed types in 's', 'o'"):
        assert len(client.read(topic, where=where)) == 3
    with pytest.warns(sm.StreammillWarning, match="mixed types"):
        assert rows(client, f'select count(*) from "{topic}" where {where}') == [(3,)]


def test_sql_finds_values_in_fields_that_began_as_nulls(client, kafka):
    early = {"code": None, "o": {"z": None}, "tags": [], "filler": "x" * 1000}
    topic = kafka.create([early] * 6000 + [{"code": "X", "o": {"z": "X"}, "tags": ["X"], "new": 1}])
    for value in ("code", "o.z", "tags[1]"):
        assert rows(client, f"""select count(*) from "{topic}" where {value} like 'X%'""") == [(1,)]
    assert "new" in client.sql(f'describe "{topic}"')["column_name"].tolist()


def test_a_scan_whose_passes_disagree_raises(client, kafka):
    topic = kafka.create([{f"field{n}": n} for n in range(200)])
    with pytest.raises(sm.ArgumentError, match="Give it a schema"):
        client.scan(topic, where="random() < 0.5").read_all()


@pytest.mark.parametrize("frame", ["pandas", "polars"])
def test_a_difference_of_times_is_a_duration(client, orders, frame):
    query = f'select max(_sm_timestamp) - min(_sm_timestamp) as span from "{orders}"'
    assert client.sql(query, frame=frame)["span"][0] == dt.timedelta(milliseconds=COUNT - 1)
    with pytest.raises(sm.QueryError, match="'m' holds an interval of months"):
        client.sql("select interval 1 month as m", frame=frame)


def test_a_field_that_no_message_has_is_null_with_a_warning(client, orders):
    with pytest.warns(sm.StreammillWarning, match="field 'amuont'.*Did you mean 'amount'"):
        assert client.read(orders, where="amuont > 1").empty


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("amount >", "where does not parse"),
        ("", "where does not parse"),
        ("true) or (true", "where does not parse"),
        ("true limit 1", "where does not parse"),
        ("true union select 1", "where does not parse"),
        ("true; select 1", "one condition"),
        ("n in (select n from messages)", r"Use sql\(\)"),
        ("n = \0", "NUL"),
        ("no_such_function(n)", "no_such_function"),
        ("count(*) > 1", "aggregates"),
        ("region > 5", "VARCHAR"),
    ],
)
def test_a_bad_condition_is_refused(client, orders, where, words):
    with pytest.raises(sm.QueryError, match=words):
        client.read(orders, where=where)


def test_scan_streams_what_read_returns(client, orders, drifting):
    reader = client.scan(orders)
    assert isinstance(reader, pa.RecordBatchReader)
    batches = list(reader)
    assert len(batches) > 3
    whole = client.read(orders, limit=None, offset="earliest", frame="arrow")
    assert pa.Table.from_batches(batches).equals(whole)

    for topic, keywords in (
        (drifting, {"offset": "earliest", "limit": None}),
        (drifting, {"offset": "earliest", "limit": None, "where": "nested.b = 2"}),
        (orders, {"offset": "latest", "limit": None, "columns": ["n"]}),
        (orders, {"offset": "latest", "limit": 9000, "where": "region = 'us'"}),
        (orders, {"offset": "earliest", "limit": 5, "since": "2030-01-01"}),
    ):
        expected = client.read(topic, frame="arrow", **keywords)
        assert client.scan(topic, **keywords).read_all().equals(expected, check_metadata=True)


def test_a_scan_is_fixed_when_it_begins_and_outlives_its_client(kafka):
    topic = kafka.create([{"n": 1}])
    reader = sm.stream(kafka.url).scan(topic)
    kafka.send(topic, [{"n": "later"}])
    assert pl.DataFrame(reader)["n"].to_list() == [1]


def test_scan_with_a_schema_gives_those_types_and_keeps_misfits(client, kafka):
    schema = pa.schema(
        {
            "id": pa.int32(),
            "at": pa.timestamp("ms", "UTC"),
            "price": pa.decimal128(9, 2),
            "user": pa.struct({"name": pa.string(), "age": pa.uint8()}),
            "counts": pa.map_(pa.string(), pa.float64()),
        }
    )
    good = {"id": 1, "at": "2026-01-01T01:00:00+01:00", "price": 12.1, "other": 1}
    good |= {"user": {"extra": 1, "age": 30}, "counts": {"a": 1}}
    topic = kafka.create([good, {"id": 2, "user": {"age": "old"}}, {}])
    with pytest.warns(sm.StreammillWarning, match="'user.age' holds a string that does not fit"):
        table = client.scan(topic, schema=schema).read_all()
    assert table.select(schema.names).schema == schema
    assert table.select(schema.names).to_pylist()[0] == {
        "id": 1,
        "at": dt.datetime(2026, 1, 1, tzinfo=dt.UTC),
        "price": decimal.Decimal("12.10"),
        "user": {"name": None, "age": 30},
        "counts": [("a", 1)],
    }
    assert table["_sm_value"].to_pylist() == [None, '{"id": 2, "user": {"age": "old"}}', None]

    with pytest.raises(sm.ArgumentError, match=r"'at' cannot become date32.*wider type"):
        client.scan(topic, schema=pa.schema({"at": pa.date32()})).read_all()
    with pytest.raises(sm.ArgumentError, match="which JSON cannot fill"):
        client.scan(topic, schema=pa.schema({"id": pa.binary()}))
    with pytest.raises(sm.QueryError, match="'other', which schema leaves out"):
        client.scan(topic, schema=schema, where="other = 1").read_all()


def test_an_earlier_frames_schema_can_be_given_to_scan(client, drifting):
    whole = client.read(drifting, limit=None, offset="earliest", frame="arrow")
    scanned = client.scan(drifting, schema=whole.schema).read_all()
    assert scanned.select(whole.column_names).equals(whole)


def test_sql_groups_and_sums_exactly(client, orders):
    df = client.sql(f'select region, count(*) n, sum(amount) total from "{orders}" group by 1')
    totals = {r: sum(n % 1000 for n in range(i, COUNT, 3)) for i, r in enumerate(REGIONS)}
    assert dict(zip(df["region"], df["total"], strict=True)) == totals
    assert df["n"].tolist() == [COUNT // 3] * 3
    assert str(df["total"].dtype) == "int64[pyarrow]"


def test_sql_takes_the_readers_keywords(client, orders):
    query = f'select min(n), max(n), count(*) from "{orders}"'
    assert rows(client, query, since=T0 + 10, until=T0 + 20, partitions=[2]) == [(10, 18, 3)]
    assert rows(client, query, limit=10) == [(COUNT - 10, COUNT - 1, 10)]
    assert rows(client, query, limit=2, offset="earliest", where="amount = 7") == [(7, 1007, 2)]
    with pytest.raises(sm.ArgumentError, match=r"no keyword sinse\. Did you mean since"):
        client.sql(query, sinse="1h")


def test_sql_may_name_a_topic_twice_and_join_topics(client, kafka, orders):
    names = kafka.create([{"region": "eu", "name": "Europe"}])
    query = f"""
        with "{names}" as (select * from "{names}"),
        top as (select * from "{orders}" where amount = (select max(amount) from "{orders}"))
        select name, count(*) from top join "{names}" using (region) group by all"""
    assert rows(client, query) == [("Europe", 10)]
    assert rows(client, f'select count(*) from "{orders}" natural join (select 7 amount)') == [
        (30,)
    ]
    assert rows(client, f'select t from "{names}" t')[0][0]["name"] == "Europe"
    assert rows(client, "select 1 a, 2 a") == [(1, 2)]


def test_select_star_gives_a_reads_rows(client, orders):
    queried = client.sql(f'from "{orders}" order by n', frame="arrow")
    read = client.read(orders, limit=None, offset="earliest", frame="arrow")
    assert queried.to_pylist() == read.to_pylist()


def test_sql_sees_the_types_of_every_message(client, drifting):
    assert rows(client, f'select sum(amount), sum(nested.b), count(late) from "{drifting}"') == [
        (27_000.5, 2, 1)
    ]
    with pytest.raises(sm.QueryError, match=r"mixed types in 'mixed'.*try_cast"):
        client.sql(f'select sum(mixed) from "{drifting}"')
    with pytest.warns(sm.StreammillWarning, match="mixed types"):
        assert rows(client, f'select sum(try_cast(mixed as double)) from "{drifting}"') == [(9000,)]


def test_sql_over_no_messages_finds_no_rows(client, orders):
    query = f'select region, user.id, sum(amount) from "{orders}" group by all'
    df = client.sql(query, since="2030-01-01")
    assert (len(df), len(df.columns)) == (0, 3)


def test_sql_tells_apart_names_that_differ_by_case_and_takes_every_type(client, kafka):
    row = {"id": 1, "ID": 2, "o": {"k": 3, "K": 4}, "empty": {}, "none": None, "big": 2**64 - 1}
    row |= {"huge": -(10**30), "map": {str(n): [n] for n in range(1001)}, 'q"t': 5}
    topic = kafka.create([row, "not json", None])
    query = f"""select id, id_1, o.k_1, empty, none, big, huge, map['7'], "q""t" from "{topic}\""""
    with pytest.warns(sm.StreammillWarning, match="Of 3 rows, 1 could not be decoded"):
        assert rows(client, query)[0] == (1, 2, 4, "{}", None, 2**64 - 1, -(10**30), [7], 5)


@pytest.mark.parametrize(
    ("query", "error", "words"),
    [
        ("selec 1", sm.QueryError, r"does not parse.*\(character 1\)|near \"1\""),
        ("drop table TOPIC", sm.QueryError, "exactly one SELECT"),
        ("select 1; select 2", sm.QueryError, "exactly one SELECT"),
        ("", sm.QueryError, "exactly one SELECT"),
        ("select * from read_text('/etc/hostname')", sm.QueryError, "disabled"),
        ("select * from user.events", sm.QueryError, 'write "user.events"'),
        ("select * from missing_topic", sm.TopicNotFoundError, "no topic 'missing_topic'"),
        ("select amuont from TOPIC", sm.QueryError, "Did you mean 'amount'"),
        ("select if(n < 29000, '1', region)::int from TOPIC", sm.QueryError, "Could not convert"),
    ],
)
def test_bad_sql_is_refused(client, orders, query, error, words):
    with pytest.raises(error, match=words):
        client.sql(query.replace("TOPIC", f'"{orders}"'))


ENDLESS = "select count(*) from range(1000000000000) where hash(range) = 1"


def test_a_query_ends_at_its_timeout_or_its_memory_limit(client):
    with pytest.raises(sm.StreammillError, match="timeout passed"):
        client.sql(ENDLESS, timeout=0.3)
    with pytest.raises(sm.LimitError, match="memory limit of 40 MiB"):
        client.sql("select * from range(1000000000000)", max_memory="40MiB")


def test_a_query_ends_at_its_timeout_after_its_first_rows(client):
    text = "select range, range from range(1000000000000) where range < 1100000 or hash(range) = 1"
    with pytest.raises(sm.StreammillError, match="timeout passed"):
        client.sql(text, timeout=0.5)


def test_the_command_ends_at_its_timeout_while_duckdb_plans(kafka, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    # A constant is worked out while planning, and this one takes minutes.
    text = "select levenshtein(repeat('a', 300000), repeat('b', 300000))"
    done = streammill("sql", kafka.url, text, "--timeout", "500ms", expect=1)
    assert "timeout" in done.err
    assert not list(tmp_path.glob("streammill-sql-*"))


def test_the_command_takes_a_timeout_of_centuries(kafka):
    assert "42" in streammill("sql", kafka.url, "select 42", "--timeout", "200000d").out


def test_ctrl_c_ends_a_query(kafka):
    source = """
        import signal
        client = sm.stream(sys.argv[1])
        client.sql("select 1")
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        client.sql(sys.argv[2])
        """
    command = python_command(source, kafka.url, ENDLESS)
    assert subprocess.run(command, capture_output=True, check=False).returncode == -signal.SIGINT


def test_all_three_search_a_topic_larger_than_their_memory_limit(client, kafka):
    messages = (Message({"n": n, "text": f"{n}" * 10_000}, timestamp=T0 + n) for n in range(6000))
    topic = kafka.create(messages, partitions=3)
    small = {"max_memory": "100MiB"}
    with pytest.raises(sm.LimitError):
        client.read(topic, limit=None, **small)
    for offset in ("earliest", "latest"):
        found = client.read(
            topic, limit=None, where="text like '59995999%'", offset=offset, **small
        )
        assert numbers(found) == [5999]
    assert sum(len(batch) for batch in client.scan(topic, **small)) == 6000
    assert rows(client, f'select max(len(text)), count(*) from "{topic}"', **small) == [
        (40_000, 6000)
    ]
    kafka.delete(topic)


def test_duckdb_loads_only_for_sql_and_leaves_no_files(kafka, orders, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    source = """
        from pathlib import Path
        client = sm.stream(sys.argv[1])
        for where in (None, "n = 1"):
            client.read(sys.argv[2], limit=1, where=where, frame="arrow")
            print("libduckdb" in Path("/proc/self/maps").read_text())
        """
    assert run_python(source, kafka.url, orders).split() == ["False", "True"]
    assert list(tmp_path.iterdir()) == []


def test_the_shell_has_where_and_sql(kafka, orders):
    def streammill(command, *arguments):
        full = ["streammill", command, kafka.url, *arguments]
        return subprocess.run(full, capture_output=True, text=True, check=False)

    found = streammill("read", orders, "--where", "n = 12", "--columns", "region")
    assert json.loads(found.stdout)["region"] == "eu"
    query = f'select region, count(*) as n from "{orders}" group by 1 order by 1'
    counted = streammill("sql", query, "--until", str(T0 + 4), "--output", "csv")
    assert counted.stdout.splitlines() == ["region,n", "asia,1", "eu,2", "us,1"]
    refused = streammill("sql", "selec")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "does not parse" in refused.stderr
