"""Completion and display, in a real kernel."""

import html
import os
import sys

import pyarrow as pa
import pytest
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

import streammill as sm
from support.network import run_python
from support.peer import new_name
from support.secure import MARKER, PASSWORD
from support.topics import wait_until

ODD = """it's"<b"""


class Notebook:
    def __init__(self, client):
        self.client = client

    def run(self, code):
        """What the cell shows, by media type."""
        shown = {}
        reply = self.client.execute_interactive(
            code,
            timeout=100,
            output_hook=lambda each: shown.update(each["content"].get("data", {})),
        )
        assert reply["content"]["status"] == "ok", reply["content"]
        return shown

    def completed(self, cell):
        """What the cell could become, with the cursor at its | or else at its end."""
        before, _, after = cell.partition("|")
        reply = self.client.complete(before + after, len(before), reply=True, timeout=100)
        found = reply["content"]
        whole = before + after
        start, end = whole[: found["cursor_start"]], whole[found["cursor_end"] :]
        return sorted(start + match + end for match in found["matches"])

    def offers(self, cell, *endings):
        """On a busy machine the answer may come only for a later Tab."""
        before, _, after = cell.partition("|")
        wanted = sorted(before + ending + after for ending in endings)
        wait_until(lambda: self.completed(cell) == wanted, f"{cell} completes to {wanted}")


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    manager = KernelManager(transport="ipc", connection_file=str(folder / "k.json"))
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    manager._kernel_spec = KernelSpec(argv=command)
    manager.start_kernel(cwd=folder, env=os.environ | {"IPYTHONDIR": str(folder / ".ipython")})
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(100)
        yield Notebook(client)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.fixture
def notebook(kernel, monkeypatch):
    """Runs a first cell that shares this test's settings."""

    def start():
        settings = {k: v for k, v in os.environ.items() if k.startswith("STREAMMILL_")}
        kernel.run("%reset -f\nimport os\nimport streammill as sm")
        kernel.run(f"os.environ.pop('STREAMMILL_URL', None); os.environ.update({settings!r})")
        return kernel

    return start


@pytest.fixture
def cluster(private_nats):
    peer = private_nats()
    for topic in ("orders", "order-lines", "payments", ODD):
        peer.create(name=topic, subjects=[new_name()])
    return peer


def test_names_complete_wherever_they_are_arguments(notebook, cluster):
    for name in ("prod", "prod-eu.2", "dev"):
        sm.profiles.add(name, cluster.profile)
    sm.write_table(pa.table({"id": [1]}), "bronze.orders")
    cells = notebook()
    cells.run("client = sm.stream('prod'); name = 'dev'; from streammill import stream as s")

    cells.offers('sm.stream("', "dev", "prod", "prod-eu.2")
    cells.offers("x = [s(profile='prod-|')]", "eu.2")
    cells.offers('sm.profiles.test("d', "ev")
    cells.offers('sm.StreamSource("orders", profile="d', "ev")
    cells.offers('client.read("ord|", limit=5)', "ers", "er-lines")
    cells.offers('# "\nprint(len("(")); client.write(\n    f(1, "a"),\n    "pay', "ments")
    cells.offers('with client.batch(group_id="g", topic="pay', "ments")
    cells.offers('df = sm.stream("prod").describe("pay', "ments")
    cells.offers('(sm.stream(name)\n  .scan("pay', "ments")
    cells.offers('new = sm.stream("dev")\nnew.read("pay', "ments")
    cells.offers('with sm.stream("dev") as new:\n    new.read("pay', "ments")
    cells.offers('client.read("it', "'s\\\"<b")
    cells.offers('client.land("orders", "bronze.', "orders")
    cells.offers('sm.table("b', "ronze.orders")

    for cell in ('client.read("orders", group_id="pay', 'print("pay', 'unknown.read("pay'):
        assert not any("payments" in each for each in cells.completed(cell))
    assert "client.read" in cells.completed("client.rea")


def test_completing_runs_no_code_and_creates_no_topic(notebook, kafka):
    topic, eager = kafka.create(), new_name()
    sm.profiles.add("prod", {"bootstrap_servers": kafka.bootstrap, "bootstrap_topics": [eager]})
    cells = notebook()
    cells.run("calls = []\ndef make(name): calls.append(name)")

    cells.offers(f'sm.stream("prod").read("{topic[:-1]}', topic[-1])
    cells.completed('make("prod").read("')
    cells.completed('sm.stream(make("prod")).read("')

    assert cells.run("calls")["text/plain"] == "[]"
    assert eager not in sm.stream(kafka.url).topics()


def test_a_silent_broker_holds_neither_tab_nor_display(notebook, silent_server):
    _, port = silent_server.getsockname()
    sm.profiles.add("silent", {"type": "nats", "servers": f"127.0.0.1:{port}"})
    cells = notebook()
    # Its question now outlasts the test, so a Tab that waited for it would never return.
    cells.run("sm._completion._LOOKUP_SECONDS = 1000; client = sm.stream('silent')")

    assert not any("order" in each for each in cells.completed('client.read("ord'))
    assert "nats" in cells.run("client")["text/html"]
    assert (
        cells.run("sm._completion._lookups['topic', 'silent'].is_alive()")["text/plain"] == "True"
    )


def test_a_servers_profiles_complete_and_show_no_secret(notebook, notebook_server, cluster):
    notebook_server.offer("hidden", cluster.profile)
    notebook_server.offer("shared", cluster.profile | {"token": PASSWORD})
    cells = notebook()

    cells.offers('sm.stream("', "shared")
    cells.offers('sm.stream("shared").read("pay', "ments")
    shown = cells.run("sm.stream('shared')")
    assert shown["text/plain"] == (
        f"StreamClient('shared', type='nats', address='{cluster.url}', "
        f"server='{notebook_server.url}')"
    )
    assert all(each in shown["text/html"] for each in ("shared", cluster.url, notebook_server.url))
    assert MARKER not in str(shown)


def test_a_url_is_shown_without_its_sign_in(refusing_address):
    query = f"sasl_mechanism=PLAIN&sasl_username={MARKER}&sasl_password=env:{MARKER}"
    client = sm.stream(f"kafka://{refusing_address}?{query}")
    assert refusing_address in client._repr_html_()
    assert MARKER not in repr(client) + client._repr_html_()


def test_a_table_shows_its_columns_as_text(notebook):
    name = "<img src=x onerror=alert(1)>"
    rows = pa.table({"region": ["north"] * 1200, name: range(1200)})
    sm.write_table(rows, "bronze.orders", partition_by="region")
    cells = notebook()

    shown = cells.run("orders = sm.table('bronze.orders'); orders")

    assert shown["text/plain"].startswith("<Table bronze.orders: version 1, 1,200 rows")
    for fact in ("bronze.orders", "1,200", "Partitioned by", html.escape(name), "int64"):
        assert fact in shown["text/html"]
    assert "<img" not in shown["text/html"]
    assert cells.run("orders.drop(); orders") == {"text/plain": "<Table bronze.orders>"}


def test_a_script_does_not_load_ipython():
    assert run_python("print([name for name in sys.modules if 'IPython' in name])") == "[]"
