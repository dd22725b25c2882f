"""The files of a pyiceberg table on this machine: those that it has, and those that it needs."""

from pathlib import Path
from urllib.parse import urlsplit

from pyiceberg.table.statistics import StatisticsFile


def _path(location):
    return Path(urlsplit(location).path)


def _deletion_lists(table):
    return list(folder_of(table).glob("metadata/expired-*/*.txt"))


def folder_of(table):
    return _path(table.location())


def files_stored(table):
    """Without the checksum that Hadoop keeps beside a file, unless that file is gone."""
    found = {path for path in folder_of(table).rglob("*") if path.is_file()}
    return found - {path.with_name(f".{path.name}.crc") for path in found}


def files_needed(table):
    """All that its metadata leads to."""
    manifests = {m.manifest_path: m for each in table.snapshots() for m in each.manifests(table.io)}
    entries = [entry for m in manifests.values() for entry in m.fetch_manifest_entry(table.io)]
    locations = [
        table.metadata_location,
        *(earlier.metadata_file for earlier in table.metadata.metadata_log),
        *(snapshot.manifest_list for snapshot in table.snapshots()),
        *manifests,
        *(entry.data_file.file_path for entry in entries),
    ]
    return set(map(_path, locations))


def files_waiting(table):
    """The lists of files to be deleted, and the files in them."""
    lists = _deletion_lists(table)
    listed = [line for each in lists for line in each.read_text().splitlines()]
    return {*lists, *(folder_of(table) / line for line in listed)}


def let_an_hour_pass(table):
    """Make every list of files to be deleted due. Its name begins with its time."""
    for path in _deletion_lists(table):
        due, rest = path.name.split("-", 1)
        path.rename(path.with_name(f"{int(due) - 3_600_000:015}-{rest}"))


def attach_statistics(table, file):
    """As another engine does, which spells the path in Hadoop's way."""
    statistics = StatisticsFile(
        snapshot_id=table.current_snapshot().snapshot_id,
        statistics_path=f"file:{file}",
        file_size_in_bytes=file.stat().st_size,
        file_footer_size_in_bytes=1,
        blob_metadata=[],
    )
    table.update_statistics().set_statistics(statistics).commit()
