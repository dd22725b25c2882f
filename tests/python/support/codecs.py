"""Avro and Protobuf payloads from other people's encoders, and the product's reading of them."""

import io
import json
import subprocess
import warnings
from pathlib import Path

import fastavro
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.type import date_pb2

import streammill as sm
from support.consumed import consume

GOOGLE_TYPES = Path(date_pb2.__file__).parent
# Lets protoc find them.
PACKAGES = f"-I{GOOGLE_TYPES.parent.parent}"


def record(*fields, name="R", **types):
    """An Avro record of whole `fields`, then of one for each of `types`."""
    fields += tuple({"name": field, "type": kind} for field, kind in types.items())
    return {"type": "record", "name": name, "fields": list(fields)}


def to_avro(schema, datum):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, schema, datum)
    return out.getvalue()


def from_avro(schema, payload, **options):
    source = io.BytesIO(payload)
    datum = fastavro.schemaless_reader(source, schema, **options)
    assert source.read() == b""
    return datum


def rows_of(table):
    """Without the metadata columns."""
    own = [name for name in table.column_names if not name.startswith("_sm_")]
    return table.select(own).to_pylist(maps_as_pydicts="strict")


class Codec:
    """Reads and writes bare payloads through a real topic. A schema is text, a path or JSON."""

    def __init__(self, kafka, client):
        self.kafka, self.client = kafka, client
        self._unwritten = kafka.create()

    @staticmethod
    def _given(schema):
        return json.dumps(schema) if isinstance(schema, dict | list) else schema

    def read(self, schema, payloads, frame="arrow", **options):
        topic = self.kafka.create(payloads)
        options |= {"schema": self._given(schema), "frame": frame}
        return self.client.read(topic, limit=None, offset="earliest", **options)

    def rows(self, schema, payloads, **options):
        table = self.read(schema, payloads, **options)
        assert "_sm_error" not in table.column_names, table["_sm_error"].drop_null()
        return rows_of(table)

    def outcomes(self, schema, payloads, **options):
        """For each payload, its row or the reason that it has none."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            table = self.read(schema, payloads, **options)
        table.validate(full=True)
        if "_sm_error" not in table.column_names:
            return rows_of(table)
        pairs = list(zip(rows_of(table), table["_sm_error"].to_pylist(), strict=True))
        assert all(value is None for row, reason in pairs if reason for value in row.values())
        return [reason or row for row, reason in pairs]

    def write(self, frame, schema, **options):
        topic = self.kafka.create()
        self.client.write(frame, topic, schema=self._given(schema), **options)
        return [message.value() or b"" for message in consume(self.kafka, topic)]

    def refusal(self, frame, schema, **options):
        """Why a write is refused."""
        with pytest.raises(sm.ArgumentError) as raised:
            self.client.write(frame, self._unwritten, schema=self._given(schema), **options)
        assert self.kafka.end_offsets(self._unwritten) == [0]
        return str(raised.value)


@pytest.fixture(scope="session")
def codec(kafka, client):
    return Codec(kafka, client)


@pytest.fixture
def protoc(tmp_path):
    """Gives Google's class for a message of some text. Leaves main.proto and main.desc behind."""

    def compile_text(text, message="M", *includes):
        (tmp_path / "main.proto").write_text(text)
        command = ["protoc", "-I.", *includes, "--include_imports", "-omain.desc", "main.proto"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        files = descriptor_pb2.FileDescriptorSet.FromString((tmp_path / "main.desc").read_bytes())
        pool = descriptor_pool.DescriptorPool()
        for file in files.file:
            pool.Add(file)
        declared = pool.FindFileByName("main.proto").message_types_by_name
        return message_factory.GetMessageClass(declared[message or next(iter(declared))])

    return compile_text
