"""Waiting for a watch, in Python or as a command, to show what it should."""

import contextlib
import json
import time
from pathlib import Path

from support.shell import start


def first(ticks, condition, seconds=60):
    deadline = time.monotonic() + seconds
    for tick in ticks:
        if condition(tick):
            return tick
        assert time.monotonic() < deadline, f"gave up, with {tick}"
    raise AssertionError("the watch ended")


def await_rows(watch, rows):
    """The first tick that has these rows. The watch gives Arrow frames."""
    return first(watch, lambda tick: tick.rows.to_pylist() == rows)


@contextlib.contextmanager
def watching(*words, **options):
    """The running command, whose `ticks` are its lines."""
    with start("watch", *words, **options) as process:
        process.ticks = map(json.loads, process.stdout)
        try:
            yield process
        finally:
            process.kill()


def children_of(pid):
    found = []
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found += map(int, (thread / "children").read_text().split())
    return found
