"""Builds a fuzz target with clang, from only the sources that it needs."""

import os
import platform
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

OUTPUT = Path("build/fuzz")

_INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)
_ALSO = re.compile(r"^// Also builds: (.+)", re.MULTILINE)
_LINKS = re.compile(r"^// Links: (.+)", re.MULTILINE)


def _named(pattern: re.Pattern[str], file: Path) -> list[str]:
    return [word for line in pattern.findall(file.read_text()) for word in line.split()]


def sources(target: Path) -> list[Path]:
    """Return `target` and the source beside each header that it reaches, however indirectly."""
    reached: set[Path] = set()
    pending = [target, *(Path("src", name) for name in _named(_ALSO, target))]
    while pending:
        if (file := pending.pop()) in reached:
            continue
        reached.add(file)
        for name in _named(_INCLUDE, file):
            for header in (Path("src", name), target.parent / name):
                pending += filter(Path.exists, [header, header.with_suffix(".cpp")])
    return sorted(file for file in reached if file.suffix == ".cpp")


def _clang(*arguments: str | Path) -> None:
    environment = os.environ["STREAMMILL_ENV"]
    triple = f"{platform.machine()}-conda-linux-gnu"
    toolchain = [f"--target={triple}", f"--sysroot={environment}/{triple}/sysroot"]
    sanitizers = ["-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
    subprocess.run(
        ["ccache", "clang", "--driver-mode=g++", *toolchain, *sanitizers, *arguments], check=True
    )


def _compile(source: Path) -> Path:
    compiled = OUTPUT / "objects" / source.with_suffix(".o")
    compiled.parent.mkdir(parents=True, exist_ok=True)
    _clang(
        *("-std=c++20", "-O1", "-gline-tables-only", "-D_GLIBCXX_ASSERTIONS"),
        *("-Isrc", "-isystem", f"{os.environ['STREAMMILL_ENV']}/include"),
        *("-c", source, "-o", compiled),
    )
    return compiled


def build(target: Path) -> Path:
    """Return the program. ccache makes this quick for the sources that have not changed."""
    with ThreadPoolExecutor(int(os.environ.get("JOBS") or len(os.sched_getaffinity(0)))) as pool:
        objects = list(pool.map(_compile, sources(target)))
    program = OUTPUT / target.stem
    folder = f"{os.environ['STREAMMILL_ENV']}/lib"
    libraries = [f"-l{name}" for name in _named(_LINKS, target)]
    _clang(
        *objects, "-fuse-ld=mold", f"-L{folder}", f"-Wl,-rpath,{folder}", *libraries, "-o", program
    )
    return program
