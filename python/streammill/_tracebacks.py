"""An exception from the user's code, as text for a status or a log."""

import re
import traceback
from types import TracebackType

from streammill.errors import StreammillError

# A traceback quotes lines of source, in which a password may be spelled out.
_LITERAL = re.compile(
    r"""((?:password|secret|token|access_key)\w*["']?\s*[=:]\s*)(["'])(?:\\.|(?!\2).)*\2""",
    re.IGNORECASE,
)
_IN_ADDRESS = re.compile(r"""(?<=[/"'])([^\s/:"']+:)[^\s/"']+(?=@)""")


def _is_ours(frame: TracebackType) -> bool:
    return bool(frame.tb_frame.f_globals.get("__package__") == "streammill")


def user_traceback(error: BaseException) -> str:
    """Its frames begin at the user's own. An error of ours that has none is just its message."""
    frame = error.__traceback__
    while frame is not None and _is_ours(frame):
        frame = frame.tb_next
    if frame is None and isinstance(error, StreammillError):
        return str(error)
    lines = "".join(traceback.format_exception(type(error), error, frame)).rstrip()
    return without_secrets(lines)


def without_secrets(text: str) -> str:
    hidden = _IN_ADDRESS.sub(r"\1***", _LITERAL.sub(r"\1\2***\2", text))
    return hidden.encode(errors="backslashreplace").decode()
