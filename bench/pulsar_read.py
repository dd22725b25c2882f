"""A whole Pulsar topic into pandas, types inferred, on a new connection."""

import gc
import json
import os
import urllib.request
from typing import Any

import pandas as pd
import pulsar

from bench import orders
from bench.harness import Race, Run, Settings, report, timed
from bench.read import summary
from servers.shared import Service


def _client(url: str) -> pulsar.Client:
    return pulsar.Client(url, logger=pulsar.ConsoleLogger(pulsar.LoggerLevel.Error))


def _admin(method: str, url: str, body: bytes | None = None) -> None:
    request = urllib.request.Request(url, body, {"Content-Type": "application/json"}, method=method)
    urllib.request.urlopen(request).close()


def _fill(url: str, topic: str, count: int) -> None:
    print(f"Writing {count:,} orders to {topic}", flush=True)
    client = _client(url)
    producer = client.create_producer(
        topic,
        batching_enabled=True,
        batching_max_publish_delay_ms=100,
        block_if_queue_full=True,
        max_pending_messages=10_000,
        max_pending_messages_across_partitions=10_000 * orders.PARTITIONS,
    )
    for order in orders.generate(count):
        producer.send_async(
            json.dumps(order, separators=(",", ":")).encode(),
            lambda *_: None,
            partition_key=order["order_id"],
            properties={"source": "checkout"},
        )
    producer.flush()
    client.close()


def with_reader(url: str, topic: str, count: int) -> Run:
    def work() -> pd.DataFrame:
        reader = client.create_reader(topic, pulsar.MessageId.earliest)
        return pd.DataFrame([json.loads(reader.read_next().data()) for _ in range(count)])

    client = _client(url)
    run = timed(work, summary)
    client.close()
    return run


def tuned_python(url: str, topic: str, count: int) -> Run:
    """Many messages a call, which only a consumer gives, and no merging of partitions."""

    def work() -> pd.DataFrame:
        rows: list[Any] = []
        for name in client.get_topic_partitions(topic):
            consumer = client.subscribe(
                name,
                f"bench-{os.getpid()}",
                initial_position=pulsar.InitialPosition.Earliest,
                receiver_queue_size=20_000,
                batch_receive_policy=pulsar.ConsumerBatchReceivePolicy(2000, -1, 5),
            )
            last = consumer.get_last_message_id()
            while True:
                messages = consumer.batch_receive()
                rows += [json.loads(message.data()) for message in messages]
                if messages and _numbers(messages[-1].message_id()) == _numbers(last):
                    break
            consumer.unsubscribe()
        assert len(rows) == count
        return pd.DataFrame(rows)

    client = _client(url)
    gc.disable()
    run = timed(work, summary)
    client.close()
    return run


def _numbers(message_id: Any) -> tuple[int, int, int]:
    return message_id.ledger_id(), message_id.entry_id(), message_id.batch_index()


def with_streammill(url: str, topic: str, _count: int) -> Run:
    import streammill as sm  # Here, so that its libraries do not count as the peers' memory.

    client = sm.stream(url)
    return timed(lambda: client.read(topic, limit=None, offset="earliest"), summary)


def run(settings: Settings) -> None:
    topic = f"bench-orders-{os.getpid()}"
    ours, usual, tuned = "streammill", "a reader with json.loads", "tuned, with json.loads"
    with Service("pulsar").borrowed() as exports:
        url = exports["PULSAR_URL"]
        resource = (
            f"{exports['PULSAR_ADMIN_URL']}/admin/v2/persistent/public/default/{topic}/partitions"
        )
        _admin("PUT", resource, str(orders.PARTITIONS).encode())
        try:
            _fill(url, topic, settings.messages)
            race = Race(
                f"{settings.messages:,} JSON orders from Pulsar into pandas",
                {ours: with_streammill, usual: with_reader, tuned: tuned_python},
                (url, topic, settings.messages),
                settings.rounds,
            )
        finally:
            _admin("DELETE", f"{resource}?force=true")
    race.check()
    report("times faster than a reader", race.ratio(usual, ours), at_least=4)
    report("times faster than the tuned client", race.ratio(tuned, ours), at_least=4)
