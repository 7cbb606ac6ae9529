"""Facts out of prose: what the model is asked, and the checks that each of its proposals must pass."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from importlib.resources import files
from typing import Literal

from hitherto.consolidation import attributes, quoting
from hitherto.credentials import MASK
from hitherto.knowledge.facts import ALIAS
from hitherto.knowledge.timeline import USER, Fact, Statement, Verb, key
from hitherto.log import Entry
from hitherto.recall import analyse, dates, fold
from hitherto.recall.filler import is_filler
from hitherto.values import to_json

TRANSIENT_FOR = timedelta(days=7)
MOST_VALUE_WORDS = 8


@dataclass
class ProposedFact:
    quote: str
    subject: str
    attribute: str
    value: str
    state: Literal["lasting", "temporary", "changed", "ended"]

    def __str__(self) -> str:
        return f"{self.subject} / {self.attribute}: {self.value} ({self.state}), quoting {self.quote!r}"


@dataclass
class ProposedFacts:
    facts: list[ProposedFact]


class Refused(Exception):
    """Why a proposal is not accepted. The words never repeat the proposal, so they can be stored."""


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})(?!\w)", re.IGNORECASE)


_ENGLISH = _cue(r"the|is|are|and|you|my|to|of|it|that|with|for|this|has|have|i|she|he|they|lives|works|uses")
_FIRST_PERSON = _cue(r"i|my|me|mine|we|our")
_TO_ASSISTANT = re.compile(
    r"\W*(?:please|always|never|from now on|answer|reply|respond|write|keep|don't|do not)\b", re.I
)
_SOMEONE_ELSE = _cue(
    r"(?:my|our) (?:\w+ )?(?:friend|colleague|boss|wife|husband|partner|sister|brother|mother|mum|mom"
    r"|father|dad|son|daughter|neighbou?r|kids?|parents?|client|customer)s?|he|she|they|you|your"
)
_UNSURE = _cue(
    r"if|might|maybe|perhaps|wish|suppose|imagine|pretend|role-?play|hop(?:e|ing)|thinking (?:of|about)"
    r"|considering|plan(?:ning)? to|want(?:s|ed)? to"
    r"|would like|'d like|i'd (?:love|like)|going to|gonna|used to|said|says|told"
)
_NEGATED = _cue(r"not|never|no longer|\w+n't|stopped|quit|gave up|left")
_ENDS = _cue(
    r"no longer|any ?more|stopped|quit|gave up|given up|left|dropped|(?:switched|moved|migrated)(?: away)? (?:from|off)"
)
_CHANGES = _cue(r"now|moved|switched|changed|instead|new|renamed|actually|correction")
_PASSING = _cue(
    r"currently|right now|at the moment|today|tonight|this (?:morning|afternoon|evening|week)|so far"
    r"|(?:is|are|'s|'m|am) (?:now |still )?(?:at (?:step|epoch|\d+)|down|running|pending|stuck|visiting)|\d+ ?%"
)
_VAGUE = _cue(r"it|this|that|these|those|them|you|your|i|me|something|things?|stuff")
_CLAUSE_END = re.compile(
    r"[;:]\s|\s[-–—]\s|,?\s(?:but|although|though|because|so|while)\s|,?\sand\s(?=(?:i|my|we|he|she|they)\b)|,\s(?=(?:i|my|we|not|can|could|will|would|how|what)\b)",
    re.I,
)


def instructions(known: Sequence[str]) -> str:
    """`known` are the space's own attributes, so that a new value lands on the one that it replaces."""
    names = dict.fromkeys([*(each.name for each in attributes.COMMON), *known])
    template = files(__package__).joinpath("prompts", "facts.md").read_text(encoding="utf-8")
    return template.format(attributes=", ".join(names))


def request(said: Sequence[Entry]) -> str:
    """Empty if the person said nothing of their own."""
    texts = (quoting.own_words(quoting.readable(entry.text)).strip() for entry in said)
    return "\n".join(to_json(text) for text in dict.fromkeys(texts) if not is_filler(text))


def vet(proposal: ProposedFact, said: Sequence[Entry], *, in_group: bool, now: datetime) -> Statement:
    """The statement that the proposal amounts to, or `Refused`. Only `said` can support it."""
    value = re.sub(r"^(?:an?|the) ", "", proposal.value.strip().strip(".,!\"'"))
    entry, sentence = _source(proposal.quote, value, said)
    value = _as_written(value, sentence)
    clause = next((each for each in _CLAUSE_END.split(sentence) if quoting.holds(each, value)), sentence)
    clause, is_english = clause.replace("’", "'"), _ENGLISH.search(sentence) is not None
    _check_value(value, proposal)
    _check_mood(sentence, clause, value, ended=proposal.state == "ended")
    is_self = key(proposal.subject) in (USER, "i", "me", "the user", key(entry.speaker or USER))
    if is_self and is_english:
        _check_is_about_self(clause, value)
    elif not is_self and (_VAGUE.fullmatch(proposal.subject) or not quoting.holds(sentence, proposal.subject)):
        raise Refused("the quote does not name the subject")
    subject = proposal.subject.strip() if not is_self else entry.speaker if in_group and entry.speaker else USER
    common = attributes.common(proposal.attribute)
    if common and is_english and proposal.state != "ended" and not attributes.is_stated(common, clause, value):
        raise Refused("the quote does not state that attribute")
    is_passing = proposal.state == "temporary" or (_PASSING.search(clause) is not None and not (common and is_self))
    verb: Verb = "add"
    if proposal.state == "ended":
        verb = "retract"
    elif not common.many if common else is_passing or (proposal.state == "changed" and _CHANGES.search(sentence)):
        verb = "set"
    if is_passing and common and is_self:
        raise Refused("it is true only for the moment")  # As a fact it would end the lasting one.
    valid_from = _since(sentence, entry.at)
    return Statement(
        verb=verb,
        subject=subject,
        attribute=common.name if common else key(proposal.attribute),
        value=value,
        valid_from=valid_from,
        origin=entry.origin,
        at=now,
        expires=max(entry.at, valid_from) + TRANSIENT_FOR if is_passing else None,
        pinned=bool(common and common.pinned and subject == USER and verb != "retract"),
        entry_id=entry.id,
        quote=sentence[:500],
    )


def _source(quote: str, value: str, said: Sequence[Entry]) -> tuple[Entry, str]:
    if not (quoted := [entry for entry in said if quoting.holds(quoting.readable(entry.text), quote)]):
        raise Refused("the quote is not in what the person wrote")
    if not quoting.holds(quote, value):
        raise Refused("the value is not in the quote")
    for entry in reversed(quoted):
        for sentence in quoting.quoted_sentences(quoting.own_words(quoting.readable(entry.text)), quote):
            if quoting.holds(sentence, value):
                return entry, sentence
    raise Refused("the person was quoting someone else")


def _as_written(value: str, sentence: str) -> str:
    found = re.search(re.escape(value), sentence, re.IGNORECASE)
    if found is None:
        raise Refused("the value is not in the quote")
    return found[0]


def _check_value(value: str, proposal: ProposedFact) -> None:
    attribute = key(proposal.attribute)
    if MASK in value or MASK[1:-1] == value:
        raise Refused("it is a credential")
    if len(value.split()) > MOST_VALUE_WORDS or len(value) > 120 or _VAGUE.match(value) or is_filler(value):
        raise Refused("the value is a remark, not a value")
    is_name = re.fullmatch(r"[\w' -]{2,40}", attribute) and len(attribute.split()) <= 4 and analyse(attribute)
    if not is_name or attribute in (ALIAS, key(value)) or key(value) == key(proposal.subject) != USER:
        raise Refused("the attribute is not a name for the value")


def _check_mood(sentence: str, clause: str, value: str, *, ended: bool) -> None:
    lead = clause[: max(clause.casefold().find(value.casefold()), 0)]
    is_asked = sentence.endswith(("?", "？")) and sentence.replace("’", "'").endswith(clause)
    if is_asked or _UNSURE.search(lead) or re.match(r"\W*(?:if|suppose|imagine|pretend)\b", sentence, re.I):
        raise Refused("it is a question, a wish or hearsay")
    if quoting.ONE_OFF.search(sentence):
        raise Refused("it is true only for the moment")
    if ended and (not _ENDS.search(clause) or re.search(r"\bto $", lead)):
        raise Refused("the quote does not retract it")
    is_left_behind = _ENDS.search(lead) and not re.search(r"\b(?:to|for) $", lead)
    if not ended and (is_left_behind or (_NEGATED.search(lead) and not _ENDS.search(lead))):
        raise Refused("the quote denies it")


def _check_is_about_self(clause: str, value: str) -> None:
    lead = clause[: max(clause.casefold().find(value.casefold()), 0)]
    if not _FIRST_PERSON.search(clause) and not _TO_ASSISTANT.match(clause):
        raise Refused("the quote is not about the person who wrote it")
    # Whoever is named last before the value is who it belongs to, but "my sister is Ana" is the writer's fact.
    other = [*_SOMEONE_ELSE.finditer(lead)][-1:]
    rest = lead[other[0].end() :] if other else ""
    is_naming = re.fullmatch(r"(?:'s name)?,? ?(?:is )?(?:called |named )?", rest) is not None
    if (
        other
        and not is_naming
        and not _FIRST_PERSON.search(rest)
        and not re.search(r"\b(?:i|we) (?:\w+ )?(?:prefer|want|like)", lead, re.I)
    ):
        raise Refused("the quote is not about the person who wrote it")


def _since(sentence: str, said_at: datetime) -> datetime:
    folded = fold(sentence).replace("since ", "since in ").replace("as of ", "since in ")
    for mention in dates.mentions(folded, said_at):
        if re.search(r"\b(?:since(?: in)?|from|starting) $", folded[: mention.span[0]]):
            return mention.period.start
    return said_at


def reconciled(statement: Statement, known: Sequence[Fact]) -> Statement:
    """In the terms of what is already known about the subject, so that a belief said again is the same fact."""
    value = key(str(statement.value))
    holding = [fact for fact in known if fact.holds_at(statement.valid_from) or fact.valid_until is None]
    same = [fact for fact in holding if key(str(fact.value)) == value and _may_be_one(fact.attribute, statement)]
    for fact in sorted(same, key=lambda fact: key(fact.attribute) != statement.attribute)[:1]:
        if (
            any(quoting.plain(source.quote) == quoting.plain(statement.quote) for source in fact.sources)
            and not statement.expires
        ):
            raise Refused("those very words are already a source")
        verb: Verb = "retract" if statement.verb == "retract" else "add" if fact.many else "set"
        return replace(statement, verb=verb, attribute=fact.attribute, value=fact.value)
    if statement.verb == "retract":
        raise Refused("it retracts something that is not known")
    # How the caller has used an attribute settles how many values it takes.
    for fact in reversed(known):
        if _canonical(fact.attribute) == statement.attribute and not fact.sources:
            is_many = fact.many or statement.attribute in attributes.FAVOURS
            return replace(
                statement,
                verb="add" if is_many else "set",
                attribute=fact.attribute,
                pinned=statement.pinned or fact.pinned,
            )
    return statement


def _canonical(attribute: str) -> str:
    return common.name if (common := attributes.common(attribute)) else key(attribute)


def _may_be_one(known: str, statement: Statement) -> bool:
    """Whether the same value under these two attributes is one belief in two wordings."""
    names = {_canonical(known), statement.attribute}
    if len(names) == 1 or names <= set(attributes.FAVOURS):
        return True
    is_word = any(map(str.isalpha, str(statement.value))) and len(str(statement.value)) > 3
    return is_word and not all(map(attributes.common, names)) and not names & {"allergy", "dislikes"}
