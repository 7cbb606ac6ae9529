"""A query, read into what ranking needs: weighted words, periods, and whom it is about."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from hitherto.models.embedder import Embedding
from hitherto.recall.index import cards
from hitherto.recall.index.legibility import token_starts
from hitherto.text import dates, person
from hitherto.text.terms import analyse, fold, is_identifier
from hitherto.text.terms import words as split_words

MOST_EMBEDDED_CHARS = 800
MOST_WORDS = 200
_RUN = 3
_UNSPACED_LETTERS = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff]+")


@dataclass
class Word:
    text: str
    terms: tuple[str, ...]
    emphasis: float = 1.0
    background: bool = False
    """From the turns before the one that asks."""
    tokens: list[int] = field(default_factory=list)
    """Its places among the query's token vectors."""
    run: str = ""
    """For one letter of a script such as Thai, which says nothing alone: that letter with its neighbours."""


@dataclass
class Query:
    text: str
    words: list[Word]
    periods: list[dates.Period]
    names: list[str]
    """Every word and pair of words, in order: any of them may be a speaker's name."""
    about: Literal["user", "assistant"] | None
    embedding: Embedding | None = None

    @property
    def is_only_a_time(self) -> bool:
        """Whether it asks about the user at some time and names no subject, as "What did I do yesterday?" does."""
        has_subject = any(word.emphasis == 1 and not word.background for word in self.words)
        return bool(self.periods) and self.about == "user" and not has_subject and cards.asks(self.text)


def embedded_text(text: str, background: str = "") -> str:
    """Of a long text, its start and its end, where the request usually is."""
    if len(text) > MOST_EMBEDDED_CHARS:
        text = f"{text[: MOST_EMBEDDED_CHARS // 2]} {text[-MOST_EMBEDDED_CHARS // 2 :]}"
    return f"{text}\n{background}" if background else text


def _runs(folded: str) -> dict[int, str]:
    runs = {}
    for stretch in _UNSPACED_LETTERS.finditer(folded):
        for at in range(len(stretch[0])):
            start = max(min(at - 1, len(stretch[0]) - _RUN), 0)
            runs[stretch.start() + at] = stretch[0][start : start + _RUN]
    return runs


def read(text: str, now: datetime, embedding: Embedding | None, background: str = "") -> Query:
    own = fold(embedded_text(text))
    folded = f"{own}\n{fold(background)}"
    mentions = dates.mentions(own, now)
    token_at = token_starts(folded, embedding.tokens) if embedding and embedding.token_vectors is not None else {}
    words: dict[tuple[str, ...], Word] = {}
    plain = []
    runs = _runs(folded)
    seen: set[str] = set()
    for start, end, terms in split_words(folded):
        seen.update(terms)
        word = Word(folded[start:end], terms, background=start >= len(own))
        if not word.background:
            plain.append(word.text.removesuffix("'s"))
        word.tokens = [token_at[at] for at in range(start, end) if at in token_at]
        word.run = runs.get(start, "")
        for mention in mentions:
            if mention.span[0] <= start < mention.span[1]:
                # Relative dates are not keywords: "last week" in an old message meant a different week.
                word.emphasis = 0.0 if mention.relative else 0.5
        if terms and word.emphasis:
            words.setdefault(terms, word)
    extra = [term for term in dict.fromkeys(analyse(text)) if term not in seen]
    extra.sort(key=is_identifier, reverse=True)
    words.update({(term,): Word(term, (term,), emphasis=0.5) for term in extra})
    names = [name for pair in zip(plain, [*plain[1:], ""], strict=False) for name in (" ".join(pair), pair[0])]
    periods = [mention.period for mention in mentions]
    return Query(text, list(words.values())[:MOST_WORDS], periods, names, person.asked_about(own), embedding)
