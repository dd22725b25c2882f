"""Nobody learns of a topic that is not enabled for them, and no result is ever stored."""

import json
import re
import uuid

import pytest

from support.api import Source, count, new_dashboard, problem, set_limits, slots
from support.site import ok, refused


@pytest.fixture
def payroll(site, prod, orders, kafka):
    """A topic whose name is near that of `orders`, enabled on a profile that the team lacks."""
    topic = kafka.create([{"salary": 1}], name=f"{orders}x")
    restricted = Source(site, "restricted", {"bootstrap_servers": kafka.bootstrap})
    restricted.enable(topic)
    return restricted, topic


def every_answer(site, person, values):
    """The text of every GET that they can make, with those values in its path."""
    for path, operations in ok(site.anonymous.get("/api/openapi.json"))["paths"].items():
        if "get" in operations and path not in {"/setup", "/api/openapi.json"}:
            filled = re.sub(r"\{(\w+)\}", lambda match: str(values.get(match[1], 1)), path)
            is_list = path in {"/api/queries", "/api/dashboards"}
            yield path, person.get(filled, params={"kind": "streaming"} if is_list else None).text


def test_no_route_names_a_topic_of_another_profile(site, prod, orders, payroll):
    restricted, secret = payroll
    hidden = restricted.save(count(secret), name=f"Count of {secret}", person=site.admin)
    mixed = new_dashboard(site.admin, hidden, prod.save(count(orders)))
    private = new_dashboard(site.admin, hidden, name=secret)
    ok(site.admin.post(f"/api/dashboards/{mixed['id']}/start"))

    for number in {hidden["id"], mixed["id"], private["id"]}:
        for person in (site.viewer, site.starter, site.outsider):
            values = {"id": number, "profile": "prod", "topic": orders}
            for path, text in every_answer(site, person, values):
                assert secret not in text, path
                assert "restricted" not in text, path

    panels = ok(site.viewer.get(f"/api/dashboards/{mixed['id']}"))["panels"]
    assert [panel["content"] is None for panel in panels] == [True, False]
    for action in ("poll", "start"):
        tick = site.starter.post(f"/api/dashboards/{mixed['id']}/{action}")
        assert len(ok(tick)["results"]) == 1
        assert secret not in tick.text
        refused(site.starter.post(f"/api/queries/{hidden['id']}/{action}"), 404)
        refused(site.starter.post(f"/api/dashboards/{private['id']}/{action}"), 404)
    found = site.viewer.get("/api/queries", params={"kind": "streaming", "search": secret})
    assert ok(found)["total"] == 0


def test_a_slot_of_a_hidden_topic_shows_only_whom_to_ask(site, prod, orders, payroll):
    restricted, secret = payroll
    set_limits(site, topics=1)
    ok(restricted.start(count(secret), site.admin))
    answer = prod.start(count(orders))
    error = problem(answer, 409, "no_slot")
    assert secret not in answer.text
    assert "restricted" not in answer.text
    assert "admin" in error["message"]
    listed = ok(site.starter.get("/api/streams"))
    assert listed["slots"] == error["details"]["slots"]
    assert (listed["slots"][0]["topic"], listed["streams"]) == (None, [])
    assert slots(site)[0]["topic"] == secret


def test_a_hidden_topic_is_refused_just_as_one_that_does_not_exist(site, prod, orders, payroll):
    restricted, secret = payroll
    ok(restricted.start(count(secret), site.admin))

    def attempts(topic):
        saved = {"kind": "streaming", "name": "q", "profile": "prod", "sql": count(topic)}
        for answer in (
            prod.poll(count(topic)),
            prod.start(count(topic)),
            site.starter.post(f"{prod.path}/check", json={"sql": count(topic)}),
            site.starter.post("/api/queries", json=saved),
            site.starter.get(f"{prod.topic(topic)}/messages"),
            site.starter.post(f"{prod.topic(topic)}/confirm"),
            site.starter.post(f"{prod.topic(topic)}/stop"),
        ):
            assert answer.is_client_error
            assert topic == secret or secret not in answer.text
            yield answer.status_code, answer.text.replace(topic, "TOPIC")

    assert list(attempts(secret)) == list(attempts(f"{orders}y"))


def test_the_brokers_suggestions_do_not_get_through(site, prod, orders, payroll, kafka):
    _, secret = payroll
    ok(prod.start(count(orders)))
    kafka.delete(orders)
    assert secret not in json.dumps(prod.result_when(count(orders), lambda result: result["gaps"]))
    ok(site.starter.post(f"{prod.topic(orders)}/stop"))
    for answer in (prod.start(count(orders)), site.viewer.get(f"{prod.topic(orders)}/messages")):
        refused(answer, 404, "topic_not_found")
        assert secret not in answer.text


def test_only_an_administrator_is_told_where_a_profile_leads(site, prod, orders, refusing_address):
    config = {"bootstrap_servers": refusing_address}
    ok(site.admin.put(prod.path, json={"config": config, "replace": True}))
    messages = f"{prod.topic(orders)}/messages"
    for answer in (site.viewer.get(messages), site.manager.get(f"{prod.path}/available-topics")):
        assert refusing_address not in refused(answer, 502, "unreachable")
    assert refusing_address in refused(site.admin.get(messages), 502)


@pytest.mark.parametrize("revoke", ["the grant", "the topic"])
def test_revoking_takes_effect_on_the_next_poll(site, prod, orders, revoke):
    query = prod.save(count(orders))
    dashboard = f"/api/dashboards/{new_dashboard(site.starter, query)['id']}"
    ok(site.starter.post(f"{dashboard}/start"))

    def polls():
        return [
            prod.poll(count(orders)),
            site.viewer.post(f"/api/queries/{query['id']}/poll"),
            site.viewer.post(f"{dashboard}/poll"),
            site.viewer.get(f"{prod.topic(orders)}/messages"),
        ]

    # Often enough for whatever is cached to be in use.
    for _ in range(5):
        assert all(answer.is_success for answer in polls())
    if revoke == "the grant":
        site.grant(profiles=[])
    else:
        ok(site.manager.delete(prod.topic(orders)))
    assert all(answer.is_client_error for answer in polls())
    for path, text in every_answer(site, site.viewer, {"profile": "prod"}):
        assert orders not in text, path

    if revoke == "the topic":
        assert slots(site) == []
        (outcome,) = ok(site.starter.post(f"{dashboard}/poll"))["results"]
        assert outcome["error"]["code"] == "invalid_query"
        ok(site.starter.patch(f"/api/queries/{query['id']}", json={"sql": "select 1"}))


def test_no_row_reaches_the_home_folder_or_the_log(site, prod, kafka):
    marker, name = uuid.uuid4().hex, uuid.uuid4().hex
    topic = kafka.create([{"note": marker}, f"broken {marker}"])
    ok(site.manager.post(f"{prod.topic(topic)}/analyse", json={}))
    prod.enable(topic)
    sql = f'select note from "{topic}" order by note'
    query = prod.save(sql, name=name)
    dashboard = f"/api/dashboards/{new_dashboard(site.starter, query)['id']}"
    ok(site.starter.post(f"{dashboard}/start"))
    kafka.send(topic, [{"note": marker}])
    prod.await_rows(sql, [[marker]])
    for answer in (
        site.viewer.post(f"{dashboard}/poll"),
        site.viewer.post(f"/api/queries/{query['id']}/poll"),
        site.viewer.get(f"{prod.topic(topic)}/messages"),
        prod.poll(f'select note::int from "{topic}"'),
    ):
        assert marker in answer.text
        assert answer.headers["cache-control"] == "no-store"

    def holding(text):
        files = (file for file in site.home.rglob("*") if file.is_file())
        return [file.name for file in files if text.encode() in file.read_bytes()]

    assert (holding(marker), holding(name)) == ([], ["streammill.db"])
    site.restart()
    assert holding(marker) == []
    assert marker not in site.log.read_text()
    assert ok(site.viewer.post(f"/api/queries/{query['id']}/poll"))["rows"] is None
