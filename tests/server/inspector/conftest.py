import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from hitherto import Memory
from hitherto.server import create_app
from hitherto.server.keys import Keys
from tests.server.inspector.fleet import live, read_facts
from tests.support.scripted import Clock, Scripted
from tests.support.serving import serving

# The first is the same engine without the browser around it, and the quickest.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser")
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


# Playwright keeps an event loop running in this thread, so it must not outlive the module that uses it.
@pytest.fixture(scope="module")
def browser():
    if not (chromium := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.skip("the inspector's tests were skipped: put chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture(scope="module")
def tab(browser, site):
    """One page for a module's tests, since opening one costs more than most of them."""
    page = browser.new_page(base_url=site.url)
    page.set_default_timeout(15_000)
    return page


class Site:
    """One address for a module's tests, each of which plugs in its own application."""

    app = url = None

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            await self.app(scope, receive, send)


@pytest.fixture(scope="module")
def site():
    site = Site()
    with serving(site) as site.url:
        yield site


@pytest.fixture
def inspect(tab, site):
    """Serves a memory and signs in, but opens no page, since loading them is most of a test's time.

    Any script error, policy violation or request to another host fails the test.
    """
    faults = []
    listeners = {
        "request": lambda request: request.url.startswith(site.url) or faults.append(request.url),
        "console": lambda said: said.type != "error" or "status of 4" in said.text or faults.append(said.text),
        "pageerror": lambda error: faults.append(error.message),
    }

    def open_inspector(memory):
        tab.set_viewport_size({"width": 1280, "height": 900})
        site.app = create_app(memory, rate=0)
        assert tab.request.get(f"/login?code={Keys(memory).link()}", max_redirects=0).status == 303
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_inspector
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []


@dataclass
class Lived:
    path: Path
    clock: Clock


@pytest.fixture(scope="session")
def lived_store(tmp_path_factory):
    lived = Lived(tmp_path_factory.mktemp("lived") / "store.db", Clock())
    with Memory(lived.path, clock=lived.clock) as memory:
        live(memory, lived.clock, days=4)
    with Memory(lived.path, clock=lived.clock, model=Scripted(read_facts)) as memory:
        memory.consolidate()
    return lived


@pytest.fixture
def fleet(lived_store, tmp_path, clock):
    """A copy of the store in which the scripted agent has lived for a few days."""
    clock.now = lived_store.clock.now
    with Memory(shutil.copy(lived_store.path, tmp_path), clock=clock) as memory:
        yield memory


@pytest.fixture
def page(fleet, inspect):
    return inspect(fleet)
