"""Admin: streams, pipelines, jobs and the audit log. No test reloads: the pages keep up."""

from playwright.sync_api import expect

from support.api import count, slots
from support.pages import MARKUP, button, check_page, dialog, field, figure, row, submit
from support.shell import streammill
from support.site import ok

PUBLISHER = """
from streammill import KafkaStreamSrc, concat, stream_publisher

@stream_publisher(
    source=KafkaStreamSrc(
        topic={topic!r}, data_format="json", src_cfg={{"kafka.time_rollover_seconds": 0.1}}
    ),
    output_tables=["flights"],
)
def flights(events):
    print({markup!r})
    return concat(events)
"""


def test_streams_are_followed_limited_pinned_and_stopped(site, browse, prod, orders, kafka):
    other = prod.enable(kafka.create())
    page = browse(site, "admin", "/admin")
    expect(row(page, "Cold topics", orders)).to_contain_text("1,200,000 rows, 512 MiB")
    check_page(page, "Nothing is being consumed")

    ok(prod.start(count(orders)))
    kafka.send(orders, [{"amount": 2}, "{broken"])
    prod.await_rows(count(orders), [[2]])
    stream = row(page, "Streams", orders)
    for words in ("Running", "starter", "viewer", "2 of 1,200,000 rows", "1 parse failure"):
        expect(stream).to_contain_text(words)
    expect(row(page, "Cold topics", orders)).to_be_hidden()

    button(page, "Change limits").click()
    limits = dialog(page, "Limits")
    field(limits, "Topics at once").fill("1")
    field(limits, "Topics for one person").fill("3")
    field(limits, "Time limit (minutes)").fill("90")
    submit(limits, "Save")
    expect(figure(page, "Slots in use")).to_have_text("1 of 1")
    assert ok(site.admin.get("/api/streams"))["limits"] == {
        "topics": 1,
        "per_person": 3,
        "confirm_after_seconds": 5400,
    }

    button(stream, "Pin").click()
    expect(stream).to_contain_text("Pinned")
    browse.expect_refusal(409, f"/{other}/pin")
    button(row(page, "Cold topics", other), "Pin").click()
    expect(page.get_by_role("region", name="Notifications")).to_contain_text("slot")
    check_page(page, "Pinned")

    button(stream, "Stop").click()
    submit(dialog(page, f"Stop {orders}?"), "Stop")
    assert slots(site) == []
    button(row(page, "Cold topics", other), "Pin").click()
    button(row(page, "Streams", other), "Unpin").click()
    expect(button(page, "Unpin")).to_be_hidden()
    assert not any(slot["pinned"] for slot in slots(site))


def test_a_pipeline_shows_its_lag_versions_rejects_and_log(site, browse, prod, kafka, script):
    page = browse(site, "admin", "/admin/pipelines")
    check_page(page, "No pipelines yet")
    topic = kafka.create([{"id": 1}, {"id": 2}, "{" + MARKUP])
    script("flights.py", PUBLISHER.format(topic=topic, markup=MARKUP))
    streammill("collection", "create", "--name", "events", "--profile", prod.name)
    streammill("fn", "register", "flights.py", "--coll", "events", "--disabled")
    page.get_by_role("link", name="events/flights").click()
    check_page(page, "Nothing has landed in events.flights yet")

    button(page, "Enable").click()
    expect(figure(page, "Rows")).to_have_text("2", timeout=60_000)
    expect(figure(page, "Rejected")).to_have_text("1")
    expect(figure(page, "Lag")).to_have_text("0")
    expect(row(page, "Versions", "Current").get_by_role("cell").last).to_have_text("2")
    expect(page.get_by_role("table", name="Rejected messages")).to_contain_text("{" + MARKUP)
    expect(page.get_by_role("log")).to_contain_text(MARKUP)
    check_page(page, "Running")

    page.get_by_role("link", name="All pipelines").click()
    check_page(page, "Each lands a topic")
    button(page, "Disable").click()
    submit(dialog(page, "Disable events/flights?"), "Disable")
    expect(row(page, "Pipelines", "events/flights")).to_contain_text("Disabled")


def test_a_job_shows_its_runs_and_their_logs(site, browse, script):
    page = browse(site, "admin", "/admin/jobs")
    check_page(page, "No jobs yet")
    script("job.sh", f"echo '{MARKUP}'; exit 3")
    streammill("job", "add", "nightly", "job.sh", "--every", "1d")
    streammill("job", "run", "nightly", expect=3)
    expect(row(page, "Jobs", "nightly")).to_contain_text("Failed")
    check_page(page, "Next run")
    page.get_by_role("link", name="nightly").click()
    log = page.get_by_role("log")
    expect(log).to_contain_text(MARKUP)

    script("job.sh", "seq -f 'line %g.' 300")
    streammill("job", "run", "nightly")
    expect(row(page, "Runs", "Run 2")).to_contain_text("Succeeded")
    expect(log).to_contain_text("line 300.")
    expect(log).not_to_contain_text("line 1.")
    button(page, "Show more").click()
    expect(log).to_contain_text("line 1.")
    button(row(page, "Runs", "Run 1"), "Log").click()
    check_page(page, MARKUP)

    button(page, "Disable").click()
    submit(page.get_by_role("dialog", name="Disable nightly?"), "Disable")
    expect(figure(page, "Next run")).to_have_text("None")
    button(page, "Enable").click()
    expect(figure(page, "Next run")).to_contain_text("in ")
    streammill("job", "remove", "nightly")
    # Its runs and its log may be asked for before the list is.
    browse.expect_refusal(404, "/runs")
    expect(page.get_by_text("There is no such job")).to_be_visible()


def test_the_audit_log_is_filtered_and_paged(site, browse):
    for number in range(51):
        ok(site.viewer.post("/api/tokens", json={"name": f"{MARKUP} {number}"}))
    page = browse(site, "admin", "/admin/audit")
    check_page(page, "session.open")
    field(page, "Person").fill("viewer")
    expect(row(page, "Audit log", "session.open")).to_be_hidden()
    button(page, "Older").click()
    rows = page.get_by_role("row")
    expect(rows).to_have_count(2)
    expect(rows.last).to_contain_text(f"viewer/{MARKUP} 0")
    expect(button(page, "Older")).to_be_disabled()

    field(page, "Person").clear()
    field(page, "Action").fill("secrets")
    expect(page.get_by_text("No entry matches")).to_be_visible()
    ok(site.admin.put("/api/secrets/KEY", json={"value": "unseen"}))
    expect(rows.last).to_contain_text("secrets.set")
