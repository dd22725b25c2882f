"""Datasets on the real broker and registry."""

from __future__ import annotations

import datetime as dt
import enum
import json
import sys
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, Literal, NotRequired, Optional, TypedDict

import pyarrow as pa
import pytest

import streammill as sm
from streammill import Field, Secret, dataset, datetime, field
from streammill.connectors import KafkaSource, source
from support.pipelines import landed, running
from support.registry import record
from support.shell import streammill
from support.topics import T0, Message, wait_until

NEW_YEAR = datetime(2026, 1, 1, tzinfo=dt.UTC)


@pytest.fixture(autouse=True)
def _brokers(kafka, kafka_variables):
    kafka_variables(brokers=kafka.bootstrap)


def land_with_rejects(cls):
    with pytest.warns(sm.StreammillWarning) as caught:
        status = cls.run(until="end")
    return status, " ".join(str(each.message) for each in caught)


def test_events_are_appended_and_late_ones_are_rejects(kafka, client, monkeypatch, home):
    minutes = {1: 10, 2: 6, 3: 4, 4: 11}
    topic = kafka.create(
        {"card": "c", "sum": n, "at": T0 + minute * 60_000, "extra": n}
        for n, minute in minutes.items()
    )
    monkeypatch.setenv("CARD_PASSWORD", "correct-horse")

    @source(
        KafkaSource(topic=topic, sasl_password=Secret(env="CARD_PASSWORD")),
        max_lateness="5m",
        cdc="append",
    )
    @dataset(index=True)
    class CardPayment:
        card: Field[str] = field(key=True)
        sum: Field[float] = field()
        at: Field[datetime] = field(timestamp=True)

    status, warnings = land_with_rejects(CardPayment)
    assert "the sign-in fields are unused" in warnings
    assert (status["rows"], status["rejected"]) == (3, 1)
    assert landed("default.card_payment", "sum") == [1.0, 2.0, 4.0]
    assert list(landed("default.card_payment")[0]) == ["card", "sum", "at"]
    assert landed("default.card_payment_rejected", "_sm_offset") == [2]
    assert sm.table("card_payment").get("c")["sum"] == 4
    (group,) = wait_until(lambda: list(client.groups(topic)["group"]), "the group shows")
    assert "card_payment" in group


def test_no_password_reaches_the_tables(kafka, registry, home):
    address = registry.url.replace("//", "//reader:correct-horse@")
    topic = kafka.create([{"n": 1}, "{broken"])

    @source(KafkaSource(topic, sasl_password="correct-horse", schema_registry_url=address))
    @dataset
    class Number:
        n: Field[int]

    _, warnings = land_with_rejects(Number)
    assert landed("default.number_rejected", "_sm_offset") == [1]
    files = [file.read_bytes() for file in home.rglob("*") if file.is_file()]
    assert not any(b"correct-horse" in content for content in [*files, warnings.encode()])


def test_upserts_by_a_composite_key_while_it_runs(kafka):
    def stock(shop, item, count, at=T0):
        key = json.dumps({"shop": shop, "item": item})
        return Message(count and {"shop": shop, "item": item, "count": count, "at": at}, key=key)

    topic = kafka.create([stock("a", 1, 5), stock("a", 2, 6), stock("b", 1, 7)])

    @source(KafkaSource(topic=topic), cdc="upsert", max_lateness="1s")
    @dataset(index=True)
    class Stock:
        shop: Field[str] = field(key=True)
        item: Field[int] = field(key=True)
        count: Field[int] = field()
        at: Field[datetime] = field(timestamp=True)

    with running(Stock.run) as until:
        until(lambda: landed("default.stock", "count") == [5, 6, 7])
        kafka.send(topic, [stock("a", 1, 8, at=T0 - 86_400_000), stock("b", 1, None)])
        until(lambda: landed("default.stock", "count") == [6, 8])
    assert sm.table("stock").get(("a", 1))["count"] == 8
    assert sm.table("stock").get(("b", 1)) is None


def test_debezium_inserts_updates_and_deletes(kafka):
    def change(op, before, after):
        key = json.dumps({"id": (before or after)["id"]})
        return Message({"op": op, "before": before, "after": after}, key=key)

    ann, bob = {"id": 1, "name": "Ann", "unused": 0}, {"id": 2, "name": "Bob", "unused": 0}
    changes = [change("c", None, ann), change("r", None, bob)]
    changes += [change("u", ann, ann | {"name": None}), change("d", {"id": 2}, None)]
    topic = kafka.create([*changes, Message(None, key='{"id": 2}')])

    @source(KafkaSource(topic=topic), cdc="debezium")
    @dataset(index=True)
    class Customer:
        id: Field[int] = field(key=True)
        name: Field[str | None] = field()

    Customer.run(until="end")
    assert landed("default.customer") == [{"id": 1, "name": None}]
    assert (sm.table("customer").get(1)["id"], sm.table("customer").get(2)) == (1, None)


def test_avro_by_the_environments_registry(kafka, registry, kafka_variables):
    topic = kafka.create()
    schema = record(n="int", at={"type": "long", "logicalType": "timestamp-millis"})
    kafka.send(topic, registry.avro(topic, schema, [{"n": 1, "at": NEW_YEAR}]))
    kafka_variables(schema_registry_url=registry.url)

    @source(KafkaSource(topic=topic, format="avro"), table="silver.ticks")
    @dataset()
    class Tick(sm.Dataset):
        n: Field[int] = field()
        at: Field[datetime] = field(timestamp=True)

    Tick.run(until="end")
    assert landed("silver.ticks") == [{"n": 1, "at": NEW_YEAR}]


def test_a_stream_source_takes_the_collections_connection(kafka, collection):
    collection("shop")

    @source(sm.StreamSource(kafka.create([{"n": 1}])))
    @dataset
    class HTTPRequestV2:
        n: int

    HTTPRequestV2.run(until="end")
    assert landed("shop.http_request_v2") == [{"n": 1}]


def test_timestamps_are_iso_text_or_epoch_numbers(kafka):
    forms = ["2026-01-01T00:00:00Z", "2026-01-01T01:00:00+01:00", T0 // 1000, T0, T0 * 1000]

    @source(KafkaSource(kafka.create({"at": each} for each in forms)))
    @dataset
    class Tick:
        at: Field[datetime] = field(timestamp=True)

    Tick.run(until="end")
    assert landed("default.tick", "at") == [NEW_YEAR] * len(forms)


def test_a_time_is_cut_to_the_microsecond_and_may_still_be_late(kafka):
    forms = [
        "2026-01-01T00:00:00.123456789Z",
        T0 / 1000 + 0.1234567,
        T0 * 1_000_000 + 123_456_789,
        "2025-01-01T00:00:00.123456789Z",
    ]

    @source(KafkaSource(kafka.create({"at": each} for each in forms)), max_lateness="1h")
    @dataset
    class Tick:
        at: Field[datetime] = field(timestamp=True)

    assert "it is late" in land_with_rejects(Tick)[1]
    assert landed("default.tick", "at") == [NEW_YEAR.replace(microsecond=123_456)] * 3


def test_bytes_come_back_as_write_sent_them_and_may_be_a_key(kafka, client):
    topic = kafka.create()
    client.write(pa.table({"id": [b"\xff\x00", b"gone"]}), topic)
    kafka.send(topic, [Message(None, key='{"id": "Z29uZQ=="}'), {"id": "no base64"}])

    @source(KafkaSource(topic), cdc="upsert")
    @dataset
    class Blob:
        id: Field[bytes] = field(key=True)

    assert land_with_rejects(Blob)[0]["rejected"] == 1
    assert landed("default.blob", "id") == [b"\xff\x00"]


def test_any_and_a_dict_hold_what_was_sent_whatever_came_with_it(kafka):
    sent = ['{"a":1,"none":null}', '{"b":2.5,"a":1.50}', "{}"]
    counts = [{"x": 1, "y": None}, {"z": 2, "x": 3}, {}]
    pairs = zip(sent, map(json.dumps, counts), strict=True)
    topic = kafka.create(f'{{"free": {free}, "counts": {each}}}' for free, each in pairs)
    edition(topic, free=Any, counts=dict[str, int | None]).run(until="end")
    assert landed("default.part", "_sm_offset", "free", "counts") == [
        (n, sent[n], list(counts[n].items())) for n in range(3)
    ]


def edition(topic, **fields):
    """The dataset of the table `part`, as it is written now."""
    return source(KafkaSource(topic))(dataset(type("Part", (), {"__annotations__": fields})))


def test_fields_may_come_go_and_widen(kafka):
    topic = kafka.create([{"n": 1, "old": "a", "new": "ignored"}])
    edition(topic, n=int, old=str).run(until="end")
    kafka.send(topic, [{"n": 2.5, "old": "ignored", "new": "b"}])
    edition(topic, n=float, new=str).run(until="end")
    assert landed("default.part", "n", "old", "new") == [(1.0, "a", None), (2.5, None, "b")]


class Counted(TypedDict):
    size: int


class Named(TypedDict):
    size: str


@pytest.mark.parametrize(
    ("before", "after", "value", "complaint"),
    [
        (int, str, "L", "'v' as long, which cannot hold the dataset's string"),
        (str, Any, [1], "'v' as string, which cannot hold the dataset's JSON text"),
        (list[Counted], list[Named], [{"size": "L"}], "'v.element.size' as long"),
    ],
)
def test_a_field_of_another_type_takes_a_rebuild(kafka, before, after, value, complaint):
    topic = kafka.create([{"v": None}])
    edition(topic, v=before | None).run(until="end")
    kafka.send(topic, [{"v": value}])
    with pytest.raises(sm.ArgumentError, match=f"{complaint}.*--rebuild"):
        edition(topic, v=after | None).run(until="end")
    assert landed("default.part", "_sm_offset") == [0]
    edition(topic, v=after | None).run(until="end", rebuild=True)
    assert landed("default.part", "_sm_offset", "v")[1] == (1, "[1]" if after is Any else value)


def test_a_replay_follows_the_class_that_ran_last(kafka):
    topic = kafka.create([{"n": 1, "note": "a"}, {"n": 2}])
    land_with_rejects(edition(topic, n=int, note=str))
    edition(topic, n=int, note=str | None).run(until="end")
    streammill("rejects", "replay", "part")
    assert landed("default.part", "n", "note") == [(1, "a"), (2, None)]
    assert landed("default.part_rejected", "_sm_offset") == []


class Tier(enum.Enum):
    GOLD = "gold"


class Line(TypedDict):
    sku: str
    note: NotRequired[str]


def test_every_kind_of_field_and_the_messages_that_do_not_fit(kafka, iceberg):
    @dataclass
    class Place:
        city: str
        floor: int | None

    class Buyer:
        name: Field[str] = field()
        place: Field[Place] = field()

    good = {
        "id": 1,
        "paid": True,
        "price": 12.5,
        "rate": "0.123456789012345678",
        "day": "2026-03-01",
        "photo": "/wA=",
        "tier": "gold",
        "size": 2,
        "lines": [{"sku": "a"}],
        "counts": {"x": 1},
        "buyer": {"name": "Ann", "place": {"city": "Oslo"}},
        "more": {"any": [1]},
    }
    lacking = {name: value for name, value in good.items() if name != "paid"}
    nested = good | {"buyer": {"name": "Bob", "place": {}}}
    topic = kafka.create([good, lacking, good | {"id": "one"}, good | {"price": 0.125}, nested])

    @source(KafkaSource(topic))
    @dataset
    class Sale:
        id: Field[int] = field(key=True)
        paid: Field[bool] = field()
        price: Field[Annotated[Decimal, pa.decimal128(9, 2)]] = field()
        rate: Field[Decimal] = field()
        day: Field[dt.date] = field()
        photo: Field[bytes] = field()
        tier: Field[Tier] = field()
        size: Field[Literal[1, 2]] = field()
        lines: Field[list[Line]] = field()
        counts: Field[dict[str, int]] = field()
        buyer: Field[Buyer] = field()
        more: Field[Any] = field()
        coupon: Field[Optional[str]] = field()  # noqa: UP045

    land_with_rejects(Sale)
    assert landed("default.sale") == [
        good
        | {"price": Decimal("12.50"), "rate": Decimal(good["rate"]), "day": dt.date(2026, 3, 1)}
        | {"photo": b"\xff\x00", "lines": [{"sku": "a", "note": None}], "counts": [("x", 1)]}
        | {"buyer": {"name": "Ann", "place": {"city": "Oslo", "floor": None}}}
        | {"more": '{"any":[1]}', "coupon": None}
    ]
    assert landed("default.sale_rejected", "_sm_offset") == [1, 2, 3, 4]


def test_no_python_runs_for_a_message(kafka):
    @source(KafkaSource(kafka.create({"n": n} for n in range(20_000))))
    @dataset
    class Number:
        n: Field[int]

    calls = []
    sys.setprofile(lambda frame, event, _: calls.append(event))
    try:
        status = Number.run(until="end")
    finally:
        sys.setprofile(None)
    assert status["rows"] == 20_000
    assert calls.count("call") < 5_000
