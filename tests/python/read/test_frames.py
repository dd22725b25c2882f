"""What people go on to do with the frame."""

import io
import json
import pickle

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from support.topics import Message

BIG = 9007199254740993


@pytest.fixture(scope="module")
def topic(kafka):
    first = {"id": BIG, "user": {"id": BIG, "tags": [BIG, None]}, "mixed": 1, "none": None}
    second = {"id": None, "user": {"id": None}, "mixed": "a"}
    headers = [("source", b"web"), ("hop", b"1"), ("hop", b"2")]
    return kafka.create([Message(first, headers=headers), second])


@pytest.fixture
def df(client, topic):
    return client.read(topic, offset="earliest")


def test_pandas_columns_are_arrow_backed(df):
    assert all(isinstance(dtype, pd.ArrowDtype) for dtype in df.dtypes)
    assert df["id"].tolist() == [BIG, pd.NA]
    assert df["user"].struct.field("id").tolist() == [BIG, pd.NA]


def test_integers_stay_exact_at_any_depth_however_they_are_reached(df):
    user = {"id": BIG, "tags": [BIG, None]}
    assert repr(df["user"][0]) == repr(df["user"].to_numpy()[0]) == repr(user)
    assert df["user"].apply(lambda value: repr(value["id"])).tolist() == [str(BIG), "None"]
    assert df[["id", "user"]].to_string().count(str(BIG)) == 3


def test_headers_are_dicts_however_they_are_reached(df):
    expected = [{"source": "web", "hop": "2"}, {}]
    headers = df["_sm_headers"]
    assert [headers[0], headers.iloc[-1]] == expected
    assert headers.tolist() == list(headers) == list(headers.to_numpy()) == expected
    assert [df.iloc[i]["_sm_headers"] for i in range(2)] == expected
    assert [row["_sm_headers"] for _, row in df.iterrows()] == expected
    assert [row["_sm_headers"] for row in df.to_dict("records")] == expected
    assert json.loads(headers.to_json(orient="values")) == expected
    assert headers.map(lambda each: each.get("hop", "none")).tolist() == ["2", "none"]


@pytest.mark.parametrize(
    "change",
    [
        lambda df: df.copy(),
        lambda df: df[df["_sm_offset"] >= 0],
        lambda df: df.sort_values("_sm_offset").head(5),
        lambda df: pd.concat([df, df], ignore_index=True),
        lambda df: df.merge(df[["_sm_offset"]], on="_sm_offset"),
        lambda df: df.reindex([0, 7]),
        lambda df: pickle.loads(pickle.dumps(df)),
    ],
)
def test_headers_stay_dicts_through_pandas_operations(df, change):
    assert change(df)["_sm_headers"].iloc[0] == {"source": "web", "hop": "2"}


def test_a_pandas_frame_goes_on_to_other_libraries(df):
    assert pa.Table.from_pandas(df)["id"].to_pylist() == [BIG, None]
    assert pl.from_pandas(df)["id"].to_list() == [BIG, None]
    saved = io.BytesIO()
    df.to_parquet(saved)
    assert pd.read_parquet(saved)["id"].tolist() == [BIG, pd.NA]
    assert pd.read_parquet(saved, dtype_backend="pyarrow")["user"][0] == df["user"][0]


def test_a_column_of_nothing_but_nulls_can_be_assigned_to(df):
    df.loc[df["_sm_offset"] > 0, "none"] = None
    assert df["none"].fillna("x").tolist() == ["x", "x"]


def test_an_empty_pandas_frame_works_like_any_other(client, topic, df):
    empty = client.read(topic, limit=0)
    assert empty.empty
    assert empty.sort_values("_sm_offset")["_sm_headers"].tolist() == []
    assert pd.concat([empty, df])["_sm_offset"].tolist() == [0, 1]


def test_polars(client, topic):
    frame = client.read(topic, offset="earliest", frame="polars")
    assert frame.schema["_sm_timestamp"] == pl.Datetime("ms", "UTC")
    assert frame.select("id", "user", "mixed", "none").row(0) == (
        BIG,
        {"id": BIG, "tags": [BIG, None]},
        "1",
        None,
    )
