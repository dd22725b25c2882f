"""Real processes, killed at random while rivals run: each message lands once."""

import random
import time

import pytest

import streammill as sm
from support.landing import TABLE, column, land
from support.peer import Record, numbered
from support.topics import wait_until

PROFILE = "broker"
#: One message in this many cannot be decoded.
BROKEN = 50


def records(numbers, partitions):
    return [
        Record(b"{%d" % n, partition=good.partition) if n % BROKEN == 1 else good
        for n, good in zip(numbers, numbered(numbers, partitions), strict=True)
    ]


class Rivals:
    """Two workers on one table, and a topic that grows before each kill."""

    def __init__(self, peer, start_landing):
        sm.profiles.add(PROFILE, peer.profile)
        self._peer = peer
        self._partitions = 3 if peer.has_partitions else 1
        self._topic = peer.create(self._partitions)
        self._chance = random.Random(1)
        self._sent = 0
        options = ("--format", "json", "--rollover-messages", 7)
        self._start = lambda: start_landing(PROFILE, self._topic, *options, rollover="0.02")
        self._send()
        self._workers = [self._start(), self._start()]

    def _send(self):
        self._peer.send(self._topic, records(range(self._sent, self._sent + 40), self._partitions))
        self._sent += 40

    def kill(self, times):
        for turn in range(times):
            # However slow the machine, the kills must fall among commits.
            landed = len(column()) if turn % 5 == 0 else None
            self._send()
            if landed is not None:
                wait_until(lambda landed=landed: len(column()) > landed, "a worker commits")
            time.sleep(self._chance.uniform(0, 0.1))
            victim = self._chance.randrange(2)
            self._workers[victim].kill()
            self._workers[victim] = self._start()

    def check(self, iceberg):
        for worker in self._workers:
            worker.kill()
        land(PROFILE, self._topic, "--format", "json")
        rows = iceberg.load_table(TABLE).scan(selected_fields=["n"]).to_arrow()
        rejects = iceberg.load_table(f"{TABLE}_rejected").scan().to_arrow()
        assert sorted(rows["n"].to_pylist()) == [n for n in range(self._sent) if n % BROKEN != 1]
        assert sorted(int(value[1:]) for value in rejects["_sm_value"].to_pylist()) == list(
            range(1, self._sent, BROKEN)
        )


@pytest.mark.timeout(300)
def test_a_hundred_kills_and_a_broker_restart_on_kafka(private_kafka_peer, start_landing, iceberg):
    rivals = Rivals(private_kafka_peer, start_landing)
    rivals.kill(50)
    private_kafka_peer.server.kill()
    private_kafka_peer.server.start()
    rivals.kill(50)
    rivals.check(iceberg)


@pytest.mark.parametrize("peer", ["pulsar", "nats", "kinesis"], indirect=True)
def test_fifteen_kills_on_each_other_broker(peer, start_landing, iceberg):
    rivals = Rivals(peer, start_landing)
    rivals.kill(15)
    rivals.check(iceberg)
