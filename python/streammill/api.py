"""What a publisher is written with."""

from streammill._compat import TableFrameSpec, TableFramesSpec
from streammill._publishers import stream_publisher
from streammill._sources import StreamSource
from streammill.secrets import Secret

__all__ = ["Secret", "StreamSource", "TableFrameSpec", "TableFramesSpec", "stream_publisher"]
