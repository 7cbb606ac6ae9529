"""Walks the inspector by its links, and holds every page to the same promises."""

import re
from datetime import timedelta
from html import unescape
from urllib.parse import parse_qs, urlsplit

import pytest
from fastapi.testclient import TestClient

from hitherto.models.usage import Usage
from hitherto.server import create_app
from hitherto.server.keys import Keys
from tests.server.inspector.browsing import route_of, routes, says
from tests.server.inspector.fleet import read_facts
from tests.support.marks import postgres_only, sqlite_only
from tests.support.scripted import Scripted, calls, chatter, result, user

MARKUP = """"'></textarea></title><marquee>{{ 7 * 7 }}</marquee>""" + "w" * 120

SURVEY = """() => ({
    links: [...document.links].map((link) => link.href),
    unlabelled: [...document.querySelectorAll("input:not([type=hidden]), textarea, select")]
        .filter((field) => !field.labels.length && !field.ariaLabel).map((field) => field.name),
    squeezed: [...document.querySelectorAll("label.check")]
        .filter((label) => label.offsetHeight > 50).map((label) => label.innerText),
    headings: document.querySelectorAll("h1").length,
    overflow: document.documentElement.scrollWidth - innerWidth,
    injected: document.querySelectorAll("marquee, main img").length,
})"""


def write_as_a_model(prompt):
    return f"Goal: the tickets.\nProgress:\n- {MARKUP}\nOpen: none" if "Ticket T1 " in prompt else read_facts(prompt)


def client_of(memory):
    _, secret = Keys(memory).create("test", "operator", spaces=None)
    return TestClient(create_app(memory, rate=0), "http://127.0.0.1", headers={"Authorization": f"Bearer {secret}"})


def links(html, label=""):
    return [unescape(url) for url in re.findall(rf'<a [^>]*href="(/[^"]*)"[^>]*>{label}', html)]


def walk(links_on):
    """Opens one page of each kind. Returns their routes."""
    waiting, seen = ["/", "/search?q=marquee"], set()
    for url in waiting:
        kind = (
            route_of(url),
            *sorted(parse_qs(urlsplit(url).query).keys() & {"q", "entry", "fact", "lesson", "document"}),
        )
        if kind not in seen:
            seen.add(kind)
            waiting += links_on(url)
    return {kind[0] for kind in seen}


@pytest.fixture
def marked(open_memory):
    """Something for every page, some of it written by a model, with markup wherever a text can go."""
    memory = open_memory(space=MARKUP, model=Scripted(write_as_a_model))
    memory.configure(accepts=["customer-*"])
    memory.thread("first").add(user("I live in Oslo."))
    memory.consolidate()
    thread = memory.thread(MARKUP)
    thread.add(list(chatter(60)))
    for number in range(5):
        memory.thread(f"other {number}").add(user("Hello.", recall=False))
    memory.core.write(MARKUP, MARKUP)
    memory.core.write(MARKUP, MARKUP + "!")
    memory.rules.add(MARKUP, MARKUP)
    memory.facts.set(MARKUP, MARKUP, MARKUP, pinned=True)
    memory.lessons.add(MARKUP, when=MARKUP, error=MARKUP)
    memory.core.propose("Proposed", MARKUP, because=MARKUP)
    memory.documents.put(MARKUP, MARKUP, metadata={MARKUP: MARKUP})
    with thread.run() as run:
        run.observe({MARKUP: MARKUP, "queue": 3, "down": {"gpu-17": MARKUP}})
        picture = {"type": "image_url", "image_url": {"url": "http://127.0.0.1/not-to-be-fetched.png"}}
        run.add(user([{"type": "text", "text": MARKUP}, picture], name=MARKUP, metadata={MARKUP: MARKUP}))
        run.context(3500, instructions=MARKUP)
        run.add([calls("a", "b", text=MARKUP), result("a", MARKUP)], Usage(9, 0, 2, cost=0.5))
        run.request_approval("b")
        run.decide(MARKUP, MARKUP, MARKUP, timedelta(0))
        run.alert(MARKUP)
    run.outcome(-1, note=MARKUP)

    [summary, *_] = thread.summaries()
    assert memory.facts.get("user", "home").sources and summary.author == "model" and "marquee" in summary.text
    return memory


@sqlite_only
def test_every_page_is_reachable_fits_a_phone_and_shows_stored_markup_as_text(marked, inspect):
    page = inspect(marked)
    page.set_viewport_size({"width": 360, "height": 740})

    def links_on(url):
        assert page.goto(url).status == 200, url
        found = page.evaluate(SURVEY)
        links = found.pop("links")
        assert found == {"unlabelled": [], "headings": 1, "overflow": 0, "injected": 0, "squeezed": []}, url
        return links

    assert walk(links_on) == routes("GET")
    page.goto("/")
    says(page, MARKUP)


@postgres_only
def test_every_page_opens_on_postgresql(marked):
    def links_on(url):
        response = client.get(url)
        assert response.status_code == 200 and "<marquee" not in response.text, url
        return links(response.text)

    with client_of(marked) as client:
        assert walk(links_on) == routes("GET")


@sqlite_only
def test_every_page_of_an_empty_space_says_what_to_do_and_its_example_runs(memory, inspect):
    page, examples = inspect(memory), []
    lists = ("core", "core/history", "rules", "profile", "facts", "things", "series", "documents", "lessons")
    for path in ("", "search", "trends", "waiting", "consolidations", *lists):
        page.goto(f"/{path}?space=Ann's")
        advice, *example = page.evaluate("[...document.querySelectorAll('.empty :is(p, pre)')].map(e => e.innerText)")
        assert advice, path
        examples += example
    assert memory.spaces() == []
    for example in examples:
        names = {}
        exec(example, names)
        names["memory"].close()
    assert memory.spaces() == ["Ann's"] and memory.space("Ann's").thread("main").decisions()


@pytest.fixture
def client(fleet):
    with client_of(fleet) as client:
        yield client


def test_every_source_of_a_prompt_opens(client, fleet):
    fleet.thread("fleet").add(user("How high did the queue go? And what happened to m-207?"))
    assert {"numbers", "things"} <= fleet.thread("fleet").context(4000, preview=True).explain().tiers.keys()
    sources = set(links(client.get("/preview?thread=fleet").text, "Source"))
    assert {"/series", "/core/history", "/facts/{id}", "/entries/{id}"} <= set(map(route_of, sources))
    assert {client.get(url).status_code for url in sources} == {200}


def test_a_failure_is_drawn_over_what_was_done_about_it(client, fleet):
    with fleet.thread("fleet").run() as run:
        made = run.decide("Restart gpu-17", "it hangs", "it boots", timedelta(0))
        fleet.resolve(made.id, met=False)
        run.add([calls("a", name="stop", machine="gpu-17"), result("a", "Stopped.")])
    hues = re.findall(r'<rect class="(\w+)"', client.get("/things/history?name=gpu-17").text)
    assert hues == ["blue", "sky", "red"]


def test_a_run_opens_after_a_verdict_on_a_decision_that_had_no_time_to_check(client, fleet):
    with fleet.thread("fleet").run() as run:
        made = run.decide("Restart gpu-17", "it hangs")
    fleet.resolve(made.id, met=False)
    page = client.get(f"/runs/{run.id}")
    assert (page.status_code, "Change the verdict" in page.text, "Check at" in page.text) == (200, True, False)


def test_teaching_a_retired_lesson_in_the_form_brings_it_back(client, fleet):
    typed = {"text": "Drain it first.", "when": "A host is failing"}
    lesson = fleet.lessons.retire(fleet.lessons.add(**typed).id)
    client.post("/lessons", data=typed)
    assert fleet.lessons.get(lesson.id).status == "probation"


def test_an_address_that_names_nothing_gets_a_page_that_says_so(client):
    addresses = [path.replace("{id}", id_) for path in routes("GET") if "{id}" in path for id_ in ("999999", "-1", "x")]
    addresses += ["/?thread=nope", f"/?before={2**70}", "/facts?on=soon", "/preview?thread=fleet&budget=1"]
    addresses += ["/static/nope.css", "/nope", "/?space=%00", "/erase?entry=999999", "/trends?days=0"]
    addresses += ["/?on=0000-01-01", "/?after=-1", "/preview?thread=nope"]
    for address in addresses:
        response = client.get(address)
        assert response.status_code in (404, 422) and 'role="alert"' in response.text, address


def test_a_blank_form_is_refused_and_nothing_is_changed(client, fleet):
    counter = fleet.remember("A note takes the next id.").id
    for path in routes("POST"):
        response = client.post(path.replace("{id}", "999999"), params={"thread": "fleet", "back": "/spaces"})
        assert response.status_code in (404, 422) and "did not go through" in response.text, path
    assert fleet.remember("And so does this one.").id == counter + 1


@pytest.mark.parametrize("back", ["//example.com", "https://example.com/", "/\\example.com", ""])
def test_a_form_only_ever_returns_to_the_inspector(client, back):
    response = client.post("/rules", params={"back": back}, data={"text": "A rule."}, follow_redirects=False)
    assert response.headers["location"] == "/?space=default&done=saved"
