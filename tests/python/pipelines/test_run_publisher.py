"""streammill.testing, which needs no broker."""

import datetime as dt
import decimal

import polars as pl
import pytest

import streammill as sm
from streammill.testing import Message, run_publisher
from support.registry import bare_avro, record
from support.topics import T0


def publisher(function=sm.concat, tables="out", **source):
    source = sm.StreamSource("orders", **source)
    return sm.stream_publisher(source=source, output_tables=tables)(function)


def test_it_gives_the_outputs_and_the_rejects_and_makes_no_home(home):
    def split(frames):
        return sm.concat(frames).lazy().filter(pl.col("n") > 1), None

    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    messages = [{"n": 1}, '{"n": 2}', b'{"n": 3}', "{broken", {"m": 4}]
    outputs, rejects = run_publisher(publisher(split, ["large", "none"], schema=schema), messages)
    assert (outputs["large"]["n"].to_list(), outputs["none"]) == ([2, 3], None)
    assert [reject.number for reject in rejects] == [3, 4]
    assert "'n'" in rejects[1].reason
    assert not home.exists()


def test_a_message_has_what_a_real_one_does():
    noon = dt.datetime(2026, 1, 1, 12, tzinfo=dt.UTC)
    messages = [
        Message({"at": noon}, key="k", headers={"trace": b"7"}, timestamp=noon, partition=3),
        Message({"price": decimal.Decimal("1.5")}, key={"id": 1}, timestamp=T0, partition=3),
        None,
    ]
    rows = run_publisher(publisher(), messages).outputs["out"]
    assert rows["_sm_topic"].to_list() == ["orders"] * 3
    assert rows.select("_sm_partition", "_sm_offset").rows() == [(3, 0), (3, 1), (0, 0)]
    assert rows["_sm_key"].to_list() == ["k", '{"id":1}', None]
    assert rows["_sm_headers"].to_list()[0] == [{"key": "trace", "value": "7"}]
    assert rows["_sm_timestamp"].to_list()[:2] == [noon, noon.replace(hour=0)]
    assert (rows["at"][0], rows["price"][1]) == ("2026-01-01T12:00:00.000000Z", 1.5)
    assert rows["_sm_tombstone"][2]


def test_dicts_take_the_types_of_a_binary_schema():
    schema = record(n="int", day={"type": "int", "logicalType": "date"})
    row = {"n": 1, "day": dt.date(2026, 3, 1)}
    by_registry = publisher(data_format="avro")
    rows = run_publisher(by_registry, [row, bare_avro(schema, row)], schema=schema).outputs["out"]
    assert rows.select("n", "day").to_dicts() == [row, row]
    assert rows.schema["n"] == pl.Int32
    assert run_publisher(by_registry, [row]).outputs["out"]["day"].to_list() == ["2026-03-01"]
    with pytest.raises(sm.ArgumentError, match="message 1 could not be in the topic"):
        run_publisher(publisher(schema=schema), [row, {"n": "one"}])


def test_the_function_is_not_called_without_rows_and_its_exception_is_its_own():
    failing = publisher(lambda frames: frames[0]["absent"])
    assert run_publisher(failing, ["{broken"]).outputs == {"out": None}
    assert run_publisher(failing, []) == ({"out": None}, [])
    with pytest.raises(pl.exceptions.ColumnNotFoundError):
        run_publisher(failing, [{"n": 1}])


@pytest.mark.parametrize(
    ("function", "complaint"),
    [
        (lambda frames: frames[0], r"for each of its tables \(small, large\), but it returned 1"),
        (lambda frames: {"lage": frames[0]}, "has no table lage. Did you mean large"),
        (lambda frames: (None, frames[0]["n"]), "returns for large must be a pandas or Polars"),
    ],
)
def test_a_result_of_the_wrong_shape_is_explained(function, complaint):
    with pytest.raises(sm.ArgumentError, match=complaint):
        run_publisher(publisher(function, ["small", "large"]), [{"n": 1}])


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ((print, []), "a function under @stream_publisher"),
        ((publisher(), {"n": 1}), "messages must be a list"),
        ((publisher(), [5]), "value must be a dict, text, bytes or None"),
        ((publisher(), [{"n": object()}]), "no JSON form"),
    ],
)
def test_wrong_arguments_are_refused(arguments, complaint):
    with pytest.raises(sm.ArgumentError, match=complaint):
        run_publisher(*arguments)
