"""What the conformance suite needs of a broker: a real server, seen through its official client."""

import abc
import dataclasses
import json
import time
import uuid
from pathlib import Path

import pytest

import streammill as sm
from support.topics import wait_until

PROVIDERS = sorted(
    each.stem.removesuffix("_peer") for each in Path(__file__).parent.glob("*_peer.py")
)


@pytest.fixture(params=PROVIDERS)
def peer(request):
    """Each broker's shared server, or those that the test names with `indirect=True`."""
    return request.getfixturevalue(f"{request.param}_peer")


@dataclasses.dataclass
class Record:
    value: bytes
    key: str | None = None
    headers: dict[str, str] = dataclasses.field(default_factory=dict)
    partition: int = 0


def new_name():
    return f"test_{uuid.uuid4().hex[:12]}"


def connect(peer, **fields):
    sm.profiles.add("broker", peer.profile | fields, replace=True)
    return sm.stream("broker")


def numbered(numbers, partitions=1, **more):
    return [
        Record(json.dumps({"n": n, **more}).encode(), key=f"k{n}", partition=n % partitions)
        for n in numbers
    ]


def numbers(frame):
    return frame["n"].tolist() if len(frame) else []


def filled(peer, count):
    topic = peer.create()
    peer.send(topic, numbered(range(count)))
    return topic


def next_millisecond():
    """A time that parts the messages before from those after."""
    moment = time.time_ns() // 1_000_000 + 2
    wait_until(lambda: time.time_ns() // 1_000_000 > moment, "the clock moves")
    return moment


def gather(follower, count):
    found = []
    wait_until(lambda: found.extend(numbers(follower.poll(0.2))) or len(found) >= count, "all come")
    return found


class Peer(abc.ABC):
    """A broker's module gives one as the fixtures `<provider>_peer`, on the shared server, and
    `private_<provider>_peer`, whose `server` a test may `kill()` and `start()` again."""

    provider: str
    #: The fields of a profile that reaches the server.
    profile: dict
    has_keys = True
    has_headers = True
    has_partitions = True
    text_offsets = False
    server = None

    def partition_name(self, partition):
        """As `_sm_partition` shows it."""
        return partition

    @abc.abstractmethod
    def create(self, partitions=1, name=None):
        """Make a topic that keeps its messages, named by `new_name` by default. Return its name."""

    @abc.abstractmethod
    def delete(self, topic):
        """Return once the topic is gone."""

    @abc.abstractmethod
    def send(self, topic, records):
        """Return once all are acknowledged, each partition's in order and stamped about now."""

    @abc.abstractmethod
    def received(self, topic):
        """Every record that the topic holds, each partition's in order."""

    @abc.abstractmethod
    def consumers(self, topic):
        """The names of the topic's groups, subscriptions or consumers, lasting or not."""

    @abc.abstractmethod
    def trim(self, topic):
        """Remove the messages so far, as retention would. Return False if the server cannot."""
