"""Errors in a broker's answers to fetches, which librdkafka's mock cluster can give at will."""

import ctypes
import sys

import pytest
from confluent_kafka import KafkaError, Producer

import streammill as sm

FETCH = 1
LIBRARY = ctypes.CDLL(f"{sys.prefix}/lib/librdkafka.so.1")


def call(name, *arguments, gives=ctypes.c_void_p):
    function = LIBRARY[f"rd_kafka_{name}"]
    function.restype = gives
    result = function(*arguments)
    return ctypes.c_void_p(result) if gives is ctypes.c_void_p else result


@pytest.fixture
def failing():
    """Gives a client of a broker with three messages in `orders`, whose next fetches fail."""
    host = call("new", 0, None, ctypes.create_string_buffer(256), ctypes.c_size_t(256))
    cluster = call("mock_cluster_new", host, 1)
    address = call("mock_cluster_bootstraps", cluster, gives=ctypes.c_char_p).decode()
    call("mock_topic_create", cluster, b"orders", 1, 1, gives=None)
    producer = Producer({"bootstrap.servers": address, "enable.metrics.push": False})
    for n in range(3):
        producer.produce("orders", b'{"n": %d}' % n)
    assert producer.flush(60) == 0
    del producer

    with sm.stream(f"kafka://{address}") as client:

        def fail(*codes):
            count, array = ctypes.c_size_t(len(codes)), (ctypes.c_int * len(codes))(*codes)
            call("mock_push_request_errors_array", cluster, FETCH, count, array, gives=None)
            return client

        yield fail
    call("mock_cluster_destroy", cluster, gives=None)
    call("destroy", host, gives=None)


def test_a_few_failed_fetches_are_waited_out(failing):
    client = failing(KafkaError.UNKNOWN, KafkaError.REQUEST_TIMED_OUT, KafkaError.UNKNOWN)

    assert client.read("orders", offset="earliest")["n"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "codes", [[KafkaError.UNKNOWN] * 100, [KafkaError.INVALID_MSG]], ids=["lasting", "final"]
)
def test_other_failures_name_the_partition(failing, codes):
    with pytest.raises(sm.StreammillError, match="cannot read partition 0 of topic 'orders'"):
        failing(*codes).read("orders", offset="earliest")
