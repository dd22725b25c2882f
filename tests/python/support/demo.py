"""`streammill demo`, left running."""

import contextlib
import os
import re
import subprocess
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest

from support.site import ok


class Demo:
    """Ready once it is made. Its temporary folder is inside `folder`."""

    def __init__(self, folder, program="streammill", env=os.environ):
        self.process = subprocess.Popen(
            [program, "demo", "--keep-running"],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env={**env, "TMPDIR": str(folder)},
        )
        self.printed = ""
        self.link = self.next_link()
        self.url = self.link.partition("/signin")[0]
        self.client = httpx.Client(
            base_url=self.url, headers={"Origin": self.url}, trust_env=False, timeout=100
        )

    def next_link(self):
        for line in self.process.stdout:
            self.printed += line
            if re.match(r"  http://127\.0\.0\.1:\d+/signin\?", line):
                return line.strip()
        raise AssertionError(self.printed + self.process.communicate()[1])

    def use(self, link):
        """The answer to what the link's page posts."""
        [code] = parse_qs(urlsplit(link).query)["code"]
        return self.client.post("/api/session/link", json={"code": code})

    def live_results(self):
        """Each query of the live dashboard has its `result`, or its `error`."""
        return ok(self.client.post("/api/dashboards/1/poll"))["results"]

    def close(self):
        self.client.close()
        with self.process:
            self.process.terminate()


@pytest.fixture
def demo(tmp_path):
    (tmp_path / "demo").mkdir()
    with contextlib.closing(Demo(tmp_path / "demo")) as running:
        yield running
