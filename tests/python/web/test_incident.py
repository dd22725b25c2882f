"""Three people, from a server with no cluster to a live dashboard that they share."""

import re

import pytest
from playwright.sync_api import expect

from support.api import slots
from support.browser import check_accessible
from support.dashboards import band, inked_columns, panel, sql_box, traffic
from support.pages import button, choose, submit
from support.site import ok
from support.topics import wait_until


def add_cluster_and_enable(admin, site, kafka, topic):
    admin.get_by_role("link", name="Settings").click()
    button(admin, "New profile").click()
    admin.get_by_label("Name", exact=True).fill("prod")
    admin.get_by_role("textbox", name="Config").fill(f"bootstrap_servers: {kafka.bootstrap}")
    button(admin, "Test Connection").click()
    expect(admin.get_by_text("The connection works.")).to_be_visible()
    button(admin, "Save").click()
    expect(admin).to_have_url(re.compile("/settings/profiles$"))
    admin.get_by_role("link", name="Streaming Data Sources").click()
    admin.get_by_label("Search topics").fill(topic)
    admin.get_by_role("row", name=topic).get_by_role("button", name="Analyse").click()
    expect(admin.get_by_role("dialog")).to_contain_text("amount")
    submit(admin.get_by_role("dialog"), "Enable")
    site.grant(profiles=["prod"])


def make_dashboard(starter, topic):
    choose(starter, "Create", "New Streaming Query")
    sql_box(starter).fill(
        f"select date_trunc('second', _received_at) as second, count(*) as orders "
        f'from "{topic}" group by 1 order by 1'
    )
    button(starter, "Start streaming").click()
    expect(starter.get_by_role("table").get_by_role("row").nth(3)).to_be_visible()
    choose(starter, "Add view", "Line")
    button(starter, "Save").click()
    starter.get_by_role("dialog").get_by_label("Name").fill("Orders a second")
    submit(starter.get_by_role("dialog"), "Save")
    expect(starter).to_have_url(re.compile(r"/queries/\d+$"))
    expect(button(starter, "Stop watching")).to_be_visible()
    check_accessible(starter)
    button(starter, "Add to dashboard").click()
    starter.get_by_role("dialog").get_by_label("Name").fill("Incident")
    submit(starter.get_by_role("dialog"), "Add")
    expect(starter.get_by_role("heading", name="Incident")).to_be_visible()
    button(starter, "Share").click()
    link = starter.get_by_role("dialog").locator("pre").inner_text()
    starter.keyboard.press("Escape")
    return link


@pytest.mark.timeout(300)  # It waits out the 45 seconds after which a stream pauses.
def test_a_team_watches_one_stream_through_a_pause_and_a_flood(site, kafka, browse):
    topic = kafka.create([{"region": "north", "amount": 1}])
    add_cluster_and_enable(browse(site, "admin"), site, kafka, topic)
    with traffic(kafka, topic):
        starter = browse(site, "starter")
        link = make_dashboard(starter, topic)
        expect(panel(starter, "Orders a second")).to_contain_text("Still until made live")

        viewer = browse(site, "viewer", link)
        chart = panel(viewer, "Orders a second").get_by_role("img")
        expect(chart).to_be_visible()
        expect(band(viewer, green=True)).to_be_visible()
        expect(viewer.get_by_role("main")).not_to_contain_text("Estimate")
        assert [slot["started_by"] for slot in slots(site)] == ["starter"]
        assert "viewer" in ok(site.admin.get("/api/streams"))["streams"][0]["viewers"]

        # Two still dashboards are open, and neither is a check-in.
        button(viewer, "Hold still").click()
        expect(viewer.get_by_role("region", name="Streams")).to_contain_text("As of")
        expect(starter.get_by_text("Paused", exact=True)).to_be_visible(timeout=75_000)
        expect(band(starter, green=False)).to_be_visible()
        expect(band(viewer, green=False)).to_be_visible()
        viewer.wait_for_timeout(4000)  # For a hole that is wider than the dots at its edges.

        button(viewer, "Make live").click()
        expect(band(starter, green=True)).to_be_visible()
        expect(chart).to_have_attribute("aria-label", re.compile(r"Paused from \S+ to \S+$"))
        expect(panel(viewer, "Orders a second")).to_contain_text(re.compile(r"Paused \S+–\S+"))
        broken_line = re.compile(r"-{5}.*#{5}.*-{5}")
        wait_until(lambda: broken_line.search(inked_columns(chart)), "the line has a hole")
        assert len(slots(site)) == 1

    ok(site.manager.put(f"/api/profiles/prod/topics/{topic}", json={"row_budget": 12_000}))
    with traffic(kafka, topic, batch=200):
        estimate = re.compile(r"Estimate: sampled at [\d.]+%")
        expect(panel(viewer, "Orders a second")).to_contain_text(estimate)
    check_accessible(viewer)
