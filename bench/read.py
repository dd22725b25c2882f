"""A whole topic into pandas, types inferred, on a new connection."""

import gc
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.json
from confluent_kafka import Consumer, TopicPartition

from bench import orders
from bench.consumers import TUNED_FETCHING, consumer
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
    opened.list_topics(topic)  # With the leaders known, the first fetch is not put off.
    opened.assign([TopicPartition(topic, each, 0) for each in range(orders.PARTITIONS)])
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


def tuned_python(topic: str, count: int) -> Run:
    def parse(lines: bytes) -> pa.Table:
        whole = pyarrow.json.ReadOptions(use_threads=False, block_size=len(lines) + 1)
        return pyarrow.json.read_json(pa.py_buffer(lines), whole)

    def work() -> pd.DataFrame:
        source = from_the_start(topic, TUNED_FETCHING)
        left = count
        # pyarrow parses without the GIL, so it can work while the next batch is fetched.
        with ThreadPoolExecutor(2) as parsers:
            parts = []
            while left:
                values: list[Any] = [each.value() for each in source.consume(min(left, 10_000), 1)]
                left -= len(values)
                parts.append(parsers.submit(parse, b"\n".join(values)))
        table = pa.concat_tables([part.result() for part in parts], promote_options="permissive")
        frame: pd.DataFrame = table.to_pandas(types_mapper=pd.ArrowDtype)
        return frame

    gc.disable()
    return timed(work, summary)


def bare_librdkafka(topic: str, count: int) -> Run:
    settings = TUNED_FETCHING | {"bootstrap.servers": orders.bootstrap()}
    command = [str(ROOT / "build/bare_consumer"), topic, str(orders.PARTITIONS), str(count)]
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
    ours, reverse, usual, tuned, bare = names = (
        "streammill",
        "streammill, newest first",
        "the usual recipe",
        "tuned Python",
        "bare librdkafka",
    )
    contestants = (oldest_first, newest_first, usual_recipe, tuned_python, bare_librdkafka)
    race = Race(
        f"{settings.messages:,} JSON orders into pandas",
        dict(zip(names, contestants, strict=True)),
        (orders.ensure_topic(settings.messages), settings.messages),
        settings.rounds,
    )
    race.check(ours, reverse, usual, tuned)
    report("times faster than the usual recipe", race.ratio(usual, ours), at_least=8)
    report("share of its peak memory", race.ratio(ours, usual, "peak_bytes"), at_most=0.2)
    report("times faster than tuned Python", race.ratio(tuned, ours), at_least=1.75)
    report("time against bare librdkafka", race.ratio(ours, bare))
