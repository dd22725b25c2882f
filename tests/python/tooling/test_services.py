"""scripts/services, and the promises that other tests rely on its Kafka for."""

import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition

from servers import shared
from servers.server import HOST, Server, ServerError
from support.topics import Cluster, Message, wait_until

YEAR_2020_MS = 1_577_836_800_000
YEAR_2200_MS = 7_258_118_400_000


class Listener(Server):
    """Starts in milliseconds, which the rules of sharing need no more than."""

    ready_line = "listening"
    program = (
        "import signal, socket, sys; s = socket.create_server((sys.argv[1], int(sys.argv[2])));"
        "print('listen' + 'ing', flush=True); signal.pause()"
    )

    def prepare(self):
        return [sys.executable, "-c", self.program, HOST, str(self.port("main"))]

    def exports(self):
        return {"PORT": str(self.port("main"))}


def listens(exports):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, int(exports["PORT"]))) == 0


@pytest.fixture
def service(tmp_path, monkeypatch):
    monkeypatch.setenv("STREAMMILL_SERVICES", str(tmp_path))
    monkeypatch.setitem(shared.SERVERS, "listener", Listener)
    service = shared.Service("listener")
    yield service
    service.down()


def test_concurrent_calls_share_one_server_and_down_ends_it(service):
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: shared.Service("listener").up(), range(4))
    assert others == [first] * 3
    assert listens(first)
    service.down()
    assert not listens(first)


def test_the_last_borrower_ends_the_server(service):
    with service.borrowed() as exports:
        with service.borrowed():
            pass
        assert listens(exports)
    assert not listens(exports)


def test_a_server_that_is_up_outlives_its_borrowers(service):
    with service.borrowed() as exports:
        service.up()
    with service.borrowed():
        pass
    assert listens(exports)


def test_a_server_that_died_is_replaced(service, tmp_path):
    service.up()
    Listener(tmp_path / "listener").kill()
    assert listens(service.up())


def test_down_spares_a_process_that_inherited_the_pid(service, tmp_path):
    service.up()
    record = tmp_path / "listener" / "process"
    _, _, identity = record.read_text().partition(" ")
    Listener(tmp_path / "listener").kill()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        record.write_text(f"{bystander.pid} {identity}")
        service.down()
    assert bystander.returncode == 0


def test_a_failed_start_shows_the_log(service, monkeypatch):
    monkeypatch.setattr(Listener, "program", "raise SystemExit('no disk')")
    with pytest.raises(ServerError, match=r"(?s)did not start.*no disk"):
        service.up()


def consume(cluster, topic):
    consumer = Consumer(cluster.settings | {"group.id": topic, "enable.partition.eof": True})
    consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
    messages = []
    while (message := consumer.poll()).error() is None:
        messages.append((message.value(), message.timestamp()[1]))
    consumer.close()
    assert message.error().code() == KafkaError._PARTITION_EOF
    return messages


def test_kafka_keeps_committed_messages_of_any_age_through_a_crash(private_kafka):
    broker = private_kafka()
    cluster = Cluster(broker.bootstrap)
    topic = cluster.create()
    producer = cluster.producer(**{"transactional.id": topic})
    producer.init_transactions()
    for value, timestamp, end in (
        (b"old", YEAR_2020_MS, producer.commit_transaction),
        (b"aborted", YEAR_2020_MS, producer.abort_transaction),
        (b"future", YEAR_2200_MS, producer.commit_transaction),
    ):
        producer.begin_transaction()
        cluster.send(topic, [Message(value, timestamp=timestamp)], producer)
        end()
    expected = [(b"old", YEAR_2020_MS), (b"future", YEAR_2200_MS)]
    wait_until(lambda: consume(cluster, topic) == expected, "the last commit shows")

    broker.kill()
    broker.start()

    assert consume(cluster, topic) == expected


def test_kafka_compacts_a_topic_that_asks_for_it(kafka):
    config = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    topic = kafka.create(config=config)
    for step, value in enumerate([b"replaced", b"kept", b"active"]):
        kafka.send(topic, [Message(value, key=b"k", timestamp=YEAR_2020_MS + 1000 * step)])
    wait_until(lambda: len(consume(kafka, topic)) < 3, "it is compacted")
    assert [value for value, _ in consume(kafka, topic)] == [b"kept", b"active"]
