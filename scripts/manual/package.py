"""The package's public names, with their signatures as the source spells them."""

import ast
import functools
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import streammill
from manual.markdown import anchor, document, prose, table

_WIDTH = 96
_PROTOCOLS = ("__iter__", "__call__")
_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)


def _syntax(thing: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def _is_ours(thing: Any) -> bool:
    return str(getattr(thing, "__module__", "")).startswith("streammill")


def _code(text: str) -> str:
    return f"```text\n{text}\n```"


def _signature(name: str, function: Any, *, is_method: bool = False) -> str:
    node = _syntax(function)
    if is_method:
        del (node.args.posonlyargs or node.args.args)[0]
    result = f" -> {ast.unparse(node.returns)}" if node.name != "__init__" else ""
    # Lines break only before a parameter.
    parameters = re.split(r"(?<=,) (?=\**\w+:|[*/],)", ast.unparse(node.args).removeprefix("/, "))
    parameters = [each.replace("=", " = ", 1) for each in parameters]
    parameters[-1] += f"){result}"
    lines = [f"{name}({parameters[0]}"]
    for parameter in parameters[1:]:
        if len(lines[-1]) + len(parameter) >= _WIDTH:
            lines.append("   ")
        lines[-1] += f" {parameter}"
    return "\n".join(lines)


def _explanation(name: str, thing: Any) -> Iterator[str]:
    """Render a docstring in NumPy's style, less its examples."""
    if not (text := inspect.getdoc(thing)):
        raise ValueError(f"{name} is public, so give it a docstring.")
    opening, *rest = _HEADING.split(text)
    yield from map(prose, opening.split("\n\n"))
    for heading, body in zip(rest[::2], rest[1::2], strict=True):
        if heading != "Examples":
            yield table((heading, ""), re.findall(r"^(\S.*)((?:\n .*)*)", body, re.MULTILINE))


def _function(name: str, function: Any) -> Iterator[str]:
    yield _code(_signature(name, function))
    yield from _explanation(name, function)


def _fields(node: ast.ClassDef) -> list[str]:
    fields = [ast.unparse(each) for each in node.body if isinstance(each, ast.AnnAssign)]
    return [re.sub(r" = (dataclasses\.)?field\(.*", "", each) for each in fields if each[0] != "_"]


def _class(name: str, kind: type) -> Iterator[str]:
    bases = [base for base in kind.__mro__ if _is_ours(base)]
    nodes = [_syntax(base) for base in bases]
    written = [
        each.name for node in nodes for each in node.body if isinstance(each, ast.FunctionDef)
    ]
    lines = [field for node in reversed(nodes) for field in _fields(node)]
    if "__init__" in written:
        signature = _signature(name, inspect.getattr_static(kind, "__init__"), is_method=True)
        # One that takes the engine's own objects is not for users to call.
        lines += [] if "_core." in signature else [signature]
    yield _code("\n".join(lines)) if lines else ""
    yield from _explanation(name, kind)
    for member in dict.fromkeys(written):
        if member.startswith("_") and member not in _PROTOCOLS:
            continue
        found = inspect.getattr_static(kind, member)
        yield f"#### `{name}.{member}`"
        if isinstance(found, property):
            yield _code(f"{member}: {ast.unparse(_syntax(found.fget).returns)}")
        else:
            yield _code(_signature(member, getattr(kind, member), is_method=True))
        yield from _explanation(f"{name}.{member}", getattr(kind, member))


def _is_error(thing: Any) -> bool:
    return inspect.isclass(thing) and issubclass(thing, Exception)


def _module(module: ModuleType) -> Iterator[str]:
    yield f"## {module.__name__}"
    yield prose(str(module.__doc__).partition("\n\n")[0])
    members = {name: getattr(module, name) for name in module.__all__}
    aliases = []
    sections: dict[str, list[str]] = {}
    for name, thing in sorted(members.items(), key=lambda each: inspect.isclass(each[1])):
        if inspect.ismodule(thing) or _is_error(thing):
            continue
        if not _is_ours(thing) or thing.__name__ != name:
            origin = "streammill" if _is_ours(thing) else thing.__module__
            aliases.append((name, f"`{origin}.{thing.__name__}`"))
        elif module is streammill or getattr(streammill, name, None) is not thing:
            sections[name] = list((_class if inspect.isclass(thing) else _function)(name, thing))
    # Anchors ignore letter case, so `table` and `Table` need different headings.
    titles = {
        name: f"{'class ' if inspect.isclass(members[name]) else ''}{module.__name__}.{name}"
        for name in sections
    }
    yield " · ".join(f"[{name}](#{anchor(title)})" for name, title in titles.items())
    for name, parts in sections.items():
        yield f"### `{titles[name]}`"
        yield from parts
    if aliases:
        yield "### Other spellings"
        yield table(("Name", "Stands for"), aliases)
    for thing in filter(inspect.ismodule, members.values()):
        yield from _module(thing)


def _errors() -> Iterator[str]:
    yield "## Errors and warnings"
    rows = []
    for error in filter(_is_error, (getattr(streammill, name) for name in streammill.__all__)):
        bases = ", ".join(base.__name__ for base in error.__bases__)
        summary, *more = _explanation(error.__name__, error)
        attributes = re.findall(r"^\| (`.*?`) \| (.*) \|$", "\n".join(more), re.MULTILINE)
        notes = [each for each in more if not each.startswith("|")]
        text = " ".join([summary, *notes, *(f"{term}: {meaning}" for term, meaning in attributes)])
        rows.append((f"{error.__name__}({bases})", text.replace("\\", "")))
    yield table(("Class", "When"), rows)


@functools.cache
def _private_types() -> dict[str, str]:
    """The aliases and typed dicts that a signature may name, each with its definition."""
    types = {}
    for file in sorted(Path(streammill.__file__).parent.glob("_*.py")):
        for node in ast.parse(file.read_text()).body:
            match node:
                case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
                    types[name] = f"{name} = {ast.unparse(node).partition(' = ')[2]}"
                case ast.ClassDef(name, bases=[ast.Name("TypedDict" | "Selection")]):
                    types[name] = "\n    ".join([f"{name}:", *_fields(node)])
    return {name: text for name, text in types.items() if re.fullmatch(r"[A-Z]+[a-z]\w*", name)}


def _types(parts: list[str]) -> Iterator[str]:
    known = _private_types()
    used = "".join(part for part in parts if part.startswith("```"))
    shown: dict[str, str] = {}
    while names := set(re.findall(r"\w+", used)) & known.keys() - {*shown, *streammill.__all__}:
        shown |= {name: known[name] for name in names}
        used = " ".join(shown.values())
    yield "## Types in signatures"
    yield _code("\n".join(text for _, text in sorted(shown.items())))


def page() -> str:
    opening = [
        "# Python reference",
        "Every public name. `help()` gives the same, with examples.",
        "Begin with [reading](reading.md), [live SQL](live-sql.md) and [landing](landing.md).",
    ]
    parts = list(_module(streammill))
    return document([*opening, *parts, *_errors(), *_types(parts)])
