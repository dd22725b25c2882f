"""Kafka for the conformance suite."""

import pytest
from confluent_kafka import OFFSET_END, Consumer, ConsumerGroupTopicPartitions, TopicPartition

from support.peer import Peer, Record, new_name
from support.topics import Cluster, Message


class KafkaPeer(Peer):
    provider = "kafka"

    def __init__(self, cluster, server=None):
        self.cluster = cluster
        self.server = server
        self.profile = {"type": "kafka", "bootstrap_servers": cluster.bootstrap}

    def create(self, partitions=1, name=None):
        if name is not None:
            # A producer that knew the old topic would go on with its sequence numbers.
            self.cluster._producer = None
        return self.cluster.create(partitions=partitions, name=name or new_name())

    def delete(self, topic):
        self.cluster.delete(topic)

    def send(self, topic, records):
        messages = (
            Message(each.value, key=each.key, headers=each.headers, partition=each.partition)
            for each in records
        )
        self.cluster.send(topic, messages)

    def _partitions(self, topic):
        return list(self.cluster.admin.list_topics(timeout=30).topics[topic].partitions)

    def received(self, topic):
        partitions = self._partitions(topic)
        total = sum(self.cluster.end_offsets(topic, len(partitions)))
        settings = {"group.id": "unused", "enable.auto.commit": False, "fetch.wait.max.ms": 10}
        consumer = Consumer(self.cluster.settings | settings)
        consumer.list_topics(topic)
        consumer.assign([TopicPartition(topic, each, 0) for each in partitions])
        messages = consumer.consume(total, 60)
        consumer.close()
        return [
            Record(
                each.value(),
                each.key() and each.key().decode(),
                {name: value.decode() for name, value in each.headers() or []},
                each.partition(),
            )
            for each in messages
        ]

    def consumers(self, topic):
        admin = self.cluster.admin

        def has_offsets(group):
            (answer,) = admin.list_consumer_group_offsets(
                [ConsumerGroupTopicPartitions(group)]
            ).values()
            return any(each.topic == topic for each in answer.result().topic_partitions)

        listed = admin.list_consumer_groups().result().valid
        return [each.group_id for each in listed if has_offsets(each.group_id)]

    def trim(self, topic):
        ends = [TopicPartition(topic, each, OFFSET_END) for each in self._partitions(topic)]
        for deletion in self.cluster.admin.delete_records(ends).values():
            deletion.result()
        return True


@pytest.fixture(scope="session")
def kafka_peer(kafka):
    return KafkaPeer(kafka)


@pytest.fixture
def private_kafka_peer(private_kafka):
    server = private_kafka()
    return KafkaPeer(Cluster(server.bootstrap), server)
