"""Locks between processes. The system releases them when the holder dies."""

import contextlib
import fcntl
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def locked(path: Path, mode: int = fcntl.LOCK_EX) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        fcntl.flock(file, mode)
        try:
            yield
        finally:
            # Closing is not enough while a forked child shares the descriptor.
            fcntl.flock(file, fcntl.LOCK_UN)
