"""What must hold of the docs as text: references, links, and examples that cannot be run."""

import doctest
import re

import pytest

from manual import commands, markdown, package
from support.manual import PAGES, ROOT, check, check_python, check_shell, examples_in

NOT_RUN = [example for page in PAGES for example in examples_in(page) if example.excuse]


@pytest.mark.parametrize(("name", "source"), [("cli", commands), ("python", package)])
def test_the_reference_is_current(name, source):
    is_current = (ROOT / f"docs/{name}-reference.md").read_text() == source.page()
    assert is_current, "run `make reference`"


def test_the_overview_names_every_command():
    named = re.findall(r"`([a-z-]+)", (ROOT / "docs/cli.md").read_text())
    assert set(commands.describe().subcommands) <= set(named)


@pytest.mark.parametrize("example", NOT_RUN, ids=lambda each: f"{each.page}: {each.excuse}")
def test_an_example_that_is_not_run_names_only_what_exists(example):
    check(example)


def test_so_do_the_examples_in_help_and_docstrings():
    for command in [commands.describe(), *commands.walk(commands.describe())]:
        check_shell("\n".join(command.examples))
    for file in (ROOT / "python/streammill").glob("*.py"):
        for docstring in re.findall(r'"""(.*?)"""', file.read_text(), re.DOTALL):
            for example in doctest.DocTestParser().get_examples(docstring):
                check_python(example.source)


@pytest.mark.parametrize(
    ("checker", "code"),
    [
        (check_shell, "streammill raed prod orders"),
        (check_shell, "true && streammill profile add prod --fiel a"),
        (check_shell, "A=$(streammill read prod)"),
        (check_shell, "/opt/bin/streammill read prod orders \\\n  --limit"),
        (check_shell, "make tests"),
        (check_python, "sm.profiles.save('prod')"),
        (check_python, "sm.stream('prod').read('orders', limt=5)"),
        (check_python, "from streammill.testing import run"),
    ],
)
def test_those_checks_can_fail(checker, code):
    with pytest.raises((AssertionError, AttributeError, ImportError, TypeError)):
        checker(code)


def without_code(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    return set(map(markdown.anchor, re.findall(r"^#+ (.*)", without_code(page), re.MULTILINE)))


def test_every_link_leads_somewhere_and_the_readme_to_every_page():
    broken = []
    for page in [*PAGES, ROOT / "CONTRIBUTING.md"]:
        for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", without_code(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    assert [page.name for page in PAGES[1:] if page.name not in PAGES[0].read_text()] == []
