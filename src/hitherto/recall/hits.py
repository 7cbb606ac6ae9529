"""What a search returns."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import compress
from typing import Any

import numpy as np

from hitherto.log import Kind, Origin
from hitherto.recall import cards
from hitherto.recall.catalog import Catalog
from hitherto.recall.ranking import Ranking
from hitherto.recall.signals import Weights
from hitherto.store import Tx


@dataclass(slots=True)
class Hit:
    """A passage of one entry, word for word but for masked credentials."""

    text: str
    speaker: str | None
    role: str
    origin: Origin
    kind: Kind
    at: datetime
    entry_id: int
    run_id: int | None
    thread: str | None
    """None for a note."""
    score: float
    why: dict[str, float]
    """What each signal added to the score. One that counted for none of the hits is left out."""
    question: str | None = None
    """What a bare "Yes" or "No" answered."""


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
    # Whatever the signals do not explain came from being the newest among equals, or from giving way to others.
    rest = scores - parts.sum(axis=1)
    repeat = rest < -0.001
    parts = np.column_stack([parts, rest * ~repeat, rest * repeat]).round(3)
    used = np.count_nonzero(parts, axis=0) > 0
    names, parts = list(compress((*Weights._fields, "newest", "crowded"), used)), parts[:, used] + 0.0
    asked_in = np.where(catalog["flags"][ids] & cards.BARE_ANSWER, catalog["previous"][ids], 0).tolist()
    rows = catalog.rows(tx, ids.tolist())
    return [
        Hit(  # type: ignore[misc]  # The row's columns are in the order of the fields.
            *row[1:],
            score=score,
            why=dict(zip(names, why, strict=True)),
            question=_last_question(catalog.rows(tx, [asker])[0].text) if asker else None,
        )
        for row, score, why, asker in zip(rows, scores.round(4).tolist(), parts.tolist(), asked_in, strict=True)
    ]


def following(hit: Hit, row: Any) -> Hit:
    """A passage that is wanted because of the hit before it."""
    return Hit(*row[1:], score=hit.score, why={"answer": hit.score})  # type: ignore[misc]


def _last_question(text: str) -> str | None:
    questions = re.findall(r"(?:[^.!?\n。！？؟]|\.(?=\S))+[?？؟]", text[-300:])
    return questions[-1].strip() if questions else None
