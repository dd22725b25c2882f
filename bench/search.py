"""A filter on two columns, against reading every message and against a topic ten times as long."""

from collections.abc import Callable
from typing import Any

import pandas as pd

import streammill as sm
from bench import orders
from bench.harness import Race, Run, Settings, report, timed

# It matches few rows, so that the memory measured is the search's and not its result's.
CONDITION = "amount > 999.9 and region = 'eu-west'"


def _search(work: Callable[[sm.StreamClient], pd.DataFrame]) -> Run:
    client = sm.stream(f"kafka://{orders.bootstrap()}")
    return timed(lambda: work(client), lambda frame: sorted(frame["sequence"].tolist()))


def read_then_filter(topic: str) -> Run:
    def work(client: sm.StreamClient) -> Any:
        frame = client.read(topic, limit=None, offset="earliest")
        return frame[(frame["amount"] > 999.9) & (frame["region"] == "eu-west")]

    return _search(work)


def where(topic: str) -> Run:
    return _search(lambda client: client.read(topic, limit=None, where=CONDITION))


def sql(topic: str) -> Run:
    return _search(lambda client: client.sql(f'select sequence from "{topic}" where {CONDITION}'))


def run(settings: Settings) -> None:
    searches = {"where": where, "sql": sql}
    race = Race(
        f"A filter on two columns of {settings.messages:,} orders",
        {"read them all": read_then_filter, **searches},
        (orders.ensure_topic(settings.messages),),
        settings.rounds,
    )
    race.check()
    for name in searches:
        report(
            f"{name}: times faster than reading all",
            race.ratio("read them all", name),
            at_least=1.3,
        )

    longer = settings.messages * 10
    long_race = Race(f"The same of {longer:,}", searches, (orders.ensure_topic(longer),), 1)
    long_race.check()
    for name in searches:
        growth = long_race.median(name, "peak_bytes") / race.median(name, "peak_bytes")
        report(f"{name}: peak memory against the shorter topic", growth, at_most=1.25)
        slower = long_race.median(name, "seconds") / race.median(name, "seconds")
        report(f"{name}: time against it", slower, at_most=11)
