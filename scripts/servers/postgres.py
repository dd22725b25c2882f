"""PostgreSQL, set up for logical replication. Anyone on this machine may log in as `postgres`."""

import json
import os
import pwd
import re
import shutil
import signal
import tempfile
from pathlib import Path

from servers.server import HOST, STOP_SECONDS, Server, output_of

USER = "postgres"
_SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "wal_level": "logical",
    "fsync": "off",
    "shared_buffers": "16MB",
    # These leave nothing behind after a kill.
    "shared_memory_type": "mmap",
    "dynamic_shared_memory_type": "mmap",
}


class Postgres(Server):
    """It refuses to run as root, so for root it runs as `nobody`, from a copy in reach of that."""

    ready_line = "database system is ready to accept connections"

    @property
    def url(self) -> str:
        return f"postgresql://{USER}@{HOST}:{self.port('sql')}/postgres"

    def exports(self) -> dict[str, str]:
        return {"POSTGRES_URL": self.url}

    def prepare(self) -> list[str]:
        programs = Path(os.environ["STREAMMILL_ENV"], "bin")
        data = self.folder / "data"
        launcher: list[str] = []
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            if not self._copy.exists():
                self._make_copy(programs.parent, user)
            programs, data = self._copy.resolve() / "bin", self._copy.resolve() / "data"
            launcher = ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}"]
            launcher += ["--clear-groups", "env", "-i", f"--chdir={data}"]
        if not (data / "PG_VERSION").exists():
            options = [f"--username={USER}", "--auth=trust", "--encoding=UTF8", "--no-locale"]
            output_of("initdb", [*launcher, f"{programs}/initdb", *options, "--no-sync", str(data)])
        settings = _SETTINGS | {"port": self.port("sql")}
        flags = [f"--{name}={value}" for name, value in settings.items()]
        return [*launcher, f"{programs}/postgres", "-D", str(data), *flags]

    def kill(self) -> None:
        # Its own form of a crash, which ends its children too.
        self.process.send(signal.SIGQUIT)
        if not self.process.wait(STOP_SECONDS):
            super().kill()

    def discard(self) -> None:
        self.kill()
        if self._copy.exists():
            shutil.rmtree(self._copy.resolve())
        super().discard()

    @property
    def _copy(self) -> Path:
        return self.folder / "copy"

    def _make_copy(self, environment: Path, user: pwd.struct_passwd) -> None:
        copy = Path(tempfile.mkdtemp(prefix="pg-", dir="/tmp"))
        self._copy.unlink(missing_ok=True)
        self._copy.symlink_to(copy)
        # Its programs hold the paths of their data. Slashes keep each at the length that it had.
        old = bytes(environment)
        new = bytes(copy).ljust(len(old), b"/")
        for file in _files_of_server(environment):
            target = copy / file.relative_to(environment)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(file.read_bytes().replace(old, new))
        for path in (copy, *copy.rglob("*")):
            path.chmod(0o755)
        (copy / "data").mkdir(mode=0o700)
        os.chown(copy / "data", user.pw_uid, user.pw_gid)


def _files_of_server(environment: Path) -> set[Path]:
    """Return its data, plug-ins and time zones, two of its programs, and their libraries."""
    package = next(environment.glob("conda-meta/postgresql-[0-9]*.json"))
    names = json.loads(package.read_text())["files"]
    libraries = next(environment.glob("conda-meta/libpq-[0-9]*.json"))
    names += json.loads(libraries.read_text())["files"]
    programs = [str(environment / "bin" / name) for name in ("initdb", "postgres")]
    needed = re.findall(r"=> (/.*) \(0x", output_of("ldd", ["ldd", *programs]))
    files = {environment / name for name in names if re.match(r"share/|lib/[^/]*\.so$", name)}
    files |= {Path(os.path.normpath(path)) for path in (*programs, *needed)}
    files |= set(environment.glob("share/zoneinfo/**/*"))
    return {file for file in files if file.is_relative_to(environment) and file.is_file()}
