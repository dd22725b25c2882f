"""What is on a page when Back, a colleague, a failure or another person comes in between."""

import re

from playwright.sync_api import expect

from support.api import count, names, set_limits
from support.dashboards import dashboard_of, panel, show_as, sql_box
from support.pages import button, choose, field, submit
from support.site import PASSWORD, ok


def save_as(page, name):
    saving = page.get_by_role("dialog", name="Save query")
    field(saving, "Name").fill(name)
    submit(saving, "Save")
    expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()


def refuse_to_go_back(page):
    page.evaluate("() => history.back()")
    submit(page.get_by_role("dialog", name="Discard your changes?"), "Cancel")


def test_edits_outlast_back_and_the_skip_link(site, browse):
    page = browse(site, "admin", "/queries/new?kind=ordinary")
    sql_box(page).fill("select 1")
    button(page, "Save").click()
    save_as(page, "First")
    choose(page, "Create", "New Query")
    expect(page.get_by_role("heading", name="New Query")).to_be_visible()
    sql_box(page).fill("select 2")
    page.get_by_role("link", name="Skip to content").press("Enter")
    expect(page.get_by_role("main")).to_be_focused()
    refuse_to_go_back(page)
    expect(sql_box(page)).to_have_text("select 2")

    page = browse(site, "admin", "/settings/profiles/new")
    field(page, "Name").fill("prod")
    field(page, "Config").fill("bootstrap_servers: 127.0.0.1:1")
    button(page, "Save").click()
    button(page, "Edit").click()
    field(page, "Default Partitions").fill("2")
    refuse_to_go_back(page)
    expect(field(page, "Default Partitions")).to_have_value("2")


def test_a_draft_belongs_to_its_query_and_outlasts_its_session(site, browse):
    page = browse(site, "viewer", "/queries/new?kind=ordinary")
    sql_box(page).fill("select 1")
    choose(page, "Add view", "Counter")
    field(page, "View name").clear()
    button(page, "Save").click()
    save_as(page, "Original")
    path = page.url.replace("/queries", "/api/queries")
    assert names(ok(site.viewer.get(path))["visualizations"]) == ["Table", "Counter"]

    page.get_by_role("link", name="Queries", exact=True).click()
    ok(site.admin.patch(path, json={"sql": "select 2"}))
    page.go_back()
    expect(sql_box(page)).to_have_text("select 2")

    browse.expect_refusal(400, "/visualizations")
    button(page, "Adjust").click()
    field(page, "View name").fill("n" * 201)
    choose(page, "More", "Save a copy")
    copying = page.get_by_role("dialog")
    button(copying, "Save").click()
    expect(copying.get_by_role("alert")).to_contain_text("200")
    submit(copying, "Cancel")
    assert names(ok(site.viewer.get("/api/queries?kind=ordinary"))["items"]) == ["Original"]

    field(page, "View name").fill("Rows")
    sql_box(page).fill("select 3")
    browse.expect_refusal(401)
    page.context.clear_cookies()
    button(page, "Save").click()
    field(page, "Password").fill(PASSWORD)
    field(page, "Name").fill("viewer")
    button(page, "Sign in").click()
    expect(sql_box(page)).to_have_text("select 3")
    button(page, "Save").click()
    expect(page.get_by_text("Unsaved changes")).to_have_count(0)
    saved = ok(site.viewer.get(path))
    assert (saved["sql"], names(saved["visualizations"])) == ("select 3", ["Rows", "Counter"])


def test_somebody_who_signs_in_in_another_tab_sees_nothing_of_the_last_person(site, browse):
    ok(site.admin.post("/api/tokens", json={"name": "For backups"}))
    page = browse(site, "admin", "/settings/account")
    expect(page.get_by_text("For backups")).to_be_visible()
    page.route("**/api/tokens", lambda route: None)
    cookies = site.browser("viewer").cookies.items()
    page.context.add_cookies([{"name": n, "value": v, "url": site.url} for n, v in cookies])
    page.evaluate("() => dispatchEvent(new Event('visibilitychange'))")
    expect(page.get_by_text("You are viewer.")).to_be_visible()
    expect(page.get_by_text("For backups")).to_have_count(0)


def test_a_lost_race_for_a_slot_is_forgotten_and_a_start_keeps_the_focus(
    site, prod, orders, kafka, browse
):
    other = prod.enable(kafka.create([{"amount": 1}]))
    set_limits(site, topics=1)
    query = prod.save(count(orders))
    browse.expect_refusal(409, "/start")

    def overtake(route):
        ok(prod.start(count(other), site.admin))
        route.continue_()

    for path, start, stop in [
        (f"/queries/{query['id']}", "Start streaming", "Stop watching"),
        (dashboard_of(site.starter, [(query, 0, 0, 6, 4)]), "Make live", "Hold still"),
    ]:
        page = browse(site, "starter", path)
        page.route("**/start", overtake, times=1)
        button(page, start).press("Enter")
        obstacle = page.get_by_text("All 1 stream slot in use", exact=True)
        expect(obstacle).to_be_visible()
        expect(button(page, start)).not_to_have_attribute("aria-busy", "true")
        ok(site.admin.post(f"{prod.topic(other)}/stop"))
        expect(obstacle).to_be_hidden()
        expect(page.get_by_role("alert")).to_have_count(0)
        page.keyboard.press("Enter")
        expect(button(page, stop)).to_be_focused()
        page.keyboard.press("Enter")
        expect(button(page, start)).to_be_focused()
        ok(site.admin.post(f"{prod.topic(orders)}/stop"))


def test_a_series_that_comes_after_a_hole_has_its_own_tooltip(site, prod, orders, browse):
    ok(prod.start(count(orders)))
    sql = f"""select to_timestamp(100 * n) as time, 'first' as name, 1 as amount
        from range(2) as t(n), ({count(orders)})"""
    query = show_as(site.starter, prod.save(sql, "Amounts"), "line")
    page = browse(site, "viewer", None)
    names_shown = ["first"]

    def with_a_gap(route):
        answer = route.fetch().json()
        result = answer["results"][0]["result"]
        gap = {"from": "1970-01-01T00:00:01Z", "to": "1970-01-01T00:00:02Z"}
        result["gaps"] = [gap | {"topic": orders, "kind": "pause", "reason": ""}]
        result["rows"] = [[at, name, 1] for at, *_ in result["rows"] for name in names_shown]
        route.fulfill(json=answer)

    # A real pause takes 45 seconds.
    page.route("**/poll", with_a_gap)
    page.goto(dashboard_of(site.starter, [(query, 0, 0, 12, 6)]) + "?live=1")
    chart = panel(page, "Amounts").get_by_role("img")
    expect(chart).to_have_attribute("aria-label", re.compile("2 rows. Paused"))
    names_shown.append("second")
    expect(chart).to_have_attribute("aria-label", re.compile("4 rows. Paused"))
    chart.hover(position={"x": chart.bounding_box()["width"] - 60, "y": 100})
    expect(page.locator(".chart-tip span")).to_have_text(names_shown)
    page.unroute_all(behavior="ignoreErrors")
