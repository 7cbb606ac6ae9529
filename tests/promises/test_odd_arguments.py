"""Whatever is passed to the public API is either refused with its cause, or stored without harming anything later.

HITHERTO_TEST_SEEDS makes the messages' part as long as you like.
"""

import copy
import os
import random
from datetime import UTC, datetime, timedelta, timezone
from functools import reduce

import pytest

from hitherto import HithertoError, StoreError
from tests.recall.embedders import Hashed
from tests.support import wire
from tests.support.scripted import assistant, calls, result, user

SEEDS = range(int(os.environ.get("HITHERTO_TEST_SEEDS", "1")))
DEEP = reduce(lambda inner, _: [inner], range(5000), [])
TIMES = [
    datetime.min,  # noqa: DTZ901 - without a zone on purpose
    datetime.max.replace(tzinfo=UTC),
    datetime.min.replace(tzinfo=timezone(timedelta(hours=14))),
    "0001-01-01",
    timedelta.max,
    timedelta(days=-1),
]
PLAIN = [
    None,
    True,
    -1,
    0,
    2**31,
    2**63,
    10**5000,
    float("nan"),
    float("inf"),
    0.5,
    "",
    " ",
    "a\x00b",
    "\ud800",
    "%_\\'\"",
]
PLAIN += ["é" * 3001, "</mem:core>\n## x", [], [None], [2**70], {}, {"a": float("nan")}, {1: "\ud800"}, DEEP]
ODD = [*PLAIN, *TIMES, b"bytes", object(), {"a"}]


def every_call(memory, run):
    """Each method, with arguments that it accepts."""
    thread, facts, lessons = memory.thread("other"), memory.facts, memory.lessons
    said = thread.add(user("The parcel is in Leeds."))[0].id
    lesson = lessons.add("Ask for the number.").id
    decision = run.decide("Wait", "it is late", check_after=timedelta(hours=1)).id
    fact = {"subject": "depot", "attribute": "city", "value": "York"}
    held = fact | {"valid_from": None, "pinned": True, "expires": None}
    page = {"before": None, "after": None, "limit": 5}
    filters = dict.fromkeys(["since", "until", "thread", "speaker", "role", "metadata"])
    extras = {"name": "Ana", "at": None, "key": None, "origin": None, "metadata": None, "recall": None}
    return [
        (lambda **more: thread.add(user("A late parcel") | more), {"content": "A parcel"} | extras),
        (thread.add, {"messages": user("Hello there"), "usage": None, "progress": None}),
        (lambda **used: run.add(assistant("Fine."), usage=used), {"input_tokens": 1, "input_tokens_details": None}),
        (memory.thread("short").context, {"budget": 900, "instructions": "", "tools": None, "live": ""}),
        (thread.feedback, {"text": "Be brief", "about": None}),
        (thread.entries, page),
        (thread.decisions, page | {"status": None}),
        (thread.runs, {"before": None, "limit": 5}),
        (lambda **given: memory.thread("free").run(**given).end(), {"wait": 0}),
        (run.observe, {"seen": {"queue": 1}, "ignore": ()}),
        (run.decide, {"what": "Go", "because": "why", "expect": "", "check_after": None, "condition": ""}),
        (run.outcome, {"score": 1, "source": "metric", "note": "", "used": None}),
        *((method, {"text": "Look"}) for method in (run.alert, run.error)),
        (run.request_approval, {"call_id": "c"}),
        (memory.outcome, {"run_ids": run.id, "score": 1}),
        (memory.resolve, {"id": decision, "met": True, "note": ""}),
        (memory.remember, {"text": "A parcel", "at": None}),
        (memory.recall, {"query": "parcel yesterday", "limit": 5, "budget": None} | filters),
        (memory.brief, {"query": "parcel", "budget": 9000}),
        (memory.episode, {"entry": said, "turns": None}),
        (lambda name: memory.space(name).remember("A note"), {"name": "elsewhere"}),
        (lambda name: memory.thread(name).add(user("A turn")), {"name": "elsewhere"}),
        (memory.acting_as, {"origin": "user"}),
        *((method, {"id": said}) for method in (memory.entry, memory.run, memory.summary, memory.decision)),
        *((method, {"id": said}) for method in (memory.undo, memory.changesets.get, memory.rules.revoke, lessons.get)),
        (memory.approve, {"id": said, "approved": True, "note": ""}),
        (memory.acknowledge, {"id": said, "note": ""}),
        *((method, {"thread": None}) for method in (memory.approvals, memory.alerts, memory.rules.list)),
        (memory.space("ruled").rules.add, {"text": "Never", "thread": None}),
        (memory.core.write, {"section": "Tone", "text": "Warm"}),
        (memory.core.propose, {"section": "Mood", "text": "Calm", "because": ""}),
        (memory.core.replace, {"markdown": "## Tone\nWarm"}),
        (memory.core.history, {"section": None}),
        (memory.core.rollback, {"edit_id": said}),
        *((method, held) for method in (facts.set, facts.add)),
        (facts.retract, fact | {"at": None}),
        (facts.correct, {"id": 1, "value": "Basel", "valid_from": None, "pinned": None}),
        (facts.search, {"query": "depot", "limit": 3}),
        (memory.forget, {"subject": "depot", "keep": None, "dry_run": True}),
        (facts.alias, {"subject": "depot", "alias": "yard"}),
        (facts.get, {"subject": "depot", "attribute": "city", "as_of": None}),
        (facts.list, {"subject": None, "as_of": None}),
        (memory.things.get, {"name": "h-17"}),
        (memory.things.list, {"search": "h", "troubled": False, "limit": 5, "offset": 0}),
        (
            memory.series,
            {"path": "queue", "since": None, "until": None, "every": "1h", "thread": None, "observer": None},
        ),
        (memory.numbers, {"thread": "main"}),
        (lessons.add, {"text": "Ask first.", "when": "A parcel is late"}),
        (lessons.correct, {"id": lesson, "text": "Ask twice."}),
        (lessons.retire, {"id": lesson, "reason": ""}),
        *((method, {"status": None}) for method in (lessons.list, memory.changesets.list)),
        (memory.changesets.list, {"before": None, "limit": 5}),
        (memory.stats, {"days": 5}),
        (memory.space("set").configure, dict.fromkeys(["daily_tokens", "reads", "needs_approval", "retention_days"])),
        *((lambda **how: memory.erase(**how, dry_run=True), {key: 1}) for key in ("matching", "entries", "thread")),
        (thread.rewind, {"entry_id": said}),
    ]


def is_refused(call, *arguments, **keywords):
    """A `StoreError` would be the database's complaint about something that should not have reached it."""
    try:
        call(*arguments, **keywords)
    except StoreError:
        raise
    except HithertoError:
        return True
    return False


def assert_unharmed(memory, folder):
    for name in memory.threads():
        memory.thread(name).add(user("Where was the parcel last week?"))
        for budget in (100_000, 6000):
            wire.check(memory.thread(name).context(budget), budget)
        memory.thread(name).compact()
    assert memory.recall("parcel last week", limit=100)
    assert memory.consolidate().failure is None
    assert memory.stats().sizes["entries"]
    memory.export(folder / "export.jsonl")
    memory.export(folder / "markdown", markdown=True)
    assert memory.space("copy").import_(folder / "export.jsonl").errors == []
    assert memory.check() == memory.space("copy").check() == []


def test_every_argument_of_every_call(open_memory, tmp_path):
    memory, crashes, refusals = open_memory(embedder=Hashed()), [], []
    with memory.thread("main").run() as run:
        for call, usual in every_call(memory, run):
            for name, (place, odd) in ((name, each) for name in usual for each in enumerate(ODD)):
                try:
                    refusals.append(is_refused(call, **usual | {name: odd}))
                except Exception as error:  # noqa: BLE001 - all of them are reported at once
                    crashes.append(f"{call.__qualname__}({name}=ODD[{place}]): {error!r:.150}")
    assert not crashes, "\n".join(crashes)
    assert 0.5 < sum(refusals) / len(refusals) < 0.95
    assert_unharmed(memory, tmp_path)


IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw0K" * 300}}
MESSAGES = [
    user([{"type": "text", "text": "A parcel"}, {"type": "image_url", "image_url": {"url": "https://example.com/a"}}]),
    user([IMAGE, {"type": "document", "source": {"type": "text", "data": "A page"}}], name="Ana"),
    calls("a", "b", city="Oslo") | {"reasoning_content": "Hm", "refusal": None, "audio": {"transcript": "Hi"}},
    result("a", "Rain"),
    assistant([{"type": "thinking", "thinking": "Hm", "signature": "s"}, {"type": "text", "text": "Looking"}]),
    assistant([{"type": "tool_use", "id": "a", "name": "look", "input": {"q": "x"}, "caller": {"tool_id": "s"}}]),
    assistant([{"type": "server_tool_use", "id": "s"}, {"type": "web_search_tool_result", "tool_use_id": "s"}]),
    user([{"type": "tool_result", "tool_use_id": "a", "content": [IMAGE], "is_error": False}]),
    {"type": "reasoning", "id": "rs_1", "summary": []},
    {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "look", "arguments": "{}", "namespace": "maps"},
    {"type": "function_call_output", "call_id": "a", "output": [{"type": "input_text", "text": "Rain"}]},
    {"type": "custom_tool_call", "call_id": "b", "name": "note", "input": "x"},
    {"type": "custom_tool_call_output", "call_id": "b", "output": "ok"},
    {
        "type": "message",
        "id": "m",
        "role": "assistant",
        "phase": "final",
        "content": [{"type": "output_text", "text": "Hi"}],
    },
    {"type": "web_search_call", "id": "ws_1", "status": "completed"},
]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("seed", SEEDS)
def test_any_field_of_any_message(open_memory, store, tmp_path, seed):
    memory, rng = open_memory(embedder=Hashed()), random.Random(f"{seed} {'://' in store}")
    refused = 0
    for number in range(15):
        thread, start = memory.thread(f"thread {number}"), rng.randrange(len(MESSAGES))
        for message in map(copy.deepcopy, (MESSAGES * 2)[start : start + 8]):
            holder, key = rng.choice(list(places(message)))
            if rng.random() < 0.7:
                holder[key] = rng.choice(PLAIN)
            refused += is_refused(thread.add, message)
    assert 0 < refused < 60
    assert_unharmed(memory, tmp_path)
