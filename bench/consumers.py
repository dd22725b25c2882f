"""How the Python peers set up confluent-kafka, and parse what it gives them."""

from typing import Any

import pyarrow as pa
import pyarrow.json
from confluent_kafka import Consumer

from bench.orders import bootstrap

_CUSTOMER = pa.struct({"id": pa.int64(), "email": pa.string(), "country": pa.string()})
_ITEM = pa.struct({"sku": pa.string(), "quantity": pa.int64(), "price": pa.float64()})
ORDER_SCHEMA = pa.schema(
    {
        "order_id": pa.string(),
        "sequence": pa.int64(),
        "region": pa.string(),
        "status": pa.string(),
        "amount": pa.float64(),
        "express": pa.bool_(),
        "customer": _CUSTOMER,
        "coupon": pa.string(),
        "items": pa.list_(_ITEM),
        "note": pa.string(),
    }
)

# The best that we found for librdkafka here. The bare consumer uses them too.
TUNED_FETCHING: dict[str, Any] = {
    "fetch.queue.backoff.ms": 1,
    "fetch.wait.max.ms": 10,
    "fetch.max.bytes": 4 << 20,
    "queued.max.messages.kbytes": 8 << 10,
    "socket.nagle.disable": True,
    "enable.auto.offset.store": False,
}


def consumer(settings: dict[str, Any]) -> Consumer:
    """One that commits nothing and is assigned its partitions, so that no rebalance is timed."""
    usual = {"bootstrap.servers": bootstrap(), "group.id": "bench", "enable.auto.commit": False}
    return Consumer(usual | settings)


def parse_lines(values: list[Any], schema: pa.Schema | None = None) -> pa.Table:
    """JSON messages as a table, on the caller's thread but mostly without the GIL."""
    lines = b"\n".join(values)
    whole = pyarrow.json.ReadOptions(use_threads=False, block_size=len(lines) + 1)
    known = pyarrow.json.ParseOptions(explicit_schema=schema)
    return pyarrow.json.read_json(pa.py_buffer(lines), whole, known)
