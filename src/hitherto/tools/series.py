"""What `memory_series` answers."""

from datetime import timedelta

from hitherto.api.memory import Memory
from hitherto.errors import NotFound
from hitherto.log import threads
from hitherto.series import history, naming, wording
from hitherto.series.history import Number
from hitherto.text.times import when

_MOST_LINES = 40
_PERIODS = {"hour": timedelta(hours=1), "6h": timedelta(hours=6), "day": timedelta(days=1), "week": timedelta(weeks=1)}


def described(memory: Memory, own_thread: str, path: str, since: str, until: str, every: str) -> tuple[str, list[int]]:
    """The answer, and the ids of the threads whose numbers it repeats."""
    numbers = sorted(memory.numbers(), key=lambda each: (each.thread != own_thread, not each.outside))
    paths = list(dict.fromkeys(each.path for each in numbers))
    meant = naming.meant(path, paths) if path else None
    chosen = next((each for each in numbers if each.path == meant), None)
    if not path:
        more = [f"And {len(numbers) - _MOST_LINES:,} more."] * (len(numbers) > _MOST_LINES)
        lines = [*map(_now, numbers[:_MOST_LINES]), *more] or ["No number has been observed."]
    else:
        # Where several threads watch the path, the caller's own is meant.
        shared = chosen if len([each for each in numbers if each.path == meant]) > 1 else None
        lines = _history(memory, meant or path, since, until, every, shared)
        if not lines and not chosen:
            raise NotFound(f"there are no readings of {path!r:.200}: {naming.hint(path, paths)}")
        lines = [*([_now(chosen)] if chosen else []), *(lines or ["No readings in that time."])]
    with memory._view.space.read() as tx:
        return "\n".join(lines), [threads.find(tx, name) for name in dict.fromkeys(each.thread for each in numbers)]


def _now(number: Number) -> str:
    is_rate = number.rate is not None
    usual = wording.usually(number.usual, is_rate=is_rate, has_rhythm=number.has_rhythm) if number.usual else ""
    where = f"{when(number.at)}, thread {history.source(number.thread, number.observer)}"
    return f"{number.path} was {wording.number(number.value)} ({where})" + f"; it {usual}" * bool(usual) + "."


def _history(memory: Memory, path: str, since: str, until: str, every: str, of: Number | None) -> list[str]:
    def points(period: str | None) -> list[history.Point]:
        thread, observer = (of.thread, of.observer or "") if of else (None, None)
        return memory.series(
            path, since=since or None, until=until or None, every=period, thread=thread, observer=observer
        )

    if not (found := points(every or None)):
        return []
    if not every and len(found) > _MOST_LINES:
        span = found[-1].at - found[0].at
        every = next((name for name, length in _PERIODS.items() if span / length < _MOST_LINES), "month")
        found = points(every)
    lines = [f"In all: {wording.summary(points('all')[0], with_total=True)}."]
    if len(found) > 1 or not every:
        cut = f", the last {_MOST_LINES} of {len(found):,}" * (len(found) > _MOST_LINES)
        lines.append(f"By {every}{cut}:" if every else "Readings:")
        lines += [f"{when(each.at)}: {wording.summary(each)}" for each in found[-_MOST_LINES:]]
    return lines
