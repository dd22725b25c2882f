"""The table of commands, as `--help` gives it."""

import functools
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass

from manual.markdown import document, prose, table

_SECTION = re.compile(r"\n\n(Commands|Arguments|Options|Examples):\n")


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    summary: str
    usage: str
    details: str
    subcommands: dict[str, str]
    arguments: dict[str, str]
    #: By their terms, as in "-n, --limit N|all".
    options: dict[str, str]
    examples: list[str]

    def child(self, name: str) -> "Command":
        return describe(*self.words, name)


def _entries(section: str) -> dict[str, str]:
    """A meaning follows its term after two spaces or on the next line, and may be wrapped."""
    entries = re.findall(r"^  (\S.*?)(?:  |\n)(.*(?:\n   .*)*)", section, re.MULTILINE)
    return {term: " ".join(meaning.split()) for term, meaning in entries}


@functools.cache
def describe(*words: str) -> Command:
    text = subprocess.check_output(["streammill", *words, "--help"], text=True)
    opening, *rest = _SECTION.split(text.rstrip())
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    summary, usage, *details = opening.split("\n\n")
    return Command(
        words=words,
        summary=summary,
        usage=usage.removeprefix("Usage: "),
        details=" ".join(details),
        subcommands=_entries(sections.get("Commands", "")),
        arguments=_entries(sections.get("Arguments", "")),
        options=_entries(sections["Options"]),
        examples=[line.strip() for line in sections.get("Examples", "").splitlines()],
    )


def walk(command: Command) -> Iterator[Command]:
    """Yield the commands under it, at any depth."""
    for name in command.subcommands:
        yield command.child(name)
        yield from walk(command.child(name))


def _section(command: Command) -> Iterator[str]:
    yield f"{'#' * (len(command.words) + 1)} {' '.join(command.words)}"
    if not command.subcommands:
        yield f"`{command.usage}`"
    yield prose(f"{command.summary} {command.details}")
    terms = command.arguments | command.options
    del terms["-h, --help"]
    yield table(("Argument", "Meaning"), terms.items())


def page() -> str:
    opening = [
        "# Command reference",
        "Every command and option. `--help` gives the same, with examples.",
        "[The command line](cli.md) explains output formats and exit codes.",
        " · ".join(f"[{name}](#{name})" for name in describe().subcommands),
    ]
    return document([*opening, *(part for each in walk(describe()) for part in _section(each))])
