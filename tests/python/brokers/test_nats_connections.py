"""Reaching NATS: sign-in, TLS, rights, clusters, and servers that fail."""

import ipaddress
import signal
import subprocess
import threading
from types import SimpleNamespace

import pyarrow as pa
import pytest
from cryptography import x509
from nats.errors import NoRespondersError

import streammill as sm
from servers.nats import OLDEST_VERSION, VERSION
from servers.server import free_port
from support.network import Relay, python_command
from support.peer import connect, gather, numbered, numbers
from support.secure import MARKER, PASSWORD, Certificate
from support.topics import wait_until

ROW = pa.table({"n": [1]})
both_versions = pytest.mark.parametrize("version", [VERSION, OLDEST_VERSION])


def steps(**fields):
    sm.profiles.add("p", {"type": "nats", **fields}, replace=True)
    return sm.profiles.test("p")


def failure(**fields):
    """The step that fails, and why."""
    check = steps(**fields)
    assert MARKER not in repr(check)
    (failed,) = [each for each in check.steps if each.status == "failed"]
    return f"{failed.name}: {failed.detail}"


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    ca = Certificate(folder, "ca", authority=True)
    loopback = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    return SimpleNamespace(
        ca=ca,
        server=Certificate(folder, "server", ca, host=loopback),
        named=Certificate(folder, "named", ca, host=x509.DNSName("localhost")),
        expired=Certificate(folder, "expired", ca, host=loopback, days=-1),
        client=Certificate(folder, "client", Certificate(folder, "issuer", ca, authority=True)),
    )


def tls(certificate, **more):
    files = {"cert_file": str(certificate.pem), "key_file": str(certificate.key_file)}
    return {"tls": files | {"timeout": 30} | more}


@both_versions
@pytest.mark.parametrize("fields", [{"user": "me", "password": PASSWORD}, {"token": PASSWORD}])
def test_signing_in(private_nats, fields, version, monkeypatch):
    url = private_nats(settings={"authorization": fields}, version=version).url
    wrong = {name: f'{value}"\r\nPING' for name, value in fields.items()}

    assert steps(servers=url, **fields).ok
    assert failure(servers=url, **wrong).startswith("sign-in: cannot sign in")
    assert failure(servers=url).startswith("sign-in: ")
    with pytest.raises(sm.AuthenticationError):
        sm.stream(url).topics()
    monkeypatch.setenv("SECRET_URL", url.replace("//", f"//{':'.join(fields.values())}@"))
    assert steps(servers="env:SECRET_URL").ok


def test_much_is_written_and_read_over_mutual_tls(private_nats, certificates):
    own, count = certificates.client, 20_000
    plain = private_nats()
    topic = plain.create()
    plain.server.stop()
    plain.server.settings = tls(certificates.server, ca_file=str(certificates.ca.pem), verify=True)
    plain.server.start()
    trusting = {"servers": plain.url, "ssl_ca_pem": certificates.ca.pem.read_text()}
    assert "wants a client certificate" in failure(**trusting)
    mismatched = {"ssl_certificate_location": own.pem, "ssl_key_location": certificates.ca.key_file}
    assert failure(**trusting, **mismatched).startswith("settings: cannot use that key")

    key = {"ssl_key_pem": own.key_text(PASSWORD), "ssl_key_password": PASSWORD}
    client = connect(plain, **trusting, **key, ssl_certificate_location=own.pem)
    client.write(pa.table({"n": range(count), "padding": ["x" * 1000] * count}), topic)

    assert numbers(client.read(topic, limit=None, offset="earliest")) == list(range(count))


def test_certificates_and_host_names_are_verified(private_nats, certificates):
    good, named, expired = (
        private_nats(settings=tls(each)).url
        for each in (certificates.server, certificates.named, certificates.expired)
    )
    trust = {"ssl_ca_location": certificates.ca.pem}

    assert steps(servers=good.replace("nats:", "tls:"), **trust).ok
    assert steps(servers=named.replace("127.0.0.1", "localhost"), **trust).ok
    assert "another host name" in failure(servers=named, **trust)
    assert "another host name" in failure(servers=good.replace("127.0.0.1", "localhost"), **trust)
    assert "renewed" in failure(servers=expired, **trust)
    assert failure(servers=good).startswith("TLS: ")
    with pytest.raises(sm.TlsError, match="not trusted"):
        sm.stream(good).topics()


def test_a_server_that_wants_tls_before_its_greeting(private_nats, certificates):
    url = private_nats(settings=tls(certificates.server, handshake_first=True)).url
    fields = {"ssl_ca_location": certificates.ca.pem, "tls_handshake_first": True}

    assert steps(servers=url, **fields).ok
    assert "tls_handshake_first" in failure(servers=private_nats().url, **fields)


@pytest.mark.parametrize("by_scheme", [True, False])
def test_nothing_is_sent_to_a_server_that_lacks_the_tls_asked_for(
    silent_server, certificates, by_scheme
):
    heard = []

    def serve():
        with silent_server.accept()[0] as accepted:
            accepted.sendall(b'INFO {"max_payload":1024,"auth_required":true}\r\n')
            heard.append(accepted.recv(1000))

    server = threading.Thread(target=serve)
    server.start()
    address = f"127.0.0.1:{silent_server.getsockname()[1]}"
    if by_scheme:
        why = failure(servers=f"tls://{address}", token=PASSWORD)
    else:
        why = failure(servers=address, token=PASSWORD, ssl_ca_location=certificates.ca.pem)
    server.join()

    assert (why.startswith("TLS: "), "offers none" in why, heard) == (True, True, [b""])


def test_each_step_before_the_sign_in_is_told_apart(refusing_address, silent_server):
    def serve():
        with silent_server.accept()[0] as accepted:
            accepted.sendall(b"SSH-2.0-Other\r\n")

    threading.Thread(target=serve).start()

    # A label of over 63 letters fails without any question going to a name server.
    assert failure(servers="x" * 64 + ".invalid").startswith("name lookup: ")
    assert failure(servers=refusing_address).startswith("connection: cannot reach")
    other = f"127.0.0.1:{silent_server.getsockname()[1]}"
    assert "not the NATS protocol" in failure(servers=other)
    assert failure(servers=refusing_address, inbox_prefix="a b").startswith("settings: ")
    with pytest.raises(sm.ConfigError, match="max_reconnects"):
        steps(servers=refusing_address, client_settings={"max_reconnects": 3})


@both_versions
def test_rights(private_nats, version):
    reading = ["STREAM.NAMES", "STREAM.INFO.*", "STREAM.MSG.GET.open"] + [
        f"CONSUMER.{each}.open.>" for each in ("CREATE", "MSG.NEXT", "DELETE")
    ]
    rights = {
        "admin": {"publish": ">", "subscribe": ">"},
        "reader": {"publish": [f"$JS.API.{each}" for each in reading], "subscribe": "mine.>"},
        "sensor": {"publish": "open", "subscribe": "_INBOX.>"},
    }
    users = [{"user": name, "password": PASSWORD, "permissions": rights[name]} for name in rights]
    peer = private_nats(
        settings={"authorization": {"users": users}},
        client_options={"user": "admin", "password": PASSWORD},
        version=version,
    )
    for name in ("open", "closed"):
        peer.send(peer.create(name=name), numbered(range(3)))
    assert "inbox_prefix" in failure(servers=peer.url, user="reader", password=PASSWORD)

    reader = connect(peer, user="reader", password=PASSWORD, inbox_prefix="mine")
    assert numbers(reader.read("open")) == [2, 1, 0]
    for attempt in (lambda: reader.read("closed"), lambda: reader.follow("live")):
        with pytest.raises(sm.AuthorizationError, match="Permissions Violation"):
            attempt()
    for topic in ("open", "live"):
        with pytest.raises(sm.AuthorizationError, match=f'Publish to "{topic}".*Nothing was writ'):
            reader.write(pa.table({"n": range(50)}), topic)
    assert peer.consumers("open") == []

    with pytest.warns(sm.StreammillWarning, match="unacknowledged.*could not be looked up"):
        connect(peer, user="sensor", password=PASSWORD).write(ROW, "open")
    wait_until(lambda: len(peer.received("open")) == 4, "it is stored")


@both_versions
def test_without_jetstream_subjects_are_written_and_followed(private_nats, version):
    peer = private_nats(settings={"jetstream": False}, version=version)
    client = connect(peer)

    for attempt in (client.topics, lambda: client.read("live")):
        with pytest.raises(sm.BrokerError, match="JetStream is off"):
            attempt()
    with pytest.warns(sm.StreammillWarning, match="No stream stores"):
        follower = client.follow("live")
    with pytest.warns(sm.StreammillWarning, match="No stream stores"):
        client.write(ROW, "live")
    with follower:
        assert gather(follower, 1) == [1]


def test_a_jetstream_domain(private_nats, tmp_path):
    peer = private_nats(settings={"jetstream": {"store_dir": str(tmp_path), "domain": "hub"}})
    topic = peer.create()
    peer.send(topic, numbered(range(3)))

    client = connect(peer, jetstream_domain="hub")
    assert numbers(client.read(topic, offset="earliest", group_id="g")) == [0, 1, 2]
    with pytest.raises(sm.BrokerError, match="jetstream_domain"):
        connect(peer, jetstream_domain="other").topics()


def test_pings_are_answered_and_an_idle_connection_that_was_dropped_is_replaced(private_nats):
    peer = private_nats(settings={"ping_interval": "1s", "ping_max": 2, "debug": True})
    client, topic = connect(peer), peer.create()
    client.write(ROW, topic)
    with pytest.warns(sm.StreammillWarning, match="No stream stores"):
        follower = connect(peer).follow("live.now")

    with follower:
        wait_until(
            lambda: len(follower.poll(0.1)) or peer.server.log.read_text().count("Stale") >= 4,
            "the idle ones are dropped",
        )
        peer.run(peer.connection.publish("live.now", b'{"n":2}'))
        assert (gather(follower, 1), follower.gap) == ([2], "intact")
    client.write(ROW, topic)
    assert numbers(client.read(topic)) == [1, 1]


@both_versions
def test_a_changed_and_restarted_stream_is_the_same_stream(private_nats, version):
    peer = private_nats(version=version)
    topic, client = peer.create(), connect(peer)
    with client.follow(topic) as follower:
        peer.api(f"STREAM.UPDATE.{topic}", name=topic, subjects=[topic], max_msgs=100)
        peer.server.stop()
        peer.server.start()
        client.write(ROW, topic)

        assert (gather(follower, 1), follower.gap) == ([1], "intact")


def test_a_read_moves_to_another_server_of_a_cluster(private_nats, refusing_address):
    ports, count = [free_port() for _ in range(3)], 30_000
    routes = [f"nats://127.0.0.1:{port}" for port in ports]
    peers = [
        private_nats(
            settings={
                "server_name": f"n{port}",
                "cluster": {"name": "c", "listen": f"127.0.0.1:{port}", "routes": routes},
            }
        )
        for port in ports
    ]

    def created():
        try:
            config = {"name": "s", "subjects": ["s"], "num_replicas": 3}
            return peers[2].api("STREAM.CREATE.s", timeout=1, **config)
        except (AssertionError, OSError, NoRespondersError):
            return None

    wait_until(created, "the cluster has a leader")
    client = connect(peers[0], servers=[refusing_address, *(each.url for each in peers)])
    client.write(pa.table({"n": range(count), "padding": ["x" * 2000] * count}), "s")
    assert numbers(client.read("s", 2, offset="earliest", group_id="g")) == [0, 1]
    stream = client.scan("s", schema=pa.schema({"n": pa.int64()}))
    seen = stream.read_next_batch()["n"].to_pylist()

    peers[0].server.stop()

    assert seen + stream.read_all()["n"].to_pylist() == list(range(count))
    assert numbers(client.read("s", 2, group_id="g")) == [2, 3]


def test_ctrl_c_ends_a_wait_for_the_greeting(silent_server):
    source = """
        try:
            sm.stream(sys.argv[1]).topics()
        except KeyboardInterrupt as error:
            print("interrupted", error.__context__)
        """
    command = python_command(source, f"nats://127.0.0.1:{silent_server.getsockname()[1]}")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        with silent_server.accept()[0]:
            child.send_signal(signal.SIGINT)
            assert child.stdout.read() == "interrupted None\n"
        assert child.wait() == 0


def test_ctrl_c_during_a_read_leaves_no_consumer(nats_peer):
    peer, relay, topic = nats_peer, Relay(), nats_peer.create()
    peer.send(topic, numbered(range(2000), padding="x" * 1000))
    relay.target = ("127.0.0.1", int(peer.url.rpartition(":")[2]))
    command = ["streammill", "read", f"nats://{relay.address}", topic]
    stalled, ended = threading.Event(), threading.Event()
    relay.after(100_000, lambda: stalled.set() or ended.wait(60))

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        assert stalled.wait(60)
        assert len(peer.consumers(topic)) == 1
        child.send_signal(signal.SIGINT)
        assert child.wait() in (130, -signal.SIGINT)

    wait_until(lambda: peer.consumers(topic) == [], "it is deleted", seconds=15)
    ended.set()
    relay.close()
