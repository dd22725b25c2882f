"""The command line of scripts/soak."""

import argparse
import contextlib
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from servers.server import ServerError
from soaking.faults import KINDS
from soaking.run import Plan, Soak
from soaking.task import SoakError


def _plan() -> Plan:
    parser = argparse.ArgumentParser(
        prog="scripts/soak",
        description="Reads, watches and lands one topic of a private Kafka, through faults.",
    )
    parser.add_argument("--minutes", type=float, default=30, help="of faults (30)")
    parser.add_argument("--seed", type=int, default=1, help="for their order and lengths (1)")
    parser.add_argument("--faults", nargs="+", choices=KINDS, default=KINDS, help="all by default")
    parser.add_argument(
        "--longest", type=int, default=45, metavar="SECONDS", help="of a fault; less is denser (45)"
    )
    plan = Plan(**vars(parser.parse_args()))
    if not 0 < plan.minutes <= 24 * 60 or plan.longest < 1:
        parser.error("--minutes must be above 0 and at most a day, and --longest at least 1")
    return plan


def main() -> int:
    plan = _plan()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="streammill-soak-"))
    print(f"Soaking for {plan.minutes:g} minutes with seed {plan.seed}, in {folder}", flush=True)
    try:
        with contextlib.ExitStack() as stack:
            soak = Soak(plan, folder, stack)
            stack.callback(lambda: print(f"\n{soak.figures()}\n"))
            soak.run()
    except (SoakError, ServerError) as error:
        print(f"soak failed: {error}\nThe logs are in {folder}")
        return 1
    except KeyboardInterrupt:
        shutil.rmtree(folder)
        return 128 + signal.SIGINT
    shutil.rmtree(folder)
    print("soak passed")
    return 0


if __name__ == "__main__":
    sys.exit(main())
