"""A whole topic into pandas, types inferred, on a new connection."""

import gc
import json
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa
from confluent_kafka import Consumer, TopicPartition

from bench import orders
from bench.consumers import TUNED_FETCHING, consumer, parse_lines
from bench.harness import ROOT, Race, Run, Settings, build, report, timed


def summary(frame: pd.DataFrame) -> tuple[int, ...]:
    """Sums over plain, optional and nested fields, whatever the order of the rows."""
    sample = frame[frame["sequence"].to_numpy() % 97 == 0]
    return (
        len(frame),
        int(frame["sequence"].sum()),
        int((frame["amount"] * 100).round().sum()),
        int(frame["coupon"].notna().sum()),
        int(frame["note"].str.len().sum()),
        sum(customer["id"] for customer in sample["customer"]),
        sum(item["quantity"] for items in sample["items"] for item in items),
    )


def from_the_start(topic: str, settings: dict[str, Any]) -> Consumer:
    opened = consumer(settings)
    # With the leaders known, the first fetch is not put off.
    partitions = opened.list_topics(topic).topics[topic].partitions
    opened.assign([TopicPartition(topic, each, 0) for each in partitions])
    return opened


def usual_recipe(topic: str, count: int) -> Run:
    def work() -> pd.DataFrame:
        source = from_the_start(topic, {})
        rows: list[Any] = []
        while len(rows) < count:
            if (message := source.poll(1)) is not None:
                rows.append(json.loads(message.value() or b""))
        return pd.DataFrame(rows)

    return timed(work, summary)


def tuned_frame(source: Consumer, count: int, batch: int = 10_000) -> pd.DataFrame:
    """`batch` messages should come to a few megabytes."""
    # pyarrow parses without the GIL, so it can work while the next batch is fetched.
    with ThreadPoolExecutor(2) as parsers:
        parts = []
        while count:
            if values := [each.value() for each in source.consume(min(count, batch), 1)]:
                count -= len(values)
                parts.append(parsers.submit(parse_lines, values))
    table = pa.concat_tables([part.result() for part in parts], promote_options="permissive")
    frame: pd.DataFrame = table.to_pandas(types_mapper=pd.ArrowDtype)
    return frame


def tuned_python(topic: str, count: int) -> Run:
    gc.disable()
    return timed(lambda: tuned_frame(from_the_start(topic, TUNED_FETCHING), count), summary)


def bare_librdkafka(topic: str, count: int, program: str = "bare_consumer") -> Run:
    settings = TUNED_FETCHING | {"bootstrap.servers": orders.bootstrap()}
    command = [str(ROOT / "build" / program), topic, str(orders.PARTITIONS), str(count)]
    command += [f"{name}={str(value).lower()}" for name, value in settings.items()]
    seconds, peak_bytes = subprocess.check_output(command, text=True).split()
    return Run(float(seconds), count, int(peak_bytes))


def _streammill(topic: str, offset: Any) -> Run:
    import streammill as sm  # Here, so that its libraries do not count as the peers' memory.

    client = sm.stream(f"kafka://{orders.bootstrap()}")
    return timed(lambda: client.read(topic, limit=None, offset=offset), summary)


def oldest_first(topic: str, _count: int) -> Run:
    return _streammill(topic, "earliest")


def newest_first(topic: str, _count: int) -> Run:
    return _streammill(topic, "latest")


def run(settings: Settings) -> None:
    build("bare_consumer")
    barest_librdkafka = partial(bare_librdkafka, program=build("bare_consumer_mimalloc").name)
    ours, reverse, usual, tuned, bare, barest = names = (
        "streammill",
        "streammill, newest first",
        "the usual recipe",
        "tuned Python",
        "bare librdkafka",
        "the same with mimalloc",
    )
    contestants = (
        oldest_first,
        newest_first,
        usual_recipe,
        tuned_python,
        bare_librdkafka,
        barest_librdkafka,
    )
    race = Race(
        f"{settings.messages:,} JSON orders into pandas",
        dict(zip(names, contestants, strict=True)),
        (orders.ensure_topic(settings.messages), settings.messages),
        settings.rounds,
    )
    race.check(ours, reverse, usual, tuned)
    report("times faster than the usual recipe", race.ratio(usual, ours), at_least=12)
    report("share of its peak memory", race.ratio(ours, usual, "peak_bytes"), at_most=0.2)
    report("times faster than tuned Python", race.ratio(tuned, ours), at_least=2.5)
    report("time against bare librdkafka", race.ratio(ours, bare), at_most=2)
    report("time against it with streammill's allocator", race.ratio(ours, barest))


def run_longer(settings: Settings) -> None:
    def contestant(count: int) -> Callable[[], Run]:
        return partial(oldest_first, orders.ensure_topic(count), count)

    counts = {"once": settings.messages, "ten times": settings.messages * 10}
    contestants = {name: contestant(count) for name, count in counts.items()}
    race = Race("Ten times the orders into pandas", contestants, (), min(settings.rounds, 3))
    for name, count in counts.items():
        sequences = sum(each % orders.DISTINCT_ORDERS for each in range(count))
        if any(run.answer[:2] != (count, sequences) for run in race.runs[name]):
            raise SystemExit(f"A read of {count:,} orders gave other rows")
    report("time against the shorter topic", race.ratio("ten times", "once"), at_most=11)
