"""Reads and edits 64-bit little-endian ELF files."""

import re
import struct
import subprocess
from pathlib import Path

_DYNAMIC_SYMBOLS = 11  # SHT_DYNSYM
_WEAK, _UNIQUE = 2, 10  # STB_WEAK, STB_GNU_UNIQUE


def needed_libraries(file: Path) -> list[str]:
    return subprocess.check_output(["patchelf", "--print-needed", file], text=True).split()


def needed_versions(file: Path, family: str) -> set[tuple[int, ...]]:
    """Return the symbol versions that `file` needs of `family`: (2, 28) for GLIBC_2.28."""
    report = subprocess.check_output(["readelf", "--wide", "--version-info", file], text=True)
    versions = re.findall(rf"Name: {family}_([\d.]+)\s+Flags", report)
    return {tuple(map(int, version.split("."))) for version in versions}


def weaken_unique_symbols(image: bytearray) -> None:
    """Make each STB_GNU_UNIQUE symbol weak.

    The loader keeps one definition of such a symbol for the whole process, whatever the library's
    name or scope. Our Arrow and libstdc++ would share statics with pyarrow's, of another version.
    """
    (sections,) = struct.unpack_from("<Q", image, 0x28)
    header_size, count = struct.unpack_from("<HH", image, 0x3A)
    for header in range(sections, sections + count * header_size, header_size):
        kind, start, size, entry_size = struct.unpack_from("<4xI16xQQ16xQ", image, header)
        if kind == _DYNAMIC_SYMBOLS:
            for info in range(start + 4, start + size, entry_size):
                if image[info] >> 4 == _UNIQUE:
                    image[info] = _WEAK << 4 | image[info] & 0xF


def relink(file: Path, *, renames: dict[str, str], search_path: str, soname: str | None) -> None:
    """Have `file` load the libraries of `renames` by their new names, from `search_path`."""
    # An RPATH, unlike a RUNPATH, takes precedence over the user's LD_LIBRARY_PATH.
    edits = ["--force-rpath", "--set-rpath", search_path]
    for old, new in renames.items():
        edits += ["--replace-needed", old, new]
    if soname:
        edits += ["--set-soname", soname]
    subprocess.run(["patchelf", *edits, file], check=True)
