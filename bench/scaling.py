"""Our source against Spark's own, and what a message costs in one process, several, and Spark."""

import contextlib
import functools
import os
import resource
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession, functions
from pyspark.sql.types import StructType

from bench import orders
from bench.harness import (
    Race,
    Run,
    Settings,
    peak_memory,
    peak_memory_of_tree,
    process_tree,
    report,
    temporary_home,
)
from bench.iceberg_peer import table_summary
from bench.orders import TABLE
from bench.spark_peer import COLUMNS, CONNECTOR, parsed_orders
from support.spark import on_sqlite_catalog, spark_session

CORES = 2
LANDING_ROUNDS = 3
THEIRS, GIVEN, SAMPLED = "Kafka source and from_json", "streammill, schema given", "streammill"


def _cpu_by_process() -> dict[int | str, float]:
    """Of this one, Spark's JVM and its Python workers. The broker is not among them."""
    found = {}
    for process in process_tree():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            user, system = (
                Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
            )
            found[process] = (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
    return found


def _in_spark(work: Callable[[], object], answer: Callable[[], object] | None = None) -> Run:
    before, started = _cpu_by_process(), time.perf_counter()
    result = work()
    seconds = time.perf_counter() - started
    cpu = sum(used - before.get(process, 0) for process, used in _cpu_by_process().items())
    peak = peak_memory_of_tree() - peak_memory()
    return Run(seconds, answer() if answer else result, peak, cpu)


def _digest(rows: DataFrame) -> object:
    """It takes every value of the column `o`, so that Spark can leave none unread."""
    return tuple(rows.selectExpr("count(*)", "bit_xor(xxhash64(o))").collect()[0])


def kafka_source(spark: SparkSession, topic: str) -> Run:
    return _in_spark(lambda: _digest(parsed_orders(spark.read, topic)))


def our_source(spark: SparkSession, topic: str, *, is_told: bool) -> Run:
    """Unless it is told the schema, it also samples, and hands Spark its metadata columns."""
    schema = StructType.fromDDL(COLUMNS)
    assert isinstance(schema, StructType)

    def work() -> object:
        reader = spark.read.schema(schema) if is_told else spark.read
        rows = reader.format("streammill").load(profile=_url(), topic=topic)
        return _digest(rows.select(functions.struct(*schema.names).alias("o")))

    return _in_spark(work)


def _url() -> str:
    return f"kafka://{orders.bootstrap()}"


def backfill(spark: SparkSession, topic: str) -> Run:
    import streammill as sm  # Here, so as not to count as the memory of other suites' peers.

    with temporary_home():
        session = on_sqlite_catalog(spark)
        session.sql(f"create namespace {TABLE.partition('.')[0]}")
        return _in_spark(
            lambda: sm.spark.backfill(session, TABLE, profile=_url(), topic=topic), table_summary
        )


def processes(_spark: SparkSession, topic: str, *, count: int) -> Run:
    """Each lands its share of the partitions in the same table."""

    def children_cpu() -> float:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return used.ru_utime + used.ru_stime

    command = ["streammill", "land", _url(), topic, TABLE, "--until", "end", "--partitions"]
    shares = [",".join(map(str, range(n, orders.PARTITIONS, count))) for n in range(count)]
    with temporary_home():
        before, started, peak = children_cpu(), time.perf_counter(), 0
        running = [subprocess.Popen([*command, each], stdout=subprocess.DEVNULL) for each in shares]
        while alive := [each.pid for each in running if each.poll() is None]:
            peak = max(peak, sum(map(peak_memory_of_tree, alive)))
            time.sleep(0.02)
        seconds, cpu = time.perf_counter() - started, children_cpu() - before
        if any(each.returncode for each in running):
            raise SystemExit("streammill land failed")
        return Run(seconds, table_summary(), peak, cpu)


def _race(
    title: str,
    contestants: dict[str, Callable[..., Run]],
    spark: SparkSession,
    messages: int,
    rounds: int,
) -> Race:
    arguments = (spark, orders.ensure_topic(messages))
    for contestant in contestants.values():
        contestant(*arguments)  # The JVM compiles what it has run for a while.
    race = Race(
        f"{messages:,} JSON orders {title}", contestants, arguments, rounds, in_this_process=True
    )
    race.check()
    for name in contestants:
        cpu = race.median(name, "cpu_seconds")
        print(f"  {name:<28}{cpu:>10,.1f} CPU s{messages / cpu:>12,.0f} messages a second a core")
    return race


def run(settings: Settings) -> None:
    import streammill as sm

    orders.ensure_topic(settings.messages)
    started = time.perf_counter()
    with (
        temporary_home() as home,
        spark_session(home, cores=CORES, artifacts=[CONNECTOR], quick_start=False) as spark,
    ):
        print(f"\nSpark took {time.perf_counter() - started:.1f} s to start")
        sm.spark.register(spark)
        readers: dict[str, Callable[..., Run]] = {
            THEIRS: kafka_source,
            GIVEN: functools.partial(our_source, is_told=True),
            SAMPLED: functools.partial(our_source, is_told=False),
        }
        race = _race("in Spark", readers, spark, settings.messages, settings.rounds)
        report("times faster, given the same schema", race.ratio(THEIRS, GIVEN), at_least=1.5)
        report("the same with a sample and metadata columns", race.ratio(THEIRS, SAMPLED))

        landers: dict[str, Callable[..., Run]] = {
            "one process": functools.partial(processes, count=1),
            f"{CORES} processes": functools.partial(processes, count=CORES),
            "Spark backfill": backfill,
        }
        _race(
            "into Iceberg", landers, spark, settings.messages, min(settings.rounds, LANDING_ROUNDS)
        )
