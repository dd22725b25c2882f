"""The lake as pyiceberg sees it, and lakes on a REST catalog and on S3."""

import os
from pathlib import Path

import pytest
from pyiceberg.catalog.sql import SqlCatalog
from sqlalchemy import NullPool, create_engine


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


@pytest.fixture
def iceberg(home):
    """pyiceberg on this test's catalog."""
    return open_iceberg(home)
