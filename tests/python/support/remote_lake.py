"""Lakes on a REST catalog and on S3, and a gateway that stands in front of either server."""

import contextlib
import http.client
import json
import ssl
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import boto3
import pytest
from pyiceberg.catalog.rest import RestCatalog

import streammill as sm
from servers.rest import Rest
from servers.shared import Service
from support.lake import sqlite_catalog


@pytest.fixture(scope="session")
def rest_uri():
    """The shared REST catalog, with its tables on this machine. Use a `namespace` of your own."""
    with Service("rest").borrowed() as exports:
        yield exports["ICEBERG_REST_URI"]


@pytest.fixture
def namespace():
    return f"n{uuid.uuid4().hex[:12]}"


@pytest.fixture(scope="session")
def s3_settings():
    """The `s3.*` settings for the shared S3 server."""
    with Service("s3").borrowed() as exports:
        yield {
            "s3.endpoint": exports["S3_ENDPOINT"],
            "s3.region": "us-east-1",
            "s3.access-key-id": exports["S3_ACCESS_KEY_ID"],
            "s3.secret-access-key": exports["S3_SECRET_ACCESS_KEY"],
        }


@pytest.fixture(scope="session")
def s3(s3_settings):
    """boto3's client of that server."""
    client = boto3.client(
        "s3",
        endpoint_url=s3_settings["s3.endpoint"],
        region_name=s3_settings["s3.region"],
        aws_access_key_id=s3_settings["s3.access-key-id"],
        aws_secret_access_key=s3_settings["s3.secret-access-key"],
    )
    with contextlib.closing(client):
        yield client


@pytest.fixture(scope="session")
def bucket(s3):
    name = f"lake-{uuid.uuid4().hex[:12]}"
    s3.create_bucket(Bucket=name)
    yield name
    s3.delete_bucket(Bucket=name)


@pytest.fixture(scope="session")
def rest_s3_uri(tmp_path_factory, s3_settings, bucket):
    """A REST catalog with its tables on S3."""
    warehouse = {"warehouse": f"s3://{bucket}/rest"}
    server = Rest(tmp_path_factory.mktemp("rest"), s3=s3_settings | warehouse)
    try:
        server.start()
        yield server.uri
    finally:
        server.kill()


@pytest.fixture
def rest_lake(rest_uri):
    """Points this test's home at the REST catalog, and gives pyiceberg on it."""
    sm.catalog.set({"uri": rest_uri})
    return RestCatalog("rest", uri=rest_uri)


@pytest.fixture
def s3_lake(home, s3_settings, bucket, namespace):
    """The same for the home folder's SQLite catalog with a warehouse on S3."""
    settings = s3_settings | {"warehouse": f"s3://{bucket}/{namespace}"}
    sm.catalog.set(settings)
    (home / "lake").mkdir()
    return sqlite_catalog(home / "lake/catalog.db", **settings)


@pytest.fixture
def rest_s3_lake(rest_s3_uri, s3_settings):
    """The same for a REST catalog with its tables on S3."""
    sm.catalog.set(s3_settings | {"uri": rest_s3_uri})
    return RestCatalog("rest", uri=rest_s3_uri, **s3_settings)


@dataclass
class Request:
    method: str
    path: str
    #: By their names in lower case.
    headers: dict
    body: bytes


@dataclass
class Reply:
    status: int
    #: Bytes, or a value to send as JSON.
    body: object = b""
    headers: dict = field(default_factory=dict)


class Gateway(ThreadingHTTPServer):
    """Answers with `handle(request)`, which at first is `forward`. For None, it hangs up."""

    def __init__(self, upstream, tls: ssl.SSLContext | None = None):
        super().__init__(("127.0.0.1", 0), _Passage)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.handle = self.forward
        self.requests = []
        self._upstream = urlsplit(upstream).netloc
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def forward(self, request):
        with contextlib.closing(http.client.HTTPConnection(self._upstream)) as far:
            far.request(request.method, request.path, request.body or None, request.headers)
            reply = far.getresponse()
            kept = {"ETag": tag} if (tag := reply.getheader("ETag")) else {}
            return Reply(reply.status, reply.read(), kept)


class _Passage(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(self.command, self.path, headers, body)
        self.server.requests.append(request)
        reply = self.server.handle(request)
        if reply is None:
            self.close_connection = True
            return
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_DELETE = do_GET  # noqa: N815  The names that the library looks for.

    def log_message(self, *_):
        pass


@pytest.fixture
def start_gateway():
    """Starts a `Gateway(upstream)`."""
    with contextlib.ExitStack() as stack:

        def start(upstream, tls=None):
            server = stack.enter_context(Gateway(upstream, tls))
            stack.callback(server.shutdown)
            return server

        yield start
