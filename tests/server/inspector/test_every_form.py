"""Sends every form as a browser without scripts would: signed out, twice, and from a tab that has gone stale."""

from dataclasses import dataclass, field
from datetime import timedelta
from html import unescape
from html.parser import HTMLParser

import pytest
from fastapi.testclient import TestClient

from hitherto.server.keys import Keys
from tests.lessons.test_pooling import objects
from tests.server.calls import rows
from tests.server.inspector.browsing import route_of, routes
from tests.support.scripted import calls, user


class Forms(HTMLParser):
    """A page's forms, as the fields that each would send, by its address."""

    def __init__(self, page):
        super().__init__()
        self.found, self._fields, self._box = [], {}, None
        self.feed(page.text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        is_sent = given.get("type") != "checkbox" or "checked" in given
        if tag == "form":
            self._fields = {}
            self.found += [(given["action"], self._fields)] if given.get("method") == "post" else []
        elif tag in ("input", "textarea") and "name" in given and is_sent:
            self._fields[given["name"]] = given.get("value", "")
            self._box = given["name"] if tag == "textarea" else None

    def handle_data(self, text):
        if self._box:
            self._fields[self._box] += text

    def handle_endtag(self, tag):
        self._box = None

    def to(self, route):
        found = [(action, fields) for action, fields in self.found if route_of(action) == route]
        assert found, route
        return found[0]


@dataclass
class Case:
    page: str
    route: str
    typed: dict = field(default_factory=dict)
    clicked: dict = field(default_factory=dict)
    adds: bool = False
    """It only adds something, so the same from another tab is one more."""


def cases(memory):
    """Each is made when the one before it has been sent."""
    with memory.thread("main").run() as run:
        run.observe({"down": {"gpu-17": "GPU Lost"}})
        run.add([user("Stop it."), calls("a", name="stop")])
        run.request_approval("a")
        run.alert("It is stuck.")
        run.decide("Stop it", "it is stuck", "quiet", timedelta(0))
    note, text = {"note": "Ünïcode & <b>"}, {"text": "Line one.\nLine two."}
    yield Case("/", "/feedback", text, adds=True)
    yield Case("/", "/approvals/{id}", note, {"approved": "false"})
    yield Case("/waiting", "/alerts/{id}", note)
    yield Case(f"/runs/{run.id}", "/decisions/{id}", note, {"met": "true"})
    yield Case(f"/runs/{run.id}", "/runs/{id}/outcome", note, {"score": "-1"})

    yield Case("/core", "/core", {"name": "Tone", **text})
    yield Case("/core", "/core", {"text": "Be brief."})
    yield Case("/core/history", "/core/history/{id}")
    yield Case("/rules", "/rules", {"text": "Never on Sunday.", "thread": "main"})
    yield Case("/rules", "/rules/{id}", text)
    yield Case("/rules", "/rules/{id}/revoke")

    def fact():
        return f"/facts/{memory.facts.get('user', 'city').id}"

    yield Case("/facts", "/facts", {"subject": "user", "attribute": "city", "value": "Olso"}, adds=True)
    yield Case(fact(), "/facts/{id}", {"value": "Oslo", "since": "2026-01-05"})
    yield Case(fact(), "/facts/{id}/pin", {}, {"pinned": "true"})
    yield Case(fact(), "/facts/{id}/change", {"value": "Bergen", "since": "2026-02-05"})
    yield Case(fact(), "/facts/{id}/retract")
    yield Case("/things/history?name=gpu-17", "/things/note", note, adds=True)
    yield Case("/things/history?name=gpu-17", "/things/alias", {"alias": "old-faithful"}, adds=True)

    yield Case("/documents", "/documents", {"name": "refunds", "text": "Five days."})
    document = f"/documents/{memory.documents.get('refunds').id}"
    yield Case(document, "/documents/{id}", text)
    yield Case(document, "/documents/{id}/delete")

    def lesson():
        return f"/lessons/{memory.lessons.list()[-1].id}"

    yield Case("/lessons", "/lessons", {"text": "Wait.", "when": "It is stuck", "tool": "stop"}, adds=True)
    yield Case(lesson(), "/lessons/{id}/triggers", {"when": "queue > 9"}, {"trigger": "state"}, adds=True)
    yield Case(lesson(), "/lessons/{id}/triggers/retire")
    yield Case(lesson(), "/lessons/{id}", text)
    yield Case(lesson(), "/lessons/{id}/retire", note)
    memory.space("craft").configure(accepts=["customer-*"])
    objects(memory, "ana")
    yield Case("/lessons/candidates?space=craft", "/lessons/candidates/{id}", text)

    wanted, unwanted = (f"/consolidations/{memory.core.propose(name, 'More.').id}" for name in ("One", "Two"))
    yield Case(wanted, "/consolidations/{id}/approve")
    yield Case(wanted, "/consolidations/{id}/undo")
    yield Case(unwanted, "/consolidations/{id}/reject")
    yield Case(f"/erase?entry={memory.remember('A secret.').id}", "/erase", {}, {"confirmed": "true"})


@pytest.fixture
def browser(app):
    with TestClient(app, "http://127.0.0.1", headers={"Origin": "http://127.0.0.1"}) as client:
        yield client


def test_every_form_keeps_its_text_when_signed_out_counts_once_and_is_refused_when_stale(memory, browser):
    _, key = Keys(memory).create("ops", "operator", spaces=None)
    browser.post("/login", data={"key": key})
    tried = set()

    def stored():
        return [rows(memory.space(name)) for name in memory.spaces()]

    for case in cases(memory):
        tried.add(case.route)
        (action, fields), (_, other_tab) = (Forms(browser.get(case.page)).to(case.route) for _ in range(2))
        before = stored()

        browser.cookies.clear()
        asked = browser.post(action, data=fields | case.typed | case.clicked)
        sign_in, held = Forms(asked).to("/login")
        back = browser.post(sign_in, data=held | {"key": key})
        assert (asked.status_code, back.status_code, stored()) == (401, 200, before), case
        assert "send it again" in back.text, case
        if case.route not in ("/erase", "/documents/{id}/delete"):  # Their pages go, so they return to a list.
            action, fields = Forms(back).to(case.route)
            assert fields.items() >= case.typed.items(), case

        first = browser.post(action, data=fields | case.clicked)
        after = stored()
        assert first.status_code == 200 and 'role="alert"' not in first.text and after != before, case
        again = browser.post(action, data=fields | case.clicked)
        assert again.status_code == 200 and "not done twice" in again.text and stored() == after, case

        late = browser.post(action, data=other_tab | case.typed | case.clicked)
        if case.adds:
            assert late.status_code == 200, case
        else:
            assert late.status_code in (404, 409) and "did not go through" in late.text and stored() == after, case
            assert all(text in unescape(late.text) for text in case.typed.values()), case
    assert tried == routes("POST") and memory.check() == []
