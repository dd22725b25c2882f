"""The home folder of each release, as write_home.py left it, opens whole in this version."""

import json

import pytest

import streammill as sm
from support.homes import entries_of
from support.kept_home import HOMES, MESSAGES, answers
from support.lake import open_iceberg
from support.landing import land
from support.pipelines import landed
from support.shell import streammill
from support.site import ok, refused
from support.topics import Message, wait_until


@pytest.fixture(params=sorted(folder.name for folder in HOMES.iterdir()))
def release(request):
    """Restores its home folder, and gives its own folder."""
    streammill("restore", HOMES / request.param / "home.tar.gz")
    return HOMES / request.param


def record_of(release):
    return json.loads((release / "record.json").read_text())


def as_far_as(new, old):
    """`new` without the members that a later version has added."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {name: as_far_as(value, old[name]) for name, value in new.items() if name in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(as_far_as, new, old))
    return new


@pytest.mark.parametrize("store", ["restored", "as it was written"])
def test_it_shows_all_that_it_showed_then(release, home, start_server, store):
    if store != "restored":
        (home / "streammill.db").write_bytes(entries_of(release / "home.tar.gz")["streammill.db"])
    record = record_of(release)
    server = start_server()
    admin, analyst = (server.client(record["tokens"][role]) for role in ("admin", "analyst"))
    assert as_far_as(answers(admin), record["answers"]) == record["answers"]

    assert ok(analyst.post("/api/queries/2/execute"))["rows"] == [[15]]
    refused(analyst.get("/api/users"), 403)
    assert ok(server.browser("analyst").get("/api/dashboards/1"))["panels"]


def test_its_secrets_decrypt(release):
    assert sm.profiles.test("secure", timeout=30).failed_step == "connection"
    sm.secrets.set("ANOTHER", "It takes the key of the others.")


def rename_topic(table, old, new):
    """Gives a table's checkpoint to another topic with the same messages."""
    stored = open_iceberg().load_table(table)
    checkpoint = json.loads(stored.properties[f"streammill.checkpoint.{old}"]) | {"topic_id": ""}
    properties = {f"streammill.checkpoint.{new}": json.dumps(checkpoint)}
    stored.transaction().set_properties(properties).commit_transaction()


def test_its_tables_go_on_from_their_checkpoints(release, kafka):
    later = [("a", '{"n": 6, "region": "west"}'), ("e", "{broken too")]
    topic = kafka.create([Message(value, key=key) for key, value in MESSAGES + later])
    for table, options in (("shop.orders", ()), ("shop.latest", ("--cdc", "upsert"))):
        rename_topic(table, record_of(release)["topic"], topic)
        assert land(kafka.url, topic, *options, table=table).status["messages"] == 2
        assert landed(f"{table}_rejected", "_sm_offset") == [2, 7]
        assert sm.table(table).vacuum(older_than="0s", foreign=True)["files"] == []
    assert landed("shop.orders", "n") == [1, 2, 3, 4, 5, 6]
    assert landed("shop.latest", "n", "_sm_key") == [(4, "d"), (5, "b"), (6, "a")]


def test_its_job_and_its_function_run(release, home, kafka, serve):
    assert streammill("job", "run", "report").out == "reported fully\n"

    topic = kafka.create([{"n": 9}])
    sm.profiles.add("prod", {"bootstrap_servers": kafka.bootstrap}, replace=True)
    (code,) = home.glob("functions/*/code-*/stamp.py")
    code.write_text(code.read_text().replace(record_of(release)["topic"], topic))
    streammill("fn", "enable", "stamp")
    serve()
    wait_until(lambda: 9 in landed("shop.out", "n"), "the function has landed")
    assert landed("shop.out", "n", "edition") == [(n, 7) for n in (1, 2, 3, 4, 5, 9)]
