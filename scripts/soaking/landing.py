"""Land: a table ends up with each message once, or with the last one of each key."""

from pathlib import Path

import streammill as sm
from soaking.messages import COLUMNS, PARTITIONS, TOPIC, Row, require_rows, rows_in
from soaking.task import PATIENCE_SECONDS, Verb
from support.lake import open_iceberg
from support.shell import start


class Landing(Verb):
    """Nothing restarts it, as landing promises to wait out a full disk and an absent broker."""

    def __init__(self, url: str, logs: Path, rollover_seconds: float, *, is_keyed: bool) -> None:
        super().__init__()
        kind = "keyed" if is_keyed else "append"
        self.name, self._table, self._is_keyed = f"land {kind}", f"soak.{kind}_events", is_keyed
        options = ["--rollover-seconds", str(rollover_seconds)]
        if is_keyed:
            options += ["--cdc", "upsert", "--primary-key", "id"]
        self._log = logs / f"land-{kind}.log"
        with self._log.open("wb") as log:
            self.process = start("land", url, TOPIC, self._table, *options, stdout=log, stderr=log)
        self._lines_seen = 0

    def step(self) -> None:
        lines = self._log.read_text(errors="replace").splitlines()
        for line in lines[self._lines_seen :]:
            if "Waiting to try again" in line:
                self.outcomes["waits for the disk" if "disk space" in line else "other waits"] += 1
        self._lines_seen = len(lines)

    def has_reached(self, n: int) -> bool:
        query = f"select distinct _sm_partition from {self._table} where n >= {n}"
        try:
            return len(sm.sql(query, frame="arrow", timeout=PATIENCE_SECONDS)) == PARTITIONS
        except sm.TableNotFoundError:
            return False

    def verify(self, held: list[Row]) -> None:
        """Compare the table, as pyiceberg reads it, with all that the topic holds."""
        wanted = list({row.id: row for row in sorted(held)}.values()) if self._is_keyed else held
        table = open_iceberg().load_table(self._table)
        found = rows_in(table.scan(selected_fields=tuple(COLUMNS)).to_arrow())
        require_rows(self._table, found, wanted)
        self.outcomes["right rows"] = len(found)
