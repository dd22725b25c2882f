"""Checks that each folder of src/ includes only the folders before it."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

# Folders that share a line never use each other.
LAYERS = (
    {"base"},
    {"net"},
    {"schema"},
    {"avro"},
    {"message"},
    {"config"},
    {"broker"},
    {"codec"},
    {"sql"},
    {"lake"},
    {"read", "watch", "land"},
    {"engine"},
    {"jobs", "assistant"},
    {"server", "doctor", "backup"},
    {"cli"},
)
_RANK = {folder: rank for rank, folders in enumerate(LAYERS) for folder in folders}
_INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')


def violations(source_root: Path, files: Iterable[Path]) -> Iterator[str]:
    """Yield a `file:line: problem` for each bad include in those files under `source_root`."""
    for file in files:
        if not file.is_relative_to(source_root):
            continue
        folder = file.relative_to(source_root).parts[0]
        if folder not in _RANK:
            yield f"{file}:1: {folder} has no place in LAYERS of scripts/linting/layers.py"
            continue
        for number, line in enumerate(file.read_text().splitlines(), start=1):
            if not (include := _INCLUDE.match(line)):
                continue
            is_ours = include[1] == '"' or (source_root / include[2]).exists()
            if is_ours and (problem := _problem(folder, include[2].split("/"))):
                yield f"{file}:{number}: {problem}"


def _problem(folder: str, header: list[str]) -> str | None:
    used = header[0]
    if used not in _RANK or ".." in header:
        return 'name the header by its path from src/, such as "base/text.h"'
    if _RANK[used] > _RANK[folder]:
        return f"{folder}/ may not use {used}/, which comes after it"
    if _RANK[used] == _RANK[folder] and used != folder:
        return f"{folder}/ and {used}/ may not use each other"
    return None
