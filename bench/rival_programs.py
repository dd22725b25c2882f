"""Other tools at streammill's jobs, for the Python of scripts/rivals-python.

Usage: rival_programs NAME TOPIC MESSAGES OUTPUT. Prints its seconds. Its memory would say
little, as it has loaded them all.

Neither framework has a sink for a SQL catalog, so each gets a batching sink of its own kind over
pyiceberg. It takes the messages as bytes and is told the schema, which is far quicker than the
frameworks' usual dict for each message.
"""

import gc
import subprocess
import sys
import time
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bytewax.operators as op
import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.feather
from bytewax.connectors.kafka import KafkaSource
from bytewax.dataflow import Dataflow
from bytewax.outputs import DynamicSink, StatelessSinkPartition
from bytewax.run import cli_main
from pyiceberg.catalog.sql import SqlCatalog
from quixstreams import Application
from quixstreams.sinks import BaseSink

from bench.consumers import ORDER_SCHEMA, TUNED_FETCHING, parse_lines
from bench.orders import APPEND_ROWS, TABLE, bootstrap


class Appender:
    def __init__(self, catalog: Path) -> None:
        self._table = SqlCatalog("streammill", uri=f"sqlite:///{catalog}").load_table(TABLE)
        self.values: list[bytes] = []

    def flush(self) -> None:
        if self.values:
            self._table.append(parse_lines(self.values, ORDER_SCHEMA))
            self.values.clear()


def quix(topic: str, count: int, output: Path) -> None:
    appender = Appender(output)

    class Sink(BaseSink):  # type: ignore[misc]
        def add(self, value: bytes, *_: Any, **__: Any) -> None:
            appender.values.append(value)

        def flush(self) -> None:
            appender.flush()

    with TemporaryDirectory() as state:
        app = Application(
            bootstrap(),
            consumer_group=f"bench-{uuid.uuid4()}",
            auto_offset_reset="earliest",
            commit_interval=60,
            commit_every=APPEND_ROWS,
            consumer_extra_config=TUNED_FETCHING,
            state_dir=state,
            loglevel="WARNING",
        )
        app.dataframe(app.topic(topic, value_deserializer="bytes")).sink(Sink())
        app.run(count=count, collect=False)


def bytewax(topic: str, _count: int, output: Path) -> None:
    appender = Appender(output)

    class Partition(StatelessSinkPartition):  # type: ignore[misc]
        def write_batch(self, messages: list[Any]) -> None:
            appender.values += [each.value for each in messages]
            if len(appender.values) >= APPEND_ROWS:
                appender.flush()

        def close(self) -> None:
            appender.flush()

    class Sink(DynamicSink):  # type: ignore[misc]
        def build(self, *_: Any) -> Partition:
            return Partition()

    flow = Dataflow("land")
    source = KafkaSource([bootstrap()], [topic], tail=False, add_config=TUNED_FETCHING)
    op.output("table", op.input("topic", flow, source), Sink())
    cli_main(flow)


def kcat(topic: str, count: int) -> pd.DataFrame:
    command = ["kcat", "-C", "-q", "-b", bootstrap(), "-t", topic, "-o", "0", "-c", str(count)]
    # Debian's librdkafka 2.0 has no such setting, and pauses for a second once its queue is full.
    settings = {"queued.max.messages.kbytes": 1 << 20, "queued.min.messages": 10_000_000}
    for name, value in (TUNED_FETCHING | settings).items():
        if name != "fetch.queue.backoff.ms":
            command += ["-X", f"{name}={str(value).lower()}"]
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    with subprocess.Popen(command, stdout=subprocess.PIPE) as piped:
        assert piped.stdout
        query = f"from read_ndjson('/dev/fd/{piped.stdout.fileno()}')"
        table = database.execute(query).to_arrow_table()
    frame: pd.DataFrame = table.to_pandas(types_mapper=pd.ArrowDtype)
    return frame


def main(name: str, topic: str, count: str, output: str) -> None:
    gc.disable()
    started = time.perf_counter()
    frame = kcat(topic, int(count)) if name == "kcat" else None
    if frame is None:
        {"quix": quix, "bytewax": bytewax}[name](topic, int(count), Path(output))
    print(time.perf_counter() - started)
    if frame is not None:
        rows = pa.Table.from_pandas(frame).replace_schema_metadata()
        pyarrow.feather.write_feather(rows, output, compression="uncompressed")


if __name__ == "__main__":
    main(*sys.argv[1:])
