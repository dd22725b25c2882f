"""A small file system that can really be filled."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from soaking.task import SoakError


class Disk:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._ballast = folder / "ballast"

    @contextlib.contextmanager
    def mounted(self, mebibytes: int) -> Iterator[None]:
        command = ["mount", "-t", "tmpfs", "-o", f"size={mebibytes}m,mode=700", "soak"]
        mount = subprocess.run([*command, self.folder], capture_output=True, text=True, check=False)
        if mount.returncode != 0:
            raise SoakError(
                f"cannot mount a disk to fill ({mount.stderr.strip()}). Allow user namespaces, "
                "or give --faults without full-disk."
            )
        try:
            yield
        finally:
            subprocess.run(["umount", "--lazy", self.folder], check=False)

    def fill(self, spare_bytes: int) -> None:
        """Take all the space but that much."""
        if not self.folder.is_mount():
            raise SoakError(f"{self.folder} is not the soak's own disk, so it is not filled")
        with self._ballast.open("ab") as ballast:
            size = ballast.tell()
            more = shutil.disk_usage(self.folder).free - spare_bytes
            if more <= 0:
                ballast.truncate(max(0, size + more))
                return
            # If somebody else has just written, the next call gets it right.
            with contextlib.suppress(OSError):
                os.posix_fallocate(ballast.fileno(), size, more)

    def free(self) -> None:
        self._ballast.unlink(missing_ok=True)
