"""The topic's messages. All about one follows from its number, so any answer can be judged."""

import json
import time
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from confluent_kafka import Consumer, TopicPartition

from soaking.task import PATIENCE_SECONDS, SoakError, Task
from support.topics import Cluster

TOPIC = "events"
PARTITIONS = 3
PER_SECOND = 300
COLUMNS = ["n", "id", "_sm_partition", "_sm_offset"]


class Row(NamedTuple):
    """The values of COLUMNS."""

    n: int
    id: int
    partition: int
    offset: int


def row_of(n: int) -> Row:
    # Most replace an earlier row of their partition. Every tenth key is never written again, so
    # that later changes cannot hide a batch that the keyed table lost.
    key = n if n % 10 == 0 else -(n % (1000 * PARTITIONS))
    return Row(n, key, n % PARTITIONS, n // PARTITIONS)


def rows_in(table: Any) -> list[Row]:
    """Return the rows of an Arrow table."""
    return list(map(Row, *(table[name].to_pylist() for name in COLUMNS)))


def require_rows(where: str, found: Iterable[Row], wanted: Iterable[Row]) -> None:
    """Fail unless they are the same, in any order."""
    have, want = Counter(found), Counter(wanted)
    if have != want:
        lost, extra = want - have, have - want
        raise SoakError(
            f"{where} lacks {lost.total()} rows {list(lost)[:3]}, "
            f"and has {extra.total()} too many {list(extra)[:3]}"
        )


class Producer(Task):
    """Sends at a steady rate with confluent-kafka, idempotently and past the proxy."""

    name = "producer"
    pause_seconds = 0.1

    def __init__(self, bootstrap: str) -> None:
        super().__init__()
        self._cluster = Cluster(bootstrap)
        self._cluster.create(name=TOPIC, partitions=PARTITIONS)
        self._producer = self._cluster.producer(
            **{"message.timeout.ms": 0, "reconnect.backoff.max.ms": 1000}
        )
        self._began, self._began_ms = time.monotonic(), int(time.time() * 1000)
        self._delivered = [0] * PARTITIONS
        self.sent = 0

    @property
    def acknowledged(self) -> int:
        """The topic has every message below this number."""
        return min(self._delivered) * PARTITIONS

    def timestamp_of(self, n: int) -> int:
        return self._began_ms + n * 1000 // PER_SECOND

    def step(self) -> None:
        for n in range(self.sent, int((time.monotonic() - self._began) * PER_SECOND)):
            row = row_of(n)
            self._producer.produce(
                TOPIC,
                json.dumps({"n": n, "id": row.id, "note": f"message number {n}"}),
                key=str(row.id),
                partition=row.partition,
                timestamp=self.timestamp_of(n),
                on_delivery=self._note_delivery,
            )
            self.sent = n + 1
        self._producer.poll(0)

    def finish(self) -> list[Row]:
        """Stop, and return what the topic holds, which must be what the other checks assumed."""
        self.stop()
        if unsent := self._producer.flush(PATIENCE_SECONDS):
            raise SoakError(f"Kafka did not take the last {unsent} messages")
        held = self._consume()
        require_rows("Kafka itself", held, map(row_of, range(self.sent)))
        return held

    def _note_delivery(self, error: object, message: Any) -> None:
        if error:
            raise SoakError(f"Kafka refused a message: {error}")
        self._delivered[message.partition()] += 1

    def _consume(self) -> list[Row]:
        total = sum(self._cluster.end_offsets(TOPIC, PARTITIONS))
        settings = {"group.id": "unused", "enable.auto.commit": False}
        consumer: Any = Consumer(self._cluster.settings | settings)
        consumer.assign([TopicPartition(TOPIC, each, 0) for each in range(PARTITIONS)])
        held: list[Row] = []
        while len(held) < total and (message := consumer.poll(PATIENCE_SECONDS)) is not None:
            if not message.error():
                value = json.loads(message.value())
                held.append(Row(value["n"], value["id"], message.partition(), message.offset()))
        consumer.close()
        return held
