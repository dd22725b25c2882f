"""Other products' spellings, so that code written for them runs with only its imports changed."""

import dataclasses
import re
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

from streammill import _core, profiles
from streammill._arguments import refuse
from streammill._settings import settings_source
from streammill._sources import StreamSource
from streammill._tables import write_table
from streammill.errors import ArgumentError
from streammill.secrets import Secret

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    class _ArrowStream(Protocol):
        def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...

    TableFrameSpec: TypeAlias = pl.DataFrame | pl.LazyFrame | pd.DataFrame | _ArrowStream | None
    TableFramesSpec: TypeAlias = list[pl.DataFrame]
else:  # Annotations are evaluated, and must not cost the import of Polars.
    TableFrameSpec = Any
    TableFramesSpec = list[Any]

KafkaStreamSrc = StreamSource
write_arrowdelta = write_table

_Frame = TypeVar("_Frame", "pl.DataFrame", "pl.LazyFrame")
_Text: TypeAlias = str | Secret


def concat(frames: Iterable[_Frame | None]) -> _Frame:
    """Return Polars frames as one, matching their columns by name and leaving out any None."""
    import polars as pl

    if isinstance(frames, pl.DataFrame | pl.LazyFrame):
        refuse("frames", frames, "a list of frames")
    given = [frame for frame in frames if frame is not None]
    if not given:
        raise ArgumentError("concat has no frames to join. Return None for an empty batch.")
    return given[0] if len(given) == 1 else pl.concat(given, how="diagonal")


class _Settings:
    """A part of a profile, as a dataclass whose repr shows no secret."""

    def _fields(self: Any) -> dict[str, Any]:
        given = {each.name: getattr(self, each.name) for each in dataclasses.fields(self)}
        return {name: value for name, value in given.items() if value is not None}

    def _document(self) -> dict[str, object]:
        return {
            name: value._document() if isinstance(value, _Settings) else value
            for name, value in self._fields().items()
        }

    def __repr__(self) -> str:
        def shown(name: str, value: object) -> object:
            if isinstance(value, Secret | _Settings):
                return value
            if isinstance(value, Mapping):
                return dict.fromkeys(value, "***")
            if name in {"password", "access_key_id", "secret_access_key"}:
                return "***"
            return re.sub(r"^(\w+://)?.*@", r"\1", str(value), flags=re.DOTALL)

        listed = (f"{name}={shown(name, value)!r}" for name, value in self._fields().items())
        return f"{type(self).__name__}({', '.join(listed)})"


@dataclass(frozen=True, repr=False)
class UserPassword(_Settings):
    """The sign-in to a broker or a registry."""

    user: _Text
    password: _Text


@dataclass(frozen=True, repr=False)
class AwsAccessSecretKey(_Settings):
    """An AWS access key."""

    access_key_id: _Text
    secret_access_key: _Text


@dataclass(frozen=True, repr=False)
class ConfluentSchemaRegistry(_Settings):
    """A registry that speaks Confluent's protocol. `configs` has its client's settings."""

    url: _Text
    credentials: UserPassword | None = None
    configs: Mapping[str, object] | None = None


@dataclass(frozen=True, repr=False)
class AwsGlueSchemaRegistry(_Settings):
    """A registry in AWS Glue. Without `credentials`, AWS's usual places are searched for them."""

    region_name: _Text
    registry_name: _Text
    schema_name: _Text
    credentials: AwsAccessSecretKey | None = None
    configs: Mapping[str, object] | None = None


@dataclass(frozen=True, repr=False)
class KafkaStreamSrcConn(_Settings):
    """A Kafka profile, checked as it is made.

    Parameters
    ----------
    servers
        The brokers' ``host:port``, separated by commas.
    group_id
        Names the consumer groups that show pipelines' lag to monitors.
    credentials
        For SCRAM-SHA-256 over TLS, unless `conn_cfg` says otherwise.
    conn_cfg
        Settings of librdkafka. Those that would break a guarantee are refused.

    Examples
    --------
    >>> KafkaStreamSrcConn(servers="broker:9092", group_id="ingest").save("prod")
    """

    servers: _Text
    _: KW_ONLY
    group_id: _Text
    credentials: UserPassword | None = None
    schema_registry: ConfluentSchemaRegistry | AwsGlueSchemaRegistry | None = None
    conn_cfg: Mapping[str, object] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.credentials, UserPassword | None):
            refuse("credentials", self.credentials, "a UserPassword")
        if not isinstance(
            self.schema_registry, ConfluentSchemaRegistry | AwsGlueSchemaRegistry | None
        ):
            wanted = "a ConfluentSchemaRegistry or an AwsGlueSchemaRegistry"
            refuse("schema_registry", self.schema_registry, wanted)
        _core.UnsavedProfile(settings_source("config", self._document(), None))

    def save(self, name: str, *, replace: bool = False) -> None:
        """Save it as a profile, as `streammill.profiles.add` does."""
        profiles.add(name, self._document(), replace=replace)
