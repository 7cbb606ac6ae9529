"""The profile: a section of core that lists what matters most about the space's person, one fact to a line.

Only consolidation adds lines. A line goes as soon as its fact is out of force.
"""

import re
from collections.abc import Collection, Iterable

from sqlalchemy import func

from hitherto.facts import attributes, storage, wording
from hitherto.facts.timeline import USER, Fact, key
from hitherto.oversight import core
from hitherto.oversight.core import PROFILE, CoreEdit
from hitherto.oversight.tables import core_edits
from hitherto.store import Tx
from hitherto.store.cache import cached
from hitherto.store.space import prepared

MAX_BYTES = 1_200
LONGEST_LINE = 240
MOST_OF_ONE_ATTRIBUTE = 3

_LINE = re.compile(r"^- .* \[fact (\d+)\]$", re.MULTILINE)
_LATEST = prepared(core_edits, func.max(core_edits.c.id)).where(core_edits.c.section == PROFILE, ~core_edits.c.void)
_PLACES = {each.name: place for place, each in enumerate(attributes.COMMON)}


def facts(tx: Tx) -> list[Fact]:
    """What holds about the person, and what they have told of their own people and things. Most important first."""
    return sorted(storage.holding(storage.about(tx, USER), tx.now), key=_rank)


def _rank(fact: Fact) -> tuple[object, ...]:
    place = _PLACES.get(attributes.canonical(fact.attribute), len(_PLACES)) if fact.pinned else 0
    is_event = fact.happened is not None and not fact.pinned
    return not fact.pinned, place, key(fact.subject) != USER, -len(fact.sources), is_event, -fact.id


def _line(fact: Fact) -> str:
    return f"- {' '.join((fact.text or wording.triple(fact)).split())} [fact {fact.id}]"


def text_of(ranked: Iterable[Fact], room: int) -> str:
    lines: list[str] = []
    topics: list[tuple[str, str]] = []
    for fact in ranked:
        line, topic = _line(fact), (key(fact.subject), key(fact.attribute))
        is_settled = fact.valid_until is None and fact.disputed is None
        is_wanted = is_settled and len(line) <= LONGEST_LINE and topics.count(topic) < MOST_OF_ONE_ATTRIBUTE
        if is_wanted and len("\n".join([*lines, line]).encode()) <= room:
            lines.append(line)
            topics.append(topic)
    return "\n".join(lines)


@cached(core_edits)
def _current(tx: Tx) -> CoreEdit | None:
    id_ = tx.run(_LATEST).scalar()
    return core.history(tx, core_edits.c.id == id_)[0] if id_ else None


def _ids(text: str) -> list[int]:
    return [int(id_) for id_ in _LINE.findall(text)]


def listed(tx: Tx) -> tuple[list[Fact], bool]:
    """The facts in force that the section lists, and whether it is still consolidation's own."""
    if (edit := _current(tx)) is None:
        return [], True
    ids = _ids(edit.text)
    found = {fact.id: fact for fact in storage.holding(storage.with_statements(tx, set(ids)), tx.now)}
    return [found[id_] for id_ in ids if id_ in found], core.is_profile(edit)


def rewrite(tx: Tx, changeset_id: int) -> None:
    """Write the profile, unless a person has edited it. A removed or undone one returns only when the facts change."""
    edit = _current(tx)
    if edit and edit.text and not core.is_profile(edit):
        return
    others = core.texts(each for each in core.current(tx) if each.section != PROFILE)
    room = core.MAX_BYTES - len(core.markdown(others | {PROFILE: " "}).encode())
    text = text_of(facts(tx), min(room, MAX_BYTES))
    ours = (core_edits.c.section == PROFILE, core_edits.c.changeset_id.is_not(None))
    last = tx.execute(tx.select(core_edits, core_edits.c.text).where(*ours).order_by(core_edits.c.id.desc()).limit(1))
    if text != last.scalar():
        core.write(tx, {PROFILE: text}, "agent", changeset_id)


def prune(tx: Tx, also: Collection[int] = ()) -> None:
    """Take out the lines whose facts are out of force, and those of `also`."""
    if (edit := _current(tx)) and (ids := _ids(edit.text)):
        kept = {fact.id for fact in listed(tx)[0]}.difference(also)
        if gone := set(ids) - kept:
            core.write(tx, {PROFILE: _without(edit.text, gone)}, edit.origin)


def remove_to_make_room(tx: Tx) -> bool:
    """Remove the section if it is consolidation's, to make room for another. Returns whether there was one."""
    edit = _current(tx)
    return bool(edit and core.is_profile(edit) and core.write(tx, {PROFILE: ""}, "agent"))


def added_by(tx: Tx, changeset_id: int) -> set[int]:
    """The facts whose lines the changeset put in."""
    own = tx.select(core_edits).where(core_edits.c.section == PROFILE, core_edits.c.changeset_id == changeset_id)
    return {
        id_
        for edit in tx.execute(own).all()
        for id_ in set(_ids(edit.text)) - set(_ids(core.texts(core.current(tx, as_of=edit.id - 1)).get(PROFILE, "")))
    }


def erase(tx: Tx, statement_ids: Collection[int]) -> set[int]:
    """Take these facts' lines out of every version, and return the ids of the edits that held one."""
    changed = set()
    for edit in tx.execute(tx.select(core_edits).where(core_edits.c.section == PROFILE)).all():
        if (text := _without(edit.text, statement_ids)) != edit.text:
            tx.update(core_edits, core_edits.c.id == edit.id, text=text)
            changed.add(edit.id)
    return changed


def _without(text: str, ids: Collection[int]) -> str:
    return "\n".join(line for line in text.split("\n") if not any(id_ in ids for id_ in _ids(line)))
