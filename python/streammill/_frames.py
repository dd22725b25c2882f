"""Arrow data as the kind of frame that was asked for. Each library loads on first use."""

from collections.abc import Iterator
from typing import Any, Literal, TypeAlias, get_args

from streammill import _core
from streammill._marks import remember, to_table
from streammill._notices import warn
from streammill.errors import ArgumentError

FrameKind: TypeAlias = Literal["pandas", "polars", "arrow"]


def check_frame_kind(kind: object) -> None:
    if kind not in get_args(FrameKind):
        raise ArgumentError(f"frame is {kind!r}, but must be 'pandas', 'polars' or 'arrow'.")


def to_frame(stream: _core.ArrowStream, kind: FrameKind) -> Any:
    if kind == "polars":
        import polars as pl

        return remember(pl.DataFrame(stream), stream.marks())

    table = to_table(stream)
    if kind == "arrow":
        return table

    from streammill._pandas import to_pandas

    return remember(to_pandas(table), stream.marks())


def to_reader(stream: _core.BatchStream) -> Any:
    """Through a generator, so that errors and Ctrl-C reach whoever reads it as they are."""
    import pyarrow as pa

    def batches() -> Iterator[Any]:
        while (batch := stream.next()) is not None:
            yield from pa.RecordBatchReader.from_stream(batch)
        if warning := stream.warning():
            warn(warning)

    schema = pa.RecordBatchReader.from_stream(stream.no_rows()).schema
    return pa.RecordBatchReader.from_batches(schema, batches())
