"""The client's way to keep a topic in a table."""

import json
import signal
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol, TypedDict

from streammill import _core
from streammill._arguments import Format, OnGap, Partitions, Schema, Seconds, Time, refuse, seconds
from streammill._connected import Connected
from streammill._land_options import (
    Cdc,
    LandOptions,
    Names,
    RunOptions,
    Span,
    keep_for_replay,
    pipeline_spec,
)
from streammill._notices import progress_line, warn
from streammill._signals import HeldSignals


class LandStatus(TypedDict):
    """How a run of a pipeline went. Counts are of what that run committed."""

    state: Literal["starting", "running", "waiting", "finished"]
    trouble: str
    messages: int
    rows: int
    rejected: int
    rescued: int
    commits: int
    gaps: int
    last_commit: str | None
    duration_ms: int
    messages_per_second: float
    lag_messages: int | None
    lag_ms: int


class Owner(Protocol):
    """Whoever runs a pipeline. The engine calls these on the pipeline's thread."""

    def wants_finish(self) -> bool: ...
    def report(self, document: str, line: str) -> None: ...
    def warn(self, message: str) -> None: ...


@dataclass(frozen=True)
class _Caller:
    signals: HeldSignals
    stop: threading.Event | None
    show: Callable[[str], None] | None

    def wants_finish(self) -> bool:
        return self.signals.received is not None or bool(self.stop and self.stop.is_set())

    def report(self, document: str, line: str) -> None:
        if self.show is not None and json.loads(document)["duration_ms"] >= 1000:
            self.show(line)

    def warn(self, message: str) -> None:
        if self.show is not None:
            self.show("")
        warn(message)


def land_here(
    engine: _core.Client, spec: _core.PipelineSpec, topic: str, options: RunOptions
) -> LandStatus:
    """Run a pipeline on the caller's thread, with a progress line, warnings and signals."""
    stop, timeout = options.get("stop"), seconds(options.get("timeout"))
    if stop is not None and not hasattr(stop, "is_set"):
        refuse("stop", stop, "a threading.Event")
    with (
        HeldSignals() as signals,
        progress_line(f"Landing {topic}", options.get("progress")) as show,
    ):
        status: LandStatus = json.loads(engine.land(spec, _Caller(signals, stop, show), timeout))
    # Only a run that has no end of its own is complete when it is told to stop.
    signals.release(128 + signal.SIGTERM if spec.until_end else 0)
    return status


class Landing(Connected):
    """The landing part of StreamClient."""

    def land(
        self,
        topic: str,
        table: str,
        *,
        until: Literal["end"] | None = None,
        since: Time | None = None,
        partitions: Partitions | None = None,
        cdc: Cdc = "append",
        primary_key: Names | None = None,
        partition_by: Names | None = None,
        event_time: str | None = None,
        max_lateness: Span | None = None,
        max_age: Span | None = None,
        rollover_seconds: Seconds | None = None,
        rollover_bytes: int | str | None = None,
        rollover_messages: int | None = None,
        on_gap: OnGap = "fail",
        rebuild: bool = False,
        max_reject_share: float | None = None,
        group_id: str | None = None,
        unavailable_value: str | None = None,
        format: Format = "auto",
        key_format: Format = "auto",
        schema: Schema | None = None,
        key_schema: Schema | None = None,
        message: str | None = None,
        key_message: str | None = None,
        columns: Names | None = None,
        timeout: Seconds | None = None,
        progress: bool | None = None,
        stop: threading.Event | None = None,
    ) -> LandStatus:
        """Keep a topic's messages in an Iceberg table, each exactly once.

        The table remembers how far it has got, so the same call again goes on from there. Messages
        that cannot land go to ``<table>_rejected``, and outages are waited out. Ctrl-C and SIGTERM
        take effect once what is staged is committed; a second Ctrl-C does not wait.

        Parameters
        ----------
        topic
            Its name.
        table
            Such as "bronze.orders". It is created if need be, in "default" if it has no namespace.
        until
            "end" stops where the partitions ended when the call began. None runs until stopped.
        since
            Where a new table starts, as in `read`. By default, at the earliest message.
        partitions
            Land only these, to split a topic between workers.
        cdc
            "append" adds a row for each message. "upsert" keeps the last row of each key, and takes
            a tombstone for a delete. "debezium" applies Debezium's changes.
        primary_key
            The key's columns. By default a keyed table takes them from the messages' keys.
        partition_by
            For a new table: columns, or transforms such as "day(created)".
        event_time, max_lateness
            The column that says when a row happened, and how far, such as "5m", it may be behind
            the newest in its partition before the message is a reject.
        max_age
            Rows older than this, such as "30d", are removed.
        rollover_seconds, rollover_bytes, rollover_messages
            Commit when the staged messages are this old, large or many, whichever is first. By
            default, at 10 seconds or 64 MiB.
        on_gap
            "skip" goes on when messages were lost to retention, or the topic was made again.
        rebuild
            Land the whole topic afresh, and replace the table in one commit.
        max_reject_share
            A large batch with a greater share of rejects stops the pipeline. By default, 0.5.
        group_id
            With the table's name, names a consumer group that shows the lag to monitors.
        unavailable_value
            Debezium's placeholder for an unchanged large value, if it is not the usual one.
        format, key_format, schema, key_schema, message, key_message, columns, progress
            As in `read`.
        timeout
            Seconds after which the call raises.
        stop
            Set it, from another thread, to commit what is staged and return.

        Raises
        ------
        PipelineError, OffsetError
            It cannot go on without a decision or a fix. The table is whole up to its last commit.

        Warns
        -----
        StreammillWarning
            Of rejects, rescued values, skipped gaps and outages.

        Examples
        --------
        >>> client.land("orders", "bronze.orders", until="end")["rows"]
        1000000
        >>> client.land("db.public.users", "users", cdc="debezium")
        """
        options = LandOptions(
            until=until,
            since=since,
            partitions=partitions,
            cdc=cdc,
            primary_key=primary_key,
            partition_by=partition_by,
            event_time=event_time,
            max_lateness=max_lateness,
            max_age=max_age,
            rollover_seconds=rollover_seconds,
            rollover_bytes=rollover_bytes,
            rollover_messages=rollover_messages,
            on_gap=on_gap,
            rebuild=rebuild,
            max_reject_share=max_reject_share,
            group_id=group_id,
            unavailable_value=unavailable_value,
            format=format,
            key_format=key_format,
            schema=schema,
            key_schema=key_schema,
            message=message,
            key_message=key_message,
            columns=columns,
            timeout=timeout,
            progress=progress,
            stop=stop,
        )
        spec = pipeline_spec(topic, [table], None, options)
        keep_for_replay(spec, self._target, options)
        return land_here(self._engine, spec, topic, options)
