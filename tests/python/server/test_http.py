"""Where a server listens, which requests it takes, and what it says of itself."""

import contextlib
import ipaddress
import json
import re
import socket
import ssl

import httpx
import openapi_spec_validator
import pytest
from cryptography import x509

from support.secure import Certificate
from support.shell import streammill
from support.site import PASSWORD, ok, refused

URL = "https://mill.example.com"
FIRST = {"name": "first", "password": PASSWORD}
JSON = {"Content-Type": "application/json"}


@pytest.fixture
def certificate(tmp_path):
    return Certificate(tmp_path, "server", host=x509.IPAddress(ipaddress.ip_address("127.0.0.1")))


def test_servers_take_free_ports_and_never_share_one(start_server, tmp_path, monkeypatch):
    first = start_server()
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+", first.url)
    monkeypatch.setenv("STREAMMILL_HOME", str(tmp_path / "other"))

    done = streammill("serve", "--port", httpx.URL(first.url).port, expect=1)
    assert "Address already in use" in done.err
    assert start_server().url != first.url


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--host 0.0.0.0", "passwords would cross the network in the clear"),
        ("--host ::", "in the clear"),
        (f"--host 0.0.0.0 --url {URL}", "in the clear"),
        ("--host mill.example.com", "takes an IP address"),
        ("--proxy 127.0.0.1", "needs --url"),
        ("--proxy 127.0.0.1 --url http://mill.example.com", "takes https://HOST"),
        (f"--proxy 127.0.0.1 --url {URL}/mill", "with no path"),
        (f"--proxy 0.0.0.0/0 --url {URL}", "takes an IP address or a network"),
        (f"--url {URL}", "needs --tls-cert"),
        ("--tls-cert cert.pem", "go together"),
        ("--port 65536", "from 1 to 65535"),
    ],
)
def test_an_unsafe_or_wrong_address_is_refused_before_anything_is_opened(home, words, message):
    # No server gets as far as its socket with a file for a home folder, even if this check breaks.
    home.write_text("")

    assert message in streammill("serve", *words.split(), expect=2).err


def test_a_server_claims_its_home_folder_before_it_listens(home, silent_server):
    home.write_text("")
    _, taken = silent_server.getsockname()

    done = streammill("serve", "--port", taken, expect=1)

    assert str(home) in done.err
    assert "listen" not in done.err


def test_tls_makes_the_cookie_secure_and_takes_no_plain_request(start_server, certificate):
    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trust.load_verify_locations(certificate.pem)
    words = ["--tls-cert", certificate.pem, "--tls-key", certificate.key_file]
    server = start_server(*words, trust=trust)
    assert server.setup_link.startswith("https://127.0.0.1:")

    answer = server.client().post(server.setup_link, json=FIRST)
    assert "Secure" in answer.headers["set-cookie"].split("; ")
    ok(server.browser("first").post("/api/tokens", json={"name": "a"}))
    with pytest.raises(httpx.TransportError):
        server.client().get(server.url.replace("https", "http") + "/healthz")


def test_the_certificate_is_read_as_a_profiles_is_and_sent_with_its_issuers(start_server, tmp_path):
    root = Certificate(tmp_path, "root", authority=True)
    issuer = Certificate(tmp_path, "issuer", root, authority=True)
    own = Certificate(
        tmp_path, "own", issuer, host=x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    )
    own.pem.write_text(own.pem.read_text(), encoding="utf-16", newline="\r\n")
    own.key_file.write_bytes(own.pkcs12(None))
    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trust.load_verify_locations(root.pem)

    server = start_server("--tls-cert", own.pem, "--tls-key", own.key_file, trust=trust)
    assert server.client().get(f"{server.url}/healthz").status_code == 200


def test_a_key_that_cannot_be_used_is_explained(certificate, tmp_path):
    locked = tmp_path / "locked.key"
    locked.write_text(certificate.key_text("a password"))
    for key, message in [
        (Certificate(tmp_path, "other").key_file, "not a certificate and its key"),
        (certificate.pem, "not a certificate and its key"),
        (locked, "must have no password"),
        (tmp_path / "missing.key", "missing.key"),
    ]:
        words = ["--port", 0, "--tls-cert", certificate.pem, "--tls-key", key]
        assert message in streammill("serve", *words, expect=1).err


def test_behind_a_stated_proxy_its_name_and_its_clients_address_count(start_server):
    server = start_server("--proxy", "127.0.0.0/8", "--url", URL)
    assert server.setup_link.startswith(f"{URL}/setup?code=")
    forwarded = {"Host": "mill.example.com", "X-Forwarded-For": "192.0.2.1, 192.0.2.7"}
    proxy = server.client(headers=forwarded | {"Origin": URL})

    answer = proxy.post(server.setup_link.removeprefix(URL), json=FIRST)
    cookie, *attributes = answer.headers["set-cookie"].split("; ")
    assert "Secure" in attributes
    proxy.headers["Cookie"] = cookie
    assert ok(proxy.get("/api/audit"))[0]["address"] == "192.0.2.7"
    plain = {"Origin": URL.replace("https", "http")}
    refused(proxy.post("/api/tokens", json={"name": "a"}, headers=plain), 403, "cross_site")


def test_without_a_stated_proxy_a_forwarded_address_is_not_believed(site):
    ok(site.admin.put("/api/groups/g", json={}, headers={"X-Forwarded-For": "192.0.2.7"}))
    assert ok(site.admin.get("/api/audit"))[0]["address"] == "127.0.0.1"


def test_a_request_for_another_host_is_refused(site):
    for host in ("example.com", "localhost.example.com", "127.0.0.1.example.com:80"):
        refused(site.admin.get("/healthz", headers={"Host": host}), 421, "unknown_host")
    for host in ("localhost:9000", "[::1]:9000"):
        ok(site.admin.get("/healthz", headers={"Host": host}))


def test_another_sites_page_can_neither_change_anything_nor_sign_in(site):
    browser = site.browser("admin")
    for origin in ("https://example.com", "null", "http://127.0.0.1:1", ""):
        headers = {"Origin": origin}
        refused(browser.delete("/api/users/viewer", headers=headers), 403, "cross_site")
        refused(site.anonymous.post("/api/session", json=FIRST, headers=headers), 403, "cross_site")
    del browser.headers["Origin"]
    assert "needs an Origin" in refused(browser.delete("/api/users/viewer"), 403, "cross_site")

    answer = browser.get("/api/users", headers={"Origin": "https://example.com"})
    assert "viewer" in answer.text
    assert "access-control-allow-origin" not in answer.headers
    assert answer.headers["cache-control"] == "no-store"


def test_a_bad_body_is_explained_without_its_values(site):
    account = '{"name": "new", "password": "hunter2hunter2"'
    for body, status, message in [
        ("", 400, "not JSON"),
        (account, 400, "not JSON"),
        (b'{"password": "hunter2\xff"}', 400, "not JSON"),
        ('["hunter2"]', 400, "body must be an object"),
        ('{"password": "hunter2"}', 400, "body needs 'name'"),
        (account + ', "admin": "hunter2"}', 400, "body.admin must be true or false"),
        (account + ', "admin": 1e999}', 400, "too large"),
        (account + ', "groups": ["a", 2]}', 400, "body.groups[1] must be text"),
        (account + ', "groups": ["\\u001b[2J"]}', 400, "control characters"),
        (account + ', "amdin": true}', 400, "no field 'amdin'. Its fields are: admin"),
        ("[" * 100_000, 413, "nested 32 deep"),
        ("{" + "".join(f'"{key}":0,' for key in range(20_000)), 413, "10,000 fields"),
        (" " * (2**20 + 1), 413, "1,048,576 bytes"),
    ]:
        words = refused(site.admin.post("/api/users", content=body, headers=JSON), status)
        assert message in words
        assert "hunter2" not in words
    refused(site.admin.post("/api/users", content=account + "}"), 415, "not_json")
    refused(site.anonymous.post("/api/session", json=FIRST | {"password": "x" * 9000}), 413)
    assert len(ok(site.admin.get("/api/users"))) == 5


def test_a_body_without_a_stated_length_has_the_same_limit(site):
    pieces = iter([b" " * 2**19, b" " * 2**19, b"{}"])
    refused(site.admin.put("/api/groups/g", content=pieces, headers=JSON), 413, "too_large")


def test_a_connection_goes_on_after_a_request_without_a_length(site):
    answers = [site.admin.delete("/api/groups/team"), site.admin.get("/api/groups")]

    assert [answer.status_code for answer in answers] == [204, 200]
    assert len({answer.extensions["network_stream"] for answer in answers}) == 1


def test_a_bad_address_is_explained(site):
    for address, status, message in [
        ("/api", 404, "/api/openapi.json"),
        ("/api/audit?limit=0", 400, "limit must be from 1 to 1,000"),
        ("/api/audit?before=9223372036854775808", 400, "fits in 64 bits"),
        ("/api/audit?limit=1&limit=2", 400, "twice"),
        ("/api/audit?limt=1", 400, "no field 'limt'"),
        ("/api/users/%ff/tokens", 400, "UTF-8"),
        ("/api/users/a%00/tokens", 400, "NUL"),
        ("/api/users/a%2Fb%0A/tokens", 404, r"no user 'a/b\n'"),
        ("/" + "a" * 8000, 414, "Too Long"),
    ]:
        assert message in refused(site.admin.get(address), status)
    answer = site.admin.post("/healthz")
    assert (answer.status_code, answer.headers["allow"]) == (405, "GET")
    assert site.anonymous.head("/healthz").status_code == 200


def test_idle_connections_keep_nobody_out_and_do_not_hold_up_a_stop(site):
    with contextlib.ExitStack() as connections:
        for _ in range(220):
            address = ("127.0.0.1", httpx.URL(site.url).port)
            connections.enter_context(socket.create_connection(address))
        ok(site.anonymous.get("/healthz"))
        site.restart()


def test_the_openapi_document_is_valid_and_marks_what_is_public(site):
    openapi_spec_validator.validate(site.document)
    public = {name for name, (*_, each) in site.operations().items() if each.get("security") == []}
    assert public == {
        "setup.explain",
        "setup.finish",
        "session.open",
        "session.open_link",
        "session.welcome",
        "system.health",
        "system.openapi",
    }


def test_the_command_prints_the_document_without_a_home_folder(site, tmp_path, monkeypatch):
    monkeypatch.setenv("STREAMMILL_HOME", str(tmp_path / "none"))

    assert json.loads(streammill("serve", "--openapi").out) == site.document
    assert not (tmp_path / "none").exists()


def test_a_large_answer_to_another_machine_is_compressed(start_server):
    server = start_server("--proxy", "127.0.0.1", "--url", URL)
    far = server.client(headers={"X-Forwarded-For": "192.0.2.7"})

    answer = far.get("/api/openapi.json")

    assert answer.json() == server.document
    assert answer.num_bytes_downloaded < len(answer.content) / 4
    for plain in [
        far.get("/healthz"),
        far.get("/api/openapi.json", headers={"Accept-Encoding": "br, gzip;q=0.0"}),
        server.client().get("/api/openapi.json"),
    ]:
        assert "content-encoding" not in plain.headers


def test_metrics_count_requests_by_route_and_not_by_address(site):
    for name in ("one", "two"):
        site.admin.get(f"/api/users/{name}/tokens")
        site.admin.get(f"/api/{name}")

    lines = site.admin.get("/metrics").text.splitlines()

    assert 'streammill_http_requests_total{route="tokens.of_user",status="404"} 2' in lines
    assert 'streammill_http_requests_total{route="none",status="404"} 2' in lines
    assert lines.count("# TYPE streammill_http_requests_total counter") == 1


def test_a_damaged_store_lets_nobody_in_and_shows_in_the_health_check(site):
    store, aside = site.home / "streammill.db", site.home / "aside"
    ok(site.viewer.get("/api/session"))
    (site.home / "damaged").write_bytes(b"not a database" * 100)
    aside.hardlink_to(store)
    (site.home / "damaged").replace(store)

    refused(site.anonymous.get("/healthz"), 503, "unhealthy")
    assert str(site.home) not in refused(site.viewer.get("/api/session"), 500)
    assert "session.get failed: cannot use" in site.log.read_text()
    aside.replace(store)
    ok(site.viewer.get("/api/session"))
