"""The S3 store against SeaweedFS, which checks signatures."""

import os
import time

import pyarrow as pa
import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

import streammill as sm
from streammill.errors import StorageError, UnsupportedTableError
from support.lake import ids, ids_in, rows
from support.remote_lake import Reply
from support.secure import MARKER, PASSWORD


def change(settings):
    sm.catalog.set(sm.catalog.show() | settings)


@pytest.fixture
def gate(start_gateway, s3_lake, s3_settings):
    server = start_gateway(s3_settings["s3.endpoint"])
    change({"s3.endpoint": server.url})
    return server


def keys_under(s3, bucket, prefix):
    found = s3.list_objects_v2(Bucket=bucket, Prefix=prefix).get("Contents", [])
    return [entry["Key"] for entry in found if not entry["Key"].endswith("/")]


@pytest.mark.usefixtures("s3_lake")
def test_odd_keys_under_s3a_are_signed_as_they_are_sent(s3, bucket, namespace):
    prefix = f"{namespace}/a b+c&d=%20/é"
    change({"warehouse": f"s3a://{bucket}/{prefix}/"})
    sm.write_table(rows(1), "orders")
    assert ids("orders") == [1]
    assert any(key.startswith(f"{prefix}/default/") for key in keys_under(s3, bucket, namespace))
    sm.table("orders").drop()
    assert keys_under(s3, bucket, namespace) == []


def test_one_column_of_a_large_file_is_read_by_ranges(gate, s3_lake):
    blobs = [os.urandom(1 << 20) for _ in range(12)]
    sm.write_table(pa.table({"id": range(12), "blob": blobs}), "orders")
    assert sm.table("orders").read(frame="arrow")["blob"].to_pylist() == blobs
    sizes = []
    gate.handle = lambda request: sizes.append(len((got := gate.forward(request)).body)) or got
    assert ids("orders") == ids_in(s3_lake, "default.orders") == list(range(12))
    assert sum(sizes) < 4 << 20


@pytest.mark.usefixtures("s3_lake")
@pytest.mark.parametrize(
    ("settings", "kind", "words"),
    [
        ({"s3.secret-access-key": PASSWORD}, sm.AuthenticationError, "SignatureDoesNotMatch"),
        ({"s3.access-key-id": "nobody"}, sm.AuthenticationError, "Check s3.access-key-id"),
        ({"s3.region": "Not A Region"}, sm.ConfigError, "Set s3.region"),
    ],
)
def test_a_wrong_setting_is_named(settings, kind, words):
    sm.write_table(rows(1), "orders")
    change(settings)
    check = sm.catalog.test()
    assert check.failed_step == "files"
    assert isinstance(check.error, kind)
    assert words in str(check.error)
    assert MARKER not in str(check.error)


@pytest.mark.usefixtures("s3_lake")
def test_a_missing_bucket_is_named(s3, namespace):
    s3.create_bucket(Bucket=namespace)
    change({"warehouse": f"s3://{namespace}"})
    sm.write_table(rows(1), "orders")
    s3.delete_bucket(Bucket=namespace)
    with pytest.raises(sm.ConfigError, match=f"no bucket '{namespace}'"):
        sm.table("orders")


def test_a_listing_is_read_to_its_last_page(gate, s3, s3_settings, bucket, namespace):
    keys = Credentials(s3_settings["s3.access-key-id"], s3_settings["s3.secret-access-key"])

    def shorten_pages(request):
        if "list-type=2" in request.path:
            request.path += "&max-keys=1"
            signed = AWSRequest("GET", s3_settings["s3.endpoint"] + request.path)
            S3SigV4Auth(keys, "s3", "us-east-1").add_auth(signed)
            request.headers = dict(signed.headers)
        return gate.forward(request)

    change({"warehouse": f"s3://{bucket}/{namespace}/a&b"})
    for number in range(3):
        sm.write_table(rows(number), "orders")
    gate.handle = shorten_pages
    sm.table("orders").drop()
    assert any("continuation-token" in request.path for request in gate.requests)
    assert keys_under(s3, bucket, namespace) == []


def test_an_error_that_repeats_the_session_token_does_not_show_it(gate):
    change({"s3.session-token": PASSWORD})
    body = "<Error><Code>InvalidToken</Code><Message>&quot;{}&quot; is bad</Message></Error>"
    gate.handle = lambda sent: Reply(
        400, body.format(sent.headers["x-amz-security-token"]).encode()
    )
    with pytest.raises(sm.AuthenticationError, match=r'"\*\*\*" is bad'):
        sm.write_table(rows(1), "orders")


def test_the_buckets_own_region_is_followed(gate):
    def handle(request):
        if "/eu-west-3/s3/" in request.headers["authorization"]:
            return gate.forward(request)
        return Reply(301, headers={"x-amz-bucket-region": "eu-west-3"})

    gate.handle = handle
    sm.write_table(rows(1), "orders")
    assert ids("orders") == [1]


def test_throttling_and_lost_replies_are_tried_again(gate, s3_lake):
    def handle(request):
        turn = len(gate.requests) % 5
        if turn == 1:
            return Reply(503, b"<Error><Code>SlowDown</Code></Error>")
        reply = gate.forward(request)
        return None if turn == 3 else reply

    gate.handle = handle
    sm.write_table(rows(1), "orders")
    assert ids("orders") == ids_in(s3_lake, "default.orders") == [1]


@pytest.mark.parametrize(
    ("seconds", "answer"),
    [
        (3.1, Reply(500, b"<Error><Code>InternalError</Code></Error>")),
        (3.1, None),
        (0, Reply(400, b"<Error><Code>RequestTimeout</Code></Error>")),
    ],
    ids=["failed", "cut", "stalled"],
)
def test_a_long_upload_that_fails_is_sent_again(gate, seconds, answer):
    def handle(request):
        if not request.path.endswith(".parquet"):
            return gate.forward(request)
        gate.handle = gate.forward
        time.sleep(seconds)  # Longer than an outage is waited for.
        return answer

    def without_keeping(request):
        """curl itself sends a request again if a kept connection closes."""
        reply = handle(request)
        return reply and Reply(reply.status, reply.body, {"Connection": "close"})

    gate.handle = without_keeping
    sm.write_table(rows(1), "orders")
    assert ids("orders") == [1]


def test_an_outage_changes_nothing(gate):
    sm.write_table(rows(1), "orders")
    gate.handle = lambda request: None if request.method == "PUT" else gate.forward(request)
    with pytest.raises(StorageError, match="cannot reach S3"):
        sm.write_table(rows(2), "orders")
    assert ids("orders") == [1]


@pytest.mark.usefixtures("s3_lake")
def test_a_missing_file_is_named(s3, bucket, namespace):
    sm.write_table(rows(1), "orders")
    (key,) = [key for key in keys_under(s3, bucket, namespace) if key.endswith(".parquet")]
    s3.delete_object(Bucket=bucket, Key=key)
    with pytest.raises(UnsupportedTableError, match=f"{key}' is missing"):
        ids("orders")
