"""Lake tables, ordinary queries, pipelines and jobs over HTTP."""

from decimal import Decimal

import pyarrow as pa
import pytest

import streammill as sm
from support.api import names
from support.shell import streammill
from support.site import ok, refused
from support.topics import wait_until

PUBLISHER = """
from streammill import KafkaStreamSrc, concat, stream_publisher

@stream_publisher(
    source=KafkaStreamSrc(
        topic={topic!r}, data_format="json", src_cfg={{"kafka.time_rollover_seconds": 0.1}}
    ),
    output_tables=["flights"],
)
def flights(events):
    print("a batch")
    return concat(events)
"""


@pytest.fixture
def tables(site):
    sm.write_table(pa.table({"id": [2**60 + 1], "price": [Decimal("0.10")]}), "shop.orders")
    sm.write_table(pa.table({"id": [1]}), "shop.hr.orders")
    sm.write_table(pa.table({"id": [1]}), "payroll.orders")
    site.grant(namespaces=["shop"])


def execute(person, sql):
    return person.post("/api/lake/execute", json={"sql": sql})


@pytest.mark.usefixtures("tables")
def test_a_namespace_is_granted_to_groups(site):
    assert ok(site.viewer.get("/api/lake/tables")) == [{"namespace": "shop", "name": "orders"}]
    assert ok(site.outsider.get("/api/lake/tables")) == []
    table = ok(site.viewer.get("/api/lake/tables/shop/orders"))
    assert (names(table["columns"]), table["rows"]) == (["id", "price"], 1)
    assert not {"topics", "location"} & table.keys()
    assert (
        int(table["versions"][0]["snapshot_id"])
        == sm.table("shop.orders").versions()[0]["snapshot_id"]
    )
    exact = [["1152921504606846977", "0.10"]]
    assert ok(execute(site.viewer, "select * from shop.orders"))["rows"] == exact

    for path in ("payroll/orders", "shop/hr.orders", "shop.hr/orders", "shop/order"):
        assert "Did you mean" not in refused(site.viewer.get(f"/api/lake/tables/{path}"), 404)
    hidden, absent = (
        refused(execute(site.viewer, f"select * from {name}.orders"), 400)
        for name in ("payroll", "payrole")
    )
    assert hidden.replace("payroll", "payrole") == absent
    refused(execute(site.viewer, "select * from shop.hr.orders"), 400)
    refused(execute(site.admin, f"select * from read_blob('{site.home}/secrets.key')"), 400)


@pytest.mark.usefixtures("tables")
def test_a_saved_query_runs_with_the_rights_of_whoever_asks(site):
    def save(sql):
        body = {"kind": "ordinary", "name": "q", "sql": sql}
        return f"/api/queries/{ok(site.admin.post('/api/queries', json=body))['id']}"

    shared = save("select count(*) from shop.orders")
    joined = save("select count(*) from shop.orders, payroll.orders p")
    assert ok(site.admin.post(f"{joined}/execute"))["rows"] == [[1]]
    refused(site.viewer.post(f"{joined}/execute"), 404)
    assert ok(site.viewer.get(shared))["tables"] == ["shop.orders"]
    assert ok(site.viewer.post(f"{shared}/execute"))["rows"] == [[1]]
    site.grant(namespaces=[])
    refused(site.viewer.post(f"{shared}/execute"), 404)

    sm.write_table(pa.table({"id": [1]}), "shop")
    bare = save("select count(*) from shop")
    site.grant(namespaces=["shop"])
    refused(site.viewer.get(bare), 404)
    site.grant(namespaces=["default"])
    assert ok(site.viewer.get(bare))["tables"] == ["default.shop"]


@pytest.mark.usefixtures("tables")
def test_only_an_administrator_is_told_where_the_lake_is(site):
    for file in site.home.rglob("*.parquet"):
        file.unlink()
    sql = "select * from shop.orders"
    assert str(site.home)[:20] in execute(site.admin, sql).text
    assert "/" not in refused(execute(site.viewer, sql), 422)


def test_a_pipeline_is_enabled_followed_and_disabled(site, prod, kafka, script):
    topic = kafka.create([{"id": 1}, {"id": 2}, "{broken"])
    script("flights.py", PUBLISHER.format(topic=topic))
    streammill("collection", "create", "--name", "events", "--profile", "prod")
    streammill("fn", "register", "flights.py", "--coll", "events", "--disabled")

    def pipeline():
        (only,) = ok(site.admin.get("/api/pipelines"))
        return only

    path = f"/api/pipelines/{pipeline()['id']}"
    assert (pipeline()["state"], ok(site.admin.get(f"{path}/log"))["lines"]) == ("disabled", [])
    ok(site.admin.put(f"{path}/enabled", json={"enabled": True}))
    wait_until(lambda: (pipeline()["rows"], pipeline()["rejected"]) == (2, 1), "all has landed")
    wait_until(lambda: "a batch" in site.admin.get(f"{path}/log").text, "its output is logged")
    assert 'pipeline_rejected_total{pipeline="events/flights"} 1' in site.admin.get("/metrics").text

    table = "/api/lake/tables/events/flights"
    assert ok(site.admin.get(table))["topics"] == [topic]
    assert "{broken" in ok(site.admin.get(f"{table}/rejects"))["rows"][0]
    refused(site.admin.delete(prod.path), 400)

    ok(site.admin.put(f"{path}/enabled", json={"enabled": False}))
    wait_until(lambda: pipeline()["state"] == "disabled", "it has stopped")
    assert "events/flights" in site.admin.get("/api/audit").text


@pytest.mark.usefixtures("tables")
def test_a_table_without_rejects_has_an_empty_list(site):
    assert ok(site.viewer.get("/api/lake/tables/shop/orders/rejects"))["rows"] == []
    assert "Did you" not in refused(site.viewer.get("/api/lake/tables/shop/order/rejects"), 404)


def test_a_job_shows_its_runs_and_their_logs(site, script):
    script("job.sh", "echo one; echo two; exit 3")
    streammill("job", "add", "nightly", "job.sh", "--every", "1d")
    streammill("job", "run", "nightly", expect=3)
    (job,) = ok(site.admin.get("/api/jobs"))
    path = f"/api/jobs/{job['id']}"
    (run,) = ok(site.admin.get(f"{path}/runs"))
    assert (job["ok"], run["outcome"], run["exit_code"]) == (False, "failed", 3)
    lines = ok(site.admin.get(f"{path}/runs/1/log"))["lines"]
    assert [line["text"] for line in lines if not line["note"]] == ["one", "two"]
    last = ok(site.admin.get(f"{path}/runs/1/log", params={"lines": 1}))
    assert last == {"lines": lines[-1:], "truncated": True}
    refused(site.admin.get(f"{path}/runs/2/log"), 404)

    ok(site.admin.put(f"{path}/enabled", json={"enabled": False}))
    assert ok(site.admin.get("/api/jobs"))[0]["next_run"] is None


def test_code_is_never_registered_over_http(site):
    paths = ok(site.anonymous.get("/api/openapi.json"))["paths"]
    changes = {
        (method, path)
        for path, operations in paths.items()
        for method in operations
        if method != "get" and path.startswith(("/api/pipelines", "/api/jobs"))
    }
    assert changes == {("put", "/api/pipelines/{id}/enabled"), ("put", "/api/jobs/{id}/enabled")}
    refused(site.admin.put("/api/jobs/1/enabled", json={"enabled": True, "file": "x.py"}), 400)
