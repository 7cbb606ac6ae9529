"""Splitting a text into sentences."""

import re

from hitherto import lazy

# A full stop ends nothing before a lower-case letter ("e.g. this") or after the number of a list's item.
_END = lazy.regex(r"(?<=\.)(?<!^\d\.)(?<!: \d\.)\s+(?=[^a-z\s])|(?<=[!?])\s+|(?<=[。！？])|\n", re.MULTILINE)


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _END.split(text) if sentence.strip()]
