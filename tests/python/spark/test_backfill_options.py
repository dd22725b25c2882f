"""`backfill` takes the values that `read` does, though Spark passes only text."""

import datetime as dt
import json

import pyarrow as pa
import pytest

import streammill as sm
from streammill._spark.options import Request, option_text
from support.topics import T0


def test_python_values_keep_their_meaning(kafka):
    schema = {"type": "record", "name": "R", "fields": [{"name": "a", "type": "long"}]}
    given = {
        "profile": kafka.url,
        "topic": kafka.create([{"a": 1}], partitions=2),
        "schema": schema,
        "offset": {0: 0, 1: "earliest"},
        "partitions": range(2),
        "columns": {"a"},
        "timeout": dt.timedelta(seconds=29.5),
    }
    request = Request.of({name: option_text(name, value) for name, value in given.items()})
    assert json.loads(request.selection["schema"]) == schema
    assert request.selection["offset"] == "0:0,1:earliest"
    assert (request.selection["partitions"], request.selection["columns"]) == (["0", "1"], ["a"])
    assert request.timeout == 30
    assert option_text("since", dt.timedelta(days=1)) == "86400.000s"
    assert option_text("since", T0) == str(T0)


def test_a_schema_that_has_no_text_is_refused():
    with pytest.raises(sm.ArgumentError, match=r"schema must be text, a file .* not Schema"):
        option_text("schema", pa.schema({"a": pa.int64()}))
