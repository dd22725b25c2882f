"""The last step of scripts/wheel: packs what is in build/ and prints the wheel's path."""

import base64
import csv
import hashlib
import os
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

from packager.bundle import Bundle, PackagingError
from packager.metadata import ROOT, write_dist_info
from packager.notices import write_notices

_BUILT = ROOT / "build/python/streammill"
# For each ABI: the wheel's tag, the module's name in it, and the built module.
_MODULES = {
    "abi3": ("cp312-abi3", "_core.abi3.so", _BUILT / "_core.abi3.so"),
    "cp311": ("cp311-cp311", "_core.so", ROOT / "build/_core_cp311.so"),
}


def build_wheel(abi: str, folder: Path) -> Path:
    python_tag, module_name, module = _MODULES[abi]
    prefix = Path(os.environ["STREAMMILL_ENV"])
    bundle = Bundle(
        {
            module_name: module,
            "bin/streammill": _BUILT / "bin/streammill",
            "lib/libstreammill.so": _BUILT / "lib/libstreammill.so",
            # The engine loads it on first use, by this name, from its own folder.
            "lib/libduckdb.so": prefix / "lib/libduckdb.so",
        },
        prefix,
    )
    tag = f"{python_tag}-{bundle.platform_tag()}"

    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch, "tree")
        caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / "python/streammill", tree / "streammill", ignore=caches)
        bundle.copy_to(tree / "streammill")
        shutil.copytree(_BUILT / "web", tree / "streammill/web")
        dist_info = write_dist_info(tree)
        write_notices(bundle.sources.values(), prefix, dist_info / "licenses/bundled")
        shutil.copy(_BUILT / "web/licences.txt", dist_info / "licenses/bundled/web-app.txt")
        (dist_info / "WHEEL").write_text(
            f"Wheel-Version: 1.0\nGenerator: streammill\nRoot-Is-Purelib: false\nTag: {tag}\n"
        )
        wheel = Path(scratch, f"{dist_info.stem}-{tag}.whl")
        _zip(tree, dist_info / "RECORD", wheel)
        folder.mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(wheel, folder / wheel.name))


def _zip(tree: Path, record: Path, wheel: Path) -> None:
    files = sorted(filter(Path.is_file, tree.rglob("*")))
    with record.open("w", newline="") as text:
        rows = csv.writer(text, lineterminator="\n")
        for file in files:
            digest = base64.urlsafe_b64encode(hashlib.sha256(file.read_bytes()).digest()).decode()
            size = file.stat().st_size
            rows.writerow([file.relative_to(tree), f"sha256={digest.rstrip('=')}", size])
        rows.writerow([record.relative_to(tree), "", ""])
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in [*files, record]:
            archive.write(file, file.relative_to(tree))


if __name__ == "__main__":
    try:
        print(build_wheel(sys.argv[1], Path(sys.argv[2])))
    except PackagingError as error:
        sys.exit(f"scripts/wheel: {error}")
