"""The HTTP API's answers, and a server whose team may query a cluster."""

from urllib.parse import quote

import pytest

from support.site import ok, refused
from support.topics import wait_until


def problem(response, status, code=None):
    """The whole `error` of a refusal."""
    refused(response, status, code)
    return response.json()["error"]


def names(items):
    return [item["name"] for item in items]


class Source:
    """A profile that the site's team is granted."""

    def __init__(self, site, name, config):
        self.site, self.name, self.path = site, name, f"/api/profiles/{name}"
        ok(site.admin.put(self.path, json={"config": config}))

    def topic(self, topic):
        return f"{self.path}/topics/{quote(topic, safe='')}"

    def enable(self, topic, **settings):
        ok(self.site.admin.put(self.topic(topic), json=settings))
        return topic

    def start(self, sql, person=None):
        return (person or self.site.starter).post(f"{self.path}/start", json={"sql": sql})

    def poll(self, sql, person=None):
        return (person or self.site.viewer).post(f"{self.path}/poll", json={"sql": sql})

    def result_when(self, sql, condition):
        result = None

        def holds():
            nonlocal result
            result = ok(self.poll(sql))
            return condition(result)

        try:
            wait_until(holds, f"{sql} gives what it should")
        except AssertionError as error:
            error.add_note(f"It gives {result}")
            raise
        return result

    def await_rows(self, sql, rows):
        return self.result_when(sql, lambda result: result["rows"] == rows)

    def save(self, sql, name="A query", person=None):
        body = {"kind": "streaming", "name": name, "profile": self.name, "sql": sql}
        return ok((person or self.site.starter).post("/api/queries", json=body))


def count(topic):
    return f'select count(*) from "{topic}"'


def add_panel(person, dashboard, query, **place):
    body = {"query": query["id"], "visualization": query["visualizations"][0]["id"], **place}
    return person.post(f"/api/dashboards/{dashboard['id']}/panels", json=body)


def new_dashboard(person, *queries, kind="streaming", name="A dashboard"):
    dashboard = ok(person.post("/api/dashboards", json={"kind": kind, "name": name}))
    for query in queries:
        dashboard = ok(add_panel(person, dashboard, query))
    return dashboard


def slots(site):
    return ok(site.admin.get("/api/streams"))["slots"]


def set_limits(site, **limits):
    usual = {"topics": 5, "per_person": 2, "confirm_after_seconds": 3600}
    ok(site.admin.put("/api/streams/limits", json=usual | limits))


@pytest.fixture
def prod(site, kafka):
    source = Source(site, "prod", {"bootstrap_servers": kafka.bootstrap})
    site.grant(profiles=["prod"])
    return source


@pytest.fixture
def orders(prod, kafka):
    """An enabled topic. Its one message fixes the columns, and is in no window."""
    return prod.enable(kafka.create([{"region": "north", "amount": 1}]))
