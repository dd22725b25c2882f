"""The REST client against Iceberg's fixture, with a gateway for what that lacks."""

import ipaddress
import json
import signal
import ssl
import subprocess
import threading
from urllib.parse import parse_qs, urlsplit

import pyarrow as pa
import pytest
from cryptography import x509

import streammill as sm
from streammill.errors import CommitUnknownError, StorageError, UnsupportedTableError
from support.kinds import by_id
from support.lake import ids, ids_in, rows
from support.network import python_command
from support.remote_lake import Reply
from support.secure import MARKER, PASSWORD, Certificate


@pytest.fixture
def name(namespace):
    return f"{namespace}.orders"


@pytest.fixture
def gate(start_gateway, rest_lake, rest_uri):
    """The gateway that this test's home uses. `rest_lake` goes around it."""
    server = start_gateway(rest_uri)
    sm.catalog.set({"uri": server.url})
    return server


def failure(status, message="no"):
    return Reply(status, {"error": {"message": message, "type": "Exception", "code": status}})


def is_commit(request):
    return request.method == "POST" and b'"add-snapshot"' in request.body


def on_next_commit(gate, action):
    def handle(request):
        if not is_commit(request):
            return gate.forward(request)
        gate.handle = gate.forward
        return action(request)

    gate.handle = handle


def demand_token(gate, valid, otherwise=None):
    def handle(request):
        given = request.headers.get("authorization", "")
        if given.removeprefix("Bearer ") in valid:
            return gate.forward(request)
        return otherwise(request) if "/tokens" in request.path else failure(401, f"bad {given}")

    gate.handle = handle


def test_a_token_signs_in_and_is_read_again_when_refused(gate, name):
    valid = {PASSWORD}
    demand_token(gate, valid)
    sm.secrets.set("CATALOG", PASSWORD)
    sm.catalog.set({"uri": gate.url, "token": "sm:CATALOG"})
    sm.write_table(rows(1), name)
    table = sm.table(name)

    valid.clear()
    valid.add("rotated")
    with pytest.raises(sm.AuthenticationError, match=r"bad Bearer \*\*\*.*catalog set") as refused:
        table.versions()
    assert MARKER not in str(refused.value)
    sm.secrets.set("CATALOG", "rotated")
    assert len(table.versions()) == 1


@pytest.fixture
def oauth(gate):
    """Makes the gateway an OAuth2 server too. Gives the set of its valid tokens."""
    valid = set()
    gate.token_life = 3600

    def grant(request):
        form = {key: value for key, (value,) in parse_qs(request.body.decode()).items()}
        wanted = {"grant_type": "client_credentials", "client_id": "app", "scope": "all tables"}
        if form != wanted | {"client_secret": f"{PASSWORD}&:"}:
            said = f"{request.body.decode()} {form['client_secret']}"
            return Reply(401, {"error": "invalid_client", "error_description": said})
        valid.add(token := f"{MARKER}-{len(gate.requests)}")
        return Reply(200, {"access_token": token, "expires_in": gate.token_life})

    demand_token(gate, valid, grant)
    sm.catalog.set({"uri": gate.url, "credential": f"app:{PASSWORD}&:", "scope": "all tables"})
    return valid


def test_oauth2_keeps_its_token_until_it_is_refused(oauth, name):
    sm.write_table(rows(1), name)
    assert len(oauth) == 1
    table = sm.table(name)
    oauth.clear()
    assert len(table.read()) == len(table.read()) == 1
    assert len(oauth) == 1


def test_oauth2_renews_a_token_that_is_due(gate, oauth, name):
    sm.write_table(rows(1), name)
    gate.token_life = 0
    table = sm.table(name)
    earlier = set(oauth)
    table.versions()
    assert gate.requests[-1].headers["authorization"].removeprefix("Bearer ") in oauth - earlier


@pytest.mark.usefixtures("oauth")
def test_a_wrong_credential_is_named_and_not_shown(gate):
    sm.catalog.set({"uri": gate.url, "credential": f"app:wrong/{MARKER}"})
    check = sm.catalog.test()
    assert check.failed_step == "catalog"
    assert isinstance(check.error, sm.AuthenticationError)
    assert "invalid_client" in str(check.error)
    assert MARKER not in f"{check} {check.error}"


def test_the_prefix_headers_and_pages_are_followed(gate, name, namespace):
    def handle(request):
        url = urlsplit(request.path)
        if request.headers.get("x-tenant") != "blue":
            return failure(403)
        if request.path == "/v1/config?warehouse=east%20one":
            return Reply(200, {"defaults": {"prefix": "no"}, "overrides": {"prefix": "ws/a%7Cb"}})
        if not request.path.startswith("/v1/ws/a%7Cb/"):
            return failure(400)
        request.path = request.path.replace("/ws/a%7Cb", "")
        if url.path.endswith(f"{namespace}/tables") and request.method == "GET":
            request.path += "&pageSize=1"
        return gate.forward(request)

    gate.handle = handle
    sm.catalog.set({"uri": f"{gate.url}/", "warehouse": "east one", "header.X-Tenant": "blue"})
    names = [f"{name}{number}" for number in range(3)]
    for each in names:
        sm.write_table(rows(1), each)
    assert [each for each in sm.tables() if each.startswith(namespace)] == names
    assert sum(request.path.endswith("pageSize=1") for request in gate.requests) >= 3


def test_tls_needs_the_authority_and_may_need_a_certificate(start_gateway, rest_uri, tmp_path):
    authority = Certificate(tmp_path, "ca", authority=True)
    loopback = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(Certificate(tmp_path, "server", authority, host=loopback).both)
    context.load_verify_locations(authority.pem)
    context.verify_mode = ssl.CERT_REQUIRED
    uri = start_gateway(rest_uri, context).url
    sm.catalog.set({"uri": uri})
    with pytest.raises(sm.TlsError, match=r"ssl\.cabundle"):
        sm.tables()

    own = Certificate(tmp_path, "client", authority)
    client = {"cert": own.pem, "key": own.key_file}
    sm.catalog.set({"uri": uri, "ssl": {"cabundle": authority.pem, "client": client}})
    assert sm.catalog.test().error is None


@pytest.mark.parametrize("answer", [None, Reply(504), Reply(200, b"<html>"), failure(500)])
def test_a_commit_whose_reply_is_lost_lands_once(gate, rest_lake, name, answer):
    sm.write_table(rows(1), name)
    on_next_commit(gate, lambda request: gate.forward(request) and answer)
    sm.write_table(rows(2), name)
    assert ids_in(rest_lake, name) == [1, 2]
    assert sum(map(is_commit, gate.requests)) == 2


def test_a_lost_reply_is_resolved_under_a_rivals_commit(gate, rest_lake, name):
    def commit_before_a_rival(request):
        gate.forward(request)
        add_a_row(rest_lake, name)

    sm.write_table(rows(1), name)
    on_next_commit(gate, commit_before_a_rival)
    assert sm.write_table(rows(2), name)["version"] == 2
    on_next_commit(gate, lambda _: add_a_row(rest_lake, name))
    assert sm.write_table(rows(3), name)["version"] == 5
    assert ids_in(rest_lake, name) == [1, 2, 3, 9, 9]


@pytest.mark.parametrize("is_repeated", [False, True])
def test_a_commit_keeps_its_files_if_the_catalog_then_goes_away(gate, rest_lake, name, is_repeated):
    def commit_and_go(request):
        gate.forward(request)
        gate.handle = lambda _: Reply(404, b"no backend")
        return gate.forward(request) if is_repeated else None

    sm.write_table(rows(1), name)
    on_next_commit(gate, commit_and_go)
    with pytest.raises(CommitUnknownError) as doubt:
        sm.write_table(rows(2), name)
    assert str(rest_lake.load_table(name).current_snapshot().snapshot_id) in str(doubt.value)
    assert ids_in(rest_lake, name) == [1, 2]


def test_a_table_whose_creation_got_no_reply_is_used(gate, rest_lake, name):
    def handle(request):
        reply = gate.forward(request)
        return None if b"stage-create" in request.body and reply.status == 200 else reply

    gate.handle = handle
    sm.write_table(rows(1), name)
    assert ids_in(rest_lake, name) == [1]


@pytest.mark.parametrize("status", [409, 400], ids=["since 1.11", "before 1.11"])
def test_a_commit_to_another_branch_only_delays_ours(gate, rest_lake, name, status):
    def overtake(request):
        table.append(rows(9), branch="audit")
        assert gate.forward(request).status == 409
        return failure(status)

    sm.write_table(rows(1), name)
    table = rest_lake.load_table(name)
    table.manage_snapshots().create_branch(table.current_snapshot().snapshot_id, "audit").commit()
    on_next_commit(gate, overtake)
    sm.write_table(rows(2), name)
    assert ids_in(rest_lake, name) == [1, 2]


def test_a_commit_that_the_catalog_finds_invalid_is_not_repeated(gate, name):
    sm.write_table(rows(1), name)
    on_next_commit(gate, lambda _: failure(400, "not allowed here"))
    with pytest.raises(UnsupportedTableError, match="not allowed here"):
        sm.write_table(rows(2), name)
    assert ids(name) == [1]


def test_a_schema_that_the_catalog_had_or_numbers_otherwise_is_followed(gate, rest_lake, name):
    def rename_and_back(request):
        for old, new in (("id", "other"), ("other", "id")):
            rest_lake.load_table(name).update_schema().rename_column(old, new).commit()
        return gate.forward(request)

    sm.write_table(rows(1), name)
    sm.write_table(pa.table({"id": [2], "gone": [1]}), name)
    assert sm.write_table(rows(3), name, "overwrite")["version"] == 3
    on_next_commit(gate, rename_and_back)
    sm.write_table(pa.table({"id": [4], "note": ["x"]}), name)
    sm.write_table(pa.table({"id": [5], "more": [True]}), name)

    table = sm.table(name)
    assert [list(table.read(version=number)) for number in (3, 4, 5)] == [
        ["id"],
        ["id", "note"],
        ["id", "note", "more"],
    ]
    assert by_id(table.read(frame="arrow")) == by_id(rest_lake.load_table(name).scan().to_arrow())


def test_a_commit_that_arrives_late_finds_its_files(gate, rest_lake, name):
    sm.write_table(rows(1), name)
    held = []
    gate.handle = lambda sent: held.append(sent) if is_commit(sent) else gate.forward(sent)
    with pytest.raises(CommitUnknownError):
        sm.write_table(rows(2), name)
    assert gate.forward(held[0]).status == 200
    assert {gate.forward(request).status for request in held} == {409}
    assert ids_in(rest_lake, name) == [1, 2]


def test_ctrl_c_during_a_commit_removes_none_of_its_files(gate, rest_lake, name):
    sm.write_table(rows(1), name)
    ended = threading.Event()

    def interrupt(request):
        gate.forward(request)
        writer.send_signal(signal.SIGINT)
        ended.wait()

    on_next_commit(gate, interrupt)
    source = "import pyarrow as pa; sm.write_table(pa.table({'id': [2]}), sys.argv[1])"
    writer = subprocess.Popen(python_command(source, name), stderr=subprocess.PIPE)
    _, said = writer.communicate()
    ended.set()
    assert b"KeyboardInterrupt" in said
    assert ids_in(rest_lake, name) == [1, 2]


def add_a_row(catalog, name):
    catalog.load_table(name).append(rows(9))


def add_a_column(catalog, name):
    with catalog.load_table(name).update_schema() as schema:
        schema.union_by_name(pa.schema({"theirs": pa.string()}))


def make_it_again(catalog, name):
    catalog.drop_table(name)
    catalog.create_table(name, rows(1).schema)


@pytest.mark.parametrize("rival", [add_a_row, add_a_column, make_it_again])
def test_a_commit_is_fenced_by_head_schema_and_identity(gate, rest_lake, namespace, name, rival):
    rest_lake.create_namespace(namespace)
    rest_lake.create_table(name, rows(1).schema)
    statuses = []

    def come_second(request):
        rival(rest_lake, name)
        reply = gate.forward(request)
        statuses.append(reply.status)
        return reply

    on_next_commit(gate, come_second)
    if rival is make_it_again:
        with pytest.raises(sm.errors.TableNotFoundError):
            sm.write_table(rows(1), name)
    else:
        sm.write_table(rows(1), name)
    assert statuses == [409]
    expected = {add_a_row: [1, 9], add_a_column: [1], make_it_again: []}
    assert ids_in(rest_lake, name) == expected[rival]


def test_a_commit_keeps_the_retention_of_main(rest_lake, name):
    sm.write_table(rows(1), name)
    table = rest_lake.load_table(name)
    head = table.current_snapshot().snapshot_id
    table.manage_snapshots().create_branch(head, "main", min_snapshots_to_keep=7).commit()
    sm.write_table(rows(2), name)
    assert table.refresh().refs()["main"].min_snapshots_to_keep == 7


def test_a_rewind_names_a_schema_that_the_catalog_has(rest_lake, name):
    sm.write_table(rows(1), name)
    sm.write_table(pa.table({"id": [2], "note": ["x"]}), name)
    table = sm.table(name)
    table.rewind(table.versions()[0]["version"])
    theirs = rest_lake.load_table(name)
    assert theirs.schema().column_names == ["id"]
    assert theirs.current_snapshot().schema_id == theirs.schema().schema_id
    assert ids_in(rest_lake, name) == [1]


def test_an_unchanged_table_is_not_sent_again(gate, name):
    sm.write_table(rows(1), name)
    table = sm.table(name)
    replies = []
    gate.handle = lambda request: replies.append(gate.forward(request)) or replies[-1]
    assert len(table.read()) == 1
    assert {reply.status for reply in replies} == {304}


def test_a_brief_outage_is_waited_for(gate, name):
    faults = [Reply(503), None, Reply(429)]
    gate.handle = lambda request: faults.pop() if faults else gate.forward(request)
    sm.write_table(rows(1), name)
    assert ids(name) == [1]


def test_a_proxys_404_does_not_mean_that_the_table_is_gone(gate, name):
    sm.write_table(rows(1), name)
    table = sm.table(name)
    gate.handle = lambda _: Reply(404, b"no backend")
    with pytest.raises(StorageError, match="HTTP status 404"):
        table.read()


def test_a_catalog_that_is_down_is_named(refusing_address):
    sm.catalog.set({"uri": f"http://{refusing_address}", "token": PASSWORD})
    with pytest.raises((StorageError, TimeoutError), match=f"the catalog.*{refusing_address}"):
        sm.tables(timeout=0.3)


def test_a_wrong_path_is_a_config_error(rest_uri):
    sm.catalog.set({"uri": f"{rest_uri}/v1"})
    with pytest.raises(sm.ConfigError, match="without /v1"):
        sm.tables()


@pytest.mark.parametrize("member", ["config", "storage-credentials"])
def test_vended_keys_are_used_and_renewed(
    start_gateway, rest_s3_uri, s3_settings, bucket, name, member
):
    good = {key: value for key, value in s3_settings.items() if "key" in key}
    stale = good | {"s3.secret-access-key": MARKER}
    vended = []

    def vend(request):
        reply = gate.forward(request)
        if b'"metadata"' not in reply.body or is_commit(request):
            return reply
        keys = vended.pop() if vended else good
        extra = {"config": keys}
        if member != "config":
            credentials = [("s3", stale), (f"s3://{bucket}/", keys), ("s3://other/longer", stale)]
            extra = {"config": stale, member: [{"prefix": p, "config": c} for p, c in credentials]}
        return Reply(200, json.loads(reply.body) | extra)

    gate = start_gateway(rest_s3_uri)
    gate.handle = vend
    own = {"s3.endpoint": s3_settings["s3.endpoint"], "s3.access-key-id": "none"}
    sm.catalog.set({"uri": gate.url, "s3.secret-access-key": "none"} | own)
    sm.write_table(rows(1), name)
    vended += [stale, stale]
    table = sm.table(name)
    assert len(table.read()) == 1
    assert not vended
    assert gate.requests[-1].headers["x-iceberg-access-delegation"] == "vended-credentials"


def test_new_files_are_encrypted_as_the_catalog_asks(start_gateway, rest_s3_uri, s3_settings, name):
    asked = {"s3.sse.type": "kms", "s3.sse.key": "alias/lake"}
    header = "x-amz-server-side-encryption"

    def ask(request):
        reply = gate.forward(request)
        if b'"metadata"' not in reply.body or is_commit(request):
            return reply
        return Reply(200, json.loads(reply.body) | {"config": asked})

    gate, store = start_gateway(rest_s3_uri), start_gateway(s3_settings["s3.endpoint"])
    gate.handle = ask
    # The real store has no key service.
    store.handle = lambda _: Reply(200)
    sm.catalog.set(s3_settings | {"uri": gate.url, "s3.endpoint": store.url})
    sm.write_table(rows(1), name)
    sent = {
        (each.method, each.headers.get(header), each.headers.get(f"{header}-aws-kms-key-id"))
        for each in store.requests
    }
    assert sent == {("PUT", "aws:kms", "alias/lake")}
    assert f"{header};" in store.requests[0].headers["authorization"]

    asked["s3.sse.type"] = "custom"
    with pytest.raises(UnsupportedTableError, match=r"s3\.sse\.type 'custom'"):
        sm.write_table(rows(1), f"{name}2")
