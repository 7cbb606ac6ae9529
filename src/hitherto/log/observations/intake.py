"""Turns what callers pass to `observe` into an entry that records how it differs from the last one."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import Any

from sqlalchemy import bindparam

from hitherto.log import entries, packing
from hitherto.log.entries import Entry
from hitherto.log.intake import MAX_MESSAGE_CHARS
from hitherto.log.observations.changes import compare
from hitherto.log.observations.structure import Snapshot, parse
from hitherto.log.packing import Difference
from hitherto.log.tables import entries as log
from hitherto.store import Tx
from hitherto.values import checked_name, checked_text, plain, to_json

SHOWN_WHOLE = 2_000
"""In characters. An observation up to this long is whole in every prompt."""

_BEFORE = entries.matching(
    log.c.thread_id == bindparam("thread"),
    log.c.kind == "observation",
    log.c.speaker.is_not_distinct_from(bindparam("observer", type_=log.c.speaker.type)),
    log.c.id < bindparam("before", type_=log.c.id.type),
    entries.LIVE,
)


def snapshot(entry: Entry) -> Snapshot:
    return parse(entry.text, entry.data.get("ignore", ()), entry.data.get("identify", ()))


def draft(
    seen: object, now: datetime, *, ignore: Iterable[str], identify: Iterable[str], observer: str | None
) -> Entry:
    value = plain(seen, "the observation")
    text = checked_text(value if isinstance(value, str) else to_json(value), "an observation", MAX_MESSAGE_CHARS)
    data = {
        "ignore": _keys(ignore, "a key to ignore"),
        "identify": _keys(identify, "a key that identifies records"),
        "is_text": isinstance(value, str) and not isinstance(_loaded(text, frozenset()), _Lines),
    }
    return Entry(
        kind="observation",
        role="user",
        origin="external",
        text=text,
        at=now,
        speaker=None if observer is None else checked_name(observer, "an observer's name"),
        data={name: given for name, given in data.items() if given},
    )


def _keys(given: object, what: str) -> list[str]:
    keys = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return sorted({checked_text(key, what) for key in keys if key is not None})


def previous(tx: Tx, entry: Entry) -> Entry | None:
    """The last observation before this one, or this draft, by the same observer in its thread."""
    known = {"thread": entry.thread_id, "observer": entry.speaker, "before": entry.id or tx.counter + 1}
    return next(iter(entries.last(tx, _BEFORE, 1, **known)), None)


def compared(entry: Entry, before: Entry | None) -> Entry:
    """The draft with `data["changed"]`, and `data["only_numbers"]` if no more than numbers and times moved.

    A large one has `data["no_new_words"]` if it changed but uses no new word, names and numbers aside.
    """
    found: dict[str, Any] = {"changed": True}
    if before is not None:
        ignored = frozenset(entry.data.get("ignore", ()))
        changes = compare(snapshot(before), snapshot(entry))
        if changes.only_numbers:
            found["only_numbers"] = True
        elif ignored or not changes.has_words:
            found["changed"] = before.text != entry.text and _form(before.text, ignored) != _form(entry.text, ignored)
            # A table's ignored columns are not keys of any JSON.
            if changes.all and not changes.has_words and isinstance(_loaded(entry.text, ignored), _Lines):
                found["changed"] = False
        if changes.has_words and len(entry.text) > SHOWN_WHOLE and _words(entry.text) <= _words(before.text):
            found["no_new_words"] = True
    return replace(entry, data=found | entry.data, recall=found["changed"], difference=difference(entry, before))


@lru_cache(maxsize=2)
def _words(text: str) -> frozenset[str]:
    """Without names and numbers."""
    return frozenset(filter(str.isalpha, set(re.findall(r"[\w-]+", text))))


def difference(entry: Entry, before: Entry | None) -> Difference | None:
    if len(entry.text) <= packing.LARGE:
        return None
    is_large = len(entry.text) > SHOWN_WHOLE
    if before is None:
        return Difference(is_large=is_large)
    lines, is_partial = compare(snapshot(before), snapshot(entry)).written()
    return Difference(before.id, lines if 2 * len(lines) < len(entry.text) else None, is_partial, is_large)


class _Lines(list[str]):
    """A text that is not JSON."""


def _loaded(text: str, ignored: frozenset[str]) -> Any:
    try:
        return json.loads(text, object_hook=lambda found: {k: v for k, v in found.items() if k not in ignored})
    except (ValueError, RecursionError):
        return _Lines(sorted(" ".join(line.split()) for line in text.strip().splitlines()))


def _form(text: str, ignored: frozenset[str]) -> str:
    """Equal for two observations that differ only in layout, or in the order of their keys, records or rows."""

    def form(value: Any) -> str:
        if isinstance(value, dict):
            return "{" + ",".join(sorted(f"{key!r}:{form(item)}" for key, item in value.items())) + "}"
        if isinstance(value, list):
            is_records = all(isinstance(item, dict) for item in value)
            return "[" + ",".join(sorted(map(form, value)) if is_records else map(form, value)) + "]"
        return repr(int(value) if isinstance(value, float) and value.is_integer() else value)

    try:
        return form(_loaded(text, ignored))
    except RecursionError:
        return text
