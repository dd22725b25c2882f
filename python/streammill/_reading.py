"""The client's ways to turn messages into rows."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from streammill import _core
from streammill._arguments import (
    Format,
    Offset,
    OnGap,
    Partitions,
    Schema,
    Seconds,
    Selection,
    Time,
    optional_text,
    read_options,
    seconds,
    text,
)
from streammill._connected import Connected
from streammill._following import Follower
from streammill._frames import FrameKind, check_frame_kind, to_frame, to_reader
from streammill._notices import progress_line, warn
from streammill.errors import BrokerTimeoutError, BrokerUnreachableError, IncompleteReadError

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa


class _GroupKeywords(Selection, total=False):
    group_id: str | None
    on_gap: OnGap


def _carrying(error: IncompleteReadError, rows: Any) -> IncompleteReadError:
    error.partial = rows
    error.add_note("The rows that arrived are in this error's `partial`.")
    return error


class Reading(Connected):
    """The reading half of StreamClient."""

    @overload
    def read(
        self,
        topic: str,
        limit: int | None = ...,
        *,
        frame: Literal["pandas"] = ...,
        **keywords: Unpack[_GroupKeywords],
    ) -> pd.DataFrame: ...
    @overload
    def read(
        self,
        topic: str,
        limit: int | None = ...,
        *,
        frame: Literal["polars"],
        **keywords: Unpack[_GroupKeywords],
    ) -> pl.DataFrame: ...
    @overload
    def read(
        self,
        topic: str,
        limit: int | None = ...,
        *,
        frame: Literal["arrow"],
        **keywords: Unpack[_GroupKeywords],
    ) -> pa.Table: ...
    def read(  # Spelled out for help() and completion.
        self,
        topic: str,
        limit: int | None = 1000,
        *,
        offset: Offset = "latest",
        since: Time | None = None,
        until: Time | None = None,
        partitions: Partitions | None = None,
        columns: str | Iterable[str] | None = None,
        where: str | None = None,
        group_id: str | None = None,
        on_gap: OnGap = "fail",
        format: Format = "auto",
        key_format: Format = "auto",
        schema: Schema | None = None,
        key_schema: Schema | None = None,
        message: str | None = None,
        key_message: str | None = None,
        frame: FrameKind = "pandas",
        timeout: Seconds | None = None,
        max_memory: int | str | None = None,
        progress: bool | None = None,
    ) -> Any:
        """Return a topic's messages as a frame, one row each.

        Sees committed messages only, up to where each partition ended when the call began. Without
        `group_id` it joins nothing, commits nothing and creates nothing.

        Parameters
        ----------
        topic
            Its name.
        limit
            The most rows to return, or None for all.
        offset
            "latest" gives the newest messages by timestamp, newest first. "earliest" gives the
            oldest, oldest first. A dict such as ``{0: 1500, 1: "earliest"}`` reads those
            partitions forwards from those offsets.
        since, until
            Keep messages stamped from `since` up to but not including `until`. Each is how long
            ago ("10m" or a timedelta), a time (ISO 8601 or a datetime; UTC if it has no zone),
            or milliseconds since 1970.
        partitions
            Read only these, by number or as ``_sm_partition`` shows them.
        columns
            Keep only these top-level fields of the payload. The ``_sm_*`` columns always stay.
        where
            An SQL condition, such as ``"amount > 100 and customer.country = 'DE'"``. `limit` then
            counts the messages that meet it, and the search stops once it has enough.
        group_id
            Go on, oldest first, from where this consumer group stopped, and move it past the rows
            before returning them: at most once. `offset` is only for a new group. See `batch`.
        on_gap
            "skip" lets a group that retention has passed go on from the earliest message.
        format, key_format
            "auto" decodes messages that name a schema in the profile's registry, and takes other
            values for JSON objects and other keys for text. "json", "avro" and "protobuf" insist
            on one. "text" and "bytes" leave the value whole in ``_sm_value``.
        schema, key_schema
            For messages that no registry accounts for: an Avro schema, a JSON Schema or a .proto,
            as text, a file or a dict, or a generated Protobuf class. An Arrow schema fixes the
            payload's columns and types instead. A key that is a record shows as JSON text.
        message, key_message
            Which message of a .proto. By default, the one that holds the others.
        frame
            "pandas" (Arrow-backed columns), "polars" or "arrow".
        timeout
            Seconds for the whole read. Without it, only a broker that stops answering ends it.
        max_memory
            Bytes, or a size such as "4GB". By default, half of the machine's.
        progress
            Whether a read longer than a second shows progress. By default it does in a terminal
            or a notebook.

        Raises
        ------
        IncompleteReadError
            The read began but could not reach its end. ``partial`` has what arrived.
        RegistryError
            The schema registry is needed, and cannot be reached or refuses.

        Warns
        -----
        StreammillWarning
            Once, counting the rows that could not be decoded or hold no value. They are kept.

        Examples
        --------
        >>> client.read("orders", limit=500)
        >>> client.read("orders", limit=None, since="10m", columns=["amount"], frame="polars")
        """
        selection = Selection(
            offset=offset,
            since=since,
            until=until,
            partitions=partitions,
            columns=columns,
            where=where,
            format=format,
            key_format=key_format,
            schema=schema,
            key_schema=key_schema,
            message=message,
            key_message=key_message,
            max_memory=max_memory,
            timeout=timeout,
            progress=progress,
        )
        result, commit = self._read(topic, limit, frame, selection, group_id, on_gap)
        if commit is not None:
            try:
                self._engine.commit(commit, seconds(timeout))
            except (BrokerUnreachableError, BrokerTimeoutError) as error:
                lost = IncompleteReadError(
                    f"the rows were read, but group {commit.group!r} may or may not have moved "
                    f"past them: {error}"
                )
                raise _carrying(lost, result) from None
        return result

    @contextlib.contextmanager
    def batch(
        self,
        topic: str,
        limit: int | None = 1000,
        *,
        group_id: str,
        on_gap: OnGap = "fail",
        frame: FrameKind = "pandas",
        **selection: Unpack[Selection],
    ) -> Iterator[Any]:
        """Read a group's next rows, and move the group past them if the block ends cleanly.

        So each row is handled at least once: after an exception or a crash, the next batch has the
        same rows again. The keywords are those of `read`.

        Examples
        --------
        >>> with client.batch("orders", limit=5000, group_id="bronze") as df:
        ...     save(df)
        """
        group = text("group_id", group_id)
        result, commit = self._read(topic, limit, frame, selection, group, on_gap)
        assert commit is not None
        yield result
        self._engine.commit(commit, seconds(selection.get("timeout")))

    def _read(
        self,
        topic: str,
        limit: int | None,
        frame: FrameKind,
        selection: Selection,
        group_id: str | None,
        on_gap: OnGap,
    ) -> tuple[Any, _core.GroupCommit | None]:
        check_frame_kind(frame)
        options = read_options(topic, limit, selection)
        options.set_group(optional_text("group_id", group_id), text("on_gap", on_gap))
        timeout = seconds(selection.get("timeout"))
        try:
            with progress_line(f"Reading {topic}", selection.get("progress")) as show:
                rows, warning, commit = self._engine.read(options, timeout, show)
        except IncompleteReadError as error:
            _carrying(error, to_frame(error.partial, frame))
            raise
        result = to_frame(rows, frame)
        if warning:
            warn(warning)
        return result, commit

    def scan(
        self,
        topic: str,
        limit: int | None = None,
        **selection: Unpack[Selection],
    ) -> pa.RecordBatchReader:
        """Return a topic as a stream of Arrow batches, oldest first, in bounded memory.

        The keywords are those of `read`, but `offset` is "earliest" unless given, and `timeout` is
        for each batch. Any warning comes after the last batch.

        The messages are first read once to find their types, unless `schema` settles them: an
        Arrow schema does, and so does one of Avro or Protobuf where there is no registry.

        Examples
        --------
        >>> for batch in client.scan("orders", columns=["amount"]):
        ...     print(batch.num_rows)
        """
        selection.setdefault("offset", "earliest")
        options = read_options(topic, limit, selection)
        with progress_line(f"Finding the types of {topic}", selection.get("progress")) as show:
            return to_reader(self._engine.scan(options, seconds(selection.get("timeout")), show))

    def follow(
        self,
        topic: str,
        position: str | None = None,
        *,
        frame: FrameKind = "pandas",
        **selection: Unpack[Selection],
    ) -> Follower:
        """Return a `Follower`, which gives frames of the messages that arrive from now on.

        It joins nothing and commits nothing. Each frame has the types of its own rows. The keywords
        are those of `read`, without `since`, `until` and `where`; `timeout` is for connecting.

        Parameters
        ----------
        position
            An earlier follower's, to go on from. Without one, ``offset="earliest"`` starts with
            what the topic holds.

        Examples
        --------
        >>> with client.follow("orders") as follower:
        ...     for df in follower:
        ...         save(df, follower.position)
        """
        check_frame_kind(frame)
        stream = self._engine.follow(
            read_options(topic, None, selection),
            optional_text("position", position),
            seconds(selection.get("timeout")),
        )
        return Follower(topic, stream, frame)

    def sql(
        self,
        query: str,
        *,
        limit: int | None = None,
        frame: FrameKind = "pandas",
        **selection: Unpack[Selection],
    ) -> Any:
        """Run one SELECT, in DuckDB's dialect, whose tables are topics.

        Messages stream through it and only the columns that it names are decoded, so a topic may
        be larger than memory. The keywords are those of `read` and narrow each topic before the
        query sees it: `limit` counts messages, not the result's rows.

        Examples
        --------
        >>> client.sql("select region, count(*) from orders group by 1", since="1h")
        """
        check_frame_kind(frame)
        options = read_options("", limit, selection)
        timeout = seconds(selection.get("timeout"))
        with progress_line("Searching", selection.get("progress")) as show:
            rows, warning, _ = self._engine.sql(text("query", query), options, timeout, show)
        if warning:
            warn(warning)
        return to_frame(rows, frame)

    def groups(
        self, topic: str, *, frame: FrameKind = "pandas", timeout: Seconds | None = None
    ) -> Any:
        """Return a frame of the consumer groups that have offsets in a topic.

        It has a row for each group and partition: ``group``, ``state``, ``members``,
        ``partition``, ``committed_offset``, ``end_offset`` and ``lag``.

        Examples
        --------
        >>> client.groups("orders").groupby("group")["lag"].sum()
        """
        check_frame_kind(frame)
        return to_frame(self._engine.groups(text("topic", topic), seconds(timeout)), frame)
