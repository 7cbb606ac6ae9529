"""The attributes that people commonly have: how many values each takes, and which are pinned."""

from typing import NamedTuple

from hitherto.facts.timeline import key

ONE, MANY = False, True
ON_DEMAND, PINNED = False, True


class Attribute(NamedTuple):
    name: str
    many: bool
    pinned: bool
    """Whether a learned fact with this attribute is pinned when its subject is the user."""
    also: tuple[str, ...] = ()


COMMON = (
    Attribute("name", ONE, PINNED, ("first name", "full name")),
    Attribute("pronouns", ONE, PINNED),
    Attribute("age", ONE, ON_DEMAND),
    Attribute("birthday", ONE, PINNED, ("date of birth", "birth date", "dob")),
    Attribute("anniversary", ONE, PINNED, ("wedding anniversary",)),
    Attribute("birthplace", ONE, ON_DEMAND, ("hometown", "home country")),
    Attribute("home", ONE, PINNED, ("city", "lives in", "residence", "home city")),
    Attribute("time zone", ONE, PINNED, ("timezone",)),
    Attribute("employer", ONE, PINNED, ("company", "works at", "workplace", "works for")),
    Attribute("job", ONE, PINNED, ("occupation", "profession", "job title")),
    Attribute("answer language", ONE, PINNED, ("preferred language", "response language")),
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
"""Attributes that count as the same when facts with the same value are compared."""

_BY_NAME = {name: each for each in COMMON for name in (each.name, *each.also)}


def common(name: str) -> Attribute | None:
    return _BY_NAME.get(key(name))


def canonical(name: str) -> str:
    return known.name if (known := common(name)) else key(name)
