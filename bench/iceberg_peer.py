"""Tuned Python as a writer of orders into Iceberg, and pyiceberg as the judge of every table."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.table import Table

from bench.consumers import ORDER_SCHEMA, TUNED_FETCHING, parse_lines
from bench.orders import TABLE
from bench.read import from_the_start, summary
from support.lake import open_iceberg


def create_table(name: str = TABLE) -> Table:
    catalog = open_iceberg()
    catalog.create_namespace_if_not_exists("bench")
    table: Table = catalog.create_table(name, ORDER_SCHEMA)
    return table


def read_columns(*columns: str) -> pa.Table:
    return open_iceberg().load_table(TABLE).scan(selected_fields=columns).to_arrow()


def table_summary() -> tuple[int, ...]:
    rows = read_columns("sequence", "amount", "coupon", "note", "customer", "items")
    return summary(rows.to_pandas(types_mapper=pd.ArrowDtype))


def count_and_sum() -> tuple[int, int]:
    """The number of rows, and the sum of their sequence numbers."""
    rows = read_columns("sequence")
    return len(rows), pc.sum(rows["sequence"]).as_py()


def _batches(
    topic: str, count: int, rows: int, parsers: ThreadPoolExecutor
) -> Iterator[list[Future[pa.Table]]]:
    source = from_the_start(topic, TUNED_FETCHING)
    for first in range(0, count, rows):
        left = min(rows, count - first)
        parts = []
        while left:
            values: list[Any] = [each.value() for each in source.consume(min(left, 10_000), 1)]
            if values:
                left -= len(values)
                parts.append(parsers.submit(parse_lines, values, ORDER_SCHEMA))
        yield parts


def consume(topic: str, count: int, rows: int, write: Callable[[pa.Table], object]) -> None:
    """Give `write` each batch of `rows` orders, while the next ones are fetched and parsed."""

    def finish(parts: list[Future[pa.Table]]) -> None:
        write(pa.concat_tables([part.result() for part in parts]))

    with ThreadPoolExecutor(2) as parsers, ThreadPoolExecutor(1) as writer:
        writes: deque[Future[None]] = deque()
        for parts in _batches(topic, count, rows, parsers):
            writes.append(writer.submit(finish, parts))
            if len(writes) > 2:
                writes.popleft().result()
        for each in writes:
            each.result()
