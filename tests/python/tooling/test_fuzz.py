"""A short, seeded run of each fuzz target."""

import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
TARGETS = sorted(file.stem.removesuffix("_fuzz") for file in ROOT.glob("tests/fuzz/*_fuzz.cpp"))


@pytest.mark.timeout(900)  # The first run compiles.
@pytest.mark.parametrize("target", TARGETS)
def test_a_target_survives(target):
    run = subprocess.run(
        [ROOT / "scripts/fuzz", target, "--runs", "20000"],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )

    assert run.returncode == 0, run.stderr
    assert "number_of_executed_units: 20000" in run.stderr
