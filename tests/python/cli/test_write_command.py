"""`streammill write` takes files as people save them, or names the cause before sending."""

import gzip
import io
import json
import os
import resource

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.consumed import consume, objects, texts
from support.shell import on_terminal, streammill

CLEAN = [
    '{"id":9007199254740993,"zip":"01234","city":"Zürich, CH","amount":1450.50,"paid":true}',
    '{"id":2,"zip":"99999","city":null,"amount":-3,"paid":false}',
]
JSONL = "\n".join(CLEAN) + "\n"
CSV = (
    'id,zip,city,amount,paid\n9007199254740993,01234,"Zürich, CH",1450.50,true\n2,99999,,-3,false\n'
)
GERMAN = (
    "id;zip;city;amount;paid\n9007199254740993;01234;Zürich, CH;1.450,50;TRUE\n2;99999;;-3;FALSE\n"
)

SAME_ROWS = {
    "json lines": JSONL,
    "json lines with a mark, CRLF and blank lines": "\ufeff\r\n" + JSONL.replace("\n", "\r\n\r\n"),
    "json lines in UTF-16": JSONL.encode("utf-16"),
    "an indented array": "[\n  " + ",\n  ".join(CLEAN).replace('":', '": ') + "\n]",
    "indented objects": JSONL.replace(',"', ',\n  "'),
    "csv": CSV,
    "csv with a mark and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "csv with CR and no last line end": CSV.strip().replace("\n", "\r"),
    "csv in Windows-1252": CSV.encode("cp1252"),
    "tabs in UTF-16": GERMAN.replace(";", "\t").encode("utf-16"),
    "semicolons and decimal commas": GERMAN,
    "a named delimiter": "sep=;\n" + GERMAN,
    "thousands": CSV.replace("1450.50", '"1,450.50"'),
    "blank rows": "\n" + CSV.replace("\n", "\n,,,,\n\n"),
    "a title": "Orders\n" + GERMAN,
    "a padded title": "Orders,,,,\n,,,,\n" + CSV,
    "a block of facts": "Report,Orders\nMade,2026-08-09\n\n" + CSV,
    "delimiters at line ends": GERMAN.replace("\n", ";\n"),
    "spaces after delimiters": GERMAN.replace(";", "; "),
    "row numbers": "".join(
        f"{n},{line}\n" for n, line in zip(["", 0, 1], CSV.split("\n"), strict=False)
    ),
    "a repeated header": CSV.replace("true\n", "true\nid,zip,city,amount,paid\n"),
}


def parquet(table):
    pq.write_table(table, saved := io.BytesIO())
    return saved.getvalue()


def write(kafka, content, *options, expect=0):
    topic = kafka.create()
    data = content.encode() if isinstance(content, str) else content
    return topic, streammill("write", kafka.url, topic, *options, stdin=data, expect=expect)


@pytest.mark.parametrize("form", SAME_ROWS)
def test_each_way_of_saving_gives_the_same_messages(kafka, form):
    topic, done = write(kafka, SAME_ROWS[form], "--key", "zip")

    assert texts(kafka, topic) == CLEAN
    assert [message.key() for message in consume(kafka, topic)] == [b"01234", b"99999"]
    assert json.loads(done.out)["messages_written"] == 2


def test_json_rows_are_sent_as_they_stand(kafka):
    rows = ['{"a":1.10,"b":1e400}', '{"a":"x","c":{"d":[123456789012345678901234567890]}}', "{}"]

    topic, _ = write(kafka, "\n".join([*rows, '{"_sm_offset":3,"x":NaN}']))

    assert texts(kafka, topic) == [*rows, '{"x":null}']


@pytest.mark.parametrize(
    ("content", "options", "values", "warning"),
    [
        ("a,b\n1,x\nNA,NA\n", [], [1, None], ""),
        ("a,b\n+4917,x\n12e345,y\n", [], ["+4917", "12e345"], ""),
        ("a,b\n1,x\n2,y\n3A,z\n", [], ["1", "2", "3A"], "line 4: '3A' is not a plain number"),
        ("a,b\n$1.50,x\n$2,y\n", [], ["$1.50", "$2"], "sent as text"),
        ("a,b\n10115,x\n99999,y\n01234,z\n", [], ["10115", "99999", "01234"], ""),
        ("a,b\nx,1\nTotal,1\n", ["--text", "a"], ["x", "Total"], ""),
        ("a,b\n1.10,x\n", ["--text", "a"], ["1.10"], ""),
        ("a,b\n1.234,x\n", [], [1.234], ""),
        ("a;b\n1.234;0,5\n", [], [1234], ""),
        ("a;b\n1,234;x\n", ["--decimal", ","], [1.234], ""),
        ("a;b\n1,234;x\n", ["--decimal", "."], [1234], ""),
        ('a,b\n"two\r\nlines ""q""",x\n5" nail,y\n', [], ['two\r\nlines "q"', '5" nail'], ""),
        ("a,2026\nx,1\n", ["--header-line", "1"], ["x"], ""),
        ("a:b\nx,y:1\n", ["--delimiter", ":"], ["x,y"], ""),
        ("a\nx; y\nz\nw\n", ["--input", "csv"], ["x; y", "z", "w"], ""),
        ("Title\na,b\n1,2\n", [], [1], "line 2: took this for the header"),
        ("a,b\n", [], [], "holds no rows"),
        ("", ["--key", "a"], [], "holds no rows"),
    ],
)
def test_csv_types_and_options(kafka, content, options, values, warning):
    topic, done = write(kafka, content, *options)

    assert [row["a"] for row in objects(kafka, topic)] == values
    assert warning in done.err
    assert bool(warning) == bool(done.err)


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ('{"a":1}\n{"a":2\n{"a":3}\n', [], "in the row that begins on line 2"),
        ('{"a":1}\r\n{"a":\'x\'}', [], "line 2: expected a value"),
        ('{"a":1}\n{"a":01}', [], "line 2: expected a value but found '01'"),
        ('{"a":1}\n5\n', [], "line 2: expected { but found '5'"),
        ('[{"a":1},\n{"a":2}', [], "line 2: expected a comma or ] but found the end"),
        ('{"a":' + "[" * 2000, [], "nested more than"),
        ('{"order_id":1}', ["--key", "orderid"], "Did you mean 'order_id'"),
        ('{"a":1}\n\n{"a":"' + "x" * 2_000_000 + '"}', [], "line 3 takes 2,000,082 bytes"),
        ("a,b\n1,2\n3\n4,5\n", [], "line 3: it has 1 cell"),
        ("a,b\nx,y,z\nu,v,w\n", [], "line 2: it has 3 cells"),
        ('a,b\n1,2\n3,"open\n4,5\n', [], "line 3: a quote opens and is never closed"),
        ("a,a\n1,2\n", [], "two columns are named 'a'"),
        ("a,,c\n1,2,3\n", [], "column 2 has values but no name"),
        ("1,x\n2,y\n", [], "looks like a value"),
        ("a;b\n1,234;x\n", [], "could be 1234 or 1.234"),
        ("a,b\n1,x\n2,y\n(3),z\n", [], "line 4: '(3)' is not a plain number"),
        ("a,b\nkg,m\n1,2\n3,4\n", [], "line 2: this looks like units"),
        ("a,b\nx,1\ny,2\nTotal,3\n", [], "line 4: this looks like a row of totals"),
        ("hello\nworld\n", [], "--input csv"),
        (gzip.compress(JSONL.encode()), [], "compressed"),
        (b"PK\x03\x04", [], "Save the sheet as CSV"),
        (parquet(pa.table({"a": [1]}))[:-20], [], "not a whole, sound Parquet file"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_fault_is_named_and_nothing_is_sent(kafka, content, options, cause):
    topic, done = write(kafka, content, *options, expect=1)

    assert cause in done.err
    assert "Nothing was written" in done.err
    assert kafka.end_offsets(topic) == [0]


def test_parquet_is_known_by_its_content(kafka, tmp_path):
    topic = kafka.create()
    rows = [{"id": 2**62, "tags": ["a"]}, {"id": None, "tags": []}]
    (tmp_path / "rows.csv").write_bytes(parquet(pa.Table.from_pylist(rows)))

    shown = on_terminal("write", kafka.url, topic, tmp_path / "rows.csv")

    assert shown.startswith(f"Wrote 2 messages to {topic} in ")
    assert objects(kafka, topic) == rows


def test_files_that_cannot_be_had(kafka, tmp_path):
    words = ("write", kafka.url, "unused")
    little = os.environ | {"STREAMMILL_MAX_MEMORY": "1MB"}

    assert "no such file" in streammill(*words, tmp_path / "none.csv", expect=1).err
    assert "is a directory" in streammill(*words, tmp_path, expect=1).err
    assert "Name a FILE" in on_terminal(*words, expect=2)
    assert "Split it" in streammill(*words, stdin=b"{}\n" * 10**6, env=little, expect=1).err


def test_the_memory_limit_follows_a_cap_on_the_process(kafka, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))

    file = tmp_path / "vast.csv"
    file.touch()
    os.truncate(file, 3 << 30)
    done = streammill("write", kafka.url, "unused", file, preexec_fn=cap, expect=1)
    assert "memory limit of 2 GiB" in done.err
