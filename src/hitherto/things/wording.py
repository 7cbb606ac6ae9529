"""A thing's record as a prompt words it: a few short, dated lines, each from one entry."""

import re
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from statistics import median
from typing import NamedTuple

from hitherto.log import Entry
from hitherto.log.observations.states import wording
from hitherto.text.health import Health, health
from hitherto.text.lines import one_line
from hitherto.things import reading
from hitherto.things.events import Event
from hitherto.things.judgements import Judgements, went_well, withheld

MOST_STATES = 3
MOST_ACTS = 2
_REASON_CHARS = 120
_USUAL = 0.8
"""The share of the time that a thing must have spent in a state for that to be its usual one."""
_LIST_NAME = re.compile(r"[a-z_]+[^sui]s")


class Line(NamedTuple):
    event: Event
    text: str
    weight: float
    """How much of the thing's worth this line has."""
    judged_by: Sequence[int] = ()


def day(moment: datetime, now: datetime) -> str:
    if now - moment < timedelta(days=2):
        return f"{moment.day} {moment:%b %H:%M}Z"
    return f"{moment.day} {moment:%b}" + (f" {moment.year}" if moment.year != now.year else "")


def length(span: timedelta) -> str:
    minutes = max(round(span.total_seconds() / 60), 1)
    if minutes < 90:
        return f"{minutes} min"
    return f"{round(minutes / 60)} h" if minutes < 48 * 60 else f"{round(minutes / 1440)} days"


def period(event: Event, now: datetime) -> str:
    if event.kind != "state":
        return f"on {day(event.at, now)}"
    if event.ended_at is None:
        return f"since {day(event.at, now)}"
    return f"on {day(event.at, now)} for {length(event.ended_at - event.at)}"


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def _state(event: Event, constant: Collection[str] = ()) -> str:
    return ", ".join(part for part in event.parts if part not in constant) or "listed"


def _constant(seen: Sequence[Event]) -> set[str]:
    """The parts that all of a thing's states share, such as its rack. They are left out of each state's line."""
    if len({tuple(event.parts) for event in seen}) < 2:
        return set()
    # The first part is the status, unless it is the name of the list, such as "units".
    shared = set.intersection(*(set(e.parts[0 if _is_in_list(e) else 1 :]) for e in seen))
    return {part for part in shared if health(part) is Health.UNKNOWN}


def _is_in_list(event: Event) -> bool:
    return len(event.parts) > 1 and bool(_LIST_NAME.fullmatch(event.parts[0]))


def usual(history: Sequence[Event], now: datetime) -> list[Event]:
    """The spells of the state that the thing has nearly always been in, if that is no trouble."""
    states = [event for event in history if event.kind == "state" and event.is_subject]
    spells: dict[object, list[Event]] = {}
    for event in states:
        spells.setdefault(wording(event.parts), []).append(event)
    for alike in spells.values():
        spent = sum(((event.ended_at or now) - event.at for event in alike), timedelta())
        if not alike[0].is_trouble and spent > _USUAL * (now - states[0].at):
            return alike
    return []


def is_past(event: Event) -> bool:
    """Whether the event is a past state, report or tool finding, other than a healthy one."""
    is_finding = event.is_seen or (event.kind == "result" and event.about_id is None)
    return is_finding and not event.is_current and event.health != Health.WELL and bool(event.parts)


def is_act(event: Event) -> bool:
    return event.kind == "decision" or (event.kind == "call" and event.health != Health.WELL)


def is_comment(event: Event) -> bool:
    return event.kind in ("feedback", "note", "alert")


def present(name: str, history: Sequence[Event], now: datetime) -> list[Line]:
    """Its states now, or else the last that was seen of it if that was good news."""
    current = [event for event in history if event.is_current and event.parts][-2:]
    if current:
        return [Line(event, f"{name}: now {_state(event)}, {period(event, now)}", 1) for event in current]
    findings = [event for event in history if event.is_seen or (event.kind == "result" and event.about_id is None)]
    last = [event for event in findings[-1:] if not is_past(event)]
    return [Line(event, f"{name}: last seen {period(event, now)}: {_state(event)}", 0.7) for event in last]


def trouble(event: Event, now: datetime) -> Line:
    return Line(event, f"{event.name}: {period(event, now)}: {_state(event)}", 1)


def past(name: str, history: Sequence[Event], earlier: Sequence[Event], now: datetime) -> list[Line]:
    """Of its `earlier` states the last, then the latest of each other kind, trouble first."""
    if not earlier:
        return []
    constant = _constant([event for event in history if event.is_seen])
    kinds: dict[object, list[Event]] = {}
    for event in reversed(earlier):
        kinds.setdefault(wording(event.parts), []).append(event)
    latest, *others = kinds.values()
    others.sort(key=lambda alike: not alike[0].is_trouble)
    troubles = sum(event.is_trouble for event in earlier)
    lines = []
    for rank, alike in enumerate([latest, *others][:MOST_STATES]):
        event = alike[0]
        if not rank and event.is_trouble and troubles > 1:
            lead = f"in trouble {_times(troubles)} before; last"
        elif len(alike) > 1:
            lead = f"{'also ' if rank else ''}{_times(len(alike))}, last"
        else:
            lead = "also" if rank else "before,"
        text = f"{name}: {lead} {period(event, now)}: {_state(event, constant)}"
        lines.append(Line(event, text, (1 if event.is_trouble or not rank else 0.6) * 0.75**rank))
    return lines


def acts(
    name: str, history: Sequence[Event], chosen: Sequence[Event], judgements: Judgements, now: datetime
) -> list[Line]:
    lines = []
    for rank, event in enumerate(reversed(chosen)):
        judged = judgements.of(event)
        text = f"{name}: on {day(event.at, now)} {_did(event, judged)}"
        failures = failures_of(event, history)
        was_done = not (failures or withheld(judged))
        if was_done and (verdict := _verdict(judged)):
            text += f"; {verdict}"
        if was_done and (cured := _ended_after(event, history)) and cured.ended_at:
            text += f"; the trouble ended {length(cured.ended_at - event.at)} later"
        lines.append(Line(event, text, 0.85 * 0.7**rank, [entry.id for entry in judged]))
        for each in failures[:1]:
            error = "" if each.parts[0] == reading.FAILED else f": {each.parts[0]}"
            lines.append(Line(each, f"{name}: that call failed{error}", 0.85 * 0.7**rank))
    return lines


def _verdict(judged: Sequence[Entry]) -> str:
    """Only a resolution judges the act itself. An outcome judges its whole run, which may have failed elsewhere."""
    if (well := went_well(judged)) is None:
        return ""
    if judged[0].kind == "resolution":
        return "that worked" if well else "that did not work"
    return "that run went well" if well else "that run went badly"


def _made_in(history: Sequence[Event]) -> dict[int, int | None]:
    """The run in which each call was made, by its entry. An approved call is made by a later run than asked for it."""
    calls = {event.entry_id: event.run_id for event in history if event.kind == "call"}
    return calls | {event.about_id: event.run_id for event in history if event.about_id and event.run_id}


def failures_of(act: Event, history: Sequence[Event]) -> list[Event]:
    """The errors of a call, or of the call that a decision was recorded for."""
    call_id = act.entry_id
    if act.kind == "decision":
        tool, made_in = act.parts[0].partition("(")[0], _made_in(history)
        earlier = (each for each in history if each.kind == "call" and each.entry_id < act.entry_id)
        own = (each for each in earlier if made_in[each.entry_id] == act.run_id)
        call_id = max((each.entry_id for each in own if each.parts[0].startswith(f"{tool}(")), default=0)
    return [each for each in history if each.about_id == call_id and each.is_trouble]


def latest_acts(history: Sequence[Event]) -> list[Event]:
    """A call that was recorded as a decision is told as the decision, which has the reason."""
    decided = {event.run_id for event in history if event.kind == "decision" and event.run_id}
    made_in = _made_in(history)
    found = [e for e in history if is_act(e) and (e.kind == "decision" or made_in[e.entry_id] not in decided)]
    # Of what one run tried several times, the last try says how it went.
    last = {(event.run_id or -event.entry_id, event.parts[0]): event.entry_id for event in found}
    found = [event for event in found if last[event.run_id or -event.entry_id, event.parts[0]] == event.entry_id]
    # The commands that lint, test and commit a file come after its edit, and would push that out of the record.
    if edits := list(filter(_is_edit, found)):
        # An edit that failed left the file as it was, so it matters only if its run made no later one.
        failed = {event.about_id for event in history if event.is_trouble}
        failed -= {edit.entry_id for edit in {edit.run_id: edit for edit in edits}.values()}
        return [e for e in found if e.kind == "decision" or (_is_edit(e) and e.entry_id not in failed)]
    return found


def _is_edit(event: Event) -> bool:
    return event.kind == "call" and reading.is_edit(event.parts[0].partition("(")[0], event.name)


def _did(event: Event, judged: Sequence[Entry]) -> str:
    if asked := withheld(judged):
        if asked.kind == "approval":
            return f"you asked for approval to call {event.parts[0]}"
        note = one_line(asked.data["note"], 2 * _REASON_CHARS)
        return f"you asked to call {event.parts[0]}, and the operator refused" + (f': "{note}"' if note else "")
    if event.kind == "call":
        return f"you called {event.parts[0]}"
    what, because = (one_line(part, _REASON_CHARS).removesuffix(".") for part in event.parts)
    return f"you decided: {what}, because {because}"


def _ended_after(act: Event, history: Sequence[Event]) -> Event | None:
    """The trouble that the thing was in at the time, if that is over and no other took its place."""
    troubles = [event for event in history if event.kind == "state" and event.is_trouble]
    begun = {event.entry_id for event in troubles}
    during = (event for event in troubles if event.entry_id < act.entry_id < (event.ended_id or 0))
    return next((event for event in during if event.ended_id not in begun), None)


def comments(name: str, chosen: Sequence[Event], now: datetime) -> list[Line]:
    return [Line(each, f'{name}: {each.kind} on {day(each.at, now)}: "{each.parts[0]}"', 0.8) for each in chosen]


def elsewhere(name: str, event: Event, others: Sequence[Event], *, is_all: bool) -> str:
    """How often other things have had the trouble that this one has now, and how long it lasted."""
    things = len({each.key for each in others})
    text = f"{name}: the same has happened {'' if is_all else 'at least '}{_times(len(others))} to "
    text += f"{things:,} others" if things > 1 else others[0].name
    spans = [each.ended_at - each.at for each in others if each.ended_at and each.kind == "state"]
    return text + (f", {'typically ' if len(spans) > 1 else ''}for {length(median(spans))}" if spans else "")  # type: ignore[type-var]


def remedy(name: str, act: Event, judged: Sequence[Entry], now: datetime) -> str:
    text = f"{name}: when {act.name} had the same on {day(act.at, now)}, {_did(act, judged)}"
    return text if withheld(judged) else f"{text}; {_verdict(judged) or 'the trouble then ended'}"
