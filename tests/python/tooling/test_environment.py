"""What a machine without the prerequisites is told."""

import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[3]
BASIC_TOOLS = "bash cut dirname flock head mkdir realpath rm sed sha256sum uname"


def test_a_missing_package_manager_gets_one_line_on_how_to_install_it(tmp_path):
    for tool in BASIC_TOOLS.split():
        (tmp_path / tool).symlink_to(shutil.which(tool))
    bare = {"PATH": str(tmp_path), "HOME": str(tmp_path)}

    build = subprocess.run(
        [ROOT / "scripts/build"], env=bare, capture_output=True, text=True, check=False
    )

    assert build.returncode == 1
    [line] = (build.stdout + build.stderr).splitlines()
    assert line.startswith("streammill needs micromamba, mamba or conda. Install one: ")
