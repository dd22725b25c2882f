"""What `make reference` runs."""

from pathlib import Path

from manual import commands, package

DOCS = Path(__file__).parents[2] / "docs"

(DOCS / "cli-reference.md").write_text(commands.page())
(DOCS / "python-reference.md").write_text(package.page())
