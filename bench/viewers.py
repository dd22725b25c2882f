"""The server's CPU time for fifty viewers of one live dashboard, against one viewer."""

import contextlib
import json
import multiprocessing
import os
import secrets
import statistics
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import numpy as np

from bench import freshness, orders, watching
from bench.harness import Settings, process_tree, report, temporary_home

VIEWERS = 50
PANELS = [
    "select count(*) from {}",
    "select region, count(*), sum(amount) from {} group by 1 order by 1",
    "select status, avg(amount) from {} group by 1 order by 1",
    "select time_bucket(interval 5 second, _received_at), count(*) from {} group by 1 order by 1",
    "select customer.country, count(*) from {} where express group by 1 order by 2 desc",
    "select order_id, amount from {} order by amount desc limit 20",
]


class _Person:
    """Has an account, and one connection to the server."""

    def __init__(self, name: str, address: str) -> None:
        add = ["streammill", "user", "add", name, "--admin"]
        subprocess.run(add, input=secrets.token_hex().encode(), check=True, capture_output=True)
        token = subprocess.run(
            ["streammill", "user", "token", name], check=True, capture_output=True, text=True
        ).stdout.strip()
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self.connection = HTTPConnection(address, timeout=60)

    def ask(self, method: str, path: str, **body: object) -> Any:
        self.connection.request(method, f"/api/{path}", json.dumps(body), self._headers)
        response = self.connection.getresponse()
        text = response.read()
        if response.status >= 300:
            raise SystemExit(f"{method} {path}: {text.decode()}")
        return json.loads(text) if text else None

    def count_on(self, dashboard: str, action: str = "poll") -> int:
        """What the first panel shows, once it is checked that all have a whole result."""
        results = [
            each.get("result") for each in self.ask("POST", f"{dashboard}/{action}")["results"]
        ]
        if len(results) != len(PANELS) or any(not each or each["sampled"] for each in results):
            raise SystemExit(f"The dashboard shows {results}")
        return int(results[0]["rows"][0][0])


@contextlib.contextmanager
def _server() -> Iterator[tuple[int, str]]:
    """Its process id and address."""
    command = ["streammill", "serve", "--port", "0"]
    with temporary_home(), subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            yield server.pid, server.stdout.readline().split()[2].removeprefix("http://")
        finally:
            server.terminate()


def _make_dashboard(owner: _Person, topic: str) -> str:
    owner.ask("PUT", "profiles/bench", config={"bootstrap_servers": orders.bootstrap()})
    budgets = {"row_budget": watching.ROW_BUDGET, "byte_budget": watching.BYTE_BUDGET}
    owner.ask("PUT", f"profiles/bench/topics/{topic}", **budgets)
    path = f"dashboards/{owner.ask('POST', 'dashboards', kind='streaming', name='Orders')['id']}"
    for panel in PANELS:
        sql = panel.format(f'"{topic}"')
        query = owner.ask(
            "POST", "queries", kind="streaming", name="Panel", profile="bench", sql=sql
        )
        chart = query["visualizations"][0]["id"]
        owner.ask("POST", f"{path}/panels", query=query["id"], visualization=chart)
    return path


def _cpu_seconds(process: int) -> float:
    """Of it and its children, living or not."""
    stats = [Path(f"/proc/{each}/stat").read_text() for each in process_tree(process)]
    ticks = sum(int(field) for stat in stats for field in stat.rpartition(")")[2].split()[11:15])
    return ticks / os.sysconf("SC_CLK_TCK")


def _view(people: list[_Person], dashboard: str, seconds: int) -> None:
    """Each polls once a second, and together they are spread evenly over it."""
    started = time.monotonic()

    def poll(number: int) -> None:
        people[number].connection.close()  # The server may have, while it was idle.
        for second in range(seconds):
            time.sleep(max(started + second + number / len(people) - time.monotonic(), 0))
            people[number].count_on(dashboard)

    with ThreadPoolExecutor(len(people)) as pool:
        list(pool.map(poll, range(len(people))))


def _await_count(person: _Person, dashboard: str, count: int) -> None:
    deadline = time.monotonic() + watching.PATIENCE_SECONDS
    person.connection.close()
    while (shown := person.count_on(dashboard)) != count:
        if time.monotonic() > deadline:
            raise SystemExit(f"The dashboard counts {shown:,} orders, and not {count:,}")
        time.sleep(1)


def run(settings: Settings) -> None:
    seconds, count = max(int(min(settings.seconds, 15)), 1), settings.messages
    source = orders.ensure_topic(count)
    print(f"\nSix panels on {count:,} orders and {freshness.RATE:,} more a second", flush=True)
    costs: dict[int, list[float]] = {1: [], VIEWERS: []}
    with (
        _server() as (server, address),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        people = [_Person(f"viewer{number}", address) for number in range(VIEWERS)]
        with watching.held_back(source) as (topic, commit):
            dashboard = _make_dashboard(people[0], topic)
            people[0].count_on(dashboard, "start")
            commit()
            keys = np.arange(seconds * freshness.RATE)
            # The window grows, so the two take turns at going first.
            for turn in range(settings.rounds):
                for viewers in sorted(costs, reverse=turn % 2 == 1):
                    _await_count(people[0], dashboard, count)
                    time.sleep(1)  # Or that answer would be shared.
                    before = _cpu_seconds(server)
                    sending = pool.submit(freshness.produce, topic, keys, 0)
                    _view(people[:viewers], dashboard, seconds)
                    count += len(sending.result())
                    costs[viewers].append((_cpu_seconds(server) - before) / seconds)
            _await_count(people[0], dashboard, count)
    for viewers, shares in costs.items():
        print(f"  {viewers:>2} watching{100 * statistics.median(shares):>10.1f}% of a core")
    ratio = statistics.median(many / one for one, many in zip(*costs.values(), strict=True))
    report(f"CPU for {VIEWERS} viewers against one", ratio, at_most=1.5)
