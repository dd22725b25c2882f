"""Turn a stream into a table.

>>> import streammill as sm
>>> sm.stream("kafka://localhost:9092").read("orders", limit=500)
"""

from datetime import datetime

from streammill import _completion, _core, catalog, profiles, secrets, spark, testing
from streammill._client import StreamClient, TopicCreation, TopicInfo, WriteResult, stream
from streammill._compat import (
    AwsAccessSecretKey,
    AwsGlueSchemaRegistry,
    ConfluentSchemaRegistry,
    KafkaStreamSrc,
    KafkaStreamSrcConn,
    TableFrameSpec,
    TableFramesSpec,
    UserPassword,
    concat,
    write_arrowdelta,
)
from streammill._datasets import Dataset, dataset, source
from streammill._fields import Field, field
from streammill._following import Follower
from streammill._landing import LandStatus
from streammill._publishers import Publisher, stream_publisher
from streammill._sources import KafkaSource, Protobuf, StreamSource
from streammill._tables import (
    Table,
    TableVacuum,
    TableVersion,
    TableWrite,
    sql,
    table,
    tables,
    write_table,
)
from streammill._watching import Tick, Watch
from streammill.errors import (
    ArgumentError,
    AuthenticationError,
    AuthorizationError,
    BrokerError,
    BrokerTimeoutError,
    BrokerUnreachableError,
    CommitConflictError,
    CommitUnknownError,
    ConfigError,
    GroupInUseError,
    IncompleteReadError,
    IncompleteWriteError,
    LimitError,
    OffsetError,
    PipelineError,
    QueryError,
    RegistryError,
    SchemaError,
    StorageError,
    StreammillError,
    StreammillWarning,
    TableError,
    TableNotFoundError,
    TlsError,
    TopicNotFoundError,
    UnsupportedTableError,
)
from streammill.secrets import Secret

__version__ = _core.version()
_completion.register()

__all__ = [
    "ArgumentError",
    "AuthenticationError",
    "AuthorizationError",
    "AwsAccessSecretKey",
    "AwsGlueSchemaRegistry",
    "BrokerError",
    "BrokerTimeoutError",
    "BrokerUnreachableError",
    "CommitConflictError",
    "CommitUnknownError",
    "ConfigError",
    "ConfluentSchemaRegistry",
    "Dataset",
    "Field",
    "Follower",
    "GroupInUseError",
    "IncompleteReadError",
    "IncompleteWriteError",
    "KafkaSource",
    "KafkaStreamSrc",
    "KafkaStreamSrcConn",
    "LandStatus",
    "LimitError",
    "OffsetError",
    "PipelineError",
    "Protobuf",
    "Publisher",
    "QueryError",
    "RegistryError",
    "SchemaError",
    "Secret",
    "StorageError",
    "StreamClient",
    "StreamSource",
    "StreammillError",
    "StreammillWarning",
    "Table",
    "TableError",
    "TableFrameSpec",
    "TableFramesSpec",
    "TableNotFoundError",
    "TableVacuum",
    "TableVersion",
    "TableWrite",
    "Tick",
    "TlsError",
    "TopicCreation",
    "TopicInfo",
    "TopicNotFoundError",
    "UnsupportedTableError",
    "UserPassword",
    "Watch",
    "WriteResult",
    "catalog",
    "concat",
    "dataset",
    "datetime",
    "field",
    "profiles",
    "secrets",
    "source",
    "spark",
    "sql",
    "stream",
    "stream_publisher",
    "table",
    "tables",
    "testing",
    "write_arrowdelta",
    "write_table",
]
