"""Turns a proposal into the claims that must be checked, and then into statements that fit what is known."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from hitherto.consolidation.learner import Refused
from hitherto.facts import attributes, wording
from hitherto.facts.learning.extraction import TEMPORARY_FOR, Sourced
from hitherto.facts.learning.verification import ACCEPTED, REASONS, Verdict
from hitherto.facts.timeline import USER, Fact, Statement, Verb, is_thread_person, key, may_change
from hitherto.text import quotes

CLOCK_SLACK = timedelta(minutes=5)
"""A fact that began this little after a message may still be older, since clocks step back and disagree."""


@dataclass(frozen=True)
class Draft:
    """What a proposal would do, if its claims are supported."""

    source: Sourced
    stating: Statement | None
    ending: Sequence[Fact] = ()
    disputing: Sequence[Fact] = ()

    def claims(self) -> Iterator[str]:
        yield from [wording.in_full(self.stating)] if self.stating else []
        yield from map(_ended, self.ending)
        yield from map(_disputed, self.disputing)


def _ended(fact: Fact) -> str:
    return f"No longer true: {wording.in_full(fact)}"


def _disputed(fact: Fact) -> str:
    return f"The person says something that conflicts with this: {wording.in_full(fact)}"


def draft(source: Sourced, named: Sequence[Fact], known: Sequence[Fact]) -> Draft:
    """`named` are the facts that it refers to, and `known` is its subject's history. May raise `Refused`."""
    action, said = source.proposal.action, source.statement
    named = [fact for fact in named if _writer_may_change(fact, source)]
    if action in ("end", "repeat", "dispute") and not named:
        raise Refused("it refers to no fact that the writer could change")
    if action == "end":
        return Draft(source, None, named)
    if action == "dispute":
        return Draft(source, None, disputing=named)
    if action == "repeat":
        return Draft(source, _again(said, named[0]))
    own = [fact for fact in known if _held(fact, source)]
    same = next((fact for fact in own if _is_same(fact, said)), None)
    stating = _again(said, same) if same else _fitted(said, known)
    # The other values of a single-valued attribute end too, if the check agrees. One message may give two.
    rivals = [
        fact
        for fact in own
        if stating.verb == "set" and fact.attribute == stating.attribute and _writer_may_change(fact, source)
    ]
    ending = {fact.id: fact for fact in [*(named if action == "replace" else ()), *rivals]}
    return Draft(source, stating, [fact for fact in ending.values() if not _is_same(fact, stating)])


def _held(fact: Fact, source: Sourced) -> bool:
    at = source.line.entry.at
    return fact.valid_from <= at + CLOCK_SLACK and (fact.valid_until is None or at < fact.valid_until)


def _writer_may_change(fact: Fact, source: Sourced) -> bool:
    """Whether the message came after the fact, from someone who can speak for its subject."""
    people = {key(name) for name in (fact.subject, *fact.about) if is_thread_person(name)}
    people |= {USER} & {key(fact.subject)}
    is_anothers = bool(people) and key(source.line.writer) not in people
    is_own_source = any(each.entry_id == source.line.entry.id for each in fact.sources)
    return _held(fact, source) and not is_own_source and not is_anothers


def _is_same(fact: Fact, said: Statement) -> bool:
    names = {attributes.canonical(fact.attribute), attributes.canonical(said.attribute)}
    is_alike = len(names) == 1 or names <= set(attributes.FAVOURS)
    is_one_event = None in (fact.happened, said.happened) or fact.happened == said.happened
    return is_alike and is_one_event and key(str(fact.value)) == key(str(said.value))


def _again(said: Statement, fact: Fact) -> Statement:
    """The statement with the fact's subject, attribute and value, so that it confirms that fact."""
    if not fact.valid_until and any(quotes.plain(each.quote) == quotes.plain(said.quote) for each in fact.sources):
        raise Refused("those very words are already a source")
    is_reworded = not _is_same(fact, said)
    return replace(
        replace(said, text=None, about=None, happened=None, pinned=False) if is_reworded else said,
        verb="add" if fact.many else "set",
        subject=fact.subject,
        attribute=fact.attribute,
        value=fact.value,
        valid_from=max(said.valid_from, fact.valid_from),
    )


def _fitted(said: Statement, known: Sequence[Fact]) -> Statement:
    """Take the attribute's name and `set` or `add` from a fact that the caller set, or from `attributes.COMMON`."""
    for fact in reversed(known):
        if attributes.canonical(fact.attribute) == said.attribute and not fact.sources and not fact.text:
            is_many = fact.many or said.attribute in attributes.FAVOURS
            verb: Verb = "add" if is_many else "set"
            return replace(said, verb=verb, attribute=fact.attribute, pinned=said.pinned or fact.pinned)
    common = attributes.common(said.attribute)
    return replace(said, verb="set" if common and not common.many else "add")


def statements(
    drafted: Draft, verdicts: Mapping[str, Verdict], known: Sequence[Fact]
) -> tuple[list[Statement], list[str]]:
    """What is stored, given the verdicts on the draft's claims; and why each other part is not."""
    source, stating = drafted.source, drafted.stating
    refused = [REASONS[verdicts[claim]] for claim in drafted.claims() if verdicts[claim] not in ACCEPTED]
    if stating and verdicts[wording.in_full(stating)] not in ACCEPTED:
        stating = None
    ending = [f for f in drafted.ending if verdicts[_ended(f)] in (ACCEPTED if f.valid_until else ("supported",))]
    if stating and (source.proposal.temporary or verdicts[wording.in_full(stating)] == "temporary"):
        stating = replace(stating, pinned=False, expires=source.line.entry.at + TEMPORARY_FOR)
        # It cannot take a lasting value's place, or nothing would be left when it expires.
        ending = [fact for fact in ending if fact.valid_until or fact.attribute != stating.attribute]
    if not all(may_change(source.statement.origin, fact) for fact in ending):
        return [], ["its source lacks the authority for it"]
    # A value dated "since March" cannot end one that was last stated in April, so it starts in April.
    start = max([(stating or source.statement).valid_from, *(fact.last_stated or fact.valid_from for fact in ending)])
    bare = replace(source.statement, valid_from=start, pinned=False, text=None, about=None, happened=None)
    made = [_about(fact, bare, "dispute") for fact in drafted.disputing if verdicts[_disputed(fact)] in ACCEPTED]
    if stating:
        stating = _add_or_set(replace(stating, valid_from=start), ending, known, source)
        made.append(stating)
    replaced = (stating.subject, stating.attribute) if stating and stating.verb == "set" else None
    return [*(_about(f, bare, "retract") for f in ending if (f.subject, f.attribute) != replaced), *made], refused


def _about(fact: Fact, bare: Statement, verb: Verb) -> Statement:
    return replace(bare, verb=verb, subject=fact.subject, attribute=fact.attribute, value=fact.value)


def _add_or_set(stating: Statement, ending: Sequence[Fact], known: Sequence[Fact], source: Sourced) -> Statement:
    """Choose the verb: `set` only if all other current values were verified to have ended, and otherwise `add`."""
    ended = {fact.id for fact in ending}
    others = [
        fact
        for fact in known
        if fact.attribute == stating.attribute and fact.value != stating.value and _held(fact, source)
    ]
    common = attributes.common(stating.attribute)
    is_single = stating.verb == "set" or (bool(others) and not (common and common.many))
    is_set = is_single and all(fact.id in ended for fact in others) and (bool(others) or not stating.expires)
    return replace(stating, verb="set" if is_set else "add")
