"""`streammill mcp`, as the official client sees it."""

import contextlib
import json
import os
import subprocess
import sys
import uuid

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

import streammill as sm
from support.peer import Record, new_name, numbered
from support.secure import MARKER, PASSWORD
from support.shell import streammill

TOOLS = {"list_profiles", "list_topics", "list_columns", "sample", "query", "starter_code"}


class Assistant:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def _call(self, tool, arguments, *, fails):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        (content,) = result.content
        assert result.is_error == fails, content.text
        assert len(content.text.encode()) < 64 * 1024
        assert MARKER not in content.text
        return content.text

    def ask(self, tool, **arguments):
        return json.loads(self._call(tool, arguments, fails=False))

    def refusal(self, tool, **arguments):
        return self._call(tool, arguments, fails=True)

    def code(self, **arguments):
        return self._call("starter_code", arguments, fails=False)


@contextlib.contextmanager
def started(**variables):
    """With only the few variables that the client passes on by itself, and these."""
    server = StdioServerParameters(command="streammill", args=["mcp"], env=variables)
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):
        yield Assistant(portal, client)


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    return tmp_path_factory.mktemp("assistant") / "home"


@pytest.fixture(scope="module")
def shared(shared_home):
    with started(STREAMMILL_HOME=str(shared_home), AWS_EC2_METADATA_DISABLED="true") as made:
        yield made


@pytest.fixture
def assistant(shared, shared_home, monkeypatch, kafka_peer):
    """Its one profile is prod."""
    monkeypatch.setenv("STREAMMILL_HOME", str(shared_home))
    for profile in sm.profiles.list():
        sm.profiles.remove(profile["name"])
    sm.profiles.add("prod", kafka_peer.profile)
    return shared


def topic_of(peer, *values, **options):
    topic = peer.create(**options)
    peer.send(
        topic, [Record(v if isinstance(v, bytes) else json.dumps(v).encode()) for v in values]
    )
    return topic


def records(answer):
    names = [column["name"] for column in answer["columns"]]
    return [dict(zip(names, row, strict=True)) for row in answer["rows"]]


def types(answer):
    return {column["name"]: column["type"] for column in answer["columns"]}


def test_its_tools_say_that_they_only_read(assistant):
    tools = assistant.portal.call(assistant.client.list_tools).tools
    assert {tool.name for tool in tools} == TOOLS
    assert all(tool.annotations.read_only_hint and tool.description for tool in tools)


def test_each_broker_is_explored_and_left_as_it_was(assistant, peer, capsys):
    sm.profiles.add("prod", peer.profile, replace=True)
    topic = peer.create()
    peer.send(topic, numbered(range(10)))
    where = {"profile": "prod", "topic": topic}

    listed = assistant.ask("list_profiles")["profiles"]
    assert listed == [{"name": "prod", "type": peer.provider, "samples": True}]
    assert assistant.ask("list_topics", profile="prod", containing=topic.upper())["topics"] == [
        topic
    ]
    columns = types(assistant.ask("list_columns", **where))
    assert (columns["n"], columns["_sm_topic"]) == ("BIGINT", "VARCHAR")
    assert [row["n"] for row in records(assistant.ask("sample", **where, limit=3))] == [9, 8, 7]
    total = assistant.ask("query", profile="prod", sql=f"select sum(n), count(*) from {topic}")
    assert (total["rows"], total["partial"], total["truncated"]) == ([[45, 10]], False, False)
    assert len(peer.received(topic)) == 10
    if peer.provider == "kafka":
        assert peer.consumers(topic) == []

    program = {}
    exec(assistant.code(**where), program)
    assert sorted(program["df"]["n"]) == list(range(10))
    exec(assistant.code(**where, task="sql"), program)
    assert program["df"]["messages"].tolist() == [10]
    capsys.readouterr()
    exec(assistant.code(profile="prod"), {})
    assert topic in capsys.readouterr().out


def test_the_code_for_watching_and_landing_runs(assistant, kafka_peer):
    topic = topic_of(kafka_peer, {"id": 1}, name=f"9.User-Events-{uuid.uuid4().hex}")
    code = [assistant.code(profile="prod", topic=topic, task=task) for task in ("watch", "land")]
    done = subprocess.run([sys.executable, "-c", "".join(code)], capture_output=True, check=True)
    assert done.stdout.count(b"messages") >= 3
    (table,) = sm.tables()
    assert sm.sql(f"select id from {table}")["id"].tolist() == [1]


def test_a_name_stays_a_name_in_code(assistant, private_nats):
    peer = private_nats()
    sm.profiles.add("prod", peer.profile, replace=True)
    topic = """a"'{0}é😀);exit(1)#"""
    peer.send(peer.create(name=topic), numbered([1]))
    for task in ("read", "sql"):
        program = {}
        exec(assistant.code(profile="prod", topic=topic, task=task), program)
        assert len(program["df"]) == 1
    broken = 'a\\"\nraise SystemExit\0'
    assert broken in compile(assistant.code(profile="prod", topic=broken), "", "exec").co_consts


def test_it_creates_no_topic(assistant, kafka_peer):
    missing = new_name()
    eager = {"bootstrap_topics": [missing], "auto_create_on_write": True, "group_id": "g"}
    sm.profiles.add("prod", kafka_peer.profile | eager, replace=True)
    for tool in ("sample", "list_columns"):
        refusal = assistant.refusal(tool, profile="prod", topic=missing)
        assert "no topic" in refusal
        assert "127.0.0.1" not in refusal
    assert "no topic" in assistant.refusal("query", profile="prod", sql=f"from {missing}")
    assert assistant.ask("list_topics", profile="prod", containing=missing)["topics"] == []


def test_sql_is_confined(assistant, kafka_peer, tmp_path):
    topic = topic_of(kafka_peer, {"id": 1})
    (tmp_path / "private.csv").write_text(f"a\n{MARKER}\n")
    for sql in (
        f"select * from read_text('{tmp_path}/private.csv')",
        f"select * from '{tmp_path}/private.csv'",
        f"copy {topic} to '{tmp_path}/out.csv'",
        f"delete from {topic}",
        "select 1; select 2",
        "select getenv('STREAMMILL_HOME')",
        "set threads = 1",
        f"from {topic}, {topic.upper()}",
    ):
        assistant.refusal("query", profile="prod", sql=sql)
    assert [file.name for file in tmp_path.iterdir()] == ["private.csv"]
    assert "line 1, column" in assistant.refusal("query", profile="prod", sql="select 1 +* from")


def test_only_a_saved_name_is_a_profile(assistant, kafka):
    for profile in (kafka.url, "local:prod", "prd"):
        assert "no such profile" in assistant.refusal("list_topics", profile=profile)
    assert "Did you mean 'prod'?" in assistant.refusal("starter_code", profile="prd")


def test_what_is_cut_or_partial_says_so(assistant, kafka_peer):
    topic = topic_of(kafka_peer, *({"n": n, "text": "é" * 600} for n in range(300)))

    def query(sql, **more):
        return assistant.ask("query", profile="prod", sql=sql.format(topic), **more)

    newest = query("select min(n), count(*) from {}", max_messages=299)
    assert (newest["rows"], newest["partial"]) == ([[1, 299]], True)
    assert (newest["messages_read"], newest["notices"][0][:7]) == ({topic: 299}, "PARTIAL")
    assert not query("select count(*) from {}", max_messages=300)["partial"]
    assert query("select count(*) from {}", until="1d")["rows"] == [[0]]
    many = query("select n from {}")
    assert (len(many["rows"]), many["truncated"]) == (200, True)
    long = assistant.ask("sample", profile="prod", topic=topic, limit=50)
    assert long["truncated"]
    assert f"first {len(long['rows'])} rows fit" in " ".join(long["notices"])
    assert {row["text"] for row in records(long)} == {"é" * 500 + "…"}
    exact = query("select 9007199254740993, 'nan'::double, null::double, [1]")
    assert (exact["rows"], exact["truncated"]) == ([[9007199254740993, "NaN", None, [1]]], False)
    rare = query("select 1::tinyint, 1::ubigint, interval 1 day, [1]::int[1], 'a'::enum('a')")
    assert list(types(rare).values()) == ["TINYINT", "UBIGINT", "INTERVAL", "INTEGER[]", "VARCHAR"]
    assert query("select count(_sm_error) from {}")["rows"] == [[0]]
    assistant.refusal("query", profile="prod", sql="select repeat('x', 1000000)::int")
    assistant.refusal("sample", profile="prod", topic=topic, limit=51)

    wide = topic_of(kafka_peer, {f"field_{n}": n for n in range(900)})
    assert "of 906 columns" in assistant.ask("sample", profile="prod", topic=wide)["notices"][0]


def test_odd_messages_are_described(assistant, kafka_peer):
    odd = topic_of(kafka_peer, {"id": 1, "ID": 2, "none": None, "a": {"b": [1]}}, b"not json")
    where = {"profile": "prod", "topic": odd}
    columns = assistant.ask("list_columns", **where)
    assert types(columns)["a"] == "STRUCT(b BIGINT[])"
    assert columns["notices"]
    rows = records(assistant.ask("query", profile="prod", sql=f"from {odd} order by _sm_offset"))
    assert list(rows[0]) == list(types(columns))
    assert (rows[0]["a"], rows[1]["_sm_value"]) == ({"b": [1]}, "not json")

    empty = kafka_peer.create()
    assert assistant.ask("sample", profile="prod", topic=empty)["rows"] == []
    assert "no messages" in assistant.ask("list_columns", profile="prod", topic=empty)["notices"][0]
    assert "no messages" in assistant.refusal("query", profile="prod", sql=f"select a from {empty}")


def test_a_profile_that_opts_out_shows_no_value(assistant, kafka_peer):
    topic = topic_of(
        kafka_peer,
        {"card": MARKER, "by_user": {MARKER: 1}, "items": [{MARKER: 1}]},
        {"card": 1, "by_user": {MARKER: "mixed"}},
        f'{{"{MARKER}'.encode(),
    )
    assert assistant.ask("query", profile="prod", sql=f"select count(*) from {topic}")["rows"]
    sm.profiles.add("prod", kafka_peer.profile | {"assistant_samples": False}, replace=True)

    assert assistant.ask("list_profiles")["profiles"][0]["samples"] is False
    assert "assistant_samples" in assistant.refusal("sample", profile="prod", topic=topic)
    for sql in (f"select count(*) from {topic}", f"select card::int from {topic}"):
        assert "assistant_samples" in assistant.refusal("query", profile="prod", sql=sql)
    columns = types(assistant.ask("list_columns", profile="prod", topic=topic))
    assert [columns[name] for name in ("card", "by_user", "items")] == [
        "VARCHAR",
        "STRUCT",
        "STRUCT[]",
    ]
    assert topic in assistant.code(profile="prod", topic=topic)


def test_a_servers_profile_is_used_without_showing_how_it_connects(notebook_server, private_nats):
    sign_in = {"user": f"{MARKER}-user", "password": PASSWORD}
    peer = private_nats(settings={"authorization": sign_in}, client_options=sign_in)
    topic = topic_of(peer, {"id": 1})
    notebook_server.offer("prod", peer.profile | sign_in)
    with started(**{k: v for k, v in os.environ.items() if k.startswith("STREAMMILL_")}) as remote:
        assert [each["name"] for each in remote.ask("list_profiles")["profiles"]] == ["prod"]
        assert records(remote.ask("sample", profile="prod", topic=topic))[0]["id"] == 1

        notebook_server.offer("prod", peer.profile | sign_in | {"assistant_samples": False})
        assert "assistant_samples" in remote.refusal("sample", profile="prod", topic=topic)
        notebook_server.offer("prod", peer.profile | sign_in | {"password": f"{MARKER}-wrong"})
        refusal = remote.refusal("list_topics", profile="prod")
        assert "sign-in was refused" in refusal
        assert "127.0.0.1" not in refusal


def test_the_installed_command_serves_until_its_input_ends():
    """A wheel's `streammill` is this module, which names its own interpreter."""
    command = [sys.executable, "-m", "streammill", "mcp"]
    who = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": who}
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, env=os.environ | {"PATH": ""}, **pipes) as server:
        server.stdin.write(json.dumps(request).encode() + b"\n")
        server.stdin.flush()
        about = json.loads(server.stdout.readline())["result"]["serverInfo"]
        assert (about["name"], about["version"]) == ("streammill", sm.__version__)
        assert server.communicate() == (b"", b"")
    assert server.returncode == 0


def test_without_the_extra_it_says_what_to_install(tmp_path):
    (tmp_path / "mcp.py").write_text("raise ModuleNotFoundError(name='mcp')")
    done = streammill("mcp", env=os.environ | {"PYTHONPATH": str(tmp_path)}, expect=1)
    assert done.out == ""
    assert "pip install 'streammill[mcp]'" in done.err
    assert "Traceback" not in done.err
