"""The attributes that people commonly have: how many values each takes, and the words that state one."""

import re
from typing import NamedTuple

from hitherto.facts.learning.cues import LIKING, NOT_LIKING
from hitherto.facts.timeline import key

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

_I_AM = r"(?:i'?m|i am|i've been)(?: now| currently| also)?"
_YEARS = r"(?=\d\d?\b(?![:.,]\d| ?%| (?!years?\b|and\b|now\b|last\b|this\b|today\b)\w))"
"""A number that counts nothing else."""
_A_TRADE = r"an? (?!(?:\w+ )?(?:fan|bit|little|lot)\b)"

_CUES = {
    "name": rf"(?:^|\bmy (?:(?:first|full|real) )?)name(?:'?s| is) {{value}}"
    rf"|\b(?:call me|go by|{_I_AM} called) {{value}}"
    rf"|\b(?:{_I_AM}|this is) {_CAPITAL}{{value}}|^{_CAPITAL}{{value}} here\b",
    "pronouns": r"\bpronouns?\b|\b(?:he|she|they)/\w",
    "age": rf"\b(?:{_I_AM}|turned|aged?(?: is)?) {_YEARS}{{value}}"
    rf"|\b(?:{_I_AM}|as) an? (?=\d\d[ -]year[ -]old){{value}}",
    "birthday": rf"^{_DATED}.*\b(?:(?:birthday|bday)(?:'s| is)|date of birth|born|is my birthday)\b",
    "anniversary": rf"^{_DATED}.*\b(?:anniversary|married (?:on|in))\b",
    "birthplace": rf"\b(?:born|grew up|raised in|(?:am|'m|is|come|comes|originally) from"
    rf"|home ?(?:town|country)|birthplace){_SOON}",
    "home": r"\b(?:(?:liv(?:e|es|ing)|based|located|settled|resid\w+)(?: \w+)? (?:in|at|on|near|outside)"
    rf"|(?:home|address) is|(?:my|our) (?:house|flat|apartment|place) (?:is )?in){_SOON}"
    rf"|\b(?:moved|relocated)(?: \w+){{0,4}} to {{value}}"
    r"|{value} is (?:home|where (?:i|we) live)\b|\bcall {value} home\b",
    "time zone": r"\b(?:time ?zone|utc|gmt|[ecmp][sde]s?t|cet|ist|bst|jst)\b|{value}(?: time\b|(?<= time))",
    "employer": r"\b(?:(?:work|job|employ|hir|start|intern)\w*(?: \w+){0,4} (?:at|for|by)|joined"
    rf"|(?:employer|company) is|i'?m now at|{_I_AM} {_A_TRADE}[\w -]{{1,40}} (?:at|for|with))"
    rf"(?: now)? (?:the |an? )?{_CAPITAL}{{value}}"
    r"|\bwork (?:at|for) (?!home|night|free|myself|the\b|an?\b|\d){value}",
    "job": rf"\b(?:(?:work|job|career)\w*(?: \w+){{0,3}} as|(?:job|role|title|profession) is|promoted to){_SOON}"
    rf"|(?:\b(?:{_I_AM}|is(?: now)?)|^as|^been) {_A_TRADE}(?:[\w-]+ ){{0,2}}{{value}}"
    rf"|\b{_I_AM} (?=retired|self-employed|unemployed){{value}}|\bi (?=teach ){{value}}|{{value}}.* for a living\b",
    "answer language": r"\b(?:answer|repl|respon|write|speak|talk)\w*\b.*\b(?:in|to me)\b|\blanguage\b",
    "prefers": r"\bprefer|\bi favou?r\b|\bi(?:'d| would) rather\b|\bi like (?:it when|my \w+|your? )"
    r"|^(?!(?:i|we|it|that)\b).*\b(?:always|never|from now on|in future|going forward|by default)\b",
    "uses": rf"\b(?:us(?:e|es|ing)|(?:switched|migrated|moved)(?: \w+){{0,3}} to|rel(?:y|ies) on|runs? on"
    r"|(?:cod|program|develop|writ|buil[dt]|deploy|host|test|edit)\w*(?: \w+){0,2} (?:in|with|on)"
    rf"|(?:editor|provider|database|browser|shell|laptop|phone|stack|ide|os) is){_SOON}"
    rf"|\b(?:an?|longtime|heavy) {{value}} user\b|\b{_I_AM} on {_CAPITAL}(?=\w+ \d+\.\d){{value}}",
    "allergy": r"\b(?:allerg|intoleran|co?eliac)",
    "diet": r"\b(?:diet|(?:\w+n't|not|never|only) (?:eat|drink)"
    r"|vegan|vegetarian|pesc\w+|halal|kosher|keto|paleo|plant-based|gluten|dairy)\b"
    r"|\b(?:avoid|cut out)(?: \w+)? (?:eating|meat|pork|beef|fish|sugar|carbs|alcohol|caffeine)\b",
    "pet": r"\b(?:pets?|dogs?|pupp(?:y|ies)|cats?|kittens?|rabbits?|parrots?|hamsters?|horses?)\b"
    r"|\b(?:have|got|adopted|own|my|our)(?: \w+){0,2} (?:guinea pig|tortoise|goldfish|ferret|budgie|gecko|tabby"
    r"|beagle|labrador|retriever|terrier|spaniel|poodle|collie|bulldog|husky|corgi|dachshund)s?\b"
    r"|\b(?:have|got|adopted|own) an? [\w -]{1,40} (?:named|called)\b",
    "car": rf"\b(?:drives? (?:an?|my|the)|(?:car|truck|van)(?:'s| is) an?){_SOON}",
    "likes": rf"\b(?:(?<!s )likes?|lov(?:e|es|ing)|always loved|adores?|favou?rite|{LIKING.pattern}"
    rf"|obsessed with|soft spot for|an avid|hobby is|hobbies are|(?:'m|am|is)(?: \w+)? into){_SOON}"
    rf"|{{value}} (?:is|are) my (?:favou?rite|passion|hobby)|{{value}} fan\b",
    "dislikes": rf"\b(?:dislikes?|hates?|detests?|loathes?|despises?|{NOT_LIKING.pattern}){_SOON}",
}

COMMON = (
    Attribute("name", ONE, PINNED, ("first name", "full name")),
    Attribute("pronouns", ONE, PINNED),
    Attribute("age", ONE, ON_DEMAND),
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
    Attribute("pet", MANY, ON_DEMAND, ("pets",)),
    Attribute("car", MANY, ON_DEMAND, ("vehicle",)),
    Attribute("likes", MANY, ON_DEMAND, ("hobby", "hobbies", "interest", "interests", "loves")),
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
