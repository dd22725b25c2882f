"""Copying a topic: read it, and write it with its metadata."""

import pandas as pd
import pyarrow as pa
import pytest

import streammill as sm
from support.consumed import envelopes, objects
from support.shell import streammill
from support.topics import T0, Message

pytestmark = pytest.mark.filterwarnings("ignore:Of .* rows:streammill.StreammillWarning")

EVERY_KIND = [
    (b"a", b'{"n":1,"s":"=1+1"}', [("trace", b"1"), ("trace", b"2"), ("none", None)]),
    (b"a", None, []),
    (b"", b'{"n":9007199254740993,"s":"007"}', [("empty", b"")]),
    (None, b'{"n":-3,"s":""}', []),
    (b"\xff\xfe\x00", b'{"n":4,"s":"a,\\"b\\"\\nc"}', [("raw", b"\xff"), ("text", b"x")]),
    (b'{ "id": 1 }', b"[1, 2]", []),
    (b"12", b"plain text", []),
    (b"-x", b"\x80\x81", []),
    (b"e", b"", []),
]


@pytest.fixture(scope="module")
def source(kafka):
    return kafka.create(
        Message(value, key=key, headers=headers, timestamp=T0 + i)
        for i, (key, value, headers) in enumerate(EVERY_KIND)
    )


@pytest.mark.parametrize("frame", ["pandas", "polars", "arrow"])
@pytest.mark.parametrize("format", ["auto", "text", "bytes"])
def test_a_copy_of_a_newest_first_read_equals_its_source(kafka, client, source, frame, format):
    target = kafka.create()

    client.write(client.read(source, frame=frame, format=format), target, keep_metadata=True)

    assert envelopes(kafka, target) == envelopes(kafka, source)


@pytest.mark.parametrize("output", ["jsonl", "json", "csv", "parquet"])
@pytest.mark.parametrize("formats", [[], ["--format=bytes", "--key-format=bytes"]])
def test_what_the_command_saves_goes_back_in(kafka, source, output, formats):
    target = kafka.create()

    saved = streammill("read", kafka.url, source, "--output", output, *formats).stdout
    streammill("write", kafka.url, target, "--keep-metadata", stdin=saved)

    assert envelopes(kafka, target) == envelopes(kafka, source)


def test_each_partition_keeps_its_order_whatever_the_timestamps(kafka, client):
    source = kafka.create(
        (
            Message({"n": n}, key=str(n % 3), partition=n % 3, timestamp=T0 + n * 7 % 10)
            for n in range(60)
        ),
        partitions=3,
    )
    target = kafka.create()

    client.write(client.read(source), target, keep_metadata=True)

    copied = [row["n"] for row in objects(kafka, target)]
    assert sorted(copied, key=lambda n: n % 3) == sorted(range(60), key=lambda n: n % 3)


def test_metadata_can_be_made_by_hand_and_key_overrides_it(kafka, client):
    target = kafka.create()
    frame = pd.DataFrame(
        {
            "id": [1, 2],
            "_sm_key": ["old", "old"],
            "_sm_timestamp": [T0, "2026-01-01T01:00:00+01:00"],
            "_sm_headers": [{"a": "x", "n": 5}, None],
        }
    )

    client.write(frame, target, key="id", keep_metadata=True)

    assert envelopes(kafka, target) == [
        (b"1", b'{"id":1}', [("a", b"x"), ("n", b"5")], T0),
        (b"2", b'{"id":2}', [], T0),
    ]


def test_without_the_option_odd_rows_are_pointed_out_and_delete_nothing(kafka, client, source):
    target = kafka.create()

    with pytest.warns(sm.StreammillWarning, match="5 rows that had been read as a tombstone or"):
        client.write(client.read(source, offset="earliest"), target)

    assert objects(kafka, target)[1] == {"n": None, "s": None}


def test_a_topic_that_stamps_on_arrival_is_pointed_out(kafka, client, source):
    target = kafka.create(config={"message.timestamp.type": "LogAppendTime"})

    with pytest.warns(sm.StreammillWarning, match="timestamps were not kept"):
        client.write(client.read(source), target, keep_metadata=True)


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({}, "no metadata to keep"),
        ({"_sm_timestamp": ["yesterday"]}, "row 0: _sm_timestamp must be"),
        ({"_sm_timestamp": [1_767_225_600]}, "milliseconds"),
        ({"_sm_headers": ["a=b"]}, "_sm_headers must be a map"),
        ({"_sm_key_bytes": ["!"]}, "_sm_key_bytes must be base64"),
        ({"_sm_tombstone": ["maybe"]}, "true or false"),
    ],
)
def test_unusable_metadata_is_refused(kafka, client, columns, words):
    with pytest.raises(sm.ArgumentError, match=words):
        client.write(pa.table({"n": [1]} | columns), kafka.create(), keep_metadata=True)
