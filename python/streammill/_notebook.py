"""Runs a notebook for `streammill job`: `check FILE`, or `run FILE OUTPUT [ARG...]`."""

import asyncio
import os
import re
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


def _load(file: Path) -> Any:
    try:
        import ipykernel  # noqa: F401
        import nbclient  # noqa: F401
        import nbformat
    except ImportError as error:
        sys.exit(
            f"running a notebook needs {error.name}, which {sys.executable} lacks. "
            "Install it with: pip install 'streammill[notebook]'"
        )
    try:
        notebook = nbformat.reads(file.read_text(encoding="utf-8-sig"), as_version=4)
    except Exception as error:
        cause = str(error.__cause__ or error).partition("\n")[0][:200] or type(error).__name__
        sys.exit(f"{file} is not a notebook ({cause}). Save it again from Jupyter.")
    language = notebook.metadata.get("kernelspec", {}).get("language", "python")
    if language.lower() != "python":
        sys.exit(f"{file} is in {language}, not Python. Schedule a script that runs it instead.")
    return notebook


def _show(output: Any) -> None:
    """Errors are left to the exception that follows them."""
    if "text/plain" in output.get("data", {}):
        print(_COLOURS.sub("", output["data"]["text/plain"]), flush=True)
    elif "text" in output:
        print(_COLOURS.sub("", output["text"]), end="", flush=True)


def _run(notebook: Any, file: Path, output: Path, arguments: list[str]) -> None:
    import nbformat
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager
    from nbclient import NotebookClient
    from nbclient.exceptions import CellExecutionError, DeadKernelError

    class Client(NotebookClient):
        """Shows output as it comes, so that a cell which never ends has some in the log."""

        def output(self, *arguments: Any, **options: Any) -> Any:
            if shown := super().output(*arguments, **options):
                _show(shown)
            return shown

    # What an earlier run left must not pass for this one's.
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)

    def save(**_: Any) -> None:
        draft = output.with_suffix(".part")
        draft.write_text(nbformat.writes(notebook), encoding="utf-8")
        draft.replace(output)

    def leave() -> None:
        save()
        shutil.rmtree(sockets, ignore_errors=True)
        os._exit(128 + signal.SIGTERM)

    def hear_sigterm(**_: Any) -> None:
        """The kernel gets the signal too, and nbclient's own handler then fails."""
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, leave)

    save()
    with tempfile.TemporaryDirectory(prefix="streammill-") as sockets:
        # With no folders to search, the only kernel is this interpreter's. It opens no port.
        kernel = AsyncKernelManager(
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            transport="ipc",
            ip=f"{sockets}/kernel",
            connection_file=f"{sockets}/kernel.json",
        )
        setup = (
            f"__import__('sys').argv = {[str(file), *arguments]!r}; "
            "__import__('warnings').filterwarnings('ignore', 'To exit: use')"
        )
        client = Client(
            notebook,
            km=kernel,
            timeout=None,
            on_notebook_start=hear_sigterm,
            on_cell_executed=save,
            extra_arguments=[f"--IPKernelApp.code_to_run={setup}"],
        )
        try:
            client.execute(cleanup_kc=True, cwd=file.parent)
        except CellExecutionError as error:
            # A cell may end the notebook early and well, as a script would.
            if error.ename != "SystemExit" or error.evalue not in {"", "0", "None"}:
                sys.exit(_COLOURS.sub("", str(error)).strip())
        except DeadKernelError:
            sys.exit("the notebook's kernel died. It may have run out of memory, or called exit().")
        finally:
            save()


def main(action: str, file: str, output: str = "", *arguments: str) -> None:
    notebook = _load(Path(file))
    if action == "run":
        _run(notebook, Path(file), Path(output), list(arguments))


if __name__ == "__main__":
    main(*sys.argv[1:])
