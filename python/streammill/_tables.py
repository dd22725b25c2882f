"""Iceberg tables: writing frames to them, reading them, and SQL over them."""

import datetime as dt
import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self, TypedDict

from streammill import _core
from streammill._arguments import (
    Seconds,
    Time,
    choice,
    flag,
    integer,
    moment,
    names,
    optional_text,
    refuse,
    seconds,
    size,
    text,
)
from streammill._cards import card
from streammill._frames import FrameKind, check_frame_kind, to_frame
from streammill._marks import to_table
from streammill._notices import warn
from streammill._outgoing import to_stream
from streammill.errors import ArgumentError, StreammillError

_MOST_SHOWN = 60


class TableWrite(TypedDict):
    """What `write_table` did. `version` is None if there was nothing to commit."""

    table: str
    rows_written: int
    version: int | None


class TableVersion(TypedDict):
    """One commit. `rows` is None where another engine's deletes hide their number."""

    version: int
    snapshot_id: int
    time: dt.datetime
    operation: str
    rows: int | None
    rows_added: int
    files: int | None
    current: bool


class TableVacuum(TypedDict):
    """The files that `Table.vacuum` removed, or would, and how many orphans it kept."""

    files: list[str]
    bytes: int
    kept_young: int
    kept_foreign: int


def _span(name: str, value: object) -> str:
    return f"{value.total_seconds():.3f}s" if isinstance(value, dt.timedelta) else text(name, value)


def _either(name: str, value: Any, other_name: str, other: Any) -> Any:
    if value is not None and other is not None:
        raise ArgumentError(f"{name} and {other_name} mean the same. Keep one.")
    return other if value is None else value


def _number(name: str, value: object) -> int | None:
    return None if value is None else integer(name, value, "a whole number or None")


def _key_values(columns: list[str], key: object) -> dict[str, object]:
    if isinstance(key, Mapping):
        if set(key) == set(columns):
            return dict(key)
    else:
        values = key if isinstance(key, tuple) else (key,)
        if len(values) == len(columns):
            return dict(zip(columns, values, strict=True))
    raise ArgumentError(f"the table's key is {', '.join(columns)}. Give one value for each.")


def _key_rows(values: dict[str, object]) -> object:
    import decimal

    import pyarrow as pa

    def array(name: str, value: object) -> Any:
        if isinstance(value, int) and value.bit_length() > 63:
            value = decimal.Decimal(value)
        try:
            return pa.array([value])
        except (pa.ArrowException, TypeError, UnicodeError):
            refuse(f"the key's {name}", value, "a plain value, such as a string or a number")

    return pa.table(
        {name: array(name, value) for name, value in values.items()}
    ).__arrow_c_stream__()


class Table:
    """An Iceberg table, from `streammill.table`. Each call sees its latest commit. Thread-safe."""

    def __init__(self, name: str) -> None:
        self._engine = _core.Table(text("name", name))

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.name,)

    def __repr__(self) -> str:
        try:
            columns = self.schema.names
            current = [each for each in self.versions() if each["current"]]
        except StreammillError:
            return f"<Table {self.name}>"
        facts = [f"version {each['version']}" for each in current] or ["no rows"]
        facts += [f"{each['rows']:,} rows" for each in current if each["rows"] is not None]
        shown = ", ".join([*map(repr, columns[:12]), *(["…"] if len(columns) > 12 else [])])
        return f"<Table {self.name}: {', '.join(facts)}; columns {shown}>"

    def _repr_html_(self) -> str | None:
        try:
            facts = self.describe()
            columns = [(field.name, str(field.type)) for field in self.schema]
        except StreammillError:
            return None
        if len(columns) > _MOST_SHOWN:
            columns[_MOST_SHOWN:] = [("…", f"{len(columns) - _MOST_SHOWN:,} more")]
        current = [each for each in facts["versions"] if each["current"]]
        about = [
            *(
                ("Version", f"{v['version']}, of {v['time']:%Y-%m-%d %H:%M:%S} UTC")
                for v in current
            ),
            ("Rows", "" if facts["rows"] is None else f"{facts['rows']:,}"),
            ("Key", ", ".join(facts["key"])),
            ("Partitioned by", ", ".join(facts["partition_by"])),
            ("Landed from", ", ".join(facts["topics"])),
        ]
        return card({f"Table {self.name}": about, "Columns": columns})

    @property
    def name(self) -> str:
        """Its namespace and name, as in ``bronze.orders``."""
        return self._engine.name()

    @property
    def schema(self) -> Any:
        """Its columns, as a ``pyarrow.Schema``."""
        return to_table(self._engine.no_rows()).schema

    def read(
        self,
        columns: str | Iterable[str] | None = None,
        *,
        filter: str | None = None,
        version: int | None = None,
        time: Time | None = None,
        limit: int | None = None,
        frame: FrameKind = "pandas",
        max_memory: int | str | None = None,
        timeout: Seconds | None = None,
        where: str | None = None,
        at: Time | None = None,
    ) -> Any:
        """Return the rows, in no promised order.

        Parameters
        ----------
        columns
            Only these, in this order.
        filter, where
            A condition in DuckDB's SQL, on any of the table's columns. Files that cannot hold a
            match are not opened.
        version
            A version or a snapshot id from `versions`. The columns are those that it had.
        time, at
            The version that was current then: a datetime, ISO 8601, or how long ago, as in "10m".
        limit
            The most rows to give.
        frame
            "pandas", "polars" or "arrow".
        max_memory
            Refuse to hold more, as in "4GB". By default, half of the machine's.
        timeout
            Seconds for the whole read.

        Raises
        ------
        TableNotFoundError
            It has no such version, perhaps since that has expired.
        UnsupportedTableError
            It has something that streammill cannot read correctly, such as equality deletes.

        Examples
        --------
        >>> orders.read(["order_id", "amount"], filter="amount > 100", time="1h")
        """
        check_frame_kind(frame)
        rows = self._engine.read(
            columns=names("columns", columns),
            filter=optional_text("filter", _either("filter", filter, "where", where)),
            version=_number("version", version),
            time=moment("time", _either("time", time, "at", at)),
            limit=_number("limit", limit),
            max_memory=size("max_memory", max_memory),
            timeout=seconds(timeout),
        )
        return to_frame(rows, frame)

    def get(
        self,
        key: object = None,
        /,
        *,
        version: int | None = None,
        time: Time | None = None,
        timeout: Seconds | None = None,
        **columns: object,
    ) -> dict[str, Any] | None:
        """Return the row for a key, or None. Where every event is kept, it is the latest.

        A key of several columns is a tuple in their order, a dict, or keywords. `version` and
        `time` are as in `read`, so columns of those names go in a dict. A time that `datetime`
        cannot hold, such as PostgreSQL's infinity, stays a pyarrow scalar.

        Examples
        --------
        >>> customers.get(7)
        {'id': 7, 'name': 'Ada'}
        >>> lines.get(order_id="O-123", line=2)
        """
        given = _either("the key", key, "keywords for its columns", columns or None)
        if given is None:
            raise ArgumentError("get needs a key, as in get(7) or get(order_id=7).")
        row = self._engine.get(
            lambda key_columns: _key_rows(_key_values(key_columns, given)),
            _number("version", version),
            moment("time", time),
            seconds(timeout),
        )
        if row is None:
            return None
        found = to_table(row)
        return {name: _plain(found[name][0]) for name in found.column_names}

    def versions(self) -> list[TableVersion]:
        """Return the versions that the table still keeps, oldest first."""
        return _with_times(json.loads(self._engine.versions()))

    def describe(self) -> dict[str, Any]:
        """Return its columns, partitioning, key, size, topics and versions."""
        facts: dict[str, Any] = json.loads(self._engine.describe())
        _with_times(facts["versions"])
        return facts

    def compact(self) -> dict[str, int]:
        """Merge small files and apply deletes now. Writers do this themselves in time."""
        before, after = self._engine.compact()
        return {"files_before": before, "files_after": after}

    def vacuum(
        self,
        *,
        older_than: str | dt.timedelta = "1d",
        dry_run: bool = False,
        foreign: bool = False,
    ) -> TableVacuum:
        """Remove files that no version holds, such as those of a writer that was killed.

        Writers may go on meanwhile. One that loses files to it can no longer commit them, and
        writes them again.

        Parameters
        ----------
        older_than
            Younger files are left alone.
        dry_run
            Only say what it would remove.
        foreign
            Also remove what streammill did not write. Only their age protects the files that
            another engine has yet to commit.

        Examples
        --------
        >>> orders.vacuum(dry_run=True)
        {'files': [], 'bytes': 0, 'kept_young': 0, 'kept_foreign': 0}
        """
        files, total, young, others = self._engine.vacuum(
            _span("older_than", older_than), flag("dry_run", dry_run), flag("foreign", foreign)
        )
        return {"files": files, "bytes": total, "kept_young": young, "kept_foreign": others}

    def retype(self, column: str, to: str) -> None:
        """Give a column, or a member such as "address.zip", another of Iceberg's types.

        It may rewrite the table, in one commit, and refuses if a value would not stay exact.

        Examples
        --------
        >>> orders.retype("amount", "decimal(12, 2)")
        """
        self._engine.retype(text("column", column), text("to", to))

    def rewind(self, version: int | None = None, *, time: Time | None = None) -> int:
        """Add a version with the rows, columns and checkpoints of an earlier one.

        Landing then goes on from there. Returns the earlier version's number.
        """
        if version is None and time is None:
            raise ArgumentError("rewind needs a version or a time. See versions().")
        return self._engine.rewind(_number("version", version), moment("time", time))

    def drop(self) -> None:
        """Remove the table with its files and checkpoints, for good."""
        self._engine.drop()


def _plain(value: Any) -> Any:
    import pyarrow as pa

    if value.is_valid and pa.types.is_map(value.type):
        # Headers may repeat a name, and then the last value wins.
        return {entry[0].as_py(): _plain(entry[1]) for entry in value.values}
    try:
        return value.as_py(maps_as_pydicts="lossy")
    except OverflowError:
        return value


def _with_times(versions: list[Any]) -> list[TableVersion]:
    for version in versions:
        version["time"] = dt.datetime.fromisoformat(version["time"])
    return versions


def table(name: str) -> Table:
    """Open a table, such as "bronze.orders". A name without a namespace is in ``default``.

    Raises
    ------
    TableNotFoundError
        The message suggests the closest existing names.
    """
    opened = Table(name)
    opened._engine.no_rows()
    return opened


def tables(*, timeout: Seconds | None = None) -> list[str]:
    """Return the names of all tables, sorted."""
    return _core.table_names(seconds(timeout))


def sql(
    query: str,
    *,
    frame: FrameKind = "pandas",
    max_memory: int | str | None = None,
    timeout: Seconds | None = None,
) -> Any:
    """Run one SELECT, in DuckDB's SQL, over tables. It can reach no file or network.

    Rows stream through it, so a table may be larger than memory. It decodes only the columns that
    it uses, and opens only the files that could meet its WHERE. The keywords are as in
    `Table.read`.

    Examples
    --------
    >>> sm.sql("select region, sum(amount) from bronze.orders group by 1")
    """
    check_frame_kind(frame)
    rows = _core.query_tables(
        text("query", query), size("max_memory", max_memory), seconds(timeout)
    )
    return to_frame(rows, frame)


def write_table(
    df: object,
    name: str,
    mode: Literal["append", "overwrite"] = "append",
    *,
    partition_by: str | Iterable[str] | None = None,
    max_age: str | dt.timedelta | None = None,
    event_time: str | None = None,
    json_columns: str | Iterable[str] | None = None,
) -> TableWrite:
    """Write a frame to a table in one commit, making the table and its namespace if need be.

    New columns are added, and integers that meet a fraction become doubles. No value is ever
    rounded or dropped.

    Parameters
    ----------
    df
        A pandas or Polars frame, or an Arrow table or stream. A pandas index is written if it has
        a name.
    name
        As in "bronze.orders".
    mode
        "overwrite" replaces the rows, and also the columns that the frame lacks or does not fit.
        Earlier versions can still be read.
    partition_by
        For a new table: terms such as "region", "day(_sm_timestamp)" and "bucket(16, id)".
    max_age
        From now on, the table's writers remove the rows that are older, as in "30d".
    event_time
        The column that tells a row's age, if that is not ``_sm_timestamp``.
    json_columns
        String columns that hold JSON text, as in `StreamClient.write`.

    Raises
    ------
    ArgumentError
        A value does not fit its column, and nothing was written. The message names its row.
    CommitUnknownError
        The catalog gave no answer. Look at `Table.versions` before writing again.

    Examples
    --------
    >>> sm.write_table(client.read("orders"), "bronze.orders")
    {'table': 'bronze.orders', 'rows_written': 1000, 'version': 1}
    """
    overwrite = choice("mode", mode, "append", "overwrite") == "overwrite"
    name = text("name", name)
    written_to, rows, version, warnings = _core.write_table(
        to_stream(df, names("json_columns", json_columns) or [], keep_types=True),
        name,
        overwrite,
        names("partition_by", partition_by, "a term"),
        None if max_age is None else _span("max_age", max_age),
        optional_text("event_time", event_time),
    )
    if warnings:
        warn(" ".join(warnings))
    return {"table": written_to, "rows_written": rows, "version": version}
