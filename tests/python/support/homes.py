"""Backups, and moving between home folders."""

import hashlib
import io
import tarfile

import pytest

ROOT = "streammill-backup/"


def entries_of(archive):
    """The bytes of each file, by its path within the backup's folder."""
    with tarfile.open(archive) as tar:
        return {each.name.removeprefix(ROOT): tar.extractfile(each).read() for each in tar}


def pack(archive, entries, *more, reseal=False):
    """Writes `entries` as a backup does, then the `TarInfo`s of `more`."""
    if reseal:
        sums = [
            f"{hashlib.sha256(data).hexdigest()}  {name}\n"
            for name, data in entries.items()
            if name != "SHA256SUMS"
        ]
        entries = entries | {"SHA256SUMS": "".join(sums).encode()}
    with tarfile.open(archive, "w") as tar:
        for name, data in entries.items():
            entry = tarfile.TarInfo(ROOT + name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
        for entry in more:
            tar.addfile(entry)
    return archive


def files_in(folder):
    """The bytes of every file at any depth, by its path from there."""
    found = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


@pytest.fixture
def move_home(tmp_path, monkeypatch):
    """Points STREAMMILL_HOME at another folder, by default a new one, and returns that."""

    def move(folder=None):
        folder = folder or tmp_path / "another home"
        monkeypatch.setenv("STREAMMILL_HOME", str(folder))
        return folder

    return move
