"""Runs a notebook for `streammill job`: `check FILE`, or `run FILE OUTPUT [ARG...]`."""

import re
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
        sys.exit(f"{file} is not a notebook ({type(error).__name__}). Save it again from Jupyter.")
    language = notebook.metadata.get("kernelspec", {}).get("language", "python")
    if language.lower() != "python":
        sys.exit(f"{file} is in {language}, not Python. Schedule a script that runs it instead.")
    return notebook


def _show_outputs(cell: Any) -> None:
    """Errors are left to the exception that follows them."""
    for output in cell.outputs:
        text = output.get("text") or output.get("data", {}).get("text/plain", "")
        if text:
            print(_COLOURS.sub("", text).removesuffix("\n"), flush=True)


def _run(notebook: Any, file: Path, output: Path, arguments: list[str]) -> None:
    import nbformat
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager
    from nbclient import NotebookClient
    from nbclient.exceptions import CellExecutionError, DeadKernelError

    # What an earlier run left must not pass for this one's.
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)

    def save() -> None:
        draft = output.with_suffix(".part")
        draft.write_text(nbformat.writes(notebook), encoding="utf-8")
        draft.replace(output)

    def after_cell(cell: Any, **_: Any) -> None:
        _show_outputs(cell)
        save()  # The time limit may leave no later chance.

    save()
    with tempfile.TemporaryDirectory(prefix="streammill-") as sockets:
        # With no folders to search, the only kernel is this interpreter's. It opens no port.
        kernel = AsyncKernelManager(
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            transport="ipc",
            ip=f"{sockets}/kernel",
            connection_file=f"{sockets}/kernel.json",
        )
        setup = f"__import__('sys').argv = {[str(file), *arguments]!r}"
        client = NotebookClient(
            notebook,
            km=kernel,
            timeout=None,
            on_cell_executed=after_cell,
            extra_arguments=[f"--IPKernelApp.code_to_run={setup}"],
        )
        try:
            client.execute(cleanup_kc=True, cwd=file.parent)
        except (CellExecutionError, DeadKernelError) as error:
            sys.exit(_COLOURS.sub("", str(error)).strip())
        finally:
            save()


def main(action: str, file: str, output: str = "", *arguments: str) -> None:
    notebook = _load(Path(file))
    if action == "run":
        _run(notebook, Path(file), Path(output), list(arguments))


if __name__ == "__main__":
    main(*sys.argv[1:])
