"""The columns of a read, and the types that JSON gets."""

import datetime as dt
import json
import math
import random

import pyarrow as pa
import pytest

import streammill as sm
from support.topics import METADATA, T0, Message

# A key this long fills a batch, so the next message is decoded in another.
SPLIT = "k" * (2 << 20)


@pytest.fixture(scope="module")
def decode(client, kafka):
    """Sends messages to the end of one topic, and reads just those."""
    topic = kafka.create(config={"max.message.bytes": "80000000"})
    sent = 0

    def through_kafka(*messages, frame="arrow", **keywords):
        nonlocal sent
        kafka.send(topic, messages)
        start, sent = sent, sent + len(messages)
        return client.read(topic, limit=None, offset={0: start}, frame=frame, **keywords)

    return through_kafka


def one_warning(match):
    return pytest.warns(sm.StreammillWarning, match=match)


def test_metadata_comes_first_then_fields_as_first_seen(decode):
    headers = [("trace", b"abc"), ("empty", b""), ("null", None)]
    first = Message({"b": 1}, key="é", timestamp=T0, headers=headers)
    table = decode(first, Message({"a": 2, "b": 3}, key=""), {})
    assert table.column_names == [*METADATA, "b", "a"]
    assert table.schema.types[:4] == [
        pa.string(),
        pa.int32(),
        pa.int64(),
        pa.timestamp("ms", "UTC"),
    ]
    assert table["_sm_timestamp"][0].as_py() == dt.datetime(2026, 1, 1, tzinfo=dt.UTC)
    assert table["_sm_key"].to_pylist() == ["é", "", None]
    expected = [[("trace", "abc"), ("empty", ""), ("null", None)], [], []]
    assert table["_sm_headers"].to_pylist() == expected


@pytest.mark.parametrize("split", [False, True])
@pytest.mark.parametrize(
    ("texts", "arrow_type", "expected"),
    [
        (["9007199254740993", "null"], pa.int64(), [9007199254740993, None]),
        (["450", "118.5", "null"], pa.float64(), [450.0, 118.5, None]),
        (["0.5", str(-(2**53))], pa.float64(), [0.5, -(2**53)]),
        (["1", str(2**64 - 1)], pa.uint64(), [1, 2**64 - 1]),
        ([str(2**64 - 1), "-1"], pa.decimal128(38), [2**64 - 1, -1]),
        (["7", str(-(10**37))], pa.decimal128(38), [7, -(10**37)]),
        (["7", str(10**38)], "json", ["7", str(10**38)]),
        (["9007199254740993", "0.5"], "json", ["9007199254740993", "0.5"]),
        (["1", "[1]", '"a"'], "json", ["1", "[1]", '"a"']),
        (["1", "1.0", "null", "true"], "json", ["1", "1.0", None, "true"]),
        (['{"b":1,"a":null}', '{"a":2}', "0"], "json", ['{"b":1,"a":null}', '{"a":2}', "0"]),
        (["null", "null"], pa.null(), [None, None]),
        (['"2026-01-01T00:00:00Z"', '"12"'], pa.string(), ["2026-01-01T00:00:00Z", "12"]),
        (["Infinity", "-1e999", "1"], pa.float64(), [math.inf, -math.inf, 1]),
        (["[]", "[1, null]", "[2.5]"], pa.list_(pa.float64()), [[], [1, None], [2.5]]),
        (["{}", "null"], pa.struct([]), [{}, None]),
        (['{"a":"x","a":1}'], pa.struct([("a", pa.int64())]), [{"a": 1}]),
    ],
)
def test_type_rules(decode, texts, arrow_type, expected, split):
    table = decode(*(Message(f'{{"v":{text}}}', key=SPLIT if split else None) for text in texts))
    assert table["v"].num_chunks == (len(texts) if split else 1)
    assert table["v"].to_pylist() == expected
    assert table["v"].type == (pa.string() if arrow_type == "json" else arrow_type)
    assert is_json_text(table.field("v")) == (arrow_type == "json")


def test_nan_a_byte_order_mark_and_a_trailing_newline_are_ordinary(decode):
    table = decode('{"x":NaN}', b'\xef\xbb\xbf{"x":1}', '{"x":2}\r\n', '{"x":3,"s":"NaN"}')
    assert table.column_names == [*METADATA, "x", "s"]
    assert math.isnan(table["x"][0].as_py())
    assert table["x"].to_pylist()[1:] == [1, 2, 3]
    assert table["s"].to_pylist() == [None, None, None, "NaN"]


@pytest.mark.parametrize("keys", [1000, 1001])
@pytest.mark.parametrize("split", [False, True])
def test_an_object_with_over_a_thousand_keys_is_a_map(decode, keys, split):
    values = [{f"k{n}": n for n in range(start, min(start + 600, keys))} for start in (0, 600)]
    table = decode(*(Message({"v": value}, key=SPLIT if split else None) for value in values))
    assert pa.types.is_map(table["v"].type) == (keys > 1000)
    assert all(same(v, got, table.field("v")) for v, got in zip(values, table["v"], strict=True))


def test_rows_that_will_not_decode_are_kept_with_one_warning(decode):
    bad = ['{"a":1', "[1,2]", "plain text", "", "null", '{"a":"\\ud83d"}', '{"a":01}', "{NaN:1}"]
    with one_warning("Of 11 rows, 9 could not be decoded") as caught:
        table = decode({"a": 1}, *bad, b"\xff\x00", {"a": 2})
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert table["a"].to_pylist() == [1, *[None] * 9, 2]
    assert table["_sm_value"].to_pylist() == [None, *bad, None, None]
    assert table["_sm_value_bytes"].to_pylist() == [*[None] * 9, b"\xff\x00", None]
    assert table["_sm_error"].is_valid().to_pylist() == [False, *[True] * 9, False]
    assert table["_sm_error"][2].as_py() == "the JSON is an array, not an object"


def test_a_topic_that_is_not_json_gets_a_hint(decode):
    with one_warning("set format to 'text' or 'bytes'"):
        decode("a", "b")


def test_a_null_value_is_a_tombstone(decode):
    with one_warning("1 has no value"):
        table = decode(Message({"a": 1}, key=SPLIT), None, {"a": 2})
    assert table.column_names == [*METADATA, "a", "_sm_tombstone"]
    assert table["_sm_tombstone"].to_pylist() == [False, True, False]


def test_keys_and_headers_that_are_not_text_keep_their_bytes(decode):
    odd = Message({"a": 1}, key=b"\xff\xfe\x00", headers=[("ok", b"1"), ("raw", b"\x80")])
    with one_warning("1 has a key that is not UTF-8.*1 has a header"):
        table = decode(Message({"a": 0}, key=SPLIT), odd, Message({"a": 2}, key="k"))
    assert table["_sm_key"].to_pylist()[1:] == [None, "k"]
    assert table["_sm_key_bytes"].to_pylist() == [None, b"\xff\xfe\x00", None]
    assert table["_sm_headers"][1].as_py() == [("ok", "1"), ("raw", None)]
    assert table["_sm_headers_bytes"].to_pylist() == [None, [("ok", b"1"), ("raw", b"\x80")], None]


def test_text_and_bytes_leave_the_value_whole(decode):
    with one_warning("1 has a value that is not UTF-8"):
        table = decode('{"a":1}', "", b"\xff", format="text")
    assert table.column_names == [*METADATA, "_sm_value", "_sm_value_bytes"]
    assert table["_sm_value"].to_pylist() == ['{"a":1}', "", None]

    table = decode(Message(b"\xff", key=b"\xfe"), "a", format="bytes", key_format="bytes")
    assert table.column_names == [*METADATA, "_sm_value"]
    assert table["_sm_value"].to_pylist() == [b"\xff", b"a"]
    assert table["_sm_key"].to_pylist() == [b"\xfe", None]


def test_a_colliding_name_gets_a_suffix_and_overwrites_nothing(decode):
    row = {"_sm_key": 1, "_sm_key_1": 2, "_sm_error": 3, "id": 4, "ID": 5, "a\0b": 6, "a": 7, "": 8}
    table = decode(Message(row, key="k"))
    assert table["_sm_key"].to_pylist() == ["k"]
    assert table.drop(METADATA).to_pylist() == [
        {
            "_sm_key_2": 1,
            "_sm_key_1": 2,
            "_sm_error_1": 3,
            "id": 4,
            "ID": 5,
            "a\\x00b": 6,
            "a": 7,
            "": 8,
        }
    ]


def test_columns_keeps_the_chosen_fields_in_their_order(decode):
    rows = {"a": 1, "amount": 2, "c": {"d": 3}, "_sm_key": 4}, {"a": 5}
    table = decode(*rows, columns=["c", "_sm_offset", "a", "_sm_key_1", "a"])
    assert table.column_names == [*METADATA, "c", "a", "_sm_key_1"]
    assert table.drop(METADATA).to_pylist()[0] == {"c": {"d": 3}, "a": 1, "_sm_key_1": 4}

    with one_warning("No message read has a top-level field 'amuont'.*Did you mean 'amount'"):
        assert decode(*rows, columns="amuont")["amuont"].to_pylist() == [None, None]


def nested(levels):
    return '{"a":' * levels + "1" + "}" * levels


@pytest.mark.parametrize("frame", ["arrow", "pandas", "polars"])
def test_what_is_too_deep_for_arrow_becomes_text(decode, frame):
    value = decode(nested(200), frame=frame)["a"][0]
    value, levels = value.as_py() if frame == "arrow" else value, 1
    while isinstance(value, dict):
        value, levels = value["a"], levels + 1
    assert (levels, value) == (61, nested(139))


@pytest.mark.parametrize("levels", [201, 1_000_000])
def test_a_message_nested_past_the_limit_keeps_its_row(decode, levels):
    with one_warning("deeper than the limit of 200 levels"):
        assert decode(nested(levels), {"b": 1})["b"].to_pylist() == [None, 1]


def test_the_limit_on_columns(decode):
    def wide(start, stop):
        return Message({f"f{n}": n for n in range(start, stop)}, key=SPLIT)

    assert decode(wide(0, 10_000)).num_columns == 10_000 + len(METADATA)
    for messages in ([wide(0, 10_001)], [wide(0, 6000), wide(6000, 12_000)]):
        with pytest.raises(sm.LimitError, match=r"more than 10,000.*Choose some with columns"):
            decode(*messages)
    assert decode(wide(0, 50_000), columns=["f49999"])["f49999"].to_pylist() == [49_999]

    with pytest.raises(sm.LimitError, match="nested ones included, and the limit is 100,000"):
        decode({f"f{n}": {f"g{m}": 0 for m in range(400)} for n in range(300)})


def test_the_limit_on_a_message(decode):
    assert len(decode(b"x" * (64 << 20), format="bytes")["_sm_value"][0].as_py()) == 64 << 20
    with pytest.raises(sm.LimitError, match=r"of partition 0 is 65 MiB, over the limit of 64 MiB"):
        decode(b"x" * (65 << 20))


def is_json_text(field):
    return b"streammill.json" in (field.metadata or {})


def same(expected, scalar, field):
    """Whether an Arrow value is what Python's json gave. An absent field reads as a null."""
    if expected is None or not scalar.is_valid:
        return expected is None and not scalar.is_valid
    kind = field.type
    if is_json_text(field):
        return repr(json.loads(scalar.as_py())) == repr(expected)
    if pa.types.is_struct(kind):
        names = [child.name for child in kind]
        return set(expected) <= set(names) and all(
            same(expected.get(child.name), scalar[i], child) for i, child in enumerate(kind)
        )
    if pa.types.is_map(kind):
        keys, values = scalar.values.flatten()
        return keys.to_pylist() == list(expected) and all(
            same(*pair, kind.item_field) for pair in zip(expected.values(), values, strict=True)
        )
    if pa.types.is_list(kind):
        pairs = zip(expected, scalar.values, strict=True)
        return isinstance(expected, list) and all(same(*pair, kind.value_field) for pair in pairs)
    if isinstance(expected, int) and not isinstance(expected, bool):
        return not pa.types.is_boolean(kind) and scalar.as_py() == expected
    return repr(scalar.as_py()) == repr(expected)


SCALARS = {
    "bool": ["true", "false"],
    "small": ["0", "-0", "7", "-12", str(2**53)],
    "large": [str(2**53 + 1), str(2**63 - 1), str(-(2**63))],
    "huge": [str(2**63), str(2**64), str(-(2**63) - 1), "9" * 38, "9" * 39],
    "float": ["0.1", "-0.0", "1.0", "1e3", "2.5E-7", "5e-324", "1e-999", "0.1" + "7" * 30],
    "odd": ["NaN", "Infinity", "-Infinity", "1e999"],
    "text": ['""', '"a"', '"NaN"', '"é\\n\\u0000\\"\\\\"', '"\\ud83d\\ude42"', '"\\u007f1"', '"1"'],
}


def random_maker(chance, depth):
    """Gives a function that writes values of one random structure, with some misfits."""
    kinds = [*SCALARS, *(["list", "object", "object", "dictionary"] if depth else [])]
    kind = chance.choice(kinds)
    if kind == "list":
        item = random_maker(chance, depth - 1)

        def make():
            return "[" + ", ".join(item() for _ in range(chance.randint(0, 3))) + "]"
    elif kind == "object":
        make = object_maker(chance, depth - 1)
    elif kind == "dictionary":
        item = random_maker(chance, 0)

        def make():
            keys = chance.choices(range(1400), k=chance.choice([0, 2, 300]))
            return "{" + ",".join(f'"{key}":{item()}' for key in keys) + "}"
    else:

        def make():
            return chance.choice(SCALARS[kind])

    misfit = random_maker(chance, depth) if chance.random() < 0.3 else make

    def value():
        (chosen,) = chance.choices([make, misfit, None], [8, 1, 1])
        return chosen() if chosen else "null"

    return value


def object_maker(chance, depth):
    fields = {key: random_maker(chance, depth) for key in chance.sample("abcdeÉ", 4)}

    def make():
        # Drawn with repeats, so keys are missing, out of order and duplicated.
        keys = chance.choices(list(fields), k=chance.randint(0, 5))
        return "{" + ",".join(f'"{key}": {fields[key]()}' for key in keys) + "}"

    return make


@pytest.mark.parametrize("seed", range(60))
def test_any_rows_decode_as_pythons_json_does_wherever_batches_split(decode, seed):
    chance = random.Random(seed)
    make_row = object_maker(chance, 3)
    texts = [make_row() for _ in range(chance.randint(1, 40))]
    cuts = chance.choices(range(len(texts)), k=3)

    whole = decode(*texts).drop(METADATA)
    split = decode(*(Message(t, key=SPLIT if i in cuts else None) for i, t in enumerate(texts)))
    split = split.drop(METADATA)

    split.validate(full=True)
    assert split.schema.equals(whole.schema, check_metadata=True)
    assert repr(split.to_pylist()) == repr(whole.to_pylist())
    rows = [json.loads(text) for text in texts]
    assert whole.column_names == list(dict.fromkeys(key for row in rows for key in row))
    for field, column in zip(whole.schema, whole.columns, strict=True):
        for row, scalar in zip(rows, column, strict=True):
            assert same(row.get(field.name), scalar, field), (field, row)
