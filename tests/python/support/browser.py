"""Chromium, driven by Playwright, and what no page of the web app may do."""

import contextlib
import os
import re
import shutil
from pathlib import Path
from urllib.parse import urlsplit

AXE = Path(__file__).parents[3] / "web/node_modules/axe-core/axe.min.js"
NO_CHROMIUM = (
    "the web app's tests need Chromium: apt-get install chromium, or set STREAMMILL_CHROMIUM"
)
LAPTOP = {"width": 1366, "height": 768}
PHONE = {"width": 390, "height": 844}
# Generous, for a machine that is running other tests too.
PATIENCE_MS = 30_000

_QUIET_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
_REPORT_VIOLATIONS = """
document.addEventListener("securitypolicyviolation", (event) =>
  console.error(`${event.effectiveDirective} blocked ${event.blockedURI} in ${event.sourceFile}`));
"""
_RUN_AXE = """async () => {
  // A colour that is still fading in would be judged as it is now.
  const ending = document.getAnimations().filter((each) =>
    Number.isFinite(each.effect.getComputedTiming().endTime));
  await Promise.allSettled(ending.map((each) => each.finished));
  return (await axe.run({resultTypes: ["violations"], preload: false})).violations;
}"""


def find_chromium():
    return shutil.which(os.environ.get("STREAMMILL_CHROMIUM", "chromium"))


@contextlib.contextmanager
def launch_chromium(*flags):
    """Playwright keeps an event loop running on this thread meanwhile, so `asyncio.run` fails."""
    # Here, as every test run imports this module and most need no browser.
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        options = {"executable_path": find_chromium(), "args": [*_QUIET_FLAGS, *flags]}
        with contextlib.closing(playwright.chromium.launch(**options)) as browser:
            yield browser


class Visits:
    """Opens pages, and notes each console error, uncaught error and request to another origin."""

    def __init__(self, browser):
        self.browser = browser
        self.contexts = []
        self.faults = []
        self.expected = []

    def __call__(self, site, role=None, path="/", **options):
        """A page at `path`, in a context of its own. `options` go to Playwright's `new_context`.

        It is signed in as `role`, which may be any account with the usual password, or else signed
        out. With no `path`, it is yet to go anywhere.
        """
        usual = {"viewport": LAPTOP, "locale": "en-GB", "timezone_id": "UTC"}
        context = self.browser.new_context(base_url=site.url, **usual | options)
        self.contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(_REPORT_VIOLATIONS)
        context.on("console", self._hear)
        context.on("weberror", lambda event: self.faults.append(f"uncaught: {event.error.stack}"))
        context.on("request", lambda request: self._see(request, site))
        if role:
            cookies = site.browser(role).cookies.items()
            context.add_cookies([{"name": n, "value": v, "url": site.url} for n, v in cookies])
        page = context.new_page()
        if path:
            page.goto(path)
        return page

    def expect_refusal(self, status, path=""):
        """Allows the line that Chromium logs for that status, from an address that has `path`."""
        self.expected.append(
            rf"Failed to load resource: .* a status of {status} .* at \S*{re.escape(path)}\S*"
        )

    def expect_outage(self):
        """Allows the lines that Chromium logs while the server is stopping or stopped."""
        self.expected.append(r"Failed to load resource: net::ERR_\w+ at \S+")
        self.expect_refusal(503)

    def close(self):
        """Closes every page, and returns the faults that were not expected."""
        for context in self.contexts:
            context.close()
        self.contexts.clear()
        faults, self.faults = self.faults, []
        return [f for f in faults if not any(re.fullmatch(each, f) for each in self.expected)]

    def _hear(self, message):
        if message.type == "error":
            self.faults.append(f"{message.text} at {message.location['url']}")

    def _see(self, request, site):
        address = urlsplit(request.url)
        if address.scheme not in {"data", "blob"} and address[:2] != urlsplit(site.url)[:2]:
            self.faults.append(f"a request to another origin: {request.url}")


def check_accessible(page):
    """Fails on anything that axe-core finds in the page as it is now."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text() + ";0")
    found = [
        f"{violation['id']}: {node['html'][:200]}\n{node['failureSummary']}"
        for violation in page.evaluate(_RUN_AXE)
        for node in violation["nodes"]
    ]
    assert not found, f"{page.url} is not accessible:\n\n" + "\n\n".join(found)
