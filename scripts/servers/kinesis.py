"""kinesalite, which imitates Kinesis closely, splits and merges included."""

import shutil
import sys
import tempfile
from pathlib import Path

from servers.lock import locked
from servers.server import HOST, Server, cache_folder, output_of

VERSION = "3.3.3"

_START = """
const [module, path, port, host] = process.argv.slice(1);
const options = {path, createStreamMs: 0, deleteStreamMs: 0, updateStreamMs: 0, shardLimit: 1e5};
require(module)(options).listen(port, host, () => console.log('Listening'));
"""

# As released, it never answers a request for an iterator at a time later than every record.
_ANSWER_ANY_TIME = (
    ".head(function(item) {",
    """.take(1).join(function([item]) { item ??= {key: '/' + db.stringifySequence(
        {...shardSeqObj, seqIx: stream._seqIx[Math.floor(shardIx / 5)], seqTime: now})};""",
)


def _installed() -> Path:
    folder = cache_folder() / f"kinesalite-{VERSION}"
    with locked(folder.with_name(f"{folder.name}.lock")):
        if not folder.exists():
            print("Fetching kinesalite (once)", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                npm = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund"]
                npm += ["--no-update-notifier", "--prefix", scratch, f"kinesalite@{VERSION}"]
                output_of("fetching kinesalite", npm)
                Path(scratch, "ready").mkdir()
                Path(scratch, "node_modules").rename(Path(scratch, "ready/node_modules"))
                Path(scratch, "ready").rename(folder)
    return folder / "node_modules"


class Kinesis(Server):
    """Takes any keys and region. `as_released` leaves it silent about late times."""

    ready_line = "Listening"

    def __init__(self, folder: Path, *, as_released: bool = False) -> None:
        super().__init__(folder)
        self._as_released = as_released

    @property
    def endpoint(self) -> str:
        return f"http://{HOST}:{self.port('http')}"

    def prepare(self) -> list[str]:
        modules = _installed()
        module = modules / "kinesalite"
        if not self._as_released:
            module = shutil.copytree(module, self.folder / "kinesalite", dirs_exist_ok=True)
            action = module / "actions/getShardIterator.js"
            action.write_text(action.read_text().replace(*_ANSWER_ANY_TIME))
        arguments = [str(module), str(self.folder / "data"), str(self.port("http")), HOST]
        return ["env", f"NODE_PATH={modules}", "node", "--eval", _START, *arguments]

    def exports(self) -> dict[str, str]:
        return {"KINESIS_ENDPOINT": self.endpoint}
