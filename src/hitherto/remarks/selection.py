"""Choosing the remarks that bear on a turn. Pure functions over records."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hitherto.recall.index import legibility
from hitherto.recall.index.vectors import Floats
from hitherto.recall.search.signals import written_in
from hitherto.remarks import instances
from hitherto.remarks.classifier import Classifier
from hitherto.remarks.records import Records, cosines, vectors_of
from hitherto.text.dates import Period

Places = NDArray[np.intp]
Parts = dict[str, Floats]
"""What each signal adds to each record's score."""
Texts = Callable[[Sequence[int]], Sequence[str]]

AREA_WEIGHT = 0.3
LASTING_WEIGHT = 0.5
PERSONAL = (0.3, 0.8)
"""Up to the first likelihood a turn counts as impersonal, and from the second as personal."""
BARS = (0.8, 0.55)
"""The score that a remark needs for an impersonal turn, and for a personal one."""
MOST = (3, 9)
"""How many remarks each of those turns may get."""
WITHIN = 0.4
"""A remark must score within this of the best."""
MOST_CIRCUMSTANCES = (0, 6)
"""Extra places for circumstances, such as an injury or a debt, which matter but score lower than tastes do."""
CIRCUMSTANCE = 0.65
"""How likely such a remark must be to tell of a circumstance."""
RELATED = 0.03
"""The least that such a remark's meaning and area scores must add up to."""
LEAST_WORTH = 0.05
REPEAT = 0.97
SAME_SUBJECT = 0.5
FOLLOWED = 3
"""For this many of the best remarks, the latest on the same subject is added, since it may contradict them."""

RECALLING = 0.45
"""A turn that is at least this likely to ask about the person's own past is given instances instead."""
MAYBE_RECALLING = 0.1
"""From this likelihood it is given both."""
TELLING_WEIGHT = 0.15
DATE_WEIGHT = 0.3
BEST_INSTANCE, LEAST_INSTANCE = 0.52, 0.33
"""The score that the best instance needs, and that the others then need."""
CONSIDERED = 48


class Query(NamedTuple):
    text: str
    vector: Floats
    known: float
    """The share of the text that the embedder knew."""
    periods: Sequence[Period]


class Choice(NamedTuple):
    place: int
    worth: float
    why: str
    is_instance: bool = False


def choose(records: Records, classifier: Classifier, query: Query, texts_of: Texts) -> list[Choice]:
    """Best first."""
    if not len(records):
        return []
    turn = query.vector[None]
    [meaning] = cosines(records, classifier.subjects(turn))
    area = np.einsum("ij,j->i", records["areas"], classifier.area_shares(turn)[0])
    # Sentences in a language that the embedder cannot read are all alike, to each other and to the turn.
    nearest = np.argpartition(-meaning, min(legibility.NEAREST, len(meaning)) - 1)[: legibility.NEAREST]
    nearby = float(records["known"][nearest].mean())
    trust = legibility.trust(min(query.known, nearby))
    parts = {"meaning": meaning, "area": AREA_WEIGHT * area}
    recalling = classifier.asks_of_past(turn)[0]
    found = _instances(records, query, parts, trust, texts_of) if recalling >= MAYBE_RECALLING else []
    if recalling >= RECALLING:
        return found
    bearing = _bearing(records, classifier.is_personal(turn)[0], parts, trust)
    return [*(each for each in found if each.place not in bearing), *bearing.values()]


def _why(parts: Parts, place: int) -> str:
    return ", ".join(f"{signal} {part[place]:+.2f}" for signal, part in parts.items())


def _instances(records: Records, query: Query, parts: Parts, trust: float, texts_of: Texts) -> list[Choice]:
    parts = parts | {
        "about themselves": TELLING_WEIGHT * records["telling"],
        "date": DATE_WEIGHT * written_in(records["at"], query.periods) * (parts["meaning"] > 0),
    }
    scores = np.sum(list(parts.values()), axis=0) * trust
    if scores.max() < BEST_INSTANCE:
        return []
    places = _ranked(records, scores, LEAST_INSTANCE)[:CONSIDERED]
    order = instances.choose_diverse(query.text, records[places], texts_of(places.tolist()), scores[places])
    return [Choice(place, 1 / (2 + n), _why(parts, place), True) for n, place in enumerate(places[order].tolist())]


def _bearing(records: Records, personal: float, parts: Parts, trust: float) -> dict[int, Choice]:
    """The tastes and circumstances that bear on a turn, by their places."""
    parts = parts | {"lasting": LASTING_WEIGHT * records["lasting"]}
    scores = np.sum(list(parts.values()), axis=0) * trust
    bar, most, more = (float(np.interp(personal, PERSONAL, ends)) for ends in (BARS, MOST, MOST_CIRCUMSTANCES))
    bar = max(bar, float(scores.max()) - WITHIN)
    nearest = _distinct(records, _ranked(records, scores, bar), round(most))
    related = np.maximum(parts["meaning"], 0) + parts["area"]
    is_wanted = (related >= RELATED) & (records["circumstance"] >= CIRCUMSTANCE)
    circumstances = _ranked(records, (related + records["circumstance"]) * is_wanted * trust, CIRCUMSTANCE)
    wanted = _distinct(records, np.array([*nearest, *circumstances], np.intp), len(nearest) + round(more))
    chosen: dict[int, Choice] = {}
    for place, later in zip_longest(wanted, _latest_like(records, wanted[:FOLLOWED])):
        worth = float(np.clip(LEAST_WORTH + scores[place] - bar, LEAST_WORTH, 1))
        # The later remark goes first, so that a tight budget never keeps the earlier one alone.
        if later is not None:
            chosen.setdefault(later, Choice(later, worth, "said later on the same subject"))
        chosen.setdefault(place, Choice(place, worth, _why(parts, place)))
    return chosen


def _ranked(records: Records, scores: Floats, bar: float) -> Places:
    passing = np.flatnonzero(scores >= bar)
    return passing[np.lexsort((-records["entry"][passing], -scores[passing].round(3)))]


def _distinct(records: Records, ranked: Places, most: int) -> list[int]:
    """Of a remark that was made several times, only the latest."""
    found = records.take(ranked)
    vectors, is_left, places = vectors_of(found), np.ones(len(found), bool), list[int]()
    while len(places) < most and is_left.any():
        best = is_left.argmax()
        repeats = is_left & (np.vecdot(vectors, vectors[best]) >= REPEAT) & (found["speaker"] == found["speaker"][best])
        repeats[best] = True
        places.append(int(ranked[repeats][found["at"][repeats].argmax()]))
        is_left &= ~repeats
    return places


def _latest_like(records: Records, places: Sequence[int]) -> list[int | None]:
    """For each, the latest remark that its speaker made afterwards on the same subject."""
    given, latest = records.take(np.array(places, np.intp)), list[int | None]()
    for record, alike in zip(given, cosines(records, vectors_of(given)) if places else (), strict=True):
        like = np.flatnonzero(alike >= SAME_SUBJECT)
        found = records.take(like)
        later = like[(found["at"] > record["at"]) & (found["speaker"] == record["speaker"]) & (found["telling"] >= 0.5)]
        latest.append(int(later[records["at"][later].argmax()]) if len(later) else None)
    return latest
