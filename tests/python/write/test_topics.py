"""Creating topics, and the profile's defaults for topics and writes."""

import contextlib
import json
import subprocess
import sys

import pyarrow as pa
import pytest
from confluent_kafka.admin import ConfigResource

import streammill as sm
from servers.kafka import Kafka
from support.consumed import objects
from support.shell import on_terminal, streammill
from support.topics import Cluster, wait_until

DAY_MS = 86_400_000
FRAME = pa.table({"n": range(300)})
ROWS = FRAME.to_pylist()

TWO_REPLICAS_POLICY = """
import org.apache.kafka.common.errors.PolicyViolationException;

public class TwoReplicas implements org.apache.kafka.server.policy.CreateTopicPolicy {
  public void validate(RequestMetadata topic) {
    if (topic.replicationFactor() < 2) throw new PolicyViolationException("two replicas, please");
  }
  public void configure(java.util.Map<String, ?> settings) {}
  public void close() {}
}
"""


class StrictKafka(Kafka):
    """Refuses a topic of one replica, as managed clusters do."""

    def prepare(self):
        command = super().prepare()
        jars = command.index("-cp") + 1
        source = self.folder / "TwoReplicas.java"
        source.write_text(TWO_REPLICAS_POLICY)
        subprocess.run(["javac", "-cp", command[jars], source], check=True)
        command[jars] += f":{self.folder}"
        return [*command, "--override", "create.topic.policy.class.name=TwoReplicas"]


@pytest.fixture
def two_strict_brokers(tmp_path_factory):
    same = {"format_arguments": ["--cluster-id=c3RyZWFtbWlsbC10ZXN0cw"]}
    with contextlib.ExitStack() as stack:
        first = StrictKafka(tmp_path_factory.mktemp("kafka"), **same)
        first.properties["default.replication.factor"] = 2
        stack.callback(first.kill)
        first.start()
        second = Kafka(tmp_path_factory.mktemp("kafka"), **same)
        second.properties = {
            "process.roles": "broker",
            "node.id": 2,
            "listeners": f"PLAINTEXT://{second.bootstrap}",
            "controller.quorum.voters": f"1@{first.address('CONTROLLER')}",
        }
        stack.callback(second.kill)
        second.start()
        yield first, second


@pytest.fixture
def profile(kafka, tmp_path):
    """Saves a profile with these fields, for the shared broker by default."""

    def save(**fields):
        file = tmp_path / "profile.json"
        file.write_text(json.dumps({"bootstrap_servers": kafka.bootstrap} | fields))
        streammill("profile", "add", "saved", "--file", file)
        return "saved"

    return save


def shape_of(cluster, topic):
    """Its partitions and its retention, as the broker reports them."""
    (answer,) = cluster.admin.describe_configs([ConfigResource("topic", topic)]).values()
    partitions = cluster.admin.list_topics(timeout=30).topics[topic].partitions
    return len(partitions), int(answer.result()["retention.ms"].value)


def test_a_topic_is_created_once_with_the_built_in_defaults(kafka, client, new_name):
    topic = new_name()

    first, second = client.create_topic(topic), client.create_topic(topic, partitions=5)

    assert first == {"topic": topic, "partitions": 1, "replication_factor": 1, "created": True}
    assert second == {"created": False}
    assert shape_of(kafka, topic) == (1, 7 * DAY_MS)


def test_only_what_is_passed_overrides_the_profile(kafka, profile, new_name):
    client = sm.stream(profile(default_partitions=3, default_retention_days=2))
    plain, wide, lasting = new_name(), new_name(), new_name()

    client.create_topic(plain)
    assert client.create_topic(wide, partitions=12)["partitions"] == 12
    client.create_topic(lasting, retention_ms=-1)

    assert shape_of(kafka, plain) == (3, 2 * DAY_MS)
    assert shape_of(kafka, wide) == (12, 2 * DAY_MS)
    assert shape_of(kafka, lasting) == (3, -1)


def test_the_command_creates_a_topic(kafka, new_name):
    topic = new_name()

    done = streammill("create-topic", kafka.url, topic, "--partitions", 2, "--retention", "1d")

    assert json.loads(done.out)["created"] is True
    assert shape_of(kafka, topic) == (2, DAY_MS)
    assert "exists already" in on_terminal("create-topic", kafka.url, topic)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"replication_factor": 3}, sm.BrokerError, "only 1 broker"),
        ({"partitions": 0}, sm.ArgumentError, "partitions is 0"),
        ({"partitions": "3"}, sm.ArgumentError, "whole number"),
        ({"retention_ms": -5}, sm.ArgumentError, "retention_ms"),
    ],
)
def test_what_cannot_be_created_is_explained(client, new_name, options, error, words):
    topic = new_name()

    with pytest.raises(error, match=words):
        client.create_topic(topic, **options)

    assert topic not in client.topics()


def test_a_cluster_that_insists_on_replicas(two_strict_brokers):
    first, second = two_strict_brokers
    cluster = Cluster(first.bootstrap)
    client = sm.stream(cluster.url)

    assert client.create_topic("free", partitions=4)["replication_factor"] == 2
    with pytest.raises(sm.BrokerError, match="two replicas, please"):
        client.create_topic("asked", replication_factor=1)

    # A write outlasts the loss of a broker that leads some of its partitions.
    client.write(FRAME, "free", key="n")
    second.kill()
    client.write(FRAME, "free", key="n")
    assert sorted(row["n"] for row in objects(cluster, "free")) == sorted([*range(300)] * 2)


def test_auto_create_on_write_uses_the_defaults(kafka, profile, new_name):
    client = sm.stream(profile(auto_create_on_write=True, default_partitions=2))
    topic, unused = new_name(), new_name()

    client.write(FRAME, topic)
    with pytest.raises(sm.ArgumentError):
        client.write(FRAME, unused, key="none")
    with pytest.raises(sm.TopicNotFoundError):
        client.read(unused)

    assert shape_of(kafka, topic) == (2, 7 * DAY_MS)
    assert len(objects(kafka, topic)) == len(ROWS)


@pytest.mark.parametrize("compression", ["gzip", "snappy", "lz4", "zstd"])
def test_compression_lets_a_large_message_fit(kafka, profile, compression):
    topic = kafka.create()
    rows = [{"s": "x" * 3_000_000}]

    sm.stream(profile(compression=compression)).write(pa.Table.from_pylist(rows), topic)

    assert objects(kafka, topic) == rows


@pytest.mark.parametrize(
    "settings", [{"message.max.bytes": 10 << 20}, {"reconnect.backoff.ms": 1500}]
)
def test_a_setting_that_librdkafka_takes_does_not_clash_with_our_own(kafka, profile, settings):
    topic = kafka.create()
    client = sm.stream(profile(client_settings=settings))

    client.write(FRAME, topic)

    assert len(client.read(topic, None)) == 300


@pytest.mark.parametrize(
    "fields",
    [{"acks": 1}, {"acks": 0}, {"client_settings": {"queue.buffering.max.messages": 50}}],
)
def test_other_producer_settings_lose_nothing_on_a_healthy_broker(kafka, profile, fields):
    topic = kafka.create()
    client = sm.stream(profile(**fields))

    client.write(FRAME, topic)
    client.write(
        FRAME.append_column("_sm_headers", [[{"a": "b"}] * 300]), topic, keep_metadata=True
    )

    wait_until(lambda: kafka.end_offsets(topic) == [600], "all have arrived")
    assert objects(kafka, topic) == ROWS * 2


def test_bootstrap_topics_are_there_for_the_first_call(kafka, profile, new_name):
    refused, topic = "__cluster_metadata", new_name()

    client = sm.stream(profile(bootstrap_topics=[refused, topic], default_partitions=2))

    assert client.read(topic).empty
    assert shape_of(kafka, topic) == (2, 7 * DAY_MS)


def test_bootstrap_topics_need_no_call_and_no_kept_client(kafka, profile, new_name):
    topic = new_name()

    sm.stream(profile(bootstrap_topics=[topic]))

    wait_until(lambda: kafka.end_offsets(topic), "the topic is there")


def test_a_command_that_only_looks_creates_no_bootstrap_topic(profile, new_name):
    topic = new_name()

    assert topic not in streammill("topics", profile(bootstrap_topics=[topic])).out


def test_a_silent_broker_stops_no_session_from_starting_or_ending(profile, silent_server):
    name = profile(
        bootstrap_servers=f"127.0.0.1:{silent_server.getsockname()[1]}", bootstrap_topics=["a"]
    )
    script = f"import streammill as sm; sm.stream({name!r}); print('started')"

    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)

    assert (done.returncode, done.stdout, done.stderr) == (0, b"started\n", b"")
