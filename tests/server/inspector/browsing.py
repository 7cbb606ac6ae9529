"""Shorthand for what a person does in a page."""

import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

from hitherto.server import inspector

expect.set_options(timeout=15_000)


def route_of(url):
    return re.sub(r"/((?<=candidates/).+|\d+)", "/{id}", urlsplit(url).path)


def routes(method):
    found = {route.path for section in inspector.SECTIONS for route in section.routes if method in route.methods}
    assert found
    return found


def follow(within, name, nth=0):
    _navigate(within.get_by_role("link", name=name, exact=isinstance(name, str)).nth(nth))


def press(within, name):
    _navigate(within.get_by_role("button", name=name, exact=True))


def confirm(within, label, button):
    within.locator("summary", has_text=label).click()
    press(within, button)


def _navigate(control):
    with control.page.expect_navigation():
        control.click()


def says(page, words):
    expect(page.get_by_role("main")).to_contain_text(words)


def lacks(page, words):
    expect(page.get_by_role("main")).not_to_contain_text(words)
