"""Tab in real bash, zsh and fish, judged by the words that the command then gets."""

import contextlib
import os
import pty
import select
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest

import streammill as sm
from support.shell import streammill
from support.topics import wait_until

# Each shell's `streammill` is a function that shows its words, between marks that are never typed.
SHOW = r"printf '\001'; printf '%s\002' {}; printf '\003'"
FUNCTION = "streammill() { " + SHOW.format('"$@"') + "; }"
SHELLS = {
    "bash": ("--norc --noprofile", f"source <(streammill completion bash); {FUNCTION}"),
    "zsh": (
        "--no-rcs",
        f"autoload compinit; compinit -uD; source <(streammill completion zsh); {FUNCTION}",
    ),
    "fish": (
        "--no-config",
        f"streammill completion fish | source; function streammill; {SHOW.format('$argv')}; end",
    ),
}
HOSTILE = "h.a $(touch x) `touch x`;'q' \"d\" \\ *:b日!"


class Shell:
    def __init__(self, name):
        options, setup = SHELLS[name]
        self._screen, device = pty.openpty()
        self._process = subprocess.Popen(
            ["setsid", "--ctty", name, *options.split(), "-i"],
            stdin=device,
            stdout=device,
            stderr=device,
            env=os.environ | {"TERM": "dumb", "HOME": str(Path.cwd()), "LC_ALL": "C.UTF-8"},
        )
        os.close(device)
        self.type(f"{setup}; streammill ready", lead="")

    def type(self, keys, lead="streammill "):
        os.write(self._screen, f"{lead}{keys}\n".encode())
        shown = b""
        while b"\x03" not in shown:
            assert select.select([self._screen], [], [], 60)[0], shown
            shown += os.read(self._screen, 65536)
        return shown.partition(b"\x01")[2].partition(b"\x03")[0].decode().split("\x02")[:-1]

    def completes(self, keys, last):
        """On a busy machine, a look-up may be given up and need another Tab."""
        words = None

        def matches():
            nonlocal words
            words = self.type(keys)
            return words[-1] == last

        try:
            wait_until(matches, f"{keys!r} gives {last!r}", 30)
        except AssertionError as error:
            error.add_note(f"It gives {words}")
            raise

    def close(self):
        self._process.kill()
        self._process.wait()
        os.close(self._screen)


@pytest.fixture(params=SHELLS)
def shell(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with contextlib.closing(Shell(request.param)) as started:
        yield started


def offered(*words):
    lines = streammill("__complete", "words", *words).out.splitlines()
    return [line.partition("\t")[0] for line in lines[1:]]


def test_commands_options_choices_and_files(shell, tmp_path, home):
    (tmp_path / "my rows.csv").touch()
    for keys, last in {
        "doct\t": "doctor",
        "help profile templ\t": "template",
        "profile template kin\t": "kinesis",
        "completion fi\t": "fish",
        "land a b c --log-f\tj\t": "json",
        "land a b c --cdc=deb\t": "--cdc=debezium",
        "read a b -o par\t": "parquet",
        "write a b my\t": "my rows.csv",
        "read a b --file=my\t": "--file=my rows.csv",
        "read a b --since my\t": "my",
    }.items():
        assert shell.type(keys)[-1] == last
    assert not home.exists()


def test_names_are_completed_and_stay_text(shell, kafka, namespace, tmp_path):
    topic = kafka.create(name=f"{namespace}.orders")
    sm.profiles.add("prod", {"bootstrap_servers": kafka.bootstrap})
    sm.write_table(pa.table({"n": [1]}), HOSTILE)

    shell.completes("read pr\t", "prod")
    shell.completes(f"read -n 5 'prod' {namespace}\t", topic)
    shell.completes(f"describe {kafka.url} {namespace}\t", topic)
    for start in ("", "h.a\\ ", "'h.", '"h.'):
        shell.completes(f"table show {start}\t", HOSTILE)
    assert not (tmp_path / "x").exists()


def test_zsh_finds_the_script_as_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "_streammill").write_text(streammill("completion", "zsh").out)
    setup = f"fpath+=($PWD); autoload compinit; compinit -uD; {FUNCTION}"
    monkeypatch.setitem(SHELLS, "zsh", ("--no-rcs", setup))
    with contextlib.closing(Shell("zsh")) as shell:
        assert shell.type("doct\t") == shell.type("docto\t") == ["doctor"]


def test_a_silent_broker_gives_no_names(silent_server):
    assert offered("read", f"kafka://127.0.0.1:{silent_server.getsockname()[1]}", "") == []


def test_saved_things_are_offered_where_they_must_exist(script):
    sm.profiles.add("prod", {"bootstrap_servers": "127.0.0.1:1"})
    sm.secrets.set("PW", "hunter2")
    streammill("collection", "create", "events", "--profile", "prod")
    streammill("job", "add", "report", script("report.sh", "true"), "--every", "1d")

    for line, name in {
        "profile remove": "prod",
        "secret set": "PW",
        "run a.py --coll": "events",
        "collection create a --profile": "prod",
        "job logs": "report",
    }.items():
        assert wait_until(lambda line=line: offered(*line.split(), ""), line) == [name]
    assert offered("profile", "add", "") == offered("nonsense", "") == []
    assert offered("doctor", "--strict", "--s") == []
    assert "bash, zsh or fish" in streammill("completion", "csh", expect=2).err
