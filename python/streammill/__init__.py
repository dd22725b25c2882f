"""Turn a stream into a table.

>>> import streammill as sm
>>> sm.stream("kafka://localhost:9092").read("orders", limit=500)
"""

from streammill import _core, profiles, secrets
from streammill._client import StreamClient, TopicCreation, TopicInfo, WriteResult, stream
from streammill._following import Follower
from streammill.errors import (
    ArgumentError,
    AuthenticationError,
    AuthorizationError,
    BrokerError,
    BrokerTimeoutError,
    BrokerUnreachableError,
    ConfigError,
    GroupInUseError,
    IncompleteReadError,
    IncompleteWriteError,
    LimitError,
    OffsetError,
    QueryError,
    RegistryError,
    SchemaError,
    StreammillError,
    StreammillWarning,
    TlsError,
    TopicNotFoundError,
)
from streammill.secrets import Secret

__version__ = _core.version()

__all__ = [
    "ArgumentError",
    "AuthenticationError",
    "AuthorizationError",
    "BrokerError",
    "BrokerTimeoutError",
    "BrokerUnreachableError",
    "ConfigError",
    "Follower",
    "GroupInUseError",
    "IncompleteReadError",
    "IncompleteWriteError",
    "LimitError",
    "OffsetError",
    "QueryError",
    "RegistryError",
    "SchemaError",
    "Secret",
    "StreamClient",
    "StreammillError",
    "StreammillWarning",
    "TlsError",
    "TopicCreation",
    "TopicInfo",
    "TopicNotFoundError",
    "WriteResult",
    "profiles",
    "secrets",
    "stream",
]
