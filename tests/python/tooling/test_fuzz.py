"""A short, seeded run of each fuzz target."""

import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
TARGETS = sorted(file.stem.removesuffix("_fuzz") for file in ROOT.glob("tests/fuzz/*_fuzz.cpp"))
# These give each input to many parsers.
SLOW = {"message", "sql", "stored", "text", "user_file"}


@pytest.mark.timeout(900)  # The first run compiles.
@pytest.mark.parametrize("target", TARGETS)
def test_a_target_survives(target):
    runs = 1000 if target in SLOW else 20000
    run = subprocess.run(
        [ROOT / "scripts/fuzz", target, "--runs", str(runs)],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )

    assert run.returncode == 0, run.stderr
    assert f"number_of_executed_units: {runs}" in run.stderr
