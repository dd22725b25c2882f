"""A server of the test's own, with a person of each role.

Every answer that its clients get is checked against the server's OpenAPI document.
"""

import contextlib
import os
import re
import shutil
import ssl
import subprocess

import httpx
import jsonschema
import pytest

from support.shell import start, streammill

PASSWORD = "correct horse battery"
# The outsider has both permissions, but no profile and no namespace.
ROLES = ("admin", "manager", "starter", "viewer", "outsider")
TEAM = ["manager", "starter", "viewer"]


class Server:
    """`streammill serve` on a free port of loopback. Its standard error goes to the file `log`."""

    def __init__(self, log, *words, trust=None, **options):
        self.log = log
        self.words = words
        self.options = options
        self.trust = trust or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.clients = []
        self.document = None
        self.start()

    def start(self, same_port=False):
        """Starts it, or starts it again. The clients follow it to a new port, but no page can."""
        port = httpx.URL(self.url).port if same_port else 0
        with self.log.open("ab") as log:
            self.process = start(
                "serve", "--port", port, *self.words, stderr=log, cwd="/", **self.options
            )
        self.greeting = self.process.stdout.read1().decode()
        assert self.greeting.startswith("Listening on "), self.log.read_text()
        self.url = self.greeting.split()[2]
        for client in self.clients:
            client.base_url = self.url
        with httpx.Client(verify=self.trust, trust_env=False, timeout=60) as client:
            self.document = client.get(f"{self.url}/api/openapi.json").json()

    def stop(self):
        with self.process:
            self.process.terminate()
        return self.process.returncode

    def restart(self, same_port=False):
        assert self.stop() == 0
        self.start(same_port)

    def close(self):
        for client in self.clients:
            client.close()
        assert self.stop() == 0, self.log.read_text()

    @property
    def setup_link(self):
        found = re.search(r"^  (\S+/setup\?code=\w+)$", self.greeting, re.MULTILINE)
        return found and found[1]

    def client(self, token=None, **options):
        """With a token, or else signed out, with a jar for cookies."""
        client = httpx.Client(
            base_url=self.url,
            verify=self.trust,
            trust_env=False,
            timeout=100,
            event_hooks={"response": [self._check]},
            **options,
        )
        if token:
            client.headers["Authorization"] = f"Bearer {token}"
        self.clients.append(client)
        return client

    def browser(self, name, password=PASSWORD):
        """Signed in with a cookie, and sending what a page of the server's own would."""
        client = self.client(headers={"Origin": self.url})
        ok(client.post("/api/session", json={"name": name, "password": password}))
        return client

    def operations(self):
        """The method, path and description of each operation, by its id."""
        return {
            operation["operationId"]: (method.upper(), path, operation)
            for path, methods in self.document["paths"].items()
            for method, operation in methods.items()
        }

    def _check(self, response):
        response.read()
        request = response.request
        if request.method == "HEAD":
            return
        if response.is_success:
            sent = request.url.raw_path.decode().partition("?")[0]
            _, _, operation = min(
                (path.count("{"), path, operation)
                for method, path, operation in self.operations().values()
                if method == request.method and re.fullmatch(re.sub(r"{\w+}", "[^/]+", path), sent)
            )
            content = operation["responses"][str(response.status_code)].get("content")
        else:
            content = {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}}
        if content is None:
            assert response.content == b""
            return
        media_type = response.headers["content-type"].partition(";")[0]
        schema = content[media_type]["schema"] | {"components": self.document["components"]}
        value = response.json() if media_type == "application/json" else response.text
        jsonschema.Draft202012Validator(schema).validate(value)


class Site(Server):
    """A server with a client for each of ROLES, and `anonymous`."""

    def __init__(self, home, accounts, log, *words, **options):
        template, self.tokens = accounts
        self.home = home
        shutil.copytree(template, home, dirs_exist_ok=True)
        super().__init__(log, *words, env=os.environ | {"STREAMMILL_HOME": str(home)}, **options)
        self.anonymous = self.client()
        for role, token in self.tokens.items():
            setattr(self, role, self.client(token))

    def grant(self, profiles=(), namespaces=()):
        """Sets all that the manager, the starter and the viewer may see."""
        grants = {"profiles": list(profiles), "namespaces": list(namespaces)}
        ok(self.admin.put("/api/groups/team", json={"members": TEAM} | grants))

    def person(self, name, groups=("team", "starters")):
        """The client of a new account."""
        account = {"name": name, "password": PASSWORD, "groups": list(groups)}
        ok(self.admin.post("/api/users", json=account))
        return self.client(new_token(name, self.home))


def ok(response):
    """The JSON of an answer, or None if it has no body."""
    assert response.is_success, response.text
    return response.json() if response.content else None


def refused(response, status, code=None):
    """The message of a refusal."""
    assert response.status_code == status, response.text
    error = response.json()["error"]
    assert code in (None, error["code"])
    return error["message"]


def new_token(name, home):
    environment = os.environ | {"STREAMMILL_HOME": str(home)}
    return streammill("user", "token", name, env=environment).out.strip()


@pytest.fixture(scope="session")
def accounts(tmp_path_factory):
    """A home folder to copy, as passwords are slow to hash, and a token for each of ROLES."""
    folder = tmp_path_factory.mktemp("accounts")
    environment = os.environ | {"STREAMMILL_HOME": str(folder / "home")}
    tokens = {}
    for role in ROLES:
        rank = ["--admin"] if role == "admin" else []
        streammill("user", "add", role, *rank, stdin=PASSWORD.encode(), env=environment)
        tokens[role] = new_token(role, folder / "home")
    groups = {
        "team": {"members": TEAM},
        "managers": {"members": ["manager", "outsider"], "permissions": ["manage_streams"]},
        "starters": {"members": ["starter", "outsider"], "permissions": ["use_streams"]},
    }
    with contextlib.closing(Server(folder / "log", env=environment)) as server:
        admin = server.client(tokens["admin"])
        for name, group in groups.items():
            ok(admin.put(f"/api/groups/{name}", json=group))
    return folder / "home", tokens


@pytest.fixture
def site(home, accounts, tmp_path_factory):
    """In this test's home folder, which the `streammill` command and package also use."""
    with contextlib.closing(Site(home, accounts, tmp_path_factory.mktemp("site") / "log")) as made:
        yield made


@pytest.fixture
def start_server(tmp_path):
    """Starts a Server in this test's home folder, as that is."""
    with contextlib.ExitStack() as servers:

        def start_one(*words, **options):
            server = Server(tmp_path / "server.log", *words, stdin=subprocess.DEVNULL, **options)
            return servers.enter_context(contextlib.closing(server))

        yield start_one
