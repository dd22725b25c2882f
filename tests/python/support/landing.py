"""`streammill land` as a process that a test watches, signals and kills."""

import contextlib
import json
import signal
import threading

import pytest

import streammill as sm
from support.shell import start, streammill
from support.topics import wait_until

TABLE = "bronze.t"


def land(url, topic, *options, table=TABLE, expect=0):
    """One scheduled run. The finished process has its `status` if it succeeded."""
    done = streammill(
        "land", url, topic, table, "--until", "end", "--output", "ndjson", *options, expect=expect
    )
    done.status = json.loads(done.out) if expect == 0 else None
    return done


def column(name="n", table=TABLE):
    """Sorted, and empty while there is no table."""
    try:
        return sorted(sm.table(table).read(name, frame="arrow")[name].to_pylist())
    except sm.TableNotFoundError:
        return []


def counted(numbers):
    return [{"n": n} for n in numbers]


def await_numbers(numbers, table=TABLE):
    wait_until(lambda: len(column("n", table)) >= len(numbers), f"{len(numbers)} rows have landed")
    assert column("n", table) == list(numbers)


class Worker:
    """Runs until it is stopped. `err` is what it has said so far."""

    def __init__(self, url, topic, *options, table=TABLE, rollover="0.1"):
        self.process = start("land", url, topic, table, "--rollover-seconds", rollover, *options)
        self.err = ""
        self._listener = threading.Thread(target=self._listen)
        self._listener.start()

    def _listen(self):
        for line in self.process.stderr:
            self.err += line.decode()

    def says(self, words):
        wait_until(lambda: words in self.err or not self._listener.is_alive(), f"it says {words!r}")
        assert words in self.err

    def wait(self):
        code = self.process.wait(60)
        self._listener.join()
        with self.process:
            self.out = self.process.stdout.read().decode()
        return code

    def stop(self):
        self.process.terminate()
        assert self.wait() == 0, self.err

    def kill(self):
        """Fails if it had ended by itself."""
        self.process.kill()
        assert self.wait() == -signal.SIGKILL, self.err

    def close(self):
        if not self.process.stdout.closed:
            self.process.kill()
            self.wait()


@pytest.fixture
def start_landing():
    """Starts a `Worker`, and kills it at the end if the test has not."""
    with contextlib.ExitStack() as stack:
        yield lambda *words, **keywords: stack.enter_context(
            contextlib.closing(Worker(*words, **keywords))
        )
