"""Keeps the large orders, and each batch's totals by region.

streammill collection create --name shop --conn-file kafka.yaml
streammill run examples/publisher.py
"""

import polars as pl

import streammill as sm

ORDER = {
    "type": "object",
    "properties": {
        "id": {"type": "integer"},
        "region": {"type": "string"},
        "amount": {"type": "number"},
    },
    "required": ["id", "region", "amount"],
}


@sm.stream_publisher(
    source=sm.StreamSource(topic="orders", schema=ORDER, rollover_messages=100_000),
    flush_interval_mins=1,
    output_tables=["large_orders", "region_totals"],
)
def orders(frames: list[pl.DataFrame]) -> tuple[pl.DataFrame, pl.DataFrame]:
    batch = sm.concat(frames)
    totals = batch.group_by("region").agg(pl.sum("amount"), until=pl.max("_sm_timestamp"))
    return batch.filter(pl.col("amount") > 100), totals
