"""Narrowing a search to some of a space's passages."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Text, type_coerce

from hitherto.errors import InvalidInput
from hitherto.log import threads
from hitherto.log.tables import entries
from hitherto.recall.index import cards
from hitherto.recall.search.catalog import Catalog
from hitherto.store import Tx
from hitherto.values import checked_name, checked_time, glimpse, plain, to_json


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
    # The database narrows by the JSON's text, and only equality of the parsed values decides.
    stored = type_coerce(entries.c.metadata, Text)
    fragments = [to_json(each) for pair in wanted.items() for each in pair if isinstance(each, str)]
    query = tx.select(entries, entries.c.id, entries.c.metadata).where(
        *(stored.contains(fragment, autoescape=True) for fragment in fragments)
    )
    return [row.id for row in tx.execute(query) if wanted.items() <= row.metadata.items()]
