"""Items that come from a shared space. Their `source_id` is negated, since each space numbers its own rows."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from hitherto.kinds import Item, Shared
from hitherto.store import Tx, sharing


def borrowed(item: Item, space: str, tx: Tx) -> Item:
    """The item as another space's prompt holds it. `tx` reads the shared space."""
    return replace(item, source_id=-(item.source_id or 0), shared=Shared(space, tx.erasures))


def from_shared(tx: Tx, read: Callable[[Tx], Iterable[Item]]) -> list[Item]:
    """What `read` finds in each of the shared spaces that this one reads."""
    return [borrowed(item, name, other) for name, other in sharing.shared(tx).items() for item in read(other)]


def is_outdated(tx: Tx, shown: Iterable[Item]) -> bool:
    """Whether a space that one of the items came from has withdrawn something since, or is no longer read."""
    # An item that was blanked by an erasure has lost the name of its space, and is outdated too.
    if not (sources := {item.shared for item in shown if (item.source_id or 0) < 0}):
        return False
    return not sources <= {Shared(name, other.erasures) for name, other in sharing.shared(tx).items()}
