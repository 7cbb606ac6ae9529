"""Tells whether a person's words object to what the agent did. A miss is preferred to a false alarm.

The cues are English. An embedding cannot do this, since it barely tells "do" from "don't".
"""

import re
from typing import NamedTuple

from hitherto.text import quotes
from hitherto.text.sentences import sentences
from hitherto.text.terms import analyse, fold

READ_CHARS = 1_500
_FIRST_SENTENCES = 3

_PROTEST = re.compile(r"(?:(?:(?:no ){0,3}no+|nope|wrong|stop|wait|ugh|hold on)\s*(?:[,.!:;—–-]+\s*|$|(?=don't)))+")
_COURTESY = re.compile(r"\b(?:no,? thank(?:s| you)|never ?mind|no worries|no problem|my (?:mistake|bad|fault))\b")
_VERDICT = re.compile(
    r"""(?x) ^(?:wrong|incorrect)\b | ^(?:please\ )?(?:undo|revert)\ (?:that|this|it)\b
    | \b(?:that|this|it|you)(?:'s|'re|\ is|\ was|\ are)
        \ (?:\w+ly\ |just\ |all\ |still\ )?(?:the\ )?(?:wrong|incorrect)\b(?!\ to\ )
    | \b(?:that|this)(?:'s\ not|\ is\ not|\ isn't|\ was\ not|\ wasn't)
        \ (?:right|correct|how\ (?:we|you|it)|what\ (?:i|we)\ (?:asked|wanted|said|told|meant))\b
    | ^(?:not\ like\ that|(?:please\ )?(?:don't|do\ not)\ do\ that)\b | \bthat\ (?:just\ )?broke\ (?!my\b)\w
    | ^(?:that|this)(?:'s|\ is|\ was)\ (?:far\ |way\ |much\ )?too\ (?:long|short|verbose|wordy|vague|formal)\b
    | ^you(?=\ (?:keep\ \w+ing|\w+ed\ .{1,60}\ again)\b) | ^i(?=\ said\ (?:no|not|never|don't)\b)
    | ^i(?=\ (?:asked\ for|said)\ .{1,60},\ not\ \w)
    | (?<!if\ )\byou\ (?:just\ )?(?:broke(?!\ your)|forgot|ignored|messed\ up
        |should(?:n't|\ not)?\ have\ \w+(?:ed|en|un|ne|t)
        |were(?:n't|\ not)?\ supposed|\w+\ the\ wrong|got\ \w+\ wrong)\b
    | \bi(?:'ve)?\ (?:already\ |just\ )?(?:told\ you\ (?:to|not|never)|didn't\ ask\ you|never\ asked)\b
    """
)
_START = r"(?:^(?:no (?=don't))?|[,:;—–] ?|- )(?:and |but |so )?(?:please )?"
_BAN = re.compile(
    rf"{_START}(?:(?:you (?:should|must) )?never(?! (?:\w+ed|been|heard|seen|thought|knew|had|done)\b),? \w"
    r"|(?:don't|do not) ever\b|(?:stop|quit) \w+ing\b|(?:don't|do not) .{1,80} again\b"
    r"|we (?:never|don't|do not) (?:use|do)\b.{0,60}\b(?:here|in (?:this|our))\b"
    r"|(?:from now on|going forward|in future),? (?:please )?(?:always|never|don't|do not) \w"
    r"|(?:here|in (?:this|our) \w+),? we (?:never|don't|do not) \w)"
)
_DIRECTION = re.compile(
    rf"{_START}(?:(?:don't|do not)(?! worry| forget| hesitate| bother| know| get| you)|always|avoid|use|too \w+"
    r"|next time|we (?:always |only |never |don't )?use|you (?:should|must|need to|have to|can't))\b"
    r"|\b(?:never|doesn't|does not|won't|didn't) (?:helps?|works?|fix(?:es)?|solves?)\b"
    r"|\b(?:is|was|are) (?:useless|pointless|a mistake|a bad idea|(?:far |way |much )?too \w+)"
    r"|(?<!i )\b(?:should|must)(?:n't| not| never| always| be)\b|(?<!i )\bmust \w|\b(?:is|are) never\b"
)
_OVERRULING = re.compile(
    r"(?:actually,? )?(?:(?:please )?(?:don't|do not)|you (?:should|must)(?:n't| not)|next time,) (?!you)\w"
    r"|(?:actually,? )?(?:we (?:always |only )?|always )?use .{1,60}(?:, not|, never| instead of| rather than) \w"
)
_NEW_TASK = re.compile(
    r"(?:(?:ok|okay|now|next|then|and|also|please|(?:can|could|would) you),? )*"
    r"(?!(?:use|what|such|not|just|quite|that|it|was|is|got|had|\w+ed|\w+ing) )[a-z]{3,} (?:me|us|an?|another|some) "
)
"""An order for something new, as in "Now write a poem". What it goes on to forbid is part of the order."""
_FROM_NOW_ON = re.compile(r"\b(?:again|ever|from now on|going forward|in future|here|in (?:this|our))\b")
_PASSING = re.compile(r"\b(?:until|today|tonight|right now|this week|yet|use (?:the other|th(?:is|at) one))\b")
"""A direction that is tied to this time, or points at something in this conversation."""


class Objection(NamedTuple):
    words: str
    """What the person said themselves, without what they pasted or quoted."""
    is_rebuke: bool
    """Whether the words alone say that something was done wrong. "Never do X" may only look ahead."""
    teaches: bool
    """Whether they say more than that it was wrong."""


def _folded(text: str) -> str:
    """With the apostrophes that people leave out."""
    return re.sub(r"\b(don|didn|doesn|isn|wasn|shouldn)t\b", r"\1't", fold(text)).replace("thats ", "that's ")


def own_words(text: str) -> str:
    """Empty if they are meant for this occasion only."""
    words = " ".join(quotes.own_words(text[:READ_CHARS]).split())
    return "" if quotes.is_one_off(words) else words


def says_something(words: str) -> bool:
    """Two words besides the verdict, or one that says what should be: "You should have used Decimal"."""
    folded = _folded(words)
    needed = 1 if re.search(r"\bshould", folded) else 2
    return len(set(analyse(_VERDICT.sub(" ", _PROTEST.sub("", folded, 1))))) >= needed


def might_object(text: str) -> bool:
    """A cheap filter that rules out nearly every turn, so that the thread seldom has to be read."""
    return any(_PROTEST.match(each) or _has_cue(each) for each in map(_folded, sentences(text[:READ_CHARS])[:6]))


def _has_cue(sentence: str) -> bool:
    return any(cue.search(sentence) for cue in (_VERDICT, _BAN, _DIRECTION))


def read(text: str, *, is_feedback: bool, answers_question: bool, names_the_act: bool) -> Objection | None:
    """A direction such as "use X" is an objection only with another sign, such as a protest before it."""
    words = own_words(text)
    folded = _folded(words)
    if _COURTESY.search(folded):
        return None
    protest = _PROTEST.match(folded)
    said = [_folded(each) for each in sentences(words)[: None if is_feedback else _FIRST_SENTENCES + bool(protest)]]
    said = [each for each in said if not each.endswith("?")]
    # After a question, "No, ..." is an answer.
    is_emphatic = protest and re.match(r"[^!]{0,12}!|wrong|no+\W+(?:that|this)\b", folded)
    protests = protest is not None and (not answers_question or bool(is_emphatic))
    overrules = not answers_question and bool(_OVERRULING.match(folded))
    rebukes = any(map(_VERDICT.search, said))
    is_directed = is_feedback or protests or overrules or (names_the_act and not answers_question)
    directions = [each for each in said if _BAN.search(each) or (is_directed and _DIRECTION.search(each))]
    lasting = [each for each in directions if not _PASSING.search(each)]
    if not (is_feedback or protests) and _NEW_TASK.match(folded):
        lasting = [each for each in lasting if _FROM_NOW_ON.search(each)]
    if not rebukes and not lasting:
        return None
    return Objection(words, rebukes or protests, says_something(words))
