"""One real broker with a listener for each kind of security, and all that it needs."""

import base64
import datetime as dt
import ipaddress
import json
import socket
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, pkcs12

from servers.kafka import Kafka, class_path
from support.topics import Cluster, wait_until

# Every password begins so, and tests look for it in whatever the product shows or stores.
MARKER = "m4rk3r"
PASSWORD = f"{MARKER}-s3cret"
_SECURITY = "org.apache.kafka.common.security"


class Certificate:
    """A key and its certificate, saved as NAME.key and NAME.pem with the issuers after it."""

    def __init__(self, folder, name, issuer=None, *, authority=False, host=None, days=2):
        self.key = ec.generate_private_key(ec.SECP256R1())
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        now = dt.datetime.now(dt.UTC)
        builder = x509.CertificateBuilder(
            issuer_name=issuer.certificate.subject if issuer else subject,
            subject_name=subject,
            public_key=self.key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - dt.timedelta(days=3),
            not_valid_after=now + dt.timedelta(days=days),
        ).add_extension(x509.BasicConstraints(ca=authority, path_length=None), critical=True)
        if host:
            builder = builder.add_extension(x509.SubjectAlternativeName([host]), critical=False)
        self.certificate = builder.sign((issuer or self).key, hashes.SHA256())
        # A root is left out of the chains below it.
        self.chain = [self.certificate, *(issuer.chain if issuer and issuer.issuer else [])]
        self.issuer = issuer
        self.pem = folder / f"{name}.pem"
        self.pem.write_bytes(b"".join(each.public_bytes(Encoding.PEM) for each in self.chain))
        self.key_file = folder / f"{name}.key"
        self.key_file.write_text(self.key_text())
        self.both = folder / f"{name}-both.pem"
        self.both.write_text(self.key_text() + self.pem.read_text())

    def key_text(self, password=None):
        return self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, _lock(password)).decode()

    def pkcs12(self, password):
        return pkcs12.serialize_key_and_certificates(
            b"own", self.key, self.certificate, self.chain[1:], _lock(password)
        )


def _lock(password):
    if password is None:
        return serialization.NoEncryption()
    return serialization.BestAvailableEncryption(password.encode())


def _base64url(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class TokenServer(ThreadingHTTPServer):
    """Gives a signed token over HTTPS to any client whose secret is PASSWORD."""

    def __init__(self, certificate):
        super().__init__(("127.0.0.1", 0), _TokenRequest)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate.both)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"https://127.0.0.1:{self.server_port}/token"
        self._key = rsa.generate_private_key(65537, 2048)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_):
        """Clients that do not trust it hang up."""

    def key_set(self):
        modulus = _base64url(self._key.public_key().public_numbers().n.to_bytes(256))
        return json.dumps({"keys": [{"kty": "RSA", "kid": "1", "n": modulus, "e": "AQAB"}]})

    def token(self, subject):
        now = int(time.time())
        claims = {"sub": subject, "aud": "kafka", "iat": now, "exp": now + 3600}
        parts = [{"alg": "RS256", "kid": "1"}, claims]
        signed = ".".join(_base64url(json.dumps(part).encode()) for part in parts)
        signature = self._key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256())
        return f"{signed}.{_base64url(signature)}"


class _TokenRequest(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        client, secret = base64.b64decode(self.headers["Authorization"][6:]).decode().split(":")
        if secret == PASSWORD:
            status, answer = 200, {"access_token": self.server.token(client)}
        else:
            # Some servers do repeat what they were sent.
            status, answer = 401, {"error": "invalid_client", "error_description": secret}
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class SecureKafka:
    """Users: admin may do anything, reader may only read `topic`, and nobody has no rights."""

    def __init__(self, folder):
        self.folder = folder
        self.ca = Certificate(folder, "ca", authority=True)
        self.other_ca = Certificate(folder, "other-ca", authority=True)
        issuer = Certificate(folder, "issuer", self.ca, authority=True)
        self.client = Certificate(folder, "admin", issuer)
        loopback = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
        self._own = {
            "": Certificate(folder, "broker", self.ca, host=loopback),
            "misnamed": Certificate(folder, "misnamed", self.ca, host=x509.DNSName("b.invalid")),
            "expired": Certificate(folder, "expired", self.ca, host=loopback, days=-1),
        }
        self.tokens = TokenServer(self._own[""])
        self.msk_tokens = folder / "msk-tokens"
        self.broker = Kafka(
            folder,
            listeners=dict.fromkeys(["TLS", "MUTUAL", "MISNAMED", "EXPIRED"], "SSL")
            | dict.fromkeys(["SECURE", "MSK"], "SASL_SSL")
            | {"SASL": "SASL_PLAINTEXT", "ASTRAY": "PLAINTEXT"},
            format_arguments=[
                f"--add-scram=SCRAM-SHA-{bits}=[name=admin,password={PASSWORD}]"
                for bits in (256, 512)
            ],
        )
        self.address = self.broker.address

    def start(self, dead_address):
        """The listener ASTRAY advertises `dead_address` in place of its own."""
        self.dead_address = dead_address
        keys = self.folder / "keys.json"
        keys.write_text(self.tokens.key_set())
        source = Path(__file__).with_name("RecordingValidator.java")
        subprocess.run(
            ["javac", "-proc:none", "-cp", class_path(), "-d", self.folder, source], check=True
        )
        self.broker.plugins = [self.folder]
        self.broker.java_options = [
            f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={keys.as_uri()}"
        ]
        advertised = {name: self.address(name) for name in self.broker.listeners}
        advertised["ASTRAY"] = dead_address
        self.broker.properties = (
            self._tls_properties()
            | self._sasl_properties(keys)
            | {
                "advertised.listeners": ",".join(map("://".join, advertised.items())),
                "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
                "super.users": "User:ANONYMOUS;User:admin;User:CN=admin",
                "num.network.threads": 1,
            }
        )
        self.broker.start()
        self.cluster = Cluster(self.broker.bootstrap)
        self.topic = self.cluster.create([{"id": 1}, {"id": 2}], name="orders")
        self.others_topic = self.cluster.create([{"id": 3}], name="salaries")
        self._allow_reading(self.topic)

    def _tls_properties(self):
        stores = {
            f"listener.name.{name}.ssl.keystore.location" if name else "ssl.keystore.location": (
                certificate.both
            )
            for name, certificate in self._own.items()
        }
        return stores | {
            "ssl.keystore.type": "PEM",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.ca.pem,
            "listener.name.mutual.ssl.client.auth": "required",
        }

    def _sasl_properties(self, keys):
        users = " ".join(f'user_{name}="{PASSWORD}"' for name in ("admin", "reader", "nobody"))
        plain = f"{_SECURITY}.plain.PlainLoginModule required {users};"
        scram = f"{_SECURITY}.scram.ScramLoginModule required;"
        oauth = f"{_SECURITY}.oauthbearer.OAuthBearerLoginModule required"
        by_listener = {
            "sasl.sasl.enabled.mechanisms": "PLAIN",
            "sasl.plain.sasl.jaas.config": plain,
            "secure.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
            "secure.plain.sasl.jaas.config": plain,
            "secure.scram-sha-256.sasl.jaas.config": scram,
            "secure.scram-sha-512.sasl.jaas.config": scram,
            "secure.oauthbearer.sasl.jaas.config": f"{oauth};",
            "secure.oauthbearer.sasl.server.callback.handler.class": (
                f"{_SECURITY}.oauthbearer.OAuthBearerValidatorCallbackHandler"
            ),
            "msk.sasl.enabled.mechanisms": "OAUTHBEARER",
            "msk.oauthbearer.sasl.jaas.config": f'{oauth} record="{self.msk_tokens}" '
            'unsecuredLoginStringClaim_sub="broker";',
            "msk.oauthbearer.sasl.server.callback.handler.class": "RecordingValidator",
        }
        return {f"listener.name.{name}": value for name, value in by_listener.items()} | {
            "sasl.oauthbearer.jwks.endpoint.url": keys.as_uri(),
            "sasl.oauthbearer.expected.audience": "kafka",
        }

    def _allow_reading(self, topic):
        rule = AclBinding(
            ResourceType.TOPIC,
            topic,
            ResourcePatternType.LITERAL,
            "User:reader",
            "*",
            AclOperation.READ,
            AclPermissionType.ALLOW,
        )
        self.cluster.admin.create_acls([rule])[rule].result()
        sign_in = {"sasl.mechanism": "PLAIN", "sasl.username": "reader", "sasl.password": PASSWORD}
        reader = self.cluster.producer(
            **sign_in,
            **{"bootstrap.servers": self.address("SASL"), "security.protocol": "SASL_PLAINTEXT"},
            **{"enable.idempotence": False},
        )
        wait_until(lambda: topic in reader.list_topics(timeout=30).topics, "the rule is in force")

    def tls(self, listener="TLS", **fields):
        """A profile's fields."""
        return {
            "bootstrap_servers": self.address(listener),
            "security_protocol": "SSL",
            "ssl_ca_location": self.ca.pem,
        } | fields

    def sasl(self, mechanism="PLAIN", user="admin", listener="SECURE", **fields):
        usual = {"security_protocol": "SASL_SSL", "sasl_mechanism": mechanism}
        if mechanism == "OAUTHBEARER":
            usual |= {"oauth_token_url": self.tokens.url, "oauth_ca_location": self.ca.pem}
            usual |= {"oauth_client_id": user, "oauth_client_secret": PASSWORD}
        elif mechanism != "AWS_MSK_IAM":
            usual |= {"sasl_username": user, "sasl_password": PASSWORD}
        return self.tls(listener, **usual | fields)


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    kafka = SecureKafka(tmp_path_factory.mktemp("secure"))
    with socket.socket() as unanswered, kafka.tokens:
        unanswered.bind(("127.0.0.1", 0))
        try:
            kafka.start(f"127.0.0.1:{unanswered.getsockname()[1]}")
            yield kafka
        finally:
            kafka.broker.kill()
            kafka.tokens.shutdown()
