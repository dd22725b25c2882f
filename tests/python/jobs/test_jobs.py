"""Scheduled scripts and notebooks, as real processes."""

import os
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

import nbformat
import pytest

from support.serving import await_status, is_alive, listed, status, written_numbers
from support.shell import start, streammill
from support.topics import wait_until

# Itself, a child, and a grandchild that has left its parent and its session.
FAMILY = """\
    echo $$ >> pids
    sleep 600 & echo $! >> pids
    (setsid sh -c 'echo $$ >> pids; exec sleep 600' &)
    wait
"""


def add(file, *words, name="job", expect=0):
    schedule = () if {"--every", "--cron"} & set(words) else ("--every", "1d")
    return streammill("job", "add", name, file, *schedule, *words, expect=expect)


def outcomes():
    return [row["outcome"] for row in reversed(listed("job", "history", "job"))]


def notebook(script, *cells):
    document = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(each) for each in cells])
    document.metadata.kernelspec = {"name": "elsewhere", "display_name": "", "language": "python"}
    return script("books/book.ipynb", nbformat.writes(document))


def test_a_run_by_hand_gives_the_output_and_the_outcome_without_a_server(script, tmp_path):
    script("job.py", "import os, sys; print(os.getcwd(), sys.argv[1:]); sys.exit('no luck')")
    arguments = ["-h", "--every", "a b; $(c)", "", "--"]
    added = streammill("job", "add", "job", "job.py", "--cron", "@yearly", "--", *arguments)
    assert "no server is running" in added.err
    assert status("job")["state"] == "scheduled"

    done = streammill("job", "run", "job", cwd="/", expect=1)

    assert done.out == f"{tmp_path} {arguments}\nno luck\n"
    assert status("job")["error"].endswith("no luck")
    assert "no luck" in streammill("status", "--output", "table", expect=1).out
    script("job.py", "print('mended')")
    streammill("job", "run", "job")
    assert outcomes() == ["failed", "succeeded"]
    assert status("job")["ok"]
    assert "Z | mended\n" in streammill("job", "logs", "job").out
    assert "no luck" in streammill("job", "logs", "job", "--run", "1").out


@pytest.mark.parametrize(
    ("name", "text", "mode", "code"),
    [
        ("plain.sh", "exit 7", 0o644, 7),
        ("marked", "#!/usr/bin/env bash\n[[ a ]] && exit 8", 0o644, 8),
        ("executable", "exit 9", 0o755, 9),
        ("killed.sh", "kill -9 $$", 0o644, 137),
        ("reads.sh", "cat; yes | head -1", 0o644, 0),
        ("lost", "#!/no/such/program", 0o755, 127),
    ],
)
def test_any_program_can_be_a_job(script, name, text, mode, code):
    script(name, text).chmod(mode)
    add(name)

    assert "Broken pipe" not in streammill("job", "run", "job", expect=code).out
    assert listed("job", "history", "job")[0]["exit_code"] == code


@pytest.mark.parametrize("mode", [0o644, 0o755])
@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("job.sh", "true\r\n", "carriage returns"),
        ("job", "#!/bin/sh\r\ntrue\r\n", "carriage returns"),
        ("job", "\ufeff#!/bin/bash\ntrue\n", "a byte-order mark"),
    ],
)
def test_a_shell_script_from_windows_is_refused_with_the_cause(tmp_path, name, text, cause, mode):
    file = tmp_path / name
    file.write_bytes(text.encode())
    file.chmod(mode)

    assert cause in add(file, expect=2).err


@pytest.mark.parametrize("name", ["job.py", "job.sh"])
def test_code_in_utf16_is_refused_when_it_is_added(tmp_path, name):
    (tmp_path / name).write_text("exit\n", encoding="utf-16")

    assert "is in UTF-16" in add(tmp_path / name, expect=2).err


def test_a_python_script_from_windows_prints_any_text_in_any_locale(tmp_path):
    file = tmp_path / "job.py"
    file.write_bytes("#!/usr/bin/env python3\r\nprint('Zoë')\r\n".encode("utf-8-sig"))
    add(file)
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    assert streammill("job", "run", "job", env=ascii_only).out == "Zoë\n"


def test_a_file_that_has_gone_is_a_failed_run(script):
    add(script("job.sh", "true"))
    Path("job.sh").unlink()

    assert "there is no file" in streammill("job", "run", "job", expect=1).err
    assert status("job")["state"] == "failed"


def test_the_time_limit_ends_every_process_even_if_they_ignore_sigterm(script, tmp_path):
    add(script("job.sh", "trap '' TERM\n" + FAMILY), "--time-limit", "3s")

    assert "time limit" in streammill("job", "run", "job", expect=124).err
    assert not any(map(is_alive, written_numbers(tmp_path / "pids", 3)))
    assert outcomes() == ["timed_out"]


def test_what_a_job_leaves_behind_is_ended(script, tmp_path):
    add(script("job.sh", "sleep 600 & echo $! > pids"))
    streammill("job", "run", "job")

    assert not is_alive(written_numbers(tmp_path / "pids")[0])


@pytest.mark.parametrize("owner", ["serve", "job run"])
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_what_started_it(script, serve, tmp_path, owner, ending):
    add(script("job.sh", FAMILY), "--every", "1s")
    with serve() if owner == "serve" else start("job", "run", "job") as process:
        family = written_numbers(tmp_path / "pids", 3)
        refusal = streammill("job", "run", "job", expect=1)
        process.send_signal(ending)

    assert "already running" in refusal.err
    if ending == signal.SIGTERM:
        assert process.returncode == (0 if owner == "serve" else 143)
        assert not any(map(is_alive, family))
    wait_until(lambda: not any(map(is_alive, family)), "they have all ended")
    await_status("job", state="failed", last_outcome="interrupted")


def test_a_killed_keeper_takes_its_group_with_it(script, tmp_path):
    add(script("job.sh", "sleep 600 & echo $PPID $$ $! > pids; wait"))
    with start("job", "run", "job") as process:
        family = written_numbers(tmp_path / "pids", 3)
        os.kill(family[0], signal.SIGKILL)
        assert process.wait() == 137

    wait_until(lambda: not any(map(is_alive, family)), "they have all ended")


def test_the_server_runs_a_job_again_and_again_until_it_is_disabled(script, serve, home):
    # The server's own PATH has neither streammill nor this Python.
    program = shutil.which("streammill")
    serve(executable=program, env={"PATH": "/usr/bin:/bin", "STREAMMILL_HOME": str(home)})
    file = script("job.sh", "streammill --version && python -c 'import streammill'")

    assert add(file, "--every", "1s").err == ""
    wait_until(lambda: outcomes()[:2] == ["succeeded"] * 2, "it has run twice")
    streammill("job", "disable", "job")
    await_status("job", state="disabled", next_run=None)
    streammill("job", "enable", "job")
    count = len(outcomes())
    wait_until(lambda: len(outcomes()) > count, "it has run again")


def test_logs_can_be_followed_and_removing_stops_the_run(script, serve, tmp_path, home):
    add(script("job.sh", "echo first\n" + FAMILY), "--every", "1s")
    serve()
    family = written_numbers(tmp_path / "pids", 3)
    with start("job", "logs", "job", "--follow") as follower:
        assert any(line.endswith(b"| first\n") for line in follower.stdout)
        streammill("job", "remove", "job")
        assert follower.wait() == 0

    assert not any(map(is_alive, family))
    assert listed("job", "list") == []
    assert list((home / "jobs").iterdir()) == []


def test_a_flood_of_output_leaves_a_bounded_log_that_says_so(script, home):
    add(script("job.sh", "seq 400000"))
    streammill("job", "run", "job")

    lines = streammill("job", "logs", "job").out.splitlines()
    assert "dropped" in lines[0]
    assert lines[-2].endswith("| 400000")
    assert sum(file.stat().st_size for file in home.glob("jobs/*/1/*")) < 4.1 * 2**20


def test_a_home_folder_has_one_server_which_a_second_signal_does_not_wait_for(
    script, serve, tmp_path
):
    add(script("job.sh", "trap '' TERM\n" + FAMILY), "--every", "1s")
    server = serve()
    family = written_numbers(tmp_path / "pids", 3)

    assert f"as process {server.pid}" in streammill("serve", "--port", 0, expect=1).err
    wait_until(lambda: server.terminate() or server.poll() is not None, "it has ended")
    assert server.returncode == 143
    wait_until(lambda: not any(map(is_alive, family)), "they have all ended")


def test_a_server_outlasts_a_store_that_cannot_be_read(script, serve, home):
    add(script("job.sh", "true"), "--every", "1s")
    streammill("job", "disable", "job")
    server = serve(stderr=subprocess.PIPE)
    assert b"serving" in server.stderr.readline()
    (home / "damaged").write_bytes(b"not a database" * 100)
    os.link(home / "streammill.db", home / "sound")
    (home / "damaged").replace(home / "streammill.db")

    assert b"error: cannot use" in server.stderr.readline()
    (home / "sound").replace(home / "streammill.db")
    streammill("job", "enable", "job")
    await_status("job", last_outcome="succeeded")


def test_a_notebook_is_kept_as_far_as_it_ran(script):
    file = notebook(script, "import os, sys; print(os.getcwd(), sys.argv[1:])", "1 / 0", "3")
    original = file.read_text()
    streammill("job", "add", "job", file, "--every", "1d", "--", "it's")

    done = streammill("job", "run", "job", expect=1)

    assert done.out.startswith(f"""{file.parent} ["it's"]\n""")
    assert status("job")["error"].endswith("ZeroDivisionError: division by zero")
    kept = nbformat.read(listed("job", "history", "job")[0]["notebook"], as_version=4)
    kinds = [[output.output_type for output in cell.outputs] for cell in kept.cells]
    assert kinds == [["stream"], ["error"], []]
    assert file.read_text() == original


@pytest.mark.parametrize(
    ("cell", "code", "ending"),
    [
        ("sys.exit()", 0, "before\n"),
        ("sys.exit('no luck')", 1, "SystemExit: no luck\n"),
        ("os._exit(0)", 1, "run out of memory, or called exit().\n"),
    ],
)
def test_a_cell_may_end_its_notebook_well_or_badly(script, cell, code, ending):
    add(notebook(script, "import os, sys; print('before')", cell, "print('after')"))

    assert streammill("job", "run", "job", expect=code).out.endswith(ending)


def test_a_notebook_that_is_stopped_has_shown_and_kept_its_last_cells_output(script):
    add(notebook(script, "import time; print('working', flush=True); time.sleep(600)"))
    with start("job", "run", "job") as process:
        assert process.stdout.readline() == b"working\n"
        process.terminate()
        assert b"Traceback" not in process.communicate()[0]

    [run] = listed("job", "history", "job")
    assert run["outcome"] == "interrupted"
    assert nbformat.read(run["notebook"], as_version=4).cells[0].outputs[0].text == "working\n"


def test_a_notebooks_kernel_ends_with_its_run(script):
    tell = "import os, time; print(os.getpid(), file=open('pid', 'w'), flush=True)"
    file = notebook(script, tell, "time.sleep(600)")
    add(file)
    with start("job", "run", "job") as process:
        [kernel] = written_numbers(file.parent / "pid")
        process.kill()

    wait_until(lambda: not is_alive(kernel), "the kernel has ended")


def test_a_notebook_is_refused_at_once_if_it_could_not_run(script, tmp_path):
    script("bare/nbclient.py", "raise ModuleNotFoundError(name='nbclient')")
    without = os.environ | {"PYTHONPATH": f"bare:{os.environ['PYTHONPATH']}"}
    command = ("job", "add", "job", notebook(script, "1"), "--every", "1d")
    venv.create(tmp_path / "empty", symlinks=True)
    elsewhere = (*command, "--python", "empty/bin/python")

    assert "streammill[notebook]" in streammill(*command, env=without, expect=1).err
    unset = os.environ | {"PYTHONPATH": ""}
    assert "cannot import streammill" in streammill(*elsewhere, env=unset, expect=1).err
    conflict = script("bad.ipynb", "{\n<<<<<<< HEAD\n")
    assert "line 2 column 1" in add(conflict, expect=1).err
    assert listed("job", "list") == []


def test_the_packages_entry_point_passes_on_its_own_interpreter(script):
    script("job.py", "import sys; print(sys.executable)")
    command = [sys.executable, "-m", "streammill", "job", "add", "job", "job.py", "--every", "1d"]
    subprocess.run(command, env=os.environ | {"PATH": ""}, check=True)

    assert streammill("job", "run", "job").out == f"{sys.executable}\n"


def test_a_job_is_replaced_only_when_asked_and_keeps_its_history(script):
    add(script("job.sh", "true"))
    streammill("job", "run", "job")

    assert "--replace" in add("job.sh", expect=1).err
    add("job.sh", "--cron", "0 9 1 7 *", "--time-zone", "Asia/Kathmandu", "--replace")
    [row] = listed("job", "list")
    assert row["next_run"].endswith("-07-01T03:15:00.000Z")
    assert row["last_outcome"] == "succeeded"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a job.sh", "either --cron or --every"),
        ("a job.sh --every 1m --cron @daily", "either --cron or --every"),
        ("a job.sh --every 0", "from a second to a year"),
        ("a job.sh --every 1m --time-zone UTC", "use --cron"),
        ("a job.sh --every 1m --time-limit 0", "Leave it out"),
        ("a job.sh --cron daily", "not a cron expression"),
        ("a job.sh --cron @daily --time-zone ../../etc", "no time zone"),
        ("a/b job.sh --every 1m", "cannot be a job's name"),
        ("a missing.py --every 1m", "there is no file 'missing.py'"),
        ("a notes.txt --every 1m", "cannot tell how to run"),
        ("a job.sh extra --every 1m", "too many arguments"),
    ],
)
def test_a_mistake_is_explained_and_saves_nothing(script, home, words, message):
    script("job.sh", "true")
    script("notes.txt", "words")

    assert message in streammill("job", "add", *words.split(), expect=2).err
    assert not home.exists()
