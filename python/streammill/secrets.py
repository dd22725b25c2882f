"""Passwords, kept encrypted in the home folder. A value can be set but never read back."""

import builtins
import getpass
from dataclasses import KW_ONLY, dataclass

from streammill import _core
from streammill._arguments import text
from streammill._notices import warn
from streammill.errors import ArgumentError

__all__ = ["Secret", "list", "remove", "set"]


@dataclass(frozen=True, repr=False)
class Secret:
    """Stands for a password in a profile, and is looked up each time a connection is made.

    Parameters
    ----------
    name
        A saved secret. The same as writing ``"sm:NAME"``.
    env
        An environment variable instead. The same as writing ``"env:NAME"``.

    Examples
    --------
    >>> sm.profiles.add("prod", fields | {"sasl_password": sm.Secret(env="KAFKA_PW")})
    """

    name: str | None = None
    _: KW_ONLY
    env: str | None = None

    def __post_init__(self) -> None:
        """Refuse what cannot be a name."""
        if (self.name is None) == (self.env is None):
            raise ArgumentError('a Secret has a name or an env, as in Secret(env="KAFKA_PW").')
        _core.check_name(text("name", self.env if self.name is None else self.name), "secret")

    def __repr__(self) -> str:
        """Return the call that makes it."""
        return f"Secret(env={self.env!r})" if self.name is None else f"Secret({self.name!r})"

    def __str__(self) -> str:
        """Return the reference that a profile holds."""
        return f"env:{self.env}" if self.name is None else f"sm:{self.name}"


def set(name: str, value: str | None = None) -> Secret:
    """Save or replace a secret, and return a reference to it.

    Parameters
    ----------
    name
        Letters, digits, ``_``, ``-`` and ``.``.
    value
        Leave it out to be asked, which keeps it out of a notebook.
    """
    secret = Secret(text("name", name))
    if value is None:
        value = getpass.getpass(f"Value of {name} (not shown): ")
    _core.set_secret(name, text("value", value))
    return secret


def list() -> builtins.list[str]:
    """Return the secrets' names, sorted."""
    return _core.list_secrets()


def remove(name: str) -> None:
    """Remove a secret, with a warning if a profile still refers to it."""
    if warning := _core.remove_secret(text("name", name)):
        warn(warning)
