"""The data source in Spark itself: a standalone master, and two workers that share no home folder
with the driver. The tests share them, and the last two kill a worker and then stop Spark."""

import contextlib
import dataclasses
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pyspark import TaskContext
from pyspark.errors import AnalysisException
from pyspark.sql.functions import partitioning

import streammill as sm
from support.manual import ROOT, examples_in
from support.nats_peer import running_nats
from support.notebook_server import NotebookServer
from support.peer import PROVIDERS, Record, new_name, numbered
from support.reader import Reader
from support.registry import bare_avro, record
from support.spark import on_sqlite_catalog, spark_session
from support.spark_cluster import standalone_cluster
from support.topics import T0, Message, wait_until

pytestmark = pytest.mark.timeout(400)

ACCOUNT = {"user": "reader", "password": "not-for-plans-or-logs"}
A_DAY = 86_400_000


@dataclasses.dataclass
class Site:
    session: object
    workers: list
    folder: Path
    guarded: object
    token: str


def variables_for(server):
    """The driver has the guarded broker's password in its home folder. Workers ask the server."""
    return {
        "STREAMMILL_URL": server.url,
        "STREAMMILL_TOKEN": server.tokens["viewer"],
        "STREAMMILL_CA_FILE": server.ca.pem,
        "KINESIS_KEY": "any",
    }


@pytest.fixture(scope="module")
def site(tmp_path_factory, accounts):
    folder = tmp_path_factory.mktemp("spark")
    (folder / "events").mkdir()
    (folder / "log4j2.properties").write_text(
        "rootLogger.level = info\nrootLogger.appenderRef.file.ref = file\n"
        "appender.file.type = File\nappender.file.name = file\n"
        f"appender.file.fileName = {folder}/driver.log\n"
    )
    nats_folder, remote_folder = map(tmp_path_factory.mktemp, ("nats", "remote"))
    with (
        pytest.MonkeyPatch.context() as patch,
        running_nats(nats_folder, ACCOUNT, settings={"authorization": ACCOUNT}) as guarded,
        contextlib.closing(NotebookServer(remote_folder, accounts)) as server,
        standalone_cluster(folder, variables_for(server)) as (url, workers),
    ):
        patch.setenv("STREAMMILL_HOME", str(folder / "home"))
        patch.setenv("KINESIS_KEY", "any")
        patch.setenv("SPARK_CONF_DIR", str(folder))
        sm.profiles.add("guarded", guarded.profile | ACCOUNT)
        server.offer("guarded", guarded.profile | ACCOUNT)
        settings = {
            "spark.master": url,
            "spark.executor.memory": "600m",
            "spark.eventLog.enabled": "true",
            "spark.eventLog.compress": "false",
            "spark.eventLog.dir": str(folder / "events"),
            "spark.log.level": "INFO",
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "200s",
            "spark.cores.max": "2",
        }
        with spark_session(folder, cores=2, settings=settings) as session:
            sm.spark.register(session)  # The tests' session is then a second one that has it.
            yield Site(
                on_sqlite_catalog(session), workers, folder, guarded, server.tokens["viewer"]
            )


@pytest.fixture
def home(site, monkeypatch):
    """The one that the driver's JVM was started with."""
    monkeypatch.setenv("STREAMMILL_HOME", str(site.folder / "home"))


@pytest.fixture
def spark(site):
    sm.spark.register(site.session)
    return site.session


def load(reader, profile, topic, **options):
    return reader.format("streammill").options(profile=profile, topic=topic, **options).load()


def numbers(frame):
    return sorted(row["n"] for row in frame.select("n").collect())


def test_every_broker_and_format_in_one_job(spark, request):
    avro = record(n="long", at={"type": "long", "logicalType": "timestamp-millis"})
    cases = {
        "kafka": (bare_avro(avro, {"n": 1, "at": T0}), {"schema": json.dumps(avro)}),
        "pulsar": (b"\x08\x02", {"schema": 'syntax = "proto3"; message M { int64 n = 1; }'}),
        "nats": (b'{"n": 3, "nested": {"list": [{"a": 1.5}]}}', {}),
        "kinesis": (b"text", {"format": "text"}),
    }
    together = None
    for provider in PROVIDERS:
        peer, (value, options) = request.getfixturevalue(f"{provider}_peer"), cases[provider]
        topic = peer.create()
        peer.send(topic, [Record(value, key="k", headers={"h": "v"})])
        stays = {name: field for name, field in peer.profile.items() if not name.startswith("aws_")}
        keys = {name: "env:KINESIS_KEY" for name in peer.profile if name.startswith("aws_")}
        sm.profiles.add(provider, stays | keys)
        rows = load(spark.read, provider, topic, **options)
        rows = rows.selectExpr(f"'{provider}' as broker", "to_json(struct(*)) as row")
        together = together.union(rows) if together else rows

    found = {broker: json.loads(row) for broker, row in together.collect()}

    assert (found["kafka"]["n"], found["kafka"]["at"]) == (1, "2026-01-01T00:00:00.000Z")
    assert (found["pulsar"]["n"], found["pulsar"]["_sm_headers"]) == (2, {"h": "v"})
    assert found["nats"]["nested"] == {"list": [{"a": 1.5}]}
    assert (found["kinesis"]["_sm_value"], found["kinesis"]["_sm_key"]) == ("text", "k")


def test_landing_goes_on_from_a_backfill(spark, kafka, caplog):
    def orders(values):
        for n in values:
            order = {"n": n, "N": n, "mixed": [n, "x"], "by": {"id": n, "ID": 0}}
            yield Message(order | ({"rare": 1} if n == 50 else {}), timestamp=T0 + n // 60 * A_DAY)

    topic = kafka.create(orders(range(120)), partitions=1, name=f"Orders.{new_name()}")
    source = {"profile": kafka.url, "topic": topic, "task_messages": 70, "sample": 5}
    spark.sql("create namespace bronze")

    with pytest.raises(sm.ArgumentError, match="in no catalog that makes a table and its rows"):
        sm.spark.backfill(spark, "spark_catalog.default.orders", **source)
    by_day = [partitioning.days("_sm_timestamp")]
    assert sm.spark.backfill(spark, "bronze.orders", partition_by=by_day, **source) == 120
    with pytest.raises(AnalysisException, match="already exists"):
        sm.spark.backfill(spark, "streammill.bronze.orders", **source)
    assert (
        "(see _sm_rescued): 1 in one task, whose first is at partition 0, offset 50" in caplog.text
    )

    table, client = sm.table("bronze.orders"), sm.stream(kafka.url)
    backfilled = table.read(frame="arrow")
    kafka.send(topic, orders(range(120, 130)))
    assert client.land(topic, "bronze.orders", until="end")["messages"] == 10
    landed = table.read(frame="arrow").sort_by("n")
    assert landed.column_names == backfilled.column_names
    assert landed["N_1"].to_pylist() == landed["_sm_offset"].to_pylist() == list(range(130))
    assert landed["mixed"].to_pylist()[119:121] == [["119", '"x"'], ["120", '"x"']]
    assert landed["_sm_rescued"].drop_null().to_pylist() == ['{"rare":1}']

    table.rewind(version=min(each["version"] for each in table.versions()))
    assert client.land(topic, "bronze.orders", until="end")["messages"] == 10
    assert numbers(spark.table("bronze.orders")) == list(range(130))


def test_a_stream_restarts_from_its_checkpoint(spark, site):
    peer, output = site.guarded, str(site.folder / "output")
    topic = peer.create()

    def start():
        rows = load(spark.readStream.schema("n long"), "guarded", topic, offset="latest")
        return rows.writeStream.option("checkpointLocation", str(site.folder / "checkpoint")).start(
            output, format="json"
        )

    peer.send(topic, numbered([0]))
    for while_stopped, while_running in [([], [1, 2]), ([3, 4], [5])]:
        peer.send(topic, numbered(while_stopped))
        query = start()
        query.processAllAvailable()
        peer.send(topic, numbered(while_running))
        query.processAllAvailable()
        query.stop()

    assert numbers(spark.read.schema("n long").json(output)) == [1, 2, 3, 4, 5]


def test_the_examples_of_the_docs(spark, kafka, client, tmp_path, capsys):
    topic = kafka.create([{"region": "north", "amount": 40}, {"region": "north", "amount": 2}])
    spark.sql("create namespace manual")
    with contextlib.closing(Reader(tmp_path, kafka.bootstrap)) as reader:
        vars(reader.module).update(spark=spark, client=client)
        reader.stand_ins |= {
            '"prod"': repr(kafka.url),
            '"orders"': repr(topic),
            "/checkpoints": str(tmp_path),
            "lake.": "streammill.",
            "bronze.orders": "manual.backfilled",
            "silver.orders": "manual.streamed",
        }
        for example in examples_in(ROOT / "docs/spark.md"):
            reader.follow(example)
            for query in spark.streams.active:
                query.processAllAvailable()
                query.stop()

    assert "42|" in capsys.readouterr().out
    assert len(sm.table("manual.backfilled").read()) == len(sm.table("manual.streamed").read()) == 2


def test_a_job_outlives_a_worker_that_is_killed(spark, site):
    topic = site.guarded.create()
    site.guarded.send(topic, numbered(range(600)))
    doomed, _ = site.workers
    doomed_folder, reading = str(doomed.folder), site.folder / "reading"
    retried = site.folder / "retried"

    def hold_up(batches):
        """Both workers wait for the kill, so that the doomed one is sure to be in a task."""
        for batch in batches:
            yield batch
            if TaskContext.get().attemptNumber():
                retried.write_text(str(batch["n"].to_pylist()))
            if os.environ["WORKER_FOLDER"] == doomed_folder:
                reading.write_text(str(batch["n"].to_pylist()))
                time.sleep(400)
            while not reading.with_name("killed").exists():
                time.sleep(0.05)

    rows = load(spark.read, "guarded", topic, task_messages=200)
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(numbers, rows.mapInArrow(hold_up, rows.schema))
        wait_until(
            lambda: (reading.exists() and reading.read_text()) or job.done(),
            "the worker is in a task",
            300,
        )
        site.guarded.send(topic, numbered(range(600, 610)))
        doomed.kill()
        reading.with_name("killed").touch()

        assert job.result() == list(range(600))
    assert retried.read_text() == reading.read_text()


def test_no_plan_log_or_checkpoint_has_a_secret(spark, site):
    topic = site.guarded.create()
    site.guarded.send(topic, numbered([1]))
    rows = load(spark.read, "guarded", topic)
    assert numbers(rows) == [1]
    plan = rows._jdf.queryExecution().toString()
    spark.stop()  # This completes the event log.

    files = {each: each.read_bytes() for each in site.folder.rglob("*") if each.is_file()}

    assert "streammill" in plan
    assert ACCOUNT["password"] not in plan
    assert any("events" in each.parts and b"BatchScan" in text for each, text in files.items())
    assert {"driver.log", "server.log", "stderr"} <= {each.name for each in files}
    for secret in (ACCOUNT["password"], site.token):
        assert [each for each, text in files.items() if secret.encode() in text] == []
