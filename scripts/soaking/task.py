"""What goes on in the background of a soak."""

import abc
import subprocess
import threading
from collections import Counter

#: Anything slower has hung. It is far above streammill's own waits, for a machine that is busy.
PATIENCE_SECONDS = 180


class SoakError(Exception):
    """A promise was broken, or the soak cannot go on."""


class Task(abc.ABC):
    """Repeats a step on a thread, until it is stopped or the step raises."""

    name: str
    pause_seconds = 1.0

    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._repeat, daemon=True)
        self._failure: Exception | None = None

    @abc.abstractmethod
    def step(self) -> None: ...

    def start(self) -> None:
        self._thread.start()

    def check(self) -> None:
        """Raise what a step has raised."""
        if self._failure:
            raise SoakError(f"{self.name}: {self._failure}") from self._failure

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        self.check()

    def close(self) -> None:
        """Let go of everything, without waiting for a step."""
        self._stopping.set()

    def _repeat(self) -> None:
        try:
            while not self._stopping.wait(self.pause_seconds):
                self.step()
        except Exception as failure:
            self._failure = failure


class Verb(Task):
    """A long-lived streammill process, and the steps that use and judge it."""

    process: subprocess.Popen[bytes]

    def __init__(self) -> None:
        super().__init__()
        #: How often each thing that is allowed has happened.
        self.outcomes: Counter[str] = Counter()

    @abc.abstractmethod
    def has_reached(self, n: int) -> bool:
        """Return whether it has dealt with that message or a later one."""

    def check(self) -> None:
        if (code := self.process.poll()) is not None:
            raise SoakError(f"{self.name}: its process ended with code {code}")
        super().check()

    def finish(self) -> None:
        """Stop the steps and then the process, which must end cleanly."""
        self.stop()
        self.process.terminate()
        try:
            code = self.process.wait(PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            raise SoakError(f"{self.name}: it hung after SIGTERM") from None
        if code != 0:
            raise SoakError(f"{self.name}: SIGTERM ended it with code {code}")

    def close(self) -> None:
        super().close()
        self.process.kill()
        self.process.wait()
