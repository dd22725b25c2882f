"""A standalone Spark master and its workers, on loopback."""

import contextlib
import os
import signal
import sys
from pathlib import Path

from servers.server import HOST, Server
from support.spark import JAVA_OPTIONS, QUICK_START


class _Daemon(Server):
    def __init__(self, folder, *arguments, variables=None):
        super().__init__(folder)
        self._arguments = arguments
        self._variables = variables or {}

    def exports(self):
        return {}

    def prepare(self):
        import pyspark

        home = Path(pyspark.__file__).parent
        variables = {
            "SPARK_HOME": home,
            "SPARK_SCALA_VERSION": "2.13",
            "SPARK_LOCAL_IP": HOST,
            "SPARK_LOCAL_HOSTNAME": "localhost",
            "SPARK_LOCAL_DIRS": self.folder,
            "PYSPARK_PYTHON": sys.executable,
            **self._variables,
        }
        options = f"{JAVA_OPTIONS} {QUICK_START} -Xmx256m -Dspark.master.rest.enabled=false"
        name, *rest = self._arguments
        return [
            *["env", *(f"{key}={value}" for key, value in variables.items())],
            *["java", *options.split(), f"-Djava.io.tmpdir={self.folder}"],
            *["-cp", f"{home}/jars/*", f"org.apache.spark.deploy.{name}"],
            *["--host", HOST, "--port", str(self.port("rpc")), "--webui-port", "0", *rest],
        ]

    def kill(self):
        """With its executor, as when a machine fails. Python workers end with their executor."""
        if (pid := self.process.pid) is not None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(os.getpgid(pid), signal.SIGKILL)
        super().kill()


class Master(_Daemon):
    ready_line = "I have been elected leader"

    def __init__(self, folder):
        super().__init__(folder, "master.Master")

    @property
    def url(self):
        return f"spark://{HOST}:{self.port('rpc')}"


class Worker(_Daemon):
    """One core, and a home folder of its own. Its tasks see its folder as WORKER_FOLDER."""

    ready_line = "Successfully registered with master"

    def __init__(self, folder, master, variables):
        own = {"WORKER_FOLDER": folder, "STREAMMILL_HOME": folder / "home"}
        options = ["--cores", "1", "--memory", "1g", "--work-dir", str(folder / "work")]
        super().__init__(folder, "worker.Worker", *options, master.url, variables=variables | own)


@contextlib.contextmanager
def standalone_cluster(folder, variables):
    """Gives the master's URL and two workers, which have `variables` in their environment."""
    master = Master(folder / "master")
    workers = [Worker(folder / f"worker-{n}", master, variables) for n in (1, 2)]
    with contextlib.ExitStack() as stack:
        for each in (master, *workers):
            stack.callback(each.kill)
            each.start()
        yield master.url, workers
