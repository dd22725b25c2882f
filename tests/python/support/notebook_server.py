"""A server with TLS and a home folder of its own, from which this process takes its profiles."""

import contextlib
import ipaddress
import json
import ssl

import pytest
from cryptography import x509

from support.secure import Certificate
from support.site import Site, ok


class NotebookServer(Site):
    def __init__(self, folder, accounts):
        self.ca = Certificate(folder, "ca", authority=True)
        loopback = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
        self.certificate = Certificate(folder, "server", self.ca, host=loopback)
        trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        trust.load_verify_locations(self.ca.pem)
        words = ["--tls-cert", self.certificate.pem, "--tls-key", self.certificate.key_file]
        super().__init__(folder / "home", accounts, folder / "log", *words, trust=trust)

    def offer(self, name, fields):
        """Saves a profile, which is then the only one that the viewer may take."""
        body = {"config": json.dumps(fields, default=str), "replace": True}
        ok(self.admin.put(f"/api/profiles/{name}", json=body))
        self.allow(name)

    def allow(self, *profiles, members=("viewer",)):
        group = {"members": members, "remote_profiles": profiles}
        ok(self.admin.put("/api/groups/notebooks", json=group))


@pytest.fixture
def notebook_server(accounts, tmp_path_factory, monkeypatch):
    with contextlib.closing(NotebookServer(tmp_path_factory.mktemp("remote"), accounts)) as server:
        monkeypatch.setenv("STREAMMILL_URL", server.url)
        monkeypatch.setenv("STREAMMILL_TOKEN", server.tokens["viewer"])
        monkeypatch.setenv("STREAMMILL_CA_FILE", str(server.ca.pem))
        yield server
