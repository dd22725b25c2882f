"""How a notebook shows a client or a table."""

from collections.abc import Iterable, Mapping
from html import escape


def _table(rows: Iterable[tuple[str, str]], heading: str) -> str:
    left = 'style="text-align: left"'
    cells = "".join(
        f"<tr><th {left}>{escape(name)}</th><td {left}>{escape(value)}</td></tr>"
        for name, value in rows
    )
    head = f'<thead><tr><th colspan="2" {left}>{escape(heading)}</th></tr></thead>'
    return f"<table>{head}<tbody>{cells}</tbody></table>"


def card(sections: Mapping[str, Iterable[tuple[str, str]]]) -> str:
    """A table of names and values under each heading. Empty values are left out."""
    tables = (_table([row for row in rows if row[1]], name) for name, rows in sections.items())
    # Jupyter would take what lies between two dollar signs for mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(tables)}</div>'
