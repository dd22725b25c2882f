"""One soak: sets the stage, inflicts faults until the time is up, and judges."""

import contextlib
import os
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from servers.kafka import Kafka
from servers.server import HOST
from soaking import usage
from soaking.disk import Disk
from soaking.faults import Saboteur, schedule
from soaking.landing import Landing
from soaking.messages import PARTITIONS, Producer
from soaking.proxy import Proxy
from soaking.reading import Reading
from soaking.task import PATIENCE_SECONDS, SoakError, Task, Verb
from soaking.watching import Watching

AnyTask = TypeVar("AnyTask", bound=Task)


@dataclass(frozen=True)
class Plan:
    minutes: float
    seed: int
    faults: Sequence[str]
    longest: int


def _start_kafka(folder: Path, proxy: Proxy, stack: contextlib.ExitStack) -> Kafka:
    """Start a broker that keeps the clients which came through `proxy` going through it."""
    kafka = Kafka(folder, listeners={"PROXIED": "PLAINTEXT"})
    advertised = f"PLAINTEXT://{kafka.bootstrap},PROXIED://{proxy.address}"
    kafka.properties["advertised.listeners"] = advertised
    # It never runs long enough to repay the optimising compiler.
    kafka.java_options.append("-XX:TieredStopAtLevel=1")
    proxy.target = (HOST, kafka.port("PROXIED"))
    stack.callback(kafka.discard)
    kafka.start()
    return kafka


def _move_home(folder: Path) -> None:
    """Keep streammill's files in `folder`, and the user's own catalog and brokers out of it."""
    for name in list(os.environ):
        if name.startswith("STREAMMILL_") and name != "STREAMMILL_CACHE":
            del os.environ[name]
    os.environ.update(STREAMMILL_HOME=str(folder / "home"), TMPDIR=str(folder))


class Soak:
    """Leaves its logs in `folder`. Closing `stack` ends all that it has started."""

    def __init__(self, plan: Plan, folder: Path, stack: contextlib.ExitStack) -> None:
        self._plan, self._stack = plan, stack
        self._tasks: list[Task] = []
        self._samples: defaultdict[Verb, list[usage.Usage]] = defaultdict(list)
        self._slowest_recovery: defaultdict[Verb, float] = defaultdict(float)
        self._inflicted: Counter[str] = Counter(dict.fromkeys(plan.faults, 0))

        disk = Disk(folder / "disk")
        disk.folder.mkdir()
        if "full-disk" in plan.faults:
            stack.enter_context(disk.mounted(mebibytes=128 + int(8 * plan.minutes)))
        _move_home(disk.folder)
        proxy = stack.enter_context(contextlib.closing(Proxy()))
        kafka = _start_kafka(folder / "kafka", proxy, stack)
        self._saboteur = Saboteur(kafka, proxy, disk, plan.seed)

        self._producer = self._own(Producer(kafka.bootstrap))
        self._producer.start()
        url = f"kafka://{proxy.address}"
        reading = self._own(Reading(url, self._producer, plan.seed, folder))
        watching = self._own(Watching(self._producer, folder))
        watching.watch(proxy.address)
        # A dense run commits more often, so that it too gets as far as compaction and expiry.
        rollover = plan.longest / 20
        self._landings = [
            self._own(Landing(url, folder, rollover, is_keyed=each)) for each in (False, True)
        ]
        self._verbs: list[Verb] = [reading, watching, *self._landings]
        for verb in self._verbs:
            verb.start()

    def run(self) -> None:
        self._await_progress(self._verbs, self._producer.sent, "the start")
        self._rest()
        began = time.monotonic()
        for fault in schedule(self._plan.seed, self._plan.faults, self._plan.longest):
            elapsed = int(time.monotonic() - began)
            if elapsed >= self._plan.minutes * 60:
                break
            what = f"{' and '.join(fault.kinds)} for {fault.seconds} s"
            print(f"{elapsed // 60:3}:{elapsed % 60:02}  {what}", flush=True)
            self._saboteur.inflict(fault, self._wait)
            self._inflicted.update(fault.kinds)
            self._await_progress(self._verbs, self._producer.sent, what)
            self._rest()
        self._finish()

    def figures(self) -> str:
        faults = ", ".join(f"{count} {kind}" for kind, count in self._inflicted.items())
        line = "{:12}{:>12}{:>10}{:>10}{:>10}  {}".format
        lines = [
            f"{self._producer.sent:,} messages; faults: {faults}",
            line("", "MiB", "files", "threads", "recovery", "outcomes"),
        ]
        for verb, samples in self._samples.items():
            pairs = zip(*usage.early_and_late(samples), strict=True)
            changes = [f"{early:.0f} > {late:.0f}" for early, late in pairs]
            outcomes = ", ".join(f"{n:,} {what}" for what, n in verb.outcomes.most_common())
            lines.append(
                line(verb.name, *changes, f"{self._slowest_recovery[verb]:.0f} s", outcomes)
            )
        return "\n".join(lines)

    def _own(self, task: AnyTask) -> AnyTask:
        self._stack.callback(task.close)
        self._tasks.append(task)
        return task

    def _wait(self, seconds: float) -> None:
        time.sleep(seconds)
        for task in self._tasks:
            task.check()

    def _await_progress(self, verbs: Sequence[Verb], n: int, after: str) -> None:
        began = time.monotonic()
        while verbs := [verb for verb in verbs if not verb.has_reached(n)]:
            self._wait(1)
            waited = time.monotonic() - began
            for verb in verbs:
                self._slowest_recovery[verb] = max(self._slowest_recovery[verb], waited)
            if waited > PATIENCE_SECONDS:
                names = ", ".join(verb.name for verb in verbs)
                raise SoakError(f"{names}: no progress in {waited:.0f} s after {after}")

    def _rest(self) -> None:
        """Measure between faults, as a process that has no broker holds less."""
        for _ in range(8):
            self._wait(self._plan.longest / 32)
            samples = {verb: usage.measure(verb.process.pid) for verb in self._verbs}
            for verb, sample in samples.items():
                self._samples[verb].append(sample)

    def _finish(self) -> None:
        held = self._producer.finish()
        self._await_progress(self._landings, len(held) - PARTITIONS, "the last message")
        for verb in self._verbs:
            verb.finish()
        for landing in self._landings:
            landing.verify(held)
        growths = [
            f"{verb.name}: its {figure} grew"
            for verb, samples in self._samples.items()
            for figure in usage.grown(*usage.early_and_late(samples))
        ]
        if growths:
            raise SoakError("; ".join(growths))
