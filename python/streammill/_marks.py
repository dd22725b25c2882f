"""Carries what a read knew about its columns through frames that drop Arrow's field metadata.

Without it, a mixed field's JSON text would be written back as strings, and a map that Polars
holds as a list of pairs would be written back as that list.
"""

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

    table = pa.table(frame)
    schema = pa.schema([marked(field, (field.name,)) for field in table.schema])
    return pa.Table.from_arrays(table.columns, schema=schema)
