"""`streammill doctor` on sound home folders, and on each kind of damage."""

import contextlib
import json
import select
import shutil
import socket
import sqlite3
import subprocess

import pyarrow as pa
import pytest

import streammill as sm
from support.serving import listed
from support.shell import on_terminal, start, streammill

ROWS = pa.table({"n": [1]})


def doctor(*words, expect=0):
    findings = listed("doctor", "--min-free", 1, "--timeout", 60, *words, expect=expect)
    for each in findings:
        assert each["detail"]
        assert bool(each["remedy"]) == (each["status"] != "ok"), each
    return findings


def faults(*words, expect=1):
    """The status, cause and remedy of each, by its check and subject."""
    return {
        (each["check"], each["subject"]): f"{each['status']}: {each['detail']} {each['remedy']}"
        for each in doctor(*words, expect=expect)
        if each["status"] in {"warning", "error"}
    }


def tamper(home, script):
    with contextlib.closing(sqlite3.connect(home / "streammill.db")) as store:
        store.executescript(script)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_new_home_is_well_and_is_not_made(home):
    assert {each["status"] for each in doctor("--strict")} == {"ok"}
    assert on_terminal("doctor", "--min-free", 1).endswith("\n0 errors, 0 warnings.\n")
    assert not home.exists()


def test_a_sound_home_is_left_as_it_is_and_no_topic_is_made(home, kafka, namespace):
    sm.profiles.add("prod", {"bootstrap_servers": kafka.bootstrap, "bootstrap_topics": [namespace]})
    sm.secrets.set("PW", "hunter2")
    sm.write_table(ROWS, "bronze.t")
    before = contents(home)

    findings = doctor("--strict")

    checks = {"home", "store", "disk", "secrets", "references", "profile", "catalog", "table"}
    assert {each["check"] for each in findings} == checks
    assert "hunter2" not in json.dumps(findings)
    assert contents(home) == before
    assert namespace not in kafka.admin.list_topics(timeout=30).topics


def test_the_remedies_for_open_permissions_work(tmp_path, monkeypatch):
    home = tmp_path / "it's $HOME"
    monkeypatch.setenv("STREAMMILL_HOME", str(home))
    sm.secrets.set("PW", "hunter2")
    (home / "secrets.key").chmod(0o644)
    assert list(faults(expect=0)) == list(faults("--strict")) == [("home", f"{home}/secrets.key")]

    home.chmod(0o755)
    found = faults()
    assert found["home", str(home)].startswith("warning: its mode is 755")
    assert found["home", f"{home}/secrets.key"].startswith("error: its mode is 644")
    for text in found.values():
        subprocess.run(["sh", "-c", text.split("`")[1]], check=True)
    assert faults("--strict", expect=0) == {}


def test_a_home_that_cannot_be_made(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("STREAMMILL_HOME", str(tmp_path / "file/home"))
    assert "Set STREAMMILL_HOME" in faults()["home", str(tmp_path / "file/home")]


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ("pragma user_version = 1", 0, "warning: it has format 1"),
        ("pragma user_version = 999", 1, "Upgrade streammill"),
        ("pragma application_id = 7", 1, "another program's database"),
        (
            "pragma writable_schema = on; delete from sqlite_schema where name = 'audit'",
            1,
            "is damaged",
        ),
        (None, 1, "not a database"),
    ],
)
def test_a_store_that_is_not_this_versions_is_named_and_not_touched(home, change, code, words):
    sm.secrets.set("PW", "hunter2")
    if change:
        tamper(home, change)
    else:
        (home / "streammill.db").write_text("overwritten" * 100)
    before = contents(home)

    assert words in faults(expect=code)["store", ""]
    assert {each["check"] for each in doctor(expect=code) if each["status"] == "skipped"} == {
        "secrets",
        "references",
        "profile",
        "catalog",
    }
    assert contents(home) == before


def test_secrets_that_the_key_does_not_open(home):
    sm.secrets.set("A", "hunter2")
    sm.secrets.set("B", "hunter2")
    tamper(home, "update secrets set sealed = '00' || sealed where name = 'B'")
    assert "secret set B" in faults()["secrets", "B"]
    (home / "secrets.key").write_text("ab" * 32)
    assert "not the one" in faults()["secrets", ""]
    (home / "secrets.key").unlink()
    assert "missing or damaged. Restore" in faults()["secrets", ""]
    assert not (home / "secrets.key").exists()


def test_what_is_named_but_gone(home, script, refusing_address):
    signed_in = {"sasl_mechanism": "PLAIN", "sasl_username": "reader", "sasl_password": "sm:PW"}
    sm.secrets.set("PW", "hunter2")
    for name in ("prod", "gone", "garbled"):
        fields = {"bootstrap_servers": refusing_address, "security_protocol": "SASL_SSL"}
        sm.profiles.add(name, fields | signed_in)
    streammill("collection", "create", "events", "--profile", "gone")
    code = "@sm.stream_publisher(source=sm.StreamSource('t'), output_tables=['t'])\ndef f(x): ..."
    file = script("f.py", f"import streammill as sm\n{code}")
    streammill("fn", "register", file, "--coll", "events", "--disabled")
    streammill("job", "add", "report", script("report.sh", "true"), "--every", "1d")
    streammill("secret", "remove", "PW")
    file.with_name("report.sh").unlink()
    shutil.rmtree(home / "functions")
    tamper(
        home,
        "delete from profiles where name = 'gone'; insert into members values (7, 7);"
        "update profiles set document = '{\"hunter2' where name = 'garbled'",
    )

    found = faults()

    assert "hunter2" not in str(found)
    assert "secret set PW" in found["references", "profile prod"]
    assert "cannot be read" in found["references", "profile garbled"]
    assert "its profile gone is gone" in found["references", "collection events"]
    assert found["references", "function events/f"].startswith("warning: its code")
    assert found["references", "job report"].startswith("error: its file")
    assert "Restore" in found["references", "members"]


def test_low_and_nearly_no_disk_space(home):
    free = shutil.disk_usage(home.parent).free
    for factor, code, status in ((3, 0, "warning"), (100, 1, "error")):
        findings = listed("doctor", "--min-free", free * factor, expect=code)
        assert [(each["subject"], each["status"]) for each in findings if each["remedy"]] == [
            ("home", status),
            ("warehouse", status),
        ]


def test_silent_brokers_are_tried_together_and_given_up_on():
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        for kind, server in zip(("kafka", "nats", "pulsar"), servers, strict=True):
            address = f"127.0.0.1:{server.getsockname()[1]}"
            field = {"kafka": "bootstrap_servers", "nats": "servers", "pulsar": "service_url"}[kind]
            value = address if kind == "kafka" else f"{kind}://{address}"
            sm.profiles.add(kind, {"type": kind, field: value})
        with start("doctor", "--timeout", "10m") as process:
            for server in servers:
                server.settimeout(60)
            connections = [stack.enter_context(server.accept()[0]) for server in servers]
            hang_ups = select.poll()
            for connection in connections:
                hang_ups.register(connection, select.POLLRDHUP)
            assert hang_ups.poll(0) == []
            process.terminate()
            assert process.wait() == 143

        findings = listed("doctor", "--timeout", "0.5s", "--min-free", 1, expect=1)

    failed = [each for each in findings if each["check"] == "profile"]
    assert [each["subject"] for each in failed] == ["kafka", "nats", "pulsar"]
    assert all("step failed" in each["detail"] and each["remedy"] for each in failed)


def test_a_table_that_lost_a_file_is_told_from_the_sound_ones(home):
    for name in ("no_list", "no_metadata", "sound"):
        sm.write_table(ROWS, f"bronze.{name}")
    for pattern in ("no_list*/metadata/*-list.avro", "no_metadata*/metadata/*.json"):
        for file in home.rglob(pattern):
            file.unlink()

    assert set(faults()) == {("table", "bronze.no_list"), ("table", "bronze.no_metadata")}
    assert doctor(expect=1)[-1]["detail"] == "opened 1 table."


def test_a_warehouse_or_a_catalog_that_cannot_be_used(tmp_path, refusing_address):
    (tmp_path / "file").touch()
    for warehouse in (tmp_path / "file", tmp_path / "file/lake"):
        sm.catalog.set({"warehouse": str(warehouse)})
        assert list(faults()) == [("catalog", "warehouse")]

    sm.catalog.set({"uri": f"http://{refusing_address}"})
    findings = listed("doctor", "--timeout", "0.5s", expect=1)
    assert (findings[-1]["check"], findings[-1]["status"]) == ("catalog", "error")
    assert refusing_address in findings[-1]["detail"]


def test_a_warehouse_on_s3_is_written_and_left_empty(s3_lake, s3, bucket, namespace):
    (finding,) = [each for each in doctor("--strict") if each["subject"] == "warehouse"]
    assert f"removed a file in s3://{bucket}/{namespace}" in finding["detail"]
    assert s3.list_objects_v2(Bucket=bucket, Prefix=namespace)["KeyCount"] == 0
