"""Runs clang-tidy in parallel, skipping what has passed with the same inputs in any checkout."""

import hashlib
import json
import os
import subprocess
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Unit:
    """A file to run clang-tidy on. Without a command, clang-tidy borrows a neighbour's."""

    source: Path
    command: str | None = None
    inputs: frozenset[Path] = frozenset()


class Tidy:
    """For the checkout at `root`, whose build/ is configured. `passed` holds the cache."""

    def __init__(self, root: Path, passed: Path) -> None:
        self._root = root
        self._build = root / "build"
        self._passed = passed
        self._version = subprocess.check_output(["clang-tidy", "--version"], text=True)
        self._digests: dict[tuple[Path, int], str] = {}
        self._jobs = int(os.environ.get("JOBS") or len(os.sched_getaffinity(0)))

    def check(self, files: Iterable[Path]) -> bool:
        """Print the findings in `files`, which are absolute, and return whether there are none."""
        units = self._covering(files)
        stale = [unit for unit in units if not ((mark := self._mark(unit)) and mark.exists())]
        print(f"clang-tidy: {len(stale)} to check, {len(units) - len(stale)} cached", flush=True)
        self._passed.mkdir(parents=True, exist_ok=True)
        pool = ThreadPoolExecutor(self._jobs)
        try:
            return all(list(pool.map(self._run, stale)))
        finally:
            pool.shutdown(cancel_futures=True)

    def _covering(self, files: Iterable[Path]) -> list[Unit]:
        """Return each source's unit, and for a header one unit that includes it."""
        files = set(files)
        known = self._units(files | {file.with_suffix(".cpp") for file in files})
        # Scanning every source takes many seconds, so it is for headers that these do not reach.
        if files.difference(*(unit.inputs for unit in known)):
            known = self._units()
        chosen: list[Unit] = []
        for file in sorted(files, key=lambda file: (file.suffix == ".h", file)):
            if not any(file in unit.inputs for unit in chosen):
                users = [unit for unit in known if file in unit.inputs] or [Unit(file)]
                chosen.append(min(users, key=lambda u: (u.source.stem != file.stem, u.source)))
        return chosen

    def _units(self, sources: set[Path] | None = None) -> list[Unit]:
        entries = json.loads((self._build / "compile_commands.json").read_text())
        entries = [each for each in entries if sources is None or Path(each["file"]) in sources]
        if not entries:
            return []
        commands = {entry["file"]: entry["command"] for entry in entries}
        with tempfile.NamedTemporaryFile("w", suffix=".json") as database:
            json.dump(entries, database)
            database.flush()
            options = ["-format=experimental-full", f"-compilation-database={database.name}"]
            # A source that does not preprocess is left out here, and clang-tidy then says why.
            scan = subprocess.run(["clang-scan-deps", *options], capture_output=True, check=False)
        return [
            Unit(
                Path(job["input-file"]),
                commands[job["input-file"]],
                frozenset(Path(os.path.normpath(path)) for path in job["file-deps"]),
            )
            for unit in json.loads(scan.stdout)["translation-units"]
            for job in unit["commands"]
        ]

    def _run(self, unit: Unit) -> bool:
        mark = self._mark(unit)
        tidy = subprocess.run(
            ["clang-tidy", "--quiet", "-p", self._build, unit.source],
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if tidy.returncode != 0:
            print(tidy.stdout or tidy.stderr, end="", flush=True)
        elif mark and mark == self._mark(unit):  # Else a file was edited meanwhile.
            mark.touch()
        return tidy.returncode == 0

    def _mark(self, unit: Unit) -> Path | None:
        """Return the file whose presence says that `unit`, as it is now, has passed."""
        if unit.command is None:
            return None
        configs = [folder / ".clang-tidy" for folder in unit.source.parents]
        inputs = [*unit.inputs, *filter(Path.exists, configs)]
        lines = [self._portable(f"{path} {self._digest(path)}") for path in inputs]
        key = "\n".join([self._version, self._portable(unit.command), *sorted(lines)])
        return self._passed / hashlib.sha256(key.encode()).hexdigest()

    def _portable(self, text: str) -> str:
        return text.replace(os.environ["STREAMMILL_ENV"], "ENV").replace(str(self._root), "ROOT")

    def _digest(self, path: Path) -> str:
        version = (path, path.stat().st_mtime_ns)
        if version not in self._digests:
            self._digests[version] = hashlib.sha256(path.read_bytes()).hexdigest()
        return self._digests[version]
