"""How soon each of a steady stream of changes to a dataset can be read by another process."""

import contextlib
import itertools
import multiprocessing
import os
import sqlite3
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import numpy.typing as npt
import pyarrow as pa
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient

import streammill as sm
from bench import orders
from bench.harness import ROOT, Settings, report, temporary_home
from bench.iceberg_peer import count_and_sum
from bench.orders import TABLE

RATE = 10_000
# The changes that are produced together, a hundred times a second.
BURST = RATE // 100
PATIENCE_SECONDS = 60

_CHANGE = (
    b'{"order_id":"%b","sequence":%d,"region":"eu-west","status":"paid","amount":%d.25,'
    b'"email":"user%d@example.com"}'
)

Numbers = npt.NDArray[np.int64]
Times = npt.NDArray[np.float64]


def _keys_of_changes(count: int, keys: int) -> Numbers:
    """The first change of each partition is to wake the pipeline up, and is not measured."""
    chosen = np.random.default_rng(1).integers(keys, size=count)
    return np.concatenate([np.arange(orders.PARTITIONS), chosen])


def produce(topic: str, keys: Numbers, first: int) -> Times:
    """Send a change to each key, numbered from `first`, at the rate. Return when each was sent."""
    failures: list[object] = []
    producer = Producer(
        {
            "bootstrap.servers": orders.bootstrap(),
            "enable.idempotence": True,
            "linger.ms": 20,
            "delivery.report.only.error": True,
            "on_delivery": lambda *failure: failures.append(failure),
        }
    )
    producer.list_topics(topic)
    times = []
    started = time.monotonic()
    for at in range(0, len(keys), BURST):
        time.sleep(max(started + at / RATE - time.monotonic(), 0))
        times.append(time.monotonic())
        for sequence, key in enumerate(keys[at : at + BURST].tolist(), first + at):
            name = b"O-%09d" % key
            change = _CHANGE % (name, sequence, sequence % 997, key)
            producer.produce(topic, change, name, key % orders.PARTITIONS)
        producer.poll(0)
    if producer.flush() or failures:
        raise SystemExit(f"The producer failed: {failures[:1]}")
    return np.repeat(times, BURST)[: len(keys)]


class _Reader:
    """Reads the new rows of each commit. A change is readable once it or a later one of its
    partition has been read, as a later change to its key may have taken its place."""

    def __init__(self, home: Path, keys: Numbers) -> None:
        self._catalog = f"{home.as_uri()}/lake/catalog.db?mode=ro"
        self._partitions = keys % orders.PARTITIONS
        self._commit: object = None
        # For each partition, the greatest sequence number read.
        self.reached = np.full(orders.PARTITIONS, -1)
        self._reads: list[tuple[float, Numbers]] = []

    def _has_new_commit(self) -> bool:
        """Asking the catalog for its pointer takes least from the two cores."""
        query = "select metadata_location from iceberg_tables where table_name = 'orders'"
        try:
            with contextlib.closing(sqlite3.connect(self._catalog, uri=True)) as catalog:
                commit = catalog.execute(query).fetchone()
        except sqlite3.OperationalError:  # It is yet to be made.
            return False
        before, self._commit = self._commit, commit
        return bool(commit != before)

    def _read(self) -> None:
        rows: pa.Table = sm.table(TABLE).read(
            columns=["sequence"], filter=f"sequence > {self.reached.min()}", frame="arrow"
        )
        sequences = rows["sequence"].to_numpy()
        np.maximum.at(self.reached, self._partitions[sequences], sequences)
        self._reads.append((time.monotonic(), self.reached.copy()))

    def follow(self, count: int, check: Callable[[], None]) -> None:
        """Until the first `count` changes are readable."""
        wanted = np.full(orders.PARTITIONS, -1)
        np.maximum.at(wanted, self._partitions[:count], np.arange(count))
        give_up_at = time.monotonic() + PATIENCE_SECONDS
        while (self.reached < wanted).any():
            if self._has_new_commit():
                self._read()
                give_up_at = time.monotonic() + PATIENCE_SECONDS
            elif time.monotonic() > give_up_at:
                raise SystemExit(f"Nothing was committed for {PATIENCE_SECONDS} s")
            check()
            time.sleep(0.01)

    def readable_at(self) -> Times:
        """For each change."""
        times, reached = map(np.array, zip(*self._reads, strict=True))
        readable = np.empty(len(self._partitions))
        for partition in range(orders.PARTITIONS):
            own = np.flatnonzero(self._partitions == partition)
            readable[own] = times[np.searchsorted(reached[:, partition], own)]
        return readable


@contextlib.contextmanager
def _pipeline() -> Iterator[tuple[str, Callable[[], None]]]:
    """Run the dataset on a new topic. Gives the topic, and a check that it is still running."""
    admin = AdminClient({"bootstrap.servers": orders.bootstrap(), "log_level": 0})
    topic = f"bench-freshness-{uuid.uuid4().hex[:8]}"
    orders.create_topic(admin, topic)
    command = ["streammill", "run", str(ROOT / "bench/fresh_orders.py")]
    environment = os.environ | {"BENCH_TOPIC": topic}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as pipeline:

        def check() -> None:
            if pipeline.poll() is not None:
                raise SystemExit(f"The pipeline exited with {pipeline.returncode}")

        try:
            yield topic, check
        finally:
            pipeline.terminate()
            pipeline.wait()
            admin.delete_topics([topic])[topic].result()


def run(settings: Settings) -> None:
    count, first = int(settings.seconds * RATE), orders.PARTITIONS
    print(f"\n{RATE:,} changes a second to {settings.messages:,} keys, for {settings.seconds:g} s")
    keys = _keys_of_changes(count, settings.messages)
    spawning = multiprocessing.get_context("spawn")
    with temporary_home() as home:
        reader = _Reader(home, keys)
        with ProcessPoolExecutor(1, spawning) as pool, _pipeline() as (topic, check):
            pool.submit(produce, topic, keys[:first], 0).result()
            reader.follow(first, check)
            sending = pool.submit(produce, topic, keys[first:], first)
            reader.follow(len(keys), check)
            sent = sending.result()
        latest = dict(zip(keys.tolist(), itertools.count()))
        if count_and_sum() != (len(latest), sum(latest.values())):
            raise SystemExit("The table does not hold the last change to each key")

    delays = reader.readable_at()[first:] - sent
    median, most, worst = np.quantile(delays, [0.5, 0.99, 1]) * 1000
    print(f"  delay: median {median:,.0f} ms, 99% within {most:,.0f} ms, worst {worst:,.0f} ms")
    rate = count / (sent[-1] - sent[0] + BURST / RATE)
    report("changes produced a second, in thousands", rate / 1000, at_least=0.99 * RATE / 1000)
    for span, some in (("", delays), (", in the last minute", delays[-60 * RATE :])):
        report(f"% readable within a second{span}", 100 * float(np.mean(some <= 1)), at_least=99)
