"""The web app in Chromium: its script, a long table, and the heap of a live dashboard."""

import json
import statistics
import time

from confluent_kafka import Producer
from playwright.sync_api import Page, expect

from bench import orders, watching
from bench.harness import Settings, report
from bench.site import Person, make_dashboard, server
from support.browser import launch_chromium

RATE = 200
TABLE_ROWS = 10_000
# Results stop growing after a minute, so whatever grows later is a leak.
_LATELY = "from {} where _received_at > now() - interval 1 minute"
_SECOND = "date_trunc('second', _received_at) as second"
PANELS = [
    ("counter", "select count(*) from {}"),
    ("counter", f"select sum(amount) {_LATELY}"),
    ("line", f"select {_SECOND}, count(*) {_LATELY} group by all"),
    ("line", f"select {_SECOND}, region, avg(amount) {_LATELY} group by all"),
    ("area", f"select {_SECOND}, status, count(*) {_LATELY} group by all"),
    ("area", f"select {_SECOND}, max(amount) {_LATELY} group by all"),
    ("bar", f"select region, sum(amount) {_LATELY} group by all order by 1"),
    ("bar", f"select {_SECOND}, count(*) {_LATELY} group by all"),
    ("pie", f"select status, count(*) {_LATELY} group by all"),
    ("scatter", f"select sequence, amount {_LATELY} order by sequence desc limit 300"),
    ("table", f"select order_id, amount, customer {_LATELY} order by sequence desc limit 100"),
    ("table", f"select customer.country, count(*) {_LATELY} group by all order by 2 desc"),
]
_SCRIPT_BYTES = """() => performance.getEntriesByType("resource")
  .filter(({name}) => name.endsWith(".js")).reduce((sum, each) => sum + each.encodedBodySize, 0)"""


def _heap_megabytes(page: Page) -> float:
    """What is alive: JavaScript's objects and buffers, and the browser's own for the page."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("HeapProfiler.collectGarbage")
    usage = devtools.send("Runtime.getHeapUsage")
    devtools.detach()
    parts = ("usedSize", "embedderHeapUsedSize", "backingStorageSize")
    return float(sum(usage[part] for part in parts)) / 1e6


def _watch(page: Page, producer: Producer, topic: str, seconds: int) -> list[float]:
    """The heap every ten seconds, when it is checked that the dashboard counts every order."""
    counter = page.get_by_role("article", name="counter").first.locator(".counter-figure")
    heaps = []
    started = time.monotonic()
    for sent, order in enumerate(orders.generate(seconds * RATE), 1):
        producer.produce(topic, json.dumps(order))
        if sent % (RATE // 4) == 0:
            page.wait_for_timeout(max(started + sent / RATE - time.monotonic(), 0) * 1000)
        if sent % (10 * RATE) == 0:
            producer.flush()
            expect(counter).to_have_text(f"{sent:,}")
            expect(page.locator("canvas")).to_have_count(8)
            heaps.append(_heap_megabytes(page))
    return heaps


def _most_rows_rendered(page: Page) -> int:
    """While the table is scrolled from end to end, and shows the right rows at each stop."""
    page.goto("/queries/new?kind=ordinary")
    page.get_by_role("textbox", name="SQL").fill(f"select range + 1 from range({TABLE_ROWS})")
    page.get_by_role("button", name="Execute").click()
    table = page.get_by_role("group", name="Table")
    most = 0
    for row in range(100, TABLE_ROWS + 1, 100):
        table.evaluate(
            "(it, share) => it.scrollTo(0, share * it.scrollHeight - 100)", row / TABLE_ROWS
        )
        expect(table.get_by_role("cell", name=str(row), exact=True)).to_be_in_viewport()
        most = max(most, table.locator("tr").count())
    return most


def run(settings: Settings) -> None:
    seconds = max(int(settings.seconds), 30)
    print(f"\nThe web app, with {len(PANELS)} panels live for {seconds} s", flush=True)
    producer = Producer({"bootstrap.servers": orders.bootstrap()})
    with server() as (_, address), watching.new_topic() as topic, launch_chromium() as browser:
        producer.produce(topic, json.dumps(next(orders.generate(1))))
        producer.flush()
        owner = Person("owner", address)
        dashboard = make_dashboard(owner, topic, PANELS)
        page = browser.new_page(
            base_url=f"http://{address}", viewport={"width": 1600, "height": 1000}
        )
        page.goto("/")
        page.get_by_label("Name").fill(owner.name)
        page.get_by_label("Password").fill(owner.password)
        page.get_by_role("button", name="Sign in").click()
        link = page.get_by_role("link", name="Orders")
        link.wait_for()
        report(
            "Compressed script of the first page, kB",
            page.evaluate(_SCRIPT_BYTES) / 1000,
            at_most=400,
        )
        link.click()
        page.wait_for_url(f"**/{dashboard}")
        page.get_by_role("button", name="Make live").click()
        page.get_by_role("button", name="Hold still").wait_for()
        heaps = _watch(page, producer, topic, seconds)
        report("Of a dashboard with charts, kB", page.evaluate(_SCRIPT_BYTES) / 1000, at_most=400)
        print("  Heap each minute, MB:", *(f"{heap:.1f}" for heap in heaps[5::6]))
        fifth = max(len(heaps) // 5, 1)
        early, late = statistics.median(heaps[fifth : 2 * fifth]), statistics.median(heaps[-fifth:])
        report("Heap in the last fifth against the second", late / early, at_most=1.1)
        report(f"Rows rendered at once, of {TABLE_ROWS:,}", _most_rows_rendered(page), at_most=100)
