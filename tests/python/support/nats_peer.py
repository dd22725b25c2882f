"""NATS as nats-py sees it."""

import asyncio
import contextlib
import json
import os
import shutil
import threading

import nats
import pytest

from servers.nats import OLDEST_VERSION, Nats
from servers.shared import Service
from support.peer import Peer, Record, new_name


class NatsPeer(Peer):
    provider = "nats"
    has_keys = False
    has_partitions = False

    def __init__(self, url, server=None, **options):
        self.url = url
        self.server = server
        self.profile = {"type": "nats", "servers": [url]}
        self._options = options
        self._connection = None
        self._created = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(100)

    @property
    def connection(self):
        """Made anew after the server has restarted."""

        async def ignore(_error):
            pass

        if self._connection is None or self._connection.is_closed:
            options = {"allow_reconnect": False, "error_cb": ignore, "connect_timeout": 30}
            self._connection = self.run(nats.connect(self.url, **options, **self._options))
        return self._connection

    @property
    def js(self):
        return self.connection.jetstream(timeout=30)

    def api(self, request, timeout=30, **body):
        """JetStream's answer as it came, for what nats-py has no call or field for."""
        payload = json.dumps(body).encode() if body else b""
        reply = self.run(self.connection.request(f"$JS.API.{request}", payload, timeout))
        answer = json.loads(reply.data)
        assert "error" not in answer, answer
        return answer

    def close(self):
        if self.server is None:
            for name in list(self._created):
                self.delete(name)
        if self._connection is not None:
            with contextlib.suppress(OSError):
                self.run(self._connection.close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def create(self, partitions=1, name=None, **config):
        """It stores the subject of its own name, unless `config` says otherwise."""
        name = name or new_name()
        self.api(f"STREAM.CREATE.{name}", **{"name": name, "subjects": [name], **config})
        self._created.add(name)
        return name

    def delete(self, topic):
        self.run(self.js.delete_stream(topic))
        self._created.discard(topic)

    def send(self, topic, records):
        self.publish((topic, each) for each in records)

    def publish(self, subjects_and_records):
        js, pairs = self.js, list(subjects_and_records)

        async def publish_all():
            for at in range(0, len(pairs), 500):
                await asyncio.gather(
                    *(
                        js.publish(subject, each.value, headers=each.headers or None)
                        for subject, each in pairs[at : at + 500]
                    )
                )

        self.run(publish_all())

    def state(self, stream):
        return self.api(f"STREAM.INFO.{stream}")["state"]

    def received(self, topic):
        js, state = self.js, self.state(topic)

        async def get_all():
            sequences = (
                range(state["first_seq"], state["last_seq"] + 1) if state["messages"] else []
            )
            return [await js.get_msg(topic, each) for each in sequences]

        return [Record(each.data or b"", None, each.headers or {}) for each in self.run(get_all())]

    def consumers(self, topic):
        return sorted(self.api(f"CONSUMER.NAMES.{topic}")["consumers"] or [])

    def trim(self, topic):
        return self.run(self.js.purge_stream(topic))


@contextlib.contextmanager
def running_nats(folder, client_options=None, **options):
    """A peer of a started `Nats(folder, **options)`. It connects on first use."""
    server = Nats(folder, **options)
    peer = NatsPeer(server.url, server, **(client_options or {}))
    try:
        server.start()
        yield peer
    finally:
        peer.close()
        server.kill()
        shutil.rmtree(folder / "data", ignore_errors=True)


@pytest.fixture(scope="session")
def nats_peer():
    with contextlib.ExitStack() as stack:
        url = os.environ.get("NATS_URL")
        url = url or stack.enter_context(Service("nats").borrowed())["NATS_URL"]
        yield stack.enter_context(contextlib.closing(NatsPeer(url)))


@pytest.fixture(scope="session")
def oldest_nats_peer(tmp_path_factory):
    with running_nats(tmp_path_factory.mktemp("nats"), version=OLDEST_VERSION) as peer:
        yield peer


@pytest.fixture(params=["nats_peer", "oldest_nats_peer"])
def any_nats(request):
    """The newest server, and then the oldest that is supported."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def private_nats(tmp_path_factory):
    """Starts servers of the test's own, and gives their peers. Takes what `running_nats` does."""
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(
            running_nats(tmp_path_factory.mktemp("nats"), **options)
        )


@pytest.fixture
def private_nats_peer(private_nats):
    return private_nats()
