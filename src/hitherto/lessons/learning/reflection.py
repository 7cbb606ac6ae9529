"""Lessons out of failure: what the model proposes, and the checks of provenance and authority on each proposal."""

from dataclasses import dataclass, field
from importlib.resources import files
from typing import NamedTuple

from hitherto.consolidation.learner import Refused
from hitherto.credentials import mask
from hitherto.kinds import Evidence
from hitherto.lessons.experience import identifiers, steps
from hitherto.lessons.learning.evidence import Case
from hitherto.lessons.storage import Lesson, Trigger
from hitherto.log import Entry, Origin, origins
from hitherto.oversight import conditions, outcomes
from hitherto.text import quotes
from hitherto.text.lines import one_line
from hitherto.text.sentences import sentences
from hitherto.text.terms import analyse

INSTRUCTIONS = files(__package__).joinpath("reflection.md").read_text(encoding="utf-8")
MOST_LESSONS = 2
_MOST_SITUATIONS = 3
_ASKED = frozenset(analyse(INSTRUCTIONS))
_RULE_WORDS = range(4, 90)
_READ_CHARS = 20_000
_COPIED = 0.7


@dataclass
class ProposedLesson:
    quote: str
    rule: str
    when: list[str] = field(default_factory=list)
    tool: str = ""
    error: str = ""
    condition: str = ""
    edits: int | None = None
    standing: bool = False

    def __str__(self) -> str:
        return f"{self.rule}, quoting {self.quote!r}"


@dataclass
class ProposedLessons:
    lessons: list[ProposedLesson]


class Vetted(NamedTuple):
    rule: str
    evidence: Evidence
    origin: Origin
    triggers: list[tuple[Trigger, str]]
    edits: Lesson | None
    is_standing: bool


def vet(proposal: ProposedLesson, case: Case) -> Vetted:
    """May raise `Refused`."""
    rule, quote = " ".join(mask(proposal.rule).split()), " ".join(mask(proposal.quote).split())[:500]
    source, terms = _source(quote, case), set(analyse(rule))
    if len(rule.split()) not in _RULE_WORDS or len(rule) > 600 or rule.endswith("?"):
        raise Refused("it is not a rule")
    if len(terms - _ASKED) < len(terms) / 4:
        raise Refused("it only repeats the instructions")
    is_told = source.role == "user" and source.origin in ("user", "operator")
    if not is_told and any(quotes.holds(entry.text[:_READ_CHARS], rule) for entry in case.failed.record):
        raise Refused("it only repeats the record")
    if _names_one_case(rule, case, told=quote if is_told else ""):
        raise Refused("it is about one case")
    if _copies_untrusted_text(rule, case):
        raise Refused("it comes from text that has no authority")
    edits = _edited(proposal.edits, source, case)
    if edits and edits.text != rule and not _may_reword(edits, source):
        raise Refused("it would change a lesson that has more authority")
    origin = origins.weakest(source.origin, "agent")
    return Vetted(
        rule, Evidence(source.id, quote), origin, _triggers(proposal, case), edits, proposal.standing and is_told
    )


def _source(quote: str, case: Case) -> Entry:
    """The entry that contains the quote and is acceptable evidence for a lesson. May raise `Refused`."""
    if not analyse(quote):
        raise Refused("the quote is not in the record")
    record = case.failed.record
    quoted = [entry for entry in record if quotes.holds(quotes.readable(entry.text), quote)]
    first_act = next((entry.id for entry in record if entry.origin == "agent"), 0)
    for entry in reversed(quoted):
        if entry.role == "user" and quotes.is_one_off(entry.text):
            raise Refused("it is true only for the moment")
        is_reaction = entry.kind in ("feedback", "answer") or (entry.role == "user" and entry.id > first_act > 0)
        if entry.kind == "outcome" and outcomes.weight(entry) and quotes.holds(entry.data["note"], quote):
            return entry
        if steps.error_in(entry) or (
            is_reaction and entry.origin in ("user", "operator") and quotes.holds(quotes.own_words(entry.text), quote)
        ):
            return entry
    shown_right = [entry for entry in case.success.record if entry.role == "assistant"] if case.success else []
    for entry in (*case.instructions, *shown_right):
        if quotes.holds(entry.text[:_READ_CHARS], quote):
            return entry
    raise Refused("the quote is no evidence of a mistake" if quoted else "the quote is not in the record")


def _names_one_case(text: str, case: Case, told: str = "") -> bool:
    """An id is general only if a person or the instructions gave it as part of the rule."""
    general = "\n".join([told, *(entry.text for entry in case.instructions)])
    personal = [value for value in case.failed.personal_values if len(value) > 3 and quotes.holds(text, value)]
    return any(value not in general for value in (*identifiers.identifiers(text), *personal))


def _copies_untrusted_text(rule: str, case: Case) -> bool:
    """Whether the rule takes its words, or a name, from text that nobody with authority wrote."""
    told = [e for e in case.failed.record if e.kind == "outcome" or (e.kind == "feedback" and e.origin != "agent")]
    vouched = {term for entry in (*told, *case.instructions) for term in analyse(entry.text[:_READ_CHARS])}
    terms, names = set(analyse(rule)), set(analyse(" ".join(identifiers.names(rule)))) - vouched
    for entry in case.failed.record:
        if entry in told or entry.origin == "agent":
            continue
        text = entry.text[:_READ_CHARS]
        own = quotes.own_words(text) if entry.origin != "external" else ""
        for sentence in (each for each in sentences(text) if each not in own):
            said = set(analyse(sentence))
            # A lesson about an error may well repeat all of the error, so long as it adds to it.
            size = len(terms) if steps.error_in(entry) else min(len(terms), len(said))
            if len((shared := terms & said) - vouched) >= 2 and (len(shared) >= _COPIED * size or shared & names):
                return True
    return False


def _edited(number: int | None, source: Entry, case: Case) -> Lesson | None:
    """A lesson drawn from a correction is a new wording of it, whether or not the model says so."""
    for lesson in case.known:
        if lesson.kind == "correction" and any(each.entry_id == source.id for each in lesson.sources):
            return lesson
    if number and not 0 < number <= len(case.known):
        raise Refused("it edits a lesson that it was not shown")
    return case.known[number - 1] if number else None


def _may_reword(lesson: Lesson, source: Entry) -> bool:
    """A caller's lesson is never reworded. Others need a source with as much authority: for a correction, a person."""
    if lesson.kind == "correction":
        return source.role == "user" and origins.weakest(source.origin, lesson.origin) == lesson.origin
    return bool(lesson.sources) and origins.weakest(source.origin, "agent", lesson.origin) == lesson.origin


def _triggers(proposal: ProposedLesson, case: Case) -> list[tuple[Trigger, str]]:
    """Those that could be met: a tool that is known, an error that happened, a condition that parses."""
    done = [*case.failed.steps, *(case.success.steps if case.success else ())]
    tools = {name for step in done for name in (step.call.name, steps.action(step.call))}
    found: list[tuple[Trigger, str]] = [("request", each) for each in proposal.when[:_MOST_SITUATIONS]]
    found += [("tool", proposal.tool)] * (proposal.tool in tools)
    found += [("error", proposal.error)] * any(step.error for step in done)
    found += [("state", proposal.condition)] * conditions.is_condition(proposal.condition)
    cleaned = [(trigger, one_line(text, conditions.MAX_CHARS)) for trigger, text in found]
    return [(trigger, text) for trigger, text in cleaned if text and not _names_one_case(text, case)]
