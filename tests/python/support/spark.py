"""A small local Spark with Iceberg's runtime, as another engine on our tables."""

import contextlib
import os
import re
import signal
import sys
from pathlib import Path

import pytest

from servers.maven import class_path
from servers.rest import ICEBERG_VERSION, SQLITE_DRIVER

_RUNTIME = f"org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:{ICEBERG_VERSION}"
JAVA_OPTIONS = "-XX:-UsePerfData -Djava.net.preferIPv4Stack=true"
QUICK_START = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"
_EXTENSIONS = "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"


def _beyond_sparks_own(artifacts):
    """Their jars, but for those that would hide Spark's with another version."""
    import pyspark

    def name(jar):
        return re.sub(r"-\d.*", "", jar.name)

    own = {name(jar) for jar in Path(pyspark.__file__).with_name("jars").iterdir()}
    fetched = Path(class_path(*artifacts)).parent.iterdir()
    return [str(jar) for jar in fetched if name(jar) not in own]


@contextlib.contextmanager
def spark_session(folder, *, cores=1, artifacts=(), quick_start=True, settings=None):
    """Run Spark for the block, with its scratch files in `folder`, and then end its JVM.

    `artifacts` are further jars from Maven Central. `quick_start` suits tests, and not benchmarks.
    """
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", PYSPARK_PYTHON=sys.executable
    )
    jars = [
        class_path(_RUNTIME, SQLITE_DRIVER),
        *(_beyond_sparks_own(artifacts) if artifacts else []),
    ]
    options = f"{JAVA_OPTIONS} -Djava.io.tmpdir={folder} {QUICK_START if quick_start else ''}"
    usual = {
        "spark.master": f"local[{cores}]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraClassPath": ":".join(jars),
        "spark.driver.extraJavaOptions": options,
        "spark.executor.extraClassPath": ":".join(jars),
        "spark.executor.extraJavaOptions": options,
        "spark.local.dir": str(folder),
        "spark.log.level": "ERROR",
        "spark.sql.extensions": _EXTENSIONS,
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": str(cores),
        "spark.sql.warehouse.dir": f"{folder}/spark-warehouse",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    on_ctrl_c = signal.getsignal(signal.SIGINT)
    session = SparkSession.builder.config(map=usual | (settings or {})).getOrCreate()
    signal.signal(signal.SIGINT, on_ctrl_c)  # Spark's own handler would outlive it.
    gateway = SparkContext._gateway
    try:
        yield session
    finally:
        session.stop()
        gateway.shutdown()
        with gateway.proc:  # The JVM ends when its standard input closes.
            SparkContext._gateway = SparkContext._jvm = None


def on_sqlite_catalog(session, home=None):
    """Return a session in the same JVM on the catalog in `home`, by default STREAMMILL_HOME."""
    lake = Path(home or os.environ["STREAMMILL_HOME"]) / "lake"
    lake.mkdir(parents=True, exist_ok=True)
    properties = {
        "type": "jdbc",
        "uri": f"jdbc:sqlite:{lake}/catalog.db?busy_timeout=60000",
        "warehouse": f"file://{lake}",
    }
    return _with_catalog(session, "streammill", properties)


def on_rest_catalog(session, uri):
    """Return a session in the same JVM whose default catalog, named `rest`, is at `uri`."""
    return _with_catalog(session, "rest", {"type": "rest", "uri": uri})


def _with_catalog(session, name, properties):
    # A session opens a catalog once, and the JDBC catalog must have our name for it.
    fresh = session.newSession()
    prefix = f"spark.sql.catalog.{name}"
    fresh.conf.set(prefix, "org.apache.iceberg.spark.SparkCatalog")
    for key, value in (properties | {"cache-enabled": "false"}).items():
        fresh.conf.set(f"{prefix}.{key}", value)
    fresh.conf.set("spark.sql.defaultCatalog", name)
    return fresh


@pytest.fixture(scope="module")
def spark_jvm(tmp_path_factory):
    """One JVM for a module's tests, with no Iceberg catalog yet."""
    with spark_session(tmp_path_factory.mktemp("spark")) as session:
        yield session


@pytest.fixture
def spark(spark_jvm, home):
    """Spark on this test's catalog, which is its default one and is named `streammill`."""
    return on_sqlite_catalog(spark_jvm, home)
