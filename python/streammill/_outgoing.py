"""Any kind of frame as the Arrow stream that the engine writes."""

import sys
from typing import Any

from streammill._arguments import refuse


def to_stream(frame: Any) -> object:
    """Return an Arrow PyCapsule stream. No library is loaded that the caller has not."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(frame, pandas.DataFrame):
        from streammill._from_pandas import from_pandas

        frame = from_pandas(frame)
    elif (polars := sys.modules.get("polars")) is not None:
        frame = _from_polars(frame, polars)
    if not hasattr(frame, "__arrow_c_stream__") or type(frame).__name__ == "Series":
        refuse("df", frame, "a pandas or Polars DataFrame, or an Arrow table or stream")
    return frame.__arrow_c_stream__()


def _from_polars(frame: Any, polars: Any) -> Any:
    if isinstance(frame, polars.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, polars.DataFrame):
        return frame
    for name, dtype in frame.schema.items():
        # Polars would hand over the objects' addresses as bytes.
        if dtype == polars.Object:
            refuse(f"column {name!r}", dtype, "of a type that Arrow has")
        if dtype == polars.Int128:
            frame = frame.with_columns(frame[name].cast(polars.Decimal(38, 0)))
    return frame
