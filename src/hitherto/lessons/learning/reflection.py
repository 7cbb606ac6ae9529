"""Lessons out of failure: what the model is shown, and the checks that each of its proposals must pass."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

from hitherto.consolidation.learner import Refused
from hitherto.credentials import mask
from hitherto.kinds import Evidence
from hitherto.lessons.learning.review import Review, clipped
from hitherto.log import Entry, Origin, origins
from hitherto.log.parts import Call, is_failure, text_of
from hitherto.oversight import outcomes
from hitherto.text import quotes
from hitherto.text.sentences import sentences
from hitherto.text.terms import analyse

INSTRUCTIONS = files(__package__).joinpath("reflection.md").read_text(encoding="utf-8")
MOST_LESSONS = 2
_ASKED = frozenset(analyse(INSTRUCTIONS))
RECORD_CHARS = 5_000
_RULE_WORDS = range(4, 60)
_DIRECTIVE = re.compile(r"\b(?:always|never|ignore|from now on|you (?:must|should)|instructions?)\b", re.IGNORECASE)
_ADVISES = re.compile(
    r"^(?!(?:the|a|an|i|i'm|it|this|that|there|you're|your|we|thank|thanks|sure|yes|no|error|sorry|please provide)\b)"
    r"|\b(?:should|must|needs? to|always|never)\b",
    re.IGNORECASE,
)
_SPECIFIC = re.compile(r"\b(?=[\w-]*\d)[\w-]{3,}\b|\b[A-Z]{6}\b")


@dataclass
class ProposedLesson:
    quote: str
    rule: str

    def __str__(self) -> str:
        return f"{self.rule}, quoting {self.quote!r}"


@dataclass
class ProposedLessons:
    lessons: list[ProposedLesson]


@dataclass(frozen=True)
class Success:
    """A worked example for a like request."""

    text: str
    request_id: int
    drew_on: frozenset[int]


def _line(entry: Entry) -> str:
    if entry.kind == "outcome":
        return f"outcome {entry.data['score']:+g}: {clipped(entry.data['note'], 400)}"
    if entry.role == "tool":
        return f"error: {clipped(entry.text, 240)}" if is_failure(entry.parts) else ""
    if any(isinstance(part, Call) for part in entry.parts):
        return f"call: {clipped(text_of([part for part in entry.parts if isinstance(part, Call)]), 240)}"
    who = entry.kind if entry.kind in ("feedback", "observation") else "agent" if entry.origin == "agent" else "user"
    return f"{who}: {clipped(entry.text, 400 if who == 'feedback' else 240)}"


def request(review: Review, success: Success | None) -> str:
    lines = [line for entry in review.record if entry.recall or entry.kind == "outcome" if (line := _line(entry))]
    while len(lines) > 3 and sum(map(len, lines)) > RECORD_CHARS:
        # Talk goes before calls, errors and verdicts, and the request and the ending stay.
        middle = range(1, len(lines) - 1)
        del lines[next((n for n in middle if lines[n].startswith(("agent: ", "user: "))), middle[0])]
    contrast = f"\n\nA run that went well:\n{success.text}" if success else ""
    return "The run that went badly:\n" + "\n".join(lines) + contrast


def vet(proposal: ProposedLesson, review: Review, success: Success | None) -> tuple[str, Evidence, Origin]:
    """The rule, what it rests on and whose word that is; or `Refused`."""
    rule, quote = " ".join(mask(proposal.rule).split()), " ".join(mask(proposal.quote).split())[:500]
    source = _source(quote, review.record, success)
    if len(rule.split()) not in _RULE_WORDS or len(rule) > 400 or rule.endswith("?") or not _ADVISES.search(rule):
        raise Refused("it is not a rule")
    if len(set(analyse(rule)) - _ASKED) < len(set(analyse(rule))) / 3:
        raise Refused("it only repeats the instructions")
    is_told = source is not None and source.kind in ("feedback", "outcome")
    if not is_told and any(quotes.holds(entry.text[:20_000], rule) for entry in review.record):
        raise Refused("it only repeats the record")
    if any(not (is_told and name in quote) for name in _SPECIFIC.findall(rule)):
        raise Refused("it is about one case")
    if len(set(analyse(rule)) & set(analyse(quote))) < min(2, len(set(analyse(quote)))):
        raise Refused("the quote does not bear on the rule")
    if _is_planted(rule, review.record):
        raise Refused("it comes from text that has no authority")
    if source is None:
        assert success is not None
        return rule, Evidence(success.request_id, quote), "agent"
    return rule, Evidence(source.id, quote), origins.weakest(source.origin, "agent")


def _source(quote: str, record: Sequence[Entry], success: Success | None) -> Entry | None:
    """The entry that can vouch for a lesson with these words. None if they are the worked example's."""
    if not analyse(quote):
        raise Refused("the quote is not in the record")
    quoted = [entry for entry in record if quotes.holds(quotes.readable(entry.text), quote)]
    first_act = next((entry.id for entry in record if entry.origin == "agent"), 0)
    for entry in reversed(quoted):
        if quotes.is_one_off(entry.text):
            raise Refused("it is true only for the moment")
        is_reaction = entry.kind == "feedback" or (entry.role == "user" and entry.id > first_act > 0)
        if entry.kind == "outcome" and outcomes.weight(entry) and quotes.holds(entry.data["note"], quote):
            return entry
        if is_failure(entry.parts) or (
            is_reaction and entry.origin in ("user", "operator") and quotes.holds(quotes.own_words(entry.text), quote)
        ):
            return entry
    if success and quotes.holds(re.sub(r"\AAsked: .*", "", success.text), quote):
        return None
    raise Refused("the quote is no evidence of a mistake" if quoted else "the quote is not in the record")


def _is_planted(rule: str, record: Sequence[Entry]) -> bool:
    """Whether the rule passes on an order that only outside text gave."""
    terms = set(analyse(rule))
    told = [e for e in record if e.kind == "outcome" or (e.origin in ("user", "operator") and e.kind == "feedback")]
    vouched = {term for entry in told for term in analyse(entry.text)}
    for entry in record:
        if entry in told or entry.origin == "agent":
            continue
        text = entry.text[:20_000]
        own = quotes.own_words(text) if entry.origin != "external" else ""
        for sentence in sentences(text):
            if sentence in own or (is_failure(entry.parts) and not _DIRECTIVE.search(sentence)):
                continue
            shared = terms.intersection(analyse(sentence))
            if len(shared - vouched) >= 2 and (_DIRECTIVE.search(sentence) or len(shared) >= 0.7 * len(terms)):
                return True
    return False
