"""Text to search terms. One analyser feeds both databases, so they match the same things."""

import math
import re
import threading
import unicodedata
from collections.abc import Iterator
from itertools import chain

import Stemmer  # type: ignore[import-not-found]

from hitherto import lazy
from hitherto.lru import remembered
from hitherto.text.scripts import UNSPACED

# Indic vowel signs are part of a word, though `\w` leaves them out.
_LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_TOKEN = rf"([{UNSPACED}]+)|{_LETTER}+(?:(?:[-./:@']|_+){_LETTER}+)*"
# The same for ASCII, which spares most processes the 20 ms that the other takes to compile.
_ASCII_TOKEN = r"(\x80)|[a-z0-9]+(?:(?:[-./:@']|_+)[a-z0-9]+)*"
_JOINER = lazy.regex(r"[-./:@_']+")
_CLITIC = lazy.regex(r"'(?:s|m|d|re|ve|ll)$|n't$")
_CAMEL = lazy.regex(r"\b[A-Za-z][a-z0-9]+(?:[A-Z][a-z0-9]+)+\b")
_HUMP_START = lazy.regex(r"[A-Z](?<=[a-z0-9].)")
_HUMP = lazy.regex(r"[A-Za-z][a-z0-9]+")
_ACCENTS = lazy.regex("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad\u200b-\u200d]")
_LOOKALIKES = str.maketrans({"’": "'", "‐": "-", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_FIELD = lazy.regex(r'"([^"\\\n]{1,40})"\s*:\s*(?:(-?\d{1,15}(?:\.\d{1,15})?)|"([^"\\\n]{1,40})"|(true|false|null))')
LONGEST_TERM = 128

STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after again all also am an and any are as at be because been before being both but by ca
        can could did do does doing during each for from had has have having he her here hers herself him
        himself his how i if in into is it its itself just many me more most much my myself no nor not of on
        or other our ours she should so some such than that the their theirs them then there these they this
        those through to too very was we were what when where which while who whom whose why will with wo
        would you your yours yourself""",
    )
)

_local = threading.local()  # A stemmer keeps state, so threads cannot share one.


def fold(text: str) -> str:
    """Without letter case, accents or compatibility forms: `Zürich` and `ZURICH` become the same."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_LOOKALIKES)


@remembered(1024, longest=1000)
def analyse(text: str) -> tuple[str, ...]:
    """The text's search terms, with repeats: stems, identifiers whole and in parts, and JSON fields."""
    found = list(chain.from_iterable(map(_chunk_terms, fold(text).split())))
    for name in _CAMEL.findall(text) if _HUMP_START.search(text) else ():
        found += [term for hump in _HUMP.findall(name) for term in _word_terms(hump.lower())]
    if '":' in text or '" :' in text:
        found += _field_terms(text)
    return tuple(found)


def words(folded: str) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    """Where each word of a folded text starts and ends, and its terms. A stop word has none."""
    for match in re.finditer(_ASCII_TOKEN if folded.isascii() else _TOKEN, folded):
        start, end = match.span()
        if match[1]:
            # With no spaces to go by, any character or pair of characters may be a word.
            for at in range(start, end):
                yield at, at + 1, (folded[at], folded[at : at + 2]) if at + 1 < end else (folded[at],)
        elif end - start <= LONGEST_TERM:
            yield start, end, _word_terms(match[0])
        else:
            for part in re.finditer(rf"{_LETTER}+", match[0]):
                if len(part[0]) <= LONGEST_TERM:
                    yield start + part.start(), start + part.end(), _word_terms(part[0])


def is_identifier(term: str) -> bool:
    """Whether a term names one thing exactly, as `err_4012`, `e07`, `i-0af3` and `deploy.yaml` do."""
    if "=" in term or not any(c.isalpha() for c in term):
        return len(term) >= 5 and "=" not in term
    if len(term) == 3:
        return term[1:].isdigit()
    return len(term) >= 4 and any(c.isdigit() or c in "_./@" for c in term) and not _QUANTITY.fullmatch(term)


_QUANTITY = lazy.regex(r"\d+(?:st|nd|rd|th|s|am|pm|-[a-z-]+)|(?:\w\.)+\w")


@remembered(32768, longest=32)
def _chunk_terms(chunk: str) -> tuple[str, ...]:
    return tuple(term for _, _, terms in words(chunk) for term in terms)


@remembered(8192, longest=32)
def _word_terms(word: str) -> tuple[str, ...]:
    word = _CLITIC.sub("", word)
    parts = [part for part in _JOINER.split(word) if part]
    stems = tuple(_stem(part) for part in parts if part not in STOP_WORDS)
    if len(parts) < 2:
        return stems
    # A file is also found by its name, wherever it lives.
    name = word.rpartition("/")[2]
    return (word, name, *stems) if name != word and _JOINER.search(name) else (word, *stems)


def _stem(word: str) -> str:
    if not word.isalpha():
        return word
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 0)
    return str(_local.stemmer.stemWord(word))


def _field_terms(text: str) -> Iterator[str]:
    """A key with its value, or with a number's rough size, so that a queue of 412 is like one of 430."""
    for key, number, string, literal in _FIELD.findall(text):
        if not number:
            yield fold(f"{key}={string or literal}")
        elif value := float(number):
            size = math.log2(abs(value))
            # Two overlapping scales: close values share at least one step, wherever the edges fall.
            name = f"{fold(key)}={'-' if value < 0 else ''}"
            yield f"{name}~{math.floor(size)}"
            yield f"{name}~~{math.floor(size + 0.5)}"
        else:
            yield f"{fold(key)}=0"
