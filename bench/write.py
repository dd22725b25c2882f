"""A frame of orders into a topic, keyed, on a new connection, until all are acknowledged."""

import gc
import itertools
import json
import tempfile
import uuid
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from bench import orders
from bench.consumers import TUNED_FETCHING, consumer
from bench.harness import Race, Run, Settings, report, timed

# The same guarantees as streammill's, and the best batching that we found here.
TUNED_PRODUCING = {
    "enable.idempotence": True,
    "partitioner": "murmur2_random",
    "linger.ms": 100,
    "batch.num.messages": 100_000,
    "queue.buffering.max.messages": 0,
    "socket.nagle.disable": True,
    "delivery.report.only.error": True,
}


def _checksums(topic: str) -> list[int]:
    """For each partition, over its keys and values in order."""
    source = consumer(TUNED_FETCHING | {"enable.partition.eof": True})
    source.list_topics(topic)
    source.assign([TopicPartition(topic, each, 0) for each in range(orders.PARTITIONS)])
    sums = [0] * orders.PARTITIONS
    ended: set[int] = set()
    while len(ended) < orders.PARTITIONS:
        batch: list[Any] = source.consume(10_000, 0.05)
        for message in batch:
            partition = message.partition()
            if message.error():
                ended.add(partition)
            else:
                sums[partition] = zlib.crc32(message.key() + message.value(), sums[partition])
    source.close()
    return sums


def _into_new_topic(write: Callable[[str], object]) -> Run:
    admin = AdminClient({"bootstrap.servers": orders.bootstrap(), "log_level": 0})
    topic = f"bench-write-{uuid.uuid4().hex[:8]}"
    orders.create_topic(admin, topic)
    try:
        _checksums(topic)  # Waits until every partition is served.
        gc.disable()
        return timed(lambda: write(topic), lambda _: _checksums(topic))
    finally:
        admin.delete_topics([topic])[topic].result()


def _produce(batches: Iterable[Iterable[dict[str, Any]]], topic: str) -> None:
    failures: list[object] = []
    settings = {
        "bootstrap.servers": orders.bootstrap(),
        "on_delivery": lambda *f: failures.append(f),
    }
    producer = Producer(TUNED_PRODUCING | settings)
    producer.list_topics(topic)
    produce = producer.produce
    # What json.dumps does, without building an encoder for each row.
    dumps = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, check_circular=False).encode
    for batch in batches:
        for row in batch:
            produce(topic, dumps(row), row["order_id"])
        producer.poll(0)
    if producer.flush() or failures:
        raise SystemExit(f"The producer failed: {failures[:1]}")


def _arrow_backed(file: Path) -> pd.DataFrame:
    frame: pd.DataFrame = pyarrow.feather.read_table(file).to_pandas(types_mapper=pd.ArrowDtype)
    return frame


def loop_from_frame(file: Path) -> Run:
    frame = _arrow_backed(file)

    def write(topic: str) -> None:
        # Polars makes dicts several times faster than pandas or pyarrow do.
        parts = pl.from_pandas(frame).iter_slices(10_000)
        _produce((part.to_dicts() for part in parts), topic)

    return _into_new_topic(write)


def loop_from_dicts(file: Path) -> Run:
    gc.disable()
    batches = [part.to_dicts() for part in pl.read_ipc(file).iter_slices(10_000)]
    return _into_new_topic(lambda topic: _produce(batches, topic))


def _streammill(frame: pd.DataFrame) -> Run:
    import streammill as sm  # Here, so that its libraries do not count as the peers' memory.

    client = sm.stream(f"kafka://{orders.bootstrap()}")
    return _into_new_topic(lambda topic: client.write(frame, topic, key="order_id"))


def from_arrow_backed(file: Path) -> Run:
    return _streammill(_arrow_backed(file))


def from_objects(file: Path) -> Run:
    gc.disable()
    return _streammill(pd.DataFrame(pl.read_ipc(file).to_dicts()))


def _save_orders(count: int, file: Path) -> None:
    generated = orders.generate(count)
    parts = []
    while rows := list(itertools.islice(generated, 50_000)):
        parts.append(pa.Table.from_struct_array(pa.array(rows)))
    table = pa.concat_tables(parts, promote_options="default")
    pyarrow.feather.write_feather(table, file, compression="uncompressed")


def run(settings: Settings) -> None:
    ours, objects, loop, dicts = names = (
        "streammill",
        "streammill, object columns",
        "tuned loop",
        "tuned loop, dicts at hand",
    )
    contestants = (from_arrow_backed, from_objects, loop_from_frame, loop_from_dicts)
    with tempfile.TemporaryDirectory() as folder:
        _save_orders(settings.messages, file := Path(folder) / "orders.arrow")
        race = Race(
            f"{settings.messages:,} orders from pandas into a topic",
            dict(zip(names, contestants, strict=True)),
            (file,),
            settings.rounds,
        )
    race.check()
    report("times faster than the tuned loop", race.ratio(loop, ours), at_least=4)
    report("than that loop with its dicts made beforehand", race.ratio(dicts, ours))
    report("the same, from columns of Python objects", race.ratio(dicts, objects))
