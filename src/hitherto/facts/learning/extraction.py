"""What the model is asked to find, and the checks on where each of its proposals came from.

Code checks that the quote is real and whose words it is. What the words mean is judged in `verification`.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from typing import Literal

from hitherto.consolidation.learner import Refused
from hitherto.credentials import MASK, mask
from hitherto.facts import attributes, wording
from hitherto.facts.learning.conversations import Conversation, Line
from hitherto.facts.timeline import ALIAS, USER, Fact, Statement, key
from hitherto.text import quotes, scripts
from hitherto.text.sentences import sentences
from hitherto.text.terms import analyse, fold

TEMPORARY_FOR = timedelta(days=7)
MOST_NAME_CHARS, MOST_VALUE_CHARS, MOST_SENTENCE_CHARS, MOST_QUOTE_CHARS = 60, 160, 300, 500
MOST_NAMES = 8
_STEM_CHARS = 4


@dataclass
class ProposedFact:
    number: int
    quote: str
    action: Literal["add", "replace", "end", "repeat", "dispute"]
    facts: list[int]
    subject: str
    attribute: str
    value: str
    sentence: str
    about: list[str]
    happened: str
    temporary: bool

    def __str__(self) -> str:
        return f"{self.action} {self.subject} / {self.attribute}: {self.value}, quoting {self.quote!r}"


@dataclass
class ProposedFacts:
    strangers: list[int]
    facts: list[ProposedFact]


@dataclass(frozen=True)
class Sourced:
    """A proposal whose quote has been found in a person's own message."""

    proposal: ProposedFact
    conversation: Conversation
    line: Line
    statement: Statement
    """What it would add. For an action that adds nothing, only its source and its time count."""


def instructions() -> str:
    template = files(__package__).joinpath("extraction.md").read_text(encoding="utf-8")
    return template.format(attributes=", ".join(each.name for each in attributes.COMMON))


def request(known: Sequence[Fact], conversations: Mapping[int, Conversation]) -> str:
    listed = [
        f"{number}. {wording.in_full(fact)} (since {fact.valid_from:%Y-%m-%d})" for number, fact in enumerate(known, 1)
    ]
    blocks = [f"Conversation {number}, {conversation}" for number, conversation in conversations.items()]
    return "\n\n".join(["\n".join(["Known facts:", *(listed or ["None."])]), *blocks])


def sourced(proposal: ProposedFact, conversations: Sequence[Conversation], now: datetime) -> Sourced:
    """The proposal with the message that it quotes, or `Refused`."""
    holding = [(each, line) for each in conversations for line in each.said if quotes.holds(line.text, proposal.quote)]
    if not holding:
        raise Refused("the quote is not in what the person wrote")
    own = [(each, line) for each, line in holding if _is_own(proposal.quote, line.text)]
    if not own:
        raise Refused("the person was quoting someone else")
    # A short quote, such as "Yes", may be in several messages.
    own = [(each, line) for each, line in own if key(line.writer) == key(proposal.subject)] or own
    if proposal.action in ("add", "replace"):
        _check_form(proposal)
        own = [(each, line) for each, line in own if _shares_a_word(proposal.value, _up_to(each, line))]
    if not own:
        raise Refused("the value is not in the conversation")
    own = [(each, line) for each, line in own if quotes.plain(line.text) == quotes.plain(proposal.quote)] or own
    conversation, line = max(own, key=lambda pair: _shares_a_word(proposal.value, _up_to(*pair)[-2:]))
    return Sourced(proposal, conversation, line, _statement(proposal, conversation, line, now))


def _is_own(quote: str, text: str) -> bool:
    """Whether at least a part of the quote stands outside quotation marks."""
    places = [quotes.plain(each).count(quotes.plain(quote)) for each in (text, *quotes.quotations(text))]
    return places[0] > sum(places[1:])


def _check_form(proposal: ProposedFact) -> None:
    said = " ".join([proposal.subject, proposal.attribute, proposal.value, proposal.sentence, *proposal.about])
    if MASK in mask(said) or proposal.value == MASK[1:-1]:
        raise Refused("it is a credential")
    if not 0 < len(key(proposal.attribute)) <= MOST_NAME_CHARS or key(proposal.attribute) == ALIAS:
        raise Refused("the attribute is not a name for the value")
    if not 0 < len(proposal.value.strip()) <= MOST_VALUE_CHARS or len(proposal.sentence) > MOST_SENTENCE_CHARS:
        raise Refused("the value is a remark, not a value")


def _up_to(conversation: Conversation, line: Line) -> Sequence[Line]:
    return conversation.lines[: conversation.lines.index(line) + 1]


def _shares_a_word(value: str, lines: Iterable[Line]) -> bool:
    """Only the start of a word is compared, since many languages inflect its end. Numbers are compared whole."""

    def stems(text: str) -> set[str]:
        return {word[:_STEM_CHARS] if word.isalpha() else word for word in scripts.words(fold(text))}

    return any(stems(value) & stems(line.text) for line in lines)


def _statement(proposal: ProposedFact, conversation: Conversation, line: Line, now: datetime) -> Statement:
    entry, common = line.entry, attributes.common(proposal.attribute)
    is_writer = key(proposal.subject).removeprefix("the ") in (USER, key(line.writer), key(entry.speaker or USER))
    subject = line.writer if is_writer else _one_line(proposal.subject)
    names = [_one_line(name)[:MOST_NAME_CHARS] for name in proposal.about[:MOST_NAMES] if key(name) not in ("", USER)]
    happened, start = _period(proposal.happened)
    statement = Statement(
        verb="add",
        subject=subject,
        attribute=attributes.canonical(proposal.attribute),
        value=_one_line(proposal.value),
        valid_from=min(start or entry.at, entry.at),
        origin=entry.origin,
        at=now,
        pinned=bool(common and common.pinned and subject == USER),
        entry_id=entry.id,
        quote=_as_written(proposal.quote, line.text),
        text=_one_line(proposal.sentence) or None,
        # The writer is listed too, so that a fact about someone else is linked to the person who told it.
        about=[name for name in dict.fromkeys([*names, line.writer]) if key(name) != key(subject)] or None,
        happened=happened,
    )
    return replace(statement, context_ids=_context_ids(statement, _up_to(conversation, line)))


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _period(happened: str) -> tuple[str | None, datetime | None]:
    """The date and its start, or nothing if the model wrote it in another form."""
    for form in ("%Y-%m-%d", "%Y-%m", "%Y"):
        with suppress(ValueError):
            start = datetime.strptime(happened.strip(), form).replace(tzinfo=UTC)
            return (f"{start:{form}}", start) if start.year >= 1900 else (None, None)
    return None, None


def _as_written(quote: str, text: str) -> str:
    """The whole sentence, so that no "not" or "if" is cut away. Models also tidy what they quote."""
    whole = next((each for each in sentences(text) if quotes.holds(each, quote)), quote)
    return (whole if len(whole) <= MOST_QUOTE_CHARS else quote)[:MOST_QUOTE_CHARS]


def _context_ids(statement: Statement, lines: Sequence[Line]) -> list[int] | None:
    """The latest earlier lines that hold the fact's words which its own line lacks."""
    said = f"{statement.subject} {statement.value} {statement.text or ''}"
    lacking = set(analyse(said)).difference(analyse(f"{USER} {lines[-1].writer} {lines[-1].text}"))
    found = []
    for line in reversed(lines[:-1]):
        if supplied := lacking.intersection(analyse(line.text)):
            found.append(line.entry.id)
            lacking -= supplied
    return found or None
