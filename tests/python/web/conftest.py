"""A browser for the tests in this folder."""

import os

import pytest

from support.browser import NO_CHROMIUM, Visits, find_chromium, launch_chromium


@pytest.fixture(scope="module")
def chromium():
    """For a module, not a session: its event loop would break the worker's later asyncio tests."""
    if not find_chromium():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(NO_CHROMIUM)
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def browse(chromium):
    """`browse(site, role, path)` gives a page. See `Visits`."""
    visits = Visits(chromium)
    yield visits
    visits.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Judges the pages as part of the test, and closes them while their server is still up."""
    visits = item.funcargs.get("browse")
    try:
        result = yield
    except BaseException as error:
        for fault in visits.faults if visits else []:
            error.add_note(f"In the browser: {fault}")
        raise
    if visits and (faults := visits.close()):
        pytest.fail("In the browser:\n" + "\n".join(faults), pytrace=False)
    return result
