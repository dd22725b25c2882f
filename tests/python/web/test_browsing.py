"""Signing in, the lists, and the messages of a topic."""

import re

import pytest
from playwright.sync_api import expect

import streammill as sm
from support.api import count, new_dashboard
from support.browser import PHONE, check_accessible
from support.pages import MARKUP, button, choose, submit
from support.site import PASSWORD, ok
from support.topics import Message


def test_the_set_up_link_makes_the_first_administrator(start_server, browse):
    server = start_server()
    page = browse(server)
    expect(page.get_by_text("There is no administrator yet")).to_be_visible()
    page.goto(server.setup_link)
    page.get_by_label("Name").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    check_accessible(page)
    button(page, "Create account").click()
    expect(page).to_have_url(re.compile("/settings/profiles$"))
    page.get_by_role("link", name="Topics", exact=True).click()
    expect(page.get_by_text("No clusters")).to_be_visible()


def test_signing_in_by_keyboard_leads_to_the_page_that_was_asked_for(site, browse):
    page = browse(site, None, "/queries/ordinary?view=mine", color_scheme="dark")
    browse.expect_refusal(401, "/api/session")
    expect(page.get_by_label("Name")).to_be_focused()
    page.keyboard.type("viewer")
    page.keyboard.press("Tab")
    page.keyboard.type("not the password\n")
    expect(page.get_by_role("alert")).to_contain_text("The name or the password is wrong")
    check_accessible(page)
    page.keyboard.press("Control+A")
    page.keyboard.type(f"{PASSWORD}\n")
    expect(button(page, "Mine")).to_have_attribute("aria-pressed", "true")

    button(page, "Create").press("Enter")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog", name="New Streaming Dashboard")).to_be_visible()
    page.keyboard.press("Escape")
    expect(button(page, "Create")).to_be_focused()

    button(page, "Use the light theme").click()
    page.goto("/no/such/page")
    expect(page.get_by_text("There is no page at this address")).to_be_visible()
    expect(page.locator("html")).to_have_attribute("data-theme", "light")
    choose(page, "Account: viewer", "Sign out")
    expect(button(page, "Sign in")).to_be_visible()


def test_a_session_that_ends_asks_for_the_password_again(site, browse):
    page = browse(site, "viewer", "/queries")
    expect(page.get_by_text("No streaming queries here yet")).to_be_visible()
    ok(site.admin.patch("/api/users/viewer", json={"password": PASSWORD[::-1]}))
    browse.expect_refusal(401)
    button(page, "Mine").click()
    expect(button(page, "Sign in")).to_be_visible()


def test_the_halves_of_a_list_never_overlap_and_have_four_views(site, prod, orders, browse):
    prod.save(count(orders), "Theirs", site.admin)
    prod.save(f"{count(orders)} where region = 'north'", MARKUP)
    ok(
        site.starter.post(
            "/api/queries", json={"kind": "ordinary", "name": "Old", "sql": "from range(1)"}
        )
    )
    new_dashboard(site.starter, name="Live board")
    new_dashboard(site.starter, kind="ordinary", name="Lake board")
    page = browse(site, "starter")
    listed = page.get_by_role("table").get_by_role("link")
    expect(listed).to_have_text(["Live board"])
    page.get_by_label("Kind").get_by_role("link", name="Dashboards", exact=True).click()
    expect(listed).to_have_text(["Lake board"])
    page.goto("/queries/ordinary")
    expect(listed).to_have_text(["Old"])
    page.get_by_role("link", name="Streaming Queries").click()
    expect(listed).to_have_text([MARKUP, "Theirs"])
    button(page, "Favorite: Theirs").click()
    expect(button(page, "Favorite: Theirs")).to_have_attribute("aria-pressed", "true")
    check_accessible(page)
    page.get_by_role("searchbox").fill("NORTH")
    expect(listed).to_have_text([MARKUP])
    page.get_by_role("searchbox").clear()
    button(page, "Favorites").click()
    expect(listed).to_have_text(["Theirs"])
    button(page, "Mine").click()
    expect(listed).to_have_text([MARKUP])

    listed.click()
    choose(page, "More", "Archive")
    expect(page.get_by_text("Archived", exact=True)).to_be_visible()
    page.go_back()
    expect(page.get_by_text("Those that you make are listed here")).to_be_visible()
    button(page, "Archived").click()
    listed.click()
    choose(page, "More", "Delete")
    submit(page.get_by_role("dialog"), "Delete")
    expect(listed).to_have_text(["Theirs"])


def test_a_topics_messages_open_and_their_python_runs(site, prod, kafka, browse):
    order = {"id": 2**63 - 1, "note": MARKUP, "customer": {"address": {"city": "Oslo"}}}
    messages = [
        Message(order, key="k1", headers={"trace": "t-1"}),
        "{broken",
        Message(None, key="k2"),
    ]
    topic = prod.enable(kafka.create(messages))
    permissions = ["clipboard-read", "clipboard-write"]
    page = browse(site, "viewer", "/topics", permissions=permissions)
    rows = page.get_by_role("list", name="Messages").locator("> li")
    expect(rows).to_contain_text(["Tombstone", "{broken", f"id: {2**63 - 1}"])
    rows.last.get_by_role("button").click()
    rows.last.locator("summary", has_text="customer").click()
    rows.last.locator("summary", has_text="address").click()
    expect(rows.last.get_by_role("listitem").filter(has_not=page.locator("ul"))).to_have_text(
        [f"id {2**63 - 1}", f"note {MARKUP}", "city Oslo", "trace t-1"]
    )
    kafka.send(topic, [{"id": 2}])
    page.get_by_label("How many messages").select_option("10")
    expect(rows).to_have_count(4)
    rows.last.get_by_role("button").click()
    button(page, "Python").click()
    check_accessible(page)
    button(page, "Copy the Python").click()
    expect(page.get_by_text("Copied.")).to_be_visible()
    names = {}
    with pytest.warns(sm.StreammillWarning):
        exec(page.evaluate("() => navigator.clipboard.readText()"), names)
    assert list(names["df"]["_sm_offset"]) == [3, 2, 1, 0]

    page.set_viewport_size(PHONE)
    page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
    page.get_by_role("link", name="Query it live").click()
    expect(page.get_by_role("textbox", name="SQL")).to_contain_text(topic)
