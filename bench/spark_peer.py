"""Spark Structured Streaming as a writer of orders into Iceberg."""

import time

from pyspark.sql import DataFrame, DataFrameReader, SparkSession, functions
from pyspark.sql.streaming.readwriter import DataStreamReader

from bench import orders
from bench.harness import Run, peak_memory_of_tree, temporary_home
from support.spark import on_sqlite_catalog, spark_session

WARM_UP_MESSAGES = 20_000

CONNECTOR = "org.apache.spark:spark-sql-kafka-0-10_2.13:4.1.1"
COLUMNS = """
    order_id string, sequence bigint, region string, status string, amount double, express boolean,
    customer struct<id: bigint, email: string, country: string>, coupon string,
    items array<struct<sku: string, quantity: bigint, price: double>>, note string"""
_FETCHING = {
    "startingOffsets": "earliest",
    "kafka.max.poll.records": "10000",
    "kafka.max.partition.fetch.bytes": str(4 << 20),
    "kafka.receive.buffer.bytes": "-1",
    "kafka.fetch.max.wait.ms": "10",
    "kafka.enable.metrics.push": "false",
}


def parsed_orders(reader: DataFrameReader | DataStreamReader, topic: str) -> DataFrame:
    """Spark's own Kafka source and `from_json`, as the one column `o`."""
    source = reader.format("kafka").options(**_FETCHING, subscribe=topic)
    messages = source.option("kafka.bootstrap.servers", orders.bootstrap()).load()
    return messages.select(
        functions.from_json(messages["value"].cast("string"), COLUMNS).alias("o")
    )


def _land(spark: SparkSession, topic: str, table: str, checkpoints: str) -> float:
    """Return the seconds that the query takes. It has one batch, which is Spark's quickest way."""
    spark.sql(f"create table {table} ({COLUMNS}) using iceberg")
    writer = parsed_orders(spark.readStream, topic).select("o.*").writeStream.format("iceberg")
    writer = writer.trigger(availableNow=True).option("checkpointLocation", checkpoints)
    started = time.perf_counter()
    writer.toTable(f"streammill.{table}").awaitTermination()
    return time.perf_counter() - started


def structured_streaming(topic: str, _count: int) -> Run:
    """The clock starts once Spark has run the same query on a short topic."""
    with temporary_home() as home:
        with spark_session(home, cores=2, artifacts=[CONNECTOR], quick_start=False) as session:
            spark = on_sqlite_catalog(session)
            spark.sql("create namespace bench")
            _land(spark, orders.ensure_topic(WARM_UP_MESSAGES), "bench.warm_up", f"{home}/warm")
            seconds = _land(spark, topic, "bench.orders", f"{home}/checkpoints")
            peak = peak_memory_of_tree()
        from bench.iceberg_peer import table_summary  # Here, so as not to count as Spark's memory.

        return Run(seconds, table_summary(), peak)
