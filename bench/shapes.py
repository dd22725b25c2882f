"""Topics of shapes that do not flatter streammill, each into pandas against tuned Python."""

import gc
import hashlib
import ipaddress
import itertools
import json
import os
import random
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import pandas as pd
import pyarrow as pa

from bench import orders
from bench.consumers import TUNED_FETCHING
from bench.harness import Race, Run, Settings, report, temporary_home, timed
from bench.read import from_the_start, tuned_frame
from servers.kafka import Kafka
from servers.server import HOST

Order = dict[str, Any]

# Making messages takes longer than reading them, so a topic repeats its first tenth.
_REPEATS = 10
_WORDS = ["crate", "pallet", "fragile", "café", "north", "dock", '"urgent"', "line\nbreak", "42"]


def _as_it_is(order: Order, _chance: random.Random) -> Order:
    return order


def _wide(order: Order, chance: random.Random) -> Order:
    kinds: list[Callable[[], object]] = [
        lambda: chance.randrange(100_000),
        lambda: chance.randrange(1, 100_000) / 64,
        lambda: chance.choice(_WORDS),
        lambda: chance.random() < 0.5,
    ]
    names = {"order_id": order["order_id"], "sequence": order["sequence"]}
    return names | {f"field_{each}": kinds[each % 4]() for each in range(198)}


def _deep(order: Order, chance: random.Random) -> Order:
    inner: object = order["customer"]
    for level in range(16):
        inner = {"rank": chance.randrange(100), "within": [inner] if level % 4 == 0 else inner}
    return order | {"customer": inner}


def _large(order: Order, chance: random.Random) -> Order:
    """Half of it is one text, and half a list of objects."""
    text = " ".join(chance.choices(_WORDS, k=3200))
    return order | {"note": text, "items": (order["items"] * 520)[:520]}


def _shuffled(value: Any, chance: random.Random) -> Any:
    if isinstance(value, list):
        return [_shuffled(each, chance) for each in value]
    if isinstance(value, dict):
        keys = chance.sample(list(value), len(value))
        return {key: _shuffled(value[key], chance) for key in keys}
    return value


@dataclass(frozen=True)
class Shape:
    """A message is about `weight` times as large as an order, and there are as many times fewer."""

    name: str
    title: str
    change: Callable[[Order, random.Random], Order] = _as_it_is
    weight: int = 1
    partitions: int = orders.PARTITIONS
    compression: str = "none"

    def make(self, count: int) -> Iterator[Order]:
        chance = random.Random(3)
        distinct = orders.generate(max(count // _REPEATS, 1))
        return map(self.change, distinct, itertools.repeat(chance))


SHAPES = [
    Shape("wide", "200 columns", _wide, weight=12),
    Shape("deep", "Twenty levels of nesting", _deep, weight=2),
    Shape("large", "Messages of 50 kB", _large, weight=160),
    Shape("shuffled", "Keys in another order in each message", _shuffled),
    Shape("zstd", "zstd batches", compression="zstd"),
    Shape("narrow", "One partition", partitions=1),
    Shape("spread", "1,000 partitions", partitions=1000),
]


def digest(frame: pd.DataFrame) -> tuple[int, int, str]:
    """Takes in every payload value of a sample, whatever the order of rows, columns and fields."""
    payload = frame[[name for name in frame.columns if not name.startswith("_sm_")]]
    sample = pa.Table.from_pandas(payload[payload["sequence"].to_numpy() % 97 == 0])
    rows = sample.select(payload.columns).sort_by("sequence").to_pylist()
    hashed = hashlib.sha256(json.dumps(rows, sort_keys=True).encode()).hexdigest()
    return len(frame), int(frame["sequence"].sum()), hashed


def tuned_python(topic: str, count: int, weight: int, connection: dict[str, str]) -> Run:
    def work() -> pd.DataFrame:
        source = from_the_start(topic, TUNED_FETCHING | connection)
        return tuned_frame(source, count, 10_000 // weight)

    gc.disable()
    return timed(work, digest)


def streammill(topic: str, _count: int, _weight: int, connection: dict[str, str]) -> Run:
    import streammill as sm  # Here, so that its libraries do not count as the peer's memory.

    with temporary_home():
        sm.profiles.add("p", {name.replace(".", "_"): each for name, each in connection.items()})
        client = sm.stream("p")
        return timed(lambda: client.read(topic, limit=None, offset="earliest"), digest)


def _race(shape: Shape, settings: Settings, connection: dict[str, str]) -> None:
    count = settings.messages // 2 // shape.weight
    topic = orders.ensure_topic(
        count,
        shape.name,
        make=shape.make,
        partitions=shape.partitions,
        compression=shape.compression,
    )
    race = Race(
        f"{shape.title}: {count:,} into pandas",
        {"streammill": streammill, "tuned Python": tuned_python},
        (topic, count, shape.weight, connection),
        settings.rounds,
    )
    race.check()
    report("times faster than tuned Python", race.ratio("tuned Python", "streammill"), at_least=1)


def _race_over_tls(settings: Settings, folder: Path) -> None:
    from cryptography.x509 import IPAddress

    from support.secure import Certificate  # It imports streammill, which the peer must not.

    authority = Certificate(folder, "ca", authority=True)
    own = Certificate(folder, "broker", authority, host=IPAddress(ipaddress.ip_address(HOST)))
    keys = {"ssl.keystore.type": "PEM", "ssl.keystore.location": own.both}
    broker = Kafka(folder, listeners={"TLS": "SSL"}, properties=keys)
    broker.start()
    connection = {
        "bootstrap.servers": broker.address("TLS"),
        "security.protocol": "SSL",
        "ssl.ca.location": str(authority.pem),
    }
    try:
        with mock.patch.dict(os.environ, broker.exports()):
            _race(Shape("secure", "TLS"), settings, connection)
    finally:
        broker.kill()


def run(settings: Settings) -> None:
    for shape in SHAPES:
        _race(shape, settings, {"bootstrap.servers": orders.bootstrap()})
    with tempfile.TemporaryDirectory(prefix="streammill-bench-") as folder:
        _race_over_tls(settings, Path(folder))
