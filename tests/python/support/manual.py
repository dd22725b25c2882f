"""The examples in README.md and docs/, and what can be checked of one without running it."""

import ast
import inspect
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import streammill as sm
from manual.commands import describe

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LANGUAGES = {"python": "python", "py": "python", "sh": "sh", "bash": "sh", "shell": "sh"}
_BLOCK = re.compile(
    r"^(?: *<!-- not run: ([^\n]+) -->\n)?( *)```(\w*)\n(.*?)^\2```$", re.MULTILINE | re.DOTALL
)


@dataclass(frozen=True)
class Example:
    page: str
    line: int
    language: str
    code: str
    #: Why it cannot run here, or "".
    excuse: str


def examples_in(page):
    text = page.read_text()
    return [
        Example(
            page=page.name,
            line=text.count("\n", 0, block.start(4)) + 1,
            language=LANGUAGES[block[3]],
            code=re.sub(f"(?m)^{block[2]}", "", block[4]),
            excuse=block[1] or "",
        )
        for block in _BLOCK.finditer(text)
        if block[3] in LANGUAGES
    ]


def check_command(words):
    """The words after `streammill` must name a command, and give it what it takes."""
    command = describe()
    while command.subcommands and words and not words[0].startswith("-"):
        assert words[0] in command.subcommands, f"there is no command {words[0]}"
        command, words = command.child(words[0]), words[1:]
    values = {}
    for term in command.options:
        *names, value = re.fullmatch(r"(?:(\S+), )?(\S+) ?(.*)", term).groups()
        values |= dict.fromkeys(names, value)
    positionals, rest = 0, iter(words)
    for word in rest:
        if word == "--":
            break
        if word == "-" or not word.startswith("-"):
            positionals += 1
            continue
        name, equals, _ = word.partition("=")
        assert name in values, f"there is no option {name}"
        assert equals or not values[name] or next(rest, None) is not None, f"{name} needs a value"
    needed = [name for name in command.arguments if f"[{name}]" not in command.usage]
    assert len(needed) <= positionals <= len(command.arguments), f"the usage is {command.usage}"


def check_shell(code):
    subprocess.run(["bash", "-n"], input=code.encode(), check=True)
    for target in re.findall(r"^make (\w+)", code, re.MULTILINE):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text(), f"there is no target {target}"
    calls = r"(?:^|[|&(;] *|=\S* |bin/)streammill (?=(.*))"
    for line in re.findall(calls, re.sub(r"\\\n *", "", code), re.MULTILINE):
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = []
        for word in lexer:
            if set(word) <= set(lexer.punctuation_chars):
                break
            words.append(word)
        check_command(words)


def _named(node):
    """What of streammill's an expression stands for, or None. `client` is always a client."""
    match node:
        case ast.Name("sm" | "streammill"):
            return sm
        case ast.Name("client") | ast.Call(ast.Attribute(ast.Name("sm"), "stream")):
            return sm.stream("kafka://127.0.0.1:1")
        case ast.Attribute(owner, name) if (found := _named(owner)) is not None:
            return getattr(found, name)
    return None


def check_python(code):
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and node.module):
            if re.match(r"(from|import) streammill", statement := ast.unparse(node)):
                exec(statement, {})
        elif isinstance(node, ast.Call) and (called := _named(node.func)) is not None:
            keywords = {each.arg: None for each in node.keywords if each.arg}
            inspect.signature(called).bind(*node.args, **keywords)


def check(example):
    (check_python if example.language == "python" else check_shell)(example.code)
