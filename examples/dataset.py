"""Keeps each user's current row, for `streammill.table("user").get(7)`.

STREAMMILL_KAFKA_BROKERS=localhost:9092 streammill run examples/dataset.py
"""

from dataclasses import dataclass
from datetime import datetime

from streammill import Field, KafkaSource, dataset, field, source


@dataclass
class Address:
    city: str
    postcode: str | None


@source(KafkaSource(topic="users"), cdc="upsert")
@dataset(index=True)
class User:
    id: Field[int] = field(key=True)
    plan: Field[str] = field()
    address: Field[Address | None] = field()
    updated: Field[datetime] = field(timestamp=True)
