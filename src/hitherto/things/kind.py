"""Things, as a kind of memory."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from hitherto.kinds import Kind, Offer, Progress, Turn, Withdrawal, tables_in
from hitherto.log import Entry
from hitherto.recall.index import backlog, state
from hitherto.store import Space, Tx
from hitherto.text import names
from hitherto.text.markdown import inline
from hitherto.things import history, offers, recorder, storage, tables
from hitherto.things import withdrawal as withdrawing

_SECONDS_AT_A_TIME = 5.0
"""How long one write may spend on the backlog of a store from before there were things."""


class Things(Kind):
    name = "things"
    tables = tables_in(tables)
    floor = 0.5

    def __init__(self, aliases: Callable[[Tx], Mapping[str, str]]) -> None:
        """`aliases` reads the name that each alias stands for. They are facts, which this kind cannot import."""
        self._aliases = aliases

    def take_in(self, tx: Tx, entries: Sequence[Entry]) -> None:
        recorder.take_in(tx, entries)

    def catch_up(self, space: Space, progress: Progress | None = None) -> int:
        with space.read() as tx:
            jobs = state.read(tx).backlog
            is_own = any(map(backlog.is_own, jobs))
            if jobs and not backlog.to_finish(tx, state.read(tx)):
                return 0  # Another's large write is under way, and that writer reads the backlog.
        recorder.catch_up(space, seconds=math.inf if is_own else _SECONDS_AT_A_TIME)
        return 0

    def is_behind(self, tx: Tx) -> bool:
        return recorder.read_through(tx) is not None

    def reindex(self, space: Space, progress: Progress | None = None) -> int:
        recorder.catch_up(space, progress)
        return 0

    def rebuild(self, space: Space, progress: Progress | None = None) -> None:
        with space.write() as tx:
            recorder.start_again(tx)
        recorder.catch_up(space, progress)

    def offer(self, turn: Turn) -> list[Offer]:
        with turn.space.read() as tx:
            return offers.for_turn(tx, turn, keyed(self._aliases(tx))) if storage.exist(tx) else []

    def withdraw(self, tx: Tx, withdrawal: Withdrawal) -> None:
        withdrawing.withdraw(tx, withdrawal)

    def sizes(self, tx: Tx) -> dict[str, int]:
        return {"things": storage.count(tx)}

    def pages(self, tx: Tx) -> dict[str, Iterable[str]]:
        return {"things": _page(tx)} if storage.exist(tx) else {}


def keyed(aliases: Mapping[str, str]) -> dict[str, str]:
    return {names.key(alias): names.key(subject) for alias, subject in aliases.items()}


def _page(tx: Tx) -> Iterator[str]:
    yield "# Things\n"
    for thing in history.find(tx, search="", troubled=False, limit=None):
        yield f"\n## {inline(thing.name)}\n\n" + "".join(f"- {inline(str(step))}\n" for step in thing.history)
