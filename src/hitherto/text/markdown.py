"""Stored text inside Markdown. What could pass for markup is escaped or fenced, so it is shown and never run."""

import re

from hitherto import lazy

_MARKUP = lazy.regex(r"[\\`*_<\[|~&#]|^[ \t]|^[-+=>]|^\d+[.)]", re.M)
_PUNCTUATION = lazy.regex(r"[\\`*_<>\[\]|~&#]")
_CONTROL = lazy.regex("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def inline(text: str) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", _CONTROL.sub("\ufffd", " ".join(text.split())))


def block(text: str) -> str:
    text = _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))
    if not _MARKUP.search(text):
        return f"{text}\n\n"
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}\n\n"
