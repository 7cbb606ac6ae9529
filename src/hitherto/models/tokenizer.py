"""Counting tokens, and cutting text to a count."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Protocol

from hitherto.lru import remembered

if TYPE_CHECKING:
    import splintr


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


def count(tokenizer: Tokenizer, text: str) -> int:
    return tokenizer.count([text])[0]


def clip(tokenizer: Tokenizer, text: str, limit: int, marker: str = "…") -> str:
    """`text` within `limit` tokens: its start, `marker`, and its end, where a log usually has its result."""
    tokens = count(tokenizer, text)
    if tokens <= limit:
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
