"""The names of things in text: `gpu-17`, `INC-4012`, `10.0.0.7`, `src/billing.py`, `job 1234`."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from hitherto import lazy
from hitherto.text import scalars

MAX_CHARS = 200
NOUNS = (
    "host|hostname|node|nodelist|server|machine|instance|vm|device|worker|runner|pod|container|service|deployment"
    "|job|task|build|pipeline|ticket|issue|incident|pr|order|invoice|file|test|disk|volume|sensor|target|rack"
    "|asset|member"
)
"""Kinds of thing. A key or a word among these says that what follows is a name."""

# Latin letters only, since Chinese and Japanese put no space around a name.
_CHARACTER = r"[0-9A-Za-zÀ-ÖØ-öø-ɏ_]"
_TOKEN = lazy.regex(rf"(?:(?<![\w.])\.{{0,2}}/|(?<![\w.])\.)?{_CHARACTER}+(?:(?:::|/\.|[-./@\\]){_CHARACTER}+)*")
_FILE = lazy.regex(r"(?:[\w.-]*[/\\])*[\w.-]*\w\w\.[a-z][a-z0-9]{0,4}(?:::[\w:]+)?")
_ADDRESS = lazy.regex(r"\d{1,3}(?:\.\d{1,3}){3}")
_QUANTITY = lazy.regex(r"[\d.,/-]+(?:[a-z]{1,4}(?:/[a-z]+)?|(?:-[a-z]+)+)?", re.IGNORECASE)
_TERM = lazy.regex(
    r"[a-z]\d\d?[a-z]{1,2}|(?:utf|sha|md|base|ipv|u?int|float|http|python|x)-?\d+(?:[._]\d+)?", re.IGNORECASE
)
"""Words of the trade that hold digits: P2P, k8s, sha256."""
_OPAQUE = lazy.regex(r"(?:[a-z]{1,10}[-_:])?(?=[a-z_-]*\d)(?:[0-9a-f-]{12,}|[a-z0-9]{20,})", re.IGNORECASE)
_NOUN_BEFORE = lazy.regex(rf"(?:\b(?:{NOUNS}) #?|#|(\b(?:{NOUNS})[ _]?(?:id)?[ =:]{{1,2}}))$", re.IGNORECASE)
_SHORT_FORMS = lazy.regex(rf"([\w-]+)(?:\.[a-z][\w-]*){{2,}}(?::\d+)?|([\w.-]+):\d+|(?:{NOUNS}) (\d+)")
_TWO_SUFFIXES = lazy.regex(r"\.(?:test|spec|d|min|tar|config)\.\w+$")
_LONGEST_NAME = 4
"""In words."""


class Mention(NamedTuple):
    name: str
    start: int
    end: int


def key(name: str) -> str:
    """Equal for two spellings of one name."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removeprefix("./").replace("#", "")


def short(name: str) -> str:
    """What people say for short, as a key: a file without its folder, a test without its file, a host's label."""
    whole = key(name)
    if whole.replace(" ", "").isalpha():
        return whole
    if (last := re.split(r"::|[/\\]", whole)[-1]) != whole:
        return last
    found = _SHORT_FORMS.fullmatch(whole)
    return next(filter(None, found.groups())) if found and not _TWO_SUFFIXES.search(whole) else whole


def covers(whole: str, said: str) -> bool:
    """Whether one key can stand for the other: `billing.py` for `src/billing.py`, but never `h-1` for `h-17`."""
    return said in (whole, short(whole), whole.partition(":")[0]) or whole.endswith((f"/{said}", f"\\{said}"))


def agree(one: str, other: str) -> bool:
    return covers(one, other) or covers(other, one)


def family(name: str) -> str:
    """What names of one series share: `gpu-` for `gpu-17` and `gpu-a3f`."""
    if prefix := re.match(r"[^\W\d]{1,12}?[-_ ]|[^\W\d]{1,12}(?=\d+$)", name):
        return "" if re.fullmatch(r"[a-f]{8}-", prefix[0]) else prefix[0].casefold()
    return ""


def is_file(token: str) -> bool:
    return "." in token and bool(_FILE.fullmatch(token))


@lru_cache(maxsize=16_384)
def is_name(token: str) -> bool:
    """Whether the token is a name wherever it stands. A plain word may be one too, but only its place can say so."""
    if not 2 <= len(token) <= MAX_CHARS or not _TOKEN.fullmatch(token):
        return False
    if is_file(token) or _ADDRESS.fullmatch(token) or (is_opaque(token) and not token.isdigit()):
        return not scalars.is_time(token)
    has_both = re.search(r"\d", token) and re.search(r"[^\W\d_]", token)
    return (
        bool(has_both) and not _QUANTITY.fullmatch(token) and not _TERM.fullmatch(token) and not scalars.is_time(token)
    )


def is_opaque(token: str) -> bool:
    """A hash, a UUID or the like: it tells things apart, and says nothing about them."""
    return 12 <= len(token) <= MAX_CHARS and bool(_OPAQUE.fullmatch(token))


def mentions(text: str) -> list[Mention]:
    """The names in the text. A number is one after a word such as "job", or after `#`."""
    found = []
    for token in _TOKEN.finditer(text):
        word, start = token[0], token.start()
        if word.isalpha():
            continue
        if is_name(word):
            found.append(Mention(word, start, token.end()))
        elif word.isdigit() and len(word) < 30 and (noun := _NOUN_BEFORE.search(text, max(start - 16, 0), start)):
            start = start if noun[1] else noun.start()
            found.append(Mention(text[start : token.end()], start, token.end()))
    return found


def candidates(text: str, *, words: bool) -> list[str]:
    """The keys by which the text could name a known thing, in order. With `words`, also its words and phrases."""
    keys = [key(mention.name) for mention in mentions(text)]
    tokens = _TOKEN.findall(text)
    keys += [key(token) for token in tokens if not token.isalpha() and (not token.isdigit() or len(token) > 4)]
    if words:
        said = [key(word) for word in re.findall(r"\w+(?:[-./@]\w+)*", text)]
        spaced = [key(word.strip("\"'`()[],.:;!?")) for word in text.split()]
        keys += [word for word in said + spaced if word and (not word.isdigit() or len(word) > 3)]
        sizes = range(2, _LONGEST_NAME + 1)
        keys += [" ".join(said[at : at + size]) for size in sizes for at in range(len(said) - size + 1)]
    return [each for each in dict.fromkeys(keys) if len(each) <= MAX_CHARS]
