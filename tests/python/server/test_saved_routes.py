"""Saved queries and dashboards: the lists, the two kinds, the grid, and going live."""

import pyarrow as pa
import pytest

import streammill as sm
from support.api import add_panel, count, names, new_dashboard, problem, set_limits, slots
from support.site import TEAM, ok, refused
from support.topics import wait_until


@pytest.fixture(autouse=True)
def _shared_table(site):
    sm.write_table(pa.table({"id": [1]}), "shop.orders")
    ok(site.admin.put("/api/groups/shop", json={"members": TEAM, "namespaces": ["shop"]}))


def ordinary(person, name="Plain", sql="from shop.orders"):
    return ok(person.post("/api/queries", json={"kind": "ordinary", "name": name, "sql": sql}))


def places(dashboard):
    return [[panel[key] for key in ("x", "y", "width", "height")] for panel in dashboard["panels"]]


@pytest.mark.parametrize("shelf", ["queries", "dashboards"])
def test_the_lists_have_two_halves_four_views_and_a_search(site, prod, orders, shelf):
    def make(person, name, kind="streaming"):
        streams = kind == "streaming"
        query = prod.save(count(orders), name, person) if streams else ordinary(person, name)
        item = query if shelf == "queries" else new_dashboard(person, query, kind=kind, name=name)
        return f"/api/{shelf}/{item['id']}"

    def listed(person=site.viewer, **parameters):
        answer = person.get(f"/api/{shelf}", params={"kind": "streaming"} | parameters)
        return names(ok(answer)["items"])

    old, theirs = make(site.viewer, "Old 100%"), make(site.starter, "Orders by region")
    make(site.viewer, "Orders a second")
    plain = make(site.viewer, "Orders last year", "ordinary")
    for path in (theirs, theirs, old, plain):
        ok(site.viewer.put(f"{path}/favorite"))
    assert ok(site.viewer.patch(old, json={"archived": True}))["archived"]

    assert listed() == ["Orders a second", "Orders by region"]
    assert listed(view="mine") == ["Orders a second"]
    assert listed(view="favorites") == ["Orders by region"]
    assert listed(view="archived") == ["Old 100%"]
    assert listed(site.starter, view="favorites") == []
    assert listed(site.outsider) == []
    for view in ("all", "mine", "favorites"):
        assert listed(kind="ordinary", view=view) == ["Orders last year"]
    assert listed(search="REGION  orders") == ["Orders by region"]
    assert listed(search="%") == []
    assert listed(offset=1, limit=1) == ["Orders by region"]
    refused(site.viewer.get(f"/api/{shelf}"), 400)

    ok(site.viewer.patch(old, json={"archived": False}))
    ok(site.viewer.delete(f"{theirs}/favorite"))
    assert listed(view="favorites") == ["Old 100%"]


@pytest.mark.parametrize("shelf", ["queries", "dashboards"])
def test_only_the_owner_or_an_administrator_changes_one(site, shelf):
    item = ordinary(site.starter)
    if shelf == "dashboards":
        item = new_dashboard(site.starter, item, kind="ordinary")
    path = f"/api/{shelf}/{item['id']}"
    assert not ok(site.viewer.get(path))["may_change"]
    refused(site.viewer.patch(path, json={"name": "Mine"}), 403)
    refused(site.viewer.delete(path), 403)

    ok(site.admin.patch(path, json={"description": "<b>é</b>", "version": item["version"]}))
    stale = site.starter.patch(path, json={"name": "Late", "version": item["version"]})
    refused(stale, 409, "changed")
    ok(site.admin.delete("/api/users/starter"))
    left = ok(site.viewer.get(path))
    assert (left["name"], left["description"], left["owner"]) == (item["name"], "<b>é</b>", None)
    ok(site.admin.delete(path))
    refused(site.admin.get(path), 404)


def test_an_ordinary_query_without_tables_is_its_owners_alone(site):
    query = ordinary(site.starter, sql="values ('pasted')")
    dashboard = new_dashboard(site.starter, query, kind="ordinary")
    assert ok(site.starter.post(f"/api/queries/{query['id']}/execute"))["rows"] == [["pasted"]]
    refused(site.viewer.get(f"/api/queries/{query['id']}"), 404)
    refused(site.viewer.get(f"/api/dashboards/{dashboard['id']}"), 404)


def test_the_two_kinds_never_mix(site, prod, orders):
    streaming, plain = prod.save(count(orders)), ordinary(site.starter)
    for kind, query in (("streaming", plain), ("ordinary", streaming)):
        dashboard = new_dashboard(site.starter, kind=kind)
        error = problem(add_panel(site.starter, dashboard, query), 409, "wrong_kind")
        assert "never both" in error["message"]
        assert ok(site.starter.get(f"/api/dashboards/{dashboard['id']}")) == dashboard
    # Nor by way of another query's visualization.
    borrowed = plain | {"visualizations": streaming["visualizations"]}
    refused(add_panel(site.starter, dashboard, borrowed), 404)

    for path in (
        f"/api/queries/{streaming['id']}/execute",
        f"/api/queries/{plain['id']}/start",
        f"/api/queries/{plain['id']}/poll",
        f"/api/dashboards/{dashboard['id']}/poll",
    ):
        refused(site.starter.post(path), 409, "wrong_kind")
    refused(site.starter.patch(f"/api/queries/{plain['id']}", json={"kind": "streaming"}), 400)
    for body in (
        {"kind": "streaming", "sql": "select 1"},
        {"kind": "ordinary", "profile": "prod", "sql": "select 1"},
        {"kind": "ordinary", "sql": count(orders)},
    ):
        refused(site.starter.post("/api/queries", json={"name": "q"} | body), 400)


def test_a_streaming_query_cannot_be_scheduled_or_alerted_on(site, prod, orders):
    path = f"/api/queries/{prod.save(count(orders))['id']}"
    for field in ("schedule", "alert"):
        assert field in refused(site.admin.patch(path, json={field: "1m"}), 400)
    refused(site.admin.post("/api/jobs", json={"query": 1, "every": "1m"}), 405)
    assert slots(site) == []


def test_visualizations_are_kept_with_their_query(site):
    query = ordinary(site.viewer)
    path = f"/api/queries/{query['id']}"
    chart = {"type": "line", "name": "Rate", "options": {"x": "_received_at", "y": ["n"]}}
    refused(site.starter.post(f"{path}/visualizations", json=chart), 403)
    huge = chart | {"options": {"rows": "x" * 20_000}}
    refused(site.viewer.post(f"{path}/visualizations", json=huge), 400)
    table, added = ok(site.viewer.post(f"{path}/visualizations", json=chart))["visualizations"]
    assert (table["type"], added) == ("table", chart | {"id": added["id"]})

    own = f"{path}/visualizations/{added['id']}"
    changed = ok(site.viewer.patch(own, json={"type": "area"}))
    assert changed["visualizations"][1] == added | {"type": "area"}
    other = f"/api/queries/{ordinary(site.starter)['id']}/visualizations/{added['id']}"
    refused(site.starter.delete(other), 404)
    assert ok(site.viewer.delete(own))["visualizations"] == [table]

    dashboard = new_dashboard(site.starter, query, kind="ordinary")
    refused(site.viewer.delete(f"{path}/visualizations/{table['id']}"), 409, "in_use")
    refused(site.viewer.delete(path), 409, "in_use")
    ok(site.starter.delete(f"/api/dashboards/{dashboard['id']}"))
    ok(site.viewer.delete(path))


def test_a_dashboard_takes_sixty_panels_and_no_more(site):
    query = ordinary(site.viewer)
    dashboard = new_dashboard(site.viewer, *[query] * 60, kind="ordinary")
    assert len(dashboard["panels"]) == 60
    assert "60 panels" in add_panel(site.viewer, dashboard, query).json()["error"]["message"]


def test_panels_fit_a_grid_of_twelve_columns(site):
    query = ordinary(site.viewer)
    dashboard = new_dashboard(site.viewer, query, query, kind="ordinary")
    path = f"/api/dashboards/{dashboard['id']}"
    assert places(dashboard) == [[0, 0, 6, 4], [0, 4, 6, 4]]
    first, second = (panel["id"] for panel in dashboard["panels"])

    for change in ({"id": second, "y": 3}, {"id": second, "x": 7}, {"id": second, "width": 0}):
        refused(site.viewer.patch(path, json={"name": "Lost", "panels": [change]}), 400)
    refused(add_panel(site.viewer, dashboard, query, x=5, y=0), 400)
    refused(site.viewer.patch(path, json={"panels": [{"id": 999}]}), 404)
    assert ok(site.viewer.get(path)) == dashboard

    swap = [{"id": second, "y": 0, "title": "Left"}, {"id": first, "x": 6, "height": 2}]
    moved = ok(site.viewer.patch(path, json={"panels": swap}))
    assert places(moved) == [[0, 0, 6, 4], [6, 0, 6, 2]]
    assert [panel["content"]["title"] for panel in moved["panels"]] == ["Left", "Plain"]
    assert places(ok(site.viewer.delete(f"{path}/panels/{second}"))) == [[6, 0, 6, 2]]


def test_a_streaming_dashboard_is_still_until_it_is_made_live(site, prod, orders, kafka):
    refunds = prod.enable(kafka.create([{"amount": 1}]))
    queries = [
        prod.save(sql) for sql in (count(orders), count(refunds), f'select typo from "{orders}"')
    ]
    path = f"/api/dashboards/{new_dashboard(site.starter, *queries, queries[0])['id']}"

    def band():
        return ok(site.viewer.get(f"{path}/streams"))

    assert not band()["consuming"]
    still = ok(site.starter.post(f"{path}/poll"))
    assert [each["result"]["state"] for each in still["results"]] == ["cold"] * 3
    set_limits(site, topics=1)
    obstacle = ok(site.starter.get(f"{path}/streams"))["obstacle"]
    assert problem(site.starter.post(f"{path}/start"), 409, "no_slot") == obstacle
    assert slots(site) == []

    set_limits(site)
    assert ok(site.starter.post(f"{path}/start"))["consuming"]
    assert band()["consuming"]
    assert [stream["viewers"] for stream in band()["streams"]] == [["starter"]] * 2
    kafka.send(orders, [{"amount": 1}])

    def results():
        return ok(site.viewer.post(f"{path}/poll"))["results"]

    wait_until(lambda: results()[0]["result"]["rows"] == [[1]], "the message is counted")
    assert results()[1]["result"]["rows"] == [[0]]
    assert results()[2]["error"]["details"]["position"]["column"] == 8
    assert len(slots(site)) == 2

    ok(site.starter.patch(f"/api/queries/{queries[2]['id']}", json={"sql": count(orders)}))
    assert results()[2]["result"]["rows"] == [[1]]
    ok(site.starter.post(f"{prod.topic(refunds)}/stop"))
    assert not band()["consuming"]
