"""A whole topic into a new Iceberg table, in a SQLite catalog and a local folder."""

import gc
from collections.abc import Callable

import polars as pl

from bench import iceberg_peer, orders, spark_peer
from bench.harness import Race, Run, Settings, report, temporary_home, timed, timed_command
from bench.iceberg_peer import count_and_sum, table_summary
from bench.orders import TABLE

OURS = "streammill land"
# For Spark, and for the longer topic.
SLOW_ROUNDS = 3


def _command(topic: str, answer: Callable[[], object]) -> Run:
    with temporary_home():
        url = f"kafka://{orders.bootstrap()}"
        return timed_command(["streammill", "land", url, topic, TABLE, "--until", "end"], answer)


def command(topic: str, _count: int) -> Run:
    return _command(topic, table_summary)


def command_on_long_topic(topic: str) -> Run:
    return _command(topic, count_and_sum)


def tuned_python(topic: str, count: int) -> Run:
    def work() -> None:
        table = iceberg_peer.create_table()
        iceberg_peer.consume(topic, count, orders.APPEND_ROWS, table.append)

    gc.disable()
    with temporary_home():
        return timed(work, lambda _: table_summary())


def client_land(topic: str, _count: int) -> Run:
    import streammill as sm  # Here, so that its libraries do not count as the peers' memory.

    with temporary_home():
        client = sm.stream(f"kafka://{orders.bootstrap()}")
        return timed(lambda: client.land(topic, TABLE, until="end"), lambda _: table_summary())


def publisher(topic: str, _count: int) -> Run:
    import streammill as sm

    with temporary_home():
        source = sm.StreamSource(topic, profile=f"kafka://{orders.bootstrap()}")

        @sm.stream_publisher(source=source, output_tables=[TABLE])
        def pass_through(frames: list[pl.DataFrame]) -> pl.DataFrame:
            return pl.concat(frames)

        return timed(lambda: pass_through.run(until="end"), lambda _: table_summary())


def race_into_iceberg(
    contestants: dict[str, Callable[..., Run]], messages: int, rounds: int
) -> Race:
    arguments = (orders.ensure_topic(messages), messages)
    race = Race(f"{messages:,} JSON orders into Iceberg", contestants, arguments, rounds)
    race.check()
    return race


def run(settings: Settings) -> None:
    tuned = "tuned Python"
    race = race_into_iceberg(
        {OURS: command, tuned: tuned_python}, settings.messages, settings.rounds
    )
    report("times faster than tuned Python", race.ratio(tuned, OURS), at_least=1.75)

    longer = settings.messages * 10
    topic = orders.ensure_topic(longer)
    rounds = min(settings.rounds, SLOW_ROUNDS)
    long_race = Race(f"The same of {longer:,}", {OURS: command_on_long_topic}, (topic,), rounds)
    long_race.expect(OURS, (longer, sum(each % orders.DISTINCT_ORDERS for each in range(longer))))
    growth = long_race.median(OURS, "peak_bytes") / race.median(OURS, "peak_bytes")
    report("peak memory against the shorter topic", growth, at_most=1.25)
    report(
        "time against it",
        long_race.median(OURS, "seconds") / race.median(OURS, "seconds"),
        at_most=11,
    )


def run_spark(settings: Settings) -> None:
    spark = "Spark Structured Streaming"
    contestants = {OURS: command, spark: spark_peer.structured_streaming}
    race = race_into_iceberg(contestants, settings.messages, min(settings.rounds, SLOW_ROUNDS))
    report("times faster than Spark, once it has started", race.ratio(spark, OURS), at_least=3)
    report("share of its peak memory", race.ratio(OURS, spark, "peak_bytes"), at_most=0.25)


def run_publisher(settings: Settings) -> None:
    land, passing = "client.land", "a pass-through publisher"
    race = race_into_iceberg(
        {land: client_land, passing: publisher}, settings.messages, settings.rounds
    )
    report("the publisher's time against land's", race.ratio(passing, land), at_most=1.3)
