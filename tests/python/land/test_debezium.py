"""Landing with cdc="debezium": envelopes, keys and placeholders."""

import base64
import datetime as dt
import json
import os
import random
from decimal import Decimal
from pathlib import Path

import pytest

import streammill as sm
from support.changes import TOAST, Keyed, compact, envelope, keyed, rejecting, struct, wrapped


def put(row, op="u", **more):
    return keyed({"id": row["id"]}, envelope(op, after=row), **more)


@pytest.fixture
def vector():
    folder = Path(os.environ.get("STREAMMILL_VECTORS", "/nonexistent"), "debezium")
    if not folder.is_dir() and "CI" not in os.environ:
        pytest.skip("STREAMMILL_VECTORS names no folder of vectors")
    return lambda name: (folder / f"{name}.jsonl").read_text().splitlines()


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("mysql-customers.schema", "id"),
        ("mysql-customers.bare", "id"),
        ("postgres-orders.bare", "order_id"),
    ],
)
@pytest.mark.parametrize("message_key", [None, "anything"])
def test_captured_changes_give_the_expected_table(debezium, vector, name, key, message_key):
    debezium.land(*(keyed(message_key, line) for line in vector(name)), primary_key=key)
    expected = map(json.loads, vector(name.split(".")[0] + ".expected"))
    # A column that has only had nulls has no type yet.
    assert debezium.rows(key) == [
        {k: v for k, v in row.items() if v is not None} for row in expected
    ]


def test_captured_rows_with_a_composite_key(debezium, vector):
    lines = vector("postgres-tpcc-customer.schema")
    debezium.land(*lines, *lines, primary_key=["c_w_id", "c_d_id", "c_id"])
    expected = [json.loads(line)["payload"]["after"] for line in lines]
    assert debezium.rows("c_id") == [pytest.approx(row) for row in expected]
    assert debezium.types()["c_discount"] == "float"


def test_captured_mongodb_documents(debezium, vector):
    debezium.land(*vector("mongodb-customers.schema"))
    rows = debezium.rows("_id")
    assert [row["_id"] for row in rows] == [1001, 1002, 1003, 1004]
    assert rows[0]["email"] == "sally.thomas@acme.com"


def test_captured_mysql_types(debezium, vector):
    (line,) = vector("mysql-alltypes.schema")
    debezium.land(line, primary_key="_id")
    (row,) = debezium.rows("_id")
    given = json.loads(line, parse_float=Decimal)["payload"]["after"]
    assert list(row) == list(given)
    assert row["_fixed"] == "123456789876543212345678987654321.110"
    assert row["_big_decimal"] == given["_big_decimal"]
    assert row["_bigint_unsigned"] == 20_000_000_000
    assert row["_date"] == dt.date(1970, 1, 1) + dt.timedelta(19439)
    assert row["_datetime3"].isoformat() == "2023-03-23T14:30:05.123000"
    assert row["_datetime6"].isoformat() == "2023-03-23T14:30:05.123456"
    assert row["_timestamp"].isoformat() == "2023-03-23T22:00:10.123456+00:00"
    assert row["_time"] == dt.time(10, 13, 23)
    assert row["_varbin"] == b"more bytes"
    assert row["_point"]["wkb"] == base64.b64decode(given["_point"]["wkb"])


def test_every_form_of_the_placeholder_keeps_the_old_value(debezium):
    encoded = base64.b64encode(TOAST.encode()).decode()
    forms = {
        "text": ("long", TOAST),
        "bytes": ("AAE=", encoded),
        "hex": ("0001", TOAST.encode().hex()),
        "texts": (["a", "b"], [TOAST]),
        "blobs": (["AAE="], [encoded]),
        "integers": ([1, 2], list(TOAST.encode())),
        "uuids": (
            ["00000000-0000-4000-8000-000000000001"],
            ["b68a35a7-17ad-35b3-af2a-ae46edb4545a"],
        ),
        "hstore": ({"a": "b"}, {TOAST: TOAST}),
        "hstore_text": ('{"a":"b"}', compact({TOAST: TOAST})),
    }
    old, unchanged = ({name: pair[i] for name, pair in forms.items()} for i in (0, 1))
    debezium.land(put({"id": 1, "n": 1} | old, "c"), put({"id": 1, "n": 2} | unchanged))
    debezium.land(put({"id": 1, "n": 3} | unchanged))
    assert debezium.rows() == [{"id": 1, "n": 3} | old]


@pytest.mark.parametrize("setting", ["same", "hex:73616d65"])
def test_the_placeholder_can_be_another(debezium, setting):
    rows = [{"id": 1, "a": "x", "b": "y"}, {"id": 1, "a": "same", "b": TOAST}]
    debezium.land(*map(put, rows), unavailable_value=setting)
    assert debezium.rows() == [{"id": 1, "a": "x", "b": TOAST}]


def test_a_placeholder_without_an_old_value_is_rejected(debezium):
    with rejecting():
        debezium.land(put({"id": 1, "a": "x"}), put({"id": 2, "a": TOAST}))
    assert debezium.rows() == [{"id": 1, "a": "x"}]
    assert list(debezium.reasons()) == [1]


def test_a_placeholder_is_rejected_even_before_its_column_has_a_type(debezium):
    with rejecting():
        debezium.land(put({"id": 1}), put({"id": 2, "a": TOAST}))
    assert debezium.rows() == [{"id": 1}]
    assert "leaves out 'a'" in debezium.reasons()[1]


def test_an_unchanged_value_that_was_rescued_stays_rescued(debezium):
    debezium.land(put({"id": 1, "a": 1, "ab": 1, "c": 1}))
    with pytest.warns(sm.StreammillWarning, match="_sm_rescued"):
        debezium.land(put({"id": 1, "a": "large", "ab": "replaced", "c": 1}))
    updates = [{"id": 1, "a": TOAST, "ab": 2, "c": c} for c in (2, "own")]
    with pytest.warns(sm.StreammillWarning, match="_sm_rescued"):
        debezium.land(*map(put, updates))
    assert json.loads(debezium.column("_sm_rescued")[0].as_py()) == {"a": "large", "c": "own"}
    debezium.land(put({"id": 1, "a": 3, "ab": TOAST, "c": 3}))
    assert debezium.column("_sm_rescued").to_pylist() == [None]


def test_a_truncate_empties_the_table_and_later_rows_land(debezium):
    debezium.land(put({"id": 1}), put({"id": 2}))
    debezium.land(put({"id": 3}), envelope("t", lsn=5))
    assert debezium.rows() == []
    later = keyed({"id": 4}, envelope("c", after={"id": 4}, lsn=6))
    debezium.land(keyed({"prefix": "p"}, envelope("m", lsn=6)), later)
    assert debezium.rows() == [{"id": 4}]
    assert debezium.column("_sm_source_position").to_pylist() == [6]


def test_a_truncate_goes_by_the_log_across_partitions(kafka, client, iceberg):
    def at(position, op, row, partition):
        change = envelope(op, after=row)
        change["source"] = {"connector": "mysql", "file": position[0], "pos": position[1]}
        return keyed(row, change, partition=partition)

    landing = Keyed(kafka, client, iceberg, "debezium", partitions=2)
    landing.land(
        at(("bin.000009", 900), "c", {"id": 1}, 1), at(("bin.000010", 8), "c", {"id": 2}, 1)
    )
    landing.land(at(("bin.000010", 4), "t", None, 0))
    assert landing.rows() == [{"id": 2}]


def test_wrapped_keys_tombstones_and_a_column_added_within_a_batch(debezium):
    def key(number):
        return {"payload": {"id": number}, "schema": struct(id="int32")}

    narrow, wide = struct(id="int32"), struct(id="int32", name="string", _sm_key="int32")
    debezium.land(
        *(keyed(key(n), wrapped(narrow, envelope("r", after={"id": n}))) for n in range(1, 5)),
        keyed(key(5), wrapped(wide, envelope("c", after={"name": "e", "_sm_key": 7}))),
        keyed(key(2), wrapped(wide, envelope("d"))),
        keyed(key(3), None),
        keyed(key(4), {"schema": None, "payload": None}),
    )
    assert debezium.rows() == [{"id": 1, "name": None}, {"id": 5, "name": "e"}]
    assert debezium.types() == {"id": "int", "name": "string"}
    assert debezium.column("_sm_key_1").to_pylist() == [None, 7]


def test_a_column_named_as_the_source_position_gets_a_suffix(debezium):
    debezium.land(put({"id": 1, "_sm_source_position": "own"}))
    debezium.land(put({"id": 1, "_sm_source_position": TOAST}))
    assert debezium.column("_sm_source_position").to_pylist() == [1]
    assert debezium.column("_sm_source_position_1").to_pylist() == ["own"]


def test_another_primary_key_follows_updates_of_its_columns(debezium):
    first, second = {"id": 1, "email": "a", "note": "long"}, {"id": 2, "email": "x", "note": "n"}
    moved = keyed({"id": 1}, envelope("u", first, {"id": 1, "email": "b", "note": TOAST}))
    deleted = [keyed({"id": 2}, envelope("d", second)), keyed({"id": 2}, None)]
    debezium.land(put(first), put(second), moved, *deleted, primary_key="email")
    assert debezium.rows() == [first | {"email": "b"}]
    assert not debezium.reasons()

    padded = keyed({"id": 1}, envelope("d", {"id": 1, "email": "", "note": None}))
    with rejecting():
        debezium.land(padded, primary_key="email")
    assert "REPLICA IDENTITY FULL" in debezium.reasons()[5]


def test_a_source_whose_key_has_grown_is_reported(debezium):
    debezium.land(put({"id": 1}))
    with pytest.warns(sm.StreammillWarning, match="keyed by id, shop, but the table by id"):
        debezium.land(keyed({"id": 1, "shop": 2}, envelope("c", after={"id": 1, "shop": 2})))


def test_flattened_rows(debezium):
    def flat(number, deleted):
        return keyed({"id": number}, {"id": number, "op": "x", "after": 5, "__deleted": deleted})

    debezium.land(*(flat(n, "false") for n in (1, 2, 3)), flat(2, "true"), keyed({"id": 3}, None))
    assert debezium.rows() == [{"id": 1, "op": "x", "after": 5}]


def test_changes_that_cannot_be_applied_are_rejected_whole(debezium):
    row = struct(id="int32", n="int32", stray="string")
    bad = {
        "not JSON": keyed({"id": 1}, '{"op":'),
        "no object": keyed({"id": 1}, "[1]"),
        "its op is 'x'": keyed({"id": 1}, envelope("x")),
        "no row in 'after'": keyed({"id": 1}, envelope("u", {"id": 1})),
        "key column 'id'": keyed(None, envelope("d")),
        "tombstone": keyed({"other": 1}, None),
        "'n' holds 'two'": keyed(
            {"id": 2}, wrapped(row, envelope("u", {"id": 1}, {"id": 2, "n": "two", "stray": "s"}))
        ),
        "in its schema": keyed({"id": 1}, wrapped(struct(id="uint"), envelope("d"))),
        "registry": keyed({"id": 1}, b"\0\0\0\0\7\2"),
    }
    with rejecting():
        debezium.land(put({"id": 1}), *bad.values())
    assert debezium.rows() == [{"id": 1}]
    reasons = debezium.reasons()
    for offset, cause in enumerate(bad, 1):
        assert cause in reasons[offset]


def test_without_any_key_the_reason_asks_for_one(debezium):
    with rejecting():
        debezium.land(envelope("c", after={"id": 1}))
    assert "primary_key" in debezium.reasons()[0]


def mongo(identity, op, after=None, **description):
    change = envelope(op, after=after and json.dumps({"_id": identity} | after))
    change["source"] = {"connector": "mongodb", "ts_ms": 5000, "ord": 2}
    if description:
        updated = json.dumps(description.pop("updated", {}))
        change["updateDescription"] = {"updatedFields": updated} | description
    return keyed({"id": json.dumps(identity)}, change if op else None)


def test_mongodb_extended_json(debezium):
    one, two, three = ({"$oid": f"{n:024x}"} for n in (1, 2, 3))
    document = {
        "n": {"$numberLong": str(2**60 + 1)},
        "price": {"$numberDecimal": "1.10"},
        "at": {"$date": 1500},
        "token": {"$binary": base64.b64encode(bytes(15) + b"\1").decode(), "$type": "04"},
        "log": [{"at": {"$date": {"$numberLong": "-1"}}, "by": two}],
    }
    debezium.land(*(mongo(each, "c", document) for each in (one, two, three)))
    debezium.land(mongo(two, "d"), mongo(three, None))
    assert debezium.rows("_id") == [
        {
            "_id": one["$oid"],
            "n": 2**60 + 1,
            "price": "1.10",
            "at": dt.datetime.fromtimestamp(1.5, dt.UTC),
            "token": "00000000-0000-0000-0000-000000000001",
            "log": [{"at": "1969-12-31T23:59:59.999Z", "by": two["$oid"]}],
        }
    ]


def test_mongodb_partial_updates_apply_only_where_they_are_exact(debezium):
    identity = {"shop": "x", "n": {"$numberLong": "1"}}
    debezium.land(mongo(identity, "c", {"a": 1, "b": 2, "c": {"d": [3]}}))
    with rejecting():
        debezium.land(
            mongo(identity, "u", updated={"a": 5, "new": "n"}, removedFields=["b"]),
            mongo(identity, "u", updated={"a": 6, "c.d": [4]}),
            mongo(identity, "u", truncatedArrays=[{"field": "c.d", "size": 0}]),
            mongo(identity, "u"),
        )
    assert debezium.rows("_id") == [
        {"_id": '{"shop":"x","n":1}', "a": 5, "b": None, "c": {"d": [3]}, "new": "n"}
    ]
    assert sorted(debezium.reasons()) == [2, 3, 4]
    assert all("capture.mode" in reason for reason in debezium.reasons().values())


def test_damaged_messages_are_rejected_or_land_but_never_stop_the_pipeline(debezium):
    money = {"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal"}
    row = struct(
        id="int32",
        price=money | {"parameters": {"scale": "2"}},
        at={"type": "string", "name": "io.debezium.time.ZonedTimestamp"},
        tags={"type": "map", "keys": {"type": "int32"}, "values": struct(x="double")},
    )
    after = {"id": 1, "price": "AQ==", "at": "2026-01-01T00:00:00Z", "tags": [[1, {"x": 1.5}]]}
    sound = [wrapped(row, envelope("u", after, after)), json.loads(mongo(1, "c", after).value)]
    odd = [None, 1, -1e300, 2**70, "", "{}", '{"$date":{}}', "struct", [], [None], {}, {"a": []}]
    chance = random.Random(3)

    def damaged(value):
        if not value or not isinstance(value, dict | list) or chance.random() < 0.1:
            return chance.choice(odd)
        copy = value.copy()
        place = chance.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
        copy[place] = damaged(copy[place])
        return copy

    messages = [keyed({"id": 1}, compact(damaged(chance.choice(sound)))) for _ in range(900)]
    debezium.land(put({"id": 1}))
    with pytest.warns(sm.StreammillWarning):
        status = debezium.land(*messages, put({"id": 1, "last": True}))
    assert 100 < status["rejected"] < 900
    assert debezium.column("last").to_pylist().count(True) == 1
