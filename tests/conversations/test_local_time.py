"""Dates are shown and resolved on the person's own clock."""

import pytest

from hitherto import InvalidInput, Memory
from hitherto.tools import MemoryTools
from tests.support.scripted import user

EVENING = "2026-03-10T19:30-07:00"


def said(text, at):
    return user(text) | {"at": at}


def test_an_offset_is_kept_shown_and_exported(open_memory, clock, tmp_path):
    clock.advance(days=10)
    memory = open_memory()
    [entry] = memory.thread("a").add([said("The plumber charged 80 euros for the boiler.", EVENING)])
    assert entry.at.isoformat() == "2026-03-11T02:30:00+00:00"
    assert memory.entry(entry.id).local_at.isoformat() == "2026-03-10T19:30:00-07:00"
    assert "Tue 2026-03-10" in memory.brief("What did the plumber charge?")
    assert "Tue 2026-03-10 19:30-07:00" in str(MemoryTools(memory).call("memory_search", {"query": "plumber"}))
    memory.export(tmp_path / "all.jsonl")
    with Memory(tmp_path / "copy.db") as copy:
        copy.import_(tmp_path / "all.jsonl")
        assert copy.entry(entry.id).local_at.isoformat() == "2026-03-10T19:30:00-07:00"


@pytest.mark.parametrize("zone", [None, "America/Los_Angeles"])
def test_tomorrow_is_resolved_where_it_was_said(sqlite_store, clock, zone):
    clock.advance(days=30)
    with Memory(sqlite_store, clock=clock) as memory:
        memory.configure(time_zone=zone)
        for day, what in ((9, "barber"), (10, "dentist"), (11, "vet")):
            at = f"2026-03-{day + 1}T02:30Z" if zone else f"2026-03-{day:02}T19:30-07:00"
            memory.thread(what).add(said(f"I have an appointment with the {what} tomorrow.", at))
        hits = {hit.thread: hit.why.get("date", 0) for hit in memory.recall("appointment on 11 March 2026")}
    assert hits["dentist"] == max(hits.values()) > 0
    assert hits["barber"] < hits["dentist"] if zone else hits["vet"] < hits["dentist"]


def test_the_zone_applies_to_entries_without_an_offset_and_to_the_turn(open_memory, clock):
    memory = open_memory()
    first, second = memory.thread("a").add([said("Order the lilies.", "2026-03-01T20:00Z"), said("Hi", EVENING)])
    memory.configure(time_zone="Asia/Tokyo")
    assert memory.entry(first.id).local_at.isoformat() == "2026-03-02T05:00:00+09:00"
    assert memory.entry(second.id).local_at.isoformat() == "2026-03-10T19:30:00-07:00"
    clock.advance(hours=8)
    assert "<mem:today>\nTue 2026-03-03\n" in memory.brief("Which flowers should be ordered, the lilies?")


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../etc/passwd", "Europe", "", 5])
def test_an_unknown_zone_is_refused(sqlite_store, zone):
    with Memory(sqlite_store) as memory, pytest.raises(InvalidInput, match="time_zone"):
        memory.configure(time_zone=zone)


def test_many_peoples_conversations_are_not_told_to_each_other(sqlite_store):
    with Memory(sqlite_store) as memory:
        memory.configure(many_people=True)
        memory.thread("ana").add(user("Please cancel the order for the blue kettle."))
        memory.thread("bo").add(user("Hello"))
        assert "kettle" not in str(memory.thread("bo").context())
