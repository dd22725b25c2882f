"""A private Kafka whose clients may be made to go through a relay."""

import types

import pytest

from servers.kafka import Kafka
from support.network import Relay
from support.topics import Cluster


@pytest.fixture(scope="module")
def relayed_kafka(tmp_path_factory):
    """`url` leads through `relay`, and the other client, `kafka`, goes straight to `broker`."""
    relay = Relay()
    broker = Kafka(tmp_path_factory.mktemp("kafka"), listeners={"RELAYED": "PLAINTEXT"})
    advertised = f"PLAINTEXT://{broker.bootstrap},RELAYED://{relay.address}"
    broker.properties["advertised.listeners"] = advertised
    relay.target = ("127.0.0.1", broker.port("RELAYED"))
    try:
        broker.start()
        yield types.SimpleNamespace(
            relay=relay,
            broker=broker,
            kafka=Cluster(broker.bootstrap),
            url=f"kafka://{relay.address}",
        )
    finally:
        broker.kill()
        relay.close()
