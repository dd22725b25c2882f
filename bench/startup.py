"""How long a user waits before anything has been asked of a broker."""

import subprocess
import sys
import time
from functools import partial

from bench.harness import Race, Run, Settings, report

COMMANDS = {
    "import pandas": [sys.executable, "-c", "import pandas"],
    "import streammill": [sys.executable, "-c", "import streammill"],
    "streammill --help": ["streammill", "--help"],
    # The wheel's command starts so.
    "python -m streammill --help": [sys.executable, "-m", "streammill", "--help"],
}


def _start(command: list[str]) -> Run:
    started = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return Run(time.perf_counter() - started, None)


def run(settings: Settings) -> None:
    contestants = {name: partial(_start, command) for name, command in COMMANDS.items()}
    race = Race("Starting", contestants, (), settings.rounds * 2, in_this_process=True)
    pandas, *ours = COMMANDS
    for name in ours:
        report(f"{name}: time against pandas", race.ratio(name, pandas), at_most=1)
