"""A catalog or a store that is away gives errors that a pipeline waits out."""

import itertools
from functools import partial

import pytest

import streammill as sm
from support.lake import ids_in
from support.pipelines import running
from support.remote_lake import Reply
from support.topics import Message

# As a load balancer answers while it has nothing behind it. None hangs up.
FAULTS = [None, Reply(502, b"<html>Bad Gateway</html>"), Reply(404, b"no backend")]


@pytest.fixture(params=[("rest_lake", "uri"), ("s3_lake", "s3.endpoint")], ids=["rest", "s3"])
def behind_gate(request, start_gateway):
    """A gateway before the server, and pyiceberg going around it."""
    fixture, setting = request.param
    catalog = request.getfixturevalue(fixture)
    gate = start_gateway(sm.catalog.show()[setting])
    sm.catalog.set(sm.catalog.show() | {setting: gate.url})
    return gate, catalog


def fail_twice(gate, healthy, fault):
    """Fails two requests after some healthy ones. The first reaches the server all the same."""
    turns = itertools.count(-healthy)

    def handle(request):
        turn = next(turns)
        reply = None if turn == 1 else gate.forward(request)
        return fault if turn in (0, 1) else reply

    gate.handle = handle


def test_landing_outlasts_outages_and_lost_replies(behind_gate, client, kafka, namespace, recwarn):
    gate, catalog = behind_gate
    name = f"{namespace}.orders"
    topic = kafka.create([Message({"id": 0})])

    def has(number):
        return catalog.table_exists(name) and number in ids_in(catalog, name)

    gate.handle = lambda _: None
    with running(client.land, topic, name, rollover_messages=1) as until:
        until(lambda: any("cannot reach" in str(warning.message) for warning in recwarn))
        gate.handle = gate.forward
        until(partial(has, 0))
        for number, (healthy, fault) in enumerate(itertools.product([0, 1], FAULTS), 1):
            fail_twice(gate, healthy, fault)
            kafka.send(topic, [Message({"id": number, f"new{number}": True})])
            until(partial(has, number))
    assert ids_in(catalog, name) == list(range(7))
