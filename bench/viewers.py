"""The server's CPU time for fifty viewers of one live dashboard, against one viewer."""

import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from bench import freshness, orders, watching
from bench.harness import Settings, process_tree, report
from bench.site import Person, make_dashboard, server

VIEWERS = 50
PANELS = [
    "select count(*) from {}",
    "select region, count(*), sum(amount) from {} group by 1 order by 1",
    "select status, avg(amount) from {} group by 1 order by 1",
    "select time_bucket(interval 5 second, _received_at), count(*) from {} group by 1 order by 1",
    "select customer.country, count(*) from {} where express group by 1 order by 2 desc",
    "select order_id, amount from {} order by amount desc limit 20",
]


def _count_on(person: Person, dashboard: str, action: str = "poll") -> int:
    """What the first panel shows, once it is checked that all have a whole result."""
    results = [
        each.get("result") for each in person.ask("POST", f"{dashboard}/{action}")["results"]
    ]
    if len(results) != len(PANELS) or any(not each or each["sampled"] for each in results):
        raise SystemExit(f"The dashboard shows {results}")
    return int(results[0]["rows"][0][0])


def _cpu_seconds(process: int) -> float:
    """Of it and its children, living or not."""
    stats = [Path(f"/proc/{each}/stat").read_text() for each in process_tree(process)]
    ticks = sum(int(field) for stat in stats for field in stat.rpartition(")")[2].split()[11:15])
    return ticks / os.sysconf("SC_CLK_TCK")


def _view(people: list[Person], dashboard: str, seconds: int) -> None:
    """Each polls once a second, and together they are spread evenly over it."""
    started = time.monotonic()

    def poll(number: int) -> None:
        people[number].connection.close()  # The server may have, while it was idle.
        for second in range(seconds):
            time.sleep(max(started + second + number / len(people) - time.monotonic(), 0))
            _count_on(people[number], dashboard)

    with ThreadPoolExecutor(len(people)) as pool:
        list(pool.map(poll, range(len(people))))


def _await_count(person: Person, dashboard: str, count: int) -> None:
    deadline = time.monotonic() + watching.PATIENCE_SECONDS
    person.connection.close()
    while (shown := _count_on(person, dashboard)) != count:
        if time.monotonic() > deadline:
            raise SystemExit(f"The dashboard counts {shown:,} orders, and not {count:,}")
        time.sleep(1)


def run(settings: Settings) -> None:
    seconds, count = max(int(min(settings.seconds, 15)), 1), settings.messages
    source = orders.ensure_topic(count)
    print(f"\nSix panels on {count:,} orders and {freshness.RATE:,} more a second", flush=True)
    costs: dict[int, list[float]] = {1: [], VIEWERS: []}
    with (
        server() as (process, address),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        people = [Person(f"viewer{number}", address) for number in range(VIEWERS)]
        with watching.held_back(source) as (topic, commit):
            dashboard = make_dashboard(people[0], topic, [("table", sql) for sql in PANELS])
            _count_on(people[0], dashboard, "start")
            commit()
            keys = np.arange(seconds * freshness.RATE)
            # The window grows, so the two take turns at going first.
            for turn in range(settings.rounds):
                for viewers in sorted(costs, reverse=turn % 2 == 1):
                    _await_count(people[0], dashboard, count)
                    time.sleep(1)  # Or that answer would be shared.
                    before = _cpu_seconds(process)
                    sending = pool.submit(freshness.produce, topic, keys, 0)
                    _view(people[:viewers], dashboard, seconds)
                    count += len(sending.result())
                    costs[viewers].append((_cpu_seconds(process) - before) / seconds)
            _await_count(people[0], dashboard, count)
    for viewers, shares in costs.items():
        print(f"  {viewers:>2} watching{100 * statistics.median(shares):>10.1f}% of a core")
    ratio = statistics.median(many / one for one, many in zip(*costs.values(), strict=True))
    report(f"CPU for {VIEWERS} viewers against one", ratio, at_most=1.5)
