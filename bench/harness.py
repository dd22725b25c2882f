"""Runs contestants in turn, each time in a new process, and compares them round by round."""

import contextlib
import multiprocessing
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from unittest import mock

Result = TypeVar("Result")
ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Run:
    """What a contestant reports. All in one race must give the same `answer`."""

    seconds: float
    answer: Any
    peak_bytes: int = 0
    cpu_seconds: float = 0


@dataclass(frozen=True)
class Settings:
    messages: int
    rounds: int
    seconds: float


def peak_memory(process: int | str = "self") -> int:
    """The greatest resident size so far, or 0 for a process that has just ended."""
    found = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) * 1024 if found else 0


def process_tree(process: int | str = "self") -> list[int | str]:
    """A process and its living descendants."""
    found = [process]
    for thread in Path(f"/proc/{process}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # One has just ended.
            for child in (thread / "children").read_text().split():
                found += process_tree(child)
    return found


def peak_memory_of_tree(process: int | str = "self") -> int:
    """The sum of the peaks of a process and its living descendants."""
    total = 0
    for each in process_tree(process):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            total += peak_memory(each)
    return total


def timed_command(command: list[str], answer: Callable[[], object]) -> Run:
    """Time a program from its start to its end."""
    peak = 0
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as program:
        # getrusage would count the memory of this process, which it was forked from.
        while program.poll() is None:
            peak = max(peak, peak_memory_of_tree(program.pid))
            time.sleep(0.02)
    seconds = time.perf_counter() - started
    if program.returncode:
        raise SystemExit(f"{command[0]} exited with {program.returncode}")
    return Run(seconds, answer(), peak)


@contextlib.contextmanager
def temporary_home() -> Iterator[Path]:
    """An empty STREAMMILL_HOME, and so an empty lake, for this process and its children."""
    with (
        tempfile.TemporaryDirectory(prefix="streammill-bench-") as home,
        mock.patch.dict(os.environ, STREAMMILL_HOME=home),
    ):
        yield Path(home)


def build(target: str) -> Path:
    """Build one of the benchmarks' own programs."""
    subprocess.run([ROOT / "scripts/build", target], check=True, stdout=subprocess.DEVNULL)
    return ROOT / "build" / target


def timed(work: Callable[[], Result], answer: Callable[[Result], object], repeats: int = 1) -> Run:
    """Time `work`, taking the median of any repeats, and then work out its answer."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    peak = peak_memory()
    return Run(statistics.median(times), answer(result), peak)


def _in_new_process(contestant: Callable[..., Run], arguments: tuple[Any, ...]) -> Run:
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(contestant, *arguments).result()


class Race:
    """The runs of some contestants. The machine drifts, so only one round's runs are compared."""

    def __init__(
        self,
        title: str,
        contestants: Mapping[str, Callable[..., Run]],
        arguments: tuple[Any, ...],
        rounds: int,
        *,
        in_this_process: bool = False,
    ) -> None:
        """`in_this_process` is for contestants that share something slow to start."""
        print(f"\n{title}", flush=True)
        self.runs: dict[str, list[Run]] = {name: [] for name in contestants}
        names = list(contestants)
        for turn in range(rounds):
            for name in names[turn % len(names) :] + names[: turn % len(names)]:
                run = contestants[name]
                self.runs[name].append(
                    run(*arguments) if in_this_process else _in_new_process(run, arguments)
                )
        for name, runs in self.runs.items():
            times = [run.seconds * 1000 for run in runs]
            peak = self.median(name, "peak_bytes") / 2**20
            print(
                f"  {name:<28}{statistics.median(times):>10,.1f} ms"
                f"  ({min(times):,.1f} to {max(times):,.1f})"
                + (f"{peak:>8,.0f} MiB" if peak else "")
            )

    def check(self, *names: str) -> None:
        """Stop unless these contestants, or all, gave one answer in every round."""
        answers = {name: [run.answer for run in self.runs[name]] for name in names or self.runs}
        first = next(iter(answers.values()))[0]
        if any(answer != first for given in answers.values() for answer in given):
            raise SystemExit(f"The contestants disagree: {answers}")

    def expect(self, name: str, answer: object) -> None:
        """Stop unless the contestant gave this answer in every round."""
        given = [run.answer for run in self.runs[name]]
        if any(each != answer for each in given):
            raise SystemExit(f"{name} answered {given}, and not {answer}")

    def median(self, name: str, of: str) -> float:
        return float(statistics.median(getattr(run, of) for run in self.runs[name]))

    def ratio(self, name: str, to: str, of: str = "seconds") -> float:
        """The median over the rounds of `name`'s figure divided by `to`'s."""
        pairs = zip(self.runs[name], self.runs[to], strict=True)
        return float(statistics.median(getattr(a, of) / getattr(b, of) for a, b in pairs))


def report(
    claim: str, ratio: float, *, at_least: float | None = None, at_most: float | None = None
) -> None:
    verdict = ""
    if at_least is not None:
        verdict = f"target at least {at_least:g}: {'met' if ratio >= at_least else 'MISSED'}"
    if at_most is not None:
        verdict = f"target at most {at_most:g}: {'met' if ratio <= at_most else 'MISSED'}"
    print(f"  {claim:<52}{ratio:>7.2f}  {verdict}", flush=True)
