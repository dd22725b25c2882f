"""A background process that outlives its starter and can be found again from a file."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path


def _identity(pid: int) -> str | None:
    """Return what tells a live process from any other that had or will have its pid."""
    try:
        stat = Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return None
    fields = stat.rpartition(")")[2].split()
    state, threads, started = fields[0], int(fields[17]), fields[19]
    # The first thread can be a zombie while the others still hold the ports.
    if state in "ZX" and threads <= 1:
        return None
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{pid} {started} {boot}"


class Process:
    """The process, if any, that `record` names. A stale or damaged record names none."""

    def __init__(self, record: Path) -> None:
        self._record = record

    @property
    def pid(self) -> int | None:
        try:
            recorded = self._record.read_text()
            pid = int(recorded.partition(" ")[0])
        except (FileNotFoundError, ValueError):
            return None
        return pid if _identity(pid) == recorded else None

    def start(self, command: list[str], log: Path) -> None:
        with log.open("wb") as output:
            # The shell exits at once, so the process is no child that we would have to reap.
            pid = subprocess.check_output(
                ["sh", "-c", '"$@" >&2 & echo $!', "sh", *command],
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stderr=output,
                start_new_session=True,
            )
        self._record.write_text(_identity(int(pid)) or "")

    def send(self, number: signal.Signals) -> None:
        if (pid := self.pid) is not None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def wait(self, seconds: float) -> bool:
        """Return whether the process has ended within `seconds`."""
        deadline = time.monotonic() + seconds
        while self.pid is not None and time.monotonic() < deadline:
            time.sleep(0.02)
        return self.pid is None
