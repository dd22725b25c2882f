"""Reads and edits ELF files."""

import re
import subprocess
from pathlib import Path


def needed_libraries(file: Path) -> list[str]:
    return subprocess.check_output(["patchelf", "--print-needed", file], text=True).split()


def needed_versions(file: Path, family: str) -> set[tuple[int, ...]]:
    """Return the symbol versions that `file` needs of `family`: (2, 28) for GLIBC_2.28."""
    report = subprocess.check_output(["readelf", "--wide", "--version-info", file], text=True)
    versions = re.findall(rf"Name: {family}_([\d.]+)\s+Flags", report)
    return {tuple(map(int, version.split("."))) for version in versions}


def exported_symbols(file: Path) -> list[str]:
    command = ["nm", "--dynamic", "--defined-only", "--just-symbols", "--without-symbol-versions"]
    return subprocess.check_output([*command, str(file)], text=True).split()


def rename_symbols(file: Path, table: Path) -> None:
    """Rename what `file` exports and imports by the `OLD NEW` lines of `table`."""
    subprocess.run(["patchelf", "--rename-dynamic-symbols", table, file], check=True)


def relink(file: Path, *, renames: dict[str, str], search_path: str, soname: str | None) -> None:
    """Have `file` load the libraries of `renames` by their new names, from `search_path`."""
    # An RPATH, unlike a RUNPATH, takes precedence over the user's LD_LIBRARY_PATH.
    edits = ["--force-rpath", "--set-rpath", search_path]
    for old, new in renames.items():
        edits += ["--replace-needed", old, new]
    if soname:
        edits += ["--set-soname", soname]
    subprocess.run(["patchelf", *edits, file], check=True)
