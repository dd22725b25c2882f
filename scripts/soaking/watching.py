"""Watch: a server's window has each message once, or its result says what is missing."""

import itertools
import secrets
import time
from collections import deque
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from soaking.messages import PARTITIONS, TOPIC, Producer
from soaking.task import PATIENCE_SECONDS, SoakError, Verb
from support.shell import streammill
from support.site import Server, ok

PROFILE = "/api/profiles/soak"
#: Full within the first minute, after which the server has no reason to grow.
WINDOW_BYTES = 1 << 20
#: A silent broker may take ten seconds to notice. The rest is for a busy machine.
STALE_SECONDS = 25

QUERY = f"""
select part, min(n), max(n), count(*), epoch_ms(min(_received_at)), epoch_ms(max(_received_at))
from (
  select n, _received_at, _sm_partition as part,
    n // {PARTITIONS} - dense_rank() over (partition by _sm_partition order by n) as run
  from {TOPIC}
)
group by part, run
order by 1, 2
"""


class Run(NamedTuple):
    """A row of QUERY: messages that follow each other in a partition, and when they came."""

    partition: int
    first: int
    last: int
    rows: int
    from_ms: int
    to_ms: int


def _has_gap(result: Any, from_ms: float, to_ms: float) -> bool:
    def ms(text: str) -> int:
        return round(datetime.fromisoformat(text).timestamp() * 1000)

    return any(
        ms(gap["from"]) <= to_ms and (gap["to"] is None or ms(gap["to"]) >= from_ms)
        for gap in result["gaps"]
    )


def judge(result: Any, due: int, due_ms: float) -> None:
    """Fail on what a result hides. The topic had the messages below `due` at `due_ms`."""
    runs = [Run(*row) for row in result["rows"]]
    for run in runs:
        if run.rows != (run.last - run.first) // PARTITIONS + 1:
            raise SoakError(f"the window has duplicates in {run}")
    for before, after in itertools.pairwise(runs):
        is_hole = before.partition == after.partition
        if is_hole and not _has_gap(result, before.to_ms, after.from_ms):
            raise SoakError(f"none of {result['gaps']} is between {before} and {after}")
    if not result["lag"] and not _has_gap(result, due_ms, float("inf")):
        lasts = {run.partition: run.last for run in runs}
        if any(lasts.get(each, -1) < due - PARTITIONS for each in range(PARTITIONS)):
            raise SoakError(f"the window ends at {lasts}, before {due}, with no gap or lag")


class Watching(Verb):
    name = "watch"

    def __init__(self, producer: Producer, logs: Path) -> None:
        super().__init__()
        self._producer = producer
        self._reached = -1
        #: What was acknowledged at the time of each recent poll.
        self._history: deque[tuple[int, float]] = deque([(0, 0.0)])
        streammill("user", "add", "soak", "--admin", stdin=secrets.token_hex().encode())
        token = streammill("user", "token", "soak").out.strip()
        server = Server(logs / "watch.log")
        self.process = server.process
        self._client = server.client(token)
        self._client.timeout = PATIENCE_SECONDS

    def watch(self, bootstrap: str) -> None:
        topic = f"{PROFILE}/topics/{TOPIC}"
        ok(self._client.put(PROFILE, json={"config": {"bootstrap_servers": bootstrap}}))
        ok(self._client.put(topic, json={"byte_budget": WINDOW_BYTES}))
        ok(self._client.post(f"{PROFILE}/start", json={"sql": QUERY}))
        # Otherwise it would pause after an hour.
        ok(self._client.put(f"{topic}/pin"))

    def has_reached(self, n: int) -> bool:
        return self._reached >= n

    def step(self) -> None:
        now_ms = time.time() * 1000
        self._history.append((self._producer.acknowledged, now_ms))
        while self._history[1][1] <= now_ms - STALE_SECONDS * 1000:
            self._history.popleft()
        # No fault is a reason to refuse a poll: the window is in memory.
        result = ok(self._client.post(f"{PROFILE}/poll", json={"sql": QUERY}))
        judge(result, *self._history[0])
        if not result["consuming"]:
            self.outcomes["in an outage"] += 1
            return
        self.outcomes["with gaps" if result["gaps"] else "whole"] += 1
        self._reached = max((Run(*row).last for row in result["rows"]), default=-1)
