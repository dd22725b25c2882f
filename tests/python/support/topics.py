"""Topics on the real broker, written by confluent-kafka, and a client to read them with."""

import json
import time
import uuid

import pytest
from confluent_kafka import KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic, OffsetSpec

import streammill as sm

METADATA = ["_sm_topic", "_sm_partition", "_sm_offset", "_sm_timestamp", "_sm_key", "_sm_headers"]
# 2026-01-01T00:00:00Z, in milliseconds.
T0 = 1_767_225_600_000


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.02)
    return result


class Message:
    """A value with what else `Producer.produce` takes: key, partition, timestamp, headers."""

    def __init__(self, value, **envelope):
        self.value = json.dumps(value) if isinstance(value, dict) else value
        self.envelope = envelope


class Cluster:
    """Another client's view of a broker."""

    def __init__(self, bootstrap):
        self.bootstrap = bootstrap
        self.url = f"kafka://{bootstrap}"
        self.settings = {"bootstrap.servers": bootstrap, "log_level": 0}
        self.admin = AdminClient(self.settings)
        self._producer = None
        self.created = []

    def producer(self, **settings):
        usual = {"enable.idempotence": True, "message.max.bytes": 100_000_000, "linger.ms": 1}
        # Or a refresh of its metadata would bring back a topic that a test has deleted.
        usual["allow.auto.create.topics"] = False
        return Producer(self.settings | usual | settings)

    def create(self, messages=(), *, partitions=1, config=None, name=None):
        """A new topic holding `messages`: dicts, strings, bytes, None or Message."""
        name = name or f"test-{uuid.uuid4().hex[:12]}"
        topic = NewTopic(name, partitions, 1, config=config or {})
        self.admin.create_topics([topic])[name].result()
        self.created.append(name)
        wait_until(lambda: self.end_offsets(name, partitions), f"{name} has leaders")
        self.send(name, messages)
        return name

    def end_offsets(self, topic, partitions=1):
        """None while some partition cannot say."""
        asked = {TopicPartition(topic, p): OffsetSpec.latest() for p in range(partitions)}
        known = self.admin.list_topics(timeout=30).topics.get(topic)
        if known is None or len(known.partitions) < partitions:
            return None
        try:
            return [answer.result().offset for answer in self.admin.list_offsets(asked).values()]
        except KafkaException:
            return None

    def send(self, topic, messages, producer=None):
        if producer is None:
            producer = self._producer = (
                self._producer if self._producer is not None else self.producer()
            )
        # Otherwise a producer that is already running learns of a new topic a second later.
        producer.list_topics(topic, timeout=30)
        failures = []

        def note(error, _):
            if error:
                failures.append(error)

        for given in messages:
            message = given if isinstance(given, Message) else Message(given)
            while len(producer) > 50_000:
                producer.poll(0.01)
            producer.produce(topic, message.value, on_delivery=note, **message.envelope)
        assert producer.flush(60) == 0
        assert not failures

    def delete(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        self.created.remove(topic)
        wait_until(lambda: topic not in self.admin.list_topics(timeout=30).topics, "it is gone")


@pytest.fixture(scope="session")
def kafka(bootstrap):
    """The shared broker. Topics made through it are deleted at the end."""
    cluster = Cluster(bootstrap)
    yield cluster
    if cluster.created:
        for deletion in cluster.admin.delete_topics(cluster.created).values():
            deletion.result()


@pytest.fixture(scope="session")
def client(kafka):
    with sm.stream(kafka.url) as opened:
        yield opened
