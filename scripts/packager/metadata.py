"""The .dist-info folder that pyproject.toml describes."""

import shutil
import tomllib
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def _extra_fields(extras: dict[str, list[str]]) -> Iterator[str]:
    for extra, requirements in extras.items():
        yield f"Provides-Extra: {extra}"
        yield from (f'Requires-Dist: {each}; extra == "{extra}"' for each in requirements)


def write_dist_info(parent: Path) -> Path:
    """Make the folder in `parent`, with all that does not depend on the build, and return it."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    fields = [
        "Metadata-Version: 2.4",
        f"Name: {project['name']}",
        f"Version: {project['version']}",
        f"Summary: {project['description']}",
        f"License-Expression: {project['license']}",
        "License-File: LICENSE",
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {requirement}" for requirement in project["dependencies"]),
        *_extra_fields(project["optional-dependencies"]),
        "Description-Content-Type: text/markdown",
        "",
        (ROOT / project["readme"]).read_text(encoding="utf-8"),
    ]
    scripts = [f"{name} = {target}\n" for name, target in project["scripts"].items()]

    folder = parent / f"{project['name']}-{project['version']}.dist-info"
    (folder / "licenses").mkdir(parents=True)
    shutil.copy(ROOT / "LICENSE", folder / "licenses")
    (folder / "METADATA").write_text("\n".join(fields), encoding="utf-8")
    (folder / "entry_points.txt").write_text("".join(["[console_scripts]\n", *scripts]))
    return folder
