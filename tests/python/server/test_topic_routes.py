"""Choosing topics: Analyse, enabling, budgets, and the newest messages."""

import json

import pytest

from support.api import Source, count, names, slots
from support.codecs import to_avro
from support.peer import numbered
from support.site import ok, refused
from support.topics import T0, Message


def column(result, name):
    index = names(result["columns"]).index(name)
    return [row[index] for row in result["rows"]]


def test_analyse_says_what_a_topic_is_like_before_it_is_enabled(site, prod, kafka):
    messages = [Message({"amount": n}, timestamp=T0 + 10 * n) for n in range(100)]
    topic = kafka.create([*messages, Message("not JSON", timestamp=T0 + 1000)])
    analysis = ok(site.manager.post(f"{prod.topic(topic)}/analyse", json={}))
    assert (analysis["messages"], analysis["parse_failures"]) == (101, 1)
    assert {"name": "amount", "type": "BIGINT"} in analysis["columns"]
    assert "_received_at" in names(analysis["columns"])
    assert (analysis["history_seconds"], analysis["sampled"]) == (3600, False)
    assert slots(site) == []
    assert ok(site.viewer.get(f"{prod.path}/topics")) == []
    available = ok(site.manager.get(f"{prod.path}/available-topics"))
    assert {"name": topic, "enabled": False} in available


def test_analyse_tries_out_a_budget(site, prod, kafka):
    topic = kafka.create([{"n": n} for n in range(300)])
    analysis = ok(site.manager.post(f"{prod.topic(topic)}/analyse", json={"row_budget": 1}))
    assert analysis["sampled"]
    assert analysis["sample_rate"] < 1


def test_an_enabled_topic_has_columns_before_anybody_starts_it(site, prod, orders):
    (topic,) = ok(site.viewer.get(f"{prod.path}/topics"))
    assert {"region", "amount", "_received_at", "_sample_weight"} <= set(names(topic["columns"]))
    assert (topic["settings"]["row_budget"], topic["ceiling"]) == (1_200_000, 5000)
    assert topic["stream"]["state"] == "cold"


def test_a_change_keeps_the_settings_that_it_leaves_out(site, prod, orders, kafka):
    path = prod.topic(orders)
    ok(site.manager.put(path, json={"row_budget": 2400}))
    kafka.send(orders, [{"coupon": "x"}])
    changed = ok(site.manager.put(path, json={"byte_budget": 2**24}))
    assert (changed["settings"]["row_budget"], changed["ceiling"]) == (2400, 10)
    assert "coupon" not in names(changed["columns"])
    assert "coupon" in names(ok(site.manager.put(path, json={"analyse": True}))["columns"])

    for bad in (
        {"row_budget": 0},
        {"byte_budget": 10},
        {"byte_budget": 2**42},
        {"format": "avro"},
        {"schema": "{"},
    ):
        refused(site.manager.put(path, json=bad), 400)
    assert ok(site.manager.put(path, json={}))["settings"] == changed["settings"]
    refused(site.manager.put(prod.topic("no-such-topic"), json={}), 404)


def test_a_schema_is_given_as_text_and_never_as_a_file(site, prod, kafka, tmp_path):
    schema = {"type": "record", "name": "R", "fields": [{"name": "n", "type": "long"}]}
    topic = kafka.create([to_avro(schema, {"n": 1})])
    (tmp_path / "r.avsc").write_text(json.dumps(schema))
    refused(site.manager.put(prod.topic(topic), json={"schema": str(tmp_path / "r.avsc")}), 400)

    prod.enable(topic, format="avro", schema=json.dumps(schema))
    sql = f'select sum(n) from "{topic}"'
    ok(prod.start(sql))
    kafka.send(topic, [to_avro(schema, {"n": n}) for n in (20, 22)])
    prod.await_rows(sql, [[42]])
    assert column(ok(site.viewer.get(f"{prod.topic(topic)}/messages")), "n")[-1] == 1


def test_the_newest_messages_come_with_the_python_that_reads_them(site, prod, kafka):
    topic = kafka.create(
        Message({"id": 2**53 + n}, key=f"k{n}", headers={"h": "v"}, timestamp=T0 + n)
        for n in range(-3, 2)
    )
    prod.enable(topic)
    newest = ok(site.viewer.get(f"{prod.topic(topic)}/messages", params={"limit": 3}))
    assert column(newest, "id") == ["9007199254740993", "9007199254740992", 2**53 - 1]
    assert column(newest, "_sm_key") == ["k1", "k0", "k-1"]
    assert column(newest, "_sm_headers")[0] == {"h": "v"}
    assert slots(site) == []

    scope = {}
    exec(newest["python"], scope)
    assert scope["df"]["_sm_key"].tolist() == ["k1", "k0", "k-1"]


@pytest.mark.parametrize("provider", ["pulsar", "nats", "kinesis"])
def test_the_other_brokers_are_enabled_browsed_and_watched(site, provider, request):
    peer = request.getfixturevalue(f"{provider}_peer")
    topic = peer.create()
    peer.send(topic, numbered([1]))
    source = Source(site, "other", peer.profile)
    site.grant(profiles=["other"])
    source.enable(topic)
    assert column(ok(site.viewer.get(f"{source.topic(topic)}/messages")), "n") == [1]
    assert ok(source.start(count(topic)))["rows"] == [[0]]
    peer.send(topic, numbered([2, 3]))
    source.await_rows(count(topic), [[2]])
