"""Scripts in which spaces do not mark where a word ends."""

import re

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002fa1f"
"""For a character class: Thai, Lao, Burmese, Khmer, kana, Han; and Hangul, which attaches particles to words."""

SPACED_LETTER = rf"[^\W{UNSPACED}]"

WORD = rf"{SPACED_LETTER}+|\w"
"""A pattern for one word. In an unspaced script, each character counts as one."""


def words(text: str) -> list[str]:
    return re.findall(WORD, text)


def whole_words(phrase: str) -> str:
    """A pattern for the phrase where it is not part of a longer word, so that room 101 is not found in room 1010."""
    before = rf"(?<!{SPACED_LETTER})" if re.match(SPACED_LETTER, phrase[:1]) else ""
    after = rf"(?!{SPACED_LETTER})" if re.match(SPACED_LETTER, phrase[-1:]) else ""
    return before + re.escape(phrase) + after
