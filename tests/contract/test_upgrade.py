"""What release 0.1.0 stored gains the later kinds of memory, with no step by its user."""

import json

import pytest

from hitherto import InvalidInput, Memory
from hitherto.upkeep import upgrade
from tests.contract.history import END, KEPT, said, tool
from tests.contract.unpacking import unpack
from tests.support.scripted import text_of

pytestmark = pytest.mark.own_schema


@pytest.fixture
def old(store):
    unpack(KEPT, store)
    with Memory(store, clock=lambda: END) as memory:
        yield memory


def prompt(memory, text, *then):
    thread = memory.thread(text)
    thread.add([said("user", text), *then])
    return text_of(thread.context())


def assert_gained(memory):
    names = memory.threads()
    before = [memory.thread(name).entries() for name in names]
    assert memory.check() == []
    assert "gpu-17: before, on 3 Mar for 7 h: GPU Lost" in memory.brief("What happened to gpu-17?")

    shown = prompt(memory, "Suggest dishes to try in Tokyo.")
    assert "I am vegan" in shown and "book the movers for 12 June" in shown
    shown = prompt(memory, "Write a function that adds tax to the invoice total.")
    assert "a correction from the user, Wed 2026-03-11 09:00Z] No! Never use floats" in shown
    assert "went well" not in shown
    assert "restart_runners: tried 3 times, never worked" in prompt(memory, "The builds are stuck in the queue.")
    failed = tool("seed", "bash", {"command": "make seed"}, "Error: connection refused on port 5433")
    assert "docker compose up -d db" in prompt(memory, "Seed the tables.", *failed)
    assert memory.recall("out all day")[0].text == "Hey, I will be out all day today"

    assert [memory.thread(name).entries() for name in names] == before
    with memory.thread("fleet").run() as run:
        run.observe({"queue": 170})
        assert [(each.path, *each.usual) for each in run.unusual()] == [("queue", 20, 28)]
    assert memory.check() == []


def test_its_store_gains_them(old, monkeypatch):
    monkeypatch.setattr(upgrade, "_PAGE", 3)
    monkeypatch.setattr(upgrade, "SECONDS_AT_A_TIME", 600)
    assert_gained(old)


def test_its_export_gains_them(memory, clock):
    clock.now = END
    memory.import_(KEPT / "export.jsonl")
    assert_gained(memory)


def test_an_export_from_before_the_old_log_is_read_carries_what_is_left(old, tmp_path):
    old.export(path := tmp_path / "early.jsonl")
    (copy := old.space("copy")).import_(path)
    old.reindex()
    for memory in (old, copy):
        assert [each.kind for each in memory.lessons.list()] == ["example", "example", "fix", "correction"]

    old.export(done := tmp_path / "done.jsonl")
    assert "unread" not in done.read_text().splitlines()[0]
    header, _, rows = path.read_text().partition("\n")
    path.write_text(json.dumps(json.loads(header) | {"unread": "all"}) + "\n" + rows)
    with pytest.raises(InvalidInput, match="an export starts with"):
        old.space("bad").import_(path)
