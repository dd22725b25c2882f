"""What `streammill read` shows and saves."""

import csv
import io
import json
import re
import unicodedata

import polars as pl
import pyarrow.parquet as pq
import pytest

from support.consumed import objects, strict_json
from support.shell import on_terminal, streammill
from support.topics import METADATA, Message

HOSTILE = "\x1b]0;x\x07\x1b[2J\x9b1m\x7f\x08\rover\u202e"


def width_of(line):
    return sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in line)


def read(kafka, topic, *options):
    return streammill("read", kafka.url, topic, "--offset", "earliest", *options)


def csv_rows(done):
    return list(csv.DictReader(io.StringIO(done.out, newline="")))


@pytest.fixture(scope="module")
def wide(kafka):
    row = {
        "id": 9007199254740993,
        "ratio": 0.1234567890123456,
        "city": "東京都千代田区" * 8,
        "nested": {"a": 123456789012345678, "b": 987654321098765432, "c": "x" * 90},
    }
    return kafka.create([Message(row, key="k"), {"id": None, "ratio": 450.0, "city": "é"}])


@pytest.mark.parametrize("width", [24, 40, 61, 80, 133, 200])
def test_the_table_fits_and_never_shows_part_of_a_number(kafka, wide, width):
    shown = on_terminal("read", kafka.url, wide, width=width)
    table, summary = shown.split("\n\n")

    assert max(map(width_of, shown.splitlines())) <= width
    assert "9007199254740993" in table
    assert set(re.findall(r"[\d.]{7,}", table)) <= {
        "9007199254740993",
        "0.1234567890123456",
        "123456789012345678",
        "987654321098765432",
    }
    assert not re.search(r"[:\s]\d{1,15}…", table)
    left_out = set(re.findall(r"\w+", summary))
    assert set(table.splitlines()[0].split()) | left_out >= {*METADATA, "id", "city", "nested"}
    assert ("…" in table) == ("…" in summary)


def test_the_payload_comes_before_the_metadata_and_columns_line_up(kafka, wide):
    header, rule, *rows = on_terminal("read", kafka.url, wide).split("\n\n")[0].splitlines()

    assert header.split() == ["id", "ratio", "city", "nested"]
    start = rule.rindex("  ") + 2
    for line in rows:
        assert width_of(re.match(r".*  (?=\{|null$)", line)[0]) == start


def test_a_table_in_a_pipe_cuts_nothing(kafka, wide):
    shown = read(kafka, wide, "--output", "table").out

    assert "東京都千代田区" * 8 in shown
    assert shown.endswith("\n2 rows.\n")


@pytest.mark.parametrize("output", ["table", "jsonl", "json", "csv"])
def test_no_output_can_drive_the_terminal(kafka, output):
    row = {HOSTILE: HOSTILE, "nested": {HOSTILE: [HOSTILE]}, "mixed": HOSTILE}
    raw = json.dumps(row, ensure_ascii=False)
    topic = kafka.create(
        [Message(raw, key=HOSTILE, headers={HOSTILE: HOSTILE}), {"mixed": 1}, HOSTILE]
    )

    for shown in (
        on_terminal("read", kafka.url, topic, "-o", output, "--raw-csv", width=900),
        read(kafka, topic, "-o", output).out,
        streammill("read", kafka.url, HOSTILE, expect=2).err,
    ):
        assert "over" in shown
        assert not set(shown) & set("\x1b\x07\x9b\x7f\x08\r\u202e")


def test_json_lines_hold_the_values_exactly(kafka):
    rows = [
        {"id": 2**64 - 1, "x": 450.0, "mixed": [1], "text": HOSTILE, "big": 10**30},
        {"id": 0, "x": 1e-7, "mixed": "a", "text": None, "big": 1},
    ]
    lines = read(kafka, kafka.create([*rows, '{"x":NaN,"mixed":NaN}'])).out.splitlines()

    payloads = [{name: strict_json(line)[name] for name in rows[0]} for line in lines]
    assert payloads == [*rows, dict.fromkeys(rows[0])]
    assert '"x":450.0,' in lines[0]


def test_csv_cells_and_headers_cannot_be_formulas(kafka):
    risky = ["=1+1", "+1", "-1+2", "@SUM(A1)", "\t=1", " =1", "＝1", "'=1"]
    harmless = ["-5", "a=b", "'quoted'", 'a;=1,"b"\nc']
    rows = [{"=name": cell, "n": -1.5} for cell in risky + harmless]
    topic = kafka.create(rows)

    done = read(kafka, topic, "-o", "csv")
    raw = csv_rows(read(kafka, topic, "-o", "csv", "--raw-csv"))

    assert [row["'=name"] for row in csv_rows(done)] == ["'" + cell for cell in risky] + harmless
    assert {row["n"] for row in csv_rows(done)} == {"-1.5"}
    assert [row["=name"] for row in raw] == risky + harmless

    target = kafka.create()
    streammill("write", kafka.url, target, stdin=done.stdout)
    assert objects(kafka, target) == rows


@pytest.mark.parametrize("output", ["jsonl", "json", "csv", "parquet"])
def test_every_type_that_a_read_gives_survives_each_format(kafka, tmp_path, output):
    deep = 1
    for level in range(90):
        deep = [deep] if level % 2 else {"a": deep}
    rows = [
        {
            "none": None,
            "empty": {},
            "inner": {"empty": [{}], "none": [None], "n": n},
            "unsigned": 2**64 - 1,
            "huge": -(10**30),
            "map": {f"k{n}-{i}": {} for i in range(600)},
            "deep": deep,
            "mixed": mixed,
            "text": text,
        }
        for n, (mixed, text) in enumerate([(1, "true"), ("1", "NaN"), ([1], "1e5"), (True, "")])
    ]
    file, target = tmp_path / f"out.{output}", kafka.create()

    read(kafka, kafka.create(rows), "--file", file)
    streammill("write", kafka.url, target, file)

    assert objects(kafka, target) == rows
    if output == "parquet":
        assert pq.read_table(file)["inner"][1]["n"].as_py() == 1
        assert pl.read_parquet(file)["unsigned"][0] == 2**64 - 1


def test_parquet_equals_the_python_read_and_is_refused_on_a_terminal(kafka, client, wide):
    saved = read(kafka, wide, "-o", "parquet").stdout

    expected = client.read(wide, offset="earliest", frame="arrow")
    assert pq.read_table(io.BytesIO(saved)).to_pylist() == expected.to_pylist()
    assert "--file" in on_terminal("read", kafka.url, wide, "-o", "parquet", expect=2)


def test_an_empty_result_is_well_formed(kafka):
    topic = kafka.create()

    assert read(kafka, topic).out == ""
    assert read(kafka, topic, "-o", "json").out == "[]\n"
    assert read(kafka, topic, "-o", "csv").out == ",".join(METADATA) + "\n"
    assert pq.read_table(io.BytesIO(read(kafka, topic, "-o", "parquet").stdout)).num_rows == 0
    assert "0 rows." in on_terminal("read", kafka.url, topic)
