"""Runs the `streammill` command as a person would: in a pipe, or on a terminal."""

import contextlib
import os
import pty
import subprocess
import termios


def streammill(*words, stdin=b"", expect=0, **options):
    """The finished process, with `out` and `err` as text."""
    options.setdefault("stdout", subprocess.PIPE)
    command = ["streammill", *map(str, words)]
    done = subprocess.run(command, input=stdin, stderr=subprocess.PIPE, check=False, **options)
    done.out = (done.stdout or b"").decode(errors="replace")
    done.err = done.stderr.decode()
    assert done.returncode == expect, done.err
    return done


def start(*words, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.Popen(["streammill", *map(str, words)], **options)


def on_terminal(*words, width=80, expect=0):
    """All that appears on a terminal of that width."""
    screen, device = pty.openpty()
    termios.tcsetwinsize(device, (24, width))
    shown = b""
    with start(*words, stdin=device, stdout=device, stderr=device) as process:
        os.close(device)
        with contextlib.suppress(OSError):  # How a terminal says that the program has ended.
            while piece := os.read(screen, 65536):
                shown += piece
    os.close(screen)
    assert process.returncode == expect, shown
    return shown.decode().replace("\r\n", "\n")
