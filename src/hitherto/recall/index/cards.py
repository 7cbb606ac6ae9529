"""A passage's card: the few dozen bytes that ranking needs of every passage, without its text."""

import hashlib
import struct
import zlib
from datetime import UTC
from functools import lru_cache

import numpy as np

from hitherto import lazy
from hitherto.log import Entry
from hitherto.text import dates
from hitherto.text.terms import analyse, fold
from hitherto.values import storable, unescaped

CARD = np.dtype(
    [
        ("id", "<i4"),
        ("entry", "<i8"),
        ("thread", "<i8"),
        ("at", "<f8"),
        ("speaker", "<u4"),
        ("shape", "<u4"),
        # The days that the text speaks of, counted from 1970. Equal if it names none.
        ("first_day", "<i4"),
        ("end_day", "<i4"),
        # For a tool's result, the passage that holds its call.
        ("call", "<i4"),
        ("role", "u1"),
        ("flags", "u1"),
    ]
)
_PACK = struct.Struct("<iqqdIIiiiBB").pack

ROLES = ("system", "user", "assistant", "tool")
DAY = 86_400

# Flags.
ASKS = 1
BARE_ANSWER = 2
OBSERVATION = 4
MESSAGE = 8

_QUESTION_MARK = lazy.regex(r"[?？؟](?![\w=&])")
_DIGIT = lazy.regex(r"\d")
_VARIABLE = lazy.regex(r"\b[a-f]*\d[\da-f]*|\d+")


def card(entry: Entry, text: str, *, bare_answer: bool) -> bytes:
    """Without its id and its call, which `placed` adds."""
    folded = fold(text)
    days = (0, 0)
    if spoken_of := dates.mentions(folded, entry.local_at, most=1):
        # Days of the calendar, so that "the 11th" is the same day wherever it was said.
        start, end = (moment.replace(tzinfo=UTC) for moment in spoken_of[0].period)
        days = int(start.timestamp() // DAY), -int(-end.timestamp() // DAY)
    flags = (
        ASKS * asks(text)
        | BARE_ANSWER * bare_answer
        | OBSERVATION * (entry.kind == "observation")
        | MESSAGE * (entry.kind == "message")
    )
    # Texts that differ only in their numbers and ids have one shape. Each "Yes" answers its own question.
    template = _VARIABLE.sub("", folded) if _DIGIT.search(folded) else folded
    shape = zlib.crc32(f"{entry.id if bare_answer else entry.speaker} {template}".encode())
    speaker, role = speaker_code(entry.speaker), ROLES.index(entry.role)
    return _PACK(0, entry.id, entry.thread_id or 0, entry.at.timestamp(), speaker, shape, *days, 0, role, flags)


def placed(card: bytes, passage_id: int, call: int) -> bytes:
    return passage_id.to_bytes(4, "little") + card[4:-6] + call.to_bytes(4, "little") + card[-2:]


def asks(text: str) -> bool:
    """Whether the text ends on or near a question, which the next turn is likely to answer."""
    return bool(_QUESTION_MARK.search(text[-200:]))


def speaker_code(speaker: str | None) -> int:
    return zlib.crc32(fold(speaker).encode()) or 1 if speaker else 0


def indexed_text(speaker: str | None, text: str) -> str:
    """The text to index. The speaker's name goes first, since people say "I" but queries use their name."""
    if "\\" in text and ('":' in text or "\\u" in text):
        text = storable(unescaped(text))
    return f"{speaker}: {text}" if speaker else text


def term_codes(speaker: str | None, text: str) -> set[int]:
    return set(map(term_code, analyse(indexed_text(speaker, text))))


@lru_cache(maxsize=32768)
def term_code(term: str) -> int:
    """Terms are stored as hashes: they are short, and no index page ever holds a word of erased text."""
    return int.from_bytes(hashlib.blake2b(term.encode(), digest_size=5).digest())
