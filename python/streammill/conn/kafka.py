"""A publisher's Kafka source, and the connection that a collection holds for it."""

from streammill._compat import (
    AwsAccessSecretKey,
    AwsGlueSchemaRegistry,
    ConfluentSchemaRegistry,
    KafkaStreamSrc,
    KafkaStreamSrcConn,
    UserPassword,
)
from streammill._sources import Protobuf

__all__ = [
    "AwsAccessSecretKey",
    "AwsGlueSchemaRegistry",
    "ConfluentSchemaRegistry",
    "KafkaStreamSrc",
    "KafkaStreamSrcConn",
    "Protobuf",
    "UserPassword",
]
