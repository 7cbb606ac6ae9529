"""Making one short line of a text, or of a name in code."""

import re

from hitherto.credentials import mask

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def one_line(text: str, limit: int) -> str:
    """At most `limit` characters. It is masked before it is cut, because part of a credential is not recognised."""
    line = " ".join(mask(text[: 20 * limit]).split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def without_colour(text: str) -> str:
    """Without a terminal's colour codes."""
    return _COLOUR.sub("", text)


def split_camel_case(name: str, gap: str = " ") -> str:
    return _HUMP.sub(gap, name)
