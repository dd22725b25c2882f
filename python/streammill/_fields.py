"""A dataset's fields, and the columns that their annotations stand for."""

import datetime as dt
import decimal
import enum
import inspect
import sys
import types
import typing
import uuid
from collections import abc
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar, Generic, Literal, NoReturn, TypeVar

from streammill._marks import JSON_TEXT
from streammill.errors import ArgumentError

_Value = TypeVar("_Value")


class Field(Generic[_Value]):
    """A dataset's column, as in ``amount: Field[float] = field()``."""

    def __init__(self, *, key: bool = False, timestamp: bool = False) -> None:
        self.key, self.timestamp = bool(key), bool(timestamp)

    def __repr__(self) -> str:
        return f"field(key={self.key}, timestamp={self.timestamp})"


def field(*, key: bool = False, timestamp: bool = False) -> Field[Any]:
    """Say what part a dataset's field plays.

    Parameters
    ----------
    key
        It identifies a row, alone or with the other keys in the order that they are declared.
    timestamp
        It says when the row happened. Lateness is measured by it.
    """
    return Field(key=key, timestamp=timestamp)


class Columns:
    """Turns annotations into Arrow fields of the types that Iceberg has."""

    def __init__(self, scope: Mapping[str, Any]) -> None:
        """`scope` has the names that are visible where the dataset is defined."""
        import pyarrow as pa

        self._pa = pa
        self._scope = scope
        self._enclosing: list[type] = []
        self._hidden: dict[Field[Any], object] = {}
        self._plain = {
            str: pa.string(),
            int: pa.int64(),
            float: pa.float64(),
            bool: pa.bool_(),
            bytes: pa.binary(),
            dt.datetime: pa.timestamp("us", "UTC"),
            dt.date: pa.date32(),
            dt.time: pa.time64("us"),
            decimal.Decimal: pa.decimal128(38, 18),
            uuid.UUID: pa.string(),
        }

    def of_class(self, cls: type, path: str) -> list[Any]:
        if cls in self._enclosing:
            raise ArgumentError(f"{path} contains itself, which no column can. Make it Any.")
        self._enclosing.append(cls)
        optional = getattr(cls, "__optional_keys__", ())
        fields = [
            self._field(name, hint, f"{path}.{name}", nullable=name in optional)
            for name, hint in self._hints(cls, path).items()
            if ClassVar not in (hint, typing.get_origin(hint))
        ]
        self._enclosing.pop()
        _check_case((each.name for each in fields), path)
        return fields

    def _hints(self, cls: type, path: str) -> dict[str, Any]:
        """Annotations that are text may name what only the defining function or class can see."""
        is_here = cls.__module__ == self._scope.get("__name__")
        module = (
            self._scope if is_here else getattr(sys.modules.get(cls.__module__), "__dict__", {})
        )
        inner = {name: each for name, each in vars(cls).items() if isinstance(each, type)}
        try:
            hints = typing.get_type_hints(
                cls, localns={**module, **inner, cls.__name__: cls}, include_extras=True
            )
        except (NameError, AttributeError, SyntaxError, TypeError) as error:
            raise ArgumentError(
                f"cannot read the annotations of {path} ({error}). Each type must be imported or "
                "defined before the dataset."
            ) from None
        # In `date: Field[date] = field()`, Python assigns first, so the field hides its own type.
        for name, each in vars(cls).items():
            if isinstance(each, Field):
                self._hidden[each] = module.get(name)
        return hints

    def _field(self, name: str, hint: Any, path: str, nullable: bool = False) -> Any:
        origin, arguments = typing.get_origin(hint), typing.get_args(hint)
        if origin is Annotated and (chosen := self._chosen_decimal(arguments)) is not None:
            return self._field(name, arguments[0], path, nullable).with_type(chosen)
        if origin in (Field, Annotated, typing.Required, typing.NotRequired):
            return self._field(name, arguments[0], path, nullable or origin is typing.NotRequired)
        if origin in (typing.Union, types.UnionType):
            others = [each for each in arguments if each is not type(None)]
            if len(others) > 1:
                _refuse_type(hint, path)
            return self._field(name, others[0], path, nullable=True)
        if (meant := self._aliased(hint)) is not None:
            return self._field(name, meant, path, nullable)
        if hint is Any:
            return self._pa.field(name, self._pa.string(), metadata={JSON_TEXT: "true"})
        return self._pa.field(name, self._type(hint, path), nullable)

    def _aliased(self, hint: Any) -> Any:
        if isinstance(hint, Field):
            return self._hidden.get(hint)
        if isinstance(hint, typing.NewType):
            return hint.__supertype__
        return hint.__value__ if type(hint).__name__ == "TypeAliasType" else None

    def _chosen_decimal(self, arguments: tuple[Any, ...]) -> Any:
        """The type in ``Annotated[Decimal, pa.decimal128(10, 2)]``."""
        if decimal.Decimal not in (arguments[0], *typing.get_args(arguments[0])):
            return None
        return next((each for each in arguments if isinstance(each, self._pa.Decimal128Type)), None)

    def _type(self, hint: Any, path: str) -> Any:
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if origin in (list, abc.Sequence):
            (element,) = arguments or (Any,)
            return self._pa.list_(self._field("element", element, f"{path}[]"))
        if origin in (dict, abc.Mapping) and arguments[:1] in ((), (str,)):
            value = self._field("value", arguments[1] if arguments else Any, f"{path}[]")
            return self._pa.map_(self._pa.string(), value)
        if origin is Literal:
            return self._type_of_values(arguments, hint, path)
        if not isinstance(hint, type):
            _refuse_type(hint, path)
        if hint in self._plain:
            return self._plain[hint]
        if issubclass(hint, enum.Enum):
            return self._type_of_values([member.value for member in hint], hint, path)
        has_fields = any(inspect.get_annotations(base) for base in hint.__mro__)
        if not has_fields or hint is Field or not (fields := self.of_class(hint, path)):
            _refuse_type(hint, path)
        return self._pa.struct(fields)

    def _type_of_values(self, values: Iterable[object], hint: Any, path: str) -> Any:
        kinds = {type(value) for value in values}
        if kinds not in ({str}, {int}):
            _refuse_type(hint, path)
        return self._plain[kinds.pop()]


def _check_case(names: Iterable[str], path: str) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(name.lower(), name)) != name:
            raise ArgumentError(
                f"{path} has both {other} and {name}, which SQL cannot tell apart. Keep one."
            )


def _refuse_type(hint: Any, path: str) -> NoReturn:
    raise ArgumentError(
        f"{path} is of type {hint.__name__ if isinstance(hint, type) else hint}, which no column "
        "can have. Use str, int, float, bool, bytes, Decimal, datetime, date or time; list[T], "
        "dict[str, T], T | None or a class of such fields; or Any, to keep the value as JSON text."
    )
