"""Dashboards: their panels, their grid, and what they say when something is amiss."""

import re

import pyarrow as pa
from playwright.sync_api import expect

import streammill as sm
from support.api import Source, count, slots
from support.browser import PHONE, check_accessible
from support.dashboards import band, dashboard_of, panel, show_as, traffic
from support.pages import button, choose, field, submit
from support.site import ok
from support.topics import wait_until


def ordinary(person, sql, name):
    return ok(person.post("/api/queries", json={"kind": "ordinary", "name": name, "sql": sql}))


def test_every_view_of_a_sampled_stream_says_that_it_is_an_estimate(
    site, prod, orders, kafka, browse
):
    prod.enable(orders, row_budget=12_000)
    source = f'from "{orders}" group by all order by all'
    by_time = f"select date_trunc('second', _received_at) as second, region, count(*) {source}"
    by_region = f"select region, sum(amount) {source}"
    views = {
        "counter": count(orders),
        "pie": by_region,
        "bar": by_region,
        "line": by_time,
        "area": by_time,
        "scatter": f"select amount, count(*) {source}",
        "table": by_time,
    }
    panels = [
        (show_as(site.starter, prod.save(sql, kind), kind), at % 3 * 4, at // 3 * 4, 4, 4)
        for at, (kind, sql) in enumerate(views.items())
    ]
    page = browse(site, "starter", dashboard_of(site.starter, panels))
    expect(page.get_by_text("Streaming", exact=True)).to_be_visible()
    expect(page.get_by_text("Still until made live")).to_have_count(len(views))
    expect(band(page, green=False)).to_be_visible()
    assert slots(site) == []
    check_accessible(page)

    button(page, "Make live").click()
    expect(band(page, green=True)).to_be_visible()
    with traffic(kafka, orders, batch=200):
        for kind in views:
            expect(panel(page, kind)).to_contain_text(re.compile(r"Estimate: sampled at [\d.]+%"))
    expect(page.locator("canvas")).to_have_count(5)
    button(page, "Use the dark theme").click()
    check_accessible(page)
    page.set_viewport_size(PHONE)
    page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")


def test_a_restarted_server_is_rejoined_without_a_reload(site, prod, orders, kafka, browse):
    ok(site.admin.put(f"{prod.topic(orders)}/pin"))
    query = show_as(site.starter, prod.save(count(orders), "Count"), "counter")
    path = dashboard_of(site.starter, [(query, 0, 0, 3, 3)])
    page = browse(site, "viewer", f"{path}?live=1")
    expect(band(page, green=True)).to_be_visible()
    kafka.send(orders, [{"amount": 1}] * 7)
    expect(panel(page, "Count").get_by_text("7", exact=True)).to_be_visible()
    page.evaluate("() => { window.sameDocument = true }")

    browse.expect_outage()
    site.stop()
    expect(page.get_by_text("The server does not answer")).to_be_visible()
    expect(band(page, green=False)).to_be_visible()
    expect(page.get_by_role("region", name="Streams")).to_contain_text("As of")
    check_accessible(page)
    site.start(same_port=True)
    expect(band(page, green=True)).to_be_visible()
    kafka.send(orders, [{"amount": 1}] * 3)
    expect(panel(page, "Count").get_by_text("3", exact=True)).to_be_visible()
    expect(page.get_by_text("The server does not answer")).to_have_count(0)
    assert page.evaluate("() => window.sameDocument")


def test_a_panel_of_the_other_kind_is_refused_with_the_reason(site, prod, orders, browse):
    sm.write_table(pa.table({"amount": [3, 4]}), "bronze.orders")
    site.grant(profiles=["prod"], namespaces=["bronze"])
    show_as(site.starter, prod.save(count(orders), "Live count"), "counter")
    ordinary(site.starter, "select sum(amount) from bronze.orders", "Total")
    page = browse(site, "starter")
    choose(page, "Create", "New Dashboard")
    page.get_by_label("Name").fill("History")
    submit(page.get_by_role("dialog"), "Create")
    expect(page.get_by_text("No panels yet")).to_be_visible()
    button(page, "Add panel").click()
    browse.expect_refusal(409, "/panels")
    adding = page.get_by_role("dialog")
    field(adding, "Query").select_option(label="Live count (streaming)")
    expect(field(adding, "View")).to_have_text("counter")
    button(adding, "Add").click()
    expect(adding.get_by_role("alert")).to_contain_text("never both")
    check_accessible(page)
    field(adding, "Query").select_option(label="Total")
    expect(field(adding, "View")).to_have_text("Table")
    submit(adding, "Add")
    expect(panel(page, "Total").get_by_role("cell")).to_have_text("7")
    expect(page.get_by_role("img", name="Its topics")).to_have_count(0)
    sm.write_table(pa.table({"amount": [10]}), "bronze.orders")
    button(page, "Refresh").click()
    expect(panel(page, "Total").get_by_role("cell")).to_have_text("17")


def test_panels_are_moved_and_resized_by_pointer_and_by_keyboard(site, browse):
    first, second = (ordinary(site.viewer, "select 1", name) for name in ("First", "Second"))
    path = dashboard_of(site.viewer, [(first, 0, 0, 4, 3), (second, 4, 0, 4, 3)], "ordinary")
    page = browse(site, "viewer", path)

    def await_places(*places):
        def saved():
            panels = ok(site.viewer.get(f"/api{path}"))["panels"]
            panels.sort(key=lambda each: each["id"])
            return tuple((p["x"], p["y"], p["width"], p["height"]) for p in panels)

        wait_until(lambda: saved() == places, f"the panels are at {places}")

    def drag(name, right, down):
        handle = page.get_by_role("button", name=name)
        handle.hover()
        box = handle.bounding_box()
        page.mouse.down()
        page.mouse.move(box["x"] + 16 + right, box["y"] + 16 + down, steps=3)
        page.mouse.up()

    button(page, "Arrange").click()
    check_accessible(page)
    with page.expect_response(lambda response: response.request.method == "PATCH") as at_the_edge:
        page.get_by_role("button", name="Move First").press("ArrowUp")
    assert at_the_edge.value.ok
    column = panel(page, "Second").bounding_box()["x"] - panel(page, "First").bounding_box()["x"]
    drag("Move Second", -column, 0)
    await_places((0, 3, 4, 3), (0, 0, 4, 3))
    drag("Resize Second", column / 2, 60)
    await_places((0, 4, 4, 3), (0, 0, 6, 4))
    page.get_by_role("button", name="Move Second").press("ArrowDown")
    await_places((0, 0, 4, 3), (0, 3, 6, 4))
    for _ in range(4):
        page.keyboard.press("ArrowRight")
    await_places((0, 0, 4, 3), (4, 0, 6, 4))

    choose(page, "More for First", "Remove")
    submit(page.get_by_role("dialog"), "Remove")
    expect(page.get_by_role("article")).to_have_count(1)


def test_people_see_only_the_panels_and_buttons_that_are_theirs(site, prod, orders, kafka, browse):
    private = Source(site, "private", {"bootstrap_servers": kafka.bootstrap})
    private.enable(orders)
    shown = prod.save(count(orders), "Shown", site.admin)
    hidden = private.save(count(orders), "Salaries", site.admin)
    path = dashboard_of(site.admin, [(shown, 0, 0, 6, 4), (hidden, 6, 0, 6, 4)])
    page = browse(site, "viewer", f"{path}?live=1")
    expect(panel(page, "Shown")).to_contain_text("Cold")
    expect(page.get_by_text("once somebody with use_streams has started it")).to_be_visible()
    expect(panel(page, "Restricted")).to_contain_text("You may not see")
    expect(page.locator("body")).not_to_contain_text(re.compile("Salaries|Arrange|Start|Admin"))
    check_accessible(page)

    browse.expect_refusal(404)
    site.grant()
    expect(page.get_by_role("alert")).to_contain_text("There is no dashboard")
    expect(page.get_by_role("article")).to_have_count(0)
