"""The project's own checks fail when they should."""

import json
import os
import platform
import shutil
from pathlib import Path

import pytest

from linting import layers
from linting.tidy import Tidy

ROOT = Path(__file__).parents[3]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def problems(source_root, name, include):
    write(source_root / "engine/client.h", "")
    file = write(source_root / name, f"#pragma once\n{include}\n")
    return [found.removeprefix(f"{file}:") for found in layers.violations(source_root, [file])]


@pytest.mark.parametrize(
    ("name", "include"),
    [
        ("read/tail.cpp", '#include "read/tail.h"'),
        ("broker/kafka/reader.cpp", '#include "base/text.h"'),
        ("engine/client.cpp", '#include "land/pipeline.h"'),
        ("base/socket.cpp", "#include <net/if.h>"),
    ],
)
def test_a_folder_may_use_itself_and_those_before_it(tmp_path, name, include):
    assert problems(tmp_path, name, include) == []


@pytest.mark.parametrize(
    ("name", "include", "problem"),
    [
        ("base/a.h", '#include "net/http.h"', "2: base/ may not use net/"),
        ("codec/json/a.cpp", '#  include "read/read.h"', "2: codec/ may not use read/"),
        ("read/a.cpp", "#include <engine/client.h>", "2: read/ may not use engine/"),
        ("watch/a.cpp", '#include "read/read.h"', "2: watch/ and read/ may not use each other"),
        ("land/a.cpp", '#include "watch/a.h"', "2: land/ and watch/ may not use each other"),
        ("read/a.cpp", '#include "land/a.h"', "2: read/ and land/ may not use each other"),
        ("base/a.cpp", '#include "base/../cli/run.h"', "2: name the header by its path"),
        ("base/a.cpp", '#include "text.h"', "2: name the header by its path"),
        ("extras/a.cpp", "", "1: extras has no place"),
    ],
)
def test_any_other_include_is_reported(tmp_path, name, include, problem):
    [found] = problems(tmp_path, name, include)
    assert found.startswith(problem)


class Checkout:
    """One source and one header under the project's clang-tidy settings."""

    def __init__(self, root, flags=""):
        self.root = root
        self.header = write(root / "src/a.h", "#pragma once\nint answer();\n")
        self.source = write(root / "src/a.cpp", '#include "a.h"\nint answer() { return 1; }\n')
        shutil.copy(ROOT / ".clang-tidy", root)
        compiler = f"{os.environ['STREAMMILL_ENV']}/bin/{platform.machine()}-conda-linux-gnu-g++"
        entry = {
            "directory": str(root / "build"),
            "file": str(self.source),
            "command": f"{compiler} -std=c++20 {flags} -c {self.source}",
        }
        write(root / "build/compile_commands.json", json.dumps([entry]))

    def passes(self, *files):
        return Tidy(self.root, self.root.parent / "cache").check(files or [self.source])


@pytest.fixture
def checkout(tmp_path, capsys):
    """One that has passed, and so is in the cache."""
    checkout = Checkout(tmp_path / "first")
    assert checkout.passes()
    assert "1 to check" in capsys.readouterr().out
    return checkout


def test_another_checkout_reuses_the_cache(checkout, tmp_path, capsys):
    assert Checkout(tmp_path / "second").passes()
    assert "0 to check, 1 cached" in capsys.readouterr().out


def test_a_finding_in_an_included_header_fails_every_time(checkout, capsys):
    write(checkout.header, "#pragma once\nint answer();\nint BadName();\n")
    assert [checkout.passes(), checkout.passes(checkout.header)] == [False, False]
    assert "readability-identifier-naming" in capsys.readouterr().out


def test_the_analyzer_runs(checkout, capsys):
    write(checkout.source, '#include "a.h"\nint answer() { int* p = nullptr; return *p; }\n')
    assert not checkout.passes()
    assert "clang-analyzer-core.NullDereference" in capsys.readouterr().out


def test_new_settings_or_flags_are_checked_anew(checkout, tmp_path):
    assert not Checkout(tmp_path / "second", flags="-Danswer=+").passes()
    stricter = "InheritParentConfig: true\nChecks: modernize-use-trailing-return-type\n"
    write(checkout.root / "src/.clang-tidy", stricter)
    assert not checkout.passes()


def test_a_header_that_nothing_includes_is_checked_too(checkout):
    assert checkout.passes(write(checkout.root / "src/good.h", "#pragma once\nint good();\n"))
    assert not checkout.passes(write(checkout.root / "src/bad.h", "#pragma once\nint Bad();\n"))


def test_a_missing_include_fails(checkout, capsys):
    checkout.header.unlink()
    assert not checkout.passes()
    assert "'a.h' file not found" in capsys.readouterr().out
