"""`streammill demo` reads, lands and watches, and leaves nothing behind."""

import contextlib
import os
import pty
import re
import shlex
import signal

import pytest

from support.shell import start, streammill
from support.site import ok, refused
from support.topics import wait_until


def test_in_a_pipe_it_shows_all_three_and_ends(home, tmp_path):
    # Nothing listens there, and nothing must ask it.
    own = {"TMPDIR": str(tmp_path), "STREAMMILL_URL": "http://127.0.0.1:1"}

    done = streammill("demo", env=os.environ | own)

    _, read, landed, watched = re.split(r"^\d\. \w+: ", done.out, flags=re.MULTILINE)
    assert "O-20000" in read
    regions = re.findall(r"^(?:africa|americas|asia|europe) +(\d+)$", landed, re.MULTILINE)
    assert sum(map(int, regions)) == 10_000
    assert re.search(r"^(placed|paid|shipped|cancelled) +\d+$", watched, re.MULTILINE)
    assert "--keep-running" in watched
    assert done.err == ""
    assert not home.exists()
    assert list(tmp_path.iterdir()) == []


def test_its_link_signs_in_once_and_then_it_gives_another(demo):
    assert demo.link.endswith("&next=/dashboards/1?live=1")
    assert "csp-nonce" in demo.client.get(demo.link).text
    refused(demo.client.post("/api/session/link", json={"code": "0" * 64}), 403, "link_closed")
    refused(demo.client.post("/api/session", json={"name": "demo", "password": ""}), 401)
    refused(demo.client.get("/api/dashboards/1"), 401)

    assert ok(demo.use(demo.link))["name"] == "demo"

    assert ok(demo.client.get("/api/dashboards/1"))["kind"] == "streaming"
    assert ok(demo.client.get("/api/tokens")) == []
    refused(demo.use(demo.link), 403, "link_closed")
    ok(demo.use(demo.next_link()))


def test_every_panel_has_its_columns_and_orders_keep_arriving_and_landing(demo):
    ok(demo.use(demo.link))

    def newest_order():
        return demo.live_results()[-1]["result"]["rows"][0][0]

    wait_until(lambda: newest_order() > "O-20100", "new orders are on the dashboard")
    results = {each["query"]: each["result"] for each in demo.live_results()}
    live, landed = (ok(demo.client.get(f"/api/dashboards/{id_}"))["panels"] for id_ in (1, 2))
    for query in {panel["content"]["query"] for panel in landed}:
        results[query] = ok(demo.client.post(f"/api/queries/{query}/execute"))
    for panel in live + landed:
        result = results[panel["content"]["query"]]
        options = panel["content"]["visualization"]["options"]
        named = {options.get("x"), options.get("group"), *options.get("y", [])} - {None}
        assert named <= {column["name"] for column in result["columns"]}
        assert result["rows"], panel
        assert None not in result["rows"][0]
        assert result.get("notices", []) == result["warnings"] == []

    def orders_landed():
        sql = {"sql": "select count(*), count(distinct order_id) from shop.orders"}
        [[orders, distinct]] = ok(demo.client.post("/api/lake/execute", json=sql))["rows"]
        assert orders == distinct
        return orders

    wait_until(lambda: orders_landed() > 10_000, "new orders have landed")


def test_all_that_it_suggests_works(demo, tmp_path):
    tips = re.findall(r"^  (.*)$", demo.printed.partition("terminal, try:")[2], re.MULTILINE)[:-1]
    commands = [shlex.split(tip)[1:] for tip in tips if tip.startswith("streammill")]

    for words in commands:
        streammill(*words, cwd=tmp_path)
    names = {}
    exec("\n".join(tips[len(commands) :]), names)

    assert len(names["df"]) == 5000
    assert len(names["sm"].stream(commands[0][1]).read("processed-orders", limit=None)) >= 10_000
    demo.process.send_signal(signal.SIGINT)
    assert (demo.process.stderr.read(), demo.process.wait()) == ("", 130)
    assert list((tmp_path / "demo").iterdir()) == []


@pytest.mark.parametrize("last_seen", [b"Started", b"Ctrl-C stops"])
def test_on_a_terminal_it_stays_and_tidies_up_when_that_is_closed(tmp_path, last_seen):
    screen, device = pty.openpty()
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with start("demo", stdout=device, stderr=device, env=environment) as demo:
        os.close(device)
        shown = b""
        with contextlib.suppress(OSError):
            while last_seen not in shown:
                shown += os.read(screen, 65536)
        running = [folder.name.rpartition("-")[0] for folder in tmp_path.iterdir()]
        demo.send_signal(signal.SIGHUP)
        os.close(screen)

    assert running == ["streammill-demo"], shown
    assert list(tmp_path.iterdir()) == []
