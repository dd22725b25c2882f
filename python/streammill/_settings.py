"""Settings, given as a dict, as text or as a file, in the form that the engine reads."""

import json
import numbers
import os
from collections.abc import Mapping

from streammill._arguments import refuse, text
from streammill.errors import ArgumentError
from streammill.secrets import Secret


def settings_source(noun: str, config: object, file: object) -> bytes:
    """Return the text of `config`, or the path of `file`. Exactly one must be given."""
    if (config is None) == (file is None):
        raise ArgumentError(f"give {noun} or file=, and not both.")
    if file is None:
        return _to_bytes(config)
    if not isinstance(file, str | os.PathLike):
        refuse("file", file, "a path")
    return os.fsencode(file)


def _to_bytes(config: object) -> bytes:
    if isinstance(config, Mapping):
        try:
            return json.dumps(config, default=_to_plain, allow_nan=False).encode()
        except ArgumentError:
            raise
        except (TypeError, ValueError):
            raise ArgumentError("config must map names to plain values. Check each.") from None
    if not isinstance(config, str):
        refuse("config", config, "a dict or a file's text (for a path, use file=)")
    if ":" not in config and "=" not in config:
        raise ArgumentError("config holds no field. For a path, use file=.")
    return text("config", config).encode()


def _to_plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if not isinstance(value, Secret | os.PathLike | numbers.Real):
        refuse("a value in config", value, "text, a number, a list, a dict or a Secret")
    return str(value)
