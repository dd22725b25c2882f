"""The dataset that the freshness benchmark runs."""

import os

from streammill import Field, KafkaSource, dataset, field, source


@source(
    KafkaSource(topic=os.environ["BENCH_TOPIC"], brokers=os.environ["KAFKA_BOOTSTRAP"]),
    cdc="upsert",
    table="bench.orders",
)
@dataset(index=True)
class Order:
    order_id: Field[str] = field(key=True)
    sequence: Field[int] = field()
    region: Field[str] = field()
    status: Field[str] = field()
    amount: Field[float] = field()
    email: Field[str] = field()
