"""Apache Pulsar, through its Python client and its admin API."""

import contextlib
import json
import os
import shutil
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

import pulsar
import pytest

from servers.pulsar import Pulsar, java
from servers.shared import Service
from support.peer import Peer, Record, new_name
from support.topics import wait_until


class PulsarPeer(Peer):
    provider = "pulsar"
    text_offsets = True

    def __init__(self, url, admin_url, token=None, server=None):
        self.profile = {"type": "pulsar", "service_url": url, "admin_url": admin_url}
        self.url, self.token, self.server = url, token, server
        self._headers = {"Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self.client = pulsar.Client(
            url,
            authentication=token and pulsar.AuthenticationToken(token),
            logger=pulsar.ConsoleLogger(pulsar.LoggerLevel.Error),
        )

    def admin(self, method, path, body=None):
        request = urllib.request.Request(
            f"{self.profile['admin_url']}/admin/v2/{path}",
            None if body is None else json.dumps(body).encode(),
            self._headers,
            method=method,
        )
        with urllib.request.urlopen(request, timeout=60) as reply:
            return json.loads(reply.read() or "null")

    def about(self, method, topic, what="", body=None):
        """Calls the admin API on a topic or a partition, by any of its names."""
        path = topic.removeprefix("persistent://")
        path = urllib.parse.quote(path if "/" in path else f"public/default/{path}")
        return self.admin(method, f"persistent/{path}{what}", body)

    def partitions(self, topic):
        count = self.about("GET", topic, "/partitions")["partitions"]
        return [f"{topic}-partition-{each}" for each in range(count)] or [topic]

    def create(self, partitions=1, name=None):
        """A topic of one partition is a plain one."""
        name = name or new_name()
        if partitions == 1:
            self.about("PUT", name)
        else:
            self.about("PUT", name, "/partitions", partitions)
        return name

    def delete(self, topic):
        plain = self.partitions(topic) == [topic]
        self.about("DELETE", topic, "?force=true" if plain else "/partitions?force=true")

    def send(self, topic, records, batch=100, **options):
        """In batches of that many, or without any if it is None."""
        results = []
        for partition, name in enumerate(self.partitions(topic)):
            if not (its_own := [each for each in records if each.partition == partition]):
                continue
            producer = self.client.create_producer(
                name,
                batching_enabled=batch is not None,
                batching_max_messages=batch or 2,
                batching_max_publish_delay_ms=60_000,
                block_if_queue_full=True,
                **options,
            )
            for record in its_own:
                producer.send_async(
                    record.value,
                    lambda result, _: results.append(result),
                    partition_key=record.key,
                    properties=record.headers,
                )
            producer.flush()
            producer.close()
        wait_until(lambda: len(results) == len(records), "all are answered")
        assert set(results) <= {pulsar.Result.Ok}

    def received(self, topic):
        records = []
        for partition, name in enumerate(self.partitions(topic)):
            reader = self.client.create_reader(name, pulsar.MessageId.earliest)
            while reader.has_message_available():
                message = reader.read_next(60_000)
                key = message.partition_key() or None
                records.append(Record(message.data(), key, message.properties(), partition))
            reader.close()
        return records

    def consumers(self, topic):
        """With cursors, since one can outlast its subscription."""
        names = set()
        for each in self.partitions(topic):
            names.update(self.about("GET", each, "/subscriptions"))
            cursors = self.about("GET", each, "/internalStats")["cursors"]
            names.update(map(urllib.parse.unquote_plus, cursors))
        return sorted(names)

    def with_java(self, task, topic):
        """Runs a task of PulsarJava.java, and returns the words that it printed."""
        source = Path(__file__).with_name("PulsarJava.java")
        command = [*java(), source, self.url, self.token or "", task, topic]
        return subprocess.check_output(command, text=True).split()

    def roll(self, topic):
        """Has each partition begin a new ledger."""
        for name in self.partitions(topic):
            self.about("PUT", name, "/unload")

    def trim(self, topic):
        self.roll(topic)
        for name in self.partitions(topic):
            self.about("GET", name, "/stats")
            self.about("DELETE", name, "/truncate")
        return True


@pytest.fixture(scope="session")
def pulsar_peer():
    with contextlib.ExitStack() as stack:
        exports = os.environ
        if "PULSAR_URL" not in exports:
            exports = stack.enter_context(Service("pulsar").borrowed())
        peer = PulsarPeer(exports["PULSAR_URL"], exports["PULSAR_ADMIN_URL"])
        stack.callback(peer.client.close)
        yield peer


@contextlib.contextmanager
def running_pulsar(server, token=None):
    """The peer of a `Pulsar` that runs for the block."""
    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, server.folder / "data", ignore_errors=True)
        stack.callback(server.kill)
        server.start()
        peer = PulsarPeer(server.url("pulsar"), server.url("http"), token, server)
        stack.callback(peer.client.close)
        yield peer


@pytest.fixture
def private_pulsar_peer(tmp_path_factory):
    with running_pulsar(Pulsar(tmp_path_factory.mktemp("pulsar"))) as peer:
        yield peer
