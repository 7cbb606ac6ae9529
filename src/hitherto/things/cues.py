"""Which things a turn is about, and how strongly."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum

from hitherto.kinds import Turn, is_request
from hitherto.log import Entry, observations
from hitherto.log.observations.states import states
from hitherto.log.parts import Call, Result, text_of
from hitherto.store import Tx
from hitherto.text import names
from hitherto.things import reading, storage
from hitherto.things.events import Event

_OBSERVATIONS = 12
_FEW_ITEMS = 60
"""An observation with no more items than this names all of its things. A larger one names those that changed."""
_WORDS_CHARS = 2_000
_MOST_KEYS = 1_500


class Reason(Enum):
    """Why a thing is relevant to the turn. The value is the most that its record can be worth."""

    ASKED = 0.95
    CHANGED = 0.9
    TOUCHED = 0.7
    LISTED = 0.6
    CHANGED_EARLIER = 0.5
    RETURNED = 0.45
    ENDED = 0.3


@dataclass(frozen=True)
class Cue:
    reason: Reason
    event: Event | None = None
    """The state that has just begun."""


def of_turn(tx: Tx, turn: Turn, aliases: Mapping[str, str]) -> dict[str, Cue]:
    """By key, strongest first. Most of the keys from text name no thing."""
    found: dict[str, Cue] = {}
    for key, cue in sorted(_cues(tx, turn), key=lambda pair: -pair[1].reason.value):
        found.setdefault(key, cue)
        for other in other_names(key, aliases):
            found.setdefault(other, cue)
    return found


def other_names(key: str, aliases: Mapping[str, str]) -> list[str]:
    """`aliases` has, for the key of each alias, the key of its subject."""
    subject = aliases.get(key, key)
    return [each for each in (subject, *(alias for alias in aliases if aliases[alias] == subject)) if each != key]


def _cues(tx: Tx, turn: Turn) -> Iterator[tuple[str, Cue]]:
    unanswered = _since_last_reply(turn)
    for entry in unanswered:
        if entry.kind in ("message", "feedback") and entry.role == "user":
            text = entry.text[: reading.SCANNED_CHARS]
            keys = names.candidates(text[:_WORDS_CHARS], words=True) + names.candidates(text, words=False)
            yield from ((key, Cue(Reason.ASKED)) for key in keys[:_MOST_KEYS])
        for part in entry.parts:
            if isinstance(part, Call):
                keys = [
                    *reading.targets(part, ()),
                    *(value for _, value in reading.values(part) if not value.isdigit()),
                ]
                yield from ((names.key(key), Cue(Reason.TOUCHED)) for key in keys)
            elif isinstance(part, Result) and entry.recall:
                text = text_of(part.parts)
                keys = names.candidates(text[-reading.SCANNED_CHARS :], words=False)
                yield from ((key, Cue(Reason.RETURNED)) for key in keys[-_MOST_KEYS:])
    if not turn.is_mid_run:
        yield from _observed(tx, [entry for entry in turn.new if entry.kind == "observation"], unanswered)


def _since_last_reply(turn: Turn) -> list[Entry]:
    """What has come since the agent last finished speaking: the request, and the calls and results so far."""
    new = list(turn.new or turn.conversation)
    replies = [at for at, entry in enumerate(new[:-1]) if entry.role == "assistant" and _is_final(entry)]
    start = max([at for at in replies if any(map(is_request, new[at + 1 :]))], default=-1) + 1
    return new[start:][-2 * _OBSERVATIONS :]


def _is_final(entry: Entry) -> bool:
    return entry.kind == "message" and not any(isinstance(part, Call) for part in entry.parts)


def _observed(tx: Tx, new: list[Entry], unanswered: list[Entry]) -> Iterator[tuple[str, Cue]]:
    waiting = {entry.id for entry in unanswered}
    newest = {entry.speaker: entry for entry in new if entry.id in waiting}.values()
    if not newest:
        return
    changed = [entry.id for entry in new if entry.id in waiting and entry.data["changed"]][-_OBSERVATIONS:]
    last = {entry.id for entry in newest} | set(changed[-1:])
    for event in sorted(storage.of_entries(tx, changed), key=lambda event: -event.entry_id):
        if event.entry_id in last or event.ended_id is None:
            yield event.key, Cue(Reason.CHANGED if event.entry_id in last else Reason.CHANGED_EARLIER, event)
    yield from ((event.key, Cue(Reason.ENDED)) for event in storage.ended_by(tx, last))
    for entry in newest:
        if len((snapshot := observations.snapshot(entry)).items) <= _FEW_ITEMS:
            # An old line of a log was a cue when it came.
            said = [state for item in snapshot.items.values() for state in states(item, snapshot)]
            listed = [state.name for state in said if not state.stamp]
            listed += [key for item in snapshot.items.values() for key in map(str, item.path) if names.is_name(key)]
            yield from ((names.key(name), Cue(Reason.LISTED)) for name in listed)
