"""Against the tools that people would pick instead. rival_programs.py has how each is set up."""

import os
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

from bench import iceberg_peer, landing, orders, read
from bench.harness import ROOT, Race, Run, Settings, report, temporary_home

# A run of a framework takes up to half a minute.
MOST_ROUNDS = 3


def _rivals_python() -> str:
    return subprocess.check_output([ROOT / "scripts/rivals-python"], text=True).strip()


def _run_program(name: str, topic: str, count: int, output: Path) -> float:
    command = [_rivals_python(), "-W", "ignore", "-m", "bench.rival_programs"]
    command += [name, topic, str(count), str(output)]
    alone = os.environ | {"PYTHONPATH": str(ROOT)}
    return float(subprocess.check_output(command, env=alone))


def framework(name: str, topic: str, count: int) -> Run:
    with temporary_home() as home:
        iceberg_peer.create_table()
        seconds = _run_program(name, topic, count, home / "lake/catalog.db")
        return Run(seconds, iceberg_peer.table_summary())


def kcat(topic: str, count: int) -> Run:
    with tempfile.TemporaryDirectory(prefix="streammill-bench-") as folder:
        output = Path(folder, "frame.arrow")
        seconds = _run_program("kcat", topic, count, output)
        frame = pd.read_feather(output, dtype_backend="pyarrow")
    return Run(seconds, read.summary(frame))


def run_frameworks(settings: Settings) -> None:
    _rivals_python()
    rivals = {"Quix Streams": partial(framework, "quix"), "Bytewax": partial(framework, "bytewax")}
    rounds = min(settings.rounds, MOST_ROUNDS)
    race = landing.race_into_iceberg(
        {landing.OURS: landing.command, **rivals}, settings.messages, rounds
    )
    for name in rivals:
        report(f"times faster than {name}", race.ratio(name, landing.OURS))


def run_kcat(settings: Settings) -> None:
    if not shutil.which("kcat"):
        raise SystemExit("This benchmark needs kcat. Install it: apt-get install kcat")
    _rivals_python()
    race = Race(
        f"{settings.messages:,} JSON orders into pandas",
        {"streammill": read.oldest_first, "kcat into DuckDB": kcat},
        (orders.ensure_topic(settings.messages), settings.messages),
        settings.rounds,
    )
    race.check()
    report("times faster than kcat into DuckDB", race.ratio("kcat into DuckDB", "streammill"))
