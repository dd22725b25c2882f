"""Pipelines that a class describes, and the engine runs without calling Python."""

import datetime as dt
import inspect
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, Unpack, get_args, overload

from streammill._arguments import Seconds, choice, names, refuse
from streammill._fields import Columns, Field
from streammill._land_options import Cdc, Names, RunOptions, Span, pipeline_spec
from streammill._landing import LandStatus
from streammill._pipeline import Pipeline
from streammill._sources import KafkaSource, StreamSource, earliest_seconds, refuse_polling
from streammill.errors import ArgumentError

_Class = TypeVar("_Class", bound=type)

_SHAPE, PIPELINE = "_sm_shape", "_sm_pipeline"
_ROLLOVER_SECONDS = 0.5


@dataclass(frozen=True)
class _Shape:
    columns: Any
    keys: list[str]
    timestamp: str | None


class Dataset:
    """An optional base for a dataset, which shows type checkers the `run` that `source` adds."""

    @classmethod
    def run(cls, *, collection: str | None = None, **options: Unpack[RunOptions]) -> LandStatus:
        """Run it here. The keywords are those of `Publisher.run`.

        Examples
        --------
        >>> Order.run(until="end")
        """
        pipeline: Pipeline | None = vars(cls).get(PIPELINE)
        if pipeline is None:
            raise ArgumentError(f"{cls.__name__} has no source. Put @source(...) above it.")
        return pipeline.run(collection, options)


def _roles(cls: type, columns: list[Any]) -> dict[str, Field[Any]]:
    """Each column's `field()`, whether it is written or not."""
    roles: dict[str, Field[Any]] = {}
    for column in columns:
        path = f"{cls.__name__}.{column.name}"
        if column.name.lower().startswith("_sm_"):
            raise ArgumentError(f"{path} begins with _sm_, as only metadata may. Rename it.")
        role = inspect.getattr_static(cls, column.name, Field())
        if not isinstance(role, Field):
            raise ArgumentError(
                f"{path} has a default, but a dataset holds only what its messages do. Write "
                "`= field()`, and add `| None` to its type if it may be absent."
            )
        roles[column.name] = role
    for name, role in vars(cls).items():
        if isinstance(role, Field) and name not in roles:
            raise ArgumentError(f"{cls.__name__}.{name} has no type. Give it one, as Field[str].")
    return roles


def _shape_of(cls: type, index: bool, scope: Mapping[str, Any]) -> _Shape:
    import pyarrow as pa

    name = cls.__name__
    columns = Columns(scope).of_class(cls, name)
    if not columns:
        raise ArgumentError(f"{name} has no fields. Add some, as `id: Field[int] = field()`.")
    roles = _roles(cls, columns)
    keys = [column for column in columns if roles[column.name].key]
    times = [column for column in columns if roles[column.name].timestamp]
    if index and not keys:
        raise ArgumentError(f"{name} has index=True but no key. Mark one with field(key=True).")
    for key in keys:
        if key.nullable:
            raise ArgumentError(f"{name}.{key.name} is a key, so it cannot be optional or Any.")
        if pa.types.is_floating(key.type) or pa.types.is_nested(key.type):
            raise ArgumentError(
                f"{name}.{key.name} is a key, so it cannot be a float, a list, a dict or a class. "
                "Use a type whose values compare exactly, such as str, int or Decimal."
            )
    if len(times) > 1:
        raise ArgumentError(
            f"{name} has several timestamps ({', '.join(each.name for each in times)}). Keep "
            "timestamp=True on the one that says when a row happened."
        )
    if times and not pa.types.is_timestamp(times[0].type):
        raise ArgumentError(
            f"{name}.{times[0].name} is the timestamp, so it must be a Field[datetime]. Its "
            "messages may still hold ISO text or epoch numbers."
        )
    return _Shape(pa.schema(columns), [key.name for key in keys], times[0].name if times else None)


@overload
def dataset(cls: _Class, /) -> _Class: ...
@overload
def dataset(*, index: bool = False) -> Callable[[_Class], _Class]: ...
def dataset(cls: Any = None, /, *, index: bool = False) -> Any:
    """Make a class's fields the columns of a table, which `source` then fills.

    A message that lacks a field that is not optional, or has one of another type, is a reject. Its
    other fields are left out.

    Parameters
    ----------
    index
        Its rows are to be looked up with ``streammill.table(name).get(key)``, so it needs a key.

    Examples
    --------
    >>> @source(KafkaSource(topic="users"), cdc="upsert")
    ... @dataset(index=True)
    ... class User:
    ...     id: Field[int] = field(key=True)
    ...     email: Field[str | None] = field()
    """
    caller = sys._getframe(1)
    scope = {**caller.f_globals, **caller.f_locals}

    def decorate(cls: Any) -> Any:
        if not isinstance(cls, type):
            refuse("what @dataset decorates", cls, "a class")
        setattr(cls, _SHAPE, _shape_of(cls, bool(index), scope))
        return cls

    return decorate if cls is None else decorate(cls)


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def source(
    connector: KafkaSource | StreamSource,
    *,
    cdc: Cdc = "append",
    max_lateness: Span | None = None,
    table: str | None = None,
    partition_by: Names | None = None,
    max_age: Span | None = None,
    rollover_seconds: Seconds | None = None,
    cursor: None = None,
    every: None = None,
) -> Callable[[_Class], _Class]:
    """Fill a dataset from a topic. It goes above `dataset`, and gives the class a `run` method.

    Parameters
    ----------
    connector
        The topic, its format and its connection.
    cdc
        "append" keeps every message as an event. "upsert" keeps the last of each key, and
        "debezium" applies Debezium's inserts, updates and deletes.
    max_lateness
        With "append", a message that is further than this, such as "5m", behind the newest in its
        partition is a reject. Its time is the timestamp field, or else the broker's.
    table
        By default, the class's name in snake case.
    partition_by, max_age
        As in `StreamClient.land`.
    rollover_seconds
        The longest that a message waits to be committed. By default, 0.5.
    """
    refuse_polling(cursor, every)
    if not isinstance(connector, KafkaSource | StreamSource):
        refuse("the first argument of @source", connector, "a KafkaSource or a StreamSource")
    choice("cdc", cdc, *get_args(Cdc))
    pipeline_spec(connector.topic, [], None, {"max_lateness": max_lateness})  # Even if unused.
    options = connector._options.copy()
    second = dt.timedelta(seconds=1)
    chosen = earliest_seconds(
        ("rollover_seconds", rollover_seconds, second),
        ("rollover_seconds", options.get("rollover_seconds"), second),
    )
    options["rollover_seconds"] = chosen or _ROLLOVER_SECONDS
    options["cdc"] = cdc
    options["max_lateness"] = max_lateness if cdc == "append" else None
    options["partition_by"] = names("partition_by", partition_by)
    options["max_age"] = max_age

    def decorate(cls: _Class) -> _Class:
        shape = _sourceless_shape(cls)
        name = cls.__name__
        if cdc == "upsert" and not shape.keys:
            raise ArgumentError(f"{name} has no key to upsert by. Mark one with field(key=True).")
        pipeline = Pipeline(
            name=name,
            kind="dataset",
            source=connector,
            tables=(_snake_case(name) if table is None else table,),
            options={**options, "primary_key": shape.keys, "event_time": shape.timestamp},
            columns=shape.columns,
        )
        setattr(cls, PIPELINE, pipeline)
        if not hasattr(cls, "run"):
            setattr(cls, "run", vars(Dataset)["run"])  # noqa: B010
        return cls

    return decorate


def _sourceless_shape(cls: object) -> _Shape:
    if not isinstance(cls, type):
        refuse("what @source decorates", cls, "a dataset's class")
    shape: _Shape | None = vars(cls).get(_SHAPE)
    if shape is None:
        raise ArgumentError(
            f"{cls.__name__} is not a dataset yet. Put @source(...) first, and @dataset below it."
        )
    if PIPELINE in vars(cls):
        raise ArgumentError(f"{cls.__name__} has a source already. Keep one @source.")
    return shape
