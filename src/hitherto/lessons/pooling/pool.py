"""What a shared space does with contributions: adopts lessons, sums outcomes, and withdraws both."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import case, func, select

from hitherto.lessons import credit, storage, writer
from hitherto.lessons.pooling import agreement, contributions
from hitherto.lessons.pooling.agreement import Group
from hitherto.lessons.storage import Form, Trigger
from hitherto.lessons.tables import adoptions, contributed_credits, pooled_credits, situations
from hitherto.log import Origin
from hitherto.recall import Index
from hitherto.store import Space, Tx

MOST_FROM_ONE = 2.0
"""The most weight that one space's outcomes have for a situation, so that no one person proves or retires it."""
_MOST_TRIGGERS = 10


@dataclass(frozen=True)
class Candidate:
    """A lesson of contributing spaces that too few of them have learned for it to be shared without approval."""

    id: str
    text: str
    """Without the names and ids that code can find. Read it for others before you adopt it."""
    kind: Form
    spaces: int
    """How many spaces have learned it."""


def groups(space: Space, index: Index) -> list[Group]:
    """May raise `ModelError`."""
    with space.read() as tx:
        found = list(contributions.gather(tx, space.name)) if tx.settings.get("accepts") else []
    return agreement.groups(found, index.vectors, index.floor) if found else []


def _adopted(tx: Tx) -> dict[tuple[str, int], int]:
    return {(row.source, row.source_lesson_id): row.lesson_id for row in tx.execute(tx.select(adoptions))}


def _adopted_as(group: Group, adopted: Mapping[tuple[str, int], int]) -> int | None:
    return next(filter(None, (adopted.get((each.source, each.lesson_id)) for each in group.members)), None)


def candidates(tx: Tx, found: Sequence[Group]) -> dict[Candidate, Group]:
    """The most widely learned first."""
    adopted = _adopted(tx)
    waiting = sorted((group for group in found if not _adopted_as(group, adopted)), key=lambda group: -group.spaces)
    return {_candidate(group): group for group in waiting}


def _candidate(group: Group) -> Candidate:
    first = group.members[0]
    return Candidate(f"{first.source[:8]}-{first.lesson_id}", first.text, first.kind, group.spaces)


def adopt_agreed(tx: Tx, found: Sequence[Group], changeset_id: int) -> None:
    adopted = _adopted(tx)
    for group in found:
        if lesson_id := _adopted_as(group, adopted):
            _note_support(tx, lesson_id, group, 0, is_worded=False)
        elif group.spaces >= group.needed and (text := group.agreed()):
            lesson_id = _teach(tx, group, text, "agent", changeset_id)
            # A fix or an example has the same text in every space, so none of them gave it.
            _note_support(tx, lesson_id, group, group.needed, is_worded=group.members[0].kind == "rule")


def adopt(tx: Tx, group: Group, text: str | None) -> int:
    """Adopt a group that the operator approved. With the operator's own `text`, it outlasts the contributors'."""
    lesson_id = _teach(tx, group, text or group.members[0].text, "operator", None)
    _note_support(tx, lesson_id, group, 0, is_worded=text is None)
    writer.make_room(tx)
    return lesson_id


def _teach(tx: Tx, group: Group, text: str, origin: Origin, changeset_id: int | None) -> int:
    first = group.members[0]
    triggers: list[tuple[Trigger, str]] = [("request", storage.situation_text(text))] * (first.kind == "rule")
    for trigger, when in list(dict.fromkeys(triggers + first.triggers))[:_MOST_TRIGGERS]:
        lesson_id, _ = writer.teach(tx, text, when, origin, kind=first.kind, trigger=trigger, changeset_id=changeset_id)
    return lesson_id


def _note_support(tx: Tx, lesson_id: int, group: Group, needed: int, *, is_worded: bool) -> None:
    rows = [
        {"source": each.source, "source_lesson_id": each.lesson_id, "gave_wording": is_worded and not place}
        for place, each in enumerate(group.members)
    ]
    tx.insert(adoptions, [row | {"lesson_id": lesson_id, "needed": needed} for row in rows], skip_existing=True)


def unsupported(tx: Tx, pool: str) -> list[int]:
    """The adopted lessons that have lost their wording's source, or too many of the spaces that they rest on.

    A space that is not in this store at all, as after a restore elsewhere, has withdrawn nothing.
    """
    by_lesson = defaultdict(list)
    for row in tx.execute(tx.select(adoptions)).all():
        by_lesson[row.lesson_id].append(row)
    others = contributions.other_spaces(tx, pool) if by_lesson else {}

    def stands(source: str, lesson_id: int) -> bool:
        other = others.get(source)
        return source not in others or (other is not None and bool(storage.situations_of(other, lesson_id)))

    ended = []
    for lesson_id, rows in by_lesson.items():
        kept = [row for row in rows if stands(row.source, row.source_lesson_id)]
        lost_wording = any(row.gave_wording and row not in kept for row in rows)
        if lost_wording or len({row.source for row in kept}) < max(row.needed for row in rows):
            ended.append(lesson_id)
    return ended


def sum_credits(tx: Tx, pool: str) -> None:
    """Bring each situation's record up to date with the outcomes in the contributing spaces."""
    given = contributed_credits.c
    sums = (func.sum(case((sign * given.score > 0, sign * given.score * given.weight), else_=0.0)) for sign in (1, -1))
    query = select(given.space_id, given.situation_id, *sums).where(given.pool == pool, ~given.void)
    accepted = {other.space_id for other in contributions.other_spaces(tx, pool).values() if other}
    totals: dict[int, tuple[float, float]] = {}
    for space_id, situation_id, wins, losses in map(
        tuple, tx.execute(query.group_by(given.space_id, given.situation_id))
    ):
        if space_id in accepted and wins + losses:
            scale, (won, lost) = min(MOST_FROM_ONE / (wins + losses), 1), totals.get(situation_id, (0, 0))
            totals[situation_id] = round(won + scale * wins, 6), round(lost + scale * losses, 6)
    totals = {id_: totals[id_] for id_ in tx.ids(situations.c.id, situations.c.id, totals)}
    stored = {row.situation_id: (row.wins, row.losses) for row in tx.execute(tx.select(pooled_credits))}
    changed = {id_ for id_ in totals | stored if totals.get(id_) != stored.get(id_)}
    tx.delete_in(pooled_credits.c.situation_id, changed)
    rows = [{"situation_id": id_, "wins": totals[id_][0], "losses": totals[id_][1]} for id_ in changed & totals.keys()]
    tx.insert(pooled_credits, rows)
    credit.recount(tx, changed)


def contributed_to(space: Space) -> Space | None:
    """The shared space that this one contributes to, if that accepts it."""
    with space.read() as tx:
        name = tx.settings.get("contributes_to")
    if not name or name == space.name:
        return None
    with (shared := replace(space, name=name)).read() as tx:
        return shared if contributions.accepts(tx, space.name) else None
