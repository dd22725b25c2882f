"""What a publisher and a dataset have in common: a definition that can be run."""

import contextvars
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from streammill import _core
from streammill._arguments import check_keywords, optional_text
from streammill._land_options import LandOptions, RunOptions, keep_for_replay, pipeline_spec
from streammill._landing import LandStatus, land_here
from streammill._notices import warn
from streammill._sources import KafkaSource, StreamSource
from streammill.errors import ArgumentError

# While a file is being read for its definitions.
is_loading = contextvars.ContextVar("is_loading", default=False)


class Prepared(NamedTuple):
    engine: _core.Client
    spec: _core.PipelineSpec
    # What was assumed about the connection, for the user to read.
    notes: list[str]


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

    def __post_init__(self) -> None:
        self.spec(None, self.options)

    @property
    def needs_collection(self) -> bool:
        return isinstance(self.source, StreamSource) and self.source.profile is None

    def spec(self, home: str | None, options: LandOptions) -> _core.PipelineSpec:
        spec = pipeline_spec(self.source.topic, self.tables, home, options)
        if self.columns is not None:
            spec.set_columns(self.columns.__arrow_c_schema__())
        if self.function is not None:
            spec.set_function(self.function)
        spec.replaces = self.replaces
        spec.validate()
        return spec

    def prepare(self, collection: str | None, run: RunOptions) -> Prepared:
        """Find the connection and the namespace. Opens no connection."""
        if collection is None and self.needs_collection:
            collection = self._own_collection()
        profile = None if collection is None else _core.profile_of_collection(collection)
        connection = self.source._connect(profile)
        options: Any = {**self.options, **run, "group_id": connection.group_id}
        spec = self.spec(collection, options)
        keep_for_replay(spec, connection.target, options)
        return Prepared(connection.engine, spec, connection.notes)

    def run(self, collection: str | None, options: RunOptions) -> LandStatus:
        if is_loading.get():
            raise ArgumentError(
                f"{self.name}.run() was called while its file was being read for pipelines. Remove "
                'the call, or put it under `if __name__ == "__main__":`.'
            )
        check_keywords(options, {"collection", *RunOptions.__optional_keys__})
        engine, spec, notes = self.prepare(optional_text("collection", collection), options)
        for note in notes:
            warn(note)
        return land_here(engine, spec, self.source.topic, options)

    def _own_collection(self) -> str:
        found = _core.collections_with_function(self.name) or _core.collection_names()
        if len(found) == 1:
            return found[0]
        if found:
            raise ArgumentError(
                f"{self.name} takes its connection from a collection, and that could be any of "
                f"{', '.join(found)}. Name one with --coll, or collection= in Python."
            )
        raise ArgumentError(
            f"{self.name} takes its connection from a collection, and there is none. Make one with "
            "`streammill collection create`, or give its source a profile=."
        )
