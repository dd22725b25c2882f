"""Every kind of value has one documented JSON form, whichever library held it."""

import datetime as dt
import json
import math
import random
import struct
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import streammill as sm
from support.consumed import objects, texts

MOMENT = dt.datetime(2026, 8, 9, 7, 12, 0, 123456, dt.UTC)
NAIVE = MOMENT.replace(tzinfo=None)
ID = uuid.UUID("01234567-89ab-cdef-0123-456789abcdef")
JSON_TEXT = {"streammill.json": "true"}

ARROW_FORMS = [
    (pa.null(), None, "null"),
    (pa.bool_(), True, "true"),
    (pa.bool8(), 1, "true"),
    (pa.int8(), -128, "-128"),
    (pa.uint16(), 65535, "65535"),
    (pa.int64(), -(2**63), "-9223372036854775808"),
    (pa.uint64(), 2**64 - 1, "18446744073709551615"),
    (pa.float16(), np.float16(1.5), "1.5"),
    (pa.float32(), 0.1, "0.1"),
    (pa.float64(), 450.0, "450.0"),
    (pa.float64(), -0.0, "-0.0"),
    (pa.float64(), 1e30, "1e+30"),
    (pa.float64(), math.nan, "null"),
    (pa.float64(), -math.inf, '"-Infinity"'),
    (pa.decimal32(5, 2), Decimal("-0.05"), "-0.05"),
    (pa.decimal64(12, 2), Decimal("12.50"), "12.50"),
    (pa.decimal128(38, 0), Decimal(10**37), str(10**37)),
    (pa.decimal128(38, 30), Decimal("-1e-30"), "-0." + "0" * 29 + "1"),
    (pa.decimal128(5, -2), Decimal(1200), "1200"),
    (pa.decimal256(60, 1), Decimal("1" * 50 + ".5"), "1" * 50 + ".5"),
    (pa.string(), 'a"\\\n\x1b\x7f\x9b\u202eé😀', r'"a\"\\\n\u001b\u007f\u009b\u202eé😀"'),
    (pa.large_string(), "", '""'),
    (pa.string_view(), "longer than twelve bytes", '"longer than twelve bytes"'),
    (pa.json_(), '{ "a" :\n[1.10, NaN] }', '{"a":[1.10,null]}'),
    (pa.json_(), "not json", '"not json"'),
    (pa.binary(), b"\xff\xfe\x00", '"//4A"'),
    (pa.large_binary(), b"a", '"YQ=="'),
    (pa.binary_view(), b"ab", '"YWI="'),
    (pa.binary(1), b"a", '"YQ=="'),
    (pa.uuid(), ID.bytes, f'"{ID}"'),
    (pa.timestamp("ms", "Asia/Tokyo"), MOMENT, '"2026-08-09T07:12:00.123Z"'),
    (pa.timestamp("us"), NAIVE, '"2026-08-09T07:12:00.123456"'),
    (pa.timestamp("ns", "UTC"), -1, '"1969-12-31T23:59:59.999999999Z"'),
    (pa.timestamp("s"), 253_402_300_800, '"+010000-01-01T00:00:00"'),
    (pa.date32(), dt.date(1, 1, 1), '"0001-01-01"'),
    (pa.date64(), dt.date(2024, 2, 29), '"2024-02-29"'),
    (pa.time32("s"), dt.time(7, 12), '"07:12:00"'),
    (pa.time64("us"), NAIVE.time(), '"07:12:00.123456"'),
    (pa.duration("ms"), -90_500, '"-PT90.500S"'),
    (pa.month_day_nano_interval(), (1, 2, 3), '"P1M2DT0.000000003S"'),
    (pa.dictionary(pa.int8(), pa.string()), "red", '"red"'),
    (pa.run_end_encoded(pa.int32(), pa.int64()), 7, "7"),
    (pa.list_(pa.int64()), [1, None], "[1,null]"),
    (pa.large_list(pa.list_(pa.string())), [[], ["a"]], '[[],["a"]]'),
    (pa.list_view(pa.int8()), [1, 2], "[1,2]"),
    (pa.large_list_view(pa.int8()), [3], "[3]"),
    (pa.list_(pa.int8(), 2), [1, 2], "[1,2]"),
    (pa.struct([]), {}, "{}"),
    (pa.struct([('a"', pa.int8()), ("b", pa.null())]), {'a"': 1}, r'{"a\"":1,"b":null}'),
    (pa.map_(pa.string(), pa.int8()), [("a", 1), ("b", None)], '{"a":1,"b":null}'),
    (pa.map_(pa.int64(), pa.bool_()), [(5, False)], '{"5":false}'),
    (pa.list_(pa.field("item", pa.string(), metadata=JSON_TEXT)), ["1", '"a"'], '[1,"a"]'),
]


def written(kafka, client, frame, **options):
    topic = kafka.create()
    client.write(frame, topic, **options)
    return texts(kafka, topic)


def as_object(forms):
    return "{" + ",".join(f'"c{i}":{form}' for i, form in enumerate(forms)) + "}"


def test_each_arrow_type_has_its_form_in_a_sliced_table(kafka, client):
    columns = [pa.array([None, value, None], kind) for kind, value, _ in ARROW_FORMS]
    table = pa.table({f"c{i}": column for i, column in enumerate(columns)}).slice(1)

    assert written(kafka, client, table) == [
        as_object(form for *_, form in ARROW_FORMS),
        as_object("null" for _ in ARROW_FORMS),
    ]


def test_a_union_gives_the_value_that_it_holds(kafka, client):
    kinds = pa.array([0, 1, 0], pa.int8())
    sparse = pa.UnionArray.from_sparse(kinds, [pa.array([1, 2, 3]), pa.array(list("abc"))])
    dense = pa.UnionArray.from_dense(
        kinds, pa.array([0, 0, 1], pa.int32()), [pa.array([1, None]), pa.array(["x"])]
    )

    rows = written(kafka, client, pa.table({"s": sparse, "d": dense}).slice(1))

    assert rows == ['{"s":"b","d":"x"}', '{"s":3,"d":null}']


def test_doubles_and_strings_are_spelled_as_python_reads_them(kafka, client):
    seeded = random.Random(1)
    doubles = [struct.unpack("d", seeded.randbytes(8))[0] for _ in range(5000)]
    doubles += [round(seeded.uniform(-1, 1) * 10 ** (i % 17), i % 6) for i in range(10_000)]
    doubles = [number for number in doubles if math.isfinite(number)]
    letters = [chr(code) for code in [*range(256), 0x2028, 0x65E5, 0x1F600]] + ["a"] * 1000
    strings = ["".join(seeded.choices(letters, k=seeded.randrange(40))) for _ in doubles]

    rows = written(kafka, client, pa.table({"x": doubles, "s": strings}))

    assert [json.loads(row, parse_float=str) for row in rows] == [
        {"x": repr(number), "s": text} for number, text in zip(doubles, strings, strict=True)
    ]
    assert not {letter for row in rows for letter in row if letter < " " or "~" < letter < "\xa0"}


def test_polars_types(kafka, client):
    frame = pl.DataFrame(
        {
            "text": ["a long string held out of line"],
            "category": pl.Series(["x"], dtype=pl.Categorical),
            "choice": pl.Series(["b"], dtype=pl.Enum(["a", "b"])),
            "nothing": [None],
            "huge": pl.Series([2**100], dtype=pl.Int128),
            "at": [MOMENT],
            "nested": [{"tags": ["a"], "none": None}],
        }
    )
    expected = {
        "text": "a long string held out of line",
        "category": "x",
        "choice": "b",
        "nothing": None,
        "huge": 2**100,
        "at": "2026-08-09T07:12:00.123456Z",
        "nested": {"tags": ["a"], "none": None},
    }

    assert [json.loads(row) for row in written(kafka, client, frame.lazy())] == [expected]


def test_pandas_missing_values_are_null(kafka, client):
    frame = pd.DataFrame(
        {
            "float": [1.0, np.nan],
            "int": pd.array([2**53 + 1, None], "Int64"),
            "time": pd.Series([MOMENT, pd.NaT]).dt.as_unit("ms"),
            "text": pd.Series(["a", np.nan], dtype=object),
            "category": pd.Categorical(["x", None]),
            "month": pd.PeriodIndex(["2026-08", None], freq="M"),
            "bin": pd.cut([1, np.nan], [0.5, 1.5]),
            7: pd.Series([{"a": 1}, pd.NA], dtype=object),
        }
    )

    first, second = written(kafka, client, frame)

    assert first == (
        '{"float":1.0,"int":9007199254740993,"time":"2026-08-09T07:12:00.123Z","text":"a",'
        '"category":"x","month":"2026-08","bin":"(0.5, 1.5]","7":{"a":1}}'
    )
    assert set(json.loads(second).values()) == {None}


def test_pandas_objects_each_keep_their_own_value(kafka, client):
    forms = [
        (1, "1"),
        (2.5, "2.5"),
        (2**70, str(2**70)),
        ("7", '"7"'),
        (np.int32(3), "3"),
        (np.float32(0.1), "0.1"),
        (math.inf, '"Infinity"'),
        (Decimal("0.10"), "0.10"),
        (b"a", '"YQ=="'),
        (ID, f'"{ID}"'),
        (dt.date(2026, 8, 9), '"2026-08-09"'),
        (MOMENT.astimezone(dt.timezone(dt.timedelta(hours=9))), '"2026-08-09T07:12:00.123456Z"'),
        (dt.timedelta(seconds=-1.5), '"-PT1.500000S"'),
        (np.array([[1, 2]]), "[[1,2]]"),
        ({"a": math.nan, "b": pd.NaT}, '{"a":null,"b":null}'),
        ({dt.date(2026, 1, 1): (Decimal("1E+2"),)}, '{"2026-01-01":[100]}'),
        ({1: True, None: [False]}, '{"1":true,"null":[false]}'),
    ]
    frame = pd.DataFrame({"c0": pd.Series([value for value, _ in forms], dtype=object)})

    assert written(kafka, client, frame) == [as_object([form]) for _, form in forms]


@pytest.mark.parametrize("frame", ["pandas", "polars", "arrow"])
def test_what_was_read_is_written_back_as_the_same_values(kafka, client, frame):
    rows = [
        {"id": 2**63 + 1, "mixed": 1, "deep": {"mixed": [1, "a"], "empty": {}}, "none": None},
        {"id": 2, "mixed": {"a": "b"}, "deep": {"mixed": [], "empty": {}}, "none": None},
        {"id": 3, "mixed": "text", "deep": None, "none": None},
    ]
    target = kafka.create()

    client.write(client.read(kafka.create(rows), offset="earliest", frame=frame), target)

    assert objects(kafka, target) == rows


@pytest.mark.parametrize("frame", ["pandas", "polars"])
def test_an_object_that_was_read_as_a_map_is_written_back_as_an_object(kafka, client, frame):
    rows = [{"in": [{f"k{n}-{i}": [i, "a"][i % 2] for i in range(600)}]} for n in range(2)]
    target = kafka.create()

    client.write(client.read(kafka.create(rows), offset="earliest", frame=frame), target)

    assert objects(kafka, target) == rows


def test_json_text_is_known_in_a_derived_frame_or_can_be_named(kafka, client):
    source = kafka.create([{"v": "1"}, {"v": 1}])
    first, second = client.read(source), client.read(source, frame="polars")

    assert written(kafka, client, first[first["_sm_offset"] == 1][["v"]]) == ['{"v":1}']
    assert written(kafka, client, second.tail(1), json_columns="v") == ['{"v":"1"}']
    with pytest.raises(sm.ArgumentError, match="no such column"):
        client.write(second, source, json_columns=["w"])


def test_a_named_index_is_written_and_can_be_the_key(kafka, client):
    totals = pd.DataFrame({"region": list("aab"), "n": [1, 2, 3]}).groupby("region").sum()

    rows = written(kafka, client, totals, key="region")

    assert rows == ['{"region":"a","n":3}', '{"region":"b","n":3}']


def test_row_numbers_are_left_out_quietly_and_other_unnamed_indexes_with_a_warning(kafka, client):
    frame = pd.DataFrame({"n": [1, 2, 3]})
    assert written(kafka, client, frame.iloc[[2, 0]]) == ['{"n":3}', '{"n":1}']

    with pytest.warns(sm.StreammillWarning, match="index has no name"):
        assert len(written(kafka, client, frame.set_axis(list("abc")))) == 3


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (pd.DataFrame({"a": [1, object()]}), "row 1 of column 'a' holds a value of type object"),
        (pd.DataFrame({"a": pd.Series(["\ud800"], dtype=object)}), "not valid Unicode"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "two columns are named 'a'"),
        (pl.DataFrame({"a": pl.Series([object()], dtype=pl.Object)}), "column 'a'"),
        (pa.table({"a": pa.array([b"ok", b"\xff"]).view(pa.string())}), "row 1: .* not UTF-8"),
        (pd.Series([1]), "df must be a pandas or Polars DataFrame"),
        ([{"a": 1}], "df must be .* not list"),
        (pa.chunked_array([[1]]), "cannot take rows"),
    ],
)
def test_what_has_no_json_form_is_refused_before_sending(kafka, client, frame, words):
    topic = kafka.create()

    with pytest.raises(sm.ArgumentError, match=words):
        client.write(frame, topic)

    assert kafka.end_offsets(topic) == [0]
