"""Arrow data as the kind of frame that was asked for. Each library loads on first use."""

from typing import Any, Literal, TypeAlias, get_args

from streammill import _core
from streammill._marks import remember
from streammill.errors import ArgumentError

FrameKind: TypeAlias = Literal["pandas", "polars", "arrow"]


def check_frame_kind(kind: object) -> None:
    if kind not in get_args(FrameKind):
        raise ArgumentError(f"frame is {kind!r}, but must be 'pandas', 'polars' or 'arrow'.")


def to_frame(stream: _core.ArrowStream, kind: FrameKind) -> Any:
    if kind == "polars":
        import polars as pl

        return remember(pl.DataFrame(stream), stream.marks())

    import pyarrow as pa

    table = pa.RecordBatchReader.from_stream(stream).read_all()
    if kind == "arrow":
        return table

    from streammill._pandas import to_pandas

    return remember(to_pandas(table), stream.marks())
