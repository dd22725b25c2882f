"""The process that reads: one client, which answers each line of its input with a line."""

import json
import signal
import sys
from typing import Any

import streammill as sm
from soaking.messages import COLUMNS, TOPIC, rows_in


def _table(client: sm.StreamClient, call: str, keywords: dict[str, Any]) -> Any:
    if call == "scan":
        return client.scan(TOPIC, **keywords).read_all()
    if call == "sql":
        query = f"select {', '.join(COLUMNS)} from {TOPIC} order by n"
        return client.sql(query, frame="arrow", **keywords)
    if isinstance(starts := keywords.get("offset"), dict):
        keywords["offset"] = {int(partition): start for partition, start in starts.items()}
    return client.read(TOPIC, frame="arrow", **keywords)


def main(url: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with sm.stream(url) as client:
        print(json.dumps({"ready": True}), flush=True)
        for line in sys.stdin:
            answer: dict[str, object]
            try:
                answer = {"rows": rows_in(_table(client, *json.loads(line)))}
            except sm.StreammillError as error:
                print(f"{type(error).__name__}: {error}", file=sys.stderr)
                answer = {"error": type(error).__name__}
            print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
