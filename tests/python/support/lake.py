"""The lake as pyiceberg sees it."""

import os
from pathlib import Path

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from sqlalchemy import NullPool, create_engine

import streammill as sm


def open_iceberg(home=None):
    """Open pyiceberg on the catalog in `home`, by default the current STREAMMILL_HOME."""
    lake = Path(home or os.environ["STREAMMILL_HOME"]) / "lake"
    lake.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lake.mkdir(exist_ok=True)
    return sqlite_catalog(lake / "catalog.db", warehouse=f"file://{lake}")


def sqlite_catalog(file, name="streammill", **properties):
    """Open pyiceberg's SQL catalog so that it holds no connection, and needs no closing."""
    catalog = SqlCatalog(name, uri=f"sqlite:///{file}", **properties)
    catalog.engine.dispose()
    catalog.engine = create_engine(catalog.engine.url, poolclass=NullPool)
    return catalog


def rows(*numbers):
    """A table whose one column is `id`."""
    return pa.table({"id": pa.array(numbers, pa.int64())})


def ids(name):
    """A table's sorted `id` column, as streammill reads it."""
    return sorted(sm.table(name).read("id", frame="arrow")["id"].to_pylist())


def ids_in(catalog, name):
    """The same as pyiceberg reads it."""
    return sorted(catalog.load_table(name).scan().to_arrow()["id"].to_pylist())


@pytest.fixture
def iceberg(home):
    """pyiceberg on this test's catalog."""
    return open_iceberg(home)
