"""pyiceberg reads what we write, and we read and add to what it made, or say why not."""

import datetime as dt
import json
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import types
from pyiceberg.expressions import EqualTo, GreaterThanOrEqual, IsNaN, IsNull, LessThanOrEqual
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.partitioning import partition_record_value
from pyiceberg.schema import Schema
from pyiceberg.transforms import BucketTransform, IdentityTransform
from pyiceberg.typedef import Record

import streammill as sm
from support.kinds import PARTITIONINGS, SCALARS, by_id, every_kind
from support.lake import ids, ids_in, rows


@pytest.fixture(params=["iceberg", "rest_lake"])
def lake(request, namespace):
    catalog = request.getfixturevalue(request.param)
    catalog.create_namespace(namespace)
    return catalog


@pytest.fixture
def name(namespace):
    return f"{namespace}.t"


@pytest.fixture
def theirs(iceberg):
    """Makes default.t with pyiceberg."""
    iceberg.create_namespace("default")
    return lambda schema, **options: iceberg.create_table("default.t", schema, **options)


def ours(name="t", **options):
    return by_id(sm.table(name).read(frame="arrow", **options))


def path_of(location):
    return Path(location.removeprefix("file://"))


def ids_in_file(task):
    return pq.read_table(path_of(task.file.file_path), columns=["id"])["id"].to_pylist()


@pytest.mark.parametrize("terms", PARTITIONINGS.values(), ids=PARTITIONINGS)
def test_every_type_is_in_the_partition_that_pyiceberg_computes(iceberg, terms):
    frame = every_kind()
    sm.write_table(frame, "t", partition_by=terms)
    table = iceberg.load_table("default.t")
    assert by_id(table.scan().to_arrow()) == ours() == by_id(frame)

    schema, fields = table.schema(), table.spec().fields
    assert len(fields) == len(terms)
    flat = frame.flatten().to_pylist()
    for task in table.scan().plan_files():
        for place, field in enumerate(fields):
            transform = field.transform.transform(schema.find_type(field.source_id))
            for row in ids_in_file(task):
                value = flat[row][schema.find_column_name(field.source_id)]
                wanted = transform(partition_record_value(field, value, schema))
                found = task.file.partition[place]
                assert getattr(found, "bytes", found) == wanted, (field.name, row)


def test_statistics_lead_pyiceberg_to_just_the_right_files(iceberg):
    frame = every_kind()
    sm.write_table(frame, "t", partition_by="id")
    table = iceberg.load_table("default.t")

    def files(condition):
        return sorted(task.file.partition[0] for task in table.scan(condition).plan_files())

    for column in SCALARS.keys() - {"flag"}:
        middle = frame[column][1].as_py()
        assert files(EqualTo(column, middle)) == [1], column
        assert files(LessThanOrEqual(column, middle)) == [0, 1], column
        assert files(GreaterThanOrEqual(column, middle)) == [1, 2], column
        assert files(IsNull(column)) == [3], column
    assert files(EqualTo("struct.x", 2)) == [1]
    sm.write_table(pa.table({"id": [4, 4], "double": [float("nan"), 1.0]}), "t")
    table.refresh()
    assert files(IsNaN("double")) == [4]


def test_each_version_of_a_growing_table_reads_alike(lake, name):
    narrow = pa.struct({"n": pa.int32(), "f": pa.float32(), "m": pa.decimal128(3, 1)})
    wide = pa.struct({"n": pa.int64(), "f": pa.float64(), "m": pa.decimal128(22, 1), "new": "str"})
    small = {"n": 1, "f": 0.5, "m": Decimal("1.5")}
    large = {"n": 2**40, "f": 1 / 3, "m": Decimal(10**20), "new": "x"}

    def nested(number, value, kind):
        return pa.table(
            {
                "id": [number],
                "s": pa.array([{"in": value}], pa.struct({"in": kind})),
                "l": pa.array([[[value]]], pa.list_(pa.list_(kind))),
                "m": pa.array([[("k", value)]], pa.map_(pa.string(), kind)),
            }
        )

    sm.write_table(nested(1, small, narrow), name, partition_by="s.in.n")
    sm.write_table(nested(2, large, wide), name)
    sm.write_table(pa.table({"id": [3], "l": ["text now"]}), name, "overwrite")

    table = lake.load_table(name)
    expected = [
        by_id(nested(1, small, narrow)),
        by_id(nested(1, small, wide)) + by_id(nested(2, large, wide)),
        [{"id": 3, "l": "text now", "s": None}],
    ]
    for version, wanted in zip(sm.table(name).versions(), expected, strict=True):
        assert ours(name, version=version["version"]) == wanted
        assert by_id(table.scan(snapshot_id=version["snapshot_id"]).to_arrow()) == wanted


def test_a_table_of_every_type_that_pyiceberg_made_takes_our_rows(lake, name):
    frame = every_kind()
    table = lake.create_table(name, frame.schema)
    with table.update_spec() as spec:
        spec.add_identity("date")
        spec.add_identity("flag")
    with table.update_sort_order() as order:
        order.asc("id", IdentityTransform())
    table.append(frame[:2])
    before = table.metadata
    sm.write_table(frame[2:], name)

    assert ours(name) == by_id(table.refresh().scan().to_arrow()) == by_id(frame)
    for kept in ("schemas", "partition_specs", "sort_orders", "properties", "last_partition_id"):
        assert getattr(table.metadata, kept) == getattr(before, kept)
    table.delete("id in (0, 3)")
    assert ours(name) == by_id(frame[1:3])


def test_its_renames_drops_promotions_and_new_partitions_are_followed(lake, name):
    inner = pa.struct({"a": pa.int32(), "b": pa.string()})
    first = pa.table(
        {"id": pa.array([1], pa.int32()), "x": ["old"], "o": pa.array([{"a": 1, "b": "b"}], inner)}
    )
    table = lake.create_table(name, first.schema)
    with table.update_spec() as spec:
        spec.add_identity("id")
    table.append(first)
    with table.update_schema() as schema:
        schema.update_column("id", types.LongType())
        schema.rename_column("o.a", "c")
        schema.move_first("o.b")
        schema.delete_column("x")
    with table.update_schema() as schema:
        schema.add_column("x", types.StringType())
    with table.update_spec() as spec:
        spec.remove_field("id")
        spec.add_field("x", BucketTransform(4))
    sm.write_table(pa.table({"id": [2**40], "x": ["new"], "o": [{"a": 7, "c": 2}]}), name)

    expected = [
        {"id": 1, "o": {"b": "b", "c": 1, "a": None}, "x": None},
        {"id": 2**40, "o": {"b": None, "c": 2, "a": 7}, "x": "new"},
    ]
    assert ours(name) == by_id(table.refresh().scan().to_arrow()) == expected
    assert ours(name, filter="id = 1 and x is null and o.c = 1") == expected[:1]
    assert ours(name, filter="x = 'new'") == expected[1:]
    assert ours(name, version=1) == by_id(first)


def test_branches_tags_and_rollbacks_are_respected(lake, name):
    table = lake.create_table(name, rows(1).schema)
    table.append(rows(1))
    first = table.current_snapshot().snapshot_id
    table.manage_snapshots().create_tag(first, "v1").create_branch(first, "audit").commit()
    table.append(rows(2))
    table.append(rows(99), branch="audit")
    assert ids(name) == [1, 2]
    assert ours(name, time=dt.datetime.now(dt.UTC)) == [{"id": 1}, {"id": 2}]
    table.manage_snapshots().rollback_to_snapshot(first).commit()
    refs = table.refresh().refs()
    sm.write_table(rows(3), name)

    assert ids(name) == ids_in(lake, name) == [1, 3]
    assert table.refresh().refs() | {"main": None} == refs | {"main": None}


def test_imported_files_are_read_by_the_name_mapping(theirs, tmp_path):
    frame = every_kind(without=["uuid"])
    pq.write_table(frame[:2], tmp_path / "plain.parquet")
    table = theirs(frame.schema)
    table.add_files([str(tmp_path / "plain.parquet")])
    sm.write_table(frame[2:], "t")
    assert ours() == by_id(table.refresh().scan().to_arrow()) == by_id(frame)

    table.transaction().remove_properties("schema.name-mapping.default").commit_transaction()
    with pytest.raises(sm.UnsupportedTableError, match=r"plain\.parquet.*no field ids"):
        ours()


@pytest.mark.parametrize("codec", ["snappy", "gzip", "brotli", "uncompressed"])
def test_its_choice_of_codec_and_folder_is_kept(theirs, iceberg, tmp_path, codec):
    chosen = {"write.parquet.compression-codec": codec, "write.data.path": f"file://{tmp_path}/d"}
    theirs(rows(1).schema, properties=chosen).append(rows(1))
    sm.write_table(rows(2), "t")
    assert ids("t") == ids_in(iceberg, "default.t") == [1, 2]
    files = [pq.read_metadata(file) for file in (tmp_path / "d").iterdir()]
    assert len(files) == 2
    assert len({file.row_group(0).column(0).compression for file in files}) == 1


def test_version_1_is_read_and_written_only_once_upgraded(theirs, iceberg):
    table = theirs(rows(1).schema, properties={"format-version": "1"})
    with table.update_spec() as spec:
        spec.add_identity("id")
    for number in range(9):
        table.append(rows(number))
    table.delete("id = 0")
    assert ids("t") == list(range(1, 9))
    with pytest.raises(sm.UnsupportedTableError, match="upgrade_table_version"):
        sm.write_table(rows(9), "t")

    table.transaction().upgrade_table_version(2).commit_transaction()
    sm.write_table(rows(9), "t")
    assert ids("t") == ids_in(iceberg, "default.t") == list(range(1, 10))


def edit_metadata(table, change):
    file = path_of(table.metadata_location)
    document = json.loads(file.read_text())
    change(document)
    file.write_text(json.dumps(document))


def add_file(table, **facts):
    usual = {
        "content": DataFileContent.DATA,
        "file_path": f"{table.location()}/data/other",
        "file_format": FileFormat.PARQUET,
        "partition": Record(),
        "record_count": 1,
        "file_size_in_bytes": 100,
    }
    file = DataFile.from_args(**usual | facts)
    file.spec_id = 0
    with table.transaction() as change, change.update_snapshot().fast_append() as append:
        append.append_data_file(file)


def add_a_default(table):
    with table.update_schema() as schema:
        schema.add_column("n", types.LongType(), default_value=7)


UNREADABLE = {
    "equality deletes": lambda table: add_file(
        table, content=DataFileContent.EQUALITY_DELETES, equality_ids=[1]
    ),
    "format 'ORC'": lambda table: add_file(table, file_format=FileFormat.ORC),
    "encrypted": lambda table: add_file(table, key_metadata=b"key"),
    "default value": add_a_default,
    "format version 3": lambda table: edit_metadata(
        table, lambda document: document.update({"format-version": 3})
    ),
}


@pytest.mark.parametrize("reason", UNREADABLE)
def test_what_would_be_misread_is_refused(theirs, reason):
    table = theirs(rows(1).schema)
    table.append(rows(1))
    UNREADABLE[reason](table)
    for attempt in (ours, lambda: ours(filter="id = 1"), lambda: sm.sql("from t")):
        with pytest.raises(sm.UnsupportedTableError, match=reason):
            attempt()


@pytest.mark.parametrize("reason", ["equality deletes", "format 'ORC'"])
def test_what_cannot_be_read_can_still_take_rows(theirs, reason):
    table = theirs(rows(1).schema)
    table.append(rows(1))
    UNREADABLE[reason](table)
    # Enough for manifests to be merged, and for a compaction to be due.
    for number in range(2, 40):
        sm.write_table(rows(number), "t")
    manifests = table.refresh().current_snapshot().manifests(table.io)
    files = [entry.data_file for each in manifests for entry in each.fetch_manifest_entry(table.io)]
    foreign = [file for file in files if file.file_path.endswith("/other")]
    assert len(foreign) == 1
    assert sum(file.record_count for file in files if file not in foreign) == 39


def test_a_columns_default_is_not_written_for_us(theirs):
    table = theirs(rows(1).schema)
    table.append(rows(1))
    add_a_default(table)
    sm.write_table(rows(2), "t")
    assert by_id(table.refresh().scan().to_arrow()) == [{"id": 1, "n": 7}, {"id": 2, "n": None}]


def test_an_unknown_transform_is_read_but_not_written(theirs):
    table = theirs(rows(1).schema)
    with table.update_spec() as spec:
        spec.add_field("id", BucketTransform(4))
    sm.write_table(rows(1, 2), "t")
    table.refresh()
    edit_metadata(
        table, lambda file: file["partition-specs"][-1]["fields"][0].update(transform="zorder")
    )
    assert ours(filter="id = 2") == [{"id": 2}]
    with pytest.raises(sm.UnsupportedTableError, match=r"zorder\(id\)"):
        sm.write_table(rows(3), "t")


def test_required_fields_identifiers_and_comments_outlast_a_new_column(lake, name):
    point = types.StructType(types.NestedField(3, "x", types.LongType(), required=True))
    schema = Schema(
        types.NestedField(1, "id", types.LongType(), required=True, doc="The key"),
        types.NestedField(2, "point", point),
        identifier_field_ids=[1],
    )
    table = lake.create_table(name, schema)
    frame = pa.table({"id": [1, 2], "point": [{"x": 1}, None], "note": ["a", "b"]})
    sm.write_table(frame, name)
    assert ours(name) == by_id(table.refresh().scan().to_arrow()) == by_id(frame)
    assert table.schema().fields[:2] == schema.fields
    assert table.schema().identifier_field_ids == [1]
    with pytest.raises(sm.ArgumentError, match="'point'"):
        sm.write_table(pa.table({"id": [3], "point": [{"x": None}]}), name)
