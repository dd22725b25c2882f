"""Jars from Maven Central, fetched once."""

import hashlib
import sys
import tarfile
import tempfile
from pathlib import Path

from servers.lock import locked
from servers.server import cache_folder, output_of

_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"
# The environment's JDK brings its own authorities, which lack any that this machine has added.
_SYSTEM_TRUST_STORES = (Path("/etc/ssl/certs/java/cacerts"), Path("/etc/pki/java/cacerts"))


def class_path(*artifacts: str, versions_from: str | None = None) -> str:
    """Return a class path with each `group:artifact:version[:classifier]` and all that it needs.

    `versions_from` names a POM whose managed versions replace those that Maven would choose.
    """
    pom = _pom(artifacts, versions_from)
    jars = cache_folder() / "jars" / hashlib.sha256(pom.encode()).hexdigest()[:12]
    with locked(jars.with_suffix(".lock")):
        if not jars.exists():
            print(f"Fetching {artifacts[0]} (once)", file=sys.stderr)
            _fetch(pom, jars)
    return f"{jars}/*"


def unpacked(archive: str) -> Path:
    """Return a folder with the contents of `group:artifact:version:tar.gz:classifier`."""
    folder = cache_folder() / "jars" / hashlib.sha256(archive.encode()).hexdigest()[:12]
    with locked(folder.with_suffix(".lock")):
        if not folder.exists():
            print(f"Fetching {archive} (once)", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                _maven(_pom((), None), scratch, f"{_PLUGIN}:copy", f"-Dartifact={archive}")
                with tarfile.open(next(Path(scratch, "jars").iterdir())) as files:
                    files.extractall(Path(scratch, "contents"), filter="data")
                Path(scratch, "contents").rename(folder)
    return folder


def _pom(artifacts: tuple[str, ...], versions_from: str | None) -> str:
    element = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>"
    dependencies = ""
    for artifact in artifacts:
        parts = artifact.split(":")
        classifier = "".join(f"<classifier>{name}</classifier>" for name in parts[3:])
        dependencies += f"<dependency>{element.format(*parts)}{classifier}</dependency>"
    managed = ""
    if versions_from:
        managed = (
            f"<dependencyManagement><dependencies><dependency>"
            f"{element.format(*versions_from.split(':'))}<type>pom</type><scope>import</scope>"
            f"</dependency></dependencies></dependencyManagement>"
        )
    return (
        f"<project><modelVersion>4.0.0</modelVersion>{element.format('streammill', 'jars', 1)}"
        f"{managed}<dependencies>{dependencies}</dependencies></project>"
    )


def _fetch(pom: str, jars: Path) -> None:
    with tempfile.TemporaryDirectory(dir=jars.parent) as scratch:
        _maven(pom, scratch, f"{_PLUGIN}:copy-dependencies", "-DincludeScope=runtime")
        Path(scratch, "jars").rename(jars)


def _maven(pom: str, scratch: str, *arguments: str) -> None:
    """Run a goal that copies files into `scratch`/jars."""
    trust = [f"-Djavax.net.ssl.trustStore={s}" for s in _SYSTEM_TRUST_STORES if s.exists()][:1]
    Path(scratch, "pom.xml").write_text(pom)
    maven = ["mvn", "--quiet", "--batch-mode", "--file", f"{scratch}/pom.xml", *trust]
    output_of("fetching jars", [*maven, *arguments, f"-DoutputDirectory={scratch}/jars"])
