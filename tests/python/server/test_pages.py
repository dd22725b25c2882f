"""How the web app's files are served. A copy of the package has files that the tests choose."""

import gzip
import http.client
import re
import shutil
from pathlib import Path

import httpx
import pytest

from support.site import refused

INDEX = '<!doctype html><meta name="csp-nonce" content="__CSP_NONCE__">'
SCRIPT = b"console.log('hello');" * 50
HTML = {"Accept": "text/html,*/*;q=0.8"}


@pytest.fixture
def web(tmp_path):
    """The folder that the copy serves."""
    built, copy = Path(shutil.which("streammill")).parents[1], tmp_path / "a/b/package"
    for part in ("bin", "lib"):
        shutil.copytree(built / part, copy / part)
    (copy / "web/assets").mkdir(parents=True)
    (copy / "web/index.html").write_text(INDEX)
    (copy / "web/licences.txt").write_text("MIT")
    (copy / "web/assets/app-1a.js").write_bytes(SCRIPT)
    (copy / "web/assets/app-1a.js.gz").write_bytes(gzip.compress(SCRIPT))
    (copy / "web/assets/app-1a.css").write_text("p {}")
    (copy / "outside.txt").write_text("private")
    return copy / "web"


@pytest.fixture
def server(web, start_server, monkeypatch):
    # The command finds the environment's libraries by a path from where it was built.
    monkeypatch.setenv("LD_LIBRARY_PATH", str(Path(shutil.which("python")).parents[1] / "lib"))
    return start_server(executable=web.parent / "bin/streammill")


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as made:
        yield made


def test_every_page_is_the_app_under_a_strict_policy_with_a_nonce_of_its_own(client):
    nonces = set()
    paths = ["/", "/index.html", "/dashboards/7?live=1", "/topics/prod/a%2Fb.js", "/apis"]
    for path in paths:
        page = client.get(path)
        nonce = re.search(r'content="(\w{32,})"', page.text)[1]
        nonces.add(nonce)

        assert (page.status_code, page.text) == (200, INDEX.replace("__CSP_NONCE__", nonce))
        assert page.headers["content-security-policy"] == (
            f"default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; "
            "img-src 'self' data:; connect-src 'self'; font-src 'self'; frame-ancestors 'none'; "
            "base-uri 'none'; form-action 'self'"
        )
        assert page.headers["content-type"] == "text/html; charset=utf-8"
        assert page.headers["cache-control"] == "no-store"
        assert page.headers["x-content-type-options"] == "nosniff"
        assert page.headers["referrer-policy"] == "no-referrer"
    assert len(nonces) == len(paths)


def test_what_is_no_page_is_refused_as_before(client):
    for path in ("/api", "/api/nothing", "/healthz/x", "/metrics/x"):
        refused(client.get(path, headers=HTML), 404, "no_route")
    refused(client.get("/metrics", headers=HTML), 401)
    refused(client.post("/dashboards"), 404, "no_route")
    refused(client.get("/", headers={"Host": "example.com"}), 421, "unknown_host")


def test_the_setup_link_is_a_page_only_for_a_browser(server, client):
    assert "csp-nonce" in client.get(server.setup_link, headers=HTML).text
    assert "curl 'LINK'" in client.get(server.setup_link).text


def test_assets_are_kept_for_good_and_compressed_for_those_who_accept_it(client):
    for accepted, encoding in [("br, GZIP;q=0.5", "gzip"), ("br", None), ("gzip;q=0", None)]:
        script = client.get("/assets/app-1a.js", headers={"Accept-Encoding": accepted})
        assert (script.content, script.headers.get("content-encoding")) == (SCRIPT, encoding)
        assert script.headers["content-type"] == "text/javascript; charset=utf-8"
        assert script.headers["cache-control"] == "public, max-age=31536000, immutable"
        assert script.headers["vary"] == "Accept-Encoding"

    style = client.head("/assets/app-1a.css")
    assert (style.content, style.headers["content-length"]) == (b"", "4")
    assert style.headers["content-type"] == "text/css; charset=utf-8"
    licences = client.get("/licences.txt")
    assert (licences.text, licences.headers["cache-control"]) == ("MIT", "no-store")
    gone = client.get("/assets/app-0f.js")
    assert "Reload" in refused(gone, 404, "no_asset")
    assert gone.headers["cache-control"] == "no-store"


def test_no_path_leads_out_of_the_folder(server, web):
    outside = str(web.parent / "outside.txt")
    ways = ["../outside.txt", "../../outside.txt", "..%2f..%2foutside.txt", "%2e%2e/outside.txt"]
    for start in ("/", "/assets/"):
        for way in [*ways, outside]:
            # httpx would tidy the path before sending it.
            connection = http.client.HTTPConnection(server.url.removeprefix("http://"))
            connection.request("GET", start + way)
            answer = connection.getresponse()
            assert answer.status == (200 if start == "/" else 404)
            assert b"private" not in answer.read()
            connection.close()


def test_a_new_build_needs_no_restart_and_a_missing_one_is_explained(client, web):
    (web / "index.html").write_text("newer")
    assert client.get("/").text == "newer"

    shutil.rmtree(web)
    assert "lacks its web app" in refused(client.get("/"), 404, "no_pages")
    assert client.get("/healthz").status_code == 200
