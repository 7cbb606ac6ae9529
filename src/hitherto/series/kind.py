"""Series, as a kind of memory."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hitherto.kinds import Kind, Offer, Progress, Turn, Withdrawal, tables_in
from hitherto.log import Entry, observations, threads
from hitherto.log.entries import ALL
from hitherto.series import history, offers, recording, replaying, storage, tables, wording
from hitherto.series.storage import Head
from hitherto.store import Space, Tx
from hitherto.text.markdown import inline

SECONDS_AT_A_TIME = 1.0
"""How long a write or a prompt may spend on observations that the series lack. A series query waits for all of them."""


def _observations(entries: Iterable[Entry]) -> dict[tuple[int, str], list[Entry]]:
    """By thread and observer."""
    found = defaultdict(list)
    for entry in entries:
        if entry.kind == "observation" and entry.thread_id:
            found[entry.thread_id, entry.speaker or ""].append(entry)
    return found


def catch_up(space: Space, seconds: float = float("inf")) -> bool:
    """Read the observations that the series lack, for about that long, and say whether that was all of them."""
    with space.read() as tx:
        if not storage.any_behind(tx):
            return True
    give_up = time.monotonic() + seconds
    while time.monotonic() < give_up and not space.database.is_read_only:
        space.give_way()
        with space.write() as tx:
            replaying.advance(tx)
            if not storage.any_behind(tx):
                return True
    return False


def _can_wait(tx: Tx, head: Head, observed: Sequence[Entry]) -> bool:
    """Loading NumPy would add a fifth to an idle wake-up, so a process without it leaves what is no news for later."""
    if "numpy" in sys.modules or any(entry.data.get("changed", True) for entry in observed):
        return False
    if not head.through:
        return not head.behind and not any(observations.snapshot(entry).readings for entry in observed)
    return len(storage.unread(tx, head, storage.MOST_PUT_OFF)) < storage.MOST_PUT_OFF


class Series(Kind):
    name = "series"
    tables = tables_in(tables)
    floor = 0.2

    def __init__(self) -> None:
        self._has_put_off = False

    def take_in(self, tx: Tx, entries: Sequence[Entry]) -> None:
        for source, observed in _observations(each for each in entries if not each.withdrawn).items():
            head = storage.head_of(tx, *source) or Head(*source)
            self._has_put_off = _can_wait(tx, head, observed)
            if self._has_put_off:
                if head.through and not head.behind:
                    storage.save_head(tx, replace(head, behind=True))
            elif not head.behind:
                recording.record(tx, head, map(recording.observed, observed))

    def restore(self, tx: Tx, entries: Sequence[Entry], extras: Mapping[str, Mapping[int, Any]]) -> None:
        self.take_in(tx, entries)

    def catch_up(self, space: Space, progress: Progress | None = None) -> int:
        if not self._has_put_off or "numpy" in sys.modules:
            catch_up(space, SECONDS_AT_A_TIME)
        return 0

    def is_behind(self, tx: Tx) -> bool:
        return storage.any_behind(tx) is not None

    def reindex(self, space: Space, progress: Progress | None = None) -> int:
        catch_up(space)
        return 0

    def rebuild(self, space: Space, progress: Progress | None = None) -> None:
        with space.write() as tx:
            replaying.start_over(tx)
        catch_up(space)

    def offer(self, turn: Turn) -> list[Offer]:
        if turn.is_mid_run and not any(entry.kind == "observation" for entry in turn.new):
            return []
        with turn.space.read() as tx:
            if not storage.latest_heads(tx, 1):
                return []
        catch_up(turn.space, SECONDS_AT_A_TIME)
        with turn.space.read() as tx:
            return offers.for_turn(tx, turn)

    def withdraw(self, tx: Tx, withdrawal: Withdrawal) -> None:
        is_retention = withdrawal.reason == "retention"
        for source, gone in _observations(withdrawal.entries).items():
            if head := storage.head_of(tx, *source):
                replaying.withdraw(tx, head, gone, is_oldest=is_retention)
                if not is_retention:
                    withdrawal.removed[tables.heads.name].add(head.thread_id)

    def pages(self, tx: Tx) -> dict[str, Iterable[str]]:
        heads = storage.latest_heads(tx, ALL)
        return {"series": _page(tx, heads)} if heads else {}


def _page(tx: Tx, heads: Sequence[Head]) -> Iterator[str]:
    yield "# Series\n\n| Thread | Path | Last read | Value | Usual |\n| --- | --- | --- | --- | --- |\n"
    names = threads.names(tx)
    for now in filter(None, (history.present(tx, head) for head in heads)):
        for each in now.latest(names[now.head.thread_id]):
            usual = wording.span(*each.usual) + " an hour" * (each.rate is not None) if each.usual else ""
            cells = (
                history.source(each.thread, each.observer),
                each.path,
                f"{each.at:%Y-%m-%d %H:%M}",
                wording.number(each.value),
                usual,
            )
            yield f"| {' | '.join(map(inline, cells))} |\n"
