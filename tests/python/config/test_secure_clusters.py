"""TLS, sign-in and rights, on a real broker."""

import base64
import datetime as dt
import json
import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, urlsplit

import pandas as pd
import pytest
from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    pkcs7,
)

import streammill as sm
from support.secure import MARKER, PASSWORD
from support.shell import streammill

WRONG = f"{MARKER}-wrong"
# A label of over 63 letters fails without any question going to a name server.
NO_SUCH_HOST = "x" * 64 + ".invalid"


@pytest.fixture(autouse=True)
def _only_this_machine(monkeypatch, tmp_path):
    """No proxy, and none of the AWS settings of whoever runs the tests."""
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "aws-config"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "aws-credentials"))


def connected(fields=None, file=None):
    sm.profiles.add("p", fields, file=file, replace=True)
    return sm.stream("p")


def ids(client, topic="orders"):
    return client.read(topic, offset="earliest")["id"].tolist()


def without(fields, *names):
    return {name: value for name, value in fields.items() if name not in names}


WAYS_IN = {
    "tls": lambda s: s.tls(),
    "mutual tls": lambda s: s.tls(
        "MUTUAL", ssl_certificate_location=s.client.pem, ssl_key_location=s.client.key_file
    ),
    "mutual tls, inline with a locked key": lambda s: without(
        s.tls(
            "MUTUAL",
            ssl_ca_pem=s.ca.pem.read_text(),
            ssl_certificate_pem=s.client.pem.read_text(),
            ssl_key_pem=s.client.key_text(PASSWORD),
            ssl_key_password=PASSWORD,
        ),
        "ssl_ca_location",
    ),
    "plain without tls": lambda s: without(
        s.sasl(listener="SASL", security_protocol="SASL_PLAINTEXT"), "ssl_ca_location"
    ),
    "plain": lambda s: s.sasl("PLAIN"),
    "scram 256": lambda s: s.sasl("SCRAM-SHA-256"),
    "scram 512": lambda s: s.sasl("SCRAM-SHA-512"),
    "oauth": lambda s: s.sasl("OAUTHBEARER"),
    "msk": lambda s: s.sasl(
        "AWS_MSK_IAM",
        listener="MSK",
        region="eu-west-1",
        aws_access_key_id="AKID",
        aws_secret_access_key=PASSWORD,
    ),
}


@pytest.mark.parametrize("way", WAYS_IN)
def test_each_way_in_reads_and_writes(secure, home, way):
    client = connected(WAYS_IN[way](secure))
    topic = secure.cluster.create()
    client.write(pd.DataFrame({"id": [7]}), topic)
    assert ids(client, topic) == [7]
    check = sm.profiles.test("p", topic=topic)
    assert check, check
    shown = repr(check) + repr(client) + sm.profiles.export("p")
    assert MARKER not in shown
    assert "PRIVATE KEY" not in shown
    assert not any(MARKER.encode() in file.read_bytes() for file in home.iterdir())


def test_each_way_in_works_with_a_servers_profile(secure, notebook_server, home, tmp_path):
    store = tmp_path / "client.p12"
    ways = WAYS_IN | {
        "key store": lambda s: s.tls(
            "MUTUAL", ssl_keystore_location=store, ssl_keystore_password=PASSWORD
        )
    }
    for way, fields in ways.items():
        store.write_bytes(secure.client.pkcs12(PASSWORD))
        notebook_server.offer("p", fields(secure))
        client = sm.stream("p")
        store.unlink()
        assert ids(client) == [1, 2], way
    assert not home.exists()


def plaintext(address):
    return {"bootstrap_servers": address}


FAILURES = {
    "wrong password": (
        lambda s: s.sasl(sasl_password=WRONG),
        (sm.AuthenticationError, "sign-in", "Check the user name, the password"),
    ),
    "wrong scram password": (
        lambda s: s.sasl("SCRAM-SHA-512", sasl_password=WRONG, debug="all"),
        (sm.AuthenticationError, "sign-in", "Check the user name, the password"),
    ),
    "wrong mechanism": (
        lambda s: s.sasl("SCRAM-SHA-256", listener="MSK"),
        (sm.AuthenticationError, "sign-in", "supported mechanisms: OAUTHBEARER"),
    ),
    "wrong oauth secret": (
        lambda s: s.sasl("OAUTHBEARER", oauth_client_secret=WRONG),
        (sm.AuthenticationError, "sign-in", "token server gave no token"),
    ),
    "untrusted token server": (
        lambda s: without(s.sasl("OAUTHBEARER"), "oauth_ca_location"),
        (sm.AuthenticationError, "sign-in", "oauth_ca_location"),
    ),
    "no aws credentials": (
        lambda s: s.sasl("AWS_MSK_IAM", listener="MSK", region="eu-west-1"),
        (sm.AuthenticationError, "sign-in", "Set aws_access_key_id"),
    ),
    "sign-in where none is taken": (
        lambda s: s.sasl(listener="TLS"),
        (sm.AuthenticationError, "sign-in", "takes no sign-in"),
    ),
    "no sign-in where one is needed": (
        lambda s: s.tls("SECURE"),
        (sm.AuthenticationError, "sign-in", "SASL_SSL"),
    ),
    "no sign-in where one is needed, without tls": (
        lambda s: plaintext(s.address("SASL")),
        (sm.AuthenticationError, "sign-in", "SASL_PLAINTEXT"),
    ),
    "another authority": (
        lambda s: s.tls(ssl_ca_location=s.other_ca.pem),
        (sm.TlsError, "TLS", "not trusted. Set ssl_ca_location"),
    ),
    "only the system's authorities": (
        lambda s: without(s.tls(), "ssl_ca_location"),
        (sm.TlsError, "TLS", "not trusted. Set ssl_ca_location"),
    ),
    "wrong host name": (lambda s: s.tls("MISNAMED"), (sm.TlsError, "TLS", "another host name")),
    "expired": (lambda s: s.tls("EXPIRED"), (sm.TlsError, "TLS", "renewed")),
    "no client certificate": (
        lambda s: s.tls("MUTUAL"),
        (sm.TlsError, "TLS", "wants a client certificate"),
    ),
    "untrusted client certificate": (
        lambda s: s.tls("MUTUAL", ssl_keystore_location=s.other_ca.both),
        (sm.TlsError, "TLS", "wants a client certificate"),
    ),
    "tls to a plain port": (lambda s: s.tls("PLAINTEXT"), (sm.TlsError, "TLS", "not speak TLS")),
    "plain to a tls port": (
        lambda s: plaintext(s.address("TLS")),
        (sm.TlsError, "TLS", "security_protocol to SSL"),
    ),
    "unknown host": (
        lambda _: plaintext(NO_SUCH_HOST),
        (sm.BrokerUnreachableError, "name lookup", "Check the host name"),
    ),
    "nothing listening": (
        lambda s: plaintext(s.dead_address),
        (sm.BrokerUnreachableError, "connection", "broker is running"),
    ),
    "advertised elsewhere": (
        lambda s: plaintext(s.address("ASTRAY")),
        (sm.BrokerUnreachableError, "advertised addresses", "advertised.listeners"),
    ),
    "no rights": (
        lambda s: s.sasl(user="nobody"),
        (sm.AuthorizationError, "authorisation", "administrator"),
    ),
    "wrong key password": (
        lambda s: s.tls(
            ssl_certificate_location=s.client.pem,
            ssl_key_pem=s.client.key_text(PASSWORD),
            ssl_key_password=WRONG,
        ),
        (sm.ConfigError, "settings", "Check ssl_key_password"),
    ),
    "a key for a certificate": (
        lambda s: s.tls(ssl_ca_location=s.client.key_file),
        (sm.ConfigError, "settings", "no certificate"),
    ),
    "another certificate's key": (
        lambda s: s.tls(ssl_certificate_location=s.client.pem, ssl_key_location=s.ca.key_file),
        (sm.ConfigError, "settings", "key"),
    ),
}


@pytest.mark.parametrize("case", FAILURES)
def test_each_failure_has_its_class_step_and_remedy(secure, capfd, case):
    fields, (kind, step, remedy) = FAILURES[case]
    client = connected(fields(secure))
    with ThreadPoolExecutor() as pool:
        tested = pool.submit(sm.profiles.test, "p")
        with pytest.raises(sm.StreammillError, match=remedy) as raised:
            client.read("orders")
    check = tested.result()
    assert type(raised.value) is kind
    assert (check.ok, check.failed_step, type(check.error)) == (False, step, kind)
    assert re.search(remedy, str(check.error))
    assert MARKER not in f"{raised.value!r} {check!r} {check.error!r}"
    assert capfd.readouterr() == ("", "")


def test_the_command_lists_the_steps_and_fails_with_the_remedy(secure):
    connected(secure.sasl(sasl_password=WRONG))
    failed = streammill("profile", "test", "p", expect=1)
    assert re.search(r"TLS +ok\nsign-in +failed\nadvertised addresses +not tried", failed.out)
    assert "error: the sign-in step failed" in failed.err
    streammill("secret", "set", "p.sasl_password", stdin=PASSWORD.encode() + b"\n")
    assert "1 broker answered" in streammill("profile", "test", "p").out


def test_a_client_picks_up_a_corrected_password(secure, monkeypatch):
    client = connected(secure.sasl(sasl_password=sm.Secret(env="KAFKA_PW")))
    with pytest.raises(sm.ConfigError, match="KAFKA_PW is not set"):
        client.topics()
    monkeypatch.setenv("KAFKA_PW", WRONG)
    with pytest.raises(sm.AuthenticationError):
        client.topics()
    monkeypatch.setenv("KAFKA_PW", PASSWORD)
    assert ids(client) == [1, 2]


def test_a_read_only_user_reads_with_no_group_rights_and_is_refused_the_rest(secure):
    client = connected(secure.sasl(user="reader", bootstrap_topics=["not-mine"]))
    assert client.topics() == ["orders"]
    assert ids(client) == [1, 2]
    assert client.describe("orders")["partition_count"] == 1
    with pytest.raises(sm.AuthorizationError, match="read topic 'salaries'"):
        client.read("salaries")
    with pytest.raises(sm.AuthorizationError):
        client.write(pd.DataFrame({"id": [9]}), "orders")
    with pytest.raises(sm.AuthorizationError, match="group"):
        client.read("orders", group_id="not-mine")
    check = sm.profiles.test("p", topic="orders")
    assert check.ok
    assert check.steps[-1][:2] == ("bootstrap topic", "warning")
    assert sm.profiles.test("p", topic="salaries").failed_step == "authorisation"


def test_the_system_authorities_are_found_when_used(secure, monkeypatch):
    client = connected(without(secure.sasl("OAUTHBEARER"), "ssl_ca_location", "oauth_ca_location"))
    monkeypatch.setenv("SSL_CERT_FILE", str(secure.ca.pem))
    assert ids(client) == [1, 2]


def test_the_host_name_check_can_be_turned_off_but_not_in_silence(secure):
    with pytest.warns(sm.StreammillWarning, match="host name will not be checked"):
        client = connected(secure.tls("MISNAMED") | {"ssl.endpoint.identification.algorithm": ""})
    assert ids(client) == [1, 2]


@pytest.mark.parametrize("form", ["der", "utf-16", "crlf"])
def test_an_authority_is_read_as_windows_saves_it(secure, tmp_path, form):
    text = secure.ca.pem.read_text().replace("\n", "\r\n")
    forms = {"utf-16": text.encode("utf-16"), "crlf": text.encode("utf-8-sig")}
    (tmp_path / "ca.cer").write_bytes(
        forms.get(form) or secure.ca.certificate.public_bytes(Encoding.DER)
    )
    assert ids(connected(secure.tls(ssl_ca_location=tmp_path / "ca.cer"))) == [1, 2]


def test_a_chain_and_its_key_are_read_in_other_packings(secure, tmp_path):
    def escaped(text):
        return text.replace("\n", "\\n").encode()

    def bare(text):
        return re.sub("-----.*-----", "", text).encode()

    ca, key = secure.ca, secure.client
    der_key = key.key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption())
    files = {"ssl_ca_location": tmp_path / "ca", "ssl_key_location": tmp_path / "key"}
    for authority, own_key in [
        (pkcs7.serialize_certificates([key.certificate, ca.certificate], Encoding.DER), der_key),
        (pkcs7.serialize_certificates([ca.certificate], Encoding.PEM), bare(key.key_text())),
        (base64.b64encode(ca.pem.read_bytes()), base64.encodebytes(key.key_file.read_bytes())),
        (escaped(ca.pem.read_text()), escaped(key.key_text())),
    ]:
        files["ssl_ca_location"].write_bytes(authority)
        files["ssl_key_location"].write_bytes(own_key)
        fields = secure.tls("MUTUAL", ssl_certificate_location=key.pem, **files)
        assert ids(connected(fields)) == [1, 2]


def test_a_line_end_in_a_variable_is_no_part_of_the_password(secure, monkeypatch):
    monkeypatch.setenv("KAFKA_PW", f"{PASSWORD}\r")
    assert ids(connected(secure.sasl(sasl_password="env:KAFKA_PW"))) == [1, 2]


def java_profile(folder, secure, listener, text, expect=0):
    file = folder / "client.properties"
    file.write_text(f"bootstrap.servers={secure.address(listener)}\n{text}")
    return streammill("profile", "add", "p", "--file", file, "--replace", expect=expect)


def test_java_properties_with_pem_inline(secure, tmp_path):
    def folded(pem):
        return " \\\n  ".join(pem.splitlines())

    added = java_profile(
        tmp_path,
        secure,
        "MUTUAL",
        f"security.protocol=SSL\nssl.truststore.type=PEM\nssl.keystore.type=PEM\n"
        f"ssl.truststore.certificates={folded(secure.ca.pem.read_text())}\n"
        f"ssl.keystore.certificate.chain={folded(secure.client.pem.read_text())}\n"
        f"ssl.keystore.key={folded(secure.client.key_text(PASSWORD))}\n"
        f"ssl.key.password={PASSWORD}\n",
    )
    assert "ssl_key_pem was moved" in added.err
    assert ids(sm.stream("p")) == [1, 2]


def test_a_jks_store_gets_the_command_that_makes_it_usable(secure, tmp_path):
    folder = tmp_path / "it's here"
    folder.mkdir()
    store = ["-keystore", folder / "trust.jks", "-storetype", "JKS", "-storepass", "changeit"]
    subprocess.run(
        ["keytool", "-importcert", "-noprompt", "-file", secure.ca.pem, *store], check=True
    )
    (folder / "own.p12").write_bytes(secure.client.pkcs12(PASSWORD))
    text = (
        "security.protocol=SSL\nssl.truststore.location=trust.jks\nssl.truststore.password=changeit\n"
        f"ssl.keystore.location=own.p12\nssl.keystore.password={PASSWORD}\n"
    )
    refusal = java_profile(folder, secure, "MUTUAL", text, expect=1).err
    command = shlex.split(refusal[refusal.index("keytool") :])
    subprocess.run(
        [*command, "-srcstorepass", "changeit", "-deststorepass", "changeit"], check=True
    )

    java_profile(folder, secure, "MUTUAL", text.replace(".jks", ".p12"))
    assert ids(sm.stream("p")) == [1, 2]
    sm.secrets.set("p.ssl_keystore_password", WRONG)
    with pytest.raises(sm.ConfigError, match="Check ssl_keystore_password"):
        sm.stream("p").topics()


def signed_url(token):
    url = urlsplit(base64.urlsafe_b64decode(token + "==").decode())
    return f"{url.scheme}://{url.netloc}{url.path}", dict(parse_qsl(url.query))


@pytest.mark.parametrize("source", ["profile", "environment", "aws profile"])
def test_an_msk_token_equals_that_of_the_aws_signer(secure, monkeypatch, tmp_path, source):
    keys = {"aws_access_key_id": f"AKID{len(source)}", "aws_secret_access_key": "se/cr+et"}
    if source != "profile":
        keys["aws_session_token"] = "to/k+en=="
    environment = {name.upper(): value for name, value in keys.items()}
    lines = "".join(f"{name} = {value}\n" for name, value in keys.items())
    (tmp_path / "aws-credentials").write_text(f"[work]\n{lines}")
    given = {"profile": keys, "environment": {}, "aws profile": {"aws_profile": "work"}}[source]
    connected(secure.sasl("AWS_MSK_IAM", listener="MSK", region="ap-south-1", **given))
    earlier = set(secure.msk_tokens.glob("*.txt"))

    decoy = dict.fromkeys(environment, "decoy")
    read = streammill("read", "p", "orders", env=os.environ | (decoy if given else environment))
    assert {json.loads(line)["id"] for line in read.out.splitlines()} == {1, 2}

    token = (set(secure.msk_tokens.glob("*.txt")) - earlier).pop().read_text()
    address, ours = signed_url(token)
    moment = dt.datetime.fromisoformat(ours["X-Amz-Date"])
    monkeypatch.setattr("botocore.auth.get_current_datetime", lambda: moment)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    their_address, theirs = signed_url(MSKAuthTokenProvider.generate_auth_token("ap-south-1")[0])
    assert "=" not in token
    assert (address, ours) == (
        their_address,
        theirs | {"User-Agent": f"streammill/{sm.__version__}"},
    )
