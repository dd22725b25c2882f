"""A Kinesis stream into pandas. The server sets the pace, so CPU time is the measure."""

import gc
import itertools
import json
import os
import tempfile
import time
from collections.abc import Callable
from typing import Any

import boto3
import pandas as pd

from bench import orders
from bench.harness import Race, Run, Settings, peak_memory, report
from bench.read import summary
from servers.shared import Service

KEYS = {"aws_access_key_id": "bench", "aws_secret_access_key": "bench"}
REGION = "us-east-1"
# kinesalite takes minutes over a million.
SHARE_OF_MESSAGES = 5


def _aws(endpoint: str) -> Any:
    return boto3.client("kinesis", region_name=REGION, endpoint_url=endpoint, **KEYS)


def _fill(aws: Any, stream: str, count: int) -> None:
    print(f"Writing {count:,} orders to {stream}", flush=True)
    aws.create_stream(StreamName=stream, ShardCount=orders.PARTITIONS)
    aws.get_waiter("stream_exists").wait(StreamName=stream, WaiterConfig={"Delay": 0.1})
    records = (
        {"PartitionKey": order["order_id"], "Data": json.dumps(order, separators=(",", ":"))}
        for order in orders.generate(count)
    )
    while some := list(itertools.islice(records, 500)):
        aws.put_records(StreamName=stream, Records=some)
    time.sleep(4)  # A read first looks through the last seconds for the stream's end.


def _cpu_timed(work: Callable[[], pd.DataFrame]) -> Run:
    started = time.process_time()
    frame = work()
    return Run(time.process_time() - started, summary(frame), peak_memory())


def with_boto3(endpoint: str, stream: str) -> Run:
    aws = _aws(endpoint)

    def work() -> pd.DataFrame:
        rows = []
        for shard in aws.list_shards(StreamName=stream)["Shards"]:
            iterator = aws.get_shard_iterator(
                StreamName=stream, ShardId=shard["ShardId"], ShardIteratorType="TRIM_HORIZON"
            )["ShardIterator"]
            while (page := aws.get_records(ShardIterator=iterator, Limit=10_000))["Records"]:
                rows += [json.loads(record["Data"]) for record in page["Records"]]
                iterator = page["NextShardIterator"]
        return pd.DataFrame(rows)

    gc.disable()
    return _cpu_timed(work)


def with_streammill(endpoint: str, stream: str) -> Run:
    import streammill as sm

    with tempfile.TemporaryDirectory() as home:
        os.environ["STREAMMILL_HOME"] = home
        profile = {"type": "kinesis", "region": REGION, "endpoint_url": endpoint, **KEYS}
        sm.profiles.add("bench", profile)
        client = sm.stream("bench")
        return _cpu_timed(lambda: client.read(stream, limit=None, offset="earliest"))


def run(settings: Settings) -> None:
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    count = settings.messages // SHARE_OF_MESSAGES
    stream = f"bench-orders-{os.getpid()}"
    with Service("kinesis").borrowed() as exports:
        endpoint = exports["KINESIS_ENDPOINT"]
        _fill(_aws(endpoint), stream, count)
        race = Race(
            f"{count:,} JSON orders from Kinesis into pandas, by the client's CPU time",
            {"streammill": with_streammill, "boto3": with_boto3},
            (endpoint, stream),
            settings.rounds,
        )
        _aws(endpoint).delete_stream(StreamName=stream)
    race.check()
    report("share of boto3's CPU time", race.ratio("streammill", "boto3"), at_most=0.25)
