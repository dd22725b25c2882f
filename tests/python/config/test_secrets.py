"""The secret store and the home folder that holds it."""

import contextlib
import json
import os
import pty
import signal
import sqlite3
import stat
import subprocess
import sys
import termios
import textwrap

import pytest

import streammill as sm
from support.secure import MARKER, PASSWORD
from support.shell import start, streammill


def holds(name, value):
    """No call shows a secret, but adding a profile again is refused if its password differs."""
    fields = {
        "servers": "a",
        "security_protocol": "SASL_SSL",
        "sasl_mechanism": "PLAIN",
        "user": "u",
    }
    sm.profiles.add("probe", fields | {"password": sm.Secret(name)}, replace=True)
    try:
        sm.profiles.add("probe", fields | {"password": value})
    except sm.ConfigError as error:
        if "already a different profile" not in str(error):
            raise
        return False
    return True


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(
    ("piped", "value"),
    [
        (b" a b \n", " a b "),
        (b"one\ntwo\n", "one\ntwo"),
        ("pé\r\n".encode("utf-16"), "pé"),
    ],
)
def test_a_piped_value_loses_only_its_line_end(piped, value):
    streammill("secret", "set", "PW", stdin=piped)
    assert holds("PW", value)
    assert not holds("PW", value + "x")


@contextlib.contextmanager
def at_the_prompt():
    screen, device = pty.openpty()
    with (
        os.fdopen(screen, "r+b", buffering=0) as terminal,
        os.fdopen(device, "rb") as own,
        start("secret", "set", "PW", stdin=own, stdout=own, stderr=own) as process,
    ):
        shown = b""
        while not shown.endswith(b"): "):
            shown += terminal.read(100)
        yield terminal, process
        assert termios.tcgetattr(own)[3] & termios.ECHO


def test_a_typed_value_is_not_shown():
    with at_the_prompt() as (terminal, process):
        terminal.write(PASSWORD.encode() + b"\n")
        assert process.wait() == 0
        shown = b""
        while b"sm:PW" not in shown:
            shown += terminal.read(1000)
    assert MARKER.encode() not in shown
    assert holds("PW", PASSWORD)


def test_ctrl_c_at_the_prompt_saves_nothing_and_restores_the_terminal():
    with at_the_prompt() as (_, process):
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert sm.secrets.list() == []


def test_python_asks_when_no_value_is_given(monkeypatch):
    monkeypatch.setattr("getpass.getpass", lambda _: PASSWORD)
    assert repr(sm.secrets.set("PW")) == "Secret('PW')"
    assert holds("PW", PASSWORD)


@pytest.mark.parametrize(
    "words", [["PW", PASSWORD], [f"PW={PASSWORD}"], ["PW", f"--value={PASSWORD}"]]
)
def test_a_value_as_an_argument_is_refused_unquoted(words):
    assert MARKER not in streammill("secret", "set", *words, stdin=b"x", expect=2).err
    assert sm.secrets.list() == []


@pytest.mark.parametrize("value", ["", "a\0b", "x" * 65_537], ids=len)
def test_a_value_that_cannot_be_a_secret_is_refused(value):
    with pytest.raises(sm.ArgumentError, match="at most 64 KiB"):
        sm.secrets.set("PW", value)


@pytest.mark.parametrize("keywords", [{}, {"name": "a", "env": "b"}, {"env": f"{PASSWORD}!"}])
def test_a_reference_names_exactly_one_thing(keywords):
    with pytest.raises(sm.ArgumentError) as raised:
        sm.Secret(**keywords)
    assert MARKER not in str(raised.value)


def test_listing_and_removing_say_who_uses_a_secret():
    sm.secrets.set("PW", PASSWORD)
    assert holds("PW", PASSWORD)
    assert json.loads(streammill("secret", "list").out)["used_by"] == "probe"
    assert "Did you mean 'PW'?" in streammill("secret", "remove", "pw", expect=1).err
    assert "these profiles lack it: probe" in streammill("secret", "remove", "PW").err
    assert sm.secrets.list() == []


@pytest.mark.parametrize("made_by_hand", [False, True])
def test_the_home_folder_is_private(home, made_by_hand):
    if made_by_hand:
        home.mkdir(mode=0o755)
    streammill("secret", "set", "PW", stdin=PASSWORD.encode(), umask=0)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in [home, *home.iterdir()]}
    assert modes == {home.name: 0o700, "secrets.key": 0o600, "streammill.db": 0o600}
    assert not any(MARKER.encode() in data for data in contents(home).values())


@pytest.mark.parametrize(
    ("key", "words"), [(None, "missing"), ("ab", "damaged"), ("ab" * 32, "not the one")]
)
def test_a_lost_key_is_named_and_never_replaced_in_silence(home, key, words):
    sm.secrets.set("PW", PASSWORD)
    file = home / "secrets.key"
    backup = file.read_bytes()
    file.unlink()
    if key:
        file.write_text(key)
    for use in (lambda: holds("PW", PASSWORD), lambda: sm.secrets.set("OTHER", "x")):
        with pytest.raises(sm.ConfigError, match=f"secrets.key' is .*{words}.*Restore"):
            use()
    file.write_bytes(backup)
    assert holds("PW", PASSWORD)


def test_without_the_key_one_can_start_again(home):
    sm.secrets.set("OLD", "x")
    (home / "secrets.key").unlink()
    sm.secrets.remove("OLD")
    sm.secrets.set("PW", PASSWORD)
    assert holds("PW", PASSWORD)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("pragma user_version = 99", "format 99, from a newer streammill"),
        ("pragma journal_mode = wal; pragma user_version = 99", "format 99"),
        ("pragma application_id = 5", "another program's database"),
    ],
)
def test_a_store_that_is_not_ours_to_change_is_refused_untouched(home, change, words):
    sm.secrets.set("PW", "x")
    with contextlib.closing(sqlite3.connect(home / "streammill.db")) as database:
        database.executescript(change)
    before = contents(home)
    for command in ["profile list", "secret set NEW", "secret remove PW", "topics p"]:
        assert words in streammill(*command.split(), stdin=b"x", expect=1).err
    assert contents(home).items() >= before.items()


def test_a_damaged_store_is_named(home):
    home.mkdir()
    (home / "streammill.db").write_bytes(b"not a database" * 100)
    assert "streammill.db' (file is not" in streammill("profile", "list", expect=1).err


def test_processes_that_race_to_a_new_home_all_succeed_with_one_key():
    racers = [start("secret", "set", f"S{n}", stdin=subprocess.PIPE) for n in range(12)]
    # Each waits for the end of its input, so they set off together.
    for n, racer in enumerate(racers):
        racer.stdin.write(f"value {n}".encode())
        racer.stdin.close()
    for racer in racers:
        with racer:
            assert (racer.stderr.read(), racer.wait()) == (b"", 0)
    assert all(holds(f"S{n}", f"value {n}") for n in range(12))


def test_a_child_forked_while_a_thread_writes_can_write():
    source = """
        import os, threading
        import streammill as sm

        def write():
            while not done.is_set():
                sm.secrets.set("PARENT", "x")
                done.wait(0.002)

        done = threading.Event()
        writer = threading.Thread(target=write)
        writer.start()
        statuses = []
        for n in range(10):
            if (child := os.fork()) == 0:
                sm.secrets.set(f"CHILD{n}", "x")
                os._exit(0)
            statuses.append(os.waitpid(child, 0)[1])
        done.set()
        writer.join()
        assert not any(statuses)
        """
    subprocess.run([sys.executable, "-c", textwrap.dedent(source)], check=True, timeout=100)
    assert len(sm.secrets.list()) == 11
