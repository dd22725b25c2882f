"""The command line of scripts/services."""

import argparse
import contextlib
import os
import shlex
import signal
import subprocess
import sys

from servers.server import ServerError
from servers.shared import SERVERS, Service

_EPILOG = """\
examples:
  eval "$(scripts/services up kafka)"
  scripts/services with kafka -- scripts/run pytest
  scripts/services down

All checkouts share the servers. Their state is in $STREAMMILL_SERVICES,
by default $STREAMMILL_CACHE/services.
"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="scripts/services",
        description="Runs real servers on loopback.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    actions = parser.add_subparsers(dest="action", required=True)
    for action, count, purpose in (
        ("up", "+", "start servers that are not up, and print their export lines"),
        ("down", "*", "end servers, by default all, and delete their data"),
        ("with", "+", "run the command after -- with servers, then end those that were not up"),
    ):
        actions.add_parser(action, help=purpose).add_argument("names", nargs=count, choices=SERVERS)
    return parser


def _run_with(services: list[Service], command: list[str]) -> int:
    environment = dict(os.environ)
    with contextlib.ExitStack() as stack:
        for service in services:
            environment |= stack.enter_context(service.borrowed())
        with subprocess.Popen(command, env=environment) as child:
            # The terminal sends Ctrl-C to the command as well: let it tidy up first.
            signal.signal(signal.SIGINT, lambda *_: None)
            signal.signal(signal.SIGTERM, lambda *_: child.terminate())
        return child.returncode if child.returncode >= 0 else 128 - child.returncode


def main(words: list[str]) -> int:
    split = words.index("--") if "--" in words else len(words)
    parser = _parser()
    arguments, command = parser.parse_args(words[:split]), words[split + 1 :]
    if (arguments.action == "with") != bool(command):
        parser.error("`with`, and nothing else, takes a command after --")
    services = [Service(name) for name in arguments.names or SERVERS]
    if arguments.action == "with":
        return _run_with(services, command)
    for service in services:
        if arguments.action == "down":
            service.down()
        else:
            for name, value in service.up().items():
                print(f"export {name}={shlex.quote(value)}")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except (ServerError, OSError) as error:
        sys.exit(f"scripts/services: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
