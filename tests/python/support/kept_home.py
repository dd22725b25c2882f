"""What the script that writes a version's home folder shares with the tests that open it."""

from pathlib import Path

from support.serving import listed
from support.site import ok

HOMES = Path(__file__).parents[1] / "upgrade/homes"
#: The topic's messages with their keys. Two replace a key's row, and one is rejected.
MESSAGES = [
    ("a", '{"n": 1, "region": "north"}'),
    ("b", '{"n": 2, "region": "south"}'),
    ("c", "{broken"),
    ("a", '{"n": 3, "region": "north"}'),
    ("d", '{"n": 4, "region": "east"}'),
    ("b", '{"n": 5, "region": "south"}'),
]
PATHS = [
    "/api/users",
    "/api/groups",
    "/api/secrets",
    "/api/profiles/prod",
    "/api/profiles/prod/topics",
    "/api/profiles/secure",
    "/api/streams",
    "/api/queries/1",
    "/api/queries/2",
    "/api/dashboards/1",
    "/api/dashboards/2",
    "/api/queries?kind=streaming&view=favorites",
    "/api/dashboards?kind=ordinary&view=favorites",
    "/api/audit",
]
#: With the fields that a restore and the passing of time leave alone.
COMMANDS = {
    "collection list": None,
    "fn list": ["name", "collection", "kind", "topic", "tables"],
    "job list": ["name", "schedule"],
    "job history report": ["run", "started", "outcome", "exit_code"],
    "table list": None,
    "table show shop.orders --versions": None,
    "table show shop.latest --versions": None,
    "table read shop.orders": None,
    "table read shop.latest": None,
    "table read shop.orders_rejected": None,
}


def answers(admin):
    """All that a server's administrator and the command line show of the home folder."""
    found = {path: ok(admin.get(path)) for path in PATHS}
    for command, fields in COMMANDS.items():
        rows = listed(*command.split())
        found[command] = [{name: row[name] for name in fields or row} for row in rows]
    return found
