"""The newest 500 messages of 12 partitions into pandas, on a warm connection."""

import gc
import heapq
import json
from collections.abc import Callable
from typing import Any

import pandas as pd
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec

from bench import orders
from bench.consumers import TUNED_FETCHING, consumer
from bench.harness import Race, Run, Settings, report, timed

WANTED = 500


def _warm(work: Callable[[], pd.DataFrame]) -> Run:
    for _ in range(100):
        work()
    return timed(work, lambda frame: frame["sequence"].tolist(), repeats=100)


def _python(topic: str, fetch_wait_ms: int) -> Run:
    source = consumer(TUNED_FETCHING | {"fetch.wait.max.ms": fetch_wait_ms})
    source.list_topics(topic)
    # One request for all the ends, where the consumer would make one for each partition.
    admin = AdminClient({"bootstrap.servers": orders.bootstrap(), "socket.nagle.disable": True})
    asked = {TopicPartition(topic, each): OffsetSpec.latest() for each in range(orders.PARTITIONS)}

    def work() -> pd.DataFrame:
        ends = {at.partition: end.result().offset for at, end in admin.list_offsets(asked).items()}
        source.assign([TopicPartition(topic, at, max(end - WANTED, 0)) for at, end in ends.items()])
        expected = sum(min(end, WANTED) for end in ends.values())
        messages: list[Any] = []
        while len(messages) < expected:
            messages += source.consume(expected - len(messages), 1)
        source.unassign()
        newest = heapq.nlargest(WANTED, messages, key=lambda message: message.timestamp()[1])
        return pd.DataFrame([json.loads(message.value()) for message in newest])

    gc.disable()
    return _warm(work)


def tuned_python(topic: str) -> Run:
    return _python(topic, TUNED_FETCHING["fetch.wait.max.ms"])


def tuned_python_never_waiting(topic: str) -> Run:
    return _python(topic, 0)


def streammill(topic: str) -> Run:
    import streammill as sm

    client = sm.stream(f"kafka://{orders.bootstrap()}")
    return _warm(lambda: client.read(topic, limit=WANTED))


def run(settings: Settings) -> None:
    race = Race(
        f"The newest {WANTED} of {orders.PARTITIONS} partitions into pandas",
        {
            "streammill": streammill,
            "tuned Python": tuned_python,
            "the same, no fetch wait": tuned_python_never_waiting,
        },
        (orders.ensure_topic(settings.messages),),
        settings.rounds,
    )
    race.check()
    best = min(race.ratio(peer, "streammill") for peer in list(race.runs)[1:])
    report("times faster than the better of them", best, at_least=4)
