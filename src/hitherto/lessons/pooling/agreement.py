"""Groups contributed lessons that say the same, and builds each group's text from what its members share."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hitherto.lessons.pooling.contributions import Contribution
from hitherto.recall.index.vectors import Floats
from hitherto.text.sentences import sentences
from hitherto.text.terms import analyse, fold

SEVERAL = 3
"""How many spaces must agree before words or an example become everyone's without the operator's approval."""
SAME = 0.7
MOST_COMPARED = 1_000

_NEGATION = re.compile(r"\b(?:not|never|stop|avoid)\b|n't\b")


class Group(NamedTuple):
    members: list[Contribution]

    @property
    def spaces(self) -> int:
        return len({each.source for each in self.members})

    @property
    def needed(self) -> int:
        """How many spaces must agree. One is enough for a fix: it has no user text, and was seen to work."""
        return 1 if self.members[0].kind == "fix" else SEVERAL

    def agreed(self) -> str:
        """The first member's text, without the sentences that other spaces do not bear out."""
        first = self.members[0]
        if first.kind != "rule":
            return first.text
        others = {term for each in self.members if each.source != first.source for term in analyse(each.text)}
        rated = ((each, set(analyse(each))) for each in sentences(first.text))
        return " ".join(each for each, terms in rated if terms and 2 * len(terms & others) >= len(terms))


def _marks(text: str) -> tuple[bool, set[str]]:
    """Whether the text has a negation, and its numbers. Embeddings barely reflect either."""
    return bool(_NEGATION.search(fold(text))), set(re.findall(r"\d+", text))


def groups(found: Sequence[Contribution], embed: Callable[[Sequence[str]], Floats], floor: float) -> list[Group]:
    alike: dict[tuple[str, str, str], list[Contribution]] = defaultdict(list)
    for each in found:
        alike[each.kind, each.text, each.triggers[0][1] if each.kind == "fix" else ""].append(each)
    made = [Group(members) for (kind, *_), members in alike.items() if kind != "rule"]
    texts = [text for kind, text, _ in alike if kind == "rule"][-MOST_COMPARED:]
    vectors, marks = embed(texts), list(map(_marks, texts))
    is_near = vectors @ vectors.T >= floor + SAME * (1 - floor)
    left = set(range(len(texts)))
    # The text that most others are near goes first, so that it becomes its group's text.
    for centre in np.argsort(-is_near.sum(axis=1), kind="stable").tolist():
        if centre in left:
            same = [n for n in sorted(left - {centre}) if is_near[centre, n] and marks[n] == marks[centre]]
            made.append(Group([each for n in (centre, *same) for each in alike["rule", texts[n], ""]]))
            left -= {centre, *same}
    return made
