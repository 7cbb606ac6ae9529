"""The sentences of a message that say the most, word for word."""

import re
from collections.abc import Collection
from datetime import UTC, datetime

from hitherto.credentials import mask
from hitherto.text import dates
from hitherto.text.person import is_first_person
from hitherto.text.sentences import sentences
from hitherto.text.terms import analyse, fold

SCANNED_CHARS = 3_000
_SPECIFIC = re.compile(r"\w*\d\w*|\w+[_/.]\w+|(?<=[a-z,] )[A-Z]\w+")
_WORTH_KEEPING = 0.5
"""A sentence with less than this share of the best one's substance is left out, even if it would fit."""
_ANY_DAY = datetime(2000, 6, 15, tzinfo=UTC)


def substance(text: str, known: Collection[str] = ()) -> float:
    """Roughly how many things a text says beyond the `known` terms.

    Long words score more, since they are rarer. So do names, numbers and dates, which people ask about later, and
    first-person text, which stays useful longer than pleasantries do.
    """
    terms = set(analyse(text)).difference(known)
    specific = {term for word in _SPECIFIC.findall(text) for term in analyse(word)[:1]} & terms
    total = sum(min(len(term), 8) for term in terms) / 6 + 1.5 * min(len(specific), 4)
    total += 3 * bool(dates.mentions(fold(text), _ANY_DAY))
    return total * (1.5 if is_first_person(text) else 1)


def gist(text: str, limit: int, known: Collection[str] = ()) -> str:
    """At most `limit` characters, on one line and in their order."""
    said = [" ".join(each.split()) for each in sentences(mask(text[:SCANNED_CHARS].replace("**", "")))]
    # Closing offers of help come late, so of two equal sentences the earlier wins.
    values = [substance(sentence, known) - place / 4 for place, sentence in enumerate(said)]
    chosen: list[int] = []
    for place in sorted(range(len(said)), key=lambda place: -values[place]):
        fits = sum(len(said[each]) + 1 for each in [*chosen, place]) <= limit
        if not chosen or (fits and values[place] >= values[chosen[0]] * _WORTH_KEEPING):
            chosen.append(place)
    return shortened(" ".join(said[place] for place in sorted(chosen)), limit)


def shortened(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    head, _, _ = text[:limit].rpartition(" ")
    return (head if len(head) > limit // 2 else text[:limit]) + "…"
