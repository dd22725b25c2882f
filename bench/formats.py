"""A whole topic of Avro or Protobuf into pandas, on a new connection."""

import io
import json
import runpy
import subprocess
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from bench import orders
from bench.harness import Race, Run, Settings, build, report, timed
from bench.read import bare_librdkafka, from_the_start, summary

Row = dict[str, Any]


def _record(name: str, **types: Any) -> Row:
    fields = [{"name": field, "type": kind} for field, kind in types.items()]
    return {"type": "record", "name": name, "fields": fields}


AVRO = _record(
    "Order",
    order_id="string",
    sequence="long",
    region="string",
    status="string",
    amount="double",
    express="boolean",
    customer=_record("Customer", id="long", email="string", country="string"),
    coupon=["null", "string"],
    items={"type": "array", "items": _record("Item", sku="string", quantity="int", price="double")},
    note=["null", "string"],
)

PROTO = """
syntax = "proto3";
message Order {
  message Customer { int64 id = 1; string email = 2; string country = 3; }
  message Item { string sku = 1; int32 quantity = 2; double price = 3; }
  string order_id = 1;
  int64 sequence = 2;
  string region = 3;
  string status = 4;
  double amount = 5;
  bool express = 6;
  Customer customer = 7;
  optional string coupon = 8;
  repeated Item items = 9;
  optional string note = 10;
}
"""


def _generated_class() -> Any:
    with TemporaryDirectory() as folder:
        Path(folder, "order.proto").write_text(PROTO)
        subprocess.run(["protoc", "--python_out=.", "order.proto"], cwd=folder, check=True)
        return runpy.run_path(f"{folder}/order_pb2.py")["Order"]


def _poll_loop(topic: str, count: int, decode: Callable[[bytes], Any]) -> Run:
    def work() -> pd.DataFrame:
        source = from_the_start(topic, {})
        rows: list[Any] = []
        while len(rows) < count:
            if (message := source.poll(1)) is not None:
                rows.append(decode(message.value() or b""))
        return pd.DataFrame(rows)

    return timed(work, summary)


def with_fastavro(topic: str, count: int) -> Run:
    import fastavro

    schema = fastavro.parse_schema(AVRO)
    return _poll_loop(
        topic, count, lambda value: fastavro.schemaless_reader(io.BytesIO(value), schema, None)
    )


def with_generated_classes(topic: str, count: int) -> Run:
    parse = _generated_class().FromString

    # By hand, which is several times quicker than the usual MessageToDict.
    def decode(value: bytes) -> Row:
        order = parse(value)
        customer = order.customer
        return {
            "order_id": order.order_id,
            "sequence": order.sequence,
            "region": order.region,
            "status": order.status,
            "amount": order.amount,
            "express": order.express,
            "customer": {"id": customer.id, "email": customer.email, "country": customer.country},
            "coupon": order.coupon if order.HasField("coupon") else None,
            "items": [
                {"sku": item.sku, "quantity": item.quantity, "price": item.price}
                for item in order.items
            ],
            "note": order.note if order.HasField("note") else None,
        }

    return _poll_loop(topic, count, decode)


def _streammill(topic: str, schema: str) -> Run:
    import streammill as sm  # Here, so that its libraries do not count as the peers' memory.

    client = sm.stream(f"kafka://{orders.bootstrap()}")
    return timed(lambda: client.read(topic, limit=None, offset="earliest", schema=schema), summary)


def our_avro(topic: str, _count: int) -> Run:
    return _streammill(topic, json.dumps(AVRO))


def our_protobuf(topic: str, _count: int) -> Run:
    return _streammill(topic, PROTO)


def avro_topic(count: int) -> str:
    import fastavro

    schema = fastavro.parse_schema(AVRO)

    def encode(order: Row) -> bytes:
        out = io.BytesIO()
        fastavro.schemaless_writer(out, schema, order)
        return out.getvalue()

    return orders.ensure_topic(count, "avro", encode)


def protobuf_topic(count: int) -> str:
    order = _generated_class()
    return orders.ensure_topic(count, "protobuf", lambda row: order(**row).SerializeToString())


def _race(
    name: str, topic: str, contestants: dict[str, Callable[..., Run]], settings: Settings
) -> float:
    """Return how many times faster the first contestant is than the second."""
    build("bare_consumer")
    ours, peer = contestants
    race = Race(
        f"{settings.messages:,} {name} orders into pandas",
        contestants | {"bare librdkafka": bare_librdkafka},
        (topic, settings.messages),
        settings.rounds,
    )
    race.check(ours, peer)
    report("time against bare librdkafka", race.ratio(ours, "bare librdkafka"))
    return race.ratio(peer, ours)


def run_avro(settings: Settings) -> None:
    topic = avro_topic(settings.messages)
    ratio = _race("Avro", topic, {"streammill": our_avro, "fastavro": with_fastavro}, settings)
    report("times faster than a poll loop with fastavro", ratio, at_least=10)


def run_protobuf(settings: Settings) -> None:
    ratio = _race(
        "Protobuf",
        protobuf_topic(settings.messages),
        {"streammill": our_protobuf, "generated classes": with_generated_classes},
        settings,
    )
    report("times faster than one with generated classes", ratio, at_least=8)
