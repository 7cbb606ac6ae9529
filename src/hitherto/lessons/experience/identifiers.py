"""Takes what identifies one person or one case out of a text or a call, so that the rest can serve in another."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

_IDENTIFIER = re.compile(
    r"""(?x) [\w.+-]{1,64}@[\w-]+\.[\w.]+                 # an email address
    | \+?\d(?:[ -]?\d){8,}                                # a telephone or card number
    | \b(?=[\w-]{0,60}\d{3})[\w-]{5,}\b                   # mia_li_3668, ORD-10442
    | \b(?=[A-Z]{0,20}\d)(?=\d{0,20}[A-Z])[A-Z\d]{5,}\b   # ZX81QP
    """
)
_PERSONAL_KEY = re.compile(
    r"(?:\b|_)(?:ids?|(?:first|last|full|user|customer)_?name|e?mail|phone|address\d?|zip|dob|customer|user)$|[a-z]Ids?$"
)
_NAME = re.compile(r"(?<=[\w,:] )[A-Z][a-z]+\b(?: [A-Z][a-z]+\b)*")
_QUOTED = re.compile(r"""(?<!\w)(["'`]).{1,200}?\1(?!\w)""")
BLANK = "<id>"


def identifiers(text: str) -> list[str]:
    return _IDENTIFIER.findall(text)


def names(text: str) -> list[str]:
    """Capitalised words that do not begin a sentence."""
    return _NAME.findall(text)


def personal_values(value: Any, key: str = "") -> Iterator[str]:
    """The values of the arguments whose names say that they identify someone or something."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from personal_values(each, name)
    elif isinstance(value, list):
        for each in value:
            yield from personal_values(each, key)
    elif isinstance(value, str | int) and _PERSONAL_KEY.search(key):
        yield str(value)


def without_ids(text: str, known: Iterable[str] = ()) -> str:
    """`known` are more values to take out, wherever they stand as whole words."""
    for value in sorted({each for each in known if len(each) > 1 and each in text}, key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", BLANK, text)
    return _IDENTIFIER.sub(BLANK, text)


def anonymous(text: str, known: Iterable[str] = ()) -> str:
    """For a text that leaves its space: without names, quoted values and long numbers either."""
    text = _QUOTED.sub(BLANK, without_ids(text, known))
    return re.sub(r"\b\d{4,}\b", BLANK, _NAME.sub("<name>", text))
