"""A server of the benchmark's own, with people and a dashboard on it."""

import contextlib
import json
import secrets
import subprocess
from collections.abc import Iterator
from http.client import HTTPConnection
from typing import Any

from bench import orders, watching
from bench.harness import temporary_home


class Person:
    """Has an account, and one connection to the server."""

    def __init__(self, name: str, address: str) -> None:
        self.name, self.password = name, secrets.token_hex()
        add = ["streammill", "user", "add", name, "--admin"]
        subprocess.run(add, input=self.password.encode(), check=True, capture_output=True)
        token = subprocess.run(
            ["streammill", "user", "token", name], check=True, capture_output=True, text=True
        ).stdout.strip()
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self.connection = HTTPConnection(address, timeout=60)

    def ask(self, method: str, path: str, **body: object) -> Any:
        self.connection.request(method, f"/api/{path}", json.dumps(body), self._headers)
        response = self.connection.getresponse()
        text = response.read()
        if response.status >= 300:
            raise SystemExit(f"{method} {path}: {text.decode()}")
        return json.loads(text) if text else None


@contextlib.contextmanager
def server() -> Iterator[tuple[int, str]]:
    """Its process id and address."""
    command = ["streammill", "serve", "--port", "0"]
    with temporary_home(), subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            yield process.pid, process.stdout.readline().split()[2].removeprefix("http://")
        finally:
            process.terminate()


def make_dashboard(owner: Person, topic: str, panels: list[tuple[str, str]]) -> str:
    """Its path. Each panel is a type of view, and SQL with `{}` for the topic."""
    owner.ask("PUT", "profiles/bench", config={"bootstrap_servers": orders.bootstrap()})
    budgets = {"row_budget": watching.ROW_BUDGET, "byte_budget": watching.BYTE_BUDGET}
    owner.ask("PUT", f"profiles/bench/topics/{topic}", **budgets)
    path = f"dashboards/{owner.ask('POST', 'dashboards', kind='streaming', name='Orders')['id']}"
    for at, (kind, template) in enumerate(panels):
        sql = template.format(f'"{topic}"')
        query = owner.ask("POST", "queries", kind="streaming", name=kind, profile="bench", sql=sql)
        view = query["visualizations"][0]["id"]
        owner.ask("PATCH", f"queries/{query['id']}/visualizations/{view}", type=kind)
        place = {"x": at % 4 * 3, "y": at // 4 * 4, "width": 3, "height": 4}
        owner.ask("POST", f"{path}/panels", query=query["id"], visualization=view, **place)
    return path
