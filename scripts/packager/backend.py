"""The PEP 517 backend, so that `pip install` builds what `make wheel` does.

It runs in the installer's Python, and so uses the standard library alone.
"""

import os
import subprocess
import sys
from pathlib import Path

from packager.metadata import ROOT, write_dist_info


class UnsupportedOperation(Exception):  # noqa: N818 - PEP 517 gives the name.
    """Tells a front end to build the wheel straight from the checkout."""


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: object = None
) -> str:
    return write_dist_info(Path(metadata_directory)).name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None
) -> str:
    abi = "abi3" if sys.version_info >= (3, 12) else "cp311"
    # The installer's isolation is for its own Python, and would hide packages from the build's.
    environment = {name: value for name, value in os.environ.items() if name[:6] != "PYTHON"}
    build = subprocess.run(
        ["bash", str(ROOT / "scripts/wheel"), abi, wheel_directory],
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    if build.returncode != 0:
        sys.exit(build.returncode)  # The build has said why; a traceback would bury that.
    return Path(build.stdout.strip()).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("streammill has no source archive. Build its wheel from a checkout.")
