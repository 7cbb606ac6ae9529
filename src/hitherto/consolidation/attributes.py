"""The attributes that people commonly have: how many values each takes, and the words that state one."""

import re
from typing import NamedTuple

from hitherto.knowledge.timeline import key

ONE, MANY = False, True
ON_DEMAND, PINNED = False, True


class Attribute(NamedTuple):
    name: str
    many: bool
    pinned: bool
    """Whether the user's own is worth a place in every prompt."""
    also: tuple[str, ...] = ()


_SOON = r"(?:\W+\w+){0,4}?\W+{value}"
"""The value, within a few words."""
_CAPITAL = r"(?-i:(?=[^a-z]))"
_DATED = r"(?=.*(?:\d|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)))"

_CUES = {
    "name": rf"\b(?:name(?:'s| is)|call me|go by) {{value}}|\b(?:i'?m|i am|this is) {_CAPITAL}{{value}}",
    "pronouns": r"\bpronouns?\b|\b(?:he|she|they)/\w",
    "birthday": rf"^{_DATED}.*\b(?:birthday is|date of birth|born|is my birthday)\b",
    "anniversary": rf"^{_DATED}.*\b(?:anniversary|married (?:on|in))\b",
    "birthplace": rf"\b(?:born|grew up|(?:am|'m|is|come|comes) from|home ?(?:town|country)){_SOON}",
    "home": rf"\b(?:(?:liv(?:e|es|ing)|based|settled)(?: \w+)? (?:in|at|on|near)|(?:home|address) is){_SOON}"
    rf"|\b(?:moved|relocated)(?: \w+){{0,4}} to {{value}}",
    "time zone": r"\b(?:time ?zone|utc|gmt|[ecmp][sde]s?t)\b|{value} time\b",
    "employer": r"\b(?:(?:work|job|employ|hir|start)\w*(?: \w+){0,4} (?:at|for|by)|joined|(?:employer|company) is"
    rf"|i'?m now at)(?: now)? (?:the |an? )?{_CAPITAL}{{value}}",
    "job": rf"\b(?:work\w*(?: \w+){{0,3}} as|(?:job|role|title) is|promoted to){_SOON}"
    r"|\b(?:i'?m|i am|is)(?: now)? an? (?!(?:\w+ )?(?:fan|bit|little|lot)\b){value}",
    "answer language": r"\b(?:answer|repl|respon|write|speak|talk)\w*\b.*\b(?:in|to me)\b|\blanguage\b",
    "prefers": r"\bprefer|^(?!(?:i|we|it|that)\b).*\b(?:always|never|from now on|in future|by default)\b",
    "uses": rf"\b(?:us(?:e|es|ing)|(?:switched|migrated|moved)(?: \w+){{0,3}} to|rel(?:y|ies) on|runs? on){_SOON}"
    rf"|\b(?:editor|provider|database|browser|shell|laptop|phone) is{_SOON}",
    "allergy": r"\b(?:allerg|intoleran)",
    "diet": r"\b(?:diet|(?:\w+n't|not|never|only) eat|vegan|vegetarian|pesc\w+|halal|kosher|keto|gluten)\b",
    "likes": rf"\b(?:(?<!s )likes?|lov(?:e|es|ing)|enjoys?|fan of|favou?rite|passionate about){_SOON}",
    "dislikes": rf"\b(?:dislikes?|hates?|can'?t stand){_SOON}",
}

COMMON = (
    Attribute("name", ONE, PINNED, ("first name", "full name")),
    Attribute("pronouns", ONE, PINNED),
    Attribute("birthday", ONE, PINNED, ("date of birth", "birth date", "dob")),
    Attribute("anniversary", ONE, PINNED, ("wedding anniversary",)),
    Attribute("birthplace", ONE, ON_DEMAND, ("hometown", "home country")),
    Attribute("home", ONE, PINNED, ("city", "location", "lives in", "residence", "home city")),
    Attribute("time zone", ONE, PINNED, ("timezone",)),
    Attribute("employer", ONE, PINNED, ("company", "works at", "workplace", "works for")),
    Attribute("job", ONE, PINNED, ("occupation", "profession", "job title")),
    Attribute("answer language", ONE, PINNED, ("language", "preferred language", "response language")),
    Attribute("prefers", MANY, PINNED, ("preference", "preferences", "answer style")),
    Attribute("uses", MANY, PINNED, ("tool", "tools", "software")),
    Attribute("allergy", MANY, PINNED, ("allergies", "allergic to")),
    Attribute("diet", MANY, PINNED),
    Attribute("likes", MANY, ON_DEMAND, ("hobby", "hobbies", "interest", "loves")),
    Attribute("dislikes", MANY, ON_DEMAND),
)
FAVOURS = ("uses", "likes", "prefers")
"""Three ways of saying much the same about one value."""

_BY_NAME = {name: each for each in COMMON for name in (each.name, *each.also)}


def common(name: str) -> Attribute | None:
    return _BY_NAME.get(key(name))


def is_stated(attribute: Attribute, sentence: str, value: str) -> bool:
    """Whether an English sentence gives the value as that attribute."""
    cue = _CUES[attribute.name].replace("{value}", re.escape(value))
    return re.search(cue, sentence.replace("’", "'"), re.IGNORECASE) is not None
