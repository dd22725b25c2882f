"""Describes or runs a file's pipelines, for `streammill run`, `fn register` and the supervisor."""

import argparse
import json
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from streammill._arguments import check_keywords
from streammill._land_options import RunOptions
from streammill._log import Level, flush_log, log, start_log
from streammill._notices import progress_line
from streammill._pipeline import Pipeline, Prepared
from streammill._pipeline_file import LocalFiles, load_pipelines
from streammill._signals import HeldSignals
from streammill._tracebacks import user_traceback, without_secrets
from streammill.errors import (
    ArgumentError,
    OffsetError,
    PipelineError,
    StreammillError,
    UnsupportedTableError,
)

# Exit codes. Starting it again may get past the first kind of failure, but not the second.
FAILED, NEEDS_A_PERSON = 1, 3
_LASTING = (ArgumentError, OffsetError, PipelineError, UnsupportedTableError)
_SECONDS_BETWEEN_PROGRESS_ENTRIES = 60


class _LoadError(Exception):
    """The user's file raised. The message has the traceback."""


def _load(file: Path) -> list[Pipeline]:
    try:
        return load_pipelines(file)
    except (Exception, SystemExit) as error:
        trace = user_traceback(error)
        if isinstance(error, StreammillError) and trace == str(error):
            raise
        raise _LoadError(f"cannot load {file}: {_headline(error)}\n{trace}") from None


def _headline(error: BaseException) -> str:
    return without_secrets(f"{type(error).__name__}: {error}".rstrip(": "))


def _explain(error: BaseException) -> str:
    if isinstance(error, StreammillError | _LoadError):
        return str(error)
    return f"{_headline(error)}\n{user_traceback(error)}"


class _StatusFile:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._is_failing = False

    def write(self, status: dict[str, Any]) -> None:
        """A reader sees the old one or the new. A full disk is no reason to stop a pipeline."""
        if self._path is None:
            return
        draft = self._path.with_name(f".{self._path.name}.draft")
        try:
            draft.write_text(json.dumps(status))
            draft.replace(self._path)
            self._is_failing = False
        except OSError as error:
            if not self._is_failing:
                log("warning", f"cannot write the status to {self._path}: {error.strerror}.")
            self._is_failing = True


class _Worker(threading.Thread):
    """One pipeline, and its Owner."""

    def __init__(self, name: str, prepared: Prepared, finish: threading.Event) -> None:
        super().__init__(name=name, daemon=True)
        self._prepared, self._finish = prepared, finish
        self.status: dict[str, Any] = {"state": "starting"}
        self.line = "starting"
        self.reported = time.monotonic()
        self.exit_code = 0
        self.show: Callable[[str], None] | None = None

    def run(self) -> None:
        engine, spec, notes = self._prepared
        for note in notes:
            self.warn(note)
        try:
            self.status = json.loads(engine.land(spec, self, None))
        except BaseException as error:
            self.exit_code = NEEDS_A_PERSON if isinstance(error, _LASTING) else FAILED
            self.line = f"stopped by an error, {self.status.get('messages', 0):,} landed"
            self.status = self.status | {"error": _explain(error)}
            self.tell("error", _explain(error))
            # The others would otherwise run for ever, and the exit code never tell.
            if not spec.until_end:
                self._finish.set()

    def wants_finish(self) -> bool:
        return self._finish.is_set()

    def report(self, document: str, line: str) -> None:
        self.status, self.line = json.loads(document), line
        self.reported = time.monotonic()

    def warn(self, message: str) -> None:
        self.tell("warning", message)

    def tell(self, level: Level, message: str) -> None:
        if self.show is not None:
            self.show("")
        log(level, message, self.name)


def _status_of(workers: list[_Worker]) -> dict[str, Any]:
    if len(workers) == 1:
        return workers[0].status
    statuses = {worker.name: worker.status for worker in workers}
    errors = [f"{name}: {each['error']}" for name, each in statuses.items() if "error" in each]
    return {"pipelines": statuses} | ({"error": "\n".join(errors)} if errors else {})


def _workers(arguments: argparse.Namespace, finish: threading.Event) -> list[_Worker]:
    pipelines = {each.name: each for each in _load(arguments.file)}
    if arguments.name is not None:
        check_keywords([arguments.name], pipelines, f"{arguments.file} has no pipeline")
        pipelines = {arguments.name: pipelines[arguments.name]}
    options = RunOptions(
        until=arguments.until,
        since=arguments.since,
        rebuild=arguments.rebuild,
        on_gap=arguments.on_gap,
        max_reject_share=arguments.max_reject_share,
    )
    workers = []
    writers: dict[tuple[str, str], str] = {}
    for name, pipeline in pipelines.items():
        prepared = pipeline.prepare(arguments.coll, options)
        topic, tables = pipeline.source.topic, prepared.spec.tables()
        for table in tables:
            if (other := writers.setdefault((topic, table), name)) != name:
                raise ArgumentError(
                    f"{other} and {name} both land {topic} in {table}, so each message would reach "
                    "only one of them. Give each its own table."
                )
        log("info", f"landing {topic} in {', '.join(tables)}", name)
        workers.append(_Worker(name, prepared, finish))
    return workers


def _attend(
    workers: list[_Worker], signals: HeldSignals, finish: threading.Event, status: _StatusFile
) -> None:
    """Until they have all ended."""
    with progress_line("Landing", None) as show:
        for worker in workers:
            worker.show = show
            worker.start()
        next_status = 0.0
        next_entry = time.monotonic() + _SECONDS_BETWEEN_PROGRESS_ENTRIES
        while running := [worker for worker in workers if worker.is_alive()]:
            if signals.received is not None:
                finish.set()
            if time.monotonic() >= next_status:
                next_status = time.monotonic() + 1
                # A function that hangs would otherwise leave its last status looking new.
                busy = time.monotonic() - min(each.reported for each in running)
                status.write(_status_of(workers) | {"busy_ms": round(busy * 1000)})
                if show is not None:
                    line = "; ".join(f"{each.name} {each.line}" for each in running)
                    show(line[: max(shutil.get_terminal_size().columns - 10, 10)])
            if show is None and time.monotonic() >= next_entry:
                next_entry = time.monotonic() + _SECONDS_BETWEEN_PROGRESS_ENTRIES
                for worker in running:
                    worker.tell("info", worker.line)
            running[0].join(0.05)


def run(arguments: argparse.Namespace) -> int:
    status, finish = _StatusFile(arguments.status_file), threading.Event()
    status.write({"state": "starting"})
    try:
        workers = _workers(arguments, finish)
    except (StreammillError, _LoadError) as error:
        status.write({"state": "starting", "error": _explain(error)})
        raise
    with HeldSignals() as signals:
        _attend(workers, signals, finish, status)
        status.write(_status_of(workers))
        for worker in workers:
            print(f"{worker.name}: {worker.line}")
    return max(worker.exit_code for worker in workers) or _exit_code(arguments, signals.received)


def _exit_code(arguments: argparse.Namespace, received: int | None) -> int:
    """Only a run that has no end of its own is complete when it is told to stop."""
    if received is None or (received == signal.SIGTERM and arguments.until is None):
        return 0
    return 128 + received


def describe(arguments: argparse.Namespace) -> int:
    # Whatever the file or its children print goes to the standard error.
    with os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)
        files = LocalFiles(arguments.file)
        pipelines = _load(arguments.file)
        listed = [
            {
                "name": each.name,
                "kind": each.kind,
                "topic": each.source.topic,
                "tables": each.spec(arguments.coll, each.options).tables(),
                "needs_collection": each.needs_collection,
            }
            for each in pipelines
        ]
        needed = [str(path) for path in files.needed_by(pipelines)]
        print(
            json.dumps({"pipelines": listed, "files": needed, "python": sys.executable}),
            file=answer,
        )
    return 0


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ArgumentError(f"{message}.")


def _parse() -> argparse.Namespace:
    parser = _Parser(prog="streammill", allow_abbrev=False)
    parser.add_argument("action", choices=["describe", "run"])
    parser.add_argument("file", type=lambda name: Path(os.path.normpath(Path(name).absolute())))
    parser.add_argument("--name")
    parser.add_argument("--coll")
    parser.add_argument("--until", choices=["end"])
    parser.add_argument("--since")
    parser.add_argument("--max-reject-share", type=float)
    parser.add_argument("--rebuild", action="store_true")
    parser.add_argument("--on-gap", choices=["fail", "skip"], default="fail")
    parser.add_argument("--log-format")
    parser.add_argument("--status-file", type=lambda name: Path(name).absolute())
    return parser.parse_args()


def _leave(exit_code: int) -> NoReturn:
    """At once, without waiting for threads that are at work."""
    sys.stdout.flush()
    flush_log()
    os._exit(exit_code)


def _run_logged(arguments: argparse.Namespace) -> int:
    start_log(arguments.log_format)
    try:
        # Until the pipelines start, there is nothing to commit.
        signal.signal(signal.SIGTERM, lambda number, _: _leave(_exit_code(arguments, number)))
        return run(arguments)
    except (StreammillError, _LoadError) as error:
        log("error", _explain(error))
        return NEEDS_A_PERSON
    finally:
        flush_log()


def main() -> int:
    try:
        arguments = _parse()
        return describe(arguments) if arguments.action == "describe" else _run_logged(arguments)
    except (StreammillError, _LoadError) as error:
        print(f"error: {_explain(error)}", file=sys.stderr)
        return NEEDS_A_PERSON
    except KeyboardInterrupt:
        _leave(128 + signal.SIGINT)


if __name__ == "__main__":
    sys.exit(main())
