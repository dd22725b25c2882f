"""The demo's link and dashboards, in a browser."""

import re

from playwright.sync_api import expect

from support.pages import check_page

NEW_ORDER = re.compile(r"^O-(?!20000)[2-9]\d{4}$")


def test_the_link_opens_the_live_dashboard_from_another_site_and_only_in_one_browser(demo, browse):
    page = browse(demo, path=None)
    # As from a terminal in a browser's tab. The session's cookie is not sent with such a visit.
    for _ in range(2):
        page.goto("data:text/html,<a>Open</a>")
        page.get_by_text("Open").evaluate("(a, link) => { a.href = link; }", demo.link)
        page.get_by_role("link").click()

        expect(page).to_have_url(f"{demo.url}/dashboards/1?live=1")
        expect(page.get_by_text(NEW_ORDER).first).to_be_visible()
    expect(page.locator("canvas, .view svg").first).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
    check_page(page, "The shop, live")

    page.goto("/dashboards/2")
    check_page(page, "Lisbon")
    expect(page.get_by_role("alert")).to_have_count(0)

    browse.expect_refusal(403, "/api/session/link")
    other = browse(demo, path=demo.link)
    expect(other.get_by_text("this link is wrong, used or over an hour old")).to_be_visible()
    other.goto(demo.next_link())
    expect(other.get_by_role("heading", name="The shop, live")).to_be_visible()
