"""Describes or runs a file's pipelines, for `streammill run`, `fn register` and the supervisor."""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import NoReturn

from streammill._pipeline import Pipeline
from streammill._pipeline_file import LocalFiles, load_pipelines
from streammill._tracebacks import user_traceback, without_secrets
from streammill.errors import ArgumentError, StreammillError

# Exit codes. Starting it again may get past the first kind of failure, but not the second.
FAILED, NEEDS_A_PERSON = 1, 3


class _LoadError(Exception):
    """The user's file raised. The message has the traceback."""


def _load(file: Path) -> list[Pipeline]:
    try:
        return load_pipelines(file)
    except (Exception, SystemExit) as error:
        trace = user_traceback(error)
        if isinstance(error, StreammillError) and "\n" not in trace:
            raise
        raise _LoadError(without_secrets(f"cannot load {file}: {error!r}\n{trace}")) from None


def _explain(error: BaseException) -> str:
    if isinstance(error, StreammillError | _LoadError):
        return str(error)
    return without_secrets(f"{error!r}\n{user_traceback(error)}")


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
                "tables": [
                    table if "." in table else f"{arguments.coll or 'default'}.{table}"
                    for table in each.tables
                ],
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
    parser.add_argument("action", choices=["describe"])
    parser.add_argument("file", type=lambda name: Path(os.path.normpath(Path(name).absolute())))
    parser.add_argument("--name")
    parser.add_argument("--coll")
    return parser.parse_args()


def main() -> int:
    try:
        return describe(_parse())
    except (StreammillError, _LoadError) as error:
        print(f"error: {_explain(error)}", file=sys.stderr)
        return NEEDS_A_PERSON


if __name__ == "__main__":
    sys.exit(main())
