"""What a topic holds, as confluent-kafka reads it."""

import json
import uuid

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition


def consume(cluster, topic):
    """Every message, by partition and then by offset."""
    settings = {"group.id": "unused", "enable.auto.commit": False, "enable.partition.eof": True}
    consumer = Consumer(cluster.settings | settings | {"fetch.wait.max.ms": 10})
    try:
        left = set(consumer.list_topics(topic, timeout=30).topics[topic].partitions)
        consumer.assign([TopicPartition(topic, each, OFFSET_BEGINNING) for each in left])
        messages = []
        while left:
            message = consumer.poll(60)
            if message.error():
                assert message.error().code() == KafkaError._PARTITION_EOF
                left.discard(message.partition())
            else:
                messages.append(message)
    finally:
        consumer.close()
    return sorted(messages, key=lambda message: (message.partition(), message.offset()))


def strict_json(text):
    """Refuses NaN and Infinity, as most parsers do."""
    return json.loads(text, parse_constant=pytest.fail)


def texts(cluster, topic):
    return [message.value().decode() for message in consume(cluster, topic)]


def objects(cluster, topic):
    return [strict_json(text) for text in texts(cluster, topic)]


def envelopes(cluster, topic):
    """All that a copy must keep."""
    return [
        (message.key(), message.value(), message.headers() or [], message.timestamp()[1])
        for message in consume(cluster, topic)
    ]


@pytest.fixture
def new_name(kafka):
    """Gives names that no topic has. Any that gets one is deleted with the rest."""
    names = []

    def name():
        names.append(f"test-{uuid.uuid4().hex[:12]}")
        return names[-1]

    yield name
    kafka.created += set(names) & kafka.admin.list_topics(timeout=30).topics.keys()
