"""How fast a window fills, how fast it is queried, and how soon a message is in a result."""

import contextlib
import ctypes
import multiprocessing
import statistics
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient

import streammill as sm
from bench import freshness, orders
from bench.harness import Race, Run, Settings, peak_memory_of_tree, report, timed

# So high that nothing is sampled or dropped.
ROW_BUDGET = 10_000_000_000
BYTE_BUDGET = 2**31
PATIENCE_SECONDS = 120

GROUP_BY = 'select region, count(*) as n, sum(sequence) as total from "{}" group by 1 order by 1'
# Each follows a second's rest, as in a watch.
QUERIES_A_ROUND = 7


def _client() -> sm.StreamClient:
    return sm.stream(f"kafka://{orders.bootstrap()}")


def _read_all(topic: str, **options: Any) -> pa.Table:
    return _client().read(topic, limit=None, offset="earliest", frame="arrow", **options)


@contextlib.contextmanager
def new_topic() -> Iterator[str]:
    admin = AdminClient({"bootstrap.servers": orders.bootstrap(), "log_level": 0})
    topic = f"bench-watch-{uuid.uuid4().hex[:8]}"
    orders.create_topic(admin, topic)
    try:
        yield topic
    finally:
        admin.delete_topics([topic])[topic].result()


@contextlib.contextmanager
def held_back(source: str) -> Iterator[tuple[str, Callable[[], None]]]:
    """A copy of a topic in an open transaction, and what commits it. A watch sees only new
    messages, and this gives it them all at once, with no producer left to compete for the CPU."""
    with new_topic() as topic:
        producer = Producer(
            {
                "bootstrap.servers": orders.bootstrap(),
                "transactional.id": topic,
                "transaction.timeout.ms": 900_000,
                "log_level": 0,
            }
        )
        producer.init_transactions()

        def begin_with(rows: pa.Table) -> None:
            producer.begin_transaction()
            for batch in rows.to_batches(50_000):
                values, keys = batch["_sm_value"].to_pylist(), batch["_sm_key"].to_pylist()
                for value, key in zip(values, keys, strict=True):
                    producer.produce(topic, value, key, headers=[("source", b"checkout")])
                producer.flush()

        rows = _read_all(source, format="bytes")
        begin_with(rows.slice(0, 500))  # They fix the columns, and are in no window.
        producer.commit_transaction()
        begin_with(rows)
        del rows
        yield topic, producer.commit_transaction


def _watch(query: str) -> sm.Watch:
    return _client().watch(query, budget=ROW_BUDGET, max_bytes=BYTE_BUDGET, frame="arrow")


def _until_it_has(count: int, watch: sm.Watch) -> Iterator[sm.Tick]:
    """Ticks, up to the first whose column `n` adds up to `count`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    for tick in watch:
        if tick.sampled or tick.gaps or time.monotonic() > deadline:
            raise SystemExit(f"The window does not hold all {count:,} messages: {tick}")
        yield tick
        if sum(tick.rows["n"].to_pylist()) >= count:
            return


def _groups(rows: pa.Table) -> list[tuple[str, int, int]]:
    return sorted((row["region"], row["n"], row["total"]) for row in rows.to_pylist())


def read(topic: str, _: int) -> Run:
    def answer(rows: pa.Table) -> object:
        sums = rows.group_by("region").aggregate([("sequence", "count"), ("sequence", "sum")])
        return _groups(sums.rename_columns({"sequence_count": "n", "sequence_sum": "total"}))

    client = _client()
    client.read(topic, limit=1, frame="arrow")  # A watch is connected before it is timed, too.
    return timed(lambda: client.read(topic, limit=None, offset="earliest", frame="arrow"), answer)


def ingest(source: str, count: int) -> Run:
    with held_back(source) as (topic, commit):
        query = GROUP_BY.format(topic).replace(" from", ", max(_received_at) as last from")
        with _watch(query) as watch:
            commit()
            started = time.time()
            *_, tick = _until_it_has(count, watch)
            # Ticks are too coarse to time it by.
            seconds = max(tick.rows["last"].to_pylist()).timestamp() - started
            return Run(seconds, _groups(tick.rows), peak_memory_of_tree())


def run_ingest(settings: Settings) -> None:
    race = Race(
        f"{settings.messages:,} orders into Arrow, and into a window with a group-by each second",
        {"read": read, "watch": ingest},
        (orders.ensure_topic(settings.messages), settings.messages),
        settings.rounds,
    )
    race.check()
    report("watch: rate against read's", race.ratio("read", "watch"), at_least=0.7)


def _after_rests(work: Callable[[], object]) -> float:
    times = []
    for _ in range(QUERIES_A_ROUND):
        time.sleep(1.05)
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def query_window(source: str, count: int) -> Run:
    with held_back(source) as (topic, commit), _watch(GROUP_BY.format(topic)) as watch:
        commit()
        list(_until_it_has(count, watch))
        return Run(_after_rests(watch.poll), _groups(watch.poll().rows), peak_memory_of_tree())


class _DuckDB:
    """The library that the engine loads, with its default of a thread for each core."""

    def __init__(self) -> None:
        self._library = ctypes.CDLL(f"{sys.prefix}/lib/libduckdb.so")
        self._library.duckdb_value_varchar.restype = ctypes.c_char_p
        self._library.duckdb_result_error.restype = ctypes.c_char_p
        database, self._connection = ctypes.c_void_p(), ctypes.c_void_p()
        self._library.duckdb_open(None, ctypes.byref(database))
        self._library.duckdb_connect(database, ctypes.byref(self._connection))
        self.run("set autoinstall_known_extensions = false")

    def run(self, query: str) -> list[list[str]]:
        library, result = self._library, ctypes.create_string_buffer(256)
        if library.duckdb_query(self._connection, query.encode(), result):
            raise SystemExit(library.duckdb_result_error(result).decode())
        columns = [ctypes.c_uint64(each) for each in range(library.duckdb_column_count(result))]
        rows = [
            [library.duckdb_value_varchar(result, column, row).decode() for column in columns]
            for row in map(ctypes.c_uint64, range(library.duckdb_row_count(result)))
        ]
        library.duckdb_destroy_result(result)
        return rows


def query_own_table(source: str, _: int) -> Run:
    database, query = _DuckDB(), GROUP_BY.format("orders")
    with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
        pyarrow.parquet.write_table(_read_all(source), file.name)
        database.run(f"create table orders as from '{file.name}'")
    answer = [(region, int(n), int(total)) for region, n, total in database.run(query)]
    return Run(_after_rests(lambda: database.run(query)), answer, peak_memory_of_tree())


def run_window(settings: Settings) -> None:
    race = Race(
        f"A group-by on {settings.messages:,} orders",
        {"DuckDB's own table": query_own_table, "window": query_window},
        (orders.ensure_topic(settings.messages), settings.messages),
        settings.rounds,
    )
    race.check()
    report("window: time against DuckDB's", race.ratio("window", "DuckDB's own table"), at_most=2)


def run_delay(settings: Settings) -> None:
    seconds, width = min(settings.seconds, 60), orders.PARTITIONS
    count = int(seconds * freshness.RATE) // width * width
    print(f"\n{freshness.RATE:,} messages a second to a watch, for {seconds:g} s")
    query = 'select _sm_partition as p, count(*) as n, sum(sequence) as total from "{}" group by 1'
    seen_at = np.full(count, np.inf)
    with new_topic() as topic, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(freshness.produce, topic, np.arange(width), 0).result()
        with _watch(query.format(topic)) as watch:
            # Message i goes to partition i % width, so a count says which have arrived.
            sending = pool.submit(freshness.produce, topic, np.arange(count), 0)
            for tick in _until_it_has(count, watch):
                now = time.monotonic()
                for row in tick.rows.to_pylist():
                    arrived = seen_at[row["p"] :: width][: row["n"]]
                    np.minimum(arrived, now, out=arrived)
        if sum(tick.rows["total"].to_pylist()) != count * (count - 1) // 2:
            raise SystemExit("The window does not hold each message once")
        delays = seen_at - sending.result()
    median, most, worst = np.quantile(delays, [0.5, 0.95, 1]) * 1000
    print(f"  delay: median {median:,.0f} ms, 95% within {most:,.0f} ms, worst {worst:,.0f} ms")
    report("% in a result within 1.5 s", 100 * float(np.mean(delays <= 1.5)), at_least=95)
