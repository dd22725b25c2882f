"""Carries what a read knew about its columns through frames that drop Arrow's field metadata.

Without it, a mixed field's JSON text would be written back as strings, and a map that Polars
holds as a list of pairs would be written back as that list.
"""

import sys
from collections.abc import Iterable
from typing import Any, TypeAlias

JSON_TEXT = "streammill.json"
_ATTRIBUTE = "_streammill_marks"

# A marker, then the names that lead to its field. Plain lists, as pandas saves attrs as JSON.
Mark: TypeAlias = list[str]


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
    """Those of the frame `given` that hold for an Arrow table that was made from it.

    Text is still JSON only if all of it came from the field that had the mark.
    """
    return [mark for mark in marks if mark[0] != JSON_TEXT or _is_among(made, given, mark[1:])]


def _is_among(made: Any, given: Any, path: list[str]) -> bool:
    import pyarrow as pa
    import pyarrow.compute as pc

    def texts(table: Any) -> Any:
        column = table.column(path[0])
        for name in path[1:]:
            is_struct = pa.types.is_struct(column.type)
            column = pc.struct_field(column, [name]) if is_struct else pc.list_flatten(column)
        return column

    try:
        new, old = texts(made), texts(to_table(given))
        if new.equals(old):
            return True
        if pa.types.is_primitive(new.type):
            return False
        new, old = (each.cast(pa.large_string()).drop_null() for each in (new, old))
        return bool(pc.all(pc.is_in(new, old), min_count=0).as_py())
    except (KeyError, pa.ArrowException):  # It is gone, or of another type.
        return False


def to_table(frame: Any) -> Any:
    """pyarrow.table() would load pandas."""
    import pyarrow as pa

    polars = sys.modules.get("polars")
    if polars is not None and isinstance(frame, polars.DataFrame) and frame.n_chunks() > 1:
        frame = frame.to_struct()  # The frame itself would first copy its chunks into one.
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
