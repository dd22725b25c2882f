"""Every Python and shell example of README.md and docs/, and the notebooks, on a real broker.

A page runs from top to bottom, in a new home folder. It may take for granted `sm`, `client`, a
frame `df`, the profiles `prod` and `dev`, the topics of TOPICS, the files of FILES, and what its
own scene adds.
"""

import contextlib
import json
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

import streammill as sm
from support.changes import envelope, keyed
from support.manual import PAGES, ROOT, examples_in
from support.reader import Reader
from support.registry import bare_avro, record
from support.servers import running_kafka
from support.shell import streammill
from support.topics import Cluster

ORDERS = [
    {
        "id": number,
        "order_id": f"O-{number}",
        "region": region,
        "amount": 60.5 * number,
        "customer": {"country": "DE"},
        "address": {"zip": 10115},
    }
    for number, region in enumerate(["north", "south", "north"], start=1)
]
PAYMENT = record("Payment", id="long", amount="double")
USERS = [{"id": 7, "plan": "free", "updated": "2026-08-09T07:12:00Z"}]
CHANGES = [keyed({"id": 1001}, envelope("c", after={"id": 1001}))]
# Each is made for the pages that name it.
TOPICS = {
    "orders": ORDERS,
    "orders-copy": [],
    "flights": [{"id": 1}],
    "users": USERS,
    "shop.public.users": CHANGES,
    "shop.public.orders": CHANGES,
    "payments": [bare_avro(PAYMENT, {"id": 1, "amount": 2.5})],
    "trips": [b"\x08\x07"],
}
FILES = {
    "client.properties": "bootstrap.servers=localhost:9092",
    "client.key": "not a real key",
    "orders.csv": "order_id,amount\nO-9,12.5\n",
    "payment.avsc": json.dumps(PAYMENT),
    "order-v2.avsc": json.dumps(PAYMENT),
    "trips.proto": 'syntax = "proto3"; message Trip { int64 id = 1; }',
    "bronze.py": "",
    "backup.sh": "true",
    "report.ipynb": nbformat.writes(nbformat.v4.new_notebook()),
    "flights.py": "import streammill as sm\n"
    "@sm.stream_publisher(source=sm.StreamSource('flights'), output_tables=['flights'])\n"
    "def flights(frames): return sm.concat(frames)",
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Of their own, as the examples use plain names."""
    with running_kafka(tmp_path_factory.mktemp("kafka")) as broker:
        yield Cluster(broker.bootstrap)


@pytest.fixture
def reader(cluster, tmp_path, monkeypatch):
    (folder := tmp_path / "person").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("STREAMMILL_HOME", str(folder / ".streammill"))
    monkeypatch.setenv("STREAMMILL_KAFKA_BROKERS", cluster.bootstrap)
    with contextlib.closing(Reader(tmp_path, cluster.bootstrap)) as person:
        yield person
    cluster.created = list(cluster.admin.list_topics(timeout=30).topics)
    for topic in [name for name in cluster.created if not name.startswith("__")]:
        cluster.delete(topic)


@pytest.fixture
def short_loops(cluster, monkeypatch):
    """A loop that would go on until Ctrl-C has one turn."""
    ticks, frames = sm.Watch.__iter__, sm.Follower.__iter__

    def one_frame(follower):
        cluster.send("orders", ORDERS)
        yield next(frames(follower))

    monkeypatch.setattr(sm.Watch, "__iter__", lambda watch: iter([next(ticks(watch))]))
    monkeypatch.setattr(sm.Follower, "__iter__", one_frame)


def set_the_scene(page, reader, cluster, request):
    client = reader.module.client
    match page:
        case "api.md":
            sm.profiles.remove("prod")
            reader.type("streammill user add admin --admin\nstreammill serve &\nURL=$server")
            reader.type("TOKEN=$(streammill user token admin)")
        case "server.md":
            reader.type("streammill user add oncall")
        case "brokers.md" | "reading.md":
            vars(reader.module).update(saved=None, save=lambda *_: None)
        case "backup.md" | "maintenance.md":
            client.land("orders", "bronze.orders", until="end")
        case "catalogs.md":
            client.land("orders", "bronze.orders", until="end")
            uri = request.getfixturevalue("rest_uri")
            reader.stand_ins["https://catalog.example.com/api/catalog"] = uri
            reader.type("export CATALOG_CREDENTIAL=reader:secret")
        case "landing.md":
            cluster.send("orders", TOPICS["payments"])
        case "pipelines.md":
            streammill("collection", "create", "shop", "--profile", "prod")
        case "schemas.md":
            registry = request.getfixturevalue("registry")
            reader.stand_ins["http://localhost:8081"] = registry.url
            cluster.delete("orders")
            cluster.create(registry.avro("orders", PAYMENT, ORDERS), name="orders")
            reader.module.df = reader.module.df[["id", "amount"]]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(not each.excuse for each in examples_in(page))],
    ids=lambda page: page.name,
)
@pytest.mark.usefixtures("short_loops")
def test_a_page(page, reader, cluster, request):
    examples = [each for each in examples_in(page) if not each.excuse]
    code = "".join(each.code for each in examples)
    for topic in TOPICS.keys() & {"orders", *re.findall(r"[\w.-]+", code.replace(".py", ""))}:
        cluster.create(TOPICS[topic], name=topic)
    for name, text in FILES.items():
        Path(name).write_text(reader.adapted(text))
    Path("examples").symlink_to(ROOT / "examples")
    for name in ("prod", "dev"):
        if f"profile add {name}" not in code:
            sm.profiles.add(name, {"bootstrap_servers": cluster.bootstrap})
    reader.module.client = sm.stream(cluster.url)
    reader.module.df = reader.module.client.read("orders")
    set_the_scene(page.name, reader, cluster, request)

    for example in examples:
        reader.follow(example)


@pytest.mark.parametrize(
    ("name", "shown"),
    [("read", "O-999"), ("watch", "north 300"), ("land", "1,000 rows, then 0, then 1")],
)
def test_a_notebook(name, shown, reader):
    notebook = nbformat.read(ROOT / f"examples/{name}.ipynb", as_version=4)
    nbformat.validate(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.source = reader.adapted(cell.source)
    nbformat.write(notebook, "example.ipynb")

    words = ["run", Path("example.ipynb").absolute(), "executed.ipynb"]
    command = [sys.executable, "-m", "streammill._notebook", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=False)

    assert done.returncode == 0, done.stderr
    assert shown in done.stdout
    assert "Warning" not in done.stdout


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("streammill profile test absent && true", "no profile"),
        ("false | cat", "false"),
        ("streammill serve", "never end"),
    ],
)
def test_a_shell_example_can_fail(code, complaint, reader):
    with pytest.raises(AssertionError, match=complaint):
        reader.type(code)


def test_no_example_runs_with_an_address_of_its_own(reader):
    for code in ("'https://mill.example.com/api'", "'broker:9092'", "--host 10.0.0.5", "s3://a/b"):
        with pytest.raises(AssertionError, match="stand-in"):
            reader.adapted(code)
