"""Finding the call behind a tool's result. "Error: not found" says little without what was asked for."""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import bindparam

from hitherto.log import Entry, entries
from hitherto.log.parts import Call, Result, text_of
from hitherto.log.tables import entries as log
from hitherto.recall.tables import passages
from hitherto.store import Tx
from hitherto.store.space import prepared

LOOK_BACK = 16
"""Entries before a result, among which its call is sought."""
_OPENING_CHARS = 120

_BEFORE = entries.matching(log.c.thread_id == bindparam("thread"), log.c.id < bindparam("before"), entries.LIVE)
_OF_ENTRY = prepared(passages, *passages.c["id", "text"]).where(passages.c.entry_id == bindparam("entry"))


class Calls:
    """For one batch of entries, whose own passages are not in the store yet."""

    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self._passages: dict[tuple[int | None, str], int] = {}

    def note(self, entry: Entry, rows: Iterable[Mapping[Any, Any]]) -> None:
        """Remember in which of the entry's passages each of its calls begins."""
        texts = {row["id"]: row["text"] for row in rows}
        for call in (part for part in entry.parts if isinstance(part, Call)):
            opening = text_of([call])[:_OPENING_CHARS]
            found = (id_ for start in (opening, f"{call.name}(") for id_, text in texts.items() if start in text)
            self._passages[entry.thread_id, call.id] = next(found, 0)

    def behind(self, entry: Entry) -> int:
        """The passage that holds the call which this entry answers, or 0."""
        if not (result := next((part for part in entry.parts if isinstance(part, Result)), None)):
            return 0
        if (entry.thread_id, result.call_id) not in self._passages:
            for earlier in entries.last(self._tx, _BEFORE, LOOK_BACK, thread=entry.thread_id, before=entry.id)[::-1]:
                if any(isinstance(part, Call) and part.id == result.call_id for part in earlier.parts):
                    self.note(earlier, self._tx.run(_OF_ENTRY, entry=earlier.id).mappings())
                    break
        return self._passages.get((entry.thread_id, result.call_id), 0)
