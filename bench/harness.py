"""Runs contestants in turn, each time in a new process, and compares them round by round."""

import multiprocessing
import re
import statistics
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class Run:
    """What a contestant reports. All in one race must give the same `answer`."""

    seconds: float
    answer: object
    peak_bytes: int


@dataclass(frozen=True)
class Settings:
    messages: int
    rounds: int


def peak_memory() -> int:
    found = re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found is not None
    return int(found[1]) * 1024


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
    ) -> None:
        print(f"\n{title}", flush=True)
        self.runs: dict[str, list[Run]] = {name: [] for name in contestants}
        names = list(contestants)
        for turn in range(rounds):
            for name in names[turn % len(names) :] + names[: turn % len(names)]:
                self.runs[name].append(_in_new_process(contestants[name], arguments))
        for name, runs in self.runs.items():
            times = [run.seconds * 1000 for run in runs]
            peak = self.median(name, "peak_bytes") / 2**20
            print(
                f"  {name:<28}{statistics.median(times):>10,.1f} ms"
                f"  ({min(times):,.1f} to {max(times):,.1f}){peak:>8,.0f} MiB"
            )

    def check(self, *names: str) -> None:
        """Stop unless these contestants, or all, gave one answer in every round."""
        answers = {name: [run.answer for run in self.runs[name]] for name in names or self.runs}
        first = next(iter(answers.values()))[0]
        if any(answer != first for given in answers.values() for answer in given):
            raise SystemExit(f"The contestants disagree: {answers}")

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
