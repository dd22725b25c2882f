"""The client of one cluster."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any, Literal, Required, Self, TypedDict

from streammill import _core
from streammill._arguments import (
    Schema,
    Seconds,
    given_schema,
    integer,
    optional_text,
    seconds,
    text,
)
from streammill._cards import card
from streammill._landing import Landing
from streammill._notices import progress_line, warn
from streammill._outgoing import to_stream
from streammill._reading import Reading
from streammill._watching import Watching


class TopicInfo(TypedDict):
    """What `StreamClient.describe` returns, in the same shape for every broker."""

    name: str
    provider: str
    partition_count: int
    provider_details: dict[str, Any]


class WriteResult(TypedDict):
    """What `StreamClient.write` returns."""

    messages_written: int
    topic: str
    duration_ms: int


class TopicCreation(TypedDict, total=False):
    """What `StreamClient.create_topic` returns: only `created` if the topic was there already."""

    topic: str
    partitions: int
    replication_factor: int
    created: Required[bool]


class StreamClient(Reading, Watching, Landing):
    """Reads and writes the topics of one cluster. Make one with `streammill.stream`.

    It connects on first use and keeps its connections for the next call. Threads may share it,
    and it goes on working in a forked child.
    """

    def __init__(self, profile: str) -> None:
        self._target = text("profile", profile)
        self._engine.start_bootstrap()

    @property
    def _label(self) -> str:
        return re.sub(r"(?<=://).*@|\?.*", "", self._target, flags=re.DOTALL)

    def __repr__(self) -> str:
        # A URL says it all.
        facts = {} if "://" in self._target else self._facts
        said = "".join(f", {name}={value!r}" for name, value in facts.items() if value)
        return f"StreamClient({self._label!r}{said})"

    def _repr_html_(self) -> str:
        facts = [(name.capitalize(), value) for name, value in self._facts.items()]
        hint = ("Try", ".topics(), .read(topic), .sql(query), .watch(query), .land(topic, table)")
        return card({f"StreamClient {self._label}": [*facts, hint]})

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self._target,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the idle connections and forget the profile. A later call reads it again."""
        vars(self).pop("_engine", None)

    def topics(self, *, timeout: Seconds | None = None) -> list[str]:
        """Return the topics' names, sorted, without the broker's internal ones."""
        return self._engine.topics(seconds(timeout))

    def describe(self, topic: str, *, timeout: Seconds | None = None) -> TopicInfo:
        """Return a topic's partitions, with their leaders and offsets.

        Never creates the topic, whatever the broker's auto-create setting.

        Raises
        ------
        TopicNotFoundError
            The message suggests the closest existing names.

        Examples
        --------
        >>> client.describe("orders")["partition_count"]
        12
        """
        info: TopicInfo = json.loads(self._engine.describe(text("topic", topic), seconds(timeout)))
        return info

    def write(
        self,
        df: object,
        topic: str,
        key: str | None = None,
        *,
        format: Literal["auto", "json", "avro", "protobuf"] | None = None,
        schema: Schema | None = None,
        key_schema: Schema | None = None,
        message: str | None = None,
        key_message: str | None = None,
        subject: str | None = None,
        register: bool = False,
        use_registry: bool = True,
        keep_metadata: bool = False,
        json_columns: str | Iterable[str] = (),
        timeout: Seconds | None = None,
        progress: bool | None = None,
    ) -> WriteResult:
        """Send each row as a message, and return once the broker has acknowledged them all.

        Every row is checked before the first is sent. The ``_sm_*`` columns are left out of the
        messages. The topic must exist, unless the profile sets ``auto_create_on_write``.

        Parameters
        ----------
        df
            A pandas or Polars frame, or an Arrow table or stream. A pandas index is written if
            it has a name.
        topic
            Its name.
        key
            The column that holds each message's key. It stays in the message too. Equal keys go
            to the partition that a Java client would pick, in the frame's order.
        format
            "avro", "protobuf" and "json" use the latest schema of the topic's subject in the
            profile's registry, and "auto" does so whatever its format. Without a format the values
            are plain JSON, which is refused if there is such a schema. Keys use their subject's.
        schema, key_schema, message, key_message
            As in `read`. With a registry, each must be a version of its subject, or be registered.
            From an Arrow schema, one is derived.
        subject
            The values' subject, if it is not ``<topic>-value``.
        register
            Register a schema that is new, once every row is found to fit. If there is none, and
            no subject either, derive it from the frame.
        use_registry
            False neither asks the registry nor frames the messages.
        keep_metadata
            For copying a topic: restore the keys, headers, timestamps, tombstones and undecoded
            values of rows that were read, and send each partition's rows oldest first.
        json_columns
            String columns that hold JSON text, to be sent as the values that it spells. Those
            of a read are known already, except in a frame that Polars has derived from it.
        timeout
            Seconds for the whole write. Without it, only a broker that stops answering ends it.
        progress
            As in `read`.

        Raises
        ------
        IncompleteWriteError
            Some rows were sent. It says which were not written and which are in doubt, and so
            does a KeyboardInterrupt. After any other error, nothing was written.

        Examples
        --------
        >>> client.write(df, "processed-orders", key="order_id")
        {'messages_written': 500, 'topic': 'processed-orders', 'duration_ms': 21}
        >>> client.write(df, "orders", format="avro", register=True)
        """
        topic = text("topic", topic)
        key = optional_text("key", key)
        names = [json_columns] if isinstance(json_columns, str) else json_columns
        schemas = _core.SchemaChoices(
            optional_text("format", format),
            given_schema("", schema, message),
            given_schema("key_", key_schema, key_message),
            optional_text("subject", subject),
            bool(register),
            bool(use_registry),
        )
        typed = bool(register or subject or schema is not None or format not in (None, "json"))
        rows = to_stream(df, [text("a column", name) for name in names], keep_types=typed)
        with progress_line(f"Writing {topic}", progress) as show:
            document, warning = self._engine.write(
                rows, topic, key, bool(keep_metadata), schemas, seconds(timeout), show
            )
        if warning:
            warn(warning)
        result: WriteResult = json.loads(document)
        return result

    def create_topic(
        self,
        topic: str,
        partitions: int | None = None,
        replication_factor: int | None = None,
        retention_ms: int | None = None,
        *,
        timeout: Seconds | None = None,
    ) -> TopicCreation:
        """Create a Kafka or Redpanda topic, and return once it can be used.

        A topic that exists is left as it is, and gives ``{"created": False}``.

        Parameters
        ----------
        topic
            Its name.
        partitions, replication_factor, retention_ms
            Each overrides the profile's default, which is otherwise 1, 1 and seven days. If the
            cluster refuses that built-in replication factor, its own default is used. A
            retention of -1 keeps messages for ever.

        Examples
        --------
        >>> client.create_topic("clicks", partitions=12)
        {'topic': 'clicks', 'partitions': 12, 'replication_factor': 1, 'created': True}
        """

        def given(name: str, value: int | None, bits: int = 32) -> int | None:
            return None if value is None else integer(name, value, bits=bits)

        document = self._engine.create_topic(
            text("topic", topic),
            given("partitions", partitions),
            given("replication_factor", replication_factor),
            given("retention_ms", retention_ms, bits=64),
            seconds(timeout),
        )
        result: TopicCreation = json.loads(document)
        return result


def stream(profile: str) -> StreamClient:
    """Return a client for a cluster. It does not connect to that until it is used.

    Parameters
    ----------
    profile
        A saved profile's name, or a URL such as ``kafka://localhost:9092``. While
        ``STREAMMILL_URL`` is set, a name is asked of that server now, with ``STREAMMILL_TOKEN``,
        and ``local:NAME`` is this machine's profile.

    Examples
    --------
    >>> sm.stream("kafka://localhost:9092").read("orders", limit=500)
    """
    return StreamClient(profile)
