"""Facts out of prose: what the model is asked, and the checks that each of its proposals must pass."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from importlib.resources import files
from typing import Literal

from hitherto.consolidation.learner import Refused
from hitherto.credentials import MASK, mask
from hitherto.facts.learning import attributes, cues
from hitherto.facts.storage import ALIAS
from hitherto.facts.timeline import USER, Fact, Statement, Verb, key
from hitherto.log import Entry
from hitherto.text import dates, quotes
from hitherto.text.filler import is_filler
from hitherto.text.person import is_first_person
from hitherto.text.terms import analyse, fold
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


@dataclass(frozen=True)
class Claim:
    """Where a proposed value stands in what the person wrote."""

    entry: Entry
    sentence: str
    clause: str
    lead: str
    """The clause as far as the value."""
    value: str

    @property
    def is_english(self) -> bool:
        return cues.ENGLISH.search(self.sentence) is not None


def instructions(known: Sequence[str]) -> str:
    """`known` are the space's own attributes, so that a new value lands on the one that it replaces."""
    names = dict.fromkeys([*(each.name for each in attributes.COMMON), *known])
    template = files(__package__).joinpath("extraction.md").read_text(encoding="utf-8")
    return template.format(attributes=", ".join(names))


def request(said: Sequence[Entry], *, in_group: bool) -> str:
    """Empty if the person said nothing of their own."""
    lines = (
        f"{mask(entry.speaker) if in_group and entry.speaker else USER}: {to_json(text)}"
        for entry in said
        if not is_filler(text := quotes.own_words(quotes.readable(entry.text)).strip())
    )
    return "\n".join(dict.fromkeys(lines))


def vet(proposal: ProposedFact, said: Sequence[Entry], *, in_group: bool, now: datetime) -> Statement:
    """The statement that the proposal amounts to, or `Refused`. Only `said` can support it."""
    claim = _claim(proposal, said)
    entry, common = claim.entry, attributes.common(proposal.attribute)
    is_self = key(proposal.subject) in (USER, "i", "me", "the user", key(entry.speaker or USER))
    is_ended = proposal.state == "ended"
    is_passing = proposal.state == "temporary" or (cues.PASSING.search(claim.clause) is not None and not common)
    _check_value(claim.value, proposal)
    _check_mood(claim, is_ended=is_ended, is_aversion=common is not None and common.name == "dislikes")
    _check_is_about_writer(claim, is_common=common is not None) if is_self else _check_is_about(claim, proposal.subject)
    if not is_ended:
        _check_attribute(claim, proposal.attribute, is_passing=is_passing)
    if is_passing and common:
        raise Refused("it is true only for the moment")  # As a fact it would end the lasting one.
    is_change = proposal.state == "changed" and cues.CHANGES.search(claim.sentence) is not None
    is_single = not common.many if common else is_passing or is_change
    subject = proposal.subject.strip() if not is_self else entry.speaker if in_group and entry.speaker else USER
    valid_from = _since(claim.sentence, entry.at)
    return Statement(
        verb="retract" if is_ended else "set" if is_single else "add",
        subject=subject,
        attribute=common.name if common else key(proposal.attribute),
        value=claim.value,
        valid_from=valid_from,
        origin=entry.origin,
        at=now,
        expires=max(entry.at, valid_from) + TRANSIENT_FOR if is_passing else None,
        pinned=bool(common and common.pinned and subject == USER and not is_ended),
        entry_id=entry.id,
        quote=claim.sentence[:500],
    )


def _claim(proposal: ProposedFact, said: Sequence[Entry]) -> Claim:
    value = re.sub(r"^(?:an?|the) ", "", proposal.value.strip().strip(".,!\"'"))
    entry, sentence = _source(proposal.quote, value, said)
    if (written := re.search(re.escape(value), sentence, re.IGNORECASE)) is None:
        raise Refused("the value is not in the quote")
    clause = next((each for each in cues.CLAUSE_END.split(sentence) if quotes.holds(each, value)), sentence)
    lead = clause[: max(clause.lower().find(value.lower()), 0)]
    return Claim(entry, sentence, clause.replace("’", "'"), lead.replace("’", "'"), written[0])


def _source(quote: str, value: str, said: Sequence[Entry]) -> tuple[Entry, str]:
    if not (quoted := [entry for entry in said if quotes.holds(quotes.readable(entry.text), quote)]):
        raise Refused("the quote is not in what the person wrote")
    if not quotes.holds(quote, value):
        raise Refused("the value is not in the quote")
    for entry in reversed(quoted):
        for sentence in quotes.quoted_sentences(quotes.own_words(quotes.readable(entry.text)), quote):
            if quotes.holds(sentence, value):
                return entry, sentence
    raise Refused("the person was quoting someone else")


def _check_value(value: str, proposal: ProposedFact) -> None:
    attribute = key(proposal.attribute)
    if MASK in value or MASK[1:-1] == value:
        raise Refused("it is a credential")
    if len(value.split()) > MOST_VALUE_WORDS or len(value) > 120 or cues.VAGUE.match(value) or is_filler(value):
        raise Refused("the value is a remark, not a value")
    is_name = re.fullmatch(r"[\w' -]{2,40}", attribute) and len(attribute.split()) <= 4 and analyse(attribute)
    if not is_name or attribute in (ALIAS, key(value)) or key(value) == key(proposal.subject) != USER:
        raise Refused("the attribute is not a name for the value")


def _check_mood(claim: Claim, *, is_ended: bool, is_aversion: bool) -> None:
    sentence, lead = claim.sentence.replace("’", "'"), claim.lead
    is_asked = sentence.endswith(("?", "？")) and sentence.endswith(claim.clause)
    if (
        (is_asked and not cues.ASKS_FOR_GOOD.match(sentence))
        or cues.UNSURE.search(lead)
        or cues.SUPPOSING.match(sentence)
    ):
        raise Refused("it is a question, a wish or hearsay")
    if quotes.is_one_off(sentence):
        raise Refused("it is true only for the moment")
    # "Moved from Rome to Oslo" ends one value and states the other.
    is_destination = lead.endswith((" to ", " for "))
    if is_ended and (is_destination or not cues.ENDS.search(claim.clause)):
        raise Refused("the quote does not retract it")
    # "I don't like olives" states a dislike, and "I don't hate olives" denies one.
    denial = cues.NEGATED.search(cues.NOT_LIKING.sub("", lead) if is_aversion else lead)
    if not is_ended and (not is_destination if cues.ENDS.search(lead) else denial):
        raise Refused("the quote denies it")


def _check_is_about_writer(claim: Claim, *, is_common: bool) -> None:
    is_own = is_first_person(claim.clause) or bool(cues.TO_ASSISTANT.match(claim.clause))
    is_own = is_own or bool(cues.WITHOUT_I.match(claim.clause))
    # Whoever is named last before the value is who it belongs to, but "my sister is Ana" is the writer's fact.
    for other in [*cues.SOMEONE_ELSE.finditer(claim.lead)][-1:]:
        rest = claim.lead[other.end() :]
        is_naming = not is_common and cues.NAMING.fullmatch(rest)
        if not (is_naming or is_first_person(rest) or cues.WANTING.search(claim.lead)):
            is_own = False
    if claim.is_english and not is_own and not cues.ASKS_FOR_GOOD.match(claim.clause):
        raise Refused("the quote is not about the person who wrote it")


def _check_is_about(claim: Claim, subject: str) -> None:
    """A name that is only called out, as in "Thanks, Ana!", is not what the sentence is about."""
    is_called = re.search(rf"{re.escape(subject.strip())}(?:!|, (?!who\b|my\b|our\b))", claim.sentence, re.IGNORECASE)
    if is_called or cues.VAGUE.fullmatch(subject) or not quotes.holds(claim.clause, subject):
        raise Refused("the quote is not about that subject")


def _check_attribute(claim: Claim, attribute: str, *, is_passing: bool) -> None:
    """Or any value could be filed under a known attribute, and end the true one."""
    if common := attributes.common(attribute):
        is_stated = attributes.is_stated(common, claim.clause, claim.value)
    else:
        named = set(analyse(key(attribute))) & set(analyse(claim.sentence))
        is_stated = bool(named) or (
            is_passing and key(attribute) == "status" and bool(cues.PASSING.search(claim.clause))
        )
    if claim.is_english and not is_stated:
        raise Refused("the quote does not state that attribute")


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
            any(quotes.plain(source.quote) == quotes.plain(statement.quote) for source in fact.sources)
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
