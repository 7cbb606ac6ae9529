"""Answers from the stored series: a number's readings over time, and where each number stands now."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from hitherto.series import judging, periods, rollup, storage
from hitherto.series.blocks import DAY, HOUR, Array, Block, joined
from hitherto.series.judging import Range, Verdict
from hitherto.series.periods import Every
from hitherto.series.storage import Head
from hitherto.store import Tx

_ALWAYS = 2.0**60


@dataclass(frozen=True)
class Point:
    """One reading, or several summed up."""

    at: datetime
    """When it was read, or when its period starts."""
    value: float
    """The reading, or the mean of several."""
    low: float
    high: float
    last: float
    total: float
    """The readings added up."""
    count: int
    increase: float | None
    """For a counter, how far it rose since the point before, through any reset."""


@dataclass(frozen=True)
class Number:
    """A number of a thread's newest observation."""

    path: str
    thread: str
    observer: str | None
    at: datetime
    value: float
    usual: Range | None
    """None until there is enough history. For a counter, the range of `rate`."""
    rate: float | None
    """For a counter, how fast it has just risen, per hour."""
    outside: bool
    """Whether it is out of its usual range, however long it has been."""
    has_rhythm: bool = field(repr=False, metadata={"public": False})
    """Whether `usual` is for this hour of the day or the week."""


def source(thread: str, observer: str | None) -> str:
    return f"{thread}, observer {observer}" if observer else thread


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


@dataclass(frozen=True)
class LatestReadings:
    """A thread's newest readings, judged."""

    head: Head
    recent: Block
    ranges: Block
    verdict: Verdict

    @property
    def at(self) -> datetime:
        return moment(self.recent.starts[-1])

    def name(self, path: str) -> str:
        """The path, told apart from other observers' in the thread."""
        return f"{path} (from {self.head.observer})" if self.head.observer else path

    def latest(self, thread: str) -> list[Number]:
        verdict, at = self.verdict, self.at
        read = [(n, verdict.reading(n)) for n in np.flatnonzero(~np.isnan(verdict.value)).tolist()]
        return [
            Number(
                each.path,
                thread,
                self.head.observer or None,
                at,
                each.value,
                each.usual if verdict.known[n] else None,
                each.rate,
                bool(verdict.outside[n]),
                bool(self.ranges["rhythm"][0, n] > 0),
            )
            for n, each in read
        ]


def paths(tx: Tx, head: Head) -> list[str]:
    """Of the last few observations."""
    recent = storage.current(tx, head, "recent").get("recent")
    return recent.paths if recent else []


def present(tx: Tx, head: Head | None) -> LatestReadings | None:
    stored = storage.current(tx, head, "recent", "usual") if head else {}
    if not head or len(stored) < 2:
        return None
    recent = stored["recent"].decode()
    ranges = stored["usual"].decode(recent.paths)
    return LatestReadings(head, recent, ranges, judging.judge(recent, ranges))


def rows(tx: Tx, head: Head, paths: list[str], since: float, until: float, *, finest: bool = True) -> Block | None:
    """A roll-up of the whole days that cover that time, with a row for each reading where those are still kept.

    Without `finest`, a row is an hour at the least, which is quicker to read.
    """
    since, until = since // DAY * DAY, -(-until // DAY) * DAY
    wanted = set(paths)
    found = [
        each.decode(paths)
        for each in storage.between(tx, head, storage.ROLLED_UP, since, until)
        if not wanted.isdisjoint(each.paths)
    ]
    if found and finest and (sealed := list(storage.between(tx, head, ["readings"], since, until))):
        found = _refined(joined(found), rollup.of_readings(joined([each.decode(paths) for each in sealed])))
    if head.unsealed:
        recent = storage.current(tx, head, "recent")["recent"].decode(paths).rows(slice(-head.unsealed, None))
        found.append(rollup.of_readings(recent.rows((recent.starts >= since) & (recent.starts < until))))
    if not found:
        return None
    rolled = joined(found)
    rolled = rolled.rows(np.argsort(rolled.starts, kind="stable"))
    rolled = rolled.rows(np.count_nonzero(rolled["count"] > 0, axis=1) > 0)
    return rolled if len(rolled) else None


def _refined(rolled: Block, readings: Block) -> list[Block]:
    """Replace an hour's roll-up with its single readings, where all of those are still stored."""

    def counts(block: Block) -> dict[float, float]:
        hours, at = np.unique(block.starts // HOUR, return_inverse=True)
        return dict(zip(hours.tolist(), np.bincount(at, np.nansum(block["count"], axis=1)).tolist(), strict=True))

    summed = counts(rolled)
    whole = [hour for hour, count in counts(readings).items() if count == summed.get(hour)]
    return [rolled.rows(~np.isin(rolled.starts // HOUR, whole)), readings.rows(np.isin(readings.starts // HOUR, whole))]


def read(tx: Tx, head: Head, path: str, since: datetime | None, until: datetime | None) -> Block | None:
    """What `points` needs for that time: the day before too, since a counter's first rise is from there."""
    return rows(
        tx, head, [path], since.timestamp() - DAY if since else -_ALWAYS, until.timestamp() if until else _ALWAYS
    )


def within(rolled: Block, since: datetime | None, until: datetime | None) -> Array:
    """Which rows have a reading from `since` on, and begin before `until`."""
    return (rolled.ends >= (since.timestamp() if since else -_ALWAYS)) & (
        rolled.starts < (until.timestamp() if until else _ALWAYS)
    )


def points(rolled: Block, since: datetime | None, until: datetime | None, every: Every | None) -> list[Point]:
    """Of a roll-up of one series. A period starts at `since`, or else on the clock or the calendar."""
    if not len(rolled := rolled.rows(rolled["count"][:, 0] > 0)):
        return []
    step, count = rollup.steps(rolled), rolled["count"]
    falls = np.where(np.isnan(rolled["falls"]), count, rolled["falls"] + step.fell)
    # A number that rests at one level seldom falls either, but it falls as often as it rises.
    most_rises = np.where(rolled["rise"] > 0, count - 1, 0).sum() + (step.rise > 0).sum()
    is_counter = 8 * falls.sum() <= count.sum() and most_rises > 2 * falls.sum()
    increase = (rolled["rise"] + np.nan_to_num(step.rise))[:, 0] if is_counter else np.full(len(rolled), np.nan)
    if not (chosen := within(rolled, since, until)).any():
        return []
    rolled, increase = rolled.rows(chosen), increase[chosen]
    starts = rolled.starts
    if every is not None:
        starts = periods.starts(starts, every, since)
        opens = np.flatnonzero(np.append(True, starts[1:] != starts[:-1]))
        rolled, increase, starts = rollup.rolled_up(rolled, starts), np.add.reduceat(increase, opens), starts[opens]
    columns: Sequence[Array] = [rolled[name][:, 0] for name in ("low", "high", "last", "total", "count")]
    return [
        Point(
            moment(at),
            total / count,
            low,
            high,
            last,
            total,
            int(count),
            None if np.isnan(rise) else float(f"{rise:.12g}"),
        )
        for at, rise, low, high, last, total, count in np.column_stack([starts, increase, *columns]).tolist()
    ]
