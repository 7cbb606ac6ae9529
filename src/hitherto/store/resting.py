"""Spaces in which the worker has nothing to do. Any write that changes a space's row ends its rest."""

from datetime import datetime, timedelta

from sqlalchemy import or_, select

from hitherto.store.database import Database
from hitherto.store.schema import STAGING, spaces
from hitherto.store.space import Space, Tx

LONGEST = timedelta(days=1)


def awake(database: Database, now: datetime, *, has_model: bool) -> list[str]:
    """The names of the spaces that a round must look at. A worker with a model may find more to do."""
    until = spaces.c.rests_until
    # A rest that ends too far ahead was given before the clock went back.
    reasons = [until.is_(None), until <= now, until > now + LONGEST, *([~spaces.c.rests_with_model] * has_model)]
    with database.transaction(write=False) as connection:
        names = connection.scalars(select(spaces.c.name).where(or_(*reasons)))
        return sorted(name for name in names if not name.startswith(STAGING))


def rest(space: Space, seen: Tx, until: datetime, *, has_model: bool) -> None:
    """Unless the space has changed since `seen`, the read that found nothing to do."""
    with space.write() as tx:
        if _state(tx) == _state(seen):
            marked = {"rests_until": min(until, tx.now + LONGEST), "rests_with_model": has_model}
            tx.execute(spaces.update().where(spaces.c.id == tx.space_id).values(marked))


def _state(tx: Tx) -> tuple[object, ...]:
    return tx.space_id, tx.counter, tx.erasures, tx.settings, tx.versions
