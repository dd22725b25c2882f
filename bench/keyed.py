"""Changes to random orders, in a table that holds one row for each."""

import functools
import gc
import json
import subprocess
from typing import Any

import pyarrow as pa

from bench import iceberg_peer, orders
from bench.harness import Race, Run, Settings, build, report, temporary_home, timed
from bench.iceberg_peer import count_and_sum
from bench.orders import TABLE

# pyiceberg takes seconds for each, so it is given few.
PEER_BATCHES = 3
PEER_ROUNDS = 2
ROUNDS = 3


def _changes_topic(count: int, keys: int) -> str:
    make = functools.partial(orders.changes, keys=keys)
    return orders.ensure_topic(count, f"changes-to-{keys}", make=make)


def _after_upserts(count: int, keys: int) -> tuple[int, int]:
    sequences = list(range(keys))
    for number, key in enumerate(orders.changed_keys(count, keys)):
        sequences[key] = keys + number
    return keys, sum(sequences)


def _land(keys: int, changes: str, batch: int | None, **options: Any) -> Run:
    """A new run, so an upsert's time includes building the index from the table."""
    import streammill as sm  # Here, so that its libraries do not count as the peers' memory.

    with temporary_home():
        client = sm.stream(f"kafka://{orders.bootstrap()}")
        client.land(orders.ensure_topic(keys), TABLE, until="end", **options)
        return timed(
            lambda: client.land(changes, TABLE, until="end", rollover_messages=batch, **options),
            lambda _: count_and_sum(),
        )


def upserts(keys: int, changes: str, batch: int | None) -> Run:
    return _land(keys, changes, batch, cdc="upsert", primary_key="order_id")


def appends(keys: int, changes: str, batch: int | None) -> Run:
    return _land(keys, changes, batch)


def pyiceberg_upserts(keys: int, changes: str, batch: int) -> Run:
    def upsert(rows: pa.Table) -> None:
        # It refuses a batch that has a key twice.
        last = {key: row for row, key in enumerate(rows["order_id"].to_pylist())}
        table.upsert(rows.take(list(last.values())), join_cols=["order_id"])

    gc.disable()
    with temporary_home():
        table = iceberg_peer.create_table()
        iceberg_peer.consume(orders.ensure_topic(keys), keys, orders.APPEND_ROWS, table.append)
        return timed(
            lambda: iceberg_peer.consume(changes, batch * PEER_BATCHES, batch, upsert),
            lambda _: count_and_sum(),
        )


def run_upserts(settings: Settings) -> None:
    keys = min(settings.messages, orders.DISTINCT_ORDERS)
    orders.ensure_topic(keys)
    ours, peer, appending = "streammill, upsert", "pyiceberg's upsert", "streammill, append"

    batch = max(keys // 100, 1)
    count = batch * PEER_BATCHES
    race = Race(
        f"{PEER_BATCHES} commits of {batch:,} changes to a table of {keys:,} keys",
        {ours: upserts, peer: pyiceberg_upserts},
        (keys, _changes_topic(count, keys), batch),
        min(settings.rounds, PEER_ROUNDS),
    )
    for name in (ours, peer):
        race.expect(name, _after_upserts(count, keys))
    report("times faster than pyiceberg", race.ratio(peer, ours), at_least=20)

    race = Race(
        f"{keys:,} changes to the same table",
        {ours: upserts, appending: appends},
        (keys, _changes_topic(keys, keys), None),
        min(settings.rounds, ROUNDS),
    )
    race.expect(ours, _after_upserts(keys, keys))
    race.expect(appending, (2 * keys, sum(range(2 * keys))))
    report("speed against appending them", race.ratio(appending, ours), at_least=0.5)


def run_commits(settings: Settings) -> None:
    """Of the engine's writer alone, as no call of the package shows its index or one commit."""
    batch, commits = max(settings.messages // 200, 1), 40 * settings.rounds
    sizes = [settings.messages, settings.messages * 10]
    print(f"\n{commits} commits of {batch:,} changes, in turn to each of two tables", flush=True)
    command = [str(part) for part in (build("keyed_commits"), batch, commits, *sizes)]
    with temporary_home():
        small, large = map(json.loads, subprocess.check_output(command).splitlines())
    for keys, table in zip(sizes, (small, large), strict=True):
        print(
            f"  {f'{keys:,} keys':<28}{table['median_ms']:>10,.1f} ms  (with upkeep "
            f"{table['mean_with_upkeep_ms']:,.1f} on average, {table['slowest_ms']:,.1f} at most)"
        )
    ratio = large["median_ms"] / small["median_ms"]
    report("a commit's time against the smaller table's", ratio, at_most=1.5)
    report("with upkeep", large["mean_with_upkeep_ms"] / small["mean_with_upkeep_ms"])
    report("index bytes a key, at its fullest", large["index_bytes_a_key"], at_most=64)
