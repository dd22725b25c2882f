"""The checks that every page is held to can fail, and the server's policy binds the browser."""

import pytest

from support.browser import check_accessible


def test_each_kind_of_fault_is_noticed_unless_it_is_expected(site, browse):
    page = browse(site, "viewer")
    assert (
        page.evaluate("fetch('/api/session').then((answer) => answer.json())")["name"] == "viewer"
    )

    browse.expect_refusal(403, "/api/users")
    page.evaluate("""async () => {
      await fetch("/api/users");
      await fetch("/api/groups");
      await fetch(location.origin.replace("127.0.0.1", "localhost")).catch(() => {});
      const script = document.createElement("script");
      script.textContent = "window.ran = true";
      document.body.append(script, document.createElement("button"));
      setTimeout(() => { throw new Error("unplanned"); });
      await new Promise((resolve) => setTimeout(resolve));
    }""")

    assert page.evaluate("window.ran") is None
    with pytest.raises(AssertionError, match="button-name"):
        check_accessible(page)
    faults = "\n".join(browse.close())
    for sign in ("/api/groups", "connect-src blocked", "script-src-elem blocked", "unplanned"):
        assert sign in faults
    assert "/api/users" not in faults
