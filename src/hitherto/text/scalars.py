"""Numbers and times as programs print them."""

import math
from functools import lru_cache

from hitherto import lazy

_CLOCK = r"\d{1,3}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?(?:[AP]M|Z|UTC|GMT|[+-]\d\d:?\d\d))?"
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DAY = rf"(?:\d{{4}}[-/]\d\d[-/]\d\d|\d\d?[/ ](?:\d\d?|{_MONTH})[/ ]\d{{4}}|{_MONTH} {{1,2}}\d\d?(?:,? \d{{4}})?)"
MOMENT = rf"(?:(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?{_DAY}(?:[T :]{_CLOCK})?|(?:\d+-)?{_CLOCK})"
_AGE = r"(?:(?:\d+[ywdhms]){1,3}|(?:\d+|an?) (?:second|minute|min|hour|day|week|month|year)s?)(?: ago)?"
_TIME = lazy.regex(rf"{MOMENT}|{_AGE}")
_TIMES = lazy.regex(rf"(?<![\w.-])(?:{MOMENT}|{_AGE})(?![\w-])")
_FIGURES = lazy.regex(r"(?<![\w./#-])-?\d+(?:[.,]\d+)?(?:%|[A-Za-z]{1,3})?(?![\w/-]|\.\d)")
_SCALES = {"": 1, "%": 1, "ms": 1, "B": 1} | {
    prefix + suffix: (1024 if "i" in suffix else 1000) ** power
    for power, prefixes in enumerate(("kK", "M", "G", "T", "P"), 1)
    for prefix in prefixes
    for suffix in ("", "B", "i", "iB")
}
_NUMBER = lazy.regex(
    r"[$€£]?([-+]?(?:[1-9]\d{0,2}(?:,\d{3})+|0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]\d+)?) ?([%A-Za-z]{0,3})(?: \(\w+ ago\))?"
)
_LONGEST = 48


def number(value: object) -> float | None:
    """The value of a number, or of a text such as `85%`, `$1,200` or `512Mi`."""
    if isinstance(value, str):
        return _read_number(value) if len(value) <= _LONGEST else None
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if abs(value) < 1e300 else None


@lru_cache(maxsize=16_384)
def _read_number(text: str) -> float | None:
    if not (found := _NUMBER.fullmatch(text)) or found[2] not in _SCALES:
        return None
    value = float(found[1].replace(",", "")) * _SCALES[found[2]]
    return value if math.isfinite(value) else None


def is_time(text: str) -> bool:
    """A date, a time of day or an age."""
    return len(text) <= _LONGEST and bool(_TIME.fullmatch(text))


def without_times(text: str) -> str:
    return _TIMES.sub("#", text)


def without_figures(text: str) -> str:
    """With `#` for each time and each number that stands alone. Names and versions keep their digits."""
    return _FIGURES.sub("#", without_times(text))
