"""What a publisher and a dataset have in common: a definition that can be run."""

import contextvars
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from streammill import _core
from streammill._land_options import LandOptions
from streammill._sources import KafkaSource, StreamSource

# While a file is being read for its definitions.
is_loading = contextvars.ContextVar("is_loading", default=False)


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    name: str
    kind: Literal["publisher", "dataset"]
    source: StreamSource | KafkaSource
    tables: tuple[str, ...]
    options: LandOptions
    # A dataset's Arrow schema.
    columns: Any = None
    # A publisher's function, as the engine calls it.
    function: Callable[[_core.ArrowStream], list[Any] | str] | None = None
    replaces: bool = False

    @property
    def needs_collection(self) -> bool:
        return isinstance(self.source, StreamSource) and self.source.profile is None
