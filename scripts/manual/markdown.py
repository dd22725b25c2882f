"""Plain text as Markdown."""

import re
from collections.abc import Iterable


def prose(text: str) -> str:
    """Return it on one line. Backticks make code, and nothing else has a meaning."""
    parts = " ".join(text.split()).replace("``", "`").split("`")
    parts[::2] = [re.sub(r"[*<\[]|(?<!\w)_", r"\\\g<0>", part) for part in parts[::2]]
    return "`".join(parts)


def anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def table(header: tuple[str, str], rows: Iterable[tuple[str, str]]) -> str:
    """Return a table whose first column is code, or nothing if there are no rows."""
    cells = [(f"`{term}`", prose(meaning)) for term, meaning in rows]
    lines = [header, ("---", "---"), *cells] if cells else []
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def document(parts: Iterable[str]) -> str:
    notice = "<!-- Written by `make reference`. Change the source, not this page. -->"
    return "\n\n".join(filter(None, [notice, *parts])) + "\n"
