"""Spark's schemas to and from Iceberg's JSON, in which the engine has them.

A field's comment is its `doc`, which says what is JSON text and what a renamed field is called in
the messages. Spark copies comments into a table that it makes, where landing finds them.
"""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from pyspark.sql.types import StructType

from streammill.errors import ArgumentError

_SPARK_NAMES = {"int": "integer", "timestamptz": "timestamp", "timestamp": "timestamp_ntz"}
_SPARK_NAMES |= {name: name for name in ("boolean", "long", "float", "double", "date")}
_SPARK_NAMES |= {"string": "string", "binary": "binary"}
_ICEBERG_NAMES = {spark: iceberg for iceberg, spark in _SPARK_NAMES.items()}


def to_spark(columns: str) -> StructType:
    return StructType.fromJson(_spark_type(json.loads(columns)))


def from_spark(schema: StructType) -> str:
    return json.dumps(_iceberg_type(schema.jsonValue(), "", itertools.count(1)))


def _spark_type(kind: Any) -> Any:
    if isinstance(kind, str):
        return _SPARK_NAMES.get(kind, kind.replace(" ", ""))
    if kind["type"] == "list":
        return {"type": "array", "elementType": _spark_type(kind["element"]), "containsNull": True}
    if kind["type"] == "map":
        parts = {f"{part}Type": _spark_type(kind[part]) for part in ("key", "value")}
        return {"type": "map", **parts, "valueContainsNull": True}
    fields = [
        {
            "name": field["name"],
            "type": _spark_type(field["type"]),
            "nullable": True,
            "metadata": {"comment": field["doc"]} if "doc" in field else {},
        }
        for field in kind["fields"]
    ]
    return {"type": "struct", "fields": fields}


def _iceberg_type(kind: Any, name: str, ids: Iterator[int]) -> Any:
    def part(role: str, nullable: bool) -> dict[str, Any]:
        inner = _iceberg_type(kind[f"{role}Type"], name, ids)
        return {role: inner, f"{role}-id": next(ids), f"{role}-required": not nullable}

    word = kind if isinstance(kind, str) else kind["type"]
    if word in _ICEBERG_NAMES or word.startswith("decimal"):
        return _ICEBERG_NAMES.get(word, word)
    if word == "array":
        return {"type": "list", **part("element", kind["containsNull"])}
    if word == "map":
        return {"type": "map", **part("key", False), **part("value", kind["valueContainsNull"])}
    if word != "struct":
        raise ArgumentError(
            f"the schema gives {name!r} the type {word}. Read it as a boolean, int, bigint, float, "
            "double, decimal, string, binary, date, timestamp, array, map or struct, then cast it."
        )
    fields = [
        {
            "id": next(ids),
            "name": field["name"],
            "type": _iceberg_type(field["type"], field["name"], ids),
            "required": not field["nullable"],
            "doc": field["metadata"].get("comment"),
        }
        for field in kind["fields"]
    ]
    return {"type": "struct", "fields": fields}
