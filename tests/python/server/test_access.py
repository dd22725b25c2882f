"""Every route, asked by every role about things that exist."""

import contextlib
import re
import sqlite3

import pyarrow as pa
import pytest

import streammill as sm
from support.serving import listed
from support.shell import streammill
from support.site import PASSWORD, Site, ok

OK = "ok"
ROLES = ("anonymous", "outsider", "viewer", "starter", "manager", "admin")
PUBLIC = (OK, OK, OK, OK, OK, OK)
SIGNED_IN = (401, OK, OK, OK, OK, OK)
GRANTED = (401, 404, OK, OK, OK, OK)
STARTERS = (401, 404, 403, OK, 403, OK)
MANAGERS = (401, 404, 403, 403, OK, OK)
ADMIN = (401, 403, 403, 403, 403, OK)
# The viewer owns the saved items and the token.
OWNER = (401, 404, OK, 403, 403, OK)
TOKEN_OWNER = (401, 404, OK, 404, 404, OK)
# There is an administrator already, and no link that signs in.
CLOSED = (403,) * 6

STREAMING = {"sql": 'select count(*) from "{topic}"'}
ORDINARY = {"sql": "select count(*) from bronze.orders"}
PERSON = {"name": "new", "password": PASSWORD}
NAME = {"name": "new"}
OFF = {"enabled": False}


def row(who, body=None, **parameters):
    """Who gets what, the body, and the parameters that are not the usual ones."""
    return who, body, parameters


ROWS = {
    "setup.explain": row(CLOSED, code="{setup_code}"),
    "setup.finish": row(CLOSED, PERSON, code="{setup_code}"),
    "session.open": row(PUBLIC, {"name": "viewer", "password": PASSWORD}),
    "session.open_link": row(CLOSED, {"code": "{setup_code}"}),
    "session.welcome": row(PUBLIC),
    "session.get": row(SIGNED_IN),
    "session.close": row(SIGNED_IN),
    "session.change_password": row(SIGNED_IN, {"current": PASSWORD, "new": PASSWORD * 2}),
    "users.list": row(ADMIN),
    "users.add": row(ADMIN, PERSON),
    "users.change": row(ADMIN, {"admin": True}),
    "users.remove": row(ADMIN),
    "groups.list": row(ADMIN),
    "groups.save": row(ADMIN, {}),
    "groups.remove": row(ADMIN),
    "tokens.list": row(SIGNED_IN),
    "tokens.of_user": row(ADMIN),
    "tokens.add": row(SIGNED_IN, NAME),
    "tokens.revoke": row(TOKEN_OWNER, id="{token}"),
    "audit.list": row(ADMIN),
    "system.health": row(PUBLIC),
    "system.metrics": row(ADMIN),
    "system.openapi": row(PUBLIC),
    "profiles.list": row(SIGNED_IN),
    "profiles.templates": row(ADMIN),
    "profiles.get": row(ADMIN),
    "profiles.save": row(ADMIN, {"config": {"bootstrap_servers": "{bootstrap}"}}, profile="new"),
    "profiles.remove": row(ADMIN),
    "profiles.test": row(ADMIN, {"profile": "prod"}),
    "remote.list": row(SIGNED_IN),
    "remote.take": row((401, 404, 403, 403, 403, 403), name="prod"),
    "secrets.list": row(ADMIN),
    "secrets.set": row(ADMIN, {"value": "new"}, name="KEY"),
    "secrets.remove": row(ADMIN, name="KEY"),
    "topics.list": row(GRANTED),
    "topics.list_available": row(MANAGERS),
    "topics.analyse": row(MANAGERS, {}),
    "topics.enable": row(MANAGERS, {"row_budget": 5000}),
    "topics.disable": row(MANAGERS),
    "topics.messages": row(GRANTED),
    "streams.list": row(SIGNED_IN),
    "streams.set_limits": row(ADMIN, {"topics": 9, "per_person": 9, "confirm_after_seconds": 900}),
    "streams.check": row(GRANTED, STREAMING),
    "streams.start": row(STARTERS, STREAMING),
    "streams.poll": row(GRANTED, STREAMING),
    "streams.confirm": row(STARTERS),
    "streams.stop": row(STARTERS),
    "streams.pin": row(ADMIN),
    "streams.unpin": row(ADMIN),
    "queries.list": row(SIGNED_IN, kind="streaming"),
    "queries.create": row(GRANTED, {"kind": "streaming", "profile": "prod"} | NAME | STREAMING),
    "queries.get": row(GRANTED),
    "queries.update": row(OWNER, NAME),
    "queries.remove": row(OWNER, id="{ordinary}"),
    "queries.favorite": row(GRANTED),
    "queries.unfavorite": row(GRANTED),
    "queries.add_visualization": row(OWNER, {"type": "line"} | NAME),
    "queries.update_visualization": row(OWNER, NAME),
    "queries.remove_visualization": row(OWNER, id="{ordinary}", number="{ordinary}"),
    "queries.start": row(STARTERS),
    "queries.poll": row(GRANTED),
    "queries.execute": row(GRANTED, id="{ordinary}"),
    "dashboards.list": row(SIGNED_IN, kind="streaming"),
    "dashboards.create": row(SIGNED_IN, {"kind": "streaming"} | NAME),
    "dashboards.get": row(GRANTED),
    "dashboards.update": row(OWNER, NAME),
    "dashboards.remove": row(OWNER),
    "dashboards.favorite": row(GRANTED),
    "dashboards.unfavorite": row(GRANTED),
    "dashboards.add_panel": row(OWNER, {"query": 1, "visualization": 1}),
    "dashboards.remove_panel": row(OWNER),
    "dashboards.streams": row(GRANTED),
    "dashboards.start": row(STARTERS),
    "dashboards.poll": row(GRANTED),
    "lake.list_tables": row(SIGNED_IN),
    "lake.get_table": row(GRANTED),
    "lake.list_rejects": row(GRANTED),
    "lake.execute": row((401, 400, OK, OK, OK, OK), ORDINARY),
    "pipelines.list": row(ADMIN),
    "pipelines.set_enabled": row(ADMIN, OFF),
    "pipelines.log": row(ADMIN),
    "jobs.list": row(ADMIN),
    "jobs.set_enabled": row(ADMIN, OFF),
    "jobs.list_runs": row(ADMIN),
    "jobs.log": row(ADMIN),
}

DATASET = """
from streammill.connectors import KafkaSource, source

@source(KafkaSource(topic={hidden!r}, brokers={bootstrap!r}), max_lateness="5m", cdc="append")
@dataset(index=True)
class Order:
    user_id: Field[str] = field(key=True)
    timestamp: Field[datetime] = field(timestamp=True)
"""


class World:
    """One of everything, each the first of its kind, and a way back to that."""

    def __init__(self, site, kafka, folder):
        self.site = site
        topic, hidden = kafka.create([{"id": 1}]), kafka.create([{"id": 2}])
        self.names = {"topic": topic, "hidden": hidden, "bootstrap": kafka.bootstrap}
        self.names |= {"profile": "prod", "user": "viewer", "group": "team", "id": 1, "number": 1}
        self.names |= {"namespace": "bronze", "table": "orders", "setup_code": "0" * 64}
        config = {"bootstrap_servers": kafka.bootstrap}
        ok(site.admin.put("/api/profiles/prod", json={"config": config}))
        ok(site.admin.put("/api/secrets/KEY", json={"value": "secret"}))
        ok(site.admin.put(f"/api/profiles/prod/topics/{topic}", json={}))
        sm.write_table(pa.table({"id": [1]}), "bronze.orders")
        site.grant(profiles=["prod"], namespaces=["bronze"])
        self.save_items()
        (folder / "job.sh").write_text("true")
        streammill("job", "add", "job", folder / "job.sh", "--every", "1d")
        streammill("job", "disable", "job")
        if not listed("job", "history", "job"):
            streammill("job", "run", "job")
        (folder / "orders.py").write_text(DATASET.format(**self.names))
        streammill("fn", "register", folder / "orders.py", "--disabled")

        self.store = sqlite3.connect(site.home / "streammill.db", timeout=60)
        self.saved = sqlite3.connect(":memory:")
        self.store.backup(self.saved)

    def save_items(self):
        owner = self.site.viewer
        ok(owner.post("/api/queries", json=self.filled(ROWS["queries.create"][1])))
        ordinary = ok(owner.post("/api/queries", json={"kind": "ordinary"} | NAME | ORDINARY))
        ok(owner.post("/api/dashboards", json=ROWS["dashboards.create"][1]))
        ok(owner.post("/api/dashboards/1/panels", json=ROWS["dashboards.add_panel"][1]))
        token = ok(owner.post("/api/tokens", json=NAME))
        self.names |= {"ordinary": ordinary["id"], "token": token["id"]}

    def filled(self, value):
        if isinstance(value, dict):
            return {key: self.filled(each) for key, each in value.items()}
        return value.format(**self.names) if isinstance(value, str) else value

    def state(self):
        """What the store holds, less what the supervisor keeps there and the audit of refusals."""
        ignored = r"""INSERT INTO "job|.*'remote\.refused'|.*sqlite_sequence.*'audit'"""
        return [line for line in self.store.iterdump() if not re.match(ignored, line)]

    def restore(self):
        """With the topic's stream running, and the starter's."""
        self.site.anonymous.cookies.clear()
        self.saved.backup(self.store)
        ok(self.site.starter.post("/api/profiles/prod/start", json=self.filled(STREAMING)))

    def ask(self, role, route):
        method, path, _ = self.site.operations()[route]
        _, body, parameters = ROWS[route]
        parameters = self.filled(parameters)
        query = {name: value for name, value in parameters.items() if f"{{{name}}}" not in path}
        address = path.format(**self.names | parameters)
        client = getattr(self.site, role)
        return client.request(method, address, params=query, json=self.filled(body))


@pytest.fixture(scope="module")
def world(accounts, kafka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    with (
        pytest.MonkeyPatch.context() as patch,
        contextlib.closing(Site(folder / "home", accounts, folder / "log")) as site,
    ):
        patch.setenv("STREAMMILL_HOME", str(site.home))
        made = World(site, kafka, folder)
        with contextlib.closing(made.store), contextlib.closing(made.saved):
            made.restore()
            yield made


def test_every_route_has_a_row(world):
    assert world.site.operations().keys() == ROWS.keys()


@pytest.mark.parametrize("route", ROWS)
def test_each_role_gets_what_it_may_and_learns_nothing_else(world, route):
    answers = {}
    for role in ROLES:
        before = world.state()
        answers[role] = world.ask(role, route)
        if world.state() != before:
            world.restore()
            assert answers[role].is_success, f"{role} was refused, but changed something"

    outcomes = tuple(OK if each.is_success else each.status_code for each in answers.values())
    assert outcomes == ROWS[route][0], {role: each.text[:200] for role, each in answers.items()}
    for role in ("anonymous", "outsider"):
        assert world.names["topic"] not in answers[role].text
    for role in ("anonymous", "outsider", "viewer", "starter"):
        assert world.names["hidden"] not in answers[role].text
    for role in ROLES[:-1]:
        assert world.names["bootstrap"] not in answers[role].text
        assert str(world.site.home) not in answers[role].text
