"""Settings: people, groups, passwords and tokens, and who is shown which page."""

import re

import pyarrow as pa
import pytest
from playwright.sync_api import expect

import streammill as sm
from support.api import names
from support.browser import PHONE
from support.pages import MARKUP, button, check_page, dialog, field, row, submit
from support.site import PASSWORD, ok, refused

FOR_ADMINISTRATORS = [
    "/settings/profiles/edit/prod",
    "/settings/secrets",
    "/settings/people",
    "/settings/groups",
    "/admin/streams",
]


def choose(page, person, words):
    button(page, f"More for {person}").click()
    item = page.get_by_role("menuitem", name=words)
    assert item.bounding_box()["x"] >= 0
    item.click()


def test_each_role_is_shown_only_its_own_pages(site, browse):
    for role, tabs, closed in [
        ("manager", ["Streaming Data Sources", "Your account"], FOR_ADMINISTRATORS),
        ("starter", ["Your account"], ["/settings/sources"]),
    ]:
        page = browse(site, role, "/settings")
        expect(page.get_by_role("heading", level=1)).to_have_text(tabs[0])
        expect(page.get_by_role("navigation", name="Settings").get_by_role("link")).to_have_text(
            tabs
        )
        expect(page.get_by_role("link", name="Admin")).to_have_count(0)
        # A page that asked the server all the same would leave a refusal in the console.
        for path in closed:
            page.goto(path)
            expect(page.get_by_text("You may not see this page")).to_be_visible()
    check_page(page, "Ask an administrator")


@pytest.mark.usefixtures("prod")
def test_a_group_grants_what_is_ticked(site, browse):
    def group():
        return next(g for g in ok(site.admin.get("/api/groups")) if g["name"] == "oncall")

    def tick(legend, *choices):
        for choice in choices:
            form.get_by_role("group", name=legend, exact=True).get_by_label(choice).check()

    sm.write_table(pa.table({"id": [1]}), "shop.orders")
    page = browse(site, "admin", "/settings/groups")
    button(page, "New group").click()
    form = dialog(page, "New group")
    field(form, "Name").fill("Team")
    tick("Members", "viewer", "outsider")
    tick("Permissions", "use_streams")
    tick("Profiles", "prod")
    tick("Namespaces", "shop")
    field(form, "Others to grant").fill(" bronze, silver,")
    expect(form).not_to_contain_text("This hands")
    tick("Remote profiles", "prod")
    check_page(page, "This hands every member the passwords and keys of prod.")
    button(form, "Save").click()
    expect(form.get_by_role("alert")).to_contain_text("There is already a group 'Team'.")
    field(form, "Name").fill("oncall")
    submit(form, "Save")
    granted = {
        "name": "oncall",
        "members": ["outsider", "viewer"],
        "permissions": ["use_streams"],
        "profiles": ["prod"],
        "namespaces": ["bronze", "shop", "silver"],
        "remote_profiles": ["prod"],
    }
    assert group() == granted
    check_page(page, "credentials of prod")

    button(row(page, "Groups", "oncall"), "Edit").click()
    form = page.get_by_role("dialog", name="Edit oncall")
    field(form, "outsider").uncheck()
    # Meanwhile, another administrator takes the credentials away.
    granted["remote_profiles"] = []
    lists = {key: value for key, value in granted.items() if key != "name"}
    ok(site.admin.put("/api/groups/oncall", json=lists))
    submit(form, "Save")
    assert group() == granted | {"members": ["viewer"]}

    button(row(page, "Groups", "oncall"), "Remove").click()
    submit(dialog(page, "Remove oncall?"), "Remove")
    assert names(ok(site.admin.get("/api/groups"))) == ["managers", "starters", "team"]


def test_an_administrator_looks_after_people(site, browse):
    person = "oncall+1@example.com"
    browse.expect_refusal(400, "/api/users")
    browse.expect_refusal(409, "/api/users/admin")
    page = browse(site, "admin", "/settings/people", viewport=PHONE)
    button(page, "New person").click()
    form = dialog(page, "New person")
    page.keyboard.type(person)
    page.keyboard.press("Tab")
    page.keyboard.type("short\n")
    expect(form.get_by_role("alert")).to_contain_text("10")
    field(form, "Password").fill(PASSWORD)
    field(form, "starters").check()
    submit(form, "Save")
    expect(row(page, "People", person)).to_contain_text("starters")
    check_page(page, person)

    button(row(page, "People", "admin"), "Edit").click()
    form = page.get_by_role("dialog", name="Edit admin")
    form.get_by_label("Administrator").uncheck()
    button(form, "Save").click()
    expect(form.get_by_role("alert")).to_contain_text("is the only administrator")
    submit(form, "Cancel")

    choose(page, person, "Reset password")
    form = dialog(page, f"Reset the password of {person}")
    field(form, "New password").fill("another long password")
    submit(form, "Reset")
    assert ok(site.browser(person, "another long password").get("/api/session"))["use_streams"]

    choose(page, "viewer", "Tokens")
    tokens = dialog(page, "Tokens of viewer")
    button(tokens, "Revoke").click()
    submit(page.get_by_role("dialog", name="Revoke"), "Revoke")
    expect(tokens).to_contain_text("No tokens")
    refused(site.viewer.get("/api/session"), 401)
    submit(tokens, "Close")

    field(page, "Search people").fill("example")
    expect(page.get_by_role("row")).to_have_count(1)
    choose(page, person, "Remove")
    submit(dialog(page, f"Remove {person}?"), "Remove")
    expect(page.get_by_text("Nobody matches")).to_be_visible()


def test_everybody_has_a_password_and_tokens(site, browse):
    page = browse(site, "viewer", "/settings/account")
    button(page, "New token").click()
    form = dialog(page, "New token")
    field(form, "Name").fill(MARKUP)
    field(form, "Expires").select_option("In 7 days")
    button(form, "Create").click()
    shown = dialog(page, "Your new token")
    token = shown.locator("pre").inner_text()
    assert ok(site.client(token).get("/api/session"))["name"] == "viewer"
    submit(shown, "Done")
    expect(row(page, "Tokens", MARKUP)).to_contain_text(re.compile("in [67] d"))
    assert token not in page.content()
    check_page(page, "You are viewer.")
    button(row(page, "Tokens", MARKUP), "Revoke").click()
    submit(dialog(page, f"Revoke {MARKUP}?"), "Revoke")
    refused(site.client(token).get("/api/session"), 401)

    def change(current, again):
        field(page, "Current password").fill(current)
        field(page, "New password").fill("another long password")
        field(page, "Repeat it").fill(again)
        button(page, "Change password").click()

    browse.expect_refusal(403, "/api/session/password")
    change(PASSWORD, "another long passwort")
    expect(page.get_by_role("alert")).to_contain_text("The two new passwords differ.")
    change("not the password", "another long password")
    expect(page.get_by_role("alert")).to_contain_text("The current password is wrong.")
    change(PASSWORD, "another long password")
    expect(field(page, "Current password")).to_be_empty()
    site.browser("viewer", "another long password")
