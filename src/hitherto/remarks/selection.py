"""Choosing the remarks that bear on a turn. Pure functions over records."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hitherto.recall.index import legibility
from hitherto.recall.index.vectors import Floats
from hitherto.recall.search.signals import written_in
from hitherto.remarks.classifier import Classifier
from hitherto.remarks.records import Records, cosines, vector_of
from hitherto.text.dates import Period

LASTING_WEIGHT = 0.5
AREA_WEIGHT = 0.3
PERSONAL = (0.3, 0.8)
"""Up to the first likelihood a turn counts as impersonal, and from the second as personal."""
BARS = (0.8, 0.5)
"""The score that a remark needs for an impersonal turn, and for a personal one."""
MOST = (3, 12)
"""How many remarks each of those turns may get."""
WITHIN = 0.4
"""A remark must score within this of the best."""
RECALLING = 0.55
"""A turn that is at least this likely to ask about the person's own past gets every instance of its subject."""
RECALLING_BAR, MOST_RECALLED = 0.45, 14
TELLING_WEIGHT = 0.2
DATE_WEIGHT = 0.25
SAME_SUBJECT = 0.5
FOLLOWED = 3
"""The best few bring along the latest remark on their subject, which may take them back."""
REPEAT = 0.97


class Choice(NamedTuple):
    place: int
    worth: float
    why: str
    later: int | None
    """The place of a later remark by the same person on the same subject."""


def choose(
    records: Records, classifier: Classifier, turn: Floats, known: float, periods: Sequence[Period]
) -> list[Choice]:
    """Best first. `turn` is the turn's vector, and `known` the share of it that the embedder knew."""
    if not len(records):
        return []
    turns = turn[None]
    meaning = cosines(records, classifier.subjects(turns)[0])
    area = np.einsum("ij,j->i", records["areas"], classifier.area_shares(turns)[0])
    parts = {"meaning": meaning, "area": AREA_WEIGHT * area}
    if is_recalling := bool(classifier.asks_of_past(turns)[0] >= RECALLING):
        parts["about themselves"] = TELLING_WEIGHT * records["telling"]
        parts["date"] = DATE_WEIGHT * written_in(records["at"], periods)
    else:
        parts["lasting"] = LASTING_WEIGHT * records["lasting"]
    # Sentences in a language that the embedder cannot read are all alike, to each other and to the turn.
    nearest = np.argsort(-meaning)[: legibility.NEAREST]
    scores = np.sum(list(parts.values()), axis=0) * legibility.trust(
        min(known, float(records["known"][nearest].mean()))
    )

    personal = classifier.is_personal(turns)[0]
    bar, most = (float(np.interp(personal, PERSONAL, ends)) for ends in (BARS, MOST))
    bar, most = (RECALLING_BAR, MOST_RECALLED) if is_recalling else (max(bar, scores.max() - WITHIN), most)
    passing = np.flatnonzero(scores >= bar)
    ranked = passing[np.lexsort((-records["at"][passing], -scores[passing].round(3)))]
    chosen: list[Choice] = []
    while len(ranked) and len(chosen) < round(most):
        best = records[ranked[0]]
        repeats = (cosines(records[ranked], vector_of(best)) >= REPEAT) & (
            records["speaker"][ranked] == best["speaker"]
        )
        repeats[0] = True
        place = int(ranked[repeats][records["at"][ranked[repeats]].argmax()])
        ranked = ranked[~repeats]
        why = ", ".join(f"{signal} {part[place]:+.2f}" for signal, part in parts.items())
        worth = float(np.clip(0.05 + scores[place] - bar, 0, 1))
        chosen.append(Choice(place, worth, why, _latest_like(records, place) if len(chosen) < FOLLOWED else None))
    return chosen


def _latest_like(records: Records, place: int) -> int | None:
    record = records[place]
    alike = cosines(records, vector_of(record)) >= SAME_SUBJECT
    later = alike & (records["at"] > record["at"]) & (records["speaker"] == record["speaker"])
    places = np.flatnonzero(later & (records["telling"] >= 0.5))
    return int(places[records["at"][places].argmax()]) if len(places) else None
