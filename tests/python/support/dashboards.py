"""Queries and dashboards in the web app: making them, feeding them, and what there is to see."""

import contextlib
import itertools
import threading

from support.api import add_panel
from support.site import ok

REGIONS = ["east", "north", "south", "west"]

_INKED_COLUMNS = """(canvas) => {
  const {width, height} = canvas;
  const {data} = canvas.getContext("2d").getImageData(0, 0, width, height);
  let columns = "";
  for (let x = 0; x < width; x += 1) {
    let [line, hole] = [false, false];
    for (let y = 0; y < height; y += 1) {
      const [red, , blue, alpha] = data.subarray(4 * (y * width + x), 4 * (y * width + x + 1));
      line ||= alpha > 100 && blue - red > 120;
      hole ||= alpha > 0 && red - blue > 120;
    }
    columns += line ? "-" : hole ? "#" : " ";
  }
  return columns;
}"""


def sql_box(page):
    return page.get_by_role("textbox", name="SQL")


def panel(page, title):
    return page.get_by_role("article", name=title, exact=True)


def band(page, *, green):
    words = f"Its topics are {'' if green else 'not '}being consumed"
    return page.get_by_role("img", name=words, exact=True)


def inked_columns(chart):
    """For each column of pixels: "-" if the first series is drawn there, else "#" for a hole."""
    return chart.locator("canvas").evaluate(_INKED_COLUMNS)


def show_as(person, query, kind, **options):
    """The query, with its first view changed."""
    path = f"/api/queries/{query['id']}/visualizations/{query['visualizations'][0]['id']}"
    return ok(person.patch(path, json={"type": kind, "name": kind, "options": options}))


def dashboard_of(person, panels, kind="streaming", name="Orders"):
    """The path of a new dashboard. Each panel is a query and its x, y, width and height."""
    dashboard = ok(person.post("/api/dashboards", json={"kind": kind, "name": name}))
    for query, x, y, width, height in panels:
        ok(add_panel(person, dashboard, query, x=x, y=y, width=width, height=height))
    return f"/dashboards/{dashboard['id']}"


@contextlib.contextmanager
def traffic(kafka, topic, batch=5):
    """Sends `batch` orders five times a second."""
    stop = threading.Event()

    def send():
        producer, numbers = kafka.producer(), itertools.count()
        while not stop.wait(0.2):
            some = itertools.islice(numbers, batch)
            orders = [{"region": REGIONS[n * n % 7 % 4], "amount": n * 37 % 90} for n in some]
            kafka.send(topic, orders, producer)

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield
    finally:
        stop.set()
        sender.join()
