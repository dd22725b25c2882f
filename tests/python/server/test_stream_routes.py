"""Starting, watching, slots, pins and outages over HTTP, on a real broker."""

import pytest

from support.api import Source, count, problem, set_limits, slots
from support.site import ok, refused
from support.topics import Cluster, wait_until


def more_topics(prod, kafka, number):
    return [prod.enable(kafka.create([{"amount": 1}])) for _ in range(number)]


def test_one_person_starts_and_another_watches_in_the_same_slot(site, prod, orders, kafka):
    sql = f'select region, sum(amount), count(_received_at) from "{orders}" group by 1 order by 1'
    for person in (site.viewer, site.starter, site.admin):
        still = ok(prod.poll(sql, person))
        assert (still["state"], still["rows"], still["columns"]) == ("cold", None, None)
    refused(prod.start(sql, site.viewer), 403)
    assert slots(site) == []

    started = ok(prod.start(sql))
    assert (started["state"], started["consuming"], started["rows"]) == ("running", True, [])
    kafka.send(orders, [{"region": "a", "amount": 2}, {"region": "a", "amount": "n/a"}, "{broken"])
    result = prod.await_rows(sql, [["a", 2, 2], [None, None, 1]])
    assert (result["misfits"], result["parse_failures"], result["sampled"]) == (1, 1, False)

    ok(prod.start(count(orders), site.admin))
    (stream,) = ok(site.admin.get("/api/streams"))["streams"]
    assert (stream["started_by"], stream["viewers"]) == ("starter", ["admin", "starter", "viewer"])
    assert stream["row_budget"] == 1_200_000
    assert f'streammill_stream_rows{{profile="prod",topic="{orders}"}} 3' in (
        site.admin.get("/metrics").text
    )
    audit = site.admin.get("/api/audit").text
    assert f"prod/{orders}" in audit
    assert "sum(amount)" not in audit


def test_numbers_stay_exact(prod):
    cases = {
        "9007199254740991": 2**53 - 1,
        "-9007199254740993": "-9007199254740993",
        "18446744073709551615::ubigint": "18446744073709551615",
        "12345678901234567890123::hugeint": "12345678901234567890123",
        "7::hugeint": 7,
        "12.50": "12.50",
        "1.5": "1.5",
        "null::decimal(4, 2)": None,
        "0.1::double": 0.1,
        "1e300::double": 1e300,
        "'nan'::double": "NaN",
        "null::double": None,
        "[1, 9007199254740993]": [1, "9007199254740993"],
        "{'a': 0.12345678901234567890123, 'b': 2.5::double}": {
            "a": "0.12345678901234567890123",
            "b": 2.5,
        },
        """['"9007199254740993\\', '-']""": ['"9007199254740993\\', "-"],
        "true": True,
    }
    result = ok(prod.poll("select " + ", ".join(f"{each} as same" for each in cases)))
    assert result["rows"] == [list(cases.values())]


def test_a_sampled_stream_says_so_on_every_result(prod, orders, kafka):
    prod.enable(orders, row_budget=2400)
    sql = f'select count(*), sum(_sample_weight) from "{orders}"'
    ok(prod.start(sql))

    def is_sampled(result):
        kafka.send(orders, [{"amount": 1}] * 200)
        return result["sampled"]

    result = prod.result_when(sql, is_sampled)
    assert result["sample_rate"] < 1
    assert any("estimate" in notice for notice in result["notices"])
    assert ok(prod.poll(f'select max(amount) from "{orders}"'))["sampled"]


def test_a_refusal_says_what_is_running_and_who_started_it(site, prod, orders, kafka):
    second, third = more_topics(prod, kafka, 2)
    set_limits(site, topics=2, per_person=1)
    ok(prod.start(count(orders)))
    mine = problem(prod.start(count(second)), 409, "no_slot")
    assert (mine["details"]["limit"], mine["details"]["allowed"]) == ("per_person", 1)
    assert orders in mine["message"]

    join = f'select count(*) from "{second}" join "{third}" using (amount)'
    set_limits(site, topics=2)
    refused(prod.start(join, site.admin), 409, "no_slot")
    assert len(slots(site)) == 1

    ok(prod.start(count(second), site.admin))
    full = problem(prod.start(count(third)), 409, "no_slot")
    assert "all 2 stream slots" in full["message"]
    holders = {slot["topic"]: slot["started_by"] for slot in full["details"]["slots"]}
    assert holders == {orders: "starter", second: "admin"}

    def obstacle(topic, person=site.starter):
        return ok(person.post(f"{prod.path}/check", json={"sql": count(topic)}))["obstacle"]

    assert obstacle(third) == full
    assert obstacle(second) is None
    assert obstacle(second, site.viewer)["code"] == "forbidden"

    assert "'admin' started" in refused(site.starter.post(f"{prod.topic(second)}/stop"), 403)
    assert ok(site.starter.post(f"{prod.topic(orders)}/stop"))["state"] == "cold"
    ok(prod.start(count(third)))


def test_a_start_that_fails_keeps_no_slot(site, prod, orders):
    error = problem(prod.start(f'select amount,\n  regoin from "{orders}"'), 400, "invalid_query")
    assert error["details"]["position"] == {"character": 18, "line": 2, "column": 3}
    assert slots(site) == []
    ok(prod.start(count(orders)))
    refused(prod.start(f'select regoin from "{orders}"'), 400)
    assert len(slots(site)) == 1


def test_the_time_limit_pauses_a_stream_until_somebody_still_wants_it(site, prod, orders, kafka):
    sql = count(orders)
    refused(site.starter.post(f"{prod.topic(orders)}/confirm"), 409, "stream_cold")
    ok(prod.start(sql))
    kafka.send(orders, [{"amount": 1}])
    prod.await_rows(sql, [[1]])
    set_limits(site, confirm_after_seconds=2)
    paused = prod.result_when(sql, lambda result: result["state"] == "paused")
    assert paused["streams"][0]["needs_confirmation"]
    assert paused["rows"] == [[1]]

    kafka.send(orders, [{"amount": 10}])
    confirmed = ok(site.starter.post(f"{prod.topic(orders)}/confirm"))
    assert confirmed["confirm_by"] > paused["streams"][0]["confirm_by"]
    set_limits(site, confirm_after_seconds=None)
    prod.result_when(sql, lambda result: result["consuming"])
    kafka.send(orders, [{"amount": 100}])
    resumed = prod.await_rows(f'select sum(amount) from "{orders}"', [[101]])
    assert {gap["kind"] for gap in resumed["gaps"]} == {"pause"}


def test_a_pin_consumes_with_nobody_watching_and_outlasts_a_restart(site, prod, orders, kafka):
    (other,) = more_topics(prod, kafka, 1)
    set_limits(site, topics=1)

    def stream():
        (only,) = ok(site.admin.get("/api/streams"))["streams"]
        return only

    assert ok(site.admin.put(f"{prod.topic(orders)}/pin"))["pinned"]
    refused(site.admin.put(f"{prod.topic(other)}/pin"), 409, "no_slot")
    refused(site.starter.post(f"{prod.topic(orders)}/stop"), 403)
    prod.enable(orders, row_budget=500_000)
    assert stream()["row_budget"] == 500_000

    site.restart()
    assert ok(site.admin.get("/api/streams"))["limits"]["topics"] == 1
    wait_until(lambda: stream()["consuming"], "it is consumed again")
    kafka.send(orders, [{"amount": 1}])
    wait_until(lambda: stream()["window"]["rows"] == 1, "the message is in the window")
    assert (stream()["viewers"], stream()["started_by"]) == ([], "admin")

    unpinned = ok(site.admin.delete(f"{prod.topic(orders)}/pin"))
    assert not unpinned["pinned"]
    ok(site.admin.put(f"{prod.topic(orders)}/pin"))
    ok(site.admin.post(f"{prod.topic(orders)}/stop"))
    site.restart()
    assert slots(site) == []


@pytest.mark.parametrize(
    "sql",
    [
        "select * from read_text('{file}')",
        "select * from '{file}'",
        "copy (select 1) to '{file}'",
        'delete from "{topic}"',
        "set memory_limit = '100GB'",
        "select 1; select 2",
    ],
)
def test_sql_that_does_more_than_read_a_topic_is_refused(prod, orders, tmp_path, sql):
    file = tmp_path / "note.csv"
    file.write_text("private\n")
    ok(prod.start(count(orders)))
    refused(prod.poll(sql.format(file=file, topic=orders)), 400, "invalid_query")
    assert file.read_text() == "private\n"
    assert ok(prod.poll(count(orders)))["consuming"]


def test_a_result_that_is_cut_short_says_so(prod):
    result = ok(prod.poll("select unnest(range(20000))"))
    assert (len(result["rows"]), result["truncated"]) == (10_000, True)


def test_an_outage_is_a_gap_and_not_a_quiet_topic(site, private_kafka):
    broker = private_kafka()
    cluster = Cluster(broker.bootstrap)
    source = Source(site, "prod", {"bootstrap_servers": broker.bootstrap})
    site.grant(profiles=["prod"])
    topic = source.enable(cluster.create([{"n": 0}]))
    ok(source.start(count(topic)))
    cluster.send(topic, [{"n": 1}])
    source.await_rows(count(topic), [[1]])

    broker.kill()
    down = source.result_when(count(topic), lambda result: result["gaps"])
    assert (down["consuming"], down["rows"]) == (False, [[1]])
    assert [(gap["kind"], gap["to"]) for gap in down["gaps"]] == [("outage", None)]
    assert down["streams"][0]["rate"] is None
    source.enable(topic, row_budget=1_000_000)

    broker.start()
    back = source.result_when(count(topic), lambda result: result["consuming"])
    assert back["gaps"][0]["to"] is not None
