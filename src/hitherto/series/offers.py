"""What series offer a prompt: readings out of their range, what is usual, and the numbers that a turn asks about."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import numpy as np

from hitherto.kinds import Item, Offer, Turn
from hitherto.log import Entry, threads
from hitherto.series import SERIES, history, naming, rollup, storage, tables, wording
from hitherto.series.blocks import DAY, HOUR, Block
from hitherto.series.history import LatestReadings, moment
from hitherto.series.judging import Reading
from hitherto.series.wording import number
from hitherto.store import Tx
from hitherto.store.cache import cached
from hitherto.text import dates
from hitherto.text.terms import fold
from hitherto.text.times import when

_MOST_LINES = 5
_SMALL_STATUS = 12
"""With no more varying numbers than this, a frame says what is usual for each."""
_MANY_CHECKS = 5
_MOST_THREADS = 8
_LOOKS_BACK = 366 * DAY
_REQUEST_CHARS = 2_000


def for_turn(tx: Tx, turn: Turn) -> list[Offer]:
    offers: list[Offer] = []
    observed = {entry.id for entry in turn.new if entry.kind == "observation"}
    for head in storage.heads_of(tx, turn.thread_id) if observed else ():
        if head.through in observed and (now := history.present(tx, head)):
            offers += _outside(tx, turn, now)
            offers += _drifted(tx, now) if head.drifted in observed else []
            offers += _meanwhile(
                tx, now, [e for e in turn.new if e.id in observed and (e.speaker or "") == head.observer]
            )
            offers += _usual(turn, now)
    asking = turn.conversation[-1] if turn.conversation and not turn.is_mid_run else None
    if asking and asking.kind != "observation":
        offers += _asked(tx, turn, asking.text[:_REQUEST_CHARS], asking.local_at)
    on_show = {item.text for item in turn.shown if item.section == SERIES}
    return [offer for offer in offers if offer.items[0].text not in on_show]


def _offer(now: LatestReadings, text: str, why: str, worth: float) -> Offer:
    # A line draws on many observations, so its source is their thread, which is withdrawn along with any of them.
    return Offer([Item(SERIES, text, now.head.thread_id, why)], worth)


def _usually(now: LatestReadings, reading: Reading) -> str:
    has_rhythm = now.ranges["rhythm"][0, now.recent.paths.index(reading.path)] > 0
    return wording.usually(reading.usual, is_rate=reading.rate is not None, has_rhythm=bool(has_rhythm))


def _outside(tx: Tx, turn: Turn, now: LatestReadings) -> Iterator[Offer]:
    verdict, told = now.verdict, {item.why for item in turn.shown if item.section == SERIES}
    is_told = np.array([f"{now.name(path)} is out of its range" in told for path in verdict.paths], dtype=bool)
    news = verdict.outside & (verdict.sudden | ~is_told)
    found = verdict.readings(news & verdict.unusual) + verdict.readings(news & ~verdict.unusual)
    if not (first := found[:_MOST_LINES]):
        return
    at = now.recent.starts[-1]
    rolled = history.rows(tx, now.head, [each.path for each in first], at - _LOOKS_BACK, at + 1, finest=False)
    for reading in first:
        past = _precedent(rolled.of([reading.path]), reading, at) if rolled else ""
        state = f"{now.name(reading.path)} {wording.state(reading)}"
        text = f"Unusual on {when(now.at)}: {state}. It {_usually(now, reading)}.{past}"
        yield _offer(now, text, f"{now.name(reading.path)} is out of its range", 0.9)
    if len(found) > len(first):
        named = ", ".join(each.path for each in found[_MOST_LINES : 2 * _MOST_LINES])
        text = f"{len(found) - len(first):,} more are unusual on {when(now.at)}, such as {named}."
        yield _offer(now, text, "more readings out of range", 0.6)


def _precedent(rolled: Block, reading: Reading, at: float) -> str:
    """How long it has been like this, and when it last was before."""
    rolled = rolled.rows(rolled["count"][:, 0] > 0)
    judged = reading.value if reading.rate is None else reading.rate
    sign, edge = (1, reading.usual.high) if judged > reading.usual.high else (-1, reading.usual.low)
    if reading.rate is None:
        peaks, word = rolled["high" if sign > 0 else "low"], "high" if sign > 0 else "low"
    else:
        rates = np.hstack([rolled["fastest" if sign > 0 else "slowest"], rollup.steps(rolled).rate])
        peaks, word = sign * np.fmax.reduce(sign * rates, axis=1)[:, None], "fast" if sign > 0 else "slow"
    alike = sign * peaks[:, 0] >= sign * (judged - (judged - edge) / 4)
    began = int(np.flatnonzero(np.append(True, ~alike[:-1]))[-1])
    text = (
        f" It has been like this since about {when(moment(rolled.starts[began]))}."
        if at - rolled.starts[began] > HOUR / 4
        else ""
    )
    if not len(earlier := np.flatnonzero(alike[:began])):
        return f"{text} Not this {word} before, in readings back to {moment(rolled.starts[0]):%Y-%m-%d}."
    last = earlier[-1]
    span, name = (DAY, "day") if rolled.ends[last] - rolled.starts[last] > HOUR else (HOUR, "hour")
    then = when(moment(rolled.starts[last] // span * span))
    return f"{text} Last about this {word} in the {name} from {then} ({number(peaks[last, 0])})."


def _drifted(tx: Tx, now: LatestReadings) -> Iterator[Offer]:
    marks = storage.current(tx, now.head, "marks")["marks"].decode(now.recent.paths)
    mark = {name: values[0] for name, values in marks.fields.items()}
    moved = ~np.isnan(mark["earlier"] + now.verdict.value)
    found = np.flatnonzero(moved & (mark["at"] == mark["at"][moved].max(initial=-np.inf)) & ~now.verdict.outside)
    share = np.abs(mark["level"] - mark["earlier"]) / np.fmax(np.abs(mark["level"]), np.abs(mark["earlier"]))
    for n in found[np.argsort(-share[found], kind="stable")][:_MOST_LINES].tolist():
        path, verb = now.name(marks.paths[n]), "risen" if now.verdict.value[n] > mark["earlier"][n] else "fallen"
        # The mark is a median of the readings until then, and on a slope the last of them was already past it.
        was = f"about {number(mark['earlier'][n])} shortly before {when(moment(mark['earlier_at'][n]))}"
        yield _offer(
            now, f"{path} has {verb} from {was} to {number(now.verdict.value[n])} now.", f"{path} drifted", 0.7
        )
    if len(found) > _MOST_LINES:
        yield _offer(now, f"{len(found) - _MOST_LINES:,} more have drifted.", "more series drifted", 0.4)


def _meanwhile(tx: Tx, now: LatestReadings, observed: Sequence[Entry]) -> Iterator[Offer]:
    """What a few numbers did in a long run of observations, of which the prompt shows only the last."""
    if len(observed) <= _MANY_CHECKS or len(paths := now.recent.paths) > _SMALL_STATUS:
        return
    since = observed[0].at
    rolled = history.rows(tx, now.head, paths, since.timestamp(), now.recent.starts[-1] + 1)
    found = {path: history.points(rolled.of([path]), since, None, "all") for path in paths} if rolled else {}
    if moved := [
        f"{now.name(path)} {wording.summary(p)}" for path, each in found.items() for p in each if p.low < p.high
    ]:
        text = f"In the {len(observed):,} checks since {when(since)}: {'; '.join(moved)}."
        yield _offer(now, text, "what the numbers did meanwhile", 0.5)


def _usual(turn: Turn, now: LatestReadings) -> Iterator[Offer]:
    """Once in a frame, and again every few hours for a number that has a rhythm."""
    verdict, told = now.verdict, {item.why for item in turn.shown if item.section == SERIES}
    varying = np.flatnonzero(verdict.known & (verdict.high > verdict.low) & ~verdict.outside).tolist()
    for n in varying if len(varying) <= _SMALL_STATUS else ():
        reading = verdict.reading(n)
        hours = f" from {now.at:%Y-%m-%d} {now.at.hour // 3 * 3}:00" if now.ranges["rhythm"][0, n] > 0 else ""
        if (why := f"what is usual for {now.name(reading.path)}{hours}") not in told:
            text = f"{now.name(reading.path)} {_usually(now, reading)}"
            yield _offer(now, text + (f" ({now.at:%a %H:%M}Z)." if hours else "."), why, 0.3)


@cached(tables.heads, tables.blocks)
def _latest_paths(tx: Tx) -> list[tuple[storage.Head, list[str]]]:
    return [(head, history.paths(tx, head)) for head in storage.latest_heads(tx, _MOST_THREADS)]


def _asked(tx: Tx, turn: Turn, text: str, at: datetime) -> Iterator[Offer]:
    heads = _latest_paths(tx)
    periods = [each.period for each in dates.mentions(fold(text), at) if each.period.start <= at][:2] if heads else []
    for head, known in heads:
        paths = naming.spoken_of(text, known)
        if not paths or not (now := history.present(tx, head)):
            continue
        where = (
            "" if head.thread_id == turn.thread_id else f" (thread {threads.names(tx, head.thread_id)[head.thread_id]})"
        )
        for path in paths:
            lines = [_during(tx, now, path, period) for period in periods] or [_lately(tx, now, path)]
            for line in filter(None, lines):
                yield _offer(now, f"{now.name(path)}{where}{line}", f"the turn names {path}", 0.8 if periods else 0.5)


def _during(tx: Tx, now: LatestReadings, path: str, period: dates.Period) -> str:
    """The period as a whole and in parts. A day's parts go on to the next morning, since its night does."""
    length = period.end - period.start
    every = timedelta(hours=6) if length <= timedelta(days=2) else timedelta(days=1 if length.days <= 14 else 7)
    until = period.end + every if length == timedelta(days=1) else period.end
    heading = f", {when(period.start)} to {when(period.end)}"
    rolled = history.read(tx, now.head, path, period.start, until)
    if not rolled or not (whole := history.points(rolled, period.start, period.end, "all")):
        return f"{heading}: no readings."
    parts = history.points(rolled, period.start, until, every) if length.days <= 93 else []
    label = "{:%a %H:%M}" if every.days < 1 else "{:%a %d}" if every.days == 1 else "week of {:%m-%d}"
    labelled = [f"{label.format(each.at.astimezone(period.start.tzinfo))}: {wording.summary(each)}" for each in parts]
    detail = "; ".join(labelled) if len(parts) > 1 else ""
    by = {0: "six hours", 1: "day"}.get(every.days, "week")
    return f"{heading}: {wording.summary(whole[0], with_total=True)}." + f" By {by}: {detail}." * bool(detail)


def _lately(tx: Tx, now: LatestReadings, path: str) -> str:
    reading = now.verdict.reading(n := now.recent.paths.index(path))
    if np.isnan(reading.value):
        return ""
    text = f" was {number(reading.value)} on {when(now.at)}"
    text += f"; it {_usually(now, reading)}." if now.verdict.known[n] else "."
    at = now.recent.starts[-1]
    if rolled := history.rows(tx, now.head, [path], at - 8 * DAY, at + 1, finest=False):
        for name, days in (("24 hours", 1), ("7 days", 7)):
            [point] = history.points(rolled, now.at - timedelta(days=days), None, "all")
            if point.count > 1 and (days == 1 or rolled.starts[0] < at - 2 * DAY):
                text += f" In the {name} before: {wording.summary(point)}."
    return text
