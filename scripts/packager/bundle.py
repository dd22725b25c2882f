"""Copies the product's binaries into a package, with every library that they need."""

import hashlib
import os
import platform
import re
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packager import elf

# Every Linux has these. A second libgcc_s would be a second exception unwinder.
_SYSTEM = re.compile(r"(lib(c|m|dl|rt|pthread|resolv|util|gcc_s)|ld-linux[\w-]*)\.so\.\d+")
# Mangled names, and the C++ runtime's plain ones.
_CPP_PREFIXES = ("_Z", "__cxa_", "__dynamic_cast", "__gxx_", "__once_proxy")
# The newest symbol version of libgcc_s that manylinux_2_28 promises.
_NEWEST_GCC = (7, 0, 0)


class PackagingError(Exception):
    """The wheel would not be whole."""


class Bundle:
    """`binaries` maps paths in the package to built files, whose needs `prefix` supplies."""

    def __init__(self, binaries: Mapping[str, Path], prefix: Path) -> None:
        self._prefix = prefix
        self.sources = dict(binaries)
        self._names = {Path(target).name: Path(target).name for target in binaries}
        self._add_needs_of(binaries.values())

    def _add_needs_of(self, files: Iterable[Path]) -> None:
        for file in files:
            for name in elf.needed_libraries(file):
                if name in self._names or _SYSTEM.fullmatch(name):
                    continue
                library = self._prefix / "lib" / name
                if not library.exists():
                    raise PackagingError(
                        f"{file} needs {name}. Add its package to environment.yml."
                    )
                # The loader takes any loaded library of the same name, such as pyarrow's libarrow.
                digest = hashlib.sha256(library.read_bytes()).hexdigest()[:8]
                self._names[name] = name.replace(".so", f"-sm{digest}.so", 1)
                self.sources[f"lib/{self._names[name]}"] = library
                self._add_needs_of([library])

    def copy_to(self, package: Path) -> None:
        with (
            tempfile.NamedTemporaryFile("w") as table,
            ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool,
        ):
            table.writelines(f"{symbol} {symbol}.sm\n" for symbol in self._cpp_symbols())
            table.flush()
            list(pool.map(lambda name: self._copy(name, package, Path(table.name)), self.sources))

    def _cpp_symbols(self) -> list[str]:
        """Return the symbols that need names of their own, as the libraries do.

        The loader keeps one definition of an STB_GNU_UNIQUE symbol for the whole process, and
        prefers any definition that was loaded with RTLD_GLOBAL. Either would mix our Arrow or
        libstdc++ with another version, such as pyarrow's.
        """
        exports = [name for file in self.sources.values() for name in elf.exported_symbols(file)]
        return sorted({name for name in exports if name.startswith(_CPP_PREFIXES)})

    def _copy(self, target: str, package: Path, symbol_table: Path) -> None:
        file = package / target
        file.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["strip", "--strip-unneeded", "-o", file, self.sources[target]], check=True)
        file.chmod(0o755)

        # OpenSSL, SASL and Kerberos would load settings and plug-ins from the builder's folders.
        prefix = bytes(self._prefix)
        nowhere = b"/nonexistent".ljust(len(prefix), b"/")
        file.write_bytes(file.read_bytes().replace(prefix, nowhere))

        elf.rename_symbols(file, symbol_table)
        libraries = package / "lib"
        needs = [name for name in elf.needed_libraries(file) if name in self._names]
        elf.relink(
            file,
            renames={name: self._names[name] for name in needs},
            search_path=f"$ORIGIN/{os.path.relpath(libraries, file.parent)}",
            soname=file.name if file.parent == libraries else None,
        )

    def platform_tag(self) -> str:
        """Return the manylinux tag for the oldest glibc that runs every binary."""
        glibc: set[tuple[int, ...]] = {(2, 28)}
        for file in self.sources.values():
            glibc |= elf.needed_versions(file, "GLIBC")
            if any(version > _NEWEST_GCC for version in elf.needed_versions(file, "GCC")):
                raise PackagingError(f"{file} needs a newer libgcc_s than manylinux promises.")
        major, minor, *_ = max(glibc)
        return f"manylinux_{major}_{minor}_{platform.machine()}"
