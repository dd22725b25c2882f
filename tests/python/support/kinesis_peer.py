"""Kinesis as kinesalite and boto3 have it, and a go-between for the faults that it lacks."""

import contextlib
import http.server
import itertools
import json
import os
import threading
import time
import urllib.error
import urllib.request

import boto3
import botocore.config
import pytest

from servers.kinesis import Kinesis
from servers.shared import Service
from support.peer import Peer, Record, new_name
from support.topics import wait_until

KEYS = {"aws_access_key_id": "test-key", "aws_secret_access_key": "test-secret-key"}


class KinesisPeer(Peer):
    provider = "kinesis"
    has_headers = False
    text_offsets = True

    def __init__(self, endpoint, server=None):
        self.server = server
        self.endpoint = endpoint
        self.profile = {"type": "kinesis", "region": "us-east-1", "endpoint_url": endpoint, **KEYS}
        self.aws = boto3.client(
            "kinesis",
            region_name="us-east-1",
            endpoint_url=endpoint,
            config=botocore.config.Config(parameter_validation=False),
            **KEYS,
        )

    def close(self):
        self.aws.close()

    def partition_name(self, partition):
        return f"shardId-{partition:012d}"

    def await_active(self, topic):
        def status():
            summary = self.aws.describe_stream_summary(StreamName=topic)
            return summary["StreamDescriptionSummary"]["StreamStatus"]

        wait_until(lambda: status() == "ACTIVE", f"{topic} is active")

    def shards(self, topic):
        return self.aws.list_shards(StreamName=topic)["Shards"]

    def create(self, partitions=1, name=None):
        name = name or new_name()
        self.aws.create_stream(StreamName=name, ShardCount=partitions)
        self.await_active(name)
        return name

    def delete(self, topic):
        def is_gone():
            try:
                self.aws.describe_stream_summary(StreamName=topic)
            except self.aws.exceptions.ResourceNotFoundException:
                return True
            return False

        self.aws.delete_stream(StreamName=topic)
        wait_until(is_gone, f"{topic} is gone")
        # A stream is known by the second of its creation. AWS takes longer than that to delete one.
        second = int(time.time())
        wait_until(lambda: time.time() > second + 1, "the second is over")

    def send(self, topic, records):
        hash_keys = [each["HashKeyRange"]["StartingHashKey"] for each in self.shards(topic)]
        for some in itertools.batched(records, 500, strict=False):
            entries = [
                {
                    "Data": each.value,
                    "PartitionKey": each.key or "-",
                    "ExplicitHashKey": hash_keys[each.partition],
                }
                for each in some
            ]
            assert self.aws.put_records(StreamName=topic, Records=entries)["FailedRecordCount"] == 0

    def received(self, topic):
        records = []
        for partition, shard in enumerate(self.shards(topic)):
            iterator = self.aws.get_shard_iterator(
                StreamName=topic, ShardId=shard["ShardId"], ShardIteratorType="TRIM_HORIZON"
            )["ShardIterator"]
            while (page := self.aws.get_records(ShardIterator=iterator))["Records"]:
                iterator = page["NextShardIterator"]
                records += [
                    Record(each["Data"], each["PartitionKey"], partition=partition)
                    for each in page["Records"]
                ]
        return records

    def consumers(self, topic):
        return []  # Polling readers are unknown to Kinesis.

    def trim(self, topic):
        return False


@contextlib.contextmanager
def running_kinesis(folder, **options):
    server = Kinesis(folder, **options)
    try:
        server.start()
        with contextlib.closing(KinesisPeer(server.endpoint, server)) as peer:
            yield peer
    finally:
        server.kill()


@pytest.fixture(scope="session")
def kinesis_peer():
    with contextlib.ExitStack() as stack:
        if not (endpoint := os.environ.get("KINESIS_ENDPOINT")):
            endpoint = stack.enter_context(Service("kinesis").borrowed())["KINESIS_ENDPOINT"]
        yield stack.enter_context(contextlib.closing(KinesisPeer(endpoint)))


@pytest.fixture
def private_kinesis_peer(tmp_path):
    with running_kinesis(tmp_path / "kinesis") as peer:
        yield peer


def aws_error(kind, message="", status=400):
    return status, {"__type": kind, "message": message}


class GoBetween(http.server.ThreadingHTTPServer):
    """Passes requests on to a server, except where `script[action]` says otherwise.

    A script takes the request and a function that passes one on. It returns a status and a reply,
    or None to hang up.
    """

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target = target
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.script = {}
        #: The action, headers and body of each request.
        self.requests = []
        #: What the replies' Date header says, if not the truth.
        self.clock = None

    def count(self, action):
        return sum(each[0] == action for each in self.requests)

    def handle_error(self, request, client_address):
        """A client that is interrupted hangs up."""


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        action = self.headers["X-Amz-Target"].partition(".")[2]
        self.server.requests.append((action, self.headers, body))
        script = self.server.script.get(action, lambda request, pass_on: pass_on(request))
        if (answer := script(json.loads(body), self._pass_on)) is None:
            self.close_connection = True
            return
        status, reply = answer
        text = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def _pass_on(self, request):
        headers = {k: v for k, v in self.headers.items() if k.lower() != "content-length"}
        sent = urllib.request.Request(self.server.target, json.dumps(request).encode(), headers)
        try:
            with urllib.request.urlopen(sent) as reply:
                return reply.status, json.load(reply)
        except urllib.error.HTTPError as refusal:
            with refusal:
                return refusal.code, json.load(refusal)

    def date_time_string(self, timestamp=None):
        return super().date_time_string(self.server.clock and self.server.clock())

    def log_message(self, *_):
        pass


@pytest.fixture
def go_between(kinesis_peer):
    with GoBetween(kinesis_peer.endpoint) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
