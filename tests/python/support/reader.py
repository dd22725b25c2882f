"""Runs a page's examples in order: Python in one module, and shell in one bash."""

import gc
import os
import re
import shlex
import subprocess
import sys
import warnings
from pathlib import Path
from types import ModuleType

import streammill as sm

_ADDRESS = re.compile(r"\b\w+://[\w\[][^\s'\"/?&]*|\b[a-z][\w.-]*:\d{4,5}\b|--host \S+")
# terminal.sh leads curl from here to the server that the page has started.
_SERVER = "http://127.0.0.1:8470"


class Reader:
    """A person at a page, in the current folder.

    `stand_ins` has what to type in place of some of the page's words, such as a test server's
    address. `module` has the names that every page takes for granted.
    """

    def __init__(self, scratch, bootstrap):
        self.stand_ins = {"localhost:9092": bootstrap, "--for 30s": "--for 0.1s"}
        self.module = sys.modules["page"] = ModuleType("page")
        self.module.__file__ = str(Path("page.py").absolute())
        self.module.sm = sm
        self._scratch = scratch
        self._environment = os.environ | {"SCRATCH": str(scratch), "BOOTSTRAP": bootstrap}
        self._bash = None

    def follow(self, example):
        code = self.adapted(example.code)
        if example.language == "python":
            exec(compile("\n" * (example.line - 1) + code, example.page, "exec"), vars(self.module))
        else:
            self.type(code)

    def adapted(self, code):
        """Never leaves an address that is not a test server's."""
        for words, stand_in in self.stand_ins.items():
            code = code.replace(words, stand_in)
        ours = {each.split("//")[-1].split("/")[0] for each in self.stand_ins.values()}
        for address in _ADDRESS.findall(code):
            is_ours = address.split("//")[-1] in ours
            assert is_ours or (address == _SERVER and "curl" in code), (
                f"give {address} a stand-in, or put <!-- not run: REASON --> before the example"
            )
        return code

    def type(self, code):
        script, said, failed = (self._scratch / name for name in ("typed", "said", "failed"))
        code = re.sub(r"(?m)^(streammill serve[^#\n]*&) *(#.*)?$", r"\1 await_server", code)
        assert not re.search(r"(?m)^streammill serve[^&\n]*$", code), "this would never end"
        script.write_text(code)
        line = f"source {shlex.quote(str(script))} </dev/null &>>{shlex.quote(str(said))}; echo\n"
        if self._bash is None:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._bash = subprocess.Popen(["bash"], env=self._environment, bufsize=0, **pipes)
            line = Path(__file__).with_name("terminal.sh").read_text() + line
        self._bash.stdin.write(line.encode())
        finished = self._bash.stdout.readline() == b"\n"
        assert not failed.exists(), failed.read_text() + said.read_text()[-2000:]
        assert finished, code + said.read_text()[-2000:]

    def close(self):
        # An example need not close another library's connections.
        with warnings.catch_warnings(action="ignore", category=ResourceWarning):
            vars(sys.modules.pop("page")).clear()
            gc.collect()
        if self._bash is not None:
            self._bash.communicate()
