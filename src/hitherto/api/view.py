"""What every public object stands on: the shared engine, one space of it, and the caller's authority."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from hitherto.context.costs import TokenCosts
from hitherto.errors import InvalidInput
from hitherto.kinds import Kind, Progress
from hitherto.log import Entry, Origin, entries, masking, origins
from hitherto.models.llm import Llm
from hitherto.recall import Index
from hitherto.store import Space, Tx, snapshots
from hitherto.values import glimpse

MAX_BUDGET = 10_000_000
PREPARED_CHARS = 1_000_000
"""Less is not worth preparing, and is often a whole history of which only the end is new."""


@dataclass(frozen=True)
class View:
    space: Space
    kinds: Sequence[Kind]
    index: Index
    costs: TokenCosts
    llm: Llm | None
    authority: Origin = "operator"

    def require(self, needed: Origin, action: str) -> None:
        origins.require(self.authority, needed, action)

    @contextmanager
    def write_transaction(self, progress: Progress | None = None) -> Iterator[Tx]:
        """A write that appends entries. Slow work, such as embedding, follows the commit, so no lock waits for it."""
        with self.space.write() as tx:
            yield tx
            behind = [kind for kind in self.kinds if not kind.is_deferred and kind.is_behind(tx)]
        with snapshots.shared():
            for kind in behind:
                kind.catch_up(self.space, progress)

    def catch_up(self, progress: Progress | None = None) -> None:
        for kind in self.kinds:
            kind.catch_up(self.space, progress)

    def prepared(self, drafts: list[Entry]) -> list[Entry]:
        """The drafts, with all that can be done for a large write before it takes the lock."""
        if sum(len(draft.text) for draft in drafts) < PREPARED_CHARS:
            return drafts
        with self.space.read() as tx:
            is_masked = tx.settings.get("mask_credentials")
        drafts = [entries.written_out(masking.masked(draft) if is_masked else draft) for draft in drafts]
        for kind in self.kinds:
            kind.prepare(drafts)
        return drafts

    def masked(self, tx: Tx, drafts: Sequence[Entry]) -> list[Entry]:
        """The drafts as this space stores them."""
        return list(map(masking.masked, drafts) if tx.settings.get("mask_credentials") else drafts)

    def append(self, tx: Tx, drafts: Sequence[Entry]) -> list[Entry]:
        """The one way that entries enter the log."""
        added = entries.append(tx, self.masked(tx, drafts))
        for kind in self.kinds:
            kind.take_in(tx, added)
        return added


class Facet:
    """A public object. Its methods are the whole surface, and `AsyncMemory` mirrors each of them."""

    def __init__(self, view: View) -> None:
        self._view = view


def checked_budget(budget: object) -> int:
    if not isinstance(budget, int) or isinstance(budget, bool) or not 0 < budget <= MAX_BUDGET:
        raise InvalidInput(f"a budget is a whole number of tokens from 1 to {MAX_BUDGET:,}, not {glimpse(budget)}")
    return budget
