"""The faults, and their seeded order."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from servers.kafka import Kafka
from soaking.disk import Disk
from soaking.proxy import Proxy

KINDS = ("delay", "cut", "stall", "forget", "kill", "restart", "full-disk")


@dataclass(frozen=True)
class Fault:
    kinds: tuple[str, ...]
    seconds: int


def schedule(seed: int, kinds: Sequence[str], longest_seconds: int) -> Iterator[Fault]:
    """Yield each kind once in every round. About one in four has a second kind on top."""
    chance = random.Random(seed)
    while True:
        for kind in chance.sample(kinds, len(kinds)):
            others = [other for other in kinds if other != kind]
            second = [chance.choice(others)] if others and chance.random() < 0.25 else []
            yield Fault((kind, *second), chance.randint(longest_seconds // 5 + 1, longest_seconds))


class Saboteur:
    def __init__(self, kafka: Kafka, proxy: Proxy, disk: Disk, seed: int) -> None:
        self._kafka, self._proxy, self._disk = kafka, proxy, disk
        self._chance = random.Random(seed)

    def inflict(self, fault: Fault, wait: Callable[[float], None]) -> None:
        """Return once the fault is over and the broker is up."""
        for second in range(fault.seconds):
            for kind in fault.kinds:
                self._apply(kind, is_first=second == 0)
            wait(1)
        self._proxy.delay_seconds = 0
        self._proxy.flowing.set()
        self._disk.free()
        self._kafka.start()

    def _apply(self, kind: str, *, is_first: bool) -> None:
        match kind:
            case "delay":
                self._proxy.delay_seconds = self._chance.choice([0.05, 0.2, 0.5, 2])
            case "cut" if is_first or self._chance.random() < 0.5:
                self._proxy.cut()
            case "stall":
                self._proxy.flowing.clear()
            case "forget" if is_first:
                self._proxy.forget()
            case "kill":
                self._kafka.kill()
            case "restart":
                self._kafka.stop()
            case "full-disk":
                # A little room lets a commit get further, so that each of its writes gets to fail.
                pages = self._chance.choice([0, self._chance.randrange(48)])
                self._disk.fill(spare_bytes=pages * 4096)
