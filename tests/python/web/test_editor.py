"""The query editor, on topics and on lake tables."""

import decimal
import re

import pyarrow as pa
from playwright.sync_api import expect

import streammill as sm
from support.api import count, set_limits, slots
from support.browser import check_accessible
from support.dashboards import sql_box
from support.pages import MARKUP, button, choose, submit
from support.site import ok

NEW = "/queries/new?kind=streaming"


def run(page, sql):
    sql_box(page).fill(sql)
    page.keyboard.press("Control+Enter")


def test_the_schema_browser_and_completion_know_enabled_topics_only(site, prod, kafka, browse):
    topic = prod.enable(kafka.create([{"order": 1, 'unit "price"': 2}]))
    hidden = kafka.create([{"secret": 1}])
    browse.expect_refusal(400, "/check")
    page = browse(site, "starter", NEW)
    schema = page.get_by_role("region", name="Schema")
    expect(schema.get_by_role("button", name="_received_at")).to_contain_text("TIMESTAMPTZ")
    expect(schema).not_to_contain_text(hidden)
    check_accessible(page)

    def complete(typed, option):
        sql_box(page).press_sequentially(typed)
        page.get_by_role("option", name=option).first.click()

    complete("select uni", "unit")
    sql_box(page).press_sequentially(", ")
    schema.get_by_role("button", name="order BIGINT").click()
    complete(f" from {topic[:3]}", topic)
    expect(sql_box(page)).to_have_text(f'select "unit ""price""", "order" from "{topic}"')
    button(page, "Start streaming").click()
    expect(page.get_by_role("columnheader", name='unit "price"')).to_be_visible()


def test_an_error_is_marked_at_its_position(site, orders, browse):
    browse.expect_refusal(400)
    page = browse(site, "starter", NEW)
    mark = page.locator(".cm-lintRange-error")
    sql_box(page).fill("select '😀😀' as a,\n  1 frm tables")
    expect(mark).to_have_text("tables")
    run(page, f"select '😀😀',\n  amont from \"{orders}\"")
    expect(page.get_by_role("alert")).to_contain_text("amont")
    expect(mark).to_have_text("amont")
    assert slots(site) == []
    check_accessible(page)


def test_a_full_house_is_named_beside_the_button(site, prod, orders, kafka, browse):
    other = prod.enable(kafka.create([{"amount": 1}]))
    set_limits(site, topics=1)
    ok(prod.start(count(other), site.admin))
    page = browse(site, "starter", NEW)
    sql_box(page).fill(count(orders))
    beside = button(page, "Start streaming").locator("..")
    expect(beside).to_contain_text("All 1 stream slot in use")
    expect(beside).to_contain_text(f"{other} on prod, started by admin")
    expect(button(page, "Start streaming")).to_be_disabled()
    check_accessible(page)

    viewer = browse(site, "viewer", NEW)
    sql_box(viewer).fill(count(orders))
    expect(button(viewer, "Watch")).to_be_disabled()
    sql_box(viewer).fill(count(other))
    button(viewer, "Watch").click()
    expect(viewer.get_by_role("cell")).to_have_text("0")

    ok(site.admin.post(f"{prod.topic(other)}/stop"))
    expect(viewer.get_by_text("Nobody is streaming this")).to_be_visible()
    button(page, "Start streaming").click()
    button(page, "Stop watching").click()
    assert [slot["started_by"] for slot in slots(site)] == ["starter"]


def test_the_time_limit_asks_before_it_pauses(site, prod, orders, kafka, browse):
    set_limits(site, confirm_after_seconds=4)
    page = browse(site, "starter", NEW)
    expect(button(page, f"Insert {orders}")).to_be_visible()
    run(page, count(orders))
    streams = page.get_by_role("region", name="Streams")
    expect(streams.get_by_role("alert")).to_contain_text("has paused at its time limit")
    expect(streams).to_contain_text("Paused")

    # An hour's limit is near with five minutes left.
    set_limits(site, confirm_after_seconds=3600)
    deadline = "2000-01-01T00:59:00.000Z"
    button(page, "Keep streaming").click()
    expect(streams).to_contain_text("Running")
    expect(streams.get_by_role("alert")).to_have_count(0)
    kafka.send(orders, ["{broken", {"amount": "n/a"}])
    expect(streams).to_contain_text(re.compile(r"Window.*Lag.*Parse failures1Misfits1"))

    def an_hour_on(route):
        result = route.fetch().json() | {"at": "2000-01-01T00:55:00.000Z"}
        result["streams"][0]["confirm_by"] = deadline
        route.fulfill(json=result)

    page.route("**/poll", an_hour_on)
    expect(streams).to_contain_text("is near its time limit. It pauses in 4 min.")
    check_accessible(page)
    page.unroute_all(behavior="ignoreErrors")


def test_numbers_are_exact_and_text_is_text(site, browse):
    row = {
        "id": [2**53 + 1],
        "price": [decimal.Decimal("12345678901234567890.10")],
        MARKUP: [MARKUP],
        "nested": [{"ids": [-(2**63)]}],
    }
    sm.write_table(pa.table(row), "bronze.orders")
    site.grant(namespaces=["bronze"])
    page = browse(site, "viewer", "/queries/new?kind=ordinary")
    button(page, "bronze.orders").click()
    expect(page.get_by_role("region", name="Schema")).to_contain_text(MARKUP)
    run(page, "from bronze.orders")
    expect(page.get_by_role("cell")).to_have_text(
        ["9007199254740993", "12345678901234567890.10", MARKUP, "{ids: [-9223372036854775808]}"]
    )
    button(page, "Open row 1").click()
    page.get_by_role("dialog").get_by_text("nested").click()
    page.get_by_role("dialog").get_by_text("ids").click()
    expect(page.get_by_role("dialog")).to_contain_text("0 -9223372036854775808")
    check_accessible(page)
    page.keyboard.press("Escape")

    choose(page, "Add view", "Counter")
    expect(page.get_by_text("9,007,199,254,740,993")).to_be_visible()
    choose(page, "Add view", "Bar")
    page.get_by_label("A series for each").select_option("(none)")
    page.get_by_role("region", name="Result").get_by_role("img").hover()
    tip = page.locator(".chart-tip")
    expect(tip).to_contain_text(MARKUP)
    expect(tip).to_contain_text("12,345,678,901,234,567,890.10")
    check_accessible(page)


def test_a_long_result_says_that_it_is_cut_and_renders_what_is_in_sight(site, browse):
    page = browse(site, "viewer", "/queries/new?kind=ordinary")
    run(page, "select range as n from range(10001)")
    expect(page.get_by_text("Only the first 10,000 rows")).to_be_visible()
    page.get_by_role("group", name="Table").press("End")
    expect(page.get_by_role("cell").last).to_have_text("9999")
    assert page.get_by_role("row").count() < 50
    button(page, "n").click()
    button(page, "n").click()
    expect(page.get_by_role("cell").last).to_have_text("0")


def test_no_change_is_lost_in_silence(site, prod, orders, browse):
    path = f"/queries/{prod.save(count(orders))['id']}"
    page = browse(site, "starter", path)
    choose(page, "Add view", "Pie")
    choose(page, "Add view", "Counter")
    button(page, "Table").click()
    button(page, "Remove view").click()
    page.get_by_role("link", name="Topics").click()
    submit(page.get_by_role("dialog"), "Cancel")
    choose(page, "More", "Rename")
    page.get_by_role("dialog").get_by_label("Name").fill("Renamed")
    submit(page.get_by_role("dialog"), "Save")
    expect(page.get_by_role("heading", name="Renamed", exact=True)).to_be_visible()
    button(page, "Save").click()
    expect(page.get_by_text("Unsaved changes")).to_have_count(0)
    saved = ok(site.starter.get(f"/api{path}"))
    assert [view["type"] for view in saved["visualizations"]] == ["pie", "counter"]

    theirs, mine = f"{count(orders)} where amount > 1", f"{count(orders)} where amount > 2"
    ok(site.admin.patch(f"/api{path}", json={"sql": theirs}))
    browse.expect_refusal(409, path)
    sql_box(page).fill(mine)
    button(page, "Save").click()
    expect(page.get_by_text("has changed since you read it")).to_be_visible()
    choose(page, "More", "Save a copy")
    submit(page.get_by_role("dialog"), "Save")
    expect(page.get_by_role("heading", name="Renamed (copy)")).to_be_visible()
    copy = ok(site.starter.get(page.url.replace("/queries", "/api/queries")))
    assert (copy["sql"], len(copy["visualizations"])) == (mine, 2)
    assert ok(site.starter.get(f"/api{path}"))["sql"] == theirs

    viewer = browse(site, "viewer", path)
    expect(button(viewer, "Save a copy")).to_be_visible()
    expect(button(viewer, "More")).to_have_count(0)
