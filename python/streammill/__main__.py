"""The `streammill` command: hands the process over to the native program in this package."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    # Python ignores these two, and an ignored signal stays ignored across exec.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    program = str(Path(__file__).parent / "bin" / "streammill")
    # Pipelines and jobs run in the interpreter that has this package.
    os.execve(program, [program, *sys.argv[1:]], os.environ | {"STREAMMILL_PYTHON": sys.executable})


if __name__ == "__main__":
    main()
