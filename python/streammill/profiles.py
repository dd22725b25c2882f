"""Saved ways to clusters, shared with the command line. `streammill.stream` takes their names."""

import builtins
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypedDict

from streammill import _core
from streammill._arguments import Seconds, seconds, text
from streammill._notices import warn
from streammill._settings import settings_source
from streammill.errors import StreammillError

__all__ = ["Check", "ProfileInfo", "Step", "add", "export", "list", "remove", "template", "test"]


class ProfileInfo(TypedDict):
    """One entry of `list`."""

    name: str
    type: str
    address: str


class Step(NamedTuple):
    """One step of `test`. Its status is ok, failed, not used, not tried or warning."""

    name: str
    status: str
    detail: str


@dataclass(frozen=True, repr=False)
class Check:
    """What `test` found. True if no step failed; otherwise `error` says why."""

    steps: tuple[Step, ...]
    error: StreammillError | None

    @property
    def ok(self) -> bool:
        """Whether no step failed."""
        return self.error is None

    @property
    def failed_step(self) -> str | None:
        """The name of the step that failed."""
        return next((step.name for step in self.steps if step.status == "failed"), None)

    def __bool__(self) -> bool:
        """Return `ok`."""
        return self.ok

    def __repr__(self) -> str:
        """Return a line for each step."""
        return "\n".join(f"{s.name:<22}{s.status:<11}{s.detail}".rstrip() for s in self.steps)


def template(broker: str = "kafka", *, format: Literal["yaml", "json"] = "yaml") -> str:
    """Return the text of a profile to fill in, for kafka, redpanda, pulsar, nats or kinesis."""
    return _core.profile_template(text("broker", broker), text("format", format))


def add(
    name: str,
    config: Mapping[str, object] | str | None = None,
    *,
    file: str | os.PathLike[str] | None = None,
    replace: bool = False,
) -> None:
    """Save a profile. Passwords in it are moved to the secret store.

    Saving the same profile again changes nothing, so a notebook can begin with this.

    Parameters
    ----------
    name
        Letters, digits, ``_``, ``-`` and ``.``.
    config
        Its fields, any of which may be a `Secret`; or the text of a profile file.
    file
        Instead of `config`: JSON, YAML or a ``client.properties``.
    replace
        Whether to replace a different profile of that name.

    Raises
    ------
    ConfigError
        Names the field at fault, and never its value. Nothing is saved.

    Examples
    --------
    >>> sm.profiles.add("local", {"bootstrap_servers": "localhost:9092"})
    >>> sm.profiles.add("cloud", file="client.properties")
    """
    source = settings_source("the profile's fields", config, file)
    save = _core.add_profile if file is None else _core.add_profile_file
    for warning in save(text("name", name), source, bool(replace)):
        warn(warning)


def list() -> builtins.list[ProfileInfo]:
    """Return each saved profile's name, type and address, sorted by name.

    While ``STREAMMILL_URL`` is set, they are those that the server lets you use here.
    """
    rows = _core.list_profiles(None)
    return [{"name": name, "type": kind, "address": address} for name, kind, address, _ in rows]


def test(name: str, *, topic: str | None = None, timeout: Seconds | None = None) -> Check:
    """Try each step of using a profile or URL, and create its bootstrap topics.

    A step that fails is reported in the result, not raised.

    Parameters
    ----------
    name
        A saved profile, or a URL.
    topic
        A topic to try reading as well.
    timeout
        Seconds for the whole test.

    Examples
    --------
    >>> sm.profiles.test("prod").failed_step
    'sign-in'
    """
    topic = None if topic is None else text("topic", topic)
    steps, error = _core.check_profile(text("name", name), topic, seconds(timeout))
    return Check(tuple(Step(*step) for step in steps), error)


def remove(name: str) -> None:
    """Remove a profile, and the passwords moved out of it that no other profile uses."""
    _core.remove_profile(text("name", name))


def export(name: str, *, format: Literal["json", "yaml"] = "json") -> str:
    """Return a profile as text that `add` reads, with references in place of its secrets."""
    return _core.export_profile(text("name", name), text("format", format))
