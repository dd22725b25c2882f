"""The command line of scripts/lint."""

import argparse
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from linting import layers
from linting.tidy import Tidy

ROOT = Path(os.environ["STREAMMILL_ROOT"])


def _project_files(paths: Sequence[Path]) -> list[Path]:
    """Return the files in or under `paths` that git tracks or would track, from the root."""
    listing = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths],
        text=True,
    )
    return sorted({Path(name) for name in listing.split("\0") if Path(name).is_file()})


def _is_shell(file: Path) -> bool:
    if file.suffix:
        return file.suffix == ".sh"
    return file.read_bytes().partition(b"\n")[0].endswith((b"/sh", b"bash"))


def _run(command: str, files: Sequence[Path]) -> bool:
    return not files or subprocess.run([*command.split(), *files], check=False).returncode == 0


def _npm(words: str, *, wanted: bool) -> bool:
    command = ["scripts/web", "npm", "--silent", *words.split()]
    return not wanted or subprocess.run(command, check=False).returncode == 0


def _checks(files: Sequence[Path], *, fix: bool, quick: bool) -> Iterator[tuple[str, bool]]:
    """Run each check, the quick ones first, and yield its name and whether it passed."""
    cpp = [file for file in files if file.suffix in {".cpp", ".h"}]
    python = [file for file in files if file.suffix in {".py", ".pyi"}]
    # Its tools check all of web/ at once. The API's types come from the server's source.
    web = any(file.parts[0] == "web" for file in files)
    if fix:
        _npm("run format", wanted=web)
        _run("clang-format -i", cpp)
        _run("ruff check --fix-only --quiet", python)
        _run("ruff format --quiet", python)

    yield "clang-format", _run("clang-format --dry-run --Werror", cpp)
    yield "ruff check", _run("ruff check --quiet", python)
    yield "ruff format", _run("ruff format --diff --quiet", python)
    yield "shellcheck", _run("shellcheck --external-sources", list(filter(_is_shell, files)))
    problems = list(layers.violations(Path("src"), cpp))
    print(*(f"{problem}\n" for problem in problems), sep="", end="", flush=True)
    yield "folder order", not problems
    if web:
        # They would tie every checkout to one machine's registry.
        lock = Path("web/package-lock.json").read_text(encoding="utf-8")
        yield "URLs in package-lock.json, which --fix removes", "://" not in lock
    if quick:
        yield "prettier", _npm("exec --no -- prettier --check --log-level warn .", wanted=web)
        return
    yield "mypy", _run("mypy --no-error-summary", [f for f in python if f.parts[0] != "tests"])
    if web:
        typed = subprocess.run(["scripts/web", "types"], check=False).returncode == 0
        yield "prettier, tsc or ESLint", typed and _npm("run lint", wanted=web)
    if cpp:
        subprocess.run(["scripts/build", "build.ninja"], stdout=subprocess.DEVNULL, check=True)
        tidy = Tidy(ROOT, Path(os.environ["STREAMMILL_CACHE"], "clang-tidy"))
        yield "clang-tidy", tidy.check(ROOT / file for file in cpp)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/lint", description="Checks the source.")
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders; all by default")
    parser.add_argument("--fix", action="store_true", help="format, and apply ruff's fixes, first")
    parser.add_argument(
        "--quick", action="store_true", help="leave out types, ESLint and clang-tidy"
    )
    arguments = parser.parse_args()
    paths = [path.resolve() for path in arguments.paths]
    os.chdir(ROOT)
    for path in paths:
        if not (path.is_relative_to(ROOT) and _project_files([path])):
            parser.error(f"{path} is no file or folder of this checkout")

    results = _checks(_project_files(paths), fix=arguments.fix, quick=arguments.quick)
    failed = [name for name, passed in results if not passed]
    print(f"lint failed: {', '.join(failed)}" if failed else "lint passed")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
