"""Where tables are kept, shared with the command line. By default that is the home folder."""

import os
from collections.abc import Mapping

from streammill import _core
from streammill._arguments import Seconds, seconds
from streammill._notices import warn
from streammill._settings import settings_source
from streammill.profiles import Check, Step

__all__ = ["reset", "set", "show", "test"]


def set(
    config: Mapping[str, object] | str | None = None, *, file: str | os.PathLike[str] | None = None
) -> None:
    """Use a REST catalog or S3 from now on. Passwords are moved to the secret store.

    This replaces the earlier settings. Tables and pipelines that are open keep those.

    Parameters
    ----------
    config
        Settings under pyiceberg's names, any of whose passwords may be a `Secret`; or a file's
        text.
    file
        Instead of `config`: JSON, YAML, or a ``.pyiceberg.yaml`` with one catalog.

    Raises
    ------
    ConfigError
        Names the setting at fault, and never its value. Nothing is saved.

    Examples
    --------
    >>> sm.catalog.set({"uri": "https://catalog.example.com", "token": "env:CATALOG_TOKEN"})
    >>> sm.catalog.set({"warehouse": "s3://bucket/lake", "s3.region": "eu-west-1"})
    """
    source = settings_source("the catalog's settings", config, file)
    for warning in _core.set_catalog(source, file is not None):
        warn(warning)


def show() -> dict[str, str]:
    """Return the settings in force, with references in place of their secrets."""
    return _core.current_catalog()


def test(*, timeout: Seconds | None = None) -> Check:
    """Resolve the secrets, list the tables and try their files.

    A step that fails is reported in the result, not raised.

    Examples
    --------
    >>> sm.catalog.test().failed_step
    'files'
    """
    steps, error = _core.check_catalog(seconds(timeout))
    return Check(tuple(Step(*step) for step in steps), error)


def reset() -> None:
    """Go back to the catalog in the home folder. No table is touched."""
    _core.reset_catalog()
