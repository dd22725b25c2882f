"""The benchmarks' data: JSON orders of about 300 bytes, with nested and optional fields."""

import itertools
import json
import os
import random
from collections.abc import Callable, Iterator
from typing import Any

from confluent_kafka import KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec
from confluent_kafka.cimpl import NewTopic

PARTITIONS = 12
# A longer topic repeats them, as making orders takes longer than any benchmark.
DISTINCT_ORDERS = 1_000_000
FIRST_TIMESTAMP_MS = 1_767_225_600_000
TABLE = "bench.orders"
# About what streammill commits at a time.
APPEND_ROWS = 200_000

_MOST_QUEUED_BYTES = 64 << 20
_REGIONS = ["eu-west", "eu-north", "us-east", "us-west", "ap-south", "sa-east"]
_STATUSES = ["placed", "paid", "packed", "shipped", "returned"]
_COUNTRIES = ["DE", "FR", "SE", "US", "IN", "BR", "JP"]


def bootstrap() -> str:
    return os.environ["KAFKA_BOOTSTRAP"]


def generate(count: int) -> Iterator[dict[str, Any]]:
    """The same orders on every call."""
    chance = random.Random(1)
    for number in range(count):
        items = [
            {
                "sku": f"SKU-{chance.randrange(100_000):05d}",
                "quantity": chance.randrange(1, 6),
                "price": chance.randrange(100, 20_000) / 100,
            }
            for _ in range(chance.randrange(1, 4))
        ]
        order: dict[str, Any] = {
            "order_id": f"O-{number:09d}",
            "sequence": number,
            "region": chance.choice(_REGIONS),
            "status": chance.choice(_STATUSES),
            "amount": chance.randrange(100, 100_000) / 100,
            "express": chance.random() < 0.2,
            "customer": {
                "id": chance.randrange(1_000_000),
                "email": f"user{chance.randrange(1_000_000)}@example.com",
                "country": chance.choice(_COUNTRIES),
            },
        }
        if chance.random() < 0.3:
            order["coupon"] = f"SAVE{chance.randrange(5, 50)}"
        order["items"] = items
        if chance.random() < 0.1:
            order["note"] = 'Leave it at the café, marked "fragile"'
        yield order


def changed_keys(count: int, keys: int) -> Iterator[int]:
    """Which of the first `keys` orders each of `count` changes is to. The same on every call."""
    chance = random.Random(2)
    return (chance.randrange(keys) for _ in range(count))


def changes(count: int, keys: int) -> Iterator[dict[str, Any]]:
    """New versions of those orders, whose sequence numbers go on from `keys`."""
    for order, key in zip(generate(count), changed_keys(count, keys), strict=True):
        yield order | {"order_id": f"O-{key:09d}", "sequence": keys + order["sequence"]}


def create_topic(admin: AdminClient, name: str, partitions: int = PARTITIONS) -> None:
    admin.create_topics([NewTopic(name, partitions, 1)])[name].result()


def _holds(admin: AdminClient, topic: str, partitions: int) -> int:
    asked = {TopicPartition(topic, each): OffsetSpec.latest() for each in range(partitions)}
    try:
        return sum(answer.result().offset for answer in admin.list_offsets(asked).values())
    except KafkaException:
        return 0


def _to_json(order: dict[str, Any]) -> bytes:
    return json.dumps(order, separators=(",", ":")).encode()


def ensure_topic(
    count: int,
    name: str = "orders",
    encode: Callable[[dict[str, Any]], bytes] = _to_json,
    make: Callable[[int], Iterator[dict[str, Any]]] = generate,
    *,
    partitions: int = PARTITIONS,
    compression: str = "none",
) -> str:
    """A topic of `count` orders a millisecond apart, each with a key and a header."""
    topic = f"bench-{name}-{count}"
    admin = AdminClient({"bootstrap.servers": bootstrap()})
    if topic in admin.list_topics(timeout=30).topics:
        if _holds(admin, topic, partitions) == count:
            return topic
        admin.delete_topics([topic])[topic].result()
    print(f"Writing {count:,} orders to {topic}", flush=True)
    create_topic(admin, topic, partitions)
    producing = {"enable.idempotence": True, "compression.type": compression}
    producer = Producer({"bootstrap.servers": bootstrap(), **producing})
    distinct = ((order["order_id"], encode(order)) for order in make(min(count, DISTINCT_ORDERS)))
    for number, (key, value) in enumerate(itertools.islice(itertools.cycle(distinct), count)):
        while len(producer) > min(50_000, _MOST_QUEUED_BYTES // len(value)):
            producer.poll(0.01)
        producer.produce(
            topic,
            value,
            key=key,
            timestamp=FIRST_TIMESTAMP_MS + number,
            headers=[("source", b"checkout")],
        )
    producer.flush()
    if _holds(admin, topic, partitions) != count:
        raise SystemExit(f"{topic} does not hold the {count:,} orders that were sent to it")
    return topic
