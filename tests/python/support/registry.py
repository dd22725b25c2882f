"""The real schema registry, and messages made and read by confluent-kafka's serializers."""

import contextlib
import io
import json
import os
import re
import ssl
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fastavro
import httpx
import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient, topic_subject_name_strategy
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import SerializationContext

import streammill as sm
from servers.shared import Service

BY_TOPIC = {"subject.name.strategy": topic_subject_name_strategy}


def record(name="Order", /, **fields):
    """An Avro record. A field is its type, or a pair of its type and its default."""
    listed = [
        {"name": field, "type": kind[0], "default": kind[1]}
        if isinstance(kind, tuple)
        else {"name": field, "type": kind}
        for field, kind in fields.items()
    ]
    return {"type": "record", "name": name, "fields": listed}


def bare_avro(schema, value):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, fastavro.parse_schema(schema), value)
    return out.getvalue()


def rows_of(client, topic, **keywords):
    """The whole topic, oldest first, as an Arrow table."""
    return client.read(topic, None, **({"offset": "earliest", "frame": "arrow"} | keywords))


def payloads(table):
    return table.select([n for n in table.column_names if not n.startswith("_sm_")]).to_pylist()


class Registry:
    """Another client's view of a registry."""

    def __init__(self, url):
        self.url = url
        self.client = SchemaRegistryClient({"url": url})

    def close(self):
        self.client._rest_client.session.close()

    def avro(self, topic, schema, values, part="value", headers=None, **settings):
        """Registers the schema under the topic's subject, and encodes each value."""
        text = json.dumps(schema) if isinstance(schema, dict | list | str) else schema
        serializer = AvroSerializer(self.client, text, conf=BY_TOPIC | settings)
        return [serializer(each, SerializationContext(topic, part, headers)) for each in values]

    def from_avro(self, topic, encoded, part="value"):
        deserializer = AvroDeserializer(self.client, conf=BY_TOPIC)
        return [deserializer(each, SerializationContext(topic, part)) for each in encoded]

    def versions(self, subject):
        reply = httpx.get(f"{self.url}/subjects/{subject}/versions")
        return [] if reply.status_code == 404 else reply.json()


class Gateway(ThreadingHTTPServer):
    """Stands before the real registry for what that lacks: a count of requests, sign-in, TLS,
    GUIDs and faults."""

    def __init__(self, target, context=None):
        super().__init__(("127.0.0.1", 0), _GatewayRequest)
        if context:
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if context else 'http'}://127.0.0.1:{self.server_port}"
        self.upstream = httpx.Client(base_url=target)
        self.peer = Registry(self.url)
        self.paths = []
        # Takes the request, and gives a status and a body to answer with, or None to pass it on.
        self.intercept = lambda request: None

    def handle_error(self, *_):
        """Clients hang up, and fail handshakes, on purpose."""


class _GatewayRequest(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.paths.append(self.path)
        status, answer = self.server.intercept(self) or self._pass_on(body)
        answer = answer.encode() if isinstance(answer, str) else json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_POST = do_GET  # noqa: N815

    def _pass_on(self, body):
        path = re.sub(r"guids/([-\w]+)", lambda m: f"ids/{uuid.UUID(m[1]).int}", self.path)
        headers = {"Content-Type": "application/vnd.schemaregistry.v1+json"}
        reply = self.server.upstream.request(self.command, path, content=body, headers=headers)
        answer = reply.json()
        if "id" in answer:
            answer["guid"] = str(uuid.UUID(int=answer["id"]))
        return reply.status_code, answer

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def registry():
    """The shared registry. Others use it too, so name subjects after a new topic."""
    with contextlib.ExitStack() as stack:
        exports = os.environ
        if "SCHEMA_REGISTRY_URL" not in exports:
            exports = stack.enter_context(Service("registry").borrowed())
        yield stack.enter_context(contextlib.closing(Registry(exports["SCHEMA_REGISTRY_URL"])))


@pytest.fixture
def typed(kafka, registry):
    """A client that has the registry."""
    with sm.stream(f"{kafka.url}?schema_registry_url={registry.url}") as opened:
        yield opened


@pytest.fixture
def gateway(registry):
    """Starts a Gateway. With a certificate it speaks TLS, and with `clients` it asks for theirs."""

    def start(certificate=None, clients=None):
        context = None
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate.both)
        if clients:
            context.load_verify_locations(clients.pem)
            context.verify_mode = ssl.CERT_REQUIRED
        server = stack.enter_context(Gateway(registry.url, context))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        stack.callback(server.upstream.close)
        stack.callback(server.peer.close)
        stack.callback(server.shutdown)
        return server

    with contextlib.ExitStack() as stack:
        yield start
