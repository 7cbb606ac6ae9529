"""Expands a search hit into the entries around it, or into its whole run."""

from dataclasses import dataclass, replace

from hitherto.credentials import mask
from hitherto.errors import NotFound
from hitherto.log import Entry, entries
from hitherto.log.tables import entries as log
from hitherto.store import Tx

MOST_OF_A_RUN = 100
"""On each side of the entry."""


@dataclass(frozen=True)
class Episode:
    """An entry with the turns around it, or with its whole run and how that turned out. Oldest first."""

    entry_id: int
    thread: str | None
    run_id: int | None
    entries: list[Entry]

    @property
    def situation(self) -> list[Entry]:
        """What the agent saw and was told."""
        return [e for e in self.entries if e.role == "user" and e.kind not in ("outcome", "resolution")]

    @property
    def actions(self) -> list[Entry]:
        """What it said and called, and what the tools returned."""
        return [e for e in self.entries if e.kind == "message" and e.role in ("assistant", "tool")]

    @property
    def decisions(self) -> list[Entry]:
        """What it decided, and why."""
        return [e for e in self.entries if e.kind == "decision"]

    @property
    def outcomes(self) -> list[Entry]:
        """How the run and its decisions were judged, however much later."""
        return [e for e in self.entries if e.kind in ("outcome", "resolution")]


def around(tx: Tx, entry_id: int, turns: int | None) -> Episode:
    """With `turns` on each side. With None: the entry's run if it has one, and otherwise three."""
    entry = entries.get(tx, entry_id)
    if entry.withdrawn:
        raise NotFound(f"entry {entry_id} was withdrawn by a rewind")
    run_id = entry.run_id
    if entry.kind == "outcome":
        run_id = entry.about_id or run_id
    elif entry.kind == "resolution" and entry.about_id:
        run_id = next((each.run_id for each in entries.by_ids(tx, [entry.about_id])), run_id)
    whole_run = turns is None and run_id is not None
    found = [entry]
    if entry.thread_id is not None:
        scope = log.c.run_id == run_id if whole_run else log.c.thread_id == entry.thread_id
        where = (scope, entries.LIVE, log.c.kind != "instructions")
        most = MOST_OF_A_RUN if whole_run else 3 if turns is None else entries.checked_id(turns, "turns")
        found += entries.find(tx, *where, log.c.id < entry.id, limit=most, newest=True)
        found += entries.find(tx, *where, log.c.id > entry.id, limit=most)
    if whole_run:
        judged = [run_id, *(each.id for each in found if each.kind == "decision")]
        found += entries.find(tx, log.c.about_id.in_(judged), entries.LIVE)
    ordered = sorted({each.id: each for each in found}.values(), key=lambda each: each.id)
    return Episode(entry.id, entry.thread, run_id, [_masked(each) for each in ordered])


def _masked(entry: Entry) -> Entry:
    text = mask(entry.text)
    return entry if text == entry.text else replace(entry, text=text, message={}, data={})
