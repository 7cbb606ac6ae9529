"""What is new at a step of a run, and whether it meets a situation's trigger.

Within one domain most turns have similar embeddings, so a cosine alone matches too much. Unless the cosine is high, the
situation's key words must also have close matches in the turn.
"""

import math
import re
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

import numpy as np

from hitherto.kinds import Turn, is_request
from hitherto.lessons.experience import fixes, steps
from hitherto.lessons.storage import Lesson, Row, situation_text
from hitherto.log import Entry
from hitherto.models.embedder import Embedding
from hitherto.recall.index.vectors import Floats, unit
from hitherto.text.filler import is_filler
from hitherto.text.person import is_first_person
from hitherto.text.terms import STOP_WORDS, analyse, fold

Source = Literal["request", "observation", "error", "report", "agent"]
"""A report is an error that a request pastes or tells of."""

ON_TOPIC = 0.25
"""No situation is met below this cosine."""
_MET_BY: dict[str, tuple[Source, ...]] = {
    "request": ("request", "observation", "error"),
    "tool": ("request", "observation", "agent"),
    "error": ("error", "report"),
    "attempt": ("request", "observation"),
}
# These say who speaks or how the situation is known, so no turn is expected to repeat them.
_FRAMING = frozenset(
    analyse("customer user client someone person agent tool want ask need request say mention report return turn")
)
_NEGATION = re.compile(r"\b(?:no|not|cannot|never)\b|n't\b")
_MOST_ERRORS = 3


class Cue(NamedTuple):
    source: Source
    text: str
    is_opening: bool = True
    """False for a later turn of a run that already had a request."""


class Thresholds(NamedTuple):
    """Thresholds for the cosine and for the word-by-word fit. A situation matches if it reaches either."""

    cosine: float
    fit: float


def cues(turn: Turn) -> list[Cue]:
    """The request, unless it was matched at an earlier step, and what has happened since the last prompt."""
    found = []
    if not turn.is_mid_run and (request := turn.request):
        source: Source = "observation" if request.kind == "observation" else "request"
        found.append(Cue(source, situation_text(request.text), is_opening(turn)))
        found.append(Cue("report", steps.error_told(request.text) if request.kind == "message" else ""))
    new = latest(turn)
    errors = dict.fromkeys(filter(None, map(steps.error_in, new)))
    found += [Cue("error", error) for error in list(errors)[-_MOST_ERRORS:]]
    found += [Cue("request", situation_text(entry.text)) for entry in new if entry.kind == "feedback"][-1:]
    found += [Cue("agent", situation_text(e.text)) for e in new if e.role == "assistant" and not steps.calls_in(e)][-1:]
    return [cue for cue in found if cue.text]


def is_opening(turn: Turn) -> bool:
    """Whether the turn's request begins its run. Without runs, each request stands alone."""
    if (request := turn.request) is None or request.run_id is None:
        return True
    earlier = [e for e in turn.conversation if e.run_id == request.run_id and e.id < request.id]
    return not any(steps.calls_in(e) or (is_request(e) and not is_filler(e.text)) for e in earlier)


def latest(turn: Turn) -> Sequence[Entry]:
    """The agent's last reply and what has come since. A new frame shows older entries too, and they are not news."""
    is_reply = [entry.role == "assistant" and entry.kind == "message" for entry in turn.new]
    starts = [place for place, reply in enumerate(is_reply) if reply and not (place and is_reply[place - 1])]
    return turn.new[starts[-1] if starts else 0 :]


def embedded_as(trigger: str, text: str) -> str:
    return (steps.spelled(text) or text) if trigger == "tool" else text


def can_meet(cue: Cue, triggers: Collection[str]) -> bool:
    return any(cue.source in _MET_BY.get(trigger, ()) for trigger in triggers)


def thresholds(cue: Cue, row: Row, lesson: Lesson) -> Thresholds | None:
    """None if such a cue cannot meet such a trigger."""
    if cue.source not in _MET_BY.get(row.trigger, ()):
        return None
    if row.trigger == "tool":
        return Thresholds(0.7, 0.42)
    if lesson.kind == "fix" and fixes.edits_code(lesson.text):
        # Test failures all read alike, and the edit that mended one is of no use for the next.
        return Thresholds(0.92, math.inf)
    if lesson.kind == "fix" and steps.have_same_cause(cue.text, row.text):
        return Thresholds(ON_TOPIC, math.inf)  # Each program words a refused connection in its own way.
    if cue.source == "report":
        return Thresholds(0.62, 0.42)
    if cue.source == "error":
        # Errors are rare, so a loose match costs little. But one error's fix is of no use for another.
        is_learned = lesson.kind == "fix" or (row.trigger == "request" and _is_sample(row, lesson))
        return Thresholds(0.62, 0.42) if is_learned else Thresholds(0.6, 0.3)
    if lesson.kind == "correction":
        return Thresholds(0.28, 0.37)
    if cue.source == "observation" or row.text == lesson.text:
        return Thresholds(0.3, 0.37)
    if lesson.kind == "example" and not cue.is_opening:
        return Thresholds(0.7, math.inf)  # It shows a whole task, and a later turn seldom begins one.
    if _is_sample(row, lesson):
        return Thresholds(0.4, 0.37)
    # Vectors barely notice a "not", and "the flight is not available" is no description of asking for a flight.
    return Thresholds(0.65, 0.47 if is_negative(row.text) and not is_negative(cue.text) else 0.37)


def is_negative(text: str) -> bool:
    return bool(_NEGATION.search(fold(text)))


def _is_sample(row: Row, lesson: Lesson) -> bool:
    """Whether the situation is a request as someone put it. Most of its words are then incidental."""
    is_speech = row.text.endswith("?") or is_first_person(row.text, plural=False)
    return is_speech or row.trial is not None or lesson.kind in ("example", "correction")


def key_tokens(situation: Embedding) -> Floats | None:
    """The vectors of the tokens that say what the situation is. None if the embedder gives none."""
    if situation.token_vectors is None:
        return None
    kept = [_is_key(token.lstrip("#▁Ġ").lower()) for token in situation.tokens]
    return unit(situation.token_vectors[kept]) if any(kept) else None


def _is_key(word: str) -> bool:
    return word in ("no", "not") or (word.isalnum() and word not in STOP_WORDS and _FRAMING.isdisjoint(analyse(word)))


def fit_by_tokens(cosine: float, keys: Floats, cue: Floats, floor: float) -> float:
    """Match each key token to its nearest in the cue, and blend the mean of the worse half with the cosine."""
    nearest = np.sort(np.vecdot(keys[:, None], unit(cue[1:-1] if len(cue) > 2 else cue)).max(axis=1))
    weakest = float(nearest[: (len(nearest) + 1) // 2].mean())
    return 0.3 * cosine + 0.7 * (weakest - floor) / (1 - floor)


def fit_by_terms(cosine: float, situation: str, cue: Sequence[str]) -> float:
    """For an embedder without token vectors. It is scaled to the same thresholds."""
    terms = set(analyse(situation)) - _FRAMING
    return 0.58 * cosine + 0.25 * (len(terms.intersection(cue)) / len(terms) if terms else cosine)
