"""`streammill land` on a good day: what the table holds, and when it is committed."""

import json
from datetime import UTC, datetime

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions

import streammill as sm
from support.landing import TABLE, await_numbers, column, counted, land
from support.registry import payloads, record
from support.shell import on_terminal, streammill
from support.topics import METADATA, T0, Message

DAY = 86_400_000


def theirs(catalog, table=TABLE):
    rows = catalog.load_table(table).scan().to_arrow()
    return rows.sort_by([("_sm_partition", "ascending"), ("_sm_offset", "ascending")])


def test_a_table_has_the_rows_that_read_gives(kafka, client, iceberg):
    order = {"id": 7, "price": 1.5, "ok": True, "user": {"name": "Zoë"}, "tags": ["a", None]}
    topic = kafka.create([Message(order, key="k", headers={"h": "v"}, timestamp=T0), {"id": 8}])

    status = land(kafka.url, topic).status

    read = client.read(topic, None, offset="earliest", frame="arrow")
    assert theirs(iceberg).to_pylist() == read.to_pylist()
    assert sm.table(TABLE).read(frame="arrow").to_pylist() == read.to_pylist()
    assert set(METADATA) <= set(read.column_names)
    assert (status["messages"], status["rows"], status["commits"]) == (2, 2, 1)


def test_each_run_goes_on_from_the_last_and_an_idle_one_adds_no_version(kafka):
    topic = kafka.create(counted(range(30)), partitions=3)
    land(kafka.url, topic)
    kafka.send(topic, counted(range(30, 50)))

    counts = [land(kafka.url, topic).status["messages"] for _ in range(2)]

    assert counts == [20, 0]
    assert column() == list(range(50))
    assert len(sm.table(TABLE).versions()) == 2


def test_an_empty_topic_lands_nothing_and_later_lands_all(kafka):
    topic = kafka.create()
    assert land(kafka.url, topic).status["messages"] == 0
    kafka.send(topic, counted(range(3)))
    land(kafka.url, topic)
    assert column() == [0, 1, 2]


def test_two_topics_share_a_table(kafka):
    topics = [kafka.create(counted([0, 1])), kafka.create(counted([2]))]
    for topic in topics * 2:
        land(kafka.url, topic)
    assert column() == [0, 1, 2]


def test_aborted_transactions_and_their_markers_leave_no_rows(kafka):
    topic = kafka.create()
    producer = kafka.producer(**{"transactional.id": topic})
    producer.init_transactions()
    for n, end in enumerate([producer.commit_transaction, producer.abort_transaction] * 2):
        producer.begin_transaction()
        kafka.send(topic, counted([n]), producer)
        end()

    land(kafka.url, topic)
    land(kafka.url, topic)

    assert column() == [0, 2]


def test_avro_from_a_registry_lands_through_a_change_of_schema(kafka, registry, iceberg):
    topic = kafka.create()
    url = f"{kafka.url}?schema_registry_url={registry.url}"
    day = {"type": "int", "logicalType": "date"}
    kafka.send(topic, registry.avro(topic, record(n="int", day=day), [{"n": 1, "day": 1}]))
    land(url, topic)
    second = record(n="long", day=day, note=(["null", "string"], None))
    kafka.send(topic, registry.avro(topic, second, [{"n": 2**40, "day": 2, "note": "x"}]))
    land(url, topic)

    rows = payloads(theirs(iceberg))

    assert [(row["n"], row["day"].day, row["note"]) for row in rows] == [
        (1, 2, None),
        (2**40, 3, "x"),
    ]


def test_protobuf_lands_by_a_schema_file(kafka, protoc, iceberg, tmp_path):
    text = 'syntax = "proto3"; message M { uint64 n = 1; map<string, int32> m = 2; uint32 u = 3; }'
    schema = tmp_path / "given.proto"
    schema.write_text(text)
    message = protoc(text)(n=2**64 - 1, m={"a": 1}, u=2**32 - 1)
    topic = kafka.create([message.SerializeToString()])

    land(kafka.url, topic, "--schema", schema)

    assert payloads(theirs(iceberg)) == [{"n": 2**64 - 1, "m": [("a", 1)], "u": 2**32 - 1}]


@pytest.mark.parametrize(("given", "value"), [("text", "é"), ("bytes", "é".encode())])
def test_undecoded_values_land(kafka, given, value):
    land(kafka.url, kafka.create(["é"]), "--format", given)
    assert column("_sm_value") == [value]


def test_a_fraction_widens_a_committed_integer_column(kafka, iceberg):
    topic = kafka.create([{"amount": 450}])
    land(kafka.url, topic)
    kafka.send(topic, [{"amount": 118.5}])
    land(kafka.url, topic)

    total = sm.sql(f"select sum(amount) as total from {TABLE}", frame="arrow")

    assert total.to_pylist() == [{"total": 568.5}]
    assert theirs(iceberg)["amount"].to_pylist() == [450, 118.5]


def test_new_fields_add_columns_at_any_depth(kafka, iceberg):
    topic = kafka.create([{"user": {"id": 1}, "lines": [{"sku": "a"}], "later": None}])
    land(kafka.url, topic)
    second = {"user": {"id": 2, "name": "b"}, "lines": [{"sku": "c", "n": 3}], "later": 4}
    kafka.send(topic, [second])
    land(kafka.url, topic)

    assert payloads(theirs(iceberg)) == [
        {"user": {"id": 1, "name": None}, "lines": [{"sku": "a", "n": None}], "later": None},
        second,
    ]


@pytest.mark.parametrize(("first", "misfit"), [(1, "n/a"), (1, {"a": [1]}), (2**53 + 1, 0.5)])
def test_a_value_that_does_not_fit_is_rescued_and_counted(kafka, iceberg, first, misfit):
    topic = kafka.create([{"amount": first}])
    land(kafka.url, topic)
    kafka.send(topic, [{"amount": misfit}, {"amount": 3}])

    done = land(kafka.url, topic)

    rows = theirs(iceberg)
    assert rows["amount"].to_pylist() == [first, None, 3]
    assert [each and json.loads(each) for each in rows["_sm_rescued"].to_pylist()] == [
        None,
        {"amount": misfit},
        None,
    ]
    assert done.status["rescued"] == 1
    assert "_sm_rescued" in done.err


def test_since_chooses_where_a_new_table_starts_and_nothing_later(kafka):
    topic = kafka.create(Message({"n": n}, timestamp=T0 + n * DAY) for n in range(4))
    land(kafka.url, topic, "--since", "2026-01-03T00:00:00Z")
    land(kafka.url, topic, "--since", "2026-01-01T00:00:00Z")
    assert column() == [2, 3]


def test_an_event_time_in_any_usual_form_becomes_a_timestamp(kafka):
    forms = ["2026-01-01T01:00:00.123456789+01:00", T0 / 1000 + 0.1234567, T0 * 1000 + 123_456]
    topic = kafka.create()
    for form in forms:
        kafka.send(topic, [{"at": form}])
        assert land(kafka.url, topic, "--event-time", "at").status["rescued"] == 0
    assert column("at") == [datetime(2026, 1, 1, 0, 0, 0, 123_456, UTC)] * 3


def test_partitions_of_a_table_are_seen_by_pyiceberg(kafka, iceberg):
    topic = kafka.create(Message({"n": n}, timestamp=T0 + n // 2 * DAY) for n in range(6))

    land(kafka.url, topic, "--partition-by", "day(_sm_timestamp), bucket(1, n)")

    scan = iceberg.load_table(TABLE).scan("_sm_timestamp >= '2026-01-03T00:00:00+00:00'")
    assert len(list(scan.plan_files())) == 1
    assert scan.to_arrow()["n"].to_pylist() == [4, 5]


@pytest.mark.parametrize(
    ("option", "value", "commits"),
    [("--rollover-messages", 10, 3), ("--rollover-bytes", "25KB", 9)],
)
def test_rollover_by_count_and_size(kafka, option, value, commits):
    topic = kafka.create({"n": n, "pad": "x" * 10_000} for n in range(25))
    assert land(kafka.url, topic, option, value).status["commits"] == commits
    assert column() == list(range(25))


def test_it_follows_the_topic_and_rolls_over_by_time(kafka, start_landing):
    topic = kafka.create(counted([0]))
    worker = start_landing(kafka.url, topic)
    await_numbers([0])
    kafka.send(topic, counted([1]))
    await_numbers([0, 1])

    worker.stop()

    assert json.loads(worker.out)["commits"] == 2


def test_sigterm_commits_what_was_fetched(kafka, start_landing):
    topic = kafka.create(counted(range(5)))
    # One fetch brings all five, so the last two are staged once the first three have landed.
    worker = start_landing(kafka.url, topic, "--rollover-messages", 3, rollover="3600")
    await_numbers(range(3))

    worker.stop()

    assert column() == list(range(5))


def test_workers_share_a_table_by_partition(kafka, start_landing):
    topic = kafka.create((Message({"n": n}, partition=n % 3) for n in range(90)), partitions=3)
    workers = [
        start_landing(kafka.url, topic, "--partitions", share, "--rollover-messages", 5)
        for share in ("0", "1,2")
    ]
    await_numbers(range(90))
    for worker in workers:
        worker.stop()

    assert land(kafka.url, topic).status["messages"] == 0


def test_a_group_shows_lag_monitors_the_tables_place(kafka):
    topic = kafka.create(counted(range(4)))

    land(kafka.url, topic, "--group-id", topic)

    group = ConsumerGroupTopicPartitions(f"{topic}-bronze-t")
    (answer,) = kafka.admin.list_consumer_group_offsets([group]).values()
    assert [each.offset for each in answer.result().topic_partitions] == [4]


def test_a_terminal_shows_progress_with_rate_and_lag(kafka):
    topic = kafka.create()
    shown = on_terminal("land", kafka.url, topic, TABLE, "--timeout", "3s", width=200, expect=1)
    assert f"Landing {topic}" in shown
    assert "/s" in shown
    assert "lag" in shown


def test_rewind_lands_the_same_messages_again(kafka):
    topic = kafka.create(counted([0]))
    land(kafka.url, topic)
    moment = datetime.now(UTC)
    kafka.send(topic, [{"n": 1, "more": True}])
    land(kafka.url, topic)

    streammill("table", "rewind", TABLE, "--to", moment.isoformat())

    assert payloads(sm.table(TABLE).read(frame="arrow")) == [{"n": 0}]
    land(kafka.url, topic)
    assert column() == [0, 1]


@pytest.mark.parametrize("lake", ["rest_lake", "s3_lake"])
def test_it_lands_through_a_rest_catalog_and_on_s3(kafka, request, namespace, lake):
    catalog, table = request.getfixturevalue(lake), f"{namespace}.t"
    topic = kafka.create([{"n": 1}, "{broken"])
    land(kafka.url, topic, table=table)
    kafka.send(topic, [{"n": 2.5, "more": "x"}])
    land(kafka.url, topic, table=table)

    assert payloads(theirs(catalog, table)) == [{"n": 1, "more": None}, {"n": 2.5, "more": "x"}]
    assert theirs(catalog, f"{table}_rejected")["_sm_offset"].to_pylist() == [1]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--cdc", "merge"], "'append', 'upsert' or 'debezium'"),
        (["--rollover-messages", "0"], "1 or more"),
        (["--rollover-bytes", "2GiB"], "held in memory"),
        (["--partition-by", "week(t)"], "week"),
        (["--on-gap", "ignore"], "'skip' or 'fail'"),
        (["--max-reject-share", "half"], "from 0 to 1"),
    ],
)
def test_a_wrong_option_is_refused_before_anything_is_made(kafka, home, options, complaint):
    assert complaint in land(kafka.url, "any", *options, expect=2).err
    assert not (home / "lake").exists()


def test_a_missing_topic_is_an_error_and_not_a_wait(kafka):
    assert "no-such-topic" in land(kafka.url, "no-such-topic", expect=1).err
