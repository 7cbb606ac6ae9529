"""Facts as a prompt shows them: the pinned ones, those that a turn is about, and notes on outdated passages."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from hitherto.context.markup import Item
from hitherto.facts import storage
from hitherto.facts.timeline import USER, Fact, key
from hitherto.recall import Hit
from hitherto.store import Tx
from hitherto.text.person import is_first_person
from hitherto.text.terms import analyse
from hitherto.values import to_json

MOST_FACTS = 24
MOST_UNASKED = 8
"""How many of the user's facts come with a turn that speaks of the user and of none of them."""
_ENDED = "no longer pinned"


def _line(fact: Fact) -> str:
    value = fact.value if isinstance(fact.value, str) else to_json(fact.value)
    notes = [f"since {fact.valid_from:%Y-%m-%d}"]
    notes += [f"until {fact.valid_until:%Y-%m-%d %H:%M}Z"] if fact.valid_until else []
    notes += ["your own note"] * (fact.origin == "agent")
    return f"{fact.subject} / {fact.attribute}: {value} ({', '.join(notes)})"


def pinned(tx: Tx) -> list[Item]:
    return [Item("pinned", _line(fact), fact.id, "pinned fact") for fact in storage.pinned(tx)]


def pinned_changes(current: Sequence[Item], shown: Sequence[Item]) -> list[Item]:
    """Notes for the pinned facts that are new since the frame began, and for those that have ended."""
    now = {item.source_id: item for item in current if item.kind == "pinned"}
    before = {item.source_id: item for item in shown if item.kind == "pinned" and item.source_id}
    # Where some were left out for want of room, being absent does not mean having ended.
    verdict = "No longer pinned, and may have changed" if None in now else "Out of date, or no longer pinned"
    ended = [
        Item("pinned", f"{verdict}: {item.text}", id_, item.why.replace("pinned fact", _ENDED))
        for id_, item in before.items()
        if id_ not in now and not item.why.startswith(_ENDED)
    ]
    return ended + [item for id_, item in now.items() if id_ and (id_ not in before or before[id_].text != item.text)]


def for_request(tx: Tx, request: str, speaker: str | None) -> list[Item]:
    """The facts about whatever the request names, then the user's; of each, those that share its other words first."""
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
    return [Item("fact", _line(fact), fact.id, f"the turn is about {fact.subject}") for fact in chosen]


def corrections(tx: Tx, hits: Sequence[Hit]) -> dict[int, list[Item]]:
    """By entry id, a note for each value that a passage states and that has ended since."""
    if not hits:
        return {}
    known = storage.history(
        tx, {USER, *storage.subjects_in(tx, "\n".join(f"{h.speaker or ''} {h.text}" for h in hits))}
    )
    aliases = storage.aliases(tx)
    names = {fact.subject: [fact.subject] for fact in known}
    for alias, subject in aliases.items():
        names.setdefault(subject, []).append(alias)
    notes: dict[int, list[Item]] = {}
    for hit in hits:
        notes.setdefault(hit.entry_id, []).extend(_outdated(hit, known, names, tx.now))
    return notes


def _outdated(hit: Hit, known: Sequence[Fact], names: dict[str, list[str]], now: datetime) -> Iterator[Item]:
    told = set()
    for old in known:
        topic = key(old.subject), key(old.attribute)
        if (
            old.valid_until is None
            or old.valid_until > now
            or topic in told
            or not storage.says(hit.text, str(old.value))
        ):
            continue
        is_source = any(source.entry_id == hit.entry_id for source in old.sources)
        is_about = (topic[0] == USER and hit.origin != "external") or any(
            storage.says(f"{hit.speaker or ''} {hit.text}", name) for name in names[old.subject]
        )
        current = [fact for fact in storage.holding(known, now) if (key(fact.subject), key(fact.attribute)) == topic]
        successor = current[-1] if current and old.ended_by == "replacement" else None
        is_back = any(fact.value == old.value for fact in current)
        if not (is_source or is_about) or is_back or (successor and storage.says(hit.text, str(successor.value))):
            continue
        told.add(topic)
        if successor:
            news = f"it has been replaced by {_line(successor)}"
        else:
            news = f"{old.subject} / {old.attribute} stopped being {old.value} on {old.valid_until:%Y-%m-%d}"
        text = f"Entry {hit.entry_id} is out of date: {news}"
        yield Item("fact", text, (successor or old).id, "corrects a recalled passage")
