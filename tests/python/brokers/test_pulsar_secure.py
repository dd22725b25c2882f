"""Connecting to Pulsar, and a broker with tokens, TLS, transactions and undivided batches."""

import base64
import hmac
import ipaddress
import json
import signal
import ssl
import subprocess
import threading
import types
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pytest
from cryptography import x509

import streammill as sm
from servers.pulsar import Pulsar
from support.network import python_command
from support.peer import connect, numbered, numbers
from support.pulsar_peer import running_pulsar
from support.secure import Certificate

KEY = b"k" * 32


def token_of(subject, key=KEY):
    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    parts = ({"alg": "HS256"}, {"sub": subject})
    signed = b".".join(encoded(json.dumps(part).encode()) for part in parts)
    return (signed + b"." + encoded(hmac.digest(key, signed, "sha256"))).decode()


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    authority = Certificate(folder, "authority", authority=True)
    loopback = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    return types.SimpleNamespace(
        authority=authority,
        server=Certificate(folder, "server", authority, host=loopback),
        user=Certificate(folder, "admin", authority),
    )


@pytest.fixture(scope="module")
def peer(tmp_path_factory, certificates):
    folder = tmp_path_factory.mktemp("pulsar")
    (folder / "key").write_bytes(KEY)
    server = Pulsar(
        folder,
        settings={
            "transactionCoordinatorEnabled": "true",
            "acknowledgmentAtBatchIndexLevelEnabled": "false",
        },
    )
    server.require_sign_in(folder / "key", token_of("admin"))
    server.offer_tls(
        certificates.server.pem, certificates.server.key_file, certificates.authority.pem
    )
    with running_pulsar(server, token_of("admin")) as running:
        running.profile |= {"token": token_of("admin")}
        yield running


@pytest.fixture
def secure(peer, certificates):
    return {
        "service_url": peer.server.url("pulsar+ssl"),
        "admin_url": peer.server.url("https"),
        "token": token_of("admin"),
        "ssl_ca_location": str(certificates.authority.pem),
    }


def saved(fields):
    present = {name: value for name, value in fields.items() if value is not None}
    sm.profiles.add("tested", {"type": "pulsar"} | present, replace=True)
    return sm.stream("tested")


def failure_of(fields):
    """What `profile test` says."""
    saved(fields)
    done = subprocess.run(
        ["streammill", "profile", "test", "tested"], capture_output=True, text=True, check=False
    )
    assert done.returncode != 0
    assert (fields.get("token") or "no token") not in done.stdout + done.stderr
    return done.stderr


@pytest.mark.parametrize("by_certificate", [False, True])
def test_everything_over_tls(peer, secure, certificates, by_certificate):
    if by_certificate:
        secure |= {"token": None, "ssl_certificate_location": str(certificates.user.both)}
    client, topic, count = saved(secure), peer.create(2), 30_000

    client.write(pa.table({"n": range(count), "padding": ["x" * 300] * count}), topic)

    read = client.read(topic, None, offset="earliest", group_id="g")
    assert sorted(numbers(read)) == list(range(count))
    assert client.groups(topic)["lag"].tolist() == [0, 0]
    assert topic in client.topics()
    assert not [name for name in client.topics() if name.startswith("__")]
    subprocess.run(["streammill", "profile", "test", "tested"], check=True, capture_output=True)


def test_each_failure_names_its_step(peer, secure, refusing_address):
    def says(step, words, **changes):
        failure = failure_of(secure | changes)
        assert f"the {step} step failed" in failure
        assert words in failure

    plain, tls = peer.url, secure["service_url"]
    says("settings", "public/default", namespace="default")
    says("connection", "refused", service_url=f"pulsar+ssl://{refusing_address}")
    says("TLS", "ssl_ca_location", ssl_ca_location=None)
    says("TLS", "name", service_url=tls.replace("127.0.0.1", "localhost"))
    says("sign-in", "token", token=None)
    says("sign-in", "token", token=token_of("admin", b"x" * 32))
    says("authorisation", "public/default", token=token_of("stranger"))
    says("connection", "admin_url", admin_url=f"https://{refusing_address}")
    for wrong_port in (
        tls.replace("+ssl", ""),
        peer.server.url("http").replace("http", "pulsar"),
        plain.replace("pulsar", "pulsar+ssl"),
    ):
        says("connection", "pulsar+ssl://", service_url=wrong_port, ssl_ca_location=None)


def test_a_dead_host_in_the_list_is_passed_over(peer, refusing_address):
    url = peer.url.replace("://", f"://{refusing_address},")
    topic = peer.create()

    assert connect(peer, service_url=url).describe(topic)["partition_count"] == 1


def test_rights_to_one_topic_are_enough(peer):
    topic, other = peer.create(), peer.create()
    peer.send(topic, numbered(range(10)), batch=4)
    peer.about("POST", topic, "/permissions/analyst", ["consume"])
    client = connect(peer, token=token_of("analyst"))

    assert numbers(client.read(topic, 2, since="1h")) == [9, 8]
    assert numbers(client.read(topic, 2, offset="earliest", group_id="g")) == [0, 1]
    assert client.groups(topic)["group"].tolist() == ["g"]
    with pytest.raises(sm.AuthorizationError, match="not authorised to write"):
        client.write(pa.table({"n": [1]}), topic)
    with pytest.raises(sm.AuthorizationError, match=other):
        client.read(other)


def test_only_committed_messages_are_read(peer):
    topic = peer.create()
    peer.with_java("transact", topic)
    client = connect(peer)

    assert numbers(client.read(topic)) == [2, 0]
    batches = [client.read(topic, 1, offset="earliest", group_id="g") for _ in range(3)]
    assert [numbers(each) for each in batches] == [[0], [2], []]


def test_a_broker_that_cannot_divide_a_batch_needs_the_admin_api(peer):
    topic = peer.create()
    peer.send(topic, numbered(range(20)), batch=10)
    without = saved({"service_url": peer.url, "token": peer.token})

    with pytest.raises(sm.ConfigError, match=r"inside a batch.*nothing was committed"):
        without.read(topic, 13, offset="earliest", group_id="g")

    client = connect(peer)
    batches = [client.read(topic, n, offset="earliest", group_id="g") for n in (3, 3, 7, 9)]
    assert [len(each) for each in batches] == [3, 3, 7, 7]
    assert [n for each in batches for n in numbers(each)] == list(range(20))


class Redirect(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(self.server.troubles.pop() if self.server.troubles else 307)
        self.send_header("Location", self.server.target + self.path)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def test_the_admin_api_is_followed_to_another_broker_but_not_out_of_tls(peer, secure, certificates):
    topic = peer.create()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates.server.both)
    with ThreadingHTTPServer(("127.0.0.1", 0), Redirect) as other:
        other.troubles = []
        other.socket = context.wrap_socket(other.socket, server_side=True)
        threading.Thread(target=other.serve_forever, args=[0.01], daemon=True).start()
        client = saved(secure | {"admin_url": f"https://127.0.0.1:{other.server_port}"})
        client.read(topic, offset="earliest", group_id="g")

        other.target = secure["admin_url"]
        other.troubles = [412, 429, 503]
        assert client.groups(topic)["group"].tolist() == ["g"]
        other.target = peer.server.url("http")
        with pytest.raises(sm.TlsError, match="without TLS"):
            client.groups(topic)
        other.shutdown()


def test_a_silent_broker_yields_to_ctrl_c_and_to_a_timeout(silent_server):
    url = f"pulsar://127.0.0.1:{silent_server.getsockname()[1]}"
    command = python_command("sm.stream(sys.argv[1]).topics()", url)

    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child,
        silent_server.accept()[0],
    ):
        child.send_signal(signal.SIGINT)
        assert child.communicate()[1].endswith("KeyboardInterrupt\n")
    with pytest.raises(sm.BrokerUnreachableError, match="no answer in"):
        sm.stream(url).read("orders", timeout=0.6)
