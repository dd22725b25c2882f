"""Arrow-backed pandas frames whose nested values read as plain, exact Python."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import no_default
from pandas.arrays import ArrowExtensionArray

# pandas 3 takes columns unchecked, which saves a tenth of a small read.
_from_blocks = getattr(getattr(pd.api, "internals", None), "create_dataframe_from_blocks", None)


def _to_python(values: pa.Array | pa.ChunkedArray) -> list[Any]:
    plain: list[Any]
    if pa.types.is_map(values.type) and not pa.types.is_nested(values.type.item_type):
        # Headers may repeat a name, and then the last value wins.
        plain = [None if pairs is None else dict(pairs) for pairs in values.to_pylist()]
    else:
        plain = values.to_pylist(maps_as_pydicts="strict")
    return plain


class NestedDtype(pd.ArrowDtype):
    """The dtype of a NestedArray. It equals pandas' own for the same Arrow type."""

    @property
    def type(self) -> Any:  # type: ignore[override]
        return dict if pa.types.is_map(self.pyarrow_dtype) else super().type

    def __str__(self) -> str:
        # pyarrow saves this text in files for pandas to parse, which it cannot for nested Arrow
        # types. There is no other hook, and without it a saved frame would not open again.
        saving = sys._getframe(1).f_code.co_name == "get_extension_dtype_info"
        return "object" if saving else self.name

    def construct_array_type(self) -> Any:  # type: ignore[override]
        return NestedArray

    def __from_arrow__(self, array: Any) -> "NestedArray":
        return NestedArray(array.cast(self.pyarrow_dtype))


class NestedArray(ArrowExtensionArray):
    """Lists, structs and maps, each built on access, since building all would double a read's time.

    pandas' own array gives a map as a list of pairs, and goes through NumPy for printing and
    `apply`, where one null turns the integers beside it into floats.
    """

    _pa_array: pa.ChunkedArray

    def __init__(self, values: Any) -> None:
        super().__init__(values)
        # pandas also makes results of other types, such as masks, with the class of their source.
        self._nested = pa.types.is_nested(values.type)
        if self._nested:
            self._dtype = NestedDtype(values.type)

    def __getitem__(self, item: Any) -> Any:
        value = super().__getitem__(item)
        if not isinstance(value, list | dict):
            return value
        return _to_python(self._pa_array.slice(int(item) % len(self), 1))[0]

    def __iter__(self) -> Iterator[Any]:
        if not self._nested:
            yield from super().__iter__()
            return
        step = 1024
        for start in range(0, len(self), step):
            for value in _to_python(self._pa_array.slice(start, step)):
                yield pd.NA if value is None else value

    def to_numpy(self, dtype: Any = None, copy: bool = False, na_value: Any = no_default) -> Any:
        if not self._nested or (dtype is not None and np.dtype(dtype) != object):
            return super().to_numpy(dtype, copy, na_value)
        values = np.fromiter(self, dtype=object, count=len(self))
        if na_value is not no_default:
            values[self.isna()] = na_value
        return values


def _to_array(column: pa.ChunkedArray) -> ArrowExtensionArray:
    if pa.types.is_null(column.type):
        # Assigning to a column of Arrow's null type aborts the interpreter.
        column = column.cast(pa.string())
    return (NestedArray if pa.types.is_nested(column.type) else ArrowExtensionArray)(column)


def to_pandas(table: pa.Table) -> pd.DataFrame:
    """Share the table's memory. Several times quicker than `Table.to_pandas` on few rows."""
    arrays = [_to_array(column) for column in table.columns]
    if _from_blocks is None:
        return pd.DataFrame(dict(zip(table.column_names, arrays, strict=True)), copy=False)
    blocks = [(array, np.array([place])) for place, array in enumerate(arrays)]
    frame: pd.DataFrame = _from_blocks(
        blocks, pd.RangeIndex(len(table)), pd.Index(table.column_names, dtype="str")
    )
    return frame
