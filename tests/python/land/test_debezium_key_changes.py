"""Debezium sends a change of key as a delete and a create, which must land together."""

import itertools
import random

import pytest

import streammill as sm
from support.changes import TOAST, Keyed, compact, envelope, keyed

PARTITIONS = 3


class Log:
    """The messages of a table of `id` and a large `note`, and the rows that they come to."""

    def __init__(self):
        self.notes = {}
        self._positions = itertools.count(1)

    def write(self, number, note):
        self.notes[number] = note
        row = {"id": number, "note": note}
        return self._message(number, envelope("u", after=row, lsn=next(self._positions)))

    def move(self, old, new):
        """The delete, its tombstone and the create."""
        self.notes[new] = self.notes.pop(old)
        lsn = next(self._positions)
        onwards = {"__debezium.newkey": compact({"id": new})}
        back = {"__debezium.oldkey": compact({"id": old})}
        return [
            self._message(old, envelope("d", {"id": old}, lsn=lsn), headers=onwards),
            self._message(old, None, headers=onwards),
            self._message(
                new, envelope("c", after={"id": new, "note": TOAST}, lsn=lsn), headers=back
            ),
        ]

    def rows(self):
        return [{"id": number, "note": note} for number, note in sorted(self.notes.items())]

    @staticmethod
    def _message(number, value, **more):
        return keyed({"id": number}, value, partition=number % PARTITIONS, **more)


@pytest.fixture
def landing(kafka, client, iceberg):
    return Keyed(kafka, client, iceberg, "debezium", partitions=PARTITIONS)


@pytest.mark.parametrize("new", [2, 4])
@pytest.mark.parametrize("rollover", [1, 2, 3, None])
def test_one_row_is_left_with_its_latest_values_wherever_batches_end(landing, new, rollover):
    log = Log()
    landing.land(log.write(1, "older"))
    landing.land(log.write(1, "latest"), *log.move(1, new), rollover_messages=rollover)
    assert landing.rows() == [{"id": new, "note": "latest"}]


def test_partitions_that_are_read_out_of_step(landing):
    log, chance, messages = Log(), random.Random(2), []
    for turn in range(400):
        number, other = chance.sample(range(12), 2)
        if number in log.notes and other not in log.notes:
            messages += log.move(number, other)
        elif len(log.notes) < 6 or number in log.notes:
            messages.append(log.write(number, f"note {turn}"))
    status = landing.land(*messages, rollover_messages=40)
    assert landing.rows() == log.rows()
    assert status["messages"] == len(messages)


def test_a_create_without_its_delete_takes_the_last_values_and_says_so(landing):
    log = Log()
    landing.land(log.write(1, "kept"))
    *delete, create = log.move(1, 2)
    landing.land(*delete)
    with pytest.warns(sm.StreammillWarning, match="partition 2, offset 0 came without the delete"):
        landing.land(create)
    assert landing.rows() == log.rows()
