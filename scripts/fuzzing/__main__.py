"""The command line of scripts/fuzz."""

import argparse
import os
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from fuzzing.build import OUTPUT, build

TARGETS = Path("tests/fuzz")
# libFuzzer can hang while it reports that memory ran out.
GRACE_SECONDS = 60


def _fuzz(name: str, corpus: Path, limits: list[str], seconds: int) -> bool:
    """Run one target, which adds what it finds to `corpus`, and return whether it survived."""
    program = build(TARGETS / f"{name}_fuzz.cpp")
    corpus.mkdir(parents=True, exist_ok=True)
    options = [*limits, "-timeout=25", "-verbosity=0", f"-artifact_prefix={OUTPUT}/{name}-"]
    if (words := TARGETS / f"{name}.dict").exists():
        options.append(f"-dict={words}")
    seeds = filter(Path.exists, [TARGETS / "seeds" / name])
    command: list[str | Path] = [
        program,
        *options,
        "-print_funcs=0",
        "-print_final_stats=1",
        corpus,
        *seeds,
    ]
    try:
        return subprocess.run(command, check=False, timeout=seconds + GRACE_SECONDS).returncode == 0
    except subprocess.TimeoutExpired:
        return False


def main() -> int:
    os.chdir(os.environ["STREAMMILL_ROOT"])
    known = sorted(file.stem.removesuffix("_fuzz") for file in TARGETS.glob("*_fuzz.cpp"))
    parser = argparse.ArgumentParser(
        prog="scripts/fuzz",
        description="Fuzzes under the address and undefined-behaviour sanitizers.",
        epilog=f"A failing input is saved in {OUTPUT}/. Replay it: {OUTPUT}/TARGET_fuzz FILE",
    )
    parser.add_argument("targets", nargs="*", choices=known, help="all by default")
    length = parser.add_mutually_exclusive_group()
    length.add_argument(
        "--seconds", type=int, default=60, help="for each target, resuming earlier runs (60)"
    )
    length.add_argument("--runs", type=int, help="this many inputs instead, from a fixed seed")
    arguments = parser.parse_args()
    if arguments.seconds < 1 or (arguments.runs is not None and arguments.runs < 1):
        parser.error("--seconds and --runs must be at least 1")

    failed = []
    for name in arguments.targets or known:
        print(f"Fuzzing {name}", flush=True)
        if arguments.runs:
            with TemporaryDirectory() as empty:
                limits = ["-seed=1", f"-runs={arguments.runs}"]
                survived = _fuzz(name, Path(empty), limits, seconds=arguments.runs // 10)
        else:
            kept = Path(os.environ["STREAMMILL_CACHE"], "fuzz", name)
            survived = _fuzz(
                name, kept, [f"-max_total_time={arguments.seconds}"], arguments.seconds
            )
        if not survived:
            failed.append(name)
    print(f"fuzzing failed: {', '.join(failed)}" if failed else "fuzzing passed")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError:
        sys.exit("fuzzing failed: a target does not build")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
