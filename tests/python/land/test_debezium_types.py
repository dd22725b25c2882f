"""Each of Debezium's types becomes the same column from JSON and from Avro."""

import base64
import datetime as dt
import json
from decimal import Decimal

import pyarrow as pa
import pytest

import streammill as sm
from support.changes import envelope, keyed, struct, wrapped
from support.registry import record

CONNECT = "org.apache.kafka.connect.data."
TIME = "io.debezium.time."
INFINITY, MINUS_INFINITY = 9223372036825200000, -9223372036832400000
DAY, CLOCK = dt.date(2017, 9, 15), dt.time(4, 5, 6, 789000)
MOMENT = dt.datetime.combine(DAY, CLOCK)
DAYS, CLOCK_MS = 17424, 14_706_789
MOMENT_MS = DAYS * 86_400_000 + CLOCK_MS
AVRO = {"int8": "int", "int16": "int", "int32": "int", "int64": "long"}


def unscaled(number):
    return number.to_bytes(number.bit_length() // 8 + 1, signed=True)


def named(kind, name):
    return {"type": kind, "name": name}


def decimal(scale, precision=None):
    parameters = {"scale": str(scale)}
    if precision:
        parameters["connect.decimal.precision"] = str(precision)
    return named("bytes", CONNECT + "Decimal") | {"parameters": parameters}


VARIABLE = struct(scale="int32", value="bytes") | {"name": "io.debezium.data.VariableScaleDecimal"}
WIDE = 10**38 - 1

# The schema and the value as Connect has them, then Iceberg's type and the value in the table.
COLUMNS = {
    "tiny": ({"type": "int8"}, -5, "int", -5),
    "small": ({"type": "int16"}, 300, "int", 300),
    "big": ({"type": "int64"}, 2**63 - 1, "long", 2**63 - 1),
    "single": ({"type": "float"}, 0.5, "float", 0.5),
    "real": ({"type": "double"}, 0.1, "double", 0.1),
    "flag": ({"type": "boolean"}, True, "boolean", True),
    "blob": ({"type": "bytes"}, b"\xff\0", "binary", b"\xff\0"),
    "document": (named("string", "io.debezium.data.Json"), '{"a": 1}', "string", '{"a": 1}'),
    "price": (decimal(2, 10), unscaled(-1250), "decimal(10, 2)", Decimal("-12.50")),
    "widest": (decimal(9, 38), unscaled(WIDE), "decimal(38, 9)", Decimal(f"{WIDE}e-9")),
    "wider": (decimal(1, 40), unscaled(10**39), "string", f"{10**38}.0"),
    "money": (decimal(2), unscaled(1), "decimal(38, 2)", Decimal("0.01")),
    "hundreds": (decimal(-2, 3), unscaled(12), "decimal(5, 0)", Decimal(1200)),
    "numeric": (VARIABLE, {"scale": 45, "value": unscaled(-150)}, "string", f"-0.{150:045}"),
    "date": (named("int32", TIME + "Date"), DAYS, "date", DAY),
    "iso_date": (named("string", TIME + "IsoDate"), "2017-09-15Z", "date", DAY),
    "connect_date": (named("int32", CONNECT + "Date"), DAYS, "date", DAY),
    "time": (named("int32", TIME + "Time"), CLOCK_MS, "time", CLOCK),
    "micro_time": (named("int64", TIME + "MicroTime"), CLOCK_MS * 10**3, "time", CLOCK),
    "nano_time": (named("int64", TIME + "NanoTime"), CLOCK_MS * 10**6, "time", CLOCK),
    "iso_time": (named("string", TIME + "IsoTime"), "04:05:06.789Z", "time", CLOCK),
    "connect_time": (named("int32", CONNECT + "Time"), CLOCK_MS, "time", CLOCK),
    "zoned_time": (named("string", TIME + "ZonedTime"), "04:05:06Z", "string", "04:05:06Z"),
    "stamp": (named("int64", TIME + "Timestamp"), MOMENT_MS, "timestamp", MOMENT),
    "micro": (named("int64", TIME + "MicroTimestamp"), MOMENT_MS * 10**3, "timestamp", MOMENT),
    "nano": (named("int64", TIME + "NanoTimestamp"), MOMENT_MS * 10**6, "timestamp", MOMENT),
    "iso": (named("string", TIME + "IsoTimestamp"), f"{DAY}T{CLOCK}Z", "timestamp", MOMENT),
    "connect_stamp": (named("int64", CONNECT + "Timestamp"), MOMENT_MS, "timestamp", MOMENT),
    "zoned": (
        named("string", TIME + "ZonedTimestamp"),
        "2017-09-15T06:05:06.789+02:00",
        "timestamptz",
        MOMENT.replace(tzinfo=dt.UTC),
    ),
    "interval": (named("string", TIME + "Interval"), "P1Y2M3DT4S", "string", "P1Y2M3DT4S"),
    "span": (named("int64", TIME + "MicroDuration"), -5, "long", -5),
    "year": (named("int32", TIME + "Year"), 2017, "int", 2017),
    "dates": (
        {"type": "array", "items": named("int32", TIME + "Date")},
        [DAYS, None],
        "list<date>",
        [DAY, None],
    ),
    "hstore": (
        {"type": "map", "keys": {"type": "string"}, "values": {"type": "string"}},
        {"a": "b", "c": None},
        "map<string, string>",
        [("a", "b"), ("c", None)],
    ),
    "pairs": (
        {"type": "map", "keys": {"type": "int32"}, "values": {"type": "string"}},
        [[1, "a"]],
        "map<int, string>",
        [(1, "a")],
    ),
}
LOGICAL = {"Date": "date", "Time": "time-millis", "Timestamp": "timestamp-millis"}


def as_avro(schema):
    """The type that Confluent's converter gives a Connect schema."""
    kind, name = schema["type"], schema.get("name", "")
    avro = {"type": AVRO.get(kind, kind)}
    if kind == "struct":
        fields = {field["field"]: ["null", as_avro(field)] for field in schema["fields"]}
        avro = record(name or "Value", **fields)
    elif kind == "array":
        avro["items"] = ["null", as_avro(schema["items"])]
    elif kind == "map" and schema["keys"]["type"] == "string":
        avro["values"] = ["null", as_avro(schema["values"])]
    elif kind == "map":
        key, value = as_avro(schema["keys"]), as_avro(schema["values"])
        entry = record("io.confluent.connect.avro.MapEntry", key=key, value=value)
        avro = {"type": "array", "items": entry}
    elif kind in ("int8", "int16"):
        avro["connect.type"] = kind
    if name:
        avro["connect.name"] = name
    if logical := LOGICAL.get(name.removeprefix(CONNECT)):
        avro["logicalType"] = logical
    if parameters := schema.get("parameters"):
        avro["connect.parameters"] = parameters
        if (scale := int(parameters["scale"])) >= 0:
            precision = int(parameters.get("connect.decimal.precision", 64))
            avro |= {"logicalType": "decimal", "precision": precision, "scale": scale}
    return avro


def in_json(_landing, row_schema, changes):
    def spell(value):
        return json.dumps(value, default=lambda raw: base64.b64encode(raw).decode())

    return [keyed({"id": key}, spell(wrapped(row_schema, change))) for key, change in changes]


@pytest.fixture(params=["json", "avro"])
def land(request, debezium):
    """Lands pairs of an id and an envelope, whose rows have `id` and the given columns."""

    def in_avro(landing, row_schema, changes):
        landing.client = request.getfixturevalue("typed")
        registry = request.getfixturevalue("registry")
        schema = record(
            "Envelope",
            before=["null", as_avro(row_schema)],
            after=["null", "Value"],
            source=record("Source", connector="string", lsn="long"),
            op="string",
        )
        ids, values = zip(*changes, strict=True)
        keys = [{"id": each} for each in ids]
        return map(
            keyed,
            registry.avro(landing.topic, record("Key", id="int"), keys, "key"),
            registry.avro(landing.topic, schema, values),
        )

    encode = in_json if request.param == "json" else in_avro
    return lambda columns, *changes: debezium.land(
        *encode(debezium, struct(id="int32", **columns), changes)
    )


def test_every_type(debezium, land, request):
    schemas, given, types, landed = ({n: c[i] for n, c in COLUMNS.items()} for i in range(4))
    if request.node.callspec.params["land"] == "avro":
        given["pairs"] = [{"key": 1, "value": "a"}]
    nulls = dict.fromkeys(COLUMNS)
    land(
        schemas,
        (1, envelope("r", after={"id": 1} | nulls)),
        (2, envelope("c", after={"id": 2} | given)),
        (3, envelope("c", after={"id": 3} | given)),
        (3, envelope("d")),
    )
    assert debezium.types() == {"id": "int"} | types
    assert debezium.rows() == [{"id": 1} | nulls, {"id": 2} | landed]


def test_infinities_are_the_same_in_every_unit(debezium, land):
    names = ["stamp", "micro", "nano", "connect_stamp"]
    land(
        {name: COLUMNS[name][0] for name in [*names, "zoned"]},
        *(
            (n, envelope("c", after={"id": n, "zoned": word} | dict.fromkeys(names, number)))
            for n, word, number in [(1, "-infinity", MINUS_INFINITY), (2, "infinity", INFINITY)]
        ),
    )
    for name in [*names, "zoned"]:
        assert debezium.column(name).cast(pa.int64()).to_pylist() == [MINUS_INFINITY, INFINITY]
    assert sm.table("db.t").get(2)["zoned"].value == INFINITY


def test_times_that_iceberg_cannot_hold_are_rescued(debezium, land):
    rows = [
        {"id": 1, "nano": MOMENT_MS * 10**6 + 1, "micro_time": 86_400 * 10**6},
        {"id": 2, "nano": MOMENT_MS * 10**6, "micro_time": -3_020_399_500_000},
    ]
    with pytest.warns(sm.StreammillWarning, match="_sm_rescued"):
        land(
            {name: COLUMNS[name][0] for name in ("nano", "micro_time")},
            *((row["id"], envelope("c", after=row)) for row in rows),
        )
    assert debezium.types() == {"id": "int", "nano": "timestamp", "micro_time": "time"}
    assert debezium.column("nano").to_pylist() == [None, MOMENT]
    assert list(map(json.loads, debezium.column("_sm_rescued").to_pylist())) == [
        {"nano": "2017-09-15T04:05:06.789000001", "micro_time": "24:00:00.000000000"},
        {"micro_time": "-838:59:59.500000000"},
    ]


def test_typed_placeholders_keep_the_old_value(debezium, land):
    mark = "__debezium_unavailable_value"
    columns = {
        "blob": "bytes",
        "numbers": {"type": "array", "items": {"type": "int64"}},
        "hstore": COLUMNS["hstore"][0],
    }
    old = {"id": 1, "blob": b"\xff", "numbers": [1], "hstore": {"a": "b"}}
    new = {"id": 1, "blob": mark.encode(), "numbers": list(mark.encode()), "hstore": {mark: mark}}
    land(columns, (1, envelope("c", after=old)))
    land(columns, (1, envelope("u", after=new, lsn=2)))
    assert debezium.rows() == [old | {"hstore": [("a", "b")]}]
    assert debezium.column("_sm_source_position").to_pylist() == [2]
