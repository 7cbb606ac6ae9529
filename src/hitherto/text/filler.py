"""Telling turns that say nothing ("Hi", "Thanks!", "ok") from those that do."""

import re

from hitherto.text.terms import fold


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text))


# Filler, unless they answer a question.
_ANSWERS = _words(
    """yes yeah yep yup yea ya no nope nah ok okay k kk sure right correct exactly
    absolutely definitely agreed fine alright good great perfect maybe si oui non ja
    nein sim nao vale да нет はい いいえ 是 是的 不 好 好的 对"""
)
_COURTESIES = _words(
    """hi hello hey hiya howdy yo bye goodbye cya thanks thank thx ty cheers welcome please
    sorry np lol lmao haha hahaha hehe hm hmm oh ah wow cool nice awesome got gotcha
    noted understood see care how up continue ahead hola gracias adios bonjour salut
    merci hallo danke ciao grazie ola obrigado привет спасибо 你好 谢谢 嗯 再见 こんにちは ありがとう"""
)
# Filler only beside a word from the lists above, as in "thanks a lot".
_PADDING = _words(
    """a again all are day doing evening for go going have help i it later lot morning much
    night problem re s so soon sounds take talk that the then there to too very what
    worries you your"""
)
_FILLER = _ANSWERS | _COURTESIES | _PADDING
# A greeting, a thank-you or a goodbye may run to a few sentences and still say nothing.
_OPENERS = _words("hi hello hey thanks thank welcome appreciate goodbye bye")
_POLITE = (
    _FILLER
    | _OPENERS
    | _words(
        """about and any anything as ask assist assistance be been can could do don else enjoy feel free further
    future glad happy has helpful helping hesitate if in is just know let ll m me more my need now of other out
    patience pleasure questions reach really rest safe t time today understanding us ve was will with wonderful"""
    )
)
_LONGEST = 240


def is_filler(text: str) -> bool:
    if len(text) > _LONGEST:
        return False
    words = _words(fold(text))
    if words & _OPENERS:
        return words <= _POLITE
    return not words or (words <= _FILLER and not words <= _PADDING)


def could_answer(text: str) -> bool:
    """Whether filler would mean something after a question."""
    return bool(_words(fold(text)) & _ANSWERS) or "👍" in text or "👎" in text
