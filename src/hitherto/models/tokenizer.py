"""Counting tokens, and cutting text to a count."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from hitherto.lru import remembered

if TYPE_CHECKING:
    import splintr

_MOST_CHARS_A_TOKEN = 8
"""A text that would need more than this to fit is not worth reading for a bound."""
COMMON_WORDS = Path(__file__).with_name("o200k_words.txt")
"""The words among o200k's commonest tokens. `python -m tests.models.test_token_counts` writes it."""
# o200k never joins such a word, with its space, to what is around it.
_WHOLE_WORD = re.compile(r" ([A-Z]?[a-z]++)(?!['A-Z]|[^\0-\x7f])")


class Tokenizer(Protocol):
    def count(self, texts: Sequence[str]) -> list[int]:
        """The number of tokens in each text."""


class O200k:
    """OpenAI's o200k encoding, which ships in the package and needs no download."""

    def count(self, texts: Sequence[str]) -> list[int]:
        return list(map(_count, texts))


@remembered(4096, longest=8_000)  # Each prompt counts the texts of the one before it again.
def _count(text: str) -> int:
    return len(_o200k().encode_ordinary(text))


@cache
def _o200k() -> "splintr.AnyTokenizer":
    import splintr

    # splintr loads in 70 ms, plus 160 at the first rare word. The other libraries take 700, in every process.
    return splintr.Tokenizer.from_pretrained("o200k_base")


class _UpperBound:
    """Never less than o200k's count: one token for a common word, and one for each other byte."""

    def count(self, texts: Sequence[str]) -> list[int]:
        common = _common_words()
        return [
            len(text.encode(errors="surrogatepass"))
            - sum(len(word) for word in _WHOLE_WORD.findall(text) if word in common)
            for text in texts
        ]


@cache
def _common_words() -> frozenset[str]:
    return frozenset(COMMON_WORDS.read_text("ascii").split())


def upper_bound(tokenizer: Tokenizer) -> Tokenizer | None:
    """A stand-in that never counts less, for as long as it can spare the process from loading o200k."""
    return _UpperBound() if type(tokenizer) is O200k and not _o200k.cache_info().currsize else None


def surely_fit(tokenizer: Tokenizer, texts: Sequence[str], limit: int) -> bool:
    """Whether the texts are known to fit without being counted."""
    bound = upper_bound(tokenizer)
    return (
        bound is not None and sum(map(len, texts)) <= limit * _MOST_CHARS_A_TOKEN and sum(bound.count(texts)) <= limit
    )


def count(tokenizer: Tokenizer, text: str) -> int:
    return tokenizer.count([text])[0]


def clip(tokenizer: Tokenizer, text: str, limit: int, marker: str = "…") -> str:
    """`text` within `limit` tokens: its start, `marker`, and its end, where a log usually has its result."""
    if surely_fit(tokenizer, [text], limit) or (tokens := count(tokenizer, text)) <= limit:
        return text
    keep = len(text) * limit // tokens
    while keep > 0:
        tail = keep // 4
        clipped = text[: keep - tail] + marker + text[len(text) - tail :]
        tokens = count(tokenizer, clipped)
        if tokens <= limit:
            return clipped
        keep = min(keep * limit // tokens, keep * 19 // 20)
    return marker.strip()
