"""A user's file of pipelines: what it defines, and which files it needs."""

import ast
import dataclasses
import os
import re
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from streammill import connectors
from streammill._datasets import PIPELINE
from streammill._pipeline import Pipeline, is_loading
from streammill._publishers import Publisher
from streammill.errors import ArgumentError


def load_pipelines(file: Path) -> list[Pipeline]:
    """Import it as `python FILE` would, but not as __main__. Each is named as the file names it."""
    try:
        code = file.read_bytes()
    except OSError as error:
        raise ArgumentError(f"cannot read {file} ({error.strerror}). Check the path.") from None
    is_free = file.stem.isidentifier() and file.stem not in sys.modules
    module = ModuleType(file.stem if is_free else "__pipelines__")
    module.__file__ = str(file)
    # A dataset's declaration needs no imports.
    for name in ("dataset", "datetime", "Field", "field"):
        setattr(module, name, getattr(connectors, name))
    sys.modules[module.__name__] = module
    sys.path[: 0 if sys.flags.safe_path else 1] = [str(file.parent)]
    sys.argv = [str(file)]
    loading = is_loading.set(True)
    try:
        exec(compile(code, file, "exec", dont_inherit=True), vars(module))
    finally:
        is_loading.reset(loading)

    found: dict[int, Pipeline] = {}
    for name, value in vars(module).items():
        pipeline = _pipeline_of(value)
        if pipeline is not None and (id(value) not in found or name == pipeline.name):
            found[id(value)] = dataclasses.replace(pipeline, name=name)
    if not found:
        raise ArgumentError(
            f"{file} defines no pipeline. Give it a function under @stream_publisher, or a class "
            "under @source and @dataset."
        )
    return list(found.values())


def _pipeline_of(value: object) -> Pipeline | None:
    if isinstance(value, Publisher):
        return value._pipeline
    return vars(value).get(PIPELINE) if isinstance(value, type) else None


class LocalFiles:
    """Notes what a file reads under its own folder, from when this is made."""

    def __init__(self, file: Path) -> None:
        self._file, self._folder = file, file.parent
        self._opened: list[Path] = []
        sys.addaudithook(self._note)

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        is_read = event == "open" and arguments[2] & os.O_ACCMODE == os.O_RDONLY
        if is_read and not isinstance(arguments[0], int):
            self._opened.append(Path(os.fsdecode(arguments[0])).absolute())

    def needed_by(self, pipelines: list[Pipeline]) -> list[Path]:
        """The file itself comes first."""
        modules = [vars(each).get("__file__") for each in list(sys.modules.values()) if each]
        schemas = [
            each.options.get(name) for each in pipelines for name in ("schema", "key_schema")
        ]
        waiting = [*self._opened, *(Path(each) for each in modules if isinstance(each, str))]
        waiting += [each for each in schemas if isinstance(each, Path)]
        found = {self._file}
        waiting += self._named_in(self._file)
        while waiting:
            path = Path(os.path.normpath(waiting.pop().absolute()))
            if path not in found and self._is_own(path):
                found.add(path)
                waiting += self._named_in(path)
        return [self._file, *sorted(found - {self._file})]

    def _is_own(self, path: Path) -> bool:
        if not path.is_relative_to(self._folder) or not path.is_file():
            return False
        libraries = (Path(__file__).parent, Path(sysconfig.get_path("stdlib")))
        # Hidden files are where secrets are kept.
        return not any(map(path.is_relative_to, libraries)) and not any(
            part.startswith(".") or part in {"__pycache__", "site-packages", "dist-packages"}
            for part in path.relative_to(self._folder).parts
        )

    def _named_in(self, path: Path) -> Iterator[Path]:
        """What it may import, even in a function that has not run yet."""
        if path.suffix == ".proto":
            for name in re.findall(r'import\s+(?:\w+\s+)?"(.+?)"', path.read_text(errors="ignore")):
                yield from (folder / name for folder in path.parents)
        elif path.suffix == ".py":
            for folder, dotted in self._imports(path):
                stem = folder
                for part in dotted.split("."):
                    stem /= part
                    yield from (Path(f"{stem}.py"), stem / "__init__.py")

    def _imports(self, path: Path) -> Iterator[tuple[Path, str]]:
        try:
            tree = ast.parse(path.read_bytes())
        except (SyntaxError, ValueError):  # Whatever imports it will say so.
            return
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from ((self._folder, each.name) for each in node.names)
            elif isinstance(node, ast.ImportFrom):
                folder = path.joinpath(*[".."] * node.level) if node.level else self._folder
                yield from ((folder, f"{node.module or ''}.{each.name}") for each in node.names)
