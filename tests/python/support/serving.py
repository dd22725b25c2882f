"""`streammill serve`, and what `streammill status` says of it."""

import contextlib
import json
import subprocess
import textwrap
from pathlib import Path

import pytest

from support.shell import start, streammill
from support.topics import wait_until


def listed(*words, expect=0):
    done = streammill(*words, "--output", "jsonl", expect=expect)
    return [json.loads(line) for line in done.out.splitlines()]


def status(name=None):
    """The row of a pipeline or a job, or of the server. The exit code must agree with the rows."""
    done = subprocess.run(["streammill", "status"], capture_output=True, check=False)
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == (0 if all(row["ok"] for row in rows) else 1), done.stderr
    return next(row for row in rows if row.get("name") == name)


def await_status(name, **wanted):
    """The row, once it has those values."""
    row = None

    def matches():
        nonlocal row
        row = status(name)
        return wanted.items() <= row.items()

    try:
        wait_until(matches, f"{name} has {wanted}")
    except AssertionError as error:
        error.add_note(f"It has {row}")
        raise
    return row


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def written_numbers(file, count=1):
    """The numbers that other processes write to a file, once there are that many."""

    def read():
        words = file.read_text().split() if file.exists() else []
        return [int(word) for word in words] if len(words) >= count else None

    return wait_until(read, f"{file.name} has {count} numbers")


@pytest.fixture
def script(tmp_path, monkeypatch):
    """Writes a file in the test's folder, which is also where commands are typed."""
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text))
        return file

    return write


@pytest.fixture
def serve():
    """Starts a server, which is stopped after the test."""
    with contextlib.ExitStack() as servers:

        def start_one(*words, **options):
            options = {"stdout": None, "stderr": None, "cwd": "/"} | options
            server = servers.enter_context(start("serve", "--port", 0, *words, **options))
            servers.callback(server.terminate)
            await_status(None, pid=server.pid)
            return server

        yield start_one
