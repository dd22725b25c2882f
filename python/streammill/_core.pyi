from collections.abc import Callable

def version() -> str: ...
def spell_objects(
    name: str, values: list[object], simplify: Callable[[object], object], /
) -> ArrowStream: ...

class ArrowStream:
    def marks(self) -> list[list[str]]: ...
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...

class ReadOptions:
    def __init__(
        self,
        topic: str,
        limit: int | None,
        offset: str,
        since: str | None,
        until: str | None,
        partitions: list[int] | None,
        columns: list[str] | None,
        where: str | None,
        format: str,
        key_format: str,
        max_memory: str | None,
    ) -> None: ...
    def set_group(self, group_id: str | None, on_gap: str, /) -> None: ...
    def set_schema(self, capsule: object, /) -> None: ...

class GroupCommit:
    @property
    def group(self) -> str: ...

class BatchStream:
    def no_rows(self) -> ArrowStream: ...
    def next(self) -> ArrowStream | None: ...
    def warning(self) -> str: ...

class Client:
    def __init__(self, target: str, /) -> None: ...
    def start_bootstrap(self) -> None: ...
    def create_topic(
        self,
        topic: str,
        partitions: int | None,
        replication_factor: int | None,
        retention_ms: int | None,
        timeout: float | None,
    ) -> str: ...
    def write(
        self,
        rows: object,
        topic: str,
        key: str | None,
        keep_metadata: bool,
        timeout: float | None,
        show_progress: Callable[[str], None] | None,
    ) -> tuple[str, str]: ...
    def topics(self, timeout: float | None) -> list[str]: ...
    def describe(self, topic: str, timeout: float | None) -> str: ...
    def read(
        self,
        options: ReadOptions,
        timeout: float | None,
        show_progress: Callable[[str], None] | None,
    ) -> tuple[ArrowStream, str, GroupCommit | None]: ...
    def sql(
        self,
        statement: str,
        options: ReadOptions,
        timeout: float | None,
        show_progress: Callable[[str], None] | None,
    ) -> tuple[ArrowStream, str, None]: ...
    def scan(
        self,
        options: ReadOptions,
        timeout: float | None,
        show_progress: Callable[[str], None] | None,
    ) -> BatchStream: ...
    def commit(self, commit: GroupCommit, timeout: float | None) -> None: ...
    def groups(self, topic: str, timeout: float | None) -> ArrowStream: ...
