"""Decides which hits are added to a prompt automatically. They stay in it until the next compaction."""

import math
from collections.abc import Callable, Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from hitherto.recall.index import cards
from hitherto.recall.index.vectors import Floats
from hitherto.recall.search.catalog import Catalog
from hitherto.recall.search.hits import Hit
from hitherto.recall.search.ranking import Ranking
from hitherto.recall.search.requests import Request
from hitherto.recall.search.signals import WEIGHTS, Evidence, Rows
from hitherto.text.terms import analyse

ON_TOPIC = 0.39
"""Nothing is injected unless some passage is this relevant."""
PER_DOUBLING = 0.008
"""Added to `ON_TOPIC` for each doubling of the passages past 1,000, since chance matches get better."""
PER_HALVING = 0.015
"""Subtracted from `ON_TOPIC` for each halving of the passages below 256, where chance matches are rare."""
UNREAD_LEEWAY = 1 / 3
"""The share of that leeway that is left when only spelling matches, which it does by chance more often."""
BY_SPELLING = 0.45
"""Scales relevance by query size when only spelling is matched, since short queries match by chance."""
ALONGSIDE = 0.2
"""Once one passage reaches `ON_TOPIC`, others may be this much less relevant."""
SURE_FROM = 0.18
"""How far past the bar the best passage must be for the turn to be surely about something in memory."""
ODDS_PER_SCORE, ODDS_PER_CONTEXT = 8, 2
"""How the log odds that a passage is needed follow its score, and what its neighbours add. Fitted on LoCoMo."""
LEAST_WORTH, LEAST_WORTH_ASKED = 0.04, 0.008
"""The least worth that a passage needs. It is lower for a question, whose answer may span many passages."""
LENGTHS, COSTS = (20, 400), (0.35, 2.3)
"""That minimum is multiplied by a factor in `COSTS`, interpolated from the passage's length in characters."""
MOST_HITS, MOST_HITS_ASKED = 12, 40
COPY = 0.95

# "I" in a turn is seldom a question about who said what, so the assistant's old answers must stay in reach.
GATE_WEIGHTS = WEIGHTS._replace(speaker=WEIGHTS.speaker * 2 / 3)


def relevance(evidence: Evidence) -> Floats:
    """Unlike a score, which only orders passages, this is comparable from one query to the next."""
    found = 0.5 * (evidence.of("meaning") + evidence.of("words") + evidence.of("exact"))
    found += (0.5 if evidence.is_only_a_time else 0.1) * evidence.of("date")
    by_spelling = BY_SPELLING * min(evidence.size, 9) ** 0.8
    return np.asarray(found * (evidence.trust + (1 - evidence.trust) * by_spelling), np.float32)


def worth(ranking: Ranking, sureness: float) -> Floats:
    """About how likely each passage of a ranking is to be needed. Where many score alike, many are."""
    evidence, scores = ranking
    context = evidence.of("answer") + evidence.of("nearby") - 2 * evidence.of("words")
    log_odds = ODDS_PER_SCORE * (scores - scores[0]) + ODDS_PER_CONTEXT * context
    odds = sureness * np.exp(log_odds) / np.arange(1, len(scores) + 1)
    likely: Floats = odds / (1 + odds)
    return likely


def admit(
    catalog: Catalog,
    ranking: Ranking,
    shown: NDArray[np.bool_],
    request: Request,
    lengths_of: Callable[[Rows], Sequence[int]],
) -> dict[int, float]:
    """The places in the ranking to inject, with their worth. `shown` marks those that the prompt already holds."""
    evidence, scores = ranking
    relevant = relevance(evidence)
    enough = ON_TOPIC + PER_DOUBLING * math.log2(max(catalog.count / 1000, 1))
    leeway = max(evidence.trust, UNREAD_LEEWAY) * PER_HALVING * max(math.log2(256 / max(catalog.count, 4)), 0)
    if not len(scores) or relevant.max() < enough - leeway:
        return {}
    sureness = float(np.clip((relevant.max() - enough + leeway) / SURE_FROM, 0.25, 1)) ** 2
    worths = worth(ranking, sureness)
    least, most = (LEAST_WORTH_ASKED, MOST_HITS_ASKED) if request.only_asks else (LEAST_WORTH, MOST_HITS)
    ids, pooled = evidence.ids, evidence.pooled
    flags, shapes = catalog["flags"][ids], catalog["shape"][ids]
    place_of = {id_: place for place, id_ in enumerate(ids.tolist())}
    admitted: list[int] = []
    repeated: set[int] = set()
    possible = np.flatnonzero((worths >= least * COSTS[0]) & ~shown)
    costs = np.interp(lengths_of(ids[possible]), LENGTHS, COSTS)
    for place in possible[worths[possible] >= least * costs].tolist():
        better = np.array([*np.flatnonzero(shown[:place]), *admitted], np.intp)
        copies = (np.vecdot(pooled[better], pooled[place]) >= COPY) | (shapes[better] == shapes[place])
        # Allow one near-duplicate, except of an observation: "Room 101" and "Room 102" look like duplicates.
        if copies.sum() > (0 if flags[place] & cards.OBSERVATION else 1) and not flags[place] & cards.BARE_ANSWER:
            repeated.add(place)
            continue
        before = place_of.get(int(catalog["previous"][ids[place]]), place)
        if before in repeated and flags[before] & cards.OBSERVATION:
            continue  # What was done then means little without the observation.
        # An answer is as relevant as its question.
        prompted = flags[before] & cards.ASKS and before not in repeated
        if max(relevant[place], relevant[before] if prompted else 0) >= enough - ALONGSIDE:
            admitted.append(place)
        if len(admitted) == most:
            break
    return {place: float(worths[place]) for place in admitted}


def responses_to(catalog: Catalog, observation: int) -> list[int]:
    """What was done about an observation: the decisions and outcomes that follow it, or else the last reply."""
    following: list[int] = []
    id_ = int(catalog["next"][observation])
    while id_ and not catalog["flags"][id_] & cards.OBSERVATION and len(following) < 50:
        following.append(id_)
        id_ = int(catalog["next"][id_])
    recorded = [each for each in following if not catalog["flags"][each] & cards.MESSAGE]
    replies = [each for each in following if catalog["role"][each] == cards.ROLES.index("assistant")]
    return recorded[:3] or replies[-1:]


def without_repeats(hits: list[Hit], request: Request, said: Collection[str]) -> list[Hit]:
    """Without the hits that only repeat the request, a recent turn or each other."""
    asked = set(analyse(request.text))
    known = list(said)
    kept = []
    for hit in {(hit.entry_id, hit.text): hit for hit in hits}.values():
        # An earlier observation that matches this one is kept. A message that only repeats the request is not.
        is_precedent = hit.kind == "observation" and request.observed
        echoes = cards.asks(hit.text) == cards.asks(request.text) and asked.issuperset(analyse(hit.text))
        is_bare = hit.question and hit.role != "tool"
        if is_bare or is_precedent or not (echoes or any(hit.text in text for text in known)):
            kept.append(hit)
            known.append(hit.text)
    return kept
