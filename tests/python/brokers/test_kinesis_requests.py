"""Kinesis's puts, listing, signing and failures, as a scripted go-between sees and causes them."""

import itertools
import json
import os
import signal
import subprocess
import threading

import pyarrow as pa
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

import streammill as sm
from support.kinesis_peer import KEYS, aws_error
from support.network import python_command, run_python
from support.peer import connect
from support.topics import wait_until

THROTTLED = "ProvisionedThroughputExceededException"


@pytest.fixture
def peer(kinesis_peer):
    return kinesis_peer


@pytest.fixture
def client(peer, go_between):
    return connect(peer, endpoint_url=go_between.endpoint)


def test_only_the_refused_records_of_a_put_are_sent_again(peer, client, go_between):
    topic = peer.create(2)
    turns = itertools.count()

    def refuse_every_third(request, pass_on):
        taken = [next(turns) % 3 != 0 for _ in request["Records"]]
        records = list(itertools.compress(request["Records"], taken))
        results = iter(pass_on(request | {"Records": records})[1]["Records"] if records else [])
        return 200, {"Records": [next(results) if ok else {"ErrorCode": THROTTLED} for ok in taken]}

    go_between.script["PutRecords"] = refuse_every_third
    rows = [{"n": n, "user": str(n % 50)} for n in range(600)]

    client.write(pa.Table.from_pylist(rows), topic, key="user")

    arrived = [json.loads(each.value) for each in peer.received(topic)]
    assert sorted(arrived, key=lambda row: row["user"]) == sorted(rows, key=lambda row: row["user"])


def test_a_put_that_fails_says_what_became_of_each_row(peer, client, go_between):
    refused, unanswered = peer.create(), peer.create()
    frame = pa.table({"n": range(1200)})

    def refuse_the_last(request, pass_on):
        results = pass_on(request | {"Records": request["Records"][:-1]})[1]["Records"]
        return 200, {"Records": [*results, {"ErrorCode": "KMSDisabledException"}]}

    def hang_up_on_the_second(request, pass_on):
        answer = pass_on(request)
        return answer if go_between.count("PutRecords") == 2 else None

    go_between.script["PutRecords"] = refuse_the_last
    with pytest.raises(sm.IncompleteWriteError, match="KMSDisabled") as raised:
        client.write(frame, refused)
    assert (raised.value.not_written, raised.value.in_doubt) == ([range(499, 1200)], [])

    go_between.script["PutRecords"] = hang_up_on_the_second
    with pytest.raises(sm.IncompleteWriteError) as raised:
        client.write(frame, unanswered)
    assert raised.value.in_doubt == [range(500, 1000)]
    assert len(peer.received(unanswered)) == 1000, "nothing was sent twice"


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"k": ["a", ""]}, "row 1 has a key"),
        ({"k": ["é" * 256, "é" * 257]}, "row 1 has a key"),
        ({"k": ["a"], "v": ["x" * 2**20]}, "over this stream's limit of 1"),
    ],
)
def test_what_kinesis_cannot_take_is_refused_first(peer, client, go_between, columns, words):
    with pytest.raises(sm.StreammillError, match=words):
        client.write(pa.table(columns), peer.create(), key="k")

    assert go_between.count("PutRecords") == 0


def test_a_stream_that_chooses_shards_itself_has_optional_keys_and_no_order(
    peer, client, go_between
):
    def as_automatic(request, pass_on):
        status, reply = pass_on(request)
        reply["StreamDescriptionSummary"]["RecordDistributionStrategy"] = "AUTO"
        return status, reply

    def without_a_key(request, pass_on):
        status, reply = pass_on(request)
        for record in reply["Records"]:
            if record["PartitionKey"] != "kept":
                del record["PartitionKey"]
        return status, reply

    go_between.script |= {"DescribeStreamSummary": as_automatic, "GetRecords": without_a_key}
    topic = peer.create()

    client.write(pa.table({"n": [1]}), topic)
    with pytest.warns(sm.StreammillWarning, match="out of order.*USER_PARTITION_KEY"):
        client.write(pa.table({"n": [2], "k": ["kept"]}), topic, key="k")

    table = client.read(topic, offset="earliest", frame="arrow")
    assert (table["n"].to_pylist(), table["_sm_key"].to_pylist()) == ([1, 2], [None, "kept"])


def test_a_missing_right_to_the_streams_key_is_named(peer, client, go_between):
    go_between.script["GetRecords"] = lambda *_: aws_error("KMSAccessDeniedException")

    with pytest.raises(sm.AuthorizationError, match="kms:Decrypt"):
        client.read(peer.create())


def test_topics_are_listed_past_a_page(peer, client):
    made = {peer.create() for _ in range(101)}

    assert made <= set(client.topics())


def is_signed_by(request, endpoint, *keys):
    _, headers, body = request
    names = headers["Authorization"].partition("SignedHeaders=")[2].partition(",")[0].split(";")
    copy = AWSRequest("POST", endpoint, {name: headers[name] for name in names}, body)
    copy.context["timestamp"] = headers["X-Amz-Date"]
    signer = SigV4Auth(Credentials(*keys), "kinesis", "us-east-1")
    signature = signer.signature(signer.string_to_sign(copy, signer.canonical_request(copy)), copy)
    return f"={keys[0]}/" in headers["Authorization"] and headers["Authorization"].endswith(
        signature
    )


def test_requests_are_signed_by_the_profiles_keys_or_the_default_chain(
    client, go_between, monkeypatch, tmp_path
):
    def last_is_signed_by(*keys):
        return is_signed_by(go_between.requests[-1], go_between.endpoint, *keys)

    client.topics()
    assert last_is_signed_by(*KEYS.values())

    keyless = {"type": "kinesis", "region": "us-east-1", "endpoint_url": go_between.endpoint}
    sm.profiles.add("keyless", keyless)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in {each for each in os.environ if each.startswith("AWS_")}:
        if name != "AWS_EC2_METADATA_DISABLED":
            monkeypatch.delenv(name)
    done = subprocess.run(
        ["streammill", "profile", "test", "keyless"], capture_output=True, text=True, check=False
    )
    assert "the sign-in step failed: found no AWS credentials" in done.stderr

    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/credentials").write_text(
        "[default]\naws_access_key_id = FILE\naws_secret_access_key = from-file\n"
    )
    run_python("sm.stream('keyless').topics()")
    assert last_is_signed_by("FILE", "from-file")

    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "ENV")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "from-env")
    monkeypatch.setenv("AWS_SESSION_TOKEN", "a-token")
    run_python("sm.stream('keyless').topics()")
    assert last_is_signed_by("ENV", "from-env", "a-token")


@pytest.mark.parametrize(
    ("answer", "error", "words"),
    [
        (
            aws_error("InvalidSignatureException", "Bad: x-amz-security-token:MARKER-TOKEN"),
            sm.AuthenticationError,
            "sign-in step failed.*Check the AWS keys",
        ),
        (
            aws_error("AccessDeniedException", "No."),
            sm.AuthorizationError,
            "authorisation step failed.*kinesis:ListStreams",
        ),
        ((200, ["some", "page"]), sm.BrokerError, "does not answer as Kinesis does"),
    ],
)
def test_profile_test_names_the_step(peer, go_between, answer, error, words):
    connect(peer, endpoint_url=go_between.endpoint, aws_session_token="MARKER-TOKEN")
    go_between.script["ListStreams"] = lambda *_: answer

    with pytest.raises(error, match=words) as raised:
        raise sm.profiles.test("broker").error

    assert "MARKER" not in str(raised.value)


def test_profile_test_on_a_wrong_address(peer, refusing_address):
    connect(peer, endpoint_url=f"http://{refusing_address}")
    with pytest.raises(sm.BrokerUnreachableError, match=r"connection step failed.*endpoint_url"):
        raise sm.profiles.test("broker").error

    connect(peer, endpoint_url=peer.endpoint.replace("http:", "https:"))
    with pytest.raises(sm.TlsError, match="TLS step failed"):
        raise sm.profiles.test("broker").error


def test_ctrl_c_ends_a_read_that_waits(peer, client, go_between):
    topic, released = peer.create(4), threading.Event()
    go_between.script["GetRecords"] = lambda *_: released.wait() and None
    source = f"""
        try:
            sm.stream("broker").read("{topic}")
        except KeyboardInterrupt:
            sys.exit(7)
    """

    with subprocess.Popen(python_command(source)) as child:
        wait_until(lambda: go_between.count("GetRecords"), "it waits")
        child.send_signal(signal.SIGINT)
        assert child.wait(20) == 7  # Silence alone would end it after 30 s.
    released.set()


def test_the_endpoint_may_come_from_the_environment(peer, go_between, monkeypatch):
    topic = peer.create()
    monkeypatch.setenv("AWS_ENDPOINT_URL", go_between.endpoint)
    # Should the variable be ignored, the request still cannot leave this machine.
    monkeypatch.setenv("https_proxy", go_between.endpoint)
    monkeypatch.setenv("no_proxy", "")
    sm.profiles.add("bare", {k: v for k, v in peer.profile.items() if k != "endpoint_url"})
    assert topic in sm.stream("bare").topics()


def test_a_handshake_that_is_cut_is_tried_again(peer, silent_server):
    def hang_up_twice_then_speak_plainly():
        for turn in range(3):
            with silent_server.accept()[0] as near:
                if turn > 0:
                    near.recv(1 << 16)
                if turn == 2:
                    near.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    threading.Thread(target=hang_up_twice_then_speak_plainly, daemon=True).start()
    with pytest.raises(sm.TlsError, match="wrong version"):
        connect(peer, endpoint_url=f"https://127.0.0.1:{silent_server.getsockname()[1]}").topics()
