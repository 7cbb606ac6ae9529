"""What a search returns."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import compress
from typing import Any, Literal

import numpy as np

from hitherto.log import Kind, Origin
from hitherto.recall.index import cards
from hitherto.recall.search.catalog import Catalog
from hitherto.recall.search.ranking import Ranking
from hitherto.recall.search.signals import Weights
from hitherto.store import Tx

CALL_CHARS = 160


@dataclass(slots=True)
class Hit:
    """A passage of one entry or document, word for word but for masked credentials."""

    text: str
    speaker: str | None
    role: str
    origin: Origin
    kind: Kind | Literal["document"]
    at: datetime
    entry_id: int
    """0 for a passage of a document."""
    run_id: int | None
    thread: str | None
    """None for a note."""
    score: float
    why: dict[str, float]
    """What each signal added to the score. One that counted for none of the hits is left out."""
    question: str | None = None
    """What a bare "Yes" or "No" answered, or the call behind a tool's result."""
    document: str | None = None
    """The name of the document that it is from."""
    question_id: int | None = field(default=None, repr=False, metadata={"public": False})
    """The entry that `question` is quoted from."""
    passage_id: int = field(default=0, repr=False, compare=False, metadata={"public": False})
    worth: float = field(default=0.0, repr=False, compare=False, metadata={"public": False})
    """For a hit that a prompt gets unasked, about how likely it is to be needed."""


class Hits(list[Hit]):
    """Best first. `degraded` says why, if the search could not use everything that it normally does."""

    degraded: str | None

    def __init__(self, hits: Iterable[Hit] = (), degraded: str | None = None) -> None:
        super().__init__(hits)
        self.degraded = degraded


def read(tx: Tx, catalog: Catalog, ranking: Ranking, weights: Weights, places: Sequence[int]) -> list[Hit]:
    ids = ranking.evidence.ids[places]
    parts = ranking.evidence.signals[places].astype(np.float64) * weights
    scores = ranking.scores[places].astype(np.float64)
    # The rest of a score is a gain for being the newest of equal matches, or a penalty for repeating a better hit.
    rest = scores - parts.sum(axis=1)
    repeat = rest < -0.001
    parts = np.column_stack([parts, rest * ~repeat, rest * repeat]).round(3)
    used = np.count_nonzero(parts, axis=0) > 0
    names, parts = list(compress((*Weights._fields, "newest", "crowded"), used)), parts[:, used] + 0.0
    asked_in = np.where(catalog["flags"][ids] & cards.BARE_ANSWER, catalog["previous"][ids], catalog["call"][ids])
    rows = catalog.fetched.rows(tx, ids.tolist())
    askers = {row.id: row for row in catalog.fetched.rows(tx, asked_in[asked_in > 0].tolist())}
    # A row's columns are in the order of the fields.
    found = [
        Hit(*row[1:], score=score, why=dict(zip(names, why, strict=True)), passage_id=row.id)
        for row, score, why in zip(rows, scores.round(4).tolist(), parts.tolist(), strict=True)
    ]
    for hit, asker in zip(found, map(askers.get, asked_in.tolist()), strict=True):
        if asker:
            hit.question = _only_call(asker.text) if hit.role == "tool" else _last_question(asker.text)
            hit.question_id = asker.entry_id if hit.question else None
    return found


def following(hit: Hit, row: Any) -> Hit:
    """A passage that is wanted because of the hit before it."""
    return Hit(*row[1:], score=hit.score, why={"answer": hit.score}, passage_id=row.id, worth=hit.worth)  # type: ignore[misc]


def _last_question(text: str) -> str | None:
    questions = re.findall(r"(?:[^.!?\n。！？؟]|\.(?=\S))+[?？؟]", text[-300:])
    return questions[-1].strip() if questions else None


def _only_call(text: str) -> str | None:
    """Of several calls made at once, the text does not say which one was answered."""
    calls = re.findall(r"^[\w.-]+\(.*", text, re.MULTILINE)
    if len(calls) != 1:
        return None
    return str(calls[0] if len(calls[0]) <= CALL_CHARS else f"{calls[0][:CALL_CHARS]}…")
