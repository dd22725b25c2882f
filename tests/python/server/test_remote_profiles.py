"""Profiles that a notebook takes from a server, with a broker that needs a password."""

import contextlib
import http.server
import json
import os
import pickle
import signal
import sqlite3
import subprocess
import threading

import pyarrow as pa
import pytest

import streammill as sm
from support.network import python_command, run_python
from support.peer import Record, numbered, numbers
from support.secure import MARKER, PASSWORD, Certificate
from support.serving import listed
from support.shell import streammill
from support.site import ok, refused
from support.topics import wait_until

TAKE = "/api/remote-profiles/prod"


@pytest.fixture
def guarded(private_nats):
    """The fields of a profile whose broker wants a password, and has two messages in `orders`."""
    sign_in = {"user": "reader", "password": PASSWORD}
    peer = private_nats(settings={"authorization": sign_in}, client_options=sign_in)
    peer.send(peer.create(name="orders"), [Record(b'{"id": 1}')])
    peer.send("orders", [Record(b'{"id": 2}')])
    return {"type": "nats", "servers": peer.url} | sign_in


@pytest.fixture
def server(notebook_server, guarded):
    notebook_server.offer("prod", guarded)
    return notebook_server


def ids(client):
    return client.read("orders", offset="earliest", frame="arrow")["id"].to_pylist()


def audited(server):
    entries = reversed(ok(server.admin.get("/api/audit")))
    return [(e["actor"], e["action"], e["target"]) for e in entries if "remote." in e["action"]]


def failure(kind, name="prod"):
    with pytest.raises(kind) as caught:
        sm.stream(name).topics()
    assert MARKER not in str(caught.value)
    assert os.environ.get("STREAMMILL_TOKEN", MARKER) not in str(caught.value)
    return str(caught.value)


def test_a_name_means_the_servers_profile_and_nothing_is_saved(server, guarded, home):
    with sm.stream("prod") as client:
        assert ids(client) == [1, 2]
        client.write(pa.table({"id": [3]}), "orders")
        assert MARKER.encode() not in pickle.dumps(client) + repr(client).encode()
    assert audited(server) == [("viewer", "remote.take", "prod")]

    assert ids(pickle.loads(pickle.dumps(client))) == [1, 2, 3]
    assert len(streammill("read", "prod", "orders").out.splitlines()) == 3
    assert sm.profiles.test("prod").ok
    assert len(audited(server)) == 4
    offered = {"name": "prod", "type": "nats", "address": guarded["servers"]}
    assert sm.profiles.list() == [offered]
    assert json.loads(streammill("profile", "list").out) == offered
    assert len(audited(server)) == 4
    assert not home.exists()
    assert MARKER not in server.admin.get("/api/audit").text + server.log.read_text()


def test_every_broker_is_read_and_written(notebook_server, peer, home):
    topic = peer.create()
    peer.send(topic, numbered([1]))
    notebook_server.offer("prod", peer.profile)
    with sm.stream("prod") as client:
        client.write(pa.table({"n": [2]}), topic)
        assert numbers(client.read(topic, offset="earliest")) == [1, 2]
        assert client.sql(f"select sum(n) as n from {topic}")["n"].tolist() == [3]
    assert sm.profiles.test("prod").ok
    assert not home.exists()


def test_the_shell_and_the_doctor_know_the_servers_profiles(server, monkeypatch):
    def finding(expect):
        findings = listed("doctor", "--min-free", 1, "--timeout", 60, expect=expect)
        return next(each["detail"] for each in findings if each["subject"] == "STREAMMILL_URL")

    streammill("collection", "create", "--name", "shop", "--profile", "prod")
    assert "offers 1 profile" in finding(0)
    wait_until(
        lambda: "prod" in streammill("__complete", "words", "read", "").out, "the name is offered"
    )
    monkeypatch.setenv("STREAMMILL_TOKEN", "a1b2")
    assert "refuses STREAMMILL_TOKEN" in finding(1)


def test_a_forked_child_needs_no_server_and_no_file_is_written(server, tmp_path, monkeypatch):
    for name in ("HOME", "TMPDIR"):
        monkeypatch.setenv(name, str(tmp_path / "empty"))
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    monkeypatch.delenv("STREAMMILL_HOME")
    source = """
        import os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        client = sm.stream("prod")
        client.topics()
        assert int(open("/proc/self/coredump_filter").read(), 16) == 0
        if os.fork() == 0:
            os._exit(client.read("orders", frame="arrow").num_rows)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert run_python(source) == "2"
    assert len(audited(server)) == 1
    assert list((tmp_path / "empty").iterdir()) == []


def test_nobody_has_the_permission_until_a_group_gives_it(server, guarded, monkeypatch):
    server.offer("other", guarded)
    server.grant(profiles=["prod"])
    for role in ("viewer", "starter", "manager", "admin"):
        monkeypatch.setenv("STREAMMILL_TOKEN", server.tokens[role])
        assert "remote_profiles" in failure(sm.AuthorizationError)
        assert "prod" not in [each["name"] for each in sm.profiles.list()]
        assert audited(server)[-1] == (role, "remote.refused", "prod")
    monkeypatch.setenv("STREAMMILL_TOKEN", server.tokens["outsider"])
    assert failure(sm.ConfigError) == failure(sm.ConfigError, "none").replace("none", "prod")

    server.allow("prod", members=["outsider"])
    assert ids(sm.stream("prod")) == [1, 2]
    assert ok(server.outsider.get("/api/profiles")) == []
    refused(server.admin.put("/api/groups/g", json={"remote_profiles": ["none"]}), 404)


def test_revoking_stops_the_next_client(server, guarded):
    client = sm.stream("prod")
    server.allow()
    assert ids(client) == [1, 2]
    failure(sm.ConfigError)
    client.close()
    with pytest.raises(sm.ConfigError):
        client.topics()

    server.allow("prod")
    ok(server.admin.delete("/api/profiles/prod"))
    ok(server.admin.put("/api/profiles/prod", json={"config": guarded}))
    assert "no profile 'prod' that you may see" in failure(sm.ConfigError)

    server.allow("prod")
    (token,) = ok(server.viewer.get("/api/tokens"))
    sm.stream("prod")
    assert ok(server.admin.get("/api/audit"))[0]["detail"].startswith(f"token {token['id']}")
    ok(server.admin.delete(f"/api/tokens/{token['id']}"))
    assert "refuses STREAMMILL_TOKEN" in failure(sm.AuthenticationError)


def test_what_cannot_be_audited_is_not_given(server):
    with contextlib.closing(sqlite3.connect(server.home / "streammill.db", timeout=60)) as store:
        store.execute(
            "create trigger full before insert on audit begin select raise(fail, ''); end"
        )
    assert MARKER not in refused(server.viewer.post(TAKE), 500)


def test_a_local_profile_is_used_only_when_it_is_asked_for(server, refusing_address, tmp_path):
    here = {"type": "nats", "servers": refusing_address}
    with pytest.warns(sm.StreammillWarning, match="local:prod"):
        sm.profiles.add("prod", here)
    assert ids(sm.stream("prod")) == [1, 2]
    assert refusing_address in repr(sm.profiles.test("local:prod"))
    server.allow()
    failure(sm.ConfigError)

    (tmp_path / "own.json").write_text(json.dumps(here))
    streammill("collection", "create", "--name", "own", "--conn-file", tmp_path / "own.json")
    assert refusing_address in streammill("collection", "list").out


def test_references_and_files_are_the_servers_and_never_the_notebooks(server, guarded, monkeypatch):
    monkeypatch.setenv("ONLY_HERE", PASSWORD)
    server.offer("prod", guarded | {"password": "env:ONLY_HERE"})
    assert "could not supply password" in failure(sm.ConfigError)

    server.offer("prod", guarded | {"ssl_ca_location": server.home})
    assert "could not supply ssl_ca_location" in failure(sm.ConfigError)

    ok(server.admin.put("/api/secrets/UNRELATED", json={"value": "unrelated"}))
    server.offer("prod", guarded | {"ssl_ca_location": server.ca.both})
    given = server.viewer.post(TAKE)
    assert ok(given)["certificates"] == {"ssl_ca_location": server.ca.pem.read_text()}
    assert ok(given)["values"] == {"password": PASSWORD}
    assert str(server.ca.both) not in given.text
    assert given.headers["cache-control"] == "no-store"

    server.offer("prod", {"bootstrap_servers": "localhost:1", "ssl.crl.location": server.ca.pem})
    assert "'ssl.crl.location' names a file of the server's" in failure(sm.ConfigError)


def test_the_servers_certificate_is_checked(server, monkeypatch, tmp_path):
    monkeypatch.setenv("STREAMMILL_CA_FILE", str(Certificate(tmp_path, "b", authority=True).pem))
    assert "STREAMMILL_CA_FILE" in failure(sm.TlsError)
    monkeypatch.setenv("STREAMMILL_CA_FILE", str(server.ca.pem))
    monkeypatch.setenv("STREAMMILL_URL", server.url.replace("127.0.0.1", "localhost"))
    failure(sm.TlsError)
    monkeypatch.setenv("STREAMMILL_URL", server.url + "/")
    monkeypatch.delenv("STREAMMILL_CA_FILE")
    failure(sm.TlsError)
    monkeypatch.setenv("SSL_CERT_FILE", str(server.ca.pem))
    assert ids(sm.stream("prod")) == [1, 2]


def test_plain_http_works_on_loopback_and_goes_through_no_proxy(
    site, guarded, refusing_address, monkeypatch
):
    ok(site.admin.put("/api/profiles/prod", json={"config": guarded}))
    ok(site.admin.put("/api/groups/g", json={"members": ["viewer"], "remote_profiles": ["prod"]}))
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", f"http://{refusing_address}")
    monkeypatch.setenv("STREAMMILL_URL", site.url)
    monkeypatch.setenv("STREAMMILL_TOKEN", site.tokens["viewer"])
    assert ids(sm.stream("prod")) == [1, 2]

    unstated_proxy = {"X-Forwarded-For": "192.0.2.7", "X-Forwarded-Proto": "https"}
    refused(site.viewer.post(TAKE, headers=unstated_proxy), 403, "needs_tls")


def test_a_server_uses_its_own_profiles_whatever_its_shell_has(
    site, guarded, refusing_address, monkeypatch
):
    ok(site.admin.put("/api/profiles/prod", json={"config": guarded}))
    site.options["env"] |= {"STREAMMILL_URL": f"http://{refusing_address}", "STREAMMILL_TOKEN": "a"}
    site.restart()
    assert "orders" in site.admin.get("/api/profiles/prod/available-topics").raise_for_status().text


@pytest.mark.parametrize(
    ("url", "token", "message"),
    [
        ("http://mill.invalid", "a1b2", "in the clear"),
        ("http://127.0.0.1.invalid:8470", "a1b2", "in the clear"),
        ("http://localhost.invalid", "a1b2", "in the clear"),
        (f"http://localhost:{MARKER}@mill.invalid", "a1b2", "no path, user or password"),
        ("https://mill.invalid/api", "a1b2", "no path"),
        ("mill.invalid", "a1b2", "takes https://HOST"),
        ("https://mill.invalid", " \n", "STREAMMILL_TOKEN is not."),
        ("https://mill.invalid", f"Bearer {MARKER}", "is not a token"),
    ],
)
def test_an_unsafe_or_wrong_setting_is_refused(url, token, message, refusing_address, monkeypatch):
    # Even if the check breaks, nothing leaves this machine.
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://{refusing_address}")
    monkeypatch.setenv("STREAMMILL_URL", url)
    monkeypatch.setenv("STREAMMILL_TOKEN", token)
    assert message in failure(sm.ConfigError)


LOADS_CODE = {"bootstrap_servers": "localhost:1", "client_settings.plugin.library.paths": "none"}


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (307, "", "redirect"),
        (200, f'{{"values": "{MARKER}', "not a streammill server's"),
        (502, "<h1>Bad gateway</h1>", "not a streammill server's"),
        (400, '{"error": {"message": "a1b2\\u001b"}}', "says: ***\\x1b"),
        (
            200,
            json.dumps({"type": "kafka", "fields": LOADS_CODE, "values": {}, "certificates": {}}),
            "may not load or run code",
        ),
    ],
)
def test_something_else_at_the_address_is_explained(status, body, message, monkeypatch):
    asked = []

    class Answer(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            asked.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), Answer) as other:
        threading.Thread(target=other.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("STREAMMILL_URL", f"http://127.0.0.1:{other.server_port}")
        monkeypatch.setenv("STREAMMILL_TOKEN", "a1b2")
        assert message in failure(sm.StreammillError)
        other.shutdown()
    assert asked == [TAKE]


def test_ctrl_c_ends_the_wait_for_a_server(silent_server, monkeypatch):
    monkeypatch.setenv("STREAMMILL_URL", f"http://127.0.0.1:{silent_server.getsockname()[1]}")
    monkeypatch.setenv("STREAMMILL_TOKEN", "a1b2")
    with subprocess.Popen(python_command("sm.stream('prod')"), stderr=subprocess.PIPE) as notebook:
        connection, _ = silent_server.accept()
        with connection:
            notebook.send_signal(signal.SIGINT)
            _, said = notebook.communicate()
    assert b"KeyboardInterrupt" in said
    assert b"no answer" not in said


def test_a_server_that_is_down_is_named(refusing_address, monkeypatch):
    monkeypatch.setenv("STREAMMILL_URL", f"http://{refusing_address}")
    monkeypatch.setenv("STREAMMILL_TOKEN", "a1b2")
    assert "Check STREAMMILL_URL" in failure(sm.BrokerUnreachableError)
