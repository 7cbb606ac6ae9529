"""The attributes that people commonly have: how many values each takes, and the words that state one."""

import re
from typing import NamedTuple

from hitherto.knowledge.timeline import key


class Attribute(NamedTuple):
    name: str
    many: bool
    pinned: bool
    """Whether the user's own is worth a place in every prompt."""
    cue: str
    """A sentence in English must match this to state it."""
    also: tuple[str, ...] = ()


_JOB = r"\b(?:work\w*|job|employ\w+|join\w*|hired|company|started at|i'?m (?:now )?(?:at|with))\b"
_ASKS = r"\b(?:always|never|from now on|prefer\w*|in future|going forward|every time|by default)\b"

COMMON = (
    Attribute(
        "name",
        False,
        True,
        r"\b(?:name(?:'s| is)|call me|go by|i'?m|i am|this is)\s+{value}",
        ("first name", "full name"),
    ),
    Attribute("pronouns", False, True, r"\bpronouns?\b|\w/\w"),
    Attribute("birthday", False, True, r"\b(?:birth\w*|born)\b", ("date of birth", "birth date", "dob")),
    Attribute("anniversary", False, True, r"\b(?:anniversary|married)\b", ("wedding anniversary",)),
    Attribute(
        "birthplace", False, False, r"\b(?:born|grew up|from|home ?(?:town|country))\b", ("hometown", "home country")
    ),
    Attribute(
        "home",
        False,
        True,
        r"\b(?:liv(?:e|es|ing)|(?:moved|relocated)(?: \w+){0,4} to|based|home is|resid\w+|settled|address)\b",
        ("city", "location", "lives in", "residence", "home city"),
    ),
    Attribute("time zone", False, True, r"\b(?:time ?zone|utc|gmt|time|[ecmp][sde]s?t)\b", ("timezone",)),
    Attribute("employer", False, True, _JOB, ("company", "works at", "workplace", "works for")),
    Attribute(
        "job",
        False,
        True,
        r"\b(?:work\w* as|job|role|title|promoted|profession|(?:i'?m|i am)(?: now)? (?:an?|the) {value})",
        ("occupation", "profession", "role", "job title"),
    ),
    Attribute(
        "answer language",
        False,
        True,
        r"\b(?:answer\w*|repl\w+|respon\w+|write|speak|talk)\b.*\b(?:in|to me)\b|\blanguage\b",
        ("language", "preferred language", "response language", "reply language"),
    ),
    Attribute("prefers", True, True, _ASKS, ("preference", "preferences", "answer style")),
    Attribute(
        "uses",
        True,
        True,
        r"\b(?:us(?:e|es|ing)|run(?:s|ning)?|switch\w*|moved|rely|on|with|through|provider|editor|my \w+ is)\b",
        ("tool", "tools", "software", "database"),
    ),
    Attribute("allergy", True, True, r"\b(?:allerg\w+|intoleran\w+)\b", ("allergies", "allergic to")),
    Attribute("diet", True, True, r"\b(?:diet|eat\w*|veg\w+|pesc\w+|halal|kosher|keto|gluten)\b"),
    Attribute(
        "likes",
        True,
        False,
        r"\b(?:lik(?:e|es)|lov\w+|enjoy\w*|fan|favou?rite|into|passion\w*|fav)\b",
        ("hobby", "hobbies", "interest", "loves"),
    ),
    Attribute("dislikes", True, False, r"\b(?:dislike\w*|hate\w*|can'?t stand|not like|n't like)\b"),
)
FAVOURS = ("uses", "likes", "prefers")
"""Three ways of saying much the same about one value."""

_BY_NAME = {name: each for each in COMMON for name in (each.name, *each.also)}


def common(name: str) -> Attribute | None:
    return _BY_NAME.get(key(name))


def is_stated(attribute: Attribute, sentence: str, value: str) -> bool:
    cue = attribute.cue.replace("{value}", re.escape(value))
    return re.search(cue, sentence.replace("’", "'"), re.IGNORECASE) is not None
