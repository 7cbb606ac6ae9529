"""Finds a series from a loosely written path, or from a sentence that mentions it."""

import difflib
import re
from collections.abc import Sequence
from functools import cache, lru_cache

from hitherto.text.lines import split_camel_case
from hitherto.text.terms import analyse, fold

_KEY = re.compile(r"""\[\s*["']?(.*?)["']?\s*\]|([^.\[\]()]+)""")
_WORD = re.compile(r"[^\W_]+")
_WRAPPERS = ("len", "observation")
_MOST = 4


def _keys(path: str) -> list[str]:
    found = [quoted or bare for quoted, bare in _KEY.findall(path)]
    return [key for key in found if key not in _WRAPPERS] or found


def meant(path: str, known: Sequence[str]) -> str | None:
    """The known path that differs from this one only in its quotes, brackets or letter case."""
    if path in known:
        return path
    wanted = (fold(".".join(_keys(path.strip()))), path.strip().startswith("len("))
    found = [each for each in known if (fold(".".join(_keys(each))), each.startswith("len(")) == wanted]
    return found[0] if len(found) == 1 else None


def hint(path: str, known: Sequence[str]) -> str:
    """For an error about a path that has no readings."""
    close = spoken_of(path, known) or difflib.get_close_matches(path, known, n=3)
    if close:
        return f"did you mean {' or '.join(close)}?"
    return f"the paths include {', '.join(known[:_MOST])}" if known else "no number has been observed"


@lru_cache(maxsize=8192)
def _stems(key: str) -> frozenset[str]:
    # The stemmer leaves "queue" and "queued" apart.
    return frozenset(stem.removesuffix("e") for stem in analyse(" ".join(_WORD.findall(split_camel_case(key)))))


def spoken_of(text: str, known: Sequence[str]) -> list[str]:
    """The few paths that the text names best, or none if many fit it equally.

    A key with a digit in it is a name, and must be there whole: `h-1` is not `h-17`. A record's numbers are meant only
    if it is named. Other keys count by the share of their words that the text has.
    """
    folded, stems = fold(text), _stems.__wrapped__(text)

    @cache
    def share(key: str, is_name: bool) -> float:
        if is_name:
            name = fold(key)
            return float(name in folded and bool(re.search(rf"(?<![\w/-]){re.escape(name)}(?![\w/-])", folded)))
        words = {word for word in _stems(key) if not word.isdigit()}
        return len(words & stems) / len(words) if words else 0

    found: list[tuple[str, str, float, float]] = []
    for path in known:
        *outer, last = keys = _keys(path)
        names = [key for key in outer if f'["{key}"]' in path or any(map(str.isdigit, key))]
        if not all(share(name, True) for name in names):
            continue
        own = share(last, True) or (0 if f'["{last}"]' in path and any(map(str.isdigit, last)) else share(last, False))
        if names or own > 1 / 4:
            found.append((path, last, own, 2 * own + len(names) + sum(share(key, False) for key in outer) / len(keys)))
    best: dict[str, float] = {}
    for _, last, _, score in found:
        best[last] = max(best.get(last, 0), score)
    # Several numbers can each be named in full. Otherwise only the closest are meant.
    top = max(best.values(), default=0)
    paths = [path for path, last, own, score in found if score == (best[last] if own == 1 else top)]
    return paths if len(paths) <= 2 * _MOST else []
