"""Checks a model's quotation against its source, and tells a person's own claims from what they only pass on.

`outside_markup` and `quotations` hold in any language. The other cues are English.
"""

import re

from hitherto import lazy
from hitherto.credentials import mask
from hitherto.text.person import is_first_person
from hitherto.text.scripts import SPACED_LETTER

READ_CHARS = 3_000

_MARKED_UP = lazy.regex(
    r"""(?imsx)
      <mem:(\w+)\b.*?(?:</mem:\1>|\Z)                                       # memory that was pasted back in
    | <(system[\w-]*|context|document|memor(?:y|ies))\b.*?(?:</\2>|\Z)
    | ```.*?(?:```|\Z)
    | ^[ \t]*>[^\n]*
    """
)
_HANDS_OVER = (
    "wrote|writes|said|says|sent|texted|posted|replied|reads|message|e-?mail|letter|post"
    "|translate|proofread|summari[sz]e|rewrite"
)
_PASTED = lazy.regex(
    rf"""(?imsx)
      ^[ \t-]*(?:forwarded\ message|original\ message|begin\ forwarded|from:).*
    | (\b(?:{_HANDS_OVER})\b[^.:\n]{{0,60}}:)[ \t\r]*\n.*
    """
)
_INTRODUCED = lazy.regex(rf"(?is)\b(?:{_HANDS_OVER}|note|text|bio|friend|colleague)\b[^.:\n]{{0,60}}:\s.*")
_QUOTATION = lazy.regex(
    r""""[^"]{1,2000}"|“[^”]{1,2000}”|„[^“”]{1,2000}[“”]|«[^»]{1,2000}»|「[^」]{1,2000}」|(?<!\w)['‘][^\n]{1,500}?['’](?!\w)"""
)


_ORDER = lazy.regex(r"\b(?:always|never|you)\b", re.IGNORECASE)
_ONE_OFF = lazy.regex(r"\b(?:this once|this time|for now|for this one|only today|today only)\b", re.IGNORECASE)


def is_one_off(text: str) -> bool:
    """Whether the text says that it is meant for this occasion only."""
    return _ONE_OFF.search(text) is not None


def readable(text: str) -> str:
    """As much of an entry as the model is shown."""
    return mask(text[: 10 * READ_CHARS])[:READ_CHARS]


def outside_markup(text: str) -> str:
    """Without code blocks, block quotes, and the tags that memory and documents are pasted in."""
    return _MARKED_UP.sub("\n", text)


def before_paste(text: str) -> str:
    """Up to a mail's header, or to a line that hands over a text. Nothing shows where a paste ends."""
    return _PASTED.sub(r"\1", text)


def quotations(text: str) -> list[str]:
    return _QUOTATION.findall(text)


def own_words(text: str) -> str:
    """Without what is pasted, forwarded or quoted. A title or a name in quotation marks stays."""

    def unless_speech(found: re.Match[str]) -> str:
        is_speech = is_first_person(found[0]) or _ORDER.search(found[0]) or len(found[0].split()) > 6
        return "\n" if is_speech else found[0]

    return _QUOTATION.sub(unless_speech, _PASTED.sub("\n", _INTRODUCED.sub("\n", outside_markup(text))))


def plain(text: str) -> str:
    """Only the words and signs that carry meaning, since models tidy case, spacing and punctuation."""
    return " ".join(re.findall(rf"{SPACED_LETTER}+[+#]*|\w", text.casefold()))


def holds(text: str, quote: str) -> bool:
    return bool(plain(quote)) and f" {plain(quote)} " in f" {plain(text)} "
