"""Any kind of frame as the Arrow stream that the engine writes."""

import sys
from typing import Any

from streammill._arguments import refuse
from streammill._marks import JSON_TEXT, recall, with_marks
from streammill.errors import ArgumentError


def to_stream(frame: Any, json_columns: list[str], keep_types: bool) -> object:
    """Return an Arrow PyCapsule stream. Loads neither pandas nor Polars itself."""
    frame = to_arrow(frame, "df", keep_types)
    if json_columns:
        frame = with_marks(frame, [[JSON_TEXT, name] for name in json_columns])
        for name in set(json_columns) - set(frame.column_names):
            raise ArgumentError(f"json_columns names {name!r}, but there is no such column.")
    return frame.__arrow_c_stream__()


def to_arrow(frame: Any, label: str, keep_types: bool) -> Any:
    """Return what can give an Arrow stream. An error calls the frame `label`."""
    marks = []
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas is not None and isinstance(frame, pandas.DataFrame):
        from streammill._from_pandas import from_pandas

        # Any other column has been replaced since it was read. A trip through Parquet gives
        # pandas' own strings.
        as_read = pandas.ArrowDtype | pandas.StringDtype
        kept = {name for name, kind in frame.dtypes.items() if isinstance(kind, as_read)}
        marks = [mark for mark in recall(frame) if mark[1] in kept]
        frame = from_pandas(frame, keep_types)
    elif polars is not None and isinstance(frame, polars.DataFrame | polars.LazyFrame):
        marks = recall(frame)
        frame = _from_polars(frame, polars)
    if not hasattr(frame, "__arrow_c_stream__") or type(frame).__name__ == "Series":
        refuse(label, frame, "a pandas or Polars DataFrame, or an Arrow table or stream")
    return with_marks(frame, marks) if marks else frame


def _from_polars(frame: Any, polars: Any) -> Any:
    if isinstance(frame, polars.LazyFrame):
        frame = frame.collect()
    for name, dtype in frame.schema.items():
        # Polars would hand over the objects' addresses as bytes.
        if dtype == polars.Object:
            refuse(f"column {name!r}", dtype, "of a type that Arrow has")
        if dtype == polars.Int128:
            frame = frame.with_columns(frame[name].cast(polars.Decimal(38, 0)))
    return frame
