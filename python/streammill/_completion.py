"""Completes the names of profiles, topics and tables in IPython and Jupyter."""

import ast
import inspect
import sys
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from streammill import _core, profiles
from streammill._client import StreamClient, stream
from streammill._cursor import argument_at_end, last_assigned
from streammill._tables import Table, table, write_table
from streammill.errors import StreammillError

_WAIT_SECONDS = 2.0
_LOOKUP_SECONDS = 5.0

# What `name` means in these. Elsewhere a parameter is called profile, topic or table.
_NAMED: list[tuple[object, str]] = [
    *((each, "profile") for each in (profiles.test, profiles.export, profiles.remove)),
    *((each, "table") for each in (table, Table, write_table)),
]


class _Unopened(NamedTuple):
    """A client that the cell would make."""

    target: str


class _Lookup(threading.Thread):
    """Asks in the background, so that a broker that is slow or dead cannot hold the keyboard."""

    def __init__(self, ask: Callable[[], list[str]], known: list[str]) -> None:
        super().__init__(name="streammill completion")
        self._ask, self.names = ask, known
        self.deadline = time.monotonic() + _WAIT_SECONDS
        self.start()

    def run(self) -> None:
        try:
            self.names = self._ask()
        except StreammillError:
            self.names = []
        finally:
            del self._ask  # It may hold a client.


_lookups: dict[tuple[str, str], _Lookup] = {}


def _look_up(kind: str, target: str, ask: Callable[[], list[str]]) -> list[str]:
    """An answer that comes too late serves the next Tab."""
    lookup = _lookups.get((kind, target))
    if lookup is None or not lookup.is_alive():
        lookup = _lookups[kind, target] = _Lookup(ask, lookup.names if lookup else [])
    lookup.join(max(lookup.deadline - time.monotonic(), 0))
    return lookup.names


def _names(kind: str, owner: object) -> list[str]:
    if kind == "profile":
        return _look_up(kind, "", lambda: [row[0] for row in _core.list_profiles(_LOOKUP_SECONDS)])
    if kind == "table":
        return _look_up(kind, "", lambda: _core.table_names(_LOOKUP_SECONDS))
    if kind == "topic" and isinstance(owner, StreamClient):
        return _look_up(kind, owner._target, lambda: owner.topics(timeout=_LOOKUP_SECONDS))
    if kind == "topic" and isinstance(owner, _Unopened):
        # Not by `stream`, which would create the profile's bootstrap topics.
        target = owner.target
        return _look_up(kind, target, lambda: _core.Client(target).topics(_LOOKUP_SECONDS))
    return []


def _value(node: ast.expr | None, variables: Mapping[str, object], code: str) -> object:
    """None unless it can be known without running anything, even a property."""
    match node:
        case ast.Constant(value=constant):
            return constant
        case ast.Name(id=name):
            assigned = _value(last_assigned(name, code), variables, "")
            return variables.get(name) if assigned is None else assigned
        case ast.Attribute(value=inner, attr=name):
            owner = _value(inner, variables, code)
            holder = StreamClient if isinstance(owner, _Unopened) else owner
            return inspect.getattr_static(holder, name, None)
        case (
            ast.Call(func=called, args=[given])
            | ast.Call(func=called, args=[], keywords=[ast.keyword(value=given)])
        ):
            function, target = _value(called, variables, code), _value(given, variables, code)
            if (function is stream or function is StreamClient) and isinstance(target, str):
                return _Unopened(target)
    return None


def _candidates(call: ast.Call, variables: Mapping[str, object], code: str) -> list[str]:
    function = _value(call.func, variables, code)
    if not (inspect.isfunction(function) or inspect.isclass(function)):
        return []
    if str(function.__module__).partition(".")[0] != "streammill":
        return []
    try:
        parameters = [name for name in inspect.signature(function).parameters if name != "self"]
        parameter = call.keywords[-1].arg if call.keywords else parameters[len(call.args) - 1]
    except (ValueError, IndexError):
        return []
    if parameter == "name":
        parameter = next((kind for each, kind in _NAMED if each is function), "")
    owner = call.func.value if isinstance(call.func, ast.Attribute) else None
    return _names(parameter or "", _value(owner, variables, code))


def register() -> None:
    """Does nothing outside IPython 8.6 or later, and never imports it."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    api: Any = sys.modules.get("IPython.core.completer")
    if shell is None or not hasattr(api, "context_matcher"):
        return

    def names_matcher(context: Any) -> dict[str, object]:
        lines = context.full_text.split("\n")[: context.cursor_line]
        code = "\n".join([*lines, context.text_until_cursor])
        argument = argument_at_end(code)
        if argument is None:
            return {"completions": []}
        spelled = (
            name.replace("\\", "\\\\").replace(argument.quote, "\\" + argument.quote)
            for name in _candidates(argument.call, shell.user_ns, code)
            if name.isprintable()
        )
        found = [each for each in spelled if each.startswith(argument.typed)]
        return {
            "completions": [api.SimpleCompletion(each, type="name") for each in found],
            "matched_fragment": argument.typed,
            "suppress": True,
        }

    declare = api.context_matcher(identifier="streammill", priority=1)
    matchers = shell.Completer.custom_matchers
    # The package may be imported anew.
    matchers[:] = [m for m in matchers if getattr(m, "matcher_identifier", "") != "streammill"]
    matchers.append(declare(names_matcher))
