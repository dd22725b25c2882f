"""Read any broker in Spark's executors. It needs ``pip install "streammill[spark]"``.

>>> sm.spark.register(spark)
>>> spark.read.format("streammill").options(profile="prod", topic="orders").load()
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from streammill import _core
from streammill._arguments import text
from streammill.errors import ArgumentError

if TYPE_CHECKING:
    from pyspark.sql import Column, SparkSession

__all__ = ["backfill", "register"]

_ATOMIC_CATALOG = "org.apache.iceberg.spark.SparkCatalog"
# As in a table that landing makes, whose many commits would otherwise each leave a file.
_DEFAULTS = {
    "write.metadata.delete-after-commit.enabled": "true",
    "write.metadata.previous-versions-max": "20",
}


def register(spark: SparkSession) -> None:
    """Give a session the format ``streammill``, for `spark.read` and `spark.readStream`.

    Every executor needs streammill installed. The tasks' warnings go to this process's logger
    ``streammill.spark``, which prints them unless logging is set up otherwise.
    """
    from streammill._spark.source import register_in

    register_in(spark)


def backfill(
    spark: SparkSession,
    table: str,
    *,
    profile: str,
    topic: str,
    partition_by: Sequence[str | Column] = (),
    properties: Mapping[str, str] | None = None,
    **options: object,
) -> int:
    """Make an Iceberg table of a topic, from whose end `streammill land` then goes on.

    The rows and the checkpoint appear in one commit, so a backfill that fails leaves no table
    and can be run again. Spark refuses a table that exists.

    Parameters
    ----------
    table
        As Spark names it, in an Iceberg ``SparkCatalog``.
    profile, topic, options
        The format's options, except ``until``.
    partition_by
        Columns, or transforms such as ``partitioning.days("_sm_timestamp")``.
    properties
        Further properties of the table.

    Returns
    -------
    int
        How many rows the table has.

    Examples
    --------
    >>> sm.spark.backfill(spark, "lake.bronze.orders", profile="prod", topic="orders")
    >>> sm.stream("prod").land("orders", "bronze.orders", until="end")
    """
    from streammill._spark.options import FIXED_ENDS, Request, option_text

    _check_catalog(spark, text("table", table))
    given = {
        name.lower(): option_text(name.lower(), value)
        for name, value in options.items()
        if value is not None
    }
    given |= {"profile": text("profile", profile), "topic": text("topic", topic)}
    if "until" in given:
        raise ArgumentError(
            "a backfill runs to the topic's end, from where landing goes on. Leave out until."
        )
    ends = Request.of(given).ends
    name, checkpoint = _core.checkpoint_at(ends[1])
    register(spark)
    rows = spark.read.format("streammill").options(**given, **{FIXED_ENDS: " ".join(ends)}).load()
    ours = {"streammill.cdc": "append", name: checkpoint}
    writer = rows.writeTo(table).using("iceberg")
    writer = writer.option("snapshot-property.streammill.backfill", json.dumps(ours))  # To rewind.
    for key, value in {**_DEFAULTS, **(properties or {}), "format-version": "2", **ours}.items():
        writer = writer.tableProperty(key, value)
    if terms := [partition_by] if isinstance(partition_by, str) else list(partition_by):
        writer = writer.partitionedBy(*terms)
    writer.create()
    return spark.table(table).count()


def _kind_of_catalog(spark: SparkSession, name: str) -> str | None:
    return spark.conf.get(f"spark.sql.catalog.{name}", None)


def _check_catalog(spark: SparkSession, table: str) -> None:
    """Any other shows the table, and so its checkpoint, before the rows are there."""
    first, dot, _ = table.replace("`", "").partition(".")
    is_named = dot and (first == "spark_catalog" or _kind_of_catalog(spark, first))
    catalog = first if is_named else spark.sql("select current_catalog()").collect()[0][0]
    if _kind_of_catalog(spark, catalog) != _ATOMIC_CATALOG:
        raise ArgumentError(
            f"{table!r} is in no catalog that makes a table and its rows in one commit. Set "
            f"spark.sql.catalog.NAME to {_ATOMIC_CATALOG}, and begin the table's name with NAME."
        )
