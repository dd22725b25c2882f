"""Where a publisher's or a dataset's messages come from."""

import datetime as dt
import json
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from streammill import _core
from streammill._arguments import (
    Format,
    Schema,
    Seconds,
    check_keywords,
    choice,
    integer,
    optional_text,
    read_options,
    refuse,
    size,
    text,
)
from streammill._land_options import LandOptions, positive
from streammill.errors import ArgumentError, ConfigError
from streammill.secrets import Secret

_TIME, _SIZE, _COUNT = _ROLLOVER_KEYS = (
    "kafka.time_rollover_seconds",
    "kafka.size_rollover_mb",
    "kafka.messages_rollover",
)


class Connection(NamedTuple):
    engine: _core.Client
    # A profile's name or URL. Empty if the source carries its own connection.
    target: str
    group_id: str
    notes: list[str]


@dataclass(frozen=True)
class Protobuf:
    """A ``data_format`` that also says which message of a .proto the values are."""

    message_name: str


def refuse_polling(cursor: object, every: object) -> None:
    for name, value in (("cursor", cursor), ("every", every)):
        if value is not None:
            raise ArgumentError(
                f"{name} is for sources that are polled, but a stream is read continuously and its "
                "table keeps the position. Remove it."
            )


def earliest_seconds(*limits: tuple[str, object, dt.timedelta]) -> float | None:
    """The least of those that are given. Each has a name, a value and a unit."""
    return min(
        (
            positive(name, value, unit) * unit.total_seconds()
            for name, value, unit in limits
            if value is not None
        ),
        default=None,
    )


def _least(*limits: int | None) -> int | None:
    return min((limit for limit in limits if limit is not None), default=None)


def _count(name: str, value: object) -> int | None:
    return None if value is None else int(positive(name, integer(name, value)))


def _topic(value: object) -> str:
    if not text("topic", value):
        raise ArgumentError("topic is empty. Give its name.")
    return text("topic", value)


def _beside(schema: Schema, script: str | None) -> Schema:
    """A schema's file as an absolute path, looked for beside `script` and then here."""
    if isinstance(schema, str | os.PathLike):
        for folder in (Path(script or "").parent, Path()):
            # Path.is_file would raise for a schema's text, as too long a name.
            if os.path.isfile(folder / schema):  # noqa: PTH113
                return (folder / schema).absolute()
    return schema


class StreamSource:
    """A topic on any broker, with its format and its rollover. It holds no credentials.

    Parameters
    ----------
    topic
        Its name.
    data_format, schema, message, key_format, key_schema, key_message
        As `format` and the others in `StreamClient.read`. A schema's file is looked for beside the
        file that names it, then in the current folder.
    src_cfg
        Any of "kafka.time_rollover_seconds", "kafka.size_rollover_mb" and
        "kafka.messages_rollover".
    flush_interval_mins, rollover_seconds, rollover_bytes, rollover_messages
        More ways to say when a batch is due. The first threshold that is met wins.
    profile
        A saved profile or a URL. Without one, the connection is the collection's.

    Examples
    --------
    >>> StreamSource("orders", "json", profile="prod", rollover_messages=10_000)
    """

    def __init__(
        self,
        topic: str,
        data_format: Format | Protobuf = "auto",
        schema: Schema | None = None,
        src_cfg: Mapping[str, float] | None = None,
        flush_interval_mins: float | None = None,
        *,
        profile: str | None = None,
        message: str | None = None,
        key_format: Format = "auto",
        key_schema: Schema | None = None,
        key_message: str | None = None,
        rollover_seconds: Seconds | None = None,
        rollover_bytes: int | str | None = None,
        rollover_messages: int | None = None,
        cursor: None = None,
        every: None = None,
    ) -> None:
        refuse_polling(cursor, every)
        self.topic = _topic(topic)
        self.profile = optional_text("profile", profile)
        if self.profile is not None and not _core.is_name(self.profile):
            _core.Client(self.profile)  # Refuses a URL that is wrong, or holds a password.
        if isinstance(data_format, Protobuf):
            message = message or data_format.message_name
            data_format = "protobuf"
        script = sys._getframe(1).f_globals.get("__file__")
        self.data_format = data_format
        self.schema, self.key_schema = _beside(schema, script), _beside(key_schema, script)
        decoding: Any = {
            "format": data_format,
            "schema": self.schema,
            "message": message,
            "key_format": key_format,
            "key_schema": self.key_schema,
            "key_message": key_message,
        }
        read_options(self.topic, None, decoding)
        self._options: LandOptions = decoding

        if not isinstance(src_cfg, Mapping | None):
            refuse("src_cfg", src_cfg, "a dict")
        limits = src_cfg or {}
        check_keywords(limits, _ROLLOVER_KEYS, "src_cfg has no key")
        second = dt.timedelta(seconds=1)
        self._options["rollover_seconds"] = earliest_seconds(
            (_TIME, limits.get(_TIME), second),
            ("rollover_seconds", rollover_seconds, second),
            ("flush_interval_mins", flush_interval_mins, 60 * second),
        )
        megabytes, given = limits.get(_SIZE), size("rollover_bytes", rollover_bytes)
        self._options["rollover_bytes"] = _least(
            None if megabytes is None else _core.parse_bytes(f"{positive(_SIZE, megabytes):f}MB"),
            None if given is None else _core.parse_bytes(given),
        )
        self._options["rollover_messages"] = _least(
            _count(_COUNT, limits.get(_COUNT)), _count("rollover_messages", rollover_messages)
        )

    def __repr__(self) -> str:
        profile = "" if self.profile is None else f", profile={self.profile!r}"
        return f"StreamSource({self.topic!r}, {self.data_format!r}{profile})"

    def _connect(self, collection_profile: str | None) -> Connection:
        target = self.profile or collection_profile
        assert target is not None
        return Connection(_core.Client(target), target, _core.group_of_profile(target), [])


class KafkaSource:
    """A Kafka topic that carries its own connection, for a dataset.

    Each keyword that is left out comes from the environment, as ``STREAMMILL_KAFKA_`` and its name
    in capitals. For anything more, save a profile and use a `StreamSource`.

    Parameters
    ----------
    topic
        Its name.
    brokers
        Their ``host:port``, separated by commas.
    security_protocol
        PLAINTEXT (the default), SSL, SASL_PLAINTEXT or SASL_SSL.
    sasl_mechanism, sasl_username, sasl_password
        The sign-in. A `Secret` is looked up each time a connection is made.
    ssl_ca_location
        A file of authorities to trust instead of the system's.
    format
        "json" (the default), or with `schema_registry_url`, "avro" or "protobuf".
    group_id
        With the table's name, names the group that shows the lag to monitors. By default,
        "streammill".

    Examples
    --------
    >>> KafkaSource(topic="orders", brokers="localhost:9092")
    """

    def __init__(
        self,
        topic: str,
        *,
        brokers: str | None = None,
        security_protocol: str | None = None,
        sasl_mechanism: str | None = None,
        sasl_username: str | Secret | None = None,
        sasl_password: str | Secret | None = None,
        ssl_ca_location: str | os.PathLike[str] | None = None,
        format: Literal["json", "avro", "protobuf"] | None = None,
        group_id: str | None = None,
        schema_registry_url: str | None = None,
        cursor: None = None,
        every: None = None,
    ) -> None:
        refuse_polling(cursor, every)
        self.topic = _topic(topic)
        self._fields: dict[str, str] = {"security_protocol": "PLAINTEXT"}
        self.brokers = self._take("brokers", brokers, "bootstrap_servers")
        self.security_protocol = self._take("security_protocol", security_protocol) or "PLAINTEXT"
        self.sasl_mechanism = self._take("sasl_mechanism", sasl_mechanism)
        self.sasl_username = self._take("sasl_username", sasl_username)
        if not sasl_password and os.environ.get(_variable("sasl_password")):
            sasl_password = Secret(env=_variable("sasl_password"))
        self._take("sasl_password", sasl_password)
        self.sasl_password = sasl_password
        self.ssl_ca_location = self._take("ssl_ca_location", ssl_ca_location)
        self.group_id = self._take("group_id", group_id)
        self.schema_registry_url = self._take("schema_registry_url", schema_registry_url)

        name = "format" if format else _variable("format")
        chosen: Any = format or os.environ.get(name, "").strip().lower() or "json"
        self.format = choice(name, chosen, "json", "avro", "protobuf")
        if self.format != "json" and not self.schema_registry_url:
            raise ArgumentError(
                f"format {self.format!r} needs a schema registry. Give schema_registry_url, or set "
                f"{_variable('schema_registry_url')}."
            )
        self._options = LandOptions(format=self.format)

    def _take(self, keyword: str, value: object, field: str | None = None) -> str:
        """Keep a setting for the connection, and return it as it may be shown."""
        if value is None or value == "":
            value = os.environ.get(name := _variable(keyword), "")
        else:
            name = keyword
        given = text(name, str(value) if isinstance(value, Secret | os.PathLike) else value)
        if not given:
            return ""
        self._fields[field or keyword] = given
        try:
            return _core.checked_kafka_field(field or keyword, given)
        except ConfigError as error:
            raise ArgumentError(str(error).replace(field or keyword, name, 1)) from None

    def __repr__(self) -> str:
        shown = ("topic", "brokers", "security_protocol", "format")
        return f"KafkaSource({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"

    def _connect(self, collection_profile: str | None) -> Connection:
        if not self.brokers:
            raise ArgumentError(
                f"the KafkaSource of {self.topic!r} has no brokers. Give brokers=, or set "
                f"{_variable('brokers')} before it is defined."
            )
        profile = _core.UnsavedProfile(json.dumps(self._fields).encode())
        # The engine adds the table's name to the group's.
        return Connection(_core.Client(profile), "", self.group_id or "streammill", profile.notes)


def _variable(keyword: str) -> str:
    return f"STREAMMILL_KAFKA_{keyword.upper()}"
