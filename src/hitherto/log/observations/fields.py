"""What a record's fields are for: which one names it, which give its status, and which are numbers or times."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import Enum
from functools import lru_cache
from typing import Any

from hitherto import lazy
from hitherto.credentials import mask
from hitherto.text import names, scalars

Path = tuple[str | int, ...]
Fields = dict[Path, Any]

_STATE = (
    "status|state|st|phase|health|healthy|ok|ready|condition|result|conclusion|outcome|reason|cause|why|fault|error"
    "|err|problem|failure|message|msg|summary|title|description|desc|detail|note|event|alert|alertname|text"
)
_CODE = "code|status|state|level|severity|priority|version|revision|port|pid|uid|id|xid|errno|signal"
_OTHER = (
    "type|kind|class|category|mode|value|user|owner|role|label|tag|name|count|total|data|info|log|logger|caller|check"
    "|region|zone|dc|datacenter|site|namespace"
)
_IS_STATE = lazy.regex(rf"(?:{_STATE})s?")
_IS_CODE = lazy.regex(_CODE)
_IS_ATTRIBUTE = lazy.regex(rf"(?:{_STATE}|{_CODE}|{_OTHER})s?")
_IS_TIME = lazy.regex("time|timestamp|ts|at|date|since|age|uptime|updated|created|checked|now|elapsed")
_IS_NOUN = lazy.regex(rf"(?:{names.NOUNS})s?")
_IS_ID = lazy.regex(rf"(?:{names.NOUNS})?(?:id|uid|uuid|key|number|serial|sku|path)")
_WORD = lazy.regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_]+")
_DOERS = ("runner", "worker")
_SHORTEST_SECRET = 8
_SAMPLE = 40
_DEEPEST_ID = 3


class Role(Enum):
    WORDS = "words"
    NUMBER = "number"
    TIME = "time"


@lru_cache(maxsize=4096)
def last_word(key: str | int) -> str:
    """The word of a key that says what it holds: `status` in `podStatus` and in `last_status`."""
    words = _WORD.findall(str(key).partition("(")[0]) if len(str(key)) <= names.MAX_CHARS else []
    return words[-1].lower() if words else ""


def is_state(key: str | int) -> bool:
    return bool(_IS_STATE.fullmatch(last_word(key)))


def is_attribute(key: str | int) -> bool:
    """A key that says something about a thing, and so is not a thing's name."""
    return bool(_IS_ATTRIBUTE.fullmatch(last_word(key)) or _IS_TIME.fullmatch(last_word(key)) or is_noun(key))


def is_noun(key: str | int) -> bool:
    return bool(_IS_NOUN.fullmatch(last_word(key)))


def role(key: str | int, value: Any) -> Role:
    """Whether a field is text, a number or a time. Codes, such as status 500 or version 3, count as text."""
    number = scalars.number(value)
    if number is None:
        return Role.TIME if isinstance(value, str) and scalars.is_time(value) else Role.WORDS
    return _role_of_number(key, number > 1e9)


@lru_cache(maxsize=4096)
def _role_of_number(key: str | int, is_epoch: bool) -> Role:
    if is_epoch and _IS_TIME.fullmatch(last_word(key)):
        return Role.TIME
    return Role.WORDS if _IS_CODE.fullmatch(last_word(key)) or last_word(key).endswith("jobid") else Role.NUMBER


def masked(key: str | int, text: str) -> str:
    """Without credentials. The key goes in front, so that the value of a field called "password" is recognised."""
    return text if len(text) < _SHORTEST_SECRET else mask(f"{key}: {text}").removeprefix(f"{key}: ")


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The values that could name a record: those near its top, and in no list."""
    if isinstance(value, dict) and len(path) < _DEEPEST_ID:
        for key, item in value.items():
            yield from leaves(item, (*path, key))
    else:
        yield path, value


def at(record: Any, path: Path) -> Any:
    for key in path:
        record = record.get(key) if isinstance(record, dict) else None
    return record


def as_name(value: Any) -> str | None:
    """The value, if it could be a name: short, on one line, and neither a time nor a measurement."""
    if isinstance(value, int) and not isinstance(value, bool):
        return str(value)
    if not isinstance(value, str) or not 0 < len(value) <= names.MAX_CHARS or value.count(" ") > 3 or "\n" in value:
        return None
    is_placeholder = value[0] + value[-1] in ("()", "<>")  # As in `(Resources)` and `<none>`.
    return value if re.search(r"\w", value) and not is_placeholder else None


def identifying(records: Sequence[Mapping[Any, Any]], chosen: Collection[str] = ()) -> Path | None:
    """The field that names each record. `chosen` has the caller's, as keys or dotted paths."""
    sample = records[:: len(records) // _SAMPLE + 1]
    columns: dict[Path, list[str]] = {}
    for record in sample:
        for path, value in leaves(record):
            if path and (name := as_name(value)):
                columns.setdefault(path, []).append(name)
    for path in columns:
        if ".".join(map(str, path)) in chosen or path[-1] in chosen:
            return path
    scores = {path: _score(path, values) for path, values in columns.items() if len(values) > 0.8 * len(sample)}
    if ("id",) in scores:
        # A record with an id of its own is the work, and not whoever does it.
        scores = {path: score for path, score in scores.items() if last_word(path[-1]) not in _DOERS}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best] >= 1 else None


def _score(path: Path, values: Sequence[str]) -> float:
    """How well a field names its records. Key and value format weigh most, so one record scores as many would."""

    def share(passing: Iterator[object]) -> float:
        return sum(map(bool, passing)) / len(values)

    word = last_word(path[-1])
    if share(scalars.is_time(value) for value in values) > 0.5:
        return 0
    by_key = 4.75 if word in ("name", "hostname") else 3.5 if _IS_ID.fullmatch(word) else 3 if is_noun(word) else 0
    if share(scalars.number(value) is not None for value in values) > 0.5:
        # `"nodes": 3` is a count, and `"disk": "85%"` is a measurement.
        is_amount = word.endswith("s") or (is_noun(word) and share(map(str.isdigit, values)) < 0.5)
        by_look = 0.0 if _IS_ID.fullmatch(word) else -1.0 if by_key and not is_amount else -9.0
    else:
        by_look = 2 * share(_is_name(value.partition(":")[0]) or names.is_name(value) for value in values)
        by_look -= 1.5 * share(map(names.is_opaque, values)) + share(" " in value for value in values)
        by_look += 0.5 * share(names.mentions(value) for value in values)
    if word == "jobid":
        by_key = 7  # A queue's rows are its jobs, even while each has a name or a node of its own.
    if not by_key:
        by_key = -3 if is_attribute(word) else 1
    repeats = 1 - len(set(values)) / len(values)
    return by_key + by_look - 4 * repeats - 0.1 * (len(path) - 1)


def _is_name(text: str) -> bool:
    return [each.name for each in names.mentions(text)] == [text]


def own_name(record: Mapping[Any, Any], chosen: Collection[str] = ()) -> Path | None:
    """The field that names a record outside any list. Only keys such as `name`, `id` or `host` qualify."""
    has_status = any(map(is_state, record))

    def could_name(key: Any, value: Any) -> bool:
        word = last_word(key)
        if isinstance(value, dict | list) or names.is_name(str(key)) or re.search(r"\d", str(key)):
            return False
        if word == "name" or _IS_ID.fullmatch(word):
            return not (word == "id" and names.is_opaque(str(value)) and str(key).lower() != "id")
        # `{"job": 1234, "state": "failed"}` is about a job, but in `{"disk": 85, "cpu": 40}` the disk is a reading.
        return is_noun(key) and not word.endswith("s") and (has_status or scalars.number(value) is None)

    for_naming = {key: value for key, value in record.items() if key in chosen or could_name(key, value)}
    return identifying([for_naming], chosen) if for_naming and len(record) > 1 else None
