"""Facts as a prompt shows them: the pinned ones, those that a turn is about, and notes on outdated passages."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import takewhile

from hitherto.context.items.sharing import from_shared
from hitherto.context.markup import PINNED
from hitherto.facts import storage
from hitherto.facts.timeline import USER, Fact, key
from hitherto.kinds import Item, Quote, Section, Turn, section
from hitherto.store import Tx
from hitherto.text.person import is_first_person
from hitherto.text.terms import analyse
from hitherto.values import to_json

FACT = section("fact", Section(140, "facts", "Known facts that may bear on this turn."))
MOST_FACTS = 24
_REQUEST_CHARS = 8_000
MOST_UNASKED = 8
"""How many of the user's facts come with a turn that speaks of the user and of none of them."""


def _line(fact: Fact) -> str:
    value = fact.value if isinstance(fact.value, str) else to_json(fact.value)
    notes = [f"since {fact.valid_from:%Y-%m-%d}"]
    notes += [f"until {fact.valid_until:%Y-%m-%d %H:%M}Z"] if fact.valid_until else []
    notes += ["your own note"] * (fact.origin == "agent")
    return f"{fact.subject} / {fact.attribute}: {value} ({', '.join(notes)})"


def _visible(found: Sequence[Fact], is_shared: bool) -> list[Fact]:
    """A shared space's `user` is another person, so facts about them stay in that space."""
    return [fact for fact in found if not is_shared or key(fact.subject) != USER]


def pinned(tx: Tx, *, is_shared: bool) -> list[Item]:
    return [Item(PINNED, _line(fact), fact.id, "pinned fact") for fact in _visible(storage.pinned(tx), is_shared)]


def for_turn(tx: Tx, turn: Turn) -> list[Item]:
    """The facts for the request, and for whatever else has come since the agent last spoke, such as feedback."""
    told = takewhile(lambda entry: entry.role == "user", reversed(turn.conversation))
    text = "\n".join(dict.fromkeys(entry.text[:_REQUEST_CHARS] for entry in (*told, turn.request) if entry))
    own = _for_request(tx, text, turn.request.speaker if turn.request else None) if storage.exist(tx) else []
    return own + from_shared(tx, lambda other: _for_request(other, text, None, is_shared=True))


def _for_request(tx: Tx, request: str, speaker: str | None, *, is_shared: bool = False) -> list[Item]:
    """Facts about whatever the request names come first, then the user's. Ties go to those that share more words."""
    named = storage.subjects_in(tx, request)
    speaking = {USER, *([speaker] if speaker else [])}
    is_personal = is_first_person(request, plural=False)
    asked = set(analyse(request))
    rated = [
        (len(asked.intersection(analyse(f"{key(fact.attribute)} {fact.value}"))), key(fact.subject) in named, fact)
        for fact in storage.holding(storage.history(tx, named | speaking), tx.now)
    ]
    rated.sort(key=lambda each: (not each[1], -each[0], -each[2].id))
    chosen = [fact for shared, is_named, fact in rated if shared or is_named][:MOST_FACTS]
    chosen += [fact for shared, is_named, fact in rated if is_personal and not shared and not is_named][:MOST_UNASKED]
    return [
        Item(FACT, _line(fact), fact.id, f"the turn is about {fact.subject}") for fact in _visible(chosen, is_shared)
    ]


def corrections(tx: Tx, quotes: Sequence[Quote]) -> dict[int, list[Item]]:
    """By entry id, a note for each value that a quote states and that has ended since."""
    if not storage.exist(tx):
        return {}
    known = storage.history(
        tx, {USER, *storage.subjects_in(tx, "\n".join(f"{q.speaker or ''} {q.text}" for q in quotes))}
    )
    aliases = storage.aliases(tx)
    names = {fact.subject: [fact.subject] for fact in known}
    for alias, subject in aliases.items():
        names.setdefault(subject, []).append(alias)
    notes: dict[int, list[Item]] = {}
    for quote in quotes:
        notes.setdefault(quote.entry_id, []).extend(_outdated(quote, known, names, tx.now))
    return notes


def _outdated(quote: Quote, known: Sequence[Fact], names: dict[str, list[str]], now: datetime) -> Iterator[Item]:
    told = set()
    for old in known:
        topic = key(old.subject), key(old.attribute)
        if (
            old.valid_until is None
            or old.valid_until > now
            or topic in told
            or not storage.says(quote.text, str(old.value))
        ):
            continue
        is_source = any(source.entry_id == quote.entry_id for source in old.sources)
        is_about = (topic[0] == USER and quote.origin != "external") or any(
            storage.says(f"{quote.speaker or ''} {quote.text}", name) for name in names[old.subject]
        )
        current = [fact for fact in storage.holding(known, now) if (key(fact.subject), key(fact.attribute)) == topic]
        successor = current[-1] if current and old.ended_by == "replacement" else None
        is_back = any(fact.value == old.value for fact in current)
        if not (is_source or is_about) or is_back or (successor and storage.says(quote.text, str(successor.value))):
            continue
        told.add(topic)
        if successor:
            news = f"it has been replaced by {_line(successor)}"
        else:
            news = f"{old.subject} / {old.attribute} stopped being {old.value} on {old.valid_until:%Y-%m-%d}"
        text = f"Entry {quote.entry_id} is out of date: {news}"
        yield Item(FACT, text, (successor or old).id, "corrects a recalled passage")
