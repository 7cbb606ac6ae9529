"""Has the kinds learn from the entries that an earlier release wrote, a page at a time.

Each page commits with a mark of how far the reading has got, so it can be killed anywhere.
"""

import math
import time
from collections.abc import Sequence

from hitherto.kinds import UNREAD, Kind, Offer, Progress, Turn, unread
from hitherto.log import entries
from hitherto.log.tables import entries as log
from hitherto.store import Space, Tx

SECONDS_AT_A_TIME = 1.0
"""How long one write or prompt may spend on it."""
_PAGE = 100


class Upgrade(Kind):
    name = "upgrade"

    def __init__(self, kinds: Sequence[Kind]) -> None:
        self._kinds = kinds

    def catch_up(self, space: Space, progress: Progress | None = None) -> int:
        self._read(space, SECONDS_AT_A_TIME)
        return 0

    def is_behind(self, tx: Tx) -> bool:
        return bool(unread(tx))

    def reindex(self, space: Space, progress: Progress | None = None) -> int:
        self._read(space, math.inf)
        return 0

    def offer(self, turn: Turn) -> list[Offer]:
        """Nothing. But a prompt can come before any write, so it does the catching up that a write would."""
        if self._read(turn.space, SECONDS_AT_A_TIME):
            for kind in self._kinds:
                if not kind.is_deferred:
                    kind.catch_up(turn.space)
        return []

    def _read(self, space: Space, seconds: float) -> bool:
        """Returns whether there was anything to read."""
        with space.read() as tx:
            if not (left := unread(tx)) or space.database.is_read_only:
                return False
        give_up = time.monotonic() + seconds
        while left and time.monotonic() < give_up:
            space.give_way()
            with space.write() as tx:
                self._read_page(tx)
                left = unread(tx)
        return True

    def _read_page(self, tx: Tx) -> None:
        if not (ids := unread(tx)):
            return
        where = (log.c.id.between(ids[0], ids[-1]), log.c.kind != "observation", entries.LIVE)
        page = entries.find(tx, *where, limit=_PAGE, payloads=False)
        for kind in self._kinds:
            kind.take_in_old(tx, page)
        if len(page) == _PAGE and page[-1].id < ids[-1]:
            tx.settings[UNREAD] = [page[-1].id + 1, ids[-1]]
        else:
            del tx.settings[UNREAD]
