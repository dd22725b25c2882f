"""What the parts of StreamClient share."""

from functools import cached_property

from streammill import _core


class Connected:
    _target: str
    _facts: dict[str, str]

    @cached_property
    def _engine(self) -> _core.Client:
        """Made when it is first needed, and again after `close`. That may ask a server."""
        profile = _core.find_profile(self._target)
        self._facts = {"type": profile.type, "address": profile.address, "server": profile.server}
        return _core.Client(self._target, profile)
