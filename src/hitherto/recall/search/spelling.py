"""Matching words by their spelling, for a language that neither the embedder nor the stemmer knows."""

import re
from collections.abc import Sequence

import numpy as np

from hitherto.recall.index.vectors import Floats
from hitherto.recall.search.query import Word
from hitherto.text.scripts import UNSPACED
from hitherto.text.terms import fold

_PIECE = 4
_SHARED = (0.4, 0.85)
"""The shares of a word's pieces at which a text starts to count as holding it, and counts in full."""
_LENGTHS = (3, 7)
"""The lengths up to which a word counts for little, and from which it counts in full."""
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")


def held(words: Sequence[Word], texts: Sequence[str], by_keyword: Floats) -> Floats:
    """A (word, text) matrix of how well the text matches the word, allowing other endings and compounds."""
    folded = [f" {fold(text)}" for text in texts]
    found = by_keyword.copy()
    for row, word in zip(found, words, strict=True):
        if word.run:
            row[:] = [word.run in text for text in folded]
        elif len(word.text) >= _PIECE and word.text.isalpha():
            spelt = f" {word.text}"[: max(len(word.text), _PIECE + 1)]  # Its last letter is the likeliest to change.
            pieces = [spelt[at : at + _PIECE] for at in range(len(spelt) - _PIECE + 1)]
            shares = np.mean([[piece in text for text in folded] for piece in pieces], axis=0)
            # A short word is the start of many others.
            np.maximum(row, np.interp(shares, _SHARED, (0, min((len(word.text) - 2) / 5, 1))), out=row)
    return found


def weights(words: Sequence[Word], by_rarity: Floats, trust: float) -> Floats:
    """Lower the weights of short words, in place of a list of stop words for the language."""
    lengths = np.array([len(word.text) if _is_spelt(word) else _LENGTHS[1] for word in words])
    weighted = by_rarity * (trust + (1 - trust) * np.interp(lengths, _LENGTHS, (0.1, 1)))
    scaled: Floats = (weighted / max(weighted.sum(), 1e-9)).astype(np.float32)
    return scaled


def _is_spelt(word: Word) -> bool:
    return word.text.isalpha() and not _IS_UNSPACED.match(word.text)


def size(words: Sequence[Word], weights: Floats) -> float:
    """How many rare words the query amounts to. It takes two Han characters, or four Thai letters, to make one."""
    parts = np.array([0.25 if word.run else 0.5 if _IS_UNSPACED.match(word.text) else 1 for word in words])
    return float(weights @ parts / weights.max()) if len(words) else 0.0
