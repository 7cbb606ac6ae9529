"""Chooses remarks for a question about the person's past, whose answer may need every occurrence of an event."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np

from hitherto.recall.index.vectors import Floats
from hitherto.remarks.records import Records, vectors_of
from hitherto.text import dates
from hitherto.text.terms import analyse, fold

MOST = 14
WORDS_WEIGHT = 0.3
SPECIFIC_WEIGHT = 0.1
"""For a sentence that gives a time or a number, which suggests a real event and not a wish."""
SAME_THREAD_PENALTY = 0.03
SIMILAR_FROM, SIMILAR_PENALTY = 0.5, 0.3


def choose_diverse(question: str, records: Records, texts: Sequence[str], scores: Floats) -> list[int]:
    """The places of the sentences to show, best first. Each is the one that adds most to those before it.

    The nearest by meaning all come from the one conversation that dwelt on the subject. Another instance is often a
    single sentence in another conversation, and matches only a part of the question.
    """
    terms = list(dict.fromkeys(analyse(question)))
    holds = np.array([[term in held for term in terms] for held in map(set, map(analyse, texts))], bool)
    rarity = np.log(1 + len(texts) / (1 + holds.sum(axis=0))) * holds.any(axis=0)
    wanted = rarity / max(rarity.sum(), 1e-9)
    vectors = vectors_of(records)
    gains = scores + SPECIFIC_WEIGHT * np.array(list(map(_is_specific, texts, records["at"].tolist())))
    likeness = np.full(len(texts), SIMILAR_FROM)
    chosen: list[int] = []
    for _ in range(min(MOST, len(texts))):
        place = int(np.argmax(gains + WORDS_WEIGHT * (holds @ wanted) - SIMILAR_PENALTY * likeness))
        chosen.append(place)
        gains[place] = -np.inf
        gains -= SAME_THREAD_PENALTY * (records["thread"] == records["thread"][place])
        likeness = np.maximum(likeness, np.vecdot(vectors, vectors[place]))
        wanted = np.where(holds[place], wanted * 0.7, wanted)
    return chosen


def _is_specific(text: str, at: float) -> bool:
    return any(map(str.isdigit, text)) or bool(dates.mentions(fold(text), datetime.fromtimestamp(at, UTC)))
