"""Whether two lessons say the same. Vectors alone cannot tell: they barely notice a "not" or another number."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from hitherto.recall.index.vectors import Floats
from hitherto.text.terms import analyse, fold

REWORDED = 0.9
"""The cosine that two wordings need when each has words that the other lacks."""
EXTENDED = 0.85
"""And when one only adds words to the other."""

_NEGATIONS = re.compile(r"\b(?:not|no|never|avoid|without|stop|skip|cannot)\b|n't\b")
_DIRECTIONS = re.compile(
    r"\b(?:up|down|off|more|less|fewer|above|below|under|first|last|only|unless|(?:en|dis)abl|(?:in|de)creas|(?:in|ex)clud"
    r"|rais|lower|higher|approv|accept|reject|den[yi]|allow|block|add|remov|open|clos|short|long|min|max|un\w{3})"
)
_ORDER = re.compile(r"\b(before|after|than|instead of|over|from)\b([^,.;]*)")
_NAMES = re.compile(r"\w*[\d_]\w*|(?<=[a-z,] )[A-Z]\w*")


class Shape(NamedTuple):
    terms: frozenset[str]
    marks: tuple[object, ...]
    """What must be the same: names and numbers, negation, directions, and what comes before what."""


@lru_cache(maxsize=8192)
def _shape(text: str) -> Shape:
    folded = fold(text)
    order = {(word, *analyse(rest)[-1:]) for word, rest in _ORDER.findall(folded)}
    names = set(map(fold, _NAMES.findall(text))) if not text.isupper() else set()
    marks = (names, len(_NEGATIONS.findall(folded)), set(_DIRECTIONS.findall(folded)), order)
    return Shape(frozenset(analyse(text)), marks)


def duplicate_of(text: str, others: Sequence[str], embed: Callable[[Sequence[str]], Floats] | None) -> int | None:
    """The place among `others` of one that says the same. Without `embed`, only the same words count."""
    own = _shape(text)
    near = []
    for place, other in enumerate(map(_shape, others)):
        if len(own.terms & other.terms) >= 0.4 * len(own.terms | other.terms) > 0 and own.marks == other.marks:
            if own.terms == other.terms:
                return place
            near.append((place, EXTENDED if own.terms < other.terms or other.terms < own.terms else REWORDED))
    if not near or embed is None:
        return None
    vectors = embed([text, *(others[place] for place, _ in near)])
    return next((place for (place, bar), v in zip(near, vectors[1:], strict=True) if v @ vectors[0] >= bar), None)
