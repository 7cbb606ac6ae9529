"""Grammatical person: whether a text speaks of its writer or of its reader."""

import re
from typing import Literal

from hitherto import lazy

_SINGULAR = lazy.regex(r"\b(?:i|im|ive|my|mine|myself|ich|mein\w*|je|mon|yo|mi)\b|[我私僕]", re.IGNORECASE)
_OBJECT = lazy.regex(r"\bme\b", re.IGNORECASE)
_PLURAL = lazy.regex(r"\b(?:we|our|us)\b", re.IGNORECASE)
# "Can you tell me" is politeness. Any other "you" asks about the assistant.
_READER = lazy.regex(r"(?<!can )(?<!could )(?<!would )(?<!will )(?<!do )(?<!thank )\b(?:you|your|assistant)\b")


def is_first_person(text: str, *, plural: bool = True) -> bool:
    """Whether the writer speaks of themselves: as "I" or "me", or with `plural` also as "we"."""
    return bool(_SINGULAR.search(text) or _OBJECT.search(text) or (plural and _PLURAL.search(text)))


def asked_about(folded: str) -> Literal["user", "assistant"] | None:
    """Whose words a user's question is about, if it says only "I" or only "you". "Tell me" says neither."""
    user, assistant = _SINGULAR.search(folded), _READER.search(folded)
    if bool(user) == bool(assistant) or _PLURAL.search(folded):
        return None
    return "user" if user else "assistant"
