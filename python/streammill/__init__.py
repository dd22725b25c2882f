"""Turn a stream into a table."""

from streammill import _core

__version__ = _core.version()
