"""Collects the licence notices of the conda-forge packages whose code is in the wheel."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from packager.bundle import PackagingError

# Compiled into our own binaries, so no bundled file leads to them.
_COMPILED_IN = {"cli11", "cpp-httplib", "librdkafka", "nanobind", "nlohmann_json"}

_PREFACE = """\
This wheel holds code from the conda-forge packages below. Each is under its own licence, whose
notices are in the folder of its name. Their sources are named in the recipes at
https://github.com/conda-forge, and the licences' texts are at https://spdx.org/licenses.
web-app.txt has the notices of the npm packages in the web app.

"""


def write_notices(binaries: Iterable[Path], prefix: Path, folder: Path) -> None:
    """Fill `folder` with a list, and the notices, of the packages that `binaries` came from."""
    files = {str(path.relative_to(prefix)) for path in binaries if path.is_relative_to(prefix)}
    records = [json.loads(path.read_text()) for path in sorted(prefix.glob("conda-meta/*.json"))]
    used = [r for r in records if r["name"] in _COMPILED_IN or not files.isdisjoint(r["files"])]
    folder.mkdir(parents=True)
    for record in used:
        _copy_notices(record, prefix, folder / record["name"])
    lines = [f"{record['name']} {record['version']}: {record['license']}\n" for record in used]
    (folder / "README.txt").write_text(_PREFACE + "".join(lines))


def _copy_notices(record: dict[str, Any], prefix: Path, folder: Path) -> None:
    info = Path(record["extracted_package_dir"], "info")
    if not info.exists():
        raise PackagingError(
            f"the licence of {record['name']} was in conda's package cache, which has been "
            f"cleaned. Delete {prefix} and try again."
        )
    if (info / "licenses").exists():
        shutil.copytree(info / "licenses", folder)
    for name in record["files"]:
        if name.startswith("share/licenses/"):
            folder.mkdir(exist_ok=True)
            shutil.copy(prefix / name, folder)
