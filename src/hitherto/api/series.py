"""`memory.series` and `memory.numbers`: the history of the numbers in observations."""

from __future__ import annotations

from datetime import datetime, timedelta
from itertools import pairwise

from hitherto.api.view import Facet
from hitherto.errors import InvalidInput
from hitherto.lazy import np
from hitherto.log import threads
from hitherto.log.entries import ALL
from hitherto.series import blocks, history, judging, naming, periods, storage
from hitherto.series.kind import catch_up
from hitherto.series.storage import Head
from hitherto.store import Space, Tx
from hitherto.values import checked_name, checked_text, checked_time

_MAX_PATH_CHARS = 1_000


class Numbers(Facet):
    def series(
        self,
        path: str,
        *,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        every: timedelta | str | None = None,
        thread: str | None = None,
        observer: str | None = None,
    ) -> list[history.Point]:
        """A number's readings from `since` to just before `until`, oldest first. Older ones are by the hour or day.

        With `every`, such as "1h", "day", "week", "month" or "all", each point sums up a period. `thread` and
        `observer` are needed only if several watched the same path at the same time.
        """
        path = checked_text(path, "a path", _MAX_PATH_CHARS)
        start = None if since is None else checked_time(since, "since")
        end = None if until is None else checked_time(until, "until")
        period = None if every is None else periods.checked_every(every)
        if start and end and start > end:
            raise InvalidInput(f"since ({start:%Y-%m-%d %H:%M}) is after until ({end:%Y-%m-%d %H:%M})")
        catch_up(self._view.space)
        with self._view.space.read() as tx:
            found = []
            for head in _heads(tx, thread, observer):
                meant = naming.meant(path, history.paths(tx, head)) or path
                if (rolled := history.read(tx, head, meant, start, end)) and history.within(rolled, start, end).any():
                    found.append((head, rolled.renamed([path])))
            found.sort(key=lambda pair: pair[1].starts[0])
            for (one, earlier), (other, later) in pairwise(found):
                if later.starts[0] <= np.max(earlier.ends):
                    names = threads.names(tx)
                    both = " and ".join(repr(history.source(names[h.thread_id], h.observer)) for h in (one, other))
                    raise InvalidInput(f"{path} was read in both {both}: name the thread, and any observer")
        return history.points(blocks.joined([rolled for _, rolled in found]), start, end, period) if found else []

    def numbers(self, thread: str | None = None) -> list[history.Number]:
        """Each number of the newest observations, with what is usual for it: of every thread, or of one."""
        catch_up(self._view.space)
        with self._view.space.read() as tx:
            found = [now for head in _heads(tx, thread, None) if (now := history.present(tx, head))]
            names = threads.names(tx) if found else {}
        return [number for now in found for number in now.latest(names[now.head.thread_id])]


def _heads(tx: Tx, thread: str | None, observer: str | None) -> list[Head]:
    if thread is None:
        heads = storage.latest_heads(tx, ALL)
    else:
        heads = storage.heads_of(tx, threads.find(tx, checked_name(thread, "a thread's name")))
    return [head for head in heads if observer is None or head.observer == observer]


def unusual(space: Space, thread_id: int, run_id: int) -> list[judging.Reading]:
    """Of the thread's newest observation, and of each other observer's if that was made since the run began."""
    with space.read() as tx:
        heads = storage.heads_of(tx, thread_id)
        if space.database.is_read_only or not any(head.behind for head in heads):
            newest = [history.present(tx, head) for head in heads if head.through > run_id or head is heads[-1]]
            return [each for now in newest if now for each in now.verdict.readings(now.verdict.unusual)]
    catch_up(space)
    return unusual(space, thread_id, run_id)
