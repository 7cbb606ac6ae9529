"""How much of a text an embedder could read, judged by the tokens that it cut the text into.

An English model turns Thai into one unknown token and Russian into single letters. Its vectors for such texts say
which language they are in, and little else.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from hitherto import lazy
from hitherto.lru import remembered
from hitherto.recall.index.vectors import bare_token
from hitherto.text.terms import fold

UNREAD, READ = 0.5, 0.85
"""Shares of a text that the embedder knew. Its vector is ignored up to `UNREAD`, and fully trusted from `READ`."""
NEAREST = 6
"""How many of the stored texts that are nearest to a query show what language it is in."""

_PIECE = 4
"""A token with fewer letters than this does not count as known, unless it is a whole word or Han."""
_HAN = lazy.regex("[\u3400-\u9fff\U00020000-\U0002fa1f]")
_ENGLISH = lazy.regex(r"""^\s*[{\[]|\b(?:the|and|with|that|this|my|you|your|what|how|why|when|where|which|who)\b""")
_CODE = lazy.regex(r"(?<![a-z0-9])[a-z0-9]*(?:\d|[a-z][_/.][a-z])[a-z0-9_/.-]*")


def token_starts(folded: str, tokens: Sequence[str]) -> dict[int, int]:
    """Each token's place, by the character where it starts. Tokens that the model does not know have none."""
    starts, at = {}, 0
    for place, token in enumerate(tokens):
        letters = bare_token(token)
        found = folded.find(letters, at) if letters else -1
        # One that is not just ahead belongs to a prefix, or is spelt in bytes.
        if found >= 0 and not re.search("[a-z0-9]", folded[at:found]):
            starts[found] = place
            at = found + len(letters)
    return starts


def letters_known(text: str, tokens: Sequence[str]) -> tuple[int, int]:
    """How many of the text's letters the model took in whole words or long pieces, and how many there are.

    Ids and file names are left out, since they are in no language. A model that shows no tokens is taken to know all.
    """
    folded = fold(text)
    prose = _CODE.sub(lambda code: " " * len(code[0]), folded)
    letters = sum(map(str.isalpha, prose))
    if not tokens or is_plain(text):
        return letters, letters
    known = 0
    for start, place in token_starts(folded, tokens).items():
        end = start + len(bare_token(tokens[place]))
        piece = prose[start:end]
        is_word = not (prose[start - 1 : start].isalpha() or prose[end : end + 1].isalpha())
        if is_word or _HAN.search(piece) or len(unicodedata.normalize("NFD", piece)) >= _PIECE:
            known += sum(map(str.isalpha, piece))
    return known, letters


@remembered(64, longest=1000)
def is_plain(text: str) -> bool:
    """Whether the text is English or JSON, which every model is taken to know, however much jargon they hold."""
    letters = [character for character in text if character.isalpha()]
    return sum(map(str.isascii, letters)) >= 0.95 * len(letters) and _ENGLISH.search(text.lower()) is not None


def known_share(counts: Iterable[tuple[int, int]]) -> float:
    """Of some texts together, from `letters_known`."""
    known, letters = map(sum, zip((0, 0), *counts, strict=True))
    return known / letters if letters else 1.0


def trust(known: float) -> float:
    """From 0 to 1: how far to believe vectors, when that share of their text was known."""
    return min(max((known - UNREAD) / (READ - UNREAD), 0.0), 1.0)
