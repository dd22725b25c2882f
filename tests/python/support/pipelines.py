"""Pipelines at work, and what pyiceberg finds in their tables."""

import contextlib
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.lake import open_iceberg
from support.shell import streammill
from support.topics import wait_until


def landed(table, *columns):
    """Its rows in the order of their first column, or None while there is no such table.

    They are dicts of the payload, or else values or tuples of the chosen columns.
    """
    catalog = open_iceberg()
    if not catalog.table_exists(table):
        return None
    rows = catalog.load_table(table).scan().to_arrow()
    names = list(columns) or [name for name in rows.column_names if not name.startswith("_sm_")]
    found = sorted(rows.select(names).to_pylist(), key=lambda row: row[names[0]])
    if len(columns) == 1:
        return [row[columns[0]] for row in found]
    return [tuple(row.values()) for row in found] if columns else found


def rows_added(table):
    """By each version that added any, oldest first."""
    snapshots = open_iceberg().load_table(table).snapshots()
    appends = [each.summary for each in snapshots if each.summary.operation.value != "replace"]
    return [count for each in appends if (count := int(each.get("added-records") or 0))]


@contextlib.contextmanager
def running(run, *arguments, **keywords):
    """Runs a pipeline on a thread, and gives a function that waits for a condition meanwhile."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(run, *arguments, stop=stop, **keywords)

        def until(condition):
            wait_until(lambda: future.result() if future.done() else condition(), "it has landed")
            assert not future.done()

        try:
            yield until
        finally:
            stop.set()
        future.result()


@pytest.fixture
def kafka_variables(monkeypatch):
    """Sets STREAMMILL_KAFKA_* variables, none of which is set to begin with."""
    for name in list(os.environ):
        if name.startswith("STREAMMILL_KAFKA_"):
            monkeypatch.delenv(name)

    def set_them(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"STREAMMILL_KAFKA_{name.upper()}", value)

    return set_them


@pytest.fixture
def collection(kafka, tmp_path):
    """Makes a collection from a connection file, with any more lines of its spec."""

    def create(name, *lines, servers=kafka.bootstrap):
        file = tmp_path / f"{name}.yaml"
        spec = (f"servers: '{servers}'", *lines)
        file.write_text(
            "kind: connectionDef\napiVersion: '1.0'\n"
            "type: streammill.conn.kafka:KafkaStreamSrcConn\nspec:\n  " + "\n  ".join(spec)
        )
        streammill("collection", "create", "--name", name, "--conn-file", file)

    return create
