"""Limits the size of things' histories, even when many ids appear once and never again."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import case, func

from hitherto.store import Tx
from hitherto.store.space import batches
from hitherto.text import names
from hitherto.text.health import Health
from hitherto.things.events import SEEN
from hitherto.things.tables import thing_events as table

EVERY = 1_000
"""How many events are added between two prunings."""
MOST_SHORT_LIVED = 5_000
"""How many short-lived things are kept: those seen within one day only, and never acted on or spoken of."""
MOST_EVENTS = 500
"""For one thing. Its oldest go first, and the log still has them."""

_C = table.c


def surplus(families: Mapping[object, Sequence[str]], room: int) -> Iterable[str]:
    """The things to delete: the oldest in the largest groups of like names, so request ids cannot displace a host."""
    sizes = sorted(map(len, families.values()))
    for smaller, size in enumerate(sizes):
        if size * (len(sizes) - smaller) > room:
            cap = room // (len(sizes) - smaller)
            return (short for members in families.values() for short in members[: max(len(members) - cap, 0)])
        room -= size
    return ()


def prune(tx: Tx) -> None:
    is_kept = _C.kind.not_in((*SEEN, "result")) | ((_C.kind == "state") & _C.ended_id.is_(None))
    summary = tx.select(
        table,
        _C.short,
        func.count().label("events"),
        func.max(case((is_kept, 1), else_=0)).label("is_kept"),
        func.max(_C.health).label("health"),
        func.min(_C.at).label("first"),
        func.max(_C.at).label("last"),
    )
    families: dict[object, list[str]] = {}
    for thing in tx.execute(summary.group_by(_C.short).order_by(func.max(_C.entry_id))).all():
        if thing.events > MOST_EVENTS:
            _shorten(tx, thing.short)
        elif not thing.is_kept and (thing.last - thing.first).days < 1:
            family = names.family(thing.short) or names.is_opaque(thing.short)
            families.setdefault((family, thing.health == Health.TROUBLED), []).append(thing.short)
    for shorts in batches(surplus(families, MOST_SHORT_LIVED)):
        tx.delete(table, _C.short.in_(shorts))


def _shorten(tx: Tx, short: str) -> None:
    """Routine events go before trouble and decisions do."""
    is_routine = _C.kind.in_((*SEEN, "call", "result")) & (_C.health != int(Health.TROUBLED))
    is_over = (_C.kind != "state") | _C.ended_id.is_not(None)
    for part in (is_routine, ~is_routine):
        own = (_C.short == short, part, is_over)
        newest = tx.select(table, _C.entry_id).where(*own).order_by(_C.entry_id.desc())
        if cut := tx.execute(newest.offset(MOST_EVENTS // 2).limit(1)).scalar():
            tx.delete(table, *own, _C.entry_id <= cut)
