"""Files that cannot hold a match are not opened, and that never changes an answer."""

import datetime as dt
import random
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

import streammill as sm

DAY = dt.datetime(2026, 1, 1, tzinfo=dt.UTC)


def files_of(iceberg, name):
    return {
        Path(task.file.file_path.removeprefix("file://").removeprefix("file:")): task.file.partition
        for task in iceberg.load_table(name).scan().plan_files()
    }


def numbers(query):
    return sm.sql(query, frame="arrow").column(0).to_pylist()


def test_a_file_that_cannot_match_is_not_needed(iceberg):
    now = dt.datetime.now(dt.UTC)
    frame = {
        "n": [1, 50],
        "x": [0.5, 9.5],
        "s": ["a", "z"],
        "at": [now, DAY.replace(year=2001)],
        "flag": [True, False],
        "rare": [None, 1],
        "o": [{"zip": 1}, {"zip": 2}],
    }
    sm.write_table(pa.table(frame), "b.t", partition_by="truncate(10, n)")
    sm.write_table(pa.table({"k": [1, 50]}), "other")
    for file, partition in files_of(iceberg, "b.t").items():
        if partition[0] == 50:
            file.unlink()
    with pytest.raises(sm.UnsupportedTableError):
        sm.table("b.t").read()
    for condition in (
        "n = 1",
        "10 > N and lower(s) = 'a'",
        "n in (1, 2) or s between 'b' and 'y'",
        "not (n >= 2 or x > 9)",
        "n not in (50)",
        "t.x < 1",
        "flag = true",
        "rare is null",
        "o.zip = 1",
        "\"at\" >= '2020-01-01'",
        "\"at\" > date '2020-01-01'",
        '"at" > now() - interval 1 hour',
        '"at" >= current_date - 1',
    ):
        assert numbers(f"select n from b.t where {condition}") == [1], condition
        assert list(sm.table("b.t").read(filter=condition)["n"]) == [1], condition
    for query in (
        "select n from b.t o left join other on n = k where o.n = 1",
        "with few as (from b.t where n = 1) select n from few",
        "select a.n from b.t a join b.t c using (s) where a.n = 1 and c.x < 1",
    ):
        assert numbers(query) == [1], query


def test_a_bucket_rules_out_what_statistics_cannot(iceberg):
    sm.write_table(pa.table({"n": range(100)}), "t", partition_by="bucket(4, n)")
    table = iceberg.load_table("default.t")
    wanted = table.spec().fields[0].transform.transform(table.schema().fields[0].field_type)(50)
    for file, partition in files_of(iceberg, "default.t").items():
        if partition[0] != wanted:
            file.unlink()
    assert numbers("select n from t where n = 50") == [50]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("select k from other left join t on n = k where n is null", [3]),
        ("select k from other full join t on n = k where t.n is null", [3]),
        ("select a.n + b.n from t a, t b where a.n = 1 and b.n = 2", [3]),
        ("select n from t where n = 1 union all select max(n) from t", [1, 2]),
        ("select n from t where n = 1 union all select max(n) from query_table('t')", [1, 2]),
        ("select m from t x(m, n) where n = 10", [1]),
        ("select n + 1 n from t where n = 1", [2]),
        ("with t as (select n + 5 n from t) select n from t where n = 6", [6]),
        ("select n from t, (select 2 n2) o where o.n2 = 2 order by n", [1, 2]),
        ("select n from t, (select 7 zip) o where o.zip = 7 order by n", [1, 2]),
        ("select k from t positional join other where n = 2", [2]),
        ("select k from other asof join t on k >= n where n = 1", [1]),
        ("select n from t where s collate nocase = 'A'", [1]),
        ("select n from t where s = 'A' collate nocase", [1]),
        ("select n from t where n::varchar > '10'", [2]),
        ("select n from t where n = '1.4'", [1]),
        ("select n from t where big in (9007199254740992, 1e0) order by n", [1, 2]),
        ("select n from t where n < 1e999 order by n", [1, 2]),
    ],
)
def test_what_looks_like_a_filter_may_not_be_one(query, expected):
    frame = {
        "n": [1, 2],
        "ten": [10, 20],
        "s": ["a", "b"],
        "big": [2**53 + 1, 1],
        "o": [{"zip": 1}, {"zip": 2}],
    }
    sm.write_table(pa.table(frame), "t", partition_by="n")
    sm.write_table(pa.table({"k": [1, 2, 3]}), "other")
    assert numbers(query) == expected


NUMBERS = ["0", "-1", "2", "1.5", "0.1", "1e-1", "2e0", "'2'", "16777217", "9007199254740992"]
TIMES = [
    "'2026-01-02'",
    "'2026-01-01 22:00:00-02'",
    "'2026-01-02T00:00:00.000001'",
    "date '2026-01-01'",
    "timestamp '2026-01-01 12:00:00'",
    "timestamptz '2026-01-02 02:00:00+02'",
    "date '2026-01-03' - interval 1 day",
    "'1969-12-31'",
    "'infinity'",
]
MOMENTS = [DAY + dt.timedelta(hours=hours) for hours in (-500_000, 0, 12, 24, 25, 48)]
REALS = [float("nan"), float("inf"), -1.0, -0.0, 0.1, 1.5, 2.0, 16777216.0]
LONG = "é" * 20
# Each column's type, values, and the constants that it is compared with.
COLUMNS = {
    "i": (pa.int64(), [-(2**63), -1, 0, 2, 2**53 + 1], NUMBERS),
    "f": (pa.float32(), REALS, [*NUMBERS, "'nan'"]),
    "x": (pa.float64(), REALS, [*NUMBERS, "'nan'"]),
    "m": (pa.decimal128(20, 2), [Decimal(text) for text in ("-1", "0.1", "1.5", "2")], NUMBERS),
    "s": (pa.utf8(), ["", "a", "ab", "B", LONG, LONG + "z"], ["''", "'a'", "'aa'", f"'{LONG}z'"]),
    "b": (pa.bool_(), [False, True], ["true", "false"]),
    "ts": (pa.timestamp("us", "UTC"), MOMENTS, TIMES),
    "wall": (pa.timestamp("us"), [each.replace(tzinfo=None) for each in MOMENTS], TIMES),
    "d": (pa.date32(), [each.date() for each in MOMENTS], TIMES),
}


def random_condition(chance, depth):
    if depth and chance.random() < 0.3:
        left, right = random_condition(chance, depth - 1), random_condition(chance, depth - 1)
        return f"{chance.choice(['', 'not '])}({left} {chance.choice(['and', 'or'])} {right})"
    name = chance.choice(list(COLUMNS))
    first, second = (chance.choice(COLUMNS[name][2]) for _ in range(2))
    name = chance.choice(["", "", "o."]) + name
    sign = chance.choice(["=", "<>", "<", "<=", ">", ">="])
    negation = chance.choice(["", "not "])
    return chance.choice(
        [
            f"{negation}({name} {sign} {first})",
            f"{negation}({first} {sign} {name})",
            f"{name} {negation}between {first} and {second}",
            f"{name} {negation}in ({first}, {second})",
            f"{name} is {negation}null",
        ]
    )


@pytest.mark.parametrize(
    ("seed", "terms"),
    [
        (0, ["truncate(2, n)"]),
        (1, ["day(ts)", "truncate(1, s)", "truncate(10, i)", "x", "bucket(3, m)", "month(d)"]),
    ],
)
def test_skipping_never_changes_an_answer(seed, terms):
    chance = random.Random(seed)
    count = 40
    columns = {
        name: pa.array(chance.choices([*values, None], k=count), kind)
        for name, (kind, values, _) in COLUMNS.items()
    }
    absent = pa.array([chance.random() < 0.2 for _ in range(count)])
    nested = pa.StructArray.from_arrays(list(columns.values()), list(columns), mask=absent)
    sm.write_table(pa.table({"n": range(count), **columns, "o": nested}), "t", partition_by=terms)
    conditions = [random_condition(chance, 2) for _ in range(70)]
    # Without a WHERE, every file is read.
    truths = sm.sql(f"select n, {', '.join(conditions)} from t order by n", frame="arrow")
    for condition, truth in zip(conditions, truths.columns[1:], strict=True):
        expected = [n for n, holds in enumerate(truth.to_pylist()) if holds]
        assert numbers(f"select n from t where {condition} order by n") == expected, condition
