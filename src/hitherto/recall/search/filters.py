"""Narrowing a search to some of a space's passages."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import bindparam

from hitherto.errors import InvalidInput
from hitherto.log import threads
from hitherto.recall.index import cards
from hitherto.recall.search.catalog import Catalog
from hitherto.recall.tables import entry_labels
from hitherto.store import Tx
from hitherto.store.space import prepared
from hitherto.values import checked_name, checked_time, end_of_day, glimpse, labels_of, plain

_COMPARISONS = {"eq", "ne", "neq", "gt", "gte", "lt", "lte", "in", "nin", "not", "<", "<=", ">", ">=", "!=", "=="}
_COMPARISONS |= {"contains", "icontains", "like", "regex", "startswith", "exists", "between", "any", "all"}
_LABELLED = prepared(entry_labels, entry_labels.c.entry_id).where(entry_labels.c.label == bindparam("label"))


@dataclass(frozen=True)
class Filters:
    since: datetime | None = None
    until: datetime | None = None
    thread: str | None = None
    speaker: str | None = None
    role: str | None = None
    metadata: dict[str, Any] | None = None

    @classmethod
    def checked(
        cls, since: object, until: object, thread: object, speaker: object, role: str | None, metadata: object
    ) -> "Filters":
        if role is not None and role not in cards.ROLES:
            raise InvalidInput(f"role must be one of {', '.join(cards.ROLES)}, not {glimpse(role)}")
        if metadata is not None and not isinstance(metadata, Mapping):
            raise InvalidInput(f"metadata must map keys to the values wanted, not {glimpse(metadata)}")
        if end_of_day(until) and end_of_day(since) == end_of_day(until):
            until = end_of_day(until)  # From a day until the same day would be empty, and can only mean that day.
        filters = cls(
            None if since is None else checked_time(since, "since"),
            None if until is None else checked_time(until, "until"),
            None if thread is None else checked_name(thread, "a thread's name"),
            None if speaker is None else checked_name(speaker, "a speaker's name"),
            role,
            plain(metadata, "metadata") or None,
        )
        if filters.since and filters.until and filters.since > filters.until:
            raise InvalidInput(f"since ({filters.since}) is after until ({filters.until})")
        return filters

    def allowed(self, tx: Tx, catalog: Catalog) -> NDArray[np.bool_] | None:
        """By passage id; None if nothing is filtered."""
        if not any(vars(self).values()):
            return None
        allowed = catalog["live"].copy()
        if self.since:
            allowed &= catalog["at"] >= self.since.timestamp()
        if self.until:
            allowed &= catalog["at"] < self.until.timestamp()
        if self.thread:
            allowed &= catalog["thread"] == (threads.find(tx, self.thread) or -1)
        if self.speaker:
            allowed &= catalog["speaker"] == cards.speaker_code(self.speaker)
        if self.role:
            allowed &= catalog["role"] == cards.ROLES.index(self.role)
        if self.metadata:
            allowed &= np.isin(catalog["entry"], _entries_with(tx, self.metadata))
        return allowed


def _entries_with(tx: Tx, wanted: dict[str, Any]) -> list[int]:
    found = list(set.intersection(*(set(tx.run(_LABELLED, label=label).scalars()) for label in labels_of(wanted))))
    if not found:
        refuse_operators(wanted)
    return found


def refuse_operators(wanted: dict[str, Any]) -> None:
    """Call it only if nothing matches, since stored metadata may really have a key such as "$ref" or "not"."""
    if operator := next(_operators(wanted), None):
        raise InvalidInput(f"a metadata filter tests only for equal values, so it cannot use {operator!r:.40}")


def _operators(wanted: dict[str, Any]) -> Iterator[str]:
    """The keys that other stores' filters would read as operators, as in {"age": {"$gt": 3}} or {"OR": [...]}."""
    for key, value in wanted.items():
        is_logical = key.lower().lstrip("$") in ("and", "or", "not", "nor") and isinstance(value, list | dict)
        if is_logical or ("__" in key and key.rpartition("__")[2] in _COMPARISONS):
            yield key
        elif isinstance(value, dict):
            yield from (inner for inner in value if inner.startswith("$") or inner.lower() in _COMPARISONS)
