"""Every error that streammill raises is a StreammillError, and names its cause and remedy."""

from collections.abc import Sequence
from typing import Any


class StreammillError(Exception):
    """The base of the family."""


class ArgumentError(StreammillError, ValueError):
    """An argument has a wrong type or value."""


class QueryError(ArgumentError):
    """SQL, or a ``where`` condition, does not parse or failed on a value."""


class SchemaError(ArgumentError):
    """A schema cannot be read or used, or the registry finds it invalid or incompatible."""


class RegistryError(StreammillError):
    """The schema registry cannot be reached, refuses, or is no registry."""


class ConfigError(StreammillError):
    """A profile, a secret or the home folder cannot be used."""


class LimitError(StreammillError):
    """A stated limit was passed, such as that on a read's memory."""


class BrokerError(StreammillError):
    """The broker could not do what was asked."""


class BrokerUnreachableError(BrokerError, ConnectionError):
    """The broker gave no answer."""


class TlsError(BrokerUnreachableError):
    """No secure connection could be made, as when the broker's certificate is not trusted."""


class AuthenticationError(BrokerError):
    """The broker refused the sign-in."""


class AuthorizationError(BrokerError):
    """The user is signed in, but lacks a right."""


class TopicNotFoundError(BrokerError):
    """There is no such topic. The message suggests near names."""


class OffsetError(BrokerError):
    """An offset is outside what the partition holds."""


class GroupInUseError(BrokerError):
    """A consumer group has live members, or someone else moved it during a read."""


class BrokerTimeoutError(BrokerError, TimeoutError):
    """The call's ``timeout`` passed before any work had begun."""


class IncompleteReadError(BrokerError):
    """A read began but could not reach its end.

    Attributes
    ----------
    partial
        The rows that had arrived, in the kind of frame that was asked for. They need not be the
        first rows of the whole answer. None for a scan or a query.
    """

    partial: Any = None


class IncompleteWriteError(BrokerError):
    """A write stopped after some rows had been sent.

    Attributes
    ----------
    messages_written
        How many rows the broker acknowledged.
    not_written
        Ranges of the positions of rows that are surely not in the topic.
    in_doubt
        Likewise for rows that were sent but not answered. Sending them again may repeat them.

    Examples
    --------
    >>> rest = df.iloc[[row for rows in error.not_written for row in rows]]
    """

    messages_written: int = 0
    not_written: Sequence[range] = ()
    in_doubt: Sequence[range] = ()


class TableError(StreammillError):
    """A table could not be read or changed."""


class TableNotFoundError(TableError):
    """There is no such table or version. The message suggests near names."""


class UnsupportedTableError(TableError):
    """The table has a feature that streammill cannot read or write correctly."""


class StorageError(TableError):
    """The catalog or the store of files cannot be reached, is full, or failed. Nothing changed."""


class CommitConflictError(TableError):
    """Someone else changed the table in a way that the write cannot follow. Nothing changed."""


class CommitUnknownError(TableError):
    """The catalog gave no answer, so the write may or may not be in the table."""


class PipelineError(StreammillError):
    """Landing stopped, and needs a decision or a fix. The table is whole up to its last commit."""


class StreammillWarning(UserWarning):
    """The result is whole, but something about it needs saying."""


_BY_CODE: dict[str, type[StreammillError]] = {
    "invalid_argument": ArgumentError,
    "invalid_config": ConfigError,
    "unreachable": BrokerUnreachableError,
    "tls": TlsError,
    "authentication": AuthenticationError,
    "authorization": AuthorizationError,
    "broker": BrokerError,
    "topic_not_found": TopicNotFoundError,
    "offset_out_of_range": OffsetError,
    "group_in_use": GroupInUseError,
    "invalid_query": QueryError,
    "invalid_schema": SchemaError,
    "registry": RegistryError,
    "timeout": BrokerTimeoutError,
    "incomplete_read": IncompleteReadError,
    "incomplete_write": IncompleteWriteError,
    "table_not_found": TableNotFoundError,
    "unsupported_table": UnsupportedTableError,
    "storage": StorageError,
    "commit_conflict": CommitConflictError,
    "commit_unknown": CommitUnknownError,
    "pipeline_stopped": PipelineError,
    "limit_exceeded": LimitError,
}


def _from_engine(code: str, message: str) -> StreammillError:
    return _BY_CODE.get(code, StreammillError)(message)
