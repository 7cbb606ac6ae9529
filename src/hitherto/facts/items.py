"""Facts as a prompt shows them: the pinned ones, those that a turn is about, and notes on outdated passages."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice, takewhile
from operator import attrgetter

from hitherto.context.items.sharing import from_shared
from hitherto.context.markup import PINNED
from hitherto.errors import ModelError
from hitherto.facts import FACT, profile, search, storage, wording
from hitherto.facts.timeline import USER, Fact, is_thread_person, key, person_of
from hitherto.kinds import Item, Offer, Quote, Turn
from hitherto.log import threads
from hitherto.recall import Index
from hitherto.store import Tx
from hitherto.text.person import is_first_person
from hitherto.text.terms import analyse

MOST_FACTS = 24
_REQUEST_CHARS = 8_000
MOST_UNASKED = 8
"""How many of the speaker's facts may come with a turn that shares no word with them."""


def _visible(found: Sequence[Fact], is_shared: bool, speaking: Collection[str] = ()) -> list[Fact]:
    """Drop other people's facts: those about a shared space's `user`, and those learned of another thread's person."""

    def is_anothers(name: str, fact: Fact) -> bool:
        is_learned = bool(fact.sources or fact.text or fact.about)
        return (is_shared and key(name) == USER) or (
            is_learned and is_thread_person(name) and key(name) not in speaking
        )

    return [fact for fact in found if not any(is_anothers(name, fact) for name in (fact.subject, *fact.about))]


def pinned(tx: Tx, *, is_shared: bool) -> list[Item]:
    """The profile's lines are shown here and not with core, so that they share a bounded part of the budget."""
    listed, is_ours = profile.listed(tx)
    found = {fact.id: fact for fact in [*storage.pinned(tx), *(listed if is_ours else ())]}
    return [
        Item(PINNED, wording.line(fact), fact.id, "pinned fact" if fact.pinned else "in the profile")
        for fact in _visible(list(found.values()), is_shared)
    ]


def for_turn(turn: Turn, index: Index) -> list[Offer]:
    """The facts for the request, and for whatever else has come since the agent last spoke, such as feedback."""
    told = takewhile(lambda entry: entry.role == "user", reversed(turn.conversation))
    text = "\n".join(dict.fromkeys(entry.text[:_REQUEST_CHARS] for entry in (*told, turn.request) if entry))
    with turn.space.read() as tx:
        shared = from_shared(tx, lambda other: _for_request(other, text, {USER}, {}, is_shared=True))
        if not storage.exist(tx):
            return [Offer([item], 0.5) for item in shared]
    try:
        cosines = search.related(turn.space, index, turn.request.text[:_REQUEST_CHARS] if turn.request else "")
    except ModelError as error:
        turn.left_out.append(("facts by meaning", str(error)))
        cosines = {}
    with turn.space.read() as tx:
        names = [person_of(name) for name in threads.names(tx, turn.thread_id).values()] if turn.thread_id else []
        speaking = {key(name) for name in (USER, *names, turn.request and turn.request.speaker) if name}
        own = _for_request(tx, text, speaking, cosines)
    in_head = {(item.source_id, item.text) for item in turn.shown if item.section == PINNED}
    return [Offer([item], 0.5) for item in own + shared if (item.source_id, item.text) not in in_head]


def _for_request(
    tx: Tx, request: str, speaking: Collection[str], cosines: Mapping[int, float], *, is_shared: bool = False
) -> list[Item]:
    """Facts about whatever the request names come first, then those that share most with it."""
    named, asked = storage.subjects_in(tx, request), set(analyse(request))
    # The speaker's facts are read apart, because that read is the same at every turn and so is cached.
    own = storage.history(tx, speaking)
    # Of those that share no word with the request, only the newest without a sentence can be chosen.
    sharing = [fact for fact in own if not asked.isdisjoint(search.all_terms(fact))]
    bare = sorted((fact for fact in own if not fact.text), key=attrgetter("id"), reverse=True)
    others = (fact for fact in bare if asked.isdisjoint(search.all_terms(fact)) and fact.holds_at(tx.now))
    newest = islice(
        (fact for fact in others if _visible([fact], is_shared, speaking) and key(fact.subject) not in named),
        MOST_UNASKED,
    )
    known = [*sharing, *newest, *storage.history(tx, named), *storage.with_statements(tx, cosines)]
    found = {fact.id: fact for fact in known}
    rated = [
        (key(fact.subject) in named, len(asked & search.terms(fact)), search.cosine(fact, cosines), fact)
        for fact in _visible(storage.holding(found.values(), tx.now), is_shared, speaking)
    ]
    rated.sort(key=lambda each: (not each[0], -each[1] / 10 - each[2], -each[3].id))
    # One word shared with a fact's sentence is too little. Facts with no sentence have no vector, so they need less.
    is_personal = is_first_person(request, plural=False)
    chosen: list[Fact] = []
    unasked: list[Fact] = []
    for is_named, shared, cosine, fact in rated:
        if (
            is_named
            or shared > 1
            or (shared and cosine)
            or asked.intersection(analyse(f"{key(fact.attribute)} {fact.value}"))
        ):
            chosen.append(fact)
        elif cosine or (is_personal and not fact.text):
            unasked.append(fact)
    return [
        Item(FACT, wording.line(fact), fact.id, f"the turn is about {fact.subject}")
        for fact in chosen[:MOST_FACTS] + unasked[:MOST_UNASKED]
    ]


def corrections(tx: Tx, quotes: Sequence[Quote]) -> dict[int, list[Item]]:
    """By entry id, a note for each value that a quote states and that has ended since."""
    if not storage.exist(tx):
        return {}
    named = storage.subjects_in(tx, "\n".join(f"{quote.speaker or ''} {quote.text}" for quote in quotes))
    sourced = storage.from_entries(tx, {quote.entry_id for quote in quotes})
    others = {*named, *(key(each.subject) for each in sourced)} - {USER}
    known = list({fact.id: fact for fact in [*storage.history(tx, [USER]), *storage.history(tx, others)]}.values())
    if all(fact.valid_until is None for fact in known):
        return {}
    aliases = storage.aliases(tx)
    names = {fact.subject: [fact.subject] for fact in known}
    for alias, subject in aliases.items():
        names.setdefault(subject, []).append(alias)
    notes: dict[int, list[Item]] = {}
    for quote in quotes:
        own = {each.id for each in sourced if each.entry_id == quote.entry_id}
        earlier = [fact for fact in known if fact.ending_id not in own]  # The words that ended a fact are not outdated.
        notes.setdefault(quote.entry_id, []).extend(_outdated(quote, earlier, names, tx.now))
    return notes


def _outdated(quote: Quote, known: Sequence[Fact], names: dict[str, list[str]], now: datetime) -> Iterator[Item]:
    told = set()
    for old in known:
        topic = key(old.subject), key(old.attribute)
        if old.valid_until is None or old.valid_until > now or topic in told:
            continue
        is_source = any(
            each.entry_id == quote.entry_id and each.quote and _overlap(each.quote, quote.text) for each in old.sources
        )
        is_about = (topic[0] == USER and quote.origin != "external") or any(
            storage.says(f"{quote.speaker or ''} {quote.text}", name) for name in names[old.subject]
        )
        if not is_source and not (is_about and storage.says(quote.text, str(old.value))):
            continue
        current = [fact for fact in storage.holding(known, now) if (key(fact.subject), key(fact.attribute)) == topic]
        successor = current[-1] if current and old.ended_by in ("replacement", "correction") else None
        is_back = any(fact.value == old.value for fact in current)
        if is_back or (successor and storage.says(quote.text, str(successor.value))):
            continue
        told.add(topic)
        if successor:
            news = f"it has been replaced by {wording.line(successor)}"
        elif old.text:
            news = f"since {old.valid_until:%Y-%m-%d}, this is no longer true: {old.text}"
        else:
            news = f"{old.subject} / {old.attribute} stopped being {old.value} on {old.valid_until:%Y-%m-%d}"
        text = f"Entry {quote.entry_id} is out of date: {news}"
        yield Item(FACT, text, (successor or old).id, "corrects a recalled passage")


def _overlap(one: str, other: str) -> bool:
    return one in other or other in one
