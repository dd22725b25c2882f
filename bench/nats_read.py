"""A JetStream stream into pandas, types inferred, on a new connection."""

import asyncio
import gc
import itertools
import json
from typing import Any

import nats
import pandas as pd
from nats.aio.msg import Msg
from nats.js.errors import NotFoundError

from bench import orders
from bench.harness import Race, Run, Settings, report, timed
from bench.read import summary
from servers.shared import Service


async def _ensure_stream(url: str, count: int) -> str:
    name = f"bench-orders-{count}"
    async with await nats.connect(url) as connection:
        js = connection.jetstream(timeout=60)
        try:
            if (await js.stream_info(name)).state.messages == count:
                return name
            await js.delete_stream(name)
        except NotFoundError:
            pass
        print(f"Writing {count:,} orders to {name}", flush=True)
        await js.add_stream(name=name, subjects=[name])
        distinct = (
            json.dumps(order, separators=(",", ":")).encode()
            for order in orders.generate(min(count, orders.DISTINCT_ORDERS))
        )
        values = itertools.islice(itertools.cycle(distinct), count)
        for number, value in enumerate(values, start=1):
            # Waiting for one now and then keeps the server from falling behind.
            publish = js.publish if number % 2000 == 0 or number == count else connection.publish
            await publish(name, value, headers={"source": "checkout"})
        if (await js.stream_info(name)).state.messages != count:
            raise SystemExit(f"{name} does not hold the {count:,} orders that were sent to it")
    return name


async def _call_back(url: str, stream: str, count: int) -> list[Any]:
    """An ordered push consumer with a callback. Large pulls take half as long again."""
    rows: list[Any] = []
    whole = asyncio.Event()

    async def take(message: Msg) -> None:
        rows.append(json.loads(message.data))
        if len(rows) == count:
            whole.set()

    async with await nats.connect(url) as connection:
        await connection.jetstream().subscribe(stream, cb=take, ordered_consumer=True)
        await asyncio.wait_for(whole.wait(), 600)
    return rows


def with_nats_py(url: str, stream: str, count: int) -> Run:
    gc.disable()
    return timed(lambda: pd.DataFrame(asyncio.run(_call_back(url, stream, count))), summary)


def with_streammill(url: str, stream: str, _count: int) -> Run:
    import streammill as sm

    client = sm.stream(url)
    return timed(lambda: client.read(stream, limit=None, offset="earliest"), summary)


def run(settings: Settings) -> None:
    with Service("nats").borrowed() as exports:
        url = exports["NATS_URL"]
        race = Race(
            f"{settings.messages:,} JSON orders from NATS into pandas",
            {"streammill": with_streammill, "nats-py": with_nats_py},
            (url, asyncio.run(_ensure_stream(url, settings.messages)), settings.messages),
            settings.rounds,
        )
    race.check()
    report("times faster than nats-py", race.ratio("nats-py", "streammill"), at_least=4)
