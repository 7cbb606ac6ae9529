"""A thing's history as it is stored: one event for each state, and for each entry that named the thing."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from hitherto.log.observations.states import wording
from hitherto.text import names
from hitherto.text.health import Health, health

EventKind = Literal["state", "report", "call", "result", "decision", "feedback", "note", "alert"]
"""A state lasts while observations show it. A report, such as a line of a log, is of one moment."""
SEEN = ("state", "report")


@dataclass(frozen=True, kw_only=True)
class Event:
    name: str
    kind: EventKind
    parts: Sequence[str]
    """For a state, its words. For a decision, what and why. Otherwise one text."""
    health: int = Health.UNKNOWN
    """A `Health` value. A read-only call is stored as `Health.WELL`."""
    is_subject: bool = True
    entry_id: int = 0
    position: int = 0
    at: datetime
    thread_id: int | None = None
    run_id: int | None = None
    observer: str | None = None
    ended_id: int | None = None
    ended_at: datetime | None = None
    call_id: str | None = None
    about_id: int | None = None

    @classmethod
    def of_row(cls, row: Mapping[Any, Any]) -> "Event":
        return cls(**{name: row[name] for name in cls.__dataclass_fields__})

    def row(self) -> dict[str, Any]:
        return vars(self) | {"health": int(self.health), "short": names.short(self.name), "signature": self.signature}

    @property
    def key(self) -> str:
        return names.key(self.name)

    @property
    def is_seen(self) -> bool:
        return self.kind in SEEN

    @property
    def is_current(self) -> bool:
        return self.kind == "state" and self.ended_id is None

    @property
    def is_trouble(self) -> bool:
        return self.health == Health.TROUBLED

    @property
    def signature(self) -> int | None:
        """Equal for the same trouble on any thing: its troubled words and its first two parts, without names.

        A state in words that are not understood has one too, since it may be trouble.
        """
        if not (self.is_seen and self.is_trouble) and (self.kind, self.health) != ("state", Health.UNKNOWN):
            return None
        telling = [part for at, part in enumerate(self.parts) if at < 2 or health(part) is Health.TROUBLED]
        said = "\n".join(wording([part.replace(self.name, "") for part in telling]))
        for mention in reversed(names.mentions(said)):
            said = said[: mention.start] + said[mention.end :]
        return int.from_bytes(hashlib.blake2b(said.encode(), digest_size=6).digest())


def by_thing(events: Iterable[Event]) -> dict[str, list[Event]]:
    """Each thing's events in order, by its fullest name. What was said of `billing.py` is said of `src/billing.py`."""
    by_key: dict[str, list[Event]] = {}
    for event in events:
        by_key.setdefault(event.key, []).append(event)
    alike: dict[str, list[str]] = {}
    for key in by_key:
        alike.setdefault(names.short(key), []).append(key)
    things = {}
    for keys in alike.values():
        for key in keys:
            if not any(other != key and names.covers(other, key) for other in keys):
                own = [event for other in keys if names.covers(key, other) for event in by_key[other]]
                things[by_key[key][-1].name] = sorted(own, key=lambda event: (event.entry_id, event.position))
    return things
