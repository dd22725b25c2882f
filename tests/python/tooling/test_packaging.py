"""The wheel and `pip install git+file://…`, used as on a machine that has no build environment."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pulsar
import pyarrow.parquet as pq
import pytest

from support.demo import Demo
from support.peer import numbered
from support.site import ok
from support.topics import wait_until

# A machine's first run fetches two Pythons, and compiles the module for 3.11.
pytestmark = pytest.mark.timeout(1200)

ROOT = Path(__file__).parents[3]
ORDERS = [{"id": 2**53 + n, "customer": {"name": f"Zoë {n}"}} for n in range(8)]
SYSTEM_LIBRARY = re.compile(r"(lib(c|m|dl|rt|pthread|resolv|gcc_s)|ld-linux.*)\.so.*")

READ = """
import io, json, os, sys
{imports}
import confluent_kafka, pyarrow.parquet

client = streammill.stream(sys.argv[1])
pandas, polars, arrow = (
    client.read(sys.argv[2], offset="earliest", columns=["id", "customer"], frame=frame)
    for frame in ("pandas", "polars", "arrow")
)
try:
    client.read(sys.argv[2] + "s")
except streammill.TopicNotFoundError as error:
    refusal = str(error)

# The neighbours' own Arrow and librdkafka still work.
pyarrow.parquet.write_table(arrow, file := io.BytesIO())
producer = confluent_kafka.Producer({{"bootstrap.servers": sys.argv[1].removeprefix("kafka://")}})
assert sys.argv[2] in producer.list_topics(timeout=30).topics
rows = [pandas.to_dict("records"), polars.to_dicts(), pyarrow.parquet.read_table(file).to_pylist()]
print(json.dumps({{
    "rows": [[{{"id": row["id"], "customer": row["customer"]}} for row in frame] for frame in rows],
    "refusal": refusal,
    "largest": int(client.sql(f'select max(id) as id from "{{sys.argv[2]}}"')["id"][0]),
    "watched": len(client.watch(f'select count(id) from "{{sys.argv[2]}}"').poll().rows),
    "loaded": open("/proc/self/maps").read(),
}}))
"""


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


class Installation:
    """A new virtual environment with `requirement`, and its neighbours from PyPI."""

    def __init__(self, folder, version, requirement):
        self.folder = folder
        output_of(output_of(ROOT / "scripts/plain-python", version), "-m", "venv", folder)
        outside = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        pip = [folder / "bin/pip", "install", "--no-compile"]
        output_of(*pip, requirement, "confluent-kafka", env=outside, cwd=folder)
        self.package = folder / f"lib/python{version}/site-packages/streammill"
        self.binaries = [self.package / "bin/streammill", *self.package.rglob("*.so*")]

    def run(self, program, *arguments, **options):
        """Returns what the program printed, which must not include anything on standard error."""
        done = subprocess.run(
            [self.folder / "bin" / program, *arguments],
            env={"HOME": str(self.folder), "PATH": "", "AWS_EC2_METADATA_DISABLED": "true"},
            cwd=self.folder,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
            check=False,
        )
        assert done.stderr.decode() == ""
        return done


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    yield Path(output_of(ROOT / "scripts/wheel", "abi3", folder))
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    """On the oldest Python that the wheel claims, which is not the one that it was built with."""
    folder = tmp_path_factory.mktemp("from-wheel")
    yield Installation(folder, "3.12", wheel)
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """From a repository of the files as they are now, which is gone once pip has finished."""
    repository, folder = map(tmp_path_factory.mktemp, ["repository", "from-git"])
    git = ["git", f"--git-dir={repository}", f"--work-tree={ROOT}"]
    output_of("git", "init", "--bare", repository)
    output_of(*git, "add", "--all", cwd=ROOT)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    output_of(*git, *author, "commit", "--no-gpg-sign", "--no-verify", "--message=Snapshot")
    installation = Installation(folder, "3.11", f"git+{repository.as_uri()}")
    shutil.rmtree(repository)
    yield installation
    shutil.rmtree(folder)


@pytest.fixture(params=["from_wheel", "from_git"])
def installed(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def orders(kafka):
    """The URL and name of a topic that holds ORDERS, under every compression codec."""
    topic = kafka.create()
    padded = [json.dumps(order) + " " * 500 for order in ORDERS]  # Or compressing would not pay.
    for n, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        kafka.send(topic, padded[2 * n : 2 * n + 2], kafka.producer(**{"compression.type": codec}))
    return kafka.url, topic


@pytest.mark.parametrize(
    "imports",
    [
        "import streammill, pyarrow, polars, confluent_kafka",
        "import confluent_kafka, polars, pyarrow.dataset, streammill",
        # Some packages offer their C++ libraries to the whole process.
        (
            "sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL); import pyarrow; "
            "sys.setdlopenflags(os.RTLD_NOW); import streammill"
        ),
    ],
    ids=["first", "last", "after_global_arrow"],
)
def test_it_reads_beside_other_arrows_and_kafka_clients(installed, orders, imports):
    result = json.loads(installed.run("python", "-c", READ.format(imports=imports), *orders).stdout)

    assert result["rows"] == [ORDERS] * 3
    assert orders[1] in result["refusal"]
    assert result["largest"] == ORDERS[-1]["id"]
    assert result["watched"] == 1
    assert str(installed.package / "lib/libstreammill.so") in result["loaded"]
    assert "/pyarrow/libarrow.so" in result["loaded"]
    assert sys.prefix not in result["loaded"]
    assert str(ROOT / "build") not in result["loaded"]


@pytest.mark.parametrize("command", [["streammill"], ["python", "-m", "streammill"]])
def test_the_command_writes_parquet(installed, orders, command, tmp_path):
    with (tmp_path / "orders.parquet").open("wb") as file:
        arguments = ["read", *orders, "--offset", "earliest", "--output", "parquet"]
        assert installed.run(*command, *arguments, stdout=file).returncode == 0
    assert pq.read_table(file.name, columns=["id", "customer"]).to_pylist() == ORDERS


def test_the_demo_serves_the_web_app_and_a_live_dashboard(installed, tmp_path):
    bare = {"HOME": str(tmp_path), "PATH": ""}
    with contextlib.closing(Demo(tmp_path, installed.folder / "bin/streammill", bare)) as demo:
        named = re.findall(r'"(/assets/[^"]+)"', demo.client.get(demo.link).text)
        assert {".js", ".css"} <= {Path(name).suffix for name in named}
        for name in named:
            asset = demo.client.get(name)
            assert asset.content == (installed.package / f"web{name}").read_bytes()
        assert demo.client.get(named[0]).headers["content-encoding"] == "gzip"
        ok(demo.use(demo.link))
        wait_until(lambda: all(each["result"]["rows"] for each in demo.live_results()), "rows")
    assert list(tmp_path.iterdir()) == []


def test_it_reads_pulsar(from_wheel, pulsar_peer):
    topic = pulsar_peer.create()
    pulsar_peer.send(topic, numbered(range(3)), compression_type=pulsar.CompressionType.ZSTD)

    done = from_wheel.run("streammill", "read", pulsar_peer.url, topic, "--output", "jsonl")

    assert [json.loads(line)["n"] for line in done.stdout.splitlines()] == [2, 1, 0]


def test_the_launcher_leaves_no_signal_ignored_that_python_ignores(tmp_path):
    launcher = shutil.copy(ROOT / "python/streammill/__main__.py", tmp_path)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/streammill").symlink_to(shutil.which("cat"))
    status = output_of(sys.executable, launcher, "/proc/self/status")
    ignored = int(re.search(r"SigIgn:\s*(\w+)", status)[1], 16)
    assert [s for s in (signal.SIGPIPE, signal.SIGXFSZ) if ignored >> (s - 1) & 1] == []


def test_the_wheel_is_for_every_python_from_312_and_glibc_from_228(wheel):
    assert re.fullmatch(r"streammill-[\d.]+-cp312-abi3-manylinux_2_28_\w+\.whl", wheel.name)


def test_binaries_need_only_each_other_and_the_c_library(from_wheel):
    report = output_of(shutil.which("ldd"), *from_wheel.binaries, env={})
    needs = re.findall(r"^\t(\S+) => (.+)$", report, re.MULTILINE)
    outside = {Path(name).name for name, path in needs if str(from_wheel.package) not in path}
    assert "libc.so.6" in outside
    assert [name for name in outside if not SYSTEM_LIBRARY.fullmatch(name)] == []


def test_binaries_share_no_symbol_with_the_process_and_name_no_build_folder(from_wheel):
    for binary in from_wheel.binaries:
        symbols = output_of("readelf", "--dyn-syms", "--wide", binary)
        unique = re.findall(r"(?: UNIQUE |<OS specific>: 10).* (\S+)", symbols)
        assert [name for name in unique if not re.search(r"\.sm(@|$)", name)] == [], binary
        assert sys.prefix.encode() not in binary.read_bytes(), binary


def test_duckdb_loads_from_beside_the_engine(from_wheel):
    program = """
import ctypes, sys
duckdb, database = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
print(duckdb.duckdb_open(None, ctypes.byref(database)), bool(database))
duckdb.duckdb_close(ctypes.byref(database))
"""
    done = from_wheel.run("python", "-c", program, from_wheel.package / "lib/libduckdb.so")
    assert done.stdout == b"0 True\n"


def test_types_and_licence_notices_are_installed(from_wheel):
    assert (from_wheel.package / "py.typed").exists()
    assert (from_wheel.package / "_core.pyi").exists()
    [licences] = from_wheel.package.parent.glob("streammill-*.dist-info/licenses")
    assert "Apache License" in (licences / "LICENSE").read_text()
    for name in ["libarrow", "libduckdb", "librdkafka", "libstdcxx", "nanobind", "simdjson"]:
        assert f"\n{name} " in (licences / "bundled/README.txt").read_text()
        assert any((licences / "bundled" / name).iterdir())
    for name in ["react", "echarts", "@codemirror/view"]:
        assert name in (licences / "bundled/web-app.txt").read_text()


@pytest.mark.parametrize("mechanism", ["SCRAM-SHA-512", "OAUTHBEARER"])
def test_the_wheel_signs_in_over_tls_with_a_saved_secret(from_wheel, secure, mechanism):
    profile = json.dumps(secure.sasl(mechanism), default=str)
    add = [from_wheel.folder / "bin/streammill", "profile", "add", "secure", "--replace", "-f", "-"]
    output_of(*add, input=profile, env={"HOME": str(from_wheel.folder)})
    rows = from_wheel.run("streammill", "read", "secure", "orders").stdout.splitlines()
    assert rows
    assert all(json.loads(row)["_sm_topic"] == "orders" for row in rows)
