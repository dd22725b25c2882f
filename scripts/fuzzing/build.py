"""Builds a fuzz target: the sources that it names with sanitizers, and the rest from the engine."""

import fcntl
import hashlib
import os
import platform
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

OUTPUT = Path("build/fuzz")

_ENGINE = Path("build/python/streammill/lib")
_ENVIRONMENT = Path(os.environ["STREAMMILL_ENV"])
_TRIPLE = f"{platform.machine()}-conda-linux-gnu"
_CLANG = (
    *("clang", "--driver-mode=g++", f"--target={_TRIPLE}"),
    f"--sysroot={_ENVIRONMENT / _TRIPLE}/sysroot",
    *("-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"),
)
_COMPILE = (
    *(*_CLANG, "-std=c++20", "-O1", "-gline-tables-only", "-D_GLIBCXX_ASSERTIONS"),
    *("-isystem", f"{_ENVIRONMENT}/include", "-fpch-instantiate-templates"),
    *("-Xclang", "-fno-pch-timestamp"),
)


def _named(label: str, target: Path) -> list[str]:
    lines = re.findall(rf"^// {label}: (.+)", target.read_text(), re.MULTILINE)
    return [word for line in lines for word in line.split()]


def _instrumented(target: Path) -> list[Path]:
    found: set[Path] = set()
    for pattern in _named("Instruments", target):
        if not (matches := set(Path("src").glob(f"{pattern}.cpp"))):
            raise SystemExit(f"{target} names src/{pattern}.cpp, which is not there. Correct it.")
        found |= matches
    return [target, *sorted(found)]


def _precompiled() -> Path:
    """Return the engine's common headers, compiled once and kept where the engine keeps its own."""
    listing = Path("cmake/precompiled.cmake").read_text().partition("set(common_headers")[2]
    text = "".join(f"#include <{name}>\n" for name in listing.partition(")")[0].split())
    key = hashlib.sha256(f"{_COMPILE} {text}".encode()).hexdigest()[:32]
    compiled = _ENVIRONMENT / "precompiled" / f"{key}.pch"
    with compiled.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not compiled.exists():
            header = compiled.with_suffix(".h")
            header.write_text(text)
            subprocess.run([*_COMPILE, "-xc++-header", "-c", header, "-o", compiled], check=True)
    return compiled


def _compile(headers: Path, source: Path) -> Path:
    compiled = OUTPUT / "objects" / source.with_suffix(".o")
    compiled.parent.mkdir(parents=True, exist_ok=True)
    # Without a dependency file, ccache would preprocess each source that it has not seen.
    options: list[str | Path] = ["-include-pch", headers, "-Isrc", "-MD", "-o", compiled]
    subprocess.run(["ccache", *_COMPILE, *options, "-c", source], check=True)
    return compiled


@cache
def _build_engine() -> None:
    subprocess.run(["scripts/build", "engine"], check=True)


def build(target: Path) -> Path:
    """Return the program. ccache makes this quick for the sources that have not changed."""
    OUTPUT.mkdir(parents=True, exist_ok=True)
    program = OUTPUT / target.stem
    jobs = int(os.environ.get("JOBS") or len(os.sched_getaffinity(0)))
    with (OUTPUT / "lock").open("w") as lock, ThreadPoolExecutor(jobs) as pool:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Targets share objects.
        _build_engine()
        objects = list(pool.map(partial(_compile, _precompiled()), _instrumented(target)))
        options = ["-fuse-ld=mold", "-lstreammill", "-larrow"]
        options += [f"-l{name}" for name in _named("Links", target)]
        for folder in (_ENGINE.resolve(), _ENVIRONMENT / "lib"):
            options += [f"-L{folder}", f"-Wl,-rpath,{folder}"]
        subprocess.run([*_CLANG, *objects, *options, "-o", program], check=True)
    return program
