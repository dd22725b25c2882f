"""Landing with cdc="upsert": the last value of each key, and tombstones as deletes."""

import datetime as dt
import random

import pytest

import streammill as sm
from support.changes import keyed, rejecting
from support.landing import column
from support.registry import record
from support.topics import wait_until


def test_the_message_key_is_the_default_key(upserts):
    upserts.land(keyed("a", {"n": 1}), keyed("b", {"n": 2}), keyed("a", {"n": 3}))
    upserts.land(keyed("b", None), keyed("c", {"n": 4}), keyed("never", None))
    assert upserts.column("_sm_key", "n").to_pylist() == ["a", "c"]
    assert upserts.rows("n") == [{"n": 3}, {"n": 4}]
    assert not {"_sm_tombstone", "_sm_value"} & set(upserts.table.schema().column_names)


@pytest.mark.parametrize(
    ("gone", "key"),
    [(7, "7"), (7, '"7"'), (7, {"id": 7}), ("7", "7"), ("é", "é"), ("a b", '"a b"')],
)
def test_a_tombstones_key_gives_the_one_key_column(upserts, gone, key):
    stays = 8 if isinstance(gone, int) else "8"
    upserts.land({"id": gone}, {"id": stays}, primary_key="id")
    upserts.land(keyed(key, None))
    assert upserts.rows() == [{"id": stays}]


def test_keys_past_a_double_stay_apart(upserts):
    large = 2**53
    upserts.land({"id": large}, {"id": large + 1}, keyed({"id": large + 1}, None), primary_key="id")
    assert upserts.rows() == [{"id": large}]


def test_a_composite_key_is_filled_from_the_message_key(upserts):
    upserts.land(
        keyed({"shop": "x", "id": 1}, {"n": 1}),
        keyed({"shop": "y", "id": 9}, {"id": 2, "n": 2}),
        keyed(None, {"shop": "z", "id": 3, "n": 3}),
        keyed({"id": 4, "shop": "x"}, {"id": None, "n": 4}),
        keyed({"id": 1, "shop": "x"}, None),
        primary_key=["shop", "id"],
    )
    assert [(row["shop"], row["id"], row["n"]) for row in upserts.rows()] == [
        ("y", 2, 2),
        ("z", 3, 3),
        ("x", 4, 4),
    ]


def test_what_has_no_key_is_rejected_and_leaves_no_column(upserts):
    with rejecting():
        upserts.land(
            {"a": 1, "b": 1, "n": 1},
            {"a": 2, "n": "text", "stray": 1},
            keyed("1", None),
            keyed({"a": 1}, None),
            keyed(b"\xff", None),
            None,
            "{cut",
            primary_key=["a", "b"],
        )
    assert upserts.types() == {"a": "long", "b": "long", "n": "long"}
    assert upserts.rows("a") == [{"a": 1, "b": 1, "n": 1}]
    reasons = upserts.reasons()
    causes = ["lacks the key column 'b'", "no object", "no such field", "UTF-8", "no key", "JSON"]
    assert sorted(reasons) == [1, 2, 3, 4, 5, 6]
    for offset, cause in enumerate(causes, 1):
        assert cause in reasons[offset]


def test_a_key_that_is_nested_or_misspelt_makes_no_table(upserts):
    with pytest.raises(sm.ArgumentError, match="not nested"):
        upserts.land({"user": {"id": 1}, "order": 1}, primary_key="user")
    with pytest.warns(sm.StreammillWarning, match="Did you mean 'order'"):
        upserts.land(primary_key="ordre")
    upserts.land(primary_key="order")
    assert upserts.rows("order") == [{"user": {"id": 1}, "order": 1}]


def test_keys_that_are_not_text_need_the_format_bytes(upserts):
    with rejecting():
        upserts.land(keyed("a", {"n": 0}), keyed(b"\xff", {"n": 1}), keyed(b"\xfe", {"n": 2}))
    assert "key_format" in upserts.reasons()[1]
    upserts.land(keyed(b"\xfe", None), key_format="bytes", rebuild=True)
    assert upserts.column("_sm_key", "n").to_pylist() == [b"a", b"\xff"]


def test_avro_keys_keep_their_types(upserts, typed, registry):
    day = {"type": "int", "logicalType": "date"}
    rows = [{"day": dt.date(2026, 1, n), "tag": bytes([255, n])} for n in (1, 2)]
    keys = registry.avro(upserts.topic, record("Key", day=day, tag="bytes"), rows, "key")
    values = registry.avro(upserts.topic, record(day=day, tag="bytes"), rows)
    upserts.client = typed
    upserts.land(*map(keyed, keys, values), primary_key=["day", "tag"])
    upserts.land(keyed(keys[0], None))
    assert upserts.rows("day") == rows[1:]


def test_an_avro_key_that_is_just_bytes_fills_its_column(upserts, typed, registry):
    # In base64, the second has only digits.
    tags = [b"\xff", bytes.fromhex("d76df8"), b""]
    keys = registry.avro(upserts.topic, "bytes", tags, "key")
    upserts.client = typed
    upserts.land(*(keyed(key, {"n": n}) for n, key in enumerate(keys)), primary_key="tag")
    upserts.land(keyed(keys[0], None))
    assert upserts.rows("n") == [{"n": 1, "tag": tags[1]}, {"n": 2, "tag": b""}]


def test_a_message_with_too_many_fields_does_not_stop_the_rest(upserts):
    with rejecting():
        upserts.land({"id": 1}, {f"f{n}": n for n in range(10_001)}, {"id": 2}, primary_key="id")
    assert upserts.rows() == [{"id": 1}, {"id": 2}]
    assert "10,000" in upserts.reasons()[1]


def test_a_message_with_too_many_nested_fields_does_not_stop_the_rest(upserts):
    members = {f"{n}": 0 for n in range(1000)}
    vast = {"id": 3} | {f"f{n}": members for n in range(100)}
    with rejecting():
        upserts.land({"id": 1}, vast, {"id": 2}, primary_key="id")
    assert upserts.rows() == [{"id": 1}, {"id": 2}]
    assert "100,000" in upserts.reasons()[1]


def test_a_batch_of_many_pages_equals_a_dictionary(upserts):
    chance, model, messages = random.Random(1), {}, []
    for n in range(12_000):
        key = chance.randrange(500)
        if chance.random() < 0.2:
            model.pop(key, None)
            messages.append(keyed(str(key), None))
        else:
            model[key] = {"id": key, "n": n if n < 11_000 else n + 0.5}
            messages.append(keyed(str(key), model[key]))
    upserts.land(*messages, primary_key="id")
    assert upserts.rows() == [model[key] for key in sorted(model)]


def test_every_version_counts_its_live_rows_through_compaction(upserts):
    rounds = [{"id": n % 7, "n": n} for n in range(60)]
    upserts.land(*rounds, keyed("3", None), primary_key="id", rollover_messages=3)
    table = sm.table("db.t")
    versions = table.versions()
    assert "replace" in {version["operation"] for version in versions}
    assert [version["rows"] for version in versions] == [
        len(table.read(version=version["version"], frame="arrow")) for version in versions
    ]


def test_get_gives_a_keys_row_now_or_in_an_earlier_version(upserts):
    upserts.land({"shop": "x", "id": 1, "n": 1}, primary_key=["shop", "id"])
    upserts.land({"shop": "x", "id": 1, "n": 2}, {"shop": "y", "id": 1, "n": 3})
    upserts.land(keyed({"shop": "y", "id": 1}, None))
    table = sm.table("db.t")
    for row in (table.get(("x", 1)), table.get({"id": 1, "shop": "x"}), table.get(shop="x", id=1)):
        assert row["n"] == 2
    assert table.get(("y", 1)) is None
    assert table.get(("x", 1), version=1)["n"] == 1
    with pytest.raises(sm.ArgumentError, match="shop, id"):
        table.get("x")


def test_a_running_pipeline_goes_on_in_a_table_that_was_rebuilt_under_it(upserts, start_landing):
    kafka, topic = upserts.kafka, upserts.topic
    upserts.land(*({"id": n % 3, "n": n} for n in range(6)), primary_key="id")
    worker = start_landing(kafka.url, topic, "--cdc", "upsert", table="db.t")
    kafka.send(topic, [{"id": 0, "n": 6}])
    wait_until(lambda: column("n", "db.t") == [4, 5, 6], "its index is in use")

    upserts.land(primary_key="id", rebuild=True, rollover_messages=2)
    assert [version["rows"] for version in sm.table("db.t").versions()] == [3, 3, 3]
    kafka.send(topic, [{"id": 1, "n": 7}, keyed("2", None)])
    wait_until(lambda: column("n", "db.t") == [6, 7], "it has gone on")
    worker.stop()
    assert upserts.rows() == [{"id": 0, "n": 6}, {"id": 1, "n": 7}]
