"""Messages as Debezium writes them, and keyed tables as pyiceberg reads them."""

import json

import pytest

import streammill as sm
from support.topics import Message

TOAST = "__debezium_unavailable_value"


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def envelope(op, before=None, after=None, **source):
    source = {"connector": "postgresql", "lsn": 1} | source
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": 1}


def struct(**fields):
    """A Connect schema. A field is the name of its type, or its schema."""
    listed = [
        ({"type": kind} if isinstance(kind, str) else kind) | {"optional": True, "field": name}
        for name, kind in fields.items()
    ]
    return {"type": "struct", "fields": listed}


def wrapped(row_schema, change):
    source = struct(connector="string", lsn="int64")
    schema = struct(before=row_schema, after=row_schema, source=source, op="string", ts_ms="int64")
    return {"schema": schema, "payload": change}


def keyed(key, value, **more):
    """A message whose key and value are given as JSON, unless they are text, bytes or None."""
    key, value = (compact(each) if isinstance(each, dict) else each for each in (key, value))
    return Message(value, key=key, **more)


def rejecting():
    return pytest.warns(sm.StreammillWarning, match="could not land")


def payload_rows(table, order):
    """The rows of a pyiceberg table, without metadata."""
    rows = table.scan().to_arrow()
    names = [name for name in rows.column_names if not name.startswith("_sm_")]
    return rows.select(names).sort_by(order).to_pylist()


class Keyed:
    """One topic and its table. Each `land` is a run of its own."""

    def __init__(self, kafka, client, iceberg, cdc, partitions=1):
        self.kafka, self.client, self.iceberg, self.cdc = kafka, client, iceberg, cdc
        self.topic = kafka.create(partitions=partitions)

    def land(self, *messages, **options):
        self.kafka.send(self.topic, messages)
        return self.client.land(self.topic, "db.t", until="end", cdc=self.cdc, **options)

    @property
    def table(self):
        return self.iceberg.load_table("db.t")

    def rows(self, order="id"):
        return payload_rows(self.table, order)

    def column(self, name, order="id"):
        return self.table.scan().to_arrow().sort_by(order)[name]

    def types(self):
        fields = self.table.schema().fields
        return {f.name: str(f.field_type) for f in fields if not f.name.startswith("_sm_")}

    def reasons(self):
        """By offset."""
        if not self.iceberg.table_exists("db.t_rejected"):
            return {}
        rejects = self.iceberg.load_table("db.t_rejected").scan().to_arrow().to_pylist()
        return {reject["_sm_offset"]: reject["_sm_error"] for reject in rejects}


@pytest.fixture
def upserts(kafka, client, iceberg):
    return Keyed(kafka, client, iceberg, "upsert")


@pytest.fixture
def debezium(kafka, client, iceberg):
    return Keyed(kafka, client, iceberg, "debezium")
