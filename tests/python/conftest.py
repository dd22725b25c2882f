"""Keeps every test on this machine and away from the user's own state."""

import os
import signal
from pathlib import Path

import pytest

os.environ.update(AWS_EC2_METADATA_DISABLED="true", SPARK_LOCAL_IP="127.0.0.1")
for _name in [each for each in os.environ if each.startswith("AWS_ENDPOINT_URL")]:
    del os.environ[_name]
os.environ.pop("STREAMMILL_URL", None)
# A shell's background job ignores Ctrl-C, and so would every program that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Every module of support/ may define fixtures, and its assertions explain themselves.
pytest_plugins = [
    f"support.{module.stem}" for module in sorted(Path(__file__).parent.glob("support/[!_]*.py"))
]
pytest.register_assert_rewrite(*pytest_plugins)  # One may import another before pytest does.


@pytest.fixture(autouse=True, scope="session")
def _session_home(tmp_path_factory):
    """Covers the fixtures that outlive one test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STREAMMILL_HOME", str(tmp_path_factory.mktemp("home") / "streammill"))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """This test's STREAMMILL_HOME, which does not exist yet."""
    folder = tmp_path_factory.mktemp("home") / "streammill"
    monkeypatch.setenv("STREAMMILL_HOME", str(folder))
    return folder
