"""Telling turns that say nothing ("Hi", "Thanks!", "ok") from those that do."""

import re

from hitherto import lazy
from hitherto.lru import remembered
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
    """hi hello hey hiya howdy yo bye goodbye cya thanks thx ty cheers welcome please
    sorry np lol lmao haha hahaha hehe hm hmm oh ah wow cool nice awesome gotcha
    noted understood continue hola gracias adios bonjour salut
    merci hallo danke ciao grazie ola obrigado привет спасибо 你好 谢谢 嗯 再见 こんにちは ありがとう"""
)
_FILLER = _ANSWERS | _COURTESIES
_LINKS = _words("and so then just again anyway too very really now today there all later it that")
"""Filler only beside other filler."""

# Whole phrases, not their words: "I will be out all day" is made of the same words as a goodbye.
_HELP = r"(?:help|helping|assist|assistance|support|patience|understanding|time|questions?|concerns|anything)"
_SOME_HELP = rf"(?:(?:all|the|your|any|some|other|more|further|additional) )*{_HELP}(?: else| further)?"
_MORE_HELP = rf"{_SOME_HELP}(?: (?:and|or|or need|or if you need) {_SOME_HELP})*"
_ASIDE = r"(?: (?:you|me|us|with(?: this| that| it)?|in the future|further|else|out))*"
_PHRASES = [
    rf"(?:thanks|thank you)(?: (?:so|very) much| a lot| again| anyway)*(?: for {_MORE_HELP}{_ASIDE})?",
    rf"(?:i )?(?:really )?appreciate (?:it|that|{_MORE_HELP}){_ASIDE}",
    r"you (?:re|are) (?:very |most )?welcome|no (?:problem|worries)|(?:it s |it was )?(?:my|a) pleasure|of course",
    r"good (?:morning|evening|night|day)|how are you(?: doing)?|how s it going|what s up",
    r"have an? (?:good|great|nice|wonderful|safe) (?:day|evening|night|one|rest of your day)",
    r"enjoy(?: your day)?|take care|(?:see|talk)(?: to)?(?: you)? (?:later|soon)|see (?:you|ya)|you too",
    r"got it|sounds (?:good|great|fine|perfect)|go ahead|i see|will do|^(?:morning|evening|night|later)$",
    r"that(?: s| is| was| ll be| will be| all sounds) (?:all|it|fine|great|good|perfect|right|(?:very )?helpful)",
    r"(?:all i need(?:ed)? )?for (?:now|today)|i (?:m|am) sorry",
    rf"(?:how|what) can i (?:be of )?(?:{_HELP}|do for){_ASIDE}",
    rf"(?:is there|if there s|if there is) anything(?: else)?(?: i can (?:{_HELP}|do for)| you need)?{_ASIDE}",
    rf"if you (?:have|need) {_MORE_HELP}{_ASIDE}",
    r"(?:feel free to|(?:don t|do not) hesitate to) (?:ask|reach out|let (?:me|us) know)|let (?:me|us) know",
    rf"(?:i (?:m|am) )?(?:glad|happy) (?:to|i could) (?:be of )?{_HELP}{_ASIDE}",
    rf"i (?:ll|will)(?: definitely)? (?:reach out|let you know)(?: if i need {_SOME_HELP})?",
    r"i need (?:some |your )?(?:help|assistance)|(?:can|could) you (?:help|assist)(?: me)?",
]
_PHRASE = lazy.regex(rf"\b(?:{'|'.join(_PHRASES)})\b")
_LONGEST = 240


@remembered(256, longest=_LONGEST)
def is_filler(text: str) -> bool:
    """Whether the text is only greetings, thanks, goodbyes and bare answers."""
    if len(text) > _LONGEST:
        return False
    words = re.findall(r"\w+", fold(text))
    rest = set(_PHRASE.sub("ok", " ".join(words)).split())
    return not words or (rest <= _FILLER | _LINKS and not rest <= _LINKS)


def could_answer(text: str) -> bool:
    """Whether filler would mean something after a question."""
    return bool(_words(fold(text)) & _ANSWERS) or "👍" in text or "👎" in text
