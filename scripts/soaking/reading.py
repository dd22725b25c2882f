"""Read: each call gives exactly the right rows or a streammill error, and in time."""

import itertools
import json
import random
import select
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from soaking.messages import PARTITIONS, Producer, Row, require_rows, row_of
from soaking.task import PATIENCE_SECONDS, SoakError, Verb

CALLS = ("newest", "offsets", "where", "read", "scan", "sql")
ROWS = 600
#: How long after its timeout a call may end on a busy machine.
GRACE_SECONDS = 20


def newest(found: list[Row], acknowledged: int) -> list[int]:
    """Return the right answer to a read of the newest, which may have seen later messages too."""
    ends = [acknowledged] * PARTITIONS
    for row in found:
        ends[row.n % PARTITIONS] = max(ends[row.n % PARTITIONS], row.n + 1)
    candidates = range(max(ends) - 1, max(min(ends) - ROWS, 0) - 1, -1)
    return [n for n in candidates if n < ends[n % PARTITIONS]][:ROWS]


class Reading(Verb):
    name = "read"

    def __init__(self, url: str, producer: Producer, seed: int, logs: Path) -> None:
        super().__init__()
        self._producer = producer
        self._chance = random.Random(seed)
        self._reached = -1
        self._calls = itertools.cycle(CALLS)
        self._is_warm = False
        with (logs / "read.log").open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "soaking.reader", url],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def has_reached(self, n: int) -> bool:
        return self._is_warm and self._reached >= n

    def step(self) -> None:
        if self._is_warm:
            self._call()
        elif self._producer.acknowledged >= ROWS:
            self._answer("starting")
            # Some load a library on first use, which must not look like growth.
            for _ in CALLS:
                self._call()
            self._is_warm = True

    def _call(self) -> None:
        acknowledged = self._producer.acknowledged
        call, keywords, wanted = self._choose(acknowledged)
        timeout = keywords["timeout"] = self._chance.choice([2, 10, None])
        asked = f"{call}({keywords})"
        assert self.process.stdin
        began = time.monotonic()
        self.process.stdin.write(json.dumps([call, keywords]).encode() + b"\n")
        self.process.stdin.flush()
        answer = self._answer(asked)
        seconds = time.monotonic() - began
        # A scan has its timeout for the types, for its one batch, and for finding no other.
        if timeout and seconds > timeout * (3 if call == "scan" else 1) + GRACE_SECONDS:
            raise SoakError(f"{asked} took {seconds:.0f} s")
        if "error" in answer:
            self.outcomes[answer["error"]] += 1
            return
        found = [Row(*values) for values in answer["rows"]]
        rows = [row_of(n) for n in wanted or newest(found, acknowledged)]
        require_rows(asked, found, rows)
        if found != rows:
            raise SoakError(f"{asked} gave its rows out of order")
        self.outcomes["right"] += 1
        self._reached = max(self._reached, *(row.n for row in found))

    def _choose(self, acknowledged: int) -> tuple[str, dict[str, Any], range | None]:
        """Return a call, its keywords, and the numbers that it must give unless the newest."""
        call = next(self._calls)
        if call == "newest":
            return "read", {"limit": ROWS}, None
        if call == "offsets":
            # Anywhere in the topic, but each partition must have as many as the limit asks for.
            first = self._chance.randrange(acknowledged - ROWS + 1)
            row = row_of(first)
            wanted = range(first, first + ROWS, PARTITIONS)
            return "read", {"offset": {row.partition: row.offset}, "limit": len(wanted)}, wanted
        # Near the end, because `until` looks through what follows for stragglers.
        wanted = range(acknowledged - ROWS, acknowledged)
        keywords: dict[str, Any] = {
            "since": self._producer.timestamp_of(wanted.start),
            "until": self._producer.timestamp_of(wanted.stop),
            "offset": "earliest",
            "limit": None,
        }
        if call == "where":
            return "read", keywords | {"where": f"(n - {wanted.start}) % 7 = 0"}, wanted[::7]
        return call, keywords, wanted

    def _answer(self, asked: str) -> Any:
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0]:
            raise SoakError(f"{asked} hung")
        if not (line := self.process.stdout.readline()):
            raise SoakError(f"{asked} ended the process")
        return json.loads(line)
