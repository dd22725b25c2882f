"""What a process holds, and whether that stays flat."""

import contextlib
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from support.watching import children_of


class Usage(NamedTuple):
    mebibytes: float
    files: float
    threads: float


def measure(pid: int) -> Usage:
    """Return the resident memory, open files and threads of a process and its descendants."""
    parts = [Usage(0, 0, 0)]
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        folder = Path(f"/proc/{pid}")
        lines = (folder / "status").read_text().splitlines()
        status = {words[0]: words[1] for words in map(str.split, lines) if len(words) > 1}
        files = 0
        # A sandbox's child hides its files from all but the machine's root.
        with contextlib.suppress(PermissionError):
            files = len(list((folder / "fd").iterdir()))
        parts.append(Usage(int(status.get("VmRSS:", 0)) / 1024, files, int(status["Threads:"])))
        parts += map(measure, children_of(pid))
    return Usage(*map(sum, zip(*parts, strict=True)))


def early_and_late(samples: Sequence[Usage]) -> tuple[Usage, Usage]:
    """Return the medians of the second quarter and of the last. The first is for warming up."""

    def median(part: Sequence[Usage]) -> Usage:
        return Usage(*map(statistics.median, zip(*part, strict=True)))

    quarter = len(samples) // 4
    return median(samples[quarter : 2 * quarter]), median(samples[-quarter:])


def grown(early: Usage, late: Usage) -> list[str]:
    """Name the figures that rose by more than an allocator's slack, or two pooled connections."""
    most = Usage(early.mebibytes * 1.1 + 8, early.files + 10, early.threads + 6)
    names = ("memory", "open files", "threads")
    return [name for name, now, limit in zip(names, late, most, strict=True) if now > limit]
