"""Fixtures for real servers. One that cannot be started fails the test; nothing is skipped."""

import contextlib
import os
import shutil

import pytest

from servers.kafka import Kafka
from servers.shared import Service


@pytest.fixture(scope="session")
def bootstrap():
    """`host:port` of the shared Kafka. Others use it too, so give topics unique names."""
    if address := os.environ.get("KAFKA_BOOTSTRAP"):
        yield address
    else:
        with Service("kafka").borrowed() as exports:
            yield exports["KAFKA_BOOTSTRAP"]


@contextlib.contextmanager
def running_kafka(folder, **options):
    """A started `Kafka(folder, **options)`, for fixtures that outlive one test."""
    broker = Kafka(folder, **options)
    try:
        broker.start()
        yield broker
    finally:
        broker.kill()
        shutil.rmtree(folder / "data", ignore_errors=True)


@pytest.fixture
def private_kafka(tmp_path_factory):
    """Starts a broker that the test may configure, `kill()` and `start()` again.

    Takes the keywords of `servers.kafka.Kafka`. Each start takes several seconds.
    """
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(
            running_kafka(tmp_path_factory.mktemp("kafka"), **options)
        )
