"""Carries what a read knew about its columns through frames that drop Arrow's field metadata.

Without it, a mixed field's JSON text would be written back as strings, and a map that Polars
holds as a list of pairs would be written back as that list.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

JSON_TEXT = "streammill.json"
_MAP = "streammill.map"
_ATTRIBUTE = "_streammill_marks"

# A marker, then the names that lead to its field. Plain lists, as pandas saves attrs as JSON.
Mark: TypeAlias = list[str]

HEADER_MARKS: list[Mark] = [[_MAP, "_sm_headers"], [_MAP, "_sm_headers_bytes"]]


def remember(frame: Any, marks: list[Mark]) -> Any:
    if marks:
        _notes_of(frame)[_ATTRIBUTE] = marks
    return frame


def recall(frame: Any) -> list[Mark]:
    return list(_notes_of(frame).get(_ATTRIBUTE, []))


def _notes_of(frame: Any) -> Any:
    """pandas hands these on to derived frames. Polars has no such place."""
    return frame.attrs if hasattr(frame, "attrs") else getattr(frame, "__dict__", {})


def surviving(marks: list[Mark], given: Any, made: Any) -> list[Mark]:
    """Those of the Polars frame `given` that hold for an Arrow table that was made from it.

    Text is still JSON only if all of it came from the field that had the mark.
    """
    import polars as pl

    def values(frame: Any, path: list[str]) -> Any:
        column = frame.get_column(path[0])
        for name in path[1:]:
            is_struct = column.dtype == pl.Struct
            column = column.struct.field(name) if is_struct else column.drop_nulls().explode()
        return column.drop_nulls().to_frame("value")

    def is_unchanged(path: list[str]) -> bool:
        try:
            new = values(pl.DataFrame(made.select(path[:1])), path)
            return bool(new.join(values(given, path), on="value", how="anti").is_empty())
        except (KeyError, pl.exceptions.PolarsError):  # It is gone, or of another type.
            return False

    return [mark for mark in marks if mark[0] != JSON_TEXT or is_unchanged(mark[1:])]


def to_table(frame: Any) -> Any:
    """pyarrow.table() would load pandas."""
    import pyarrow as pa

    return pa.RecordBatchReader.from_stream(frame).read_all()


def with_marks(frame: Any, marks: Iterable[Mark]) -> Any:
    """The frame as an Arrow table whose fields carry the markers again."""
    import pyarrow as pa

    markers = {tuple(path): marker for marker, *path in marks}

    def marked(field: Any, path: tuple[str, ...]) -> Any:
        kind = field.type
        if pa.types.is_struct(kind):
            kind = pa.struct([marked(child, (*path, child.name)) for child in kind])
        elif pa.types.is_large_list(kind):
            kind = pa.large_list(marked(kind.value_field, (*path, "")))
        metadata = {markers[path]: "true"} if path in markers else field.metadata
        return pa.field(field.name, kind, field.nullable, metadata)

    table = to_table(frame)
    schema = pa.schema([marked(field, (field.name,)) for field in table.schema])
    return pa.Table.from_arrays(table.columns, schema=schema)
