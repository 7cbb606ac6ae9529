"""Items that come from a shared space.

Their `source_id` is negated, since each space numbers its own rows. Their `why` names the space and counts
its withdrawals, which is how a reader learns that its prompt may show something that is gone.
"""

from collections.abc import Iterable
from dataclasses import replace

from hitherto.context.markup import Item
from hitherto.store import Tx, sharing


def label(space: str) -> str:
    return f", shared by {space!r} at revision "


def borrowed(items: Iterable[Item], space: str, tx: Tx) -> list[Item]:
    mark = f"{label(space)}{tx.erasures}"
    return [replace(item, source_id=-(item.source_id or 0), why=item.why + mark) for item in items]


def is_outdated(tx: Tx, shown: Iterable[Item]) -> bool:
    """Whether a space that one of the items came from has withdrawn something since, or is no longer read."""
    if not (theirs := [item for item in shown if (item.source_id or 0) < 0]):
        return False
    marks = tuple(f"{label(name)}{other.erasures}" for name, other in sharing.shared(tx).items())
    return not all(item.why.endswith(marks) for item in theirs)
