"""Writes this version's home folder into homes/, for every later version to open.

Run it for each release, and leave the earlier ones as they are:

    eval "$(scripts/services up kafka)"
    PYTHONPATH=tests/python scripts/run python tests/python/upgrade/write_home.py
"""

import contextlib
import json
import os
import shutil
import socket
import sqlite3
import sys
from pathlib import Path

import streammill as sm
from support.api import new_dashboard
from support.homes import entries_of
from support.kept_home import HOMES, MESSAGES, answers
from support.landing import land
from support.pipelines import landed
from support.shell import streammill
from support.site import PASSWORD, Server, new_token, ok
from support.topics import Cluster, Message, wait_until

# Tables name their files by absolute paths, so it is written in a place that tells nothing.
FOLDER = Path("/tmp/streammill-release")
HOME = FOLDER / "home"
TOPIC = "release-orders"
PUBLISHER = f"""\
from streammill import StreamSource, concat, stream_publisher
import rules

@stream_publisher(source=StreamSource({TOPIC!r}), flush_interval_mins=0.01, output_tables=["out"])
def stamp(events):
    return concat(events).with_columns(edition=rules.EDITION)
"""


def add_settings(kafka):
    sm.secrets.set("TOKEN", "made up")
    sm.profiles.add("prod", {"bootstrap_servers": kafka.bootstrap})
    Path("secure.properties").write_text(
        "bootstrap.servers=127.0.0.1:1\nsecurity.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n"
        f"sasl.username=reader\nsasl.password={PASSWORD}\n"
    )
    streammill("profile", "add", "secure", "--file", "secure.properties")
    sm.profiles.add("nats", {"type": "nats", "servers": "nats://127.0.0.1:1", "token": "sm:TOKEN"})
    streammill("collection", "create", "shop", "--profile", "prod", "--group", "sources")


def add_tables():
    small = ("--format", "json", "--rollover-messages", 3)
    land("prod", TOPIC, *small, "--partition-by", "region", table="shop.orders")
    land("prod", TOPIC, *small, "--cdc", "upsert", table="shop.latest")


def add_code():
    Path("stamp.py").write_text(PUBLISHER)
    Path("rules.py").write_text("EDITION = 7\n")
    Path("report.py").write_text("import sys\nprint('reported', *sys.argv[1:])\n")
    streammill("fn", "register", "stamp.py", "--coll", "shop")
    schedule = ("--cron", "30 6 * * mon-fri", "--time-zone", "Europe/Berlin")
    streammill("job", "add", "report", "report.py", *schedule, "--", "fully")
    streammill("job", "disable", "report")
    streammill("job", "run", "report")


def add_shared_things(admin):
    ok(admin.post("/api/users", json={"name": "analyst", "password": PASSWORD}))
    group = {"members": ["analyst"], "permissions": ["use_streams"]}
    grants = {"profiles": ["prod"], "namespaces": ["shop"], "remote_profiles": ["secure"]}
    ok(admin.put("/api/groups/analysts", json=group | grants))
    ok(admin.put(f"/api/profiles/prod/topics/{TOPIC}", json={"row_budget": 2400}))
    limits = {"topics": 4, "per_person": 3, "confirm_after_seconds": 1800}
    ok(admin.put("/api/streams/limits", json=limits))
    for query in (
        {"kind": "streaming", "profile": "prod", "sql": f'select count(*) n from "{TOPIC}"'},
        {"kind": "ordinary", "sql": "select sum(n)::int n from shop.orders"},
    ):
        saved = ok(admin.post("/api/queries", json=query | {"name": f"Orders, {query['kind']} é"}))
        chart = {"type": "counter", "name": "Total", "options": {"y": ["n"]}}
        ok(admin.post(f"/api/queries/{saved['id']}/visualizations", json=chart))
        new_dashboard(admin, saved, kind=query["kind"])
    ok(admin.put("/api/queries/1/favorite"))
    ok(admin.put("/api/dashboards/2/favorite"))


def forget_this_machine():
    sm.profiles.add("prod", {"bootstrap_servers": "127.0.0.1:1"}, replace=True)
    with contextlib.closing(sqlite3.connect(HOME / "streammill.db")) as database, database:
        for table in ("functions", "jobs"):
            database.execute(
                f"update {table} set definition = json_set(definition, '$.python', ?, "
                "'$.environment.PATH', '/usr/bin', '$.environment.PYTHONPATH', '')",
                [str(FOLDER / "python")],
            )


def write(kafka, archive):
    kafka.create([Message(value, key=key) for key, value in MESSAGES], name=TOPIC)
    add_settings(kafka)
    add_tables()
    add_code()
    streammill("user", "add", "admin", "--admin", stdin=PASSWORD.encode())
    tokens = {"admin": new_token("admin", HOME)}
    with contextlib.closing(Server(FOLDER / "log")) as server:
        admin = server.client(tokens["admin"])
        add_shared_things(admin)
        tokens["analyst"] = new_token("analyst", HOME)
        wait_until(lambda: landed("shop.out", "n") == [1, 2, 3, 4, 5], "the function has landed")
        streammill("fn", "disable", "stamp")
        forget_this_machine()
        record = {"topic": TOPIC, "tokens": tokens, "answers": answers(admin)}
    streammill("backup", archive)
    return json.dumps(record, indent=1, ensure_ascii=False) + "\n"


def main():
    target = HOMES / sm.__version__
    if target.exists():
        sys.exit(f"{target} exists. A released version's home folder must stay as it is.")
    FOLDER.mkdir()
    os.chdir(FOLDER)
    os.environ["STREAMMILL_HOME"] = str(HOME)
    kafka = Cluster(os.environ["KAFKA_BOOTSTRAP"])
    try:
        record = write(kafka, archive := FOLDER / "home.tar.gz")
        kept = entries_of(archive) | {"record": record.encode()}
        for private in (str(HOMES.parents[3]), sys.prefix, f"{Path.home()}/", socket.gethostname()):
            telling = [name for name, data in kept.items() if private.encode() in data]
            assert not telling, f"{private} is in {telling}"
        target.mkdir(parents=True)
        shutil.copyfile(archive, target / archive.name)
        (target / "record.json").write_text(record)
    finally:
        shutil.rmtree(FOLDER)
        for topic in list(kafka.created):
            kafka.delete(topic)


if __name__ == "__main__":
    main()
