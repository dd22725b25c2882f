"""Finding things in the web app's pages, by role and label as a person would."""

from playwright.sync_api import expect

from support.browser import check_accessible

# If a page took this for HTML, the missing image would be an error in the console.
MARKUP = "<img src=x onerror=alert(1)><b>&amp;"


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def choose(within, menu, item):
    button(within, menu).click()
    within.get_by_role("menuitem", name=item, exact=True).click()


def field(within, label):
    return within.get_by_label(label, exact=True)


def row(page, table, text):
    """The row of a list that has `text` as the whole of some element."""
    rows = page.get_by_role("table", name=table, exact=True).get_by_role("row")
    return rows.filter(has=page.get_by_text(text, exact=True))


def figure(within, label):
    return within.get_by_role("term").get_by_text(label, exact=True).locator("+ dd")


def dialog(page, title):
    """Once it is open, and found to be accessible."""
    found = page.get_by_role("dialog", name=title, exact=True)
    expect(found).to_be_visible()
    expect(found.get_by_role("status")).to_have_count(0)
    check_accessible(page)
    return found


def submit(opened, verb):
    """Presses a dialog's button, and waits until that has worked."""
    button(opened, verb).click()
    expect(opened).to_be_hidden()


def check_page(page, text):
    """Once it shows `text`, it is accessible and no wider than the window."""
    expect(page.get_by_text(text).first).to_be_visible()
    check_accessible(page)
    assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
