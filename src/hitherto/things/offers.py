"""What things offer a prompt: the records of those that changed or are named."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from hitherto.kinds import Item, Offer, Turn
from hitherto.log import Entry
from hitherto.store import Tx
from hitherto.text import names
from hitherto.text.lines import one_line
from hitherto.things import THING, cues, descriptions, storage, survey, wording
from hitherto.things.cues import Cue, Reason
from hitherto.things.events import Event, by_thing
from hitherto.things.judgements import Judgements, request_behind, rerun_of, went_well, withheld
from hitherto.things.wording import Line

MOST_THINGS = 12
_MOST_READ = 400
_MOST_NAMESAKES = 3
_MOST_ASIDES = 25
_MOST_COMMENTS = 2
_TOKENS_A_THING = 40
_ALIKE = 200
_REQUEST_CHARS = 140
_SURVEYED = 0.7
_ELSEWHERE = "the same trouble elsewhere"


@dataclass(frozen=True)
class Candidate:
    name: str
    history: Sequence[Event]
    cue: Cue
    earlier: Sequence[Event]
    """Its past states, if the prompt lacks any of them."""
    acts: Sequence[Event]
    comments: Sequence[Event]
    """Feedback, notes and alerts that name it."""

    @property
    def is_asked_about(self) -> bool:
        """A plain word such as "web" may be in a question by chance, so it needs some history to count."""
        is_clear = not self.name.isalpha() or len(self.history) > 1 or self.history[0].is_trouble
        return self.cue.reason is Reason.ASKED and is_clear

    @property
    def new_state(self) -> Event | None:
        """Its own state, if that has just begun."""
        event = self.cue.event
        return event if event and event.is_subject and self.cue.reason is Reason.CHANGED else None

    @property
    def worth(self) -> float:
        """Troubled and acted-on things go first."""
        was_troubled = any(event.is_trouble for event in self.earlier)
        is_troubled = self.cue.event is not None and self.cue.event.is_trouble
        weight = 0.5 + 0.3 * was_troubled + 0.1 * bool(self.acts or self.comments) + 0.1 * is_troubled
        is_aside = self.cue.event is not None and not self.cue.event.is_subject
        return self.cue.reason.value * (1 if self.is_asked_about else weight * (0.9 if is_aside else 1))


def for_turn(tx: Tx, turn: Turn, aliases: Mapping[str, str]) -> list[Offer]:
    writer = _Writer(tx, turn)
    found = _described(tx, turn, list(_candidates(tx, turn, aliases)))
    found.sort(key=lambda each: (-each.worth, -each.history[-1].entry_id))
    room = max(min(turn.limit // _TOKENS_A_THING, MOST_THINGS), 2)
    offers: list[Offer] = []
    told = untold = 0
    for candidate in found:
        if told == room:
            untold += any(not writer.is_told(candidate.name, e) for e in [*candidate.earlier[-1:], *candidate.acts])
        elif own := writer.offers(candidate):
            offers += [replace(offer, order=(told, at)) for at, offer in enumerate(own)]
            told += 1
    if untold:
        count = Item(THING, f"And {untold:,} more with a history.", why="the rest are counted")
        offers.append(Offer([count], max(offer.worth for offer in offers) * 0.7, order=(told,)))
    if not any(each.is_asked_about for each in found) and not turn.is_mid_run:
        for entry in turn.conversation[-1:]:
            offers += writer.surveyed(survey.troubles(tx, entry), room)
    return sorted(offers, key=lambda offer: -offer.worth)


def _candidates(tx: Tx, turn: Turn, aliases: Mapping[str, str]) -> Iterator[Candidate]:
    cued = cues.of_turn(tx, turn, aliases)
    known = storage.known(tx, cued)
    keys = sorted(
        (key for key in cued if key in known),
        key=lambda key: (-cued[key].reason.value, not ((event := cued[key].event) and event.is_trouble)),
    )[:_MOST_READ]
    alike: dict[str, list[tuple[str, list[Event]]]] = {}
    for name, history in by_thing(storage.named(tx, keys)).items():
        alike.setdefault(names.short(name), []).append((name, history))
    done: set[str] = set()
    for key in keys:
        matching = [each for each in alike.get(names.short(key), ()) if names.agree(key, names.key(each[0]))]
        for name, history in sorted(matching, key=lambda each: -each[1][-1].entry_id)[:_MOST_NAMESAKES]:
            if name not in done and not _is_bystander(history, cued[key]):
                done.add(name)
                yield _candidate(name, history, cued[key], turn, tx.now)


def _described(tx: Tx, turn: Turn, found: list[Candidate]) -> list[Candidate]:
    """Each comment that only describes a thing goes to the first that it fits."""
    begun = [each.new_state for each in found if each.new_state]
    described = descriptions.comments(tx, turn, begun[:MOST_THINGS])
    taken = {item.source_id for item in turn.shown if item.section == THING and item.text}
    taken |= {event.entry_id for each in found for event in each.comments}
    for at, each in enumerate(found):
        if more := [e for e in described.get(names.key(each.name), ()) if e.entry_id not in taken]:
            found[at] = replace(each, comments=[*more, *each.comments][-_MOST_COMMENTS:])
            taken |= {event.entry_id for event in found[at].comments}
    return found


def _is_bystander(history: Sequence[Event], cue: Cue) -> bool:
    """Whether the thing is only mentioned in another's event, and often has been, as the host in a syslog is."""
    is_aside = cue.reason not in (Reason.ASKED, Reason.TOUCHED) and not (cue.event and cue.event.is_subject)
    return is_aside and sum(not event.is_subject for event in history) > _MOST_ASIDES


def _candidate(name: str, history: Sequence[Event], cue: Cue, turn: Turn, now: datetime) -> Candidate:
    def unseen(events: Sequence[Event]) -> list[Event]:
        return [event for event in events if event.entry_id not in turn.in_prompt]

    # What this turn's own entries say of it is no part of its past.
    newest = cue.event.entry_id if cue.event else min((entry.id for entry in turn.new[-1:]), default=0)
    earlier = [event for event in history if wording.is_past(event) and event.entry_id != newest]
    acts, comments = unseen(wording.latest_acts(history)), unseen([e for e in history if wording.is_comment(e)])
    # A call that failed and was then made again says nothing about the thing.
    is_troubled = any(event.is_trouble and event.about_id is None for event in history)
    is_troubled = is_troubled or any(wording.failures_of(act, history) for act in acts[-wording.MOST_ACTS :])
    if cue.reason in (Reason.LISTED, Reason.RETURNED, Reason.ENDED):
        # Being in view is a weak cue, so only trouble and what people said are worth the tokens.
        earlier, acts = [event for event in earlier if event.is_trouble], acts if is_troubled else []
    if cue.reason is Reason.ASKED:
        comments = []  # Recall finds these by the name in the question, and quotes them in full.
    elif len(usual := wording.usual(history, now)) > 1:
        # A state that it keeps coming back to is its way of being well.
        ordinary = {event.entry_id for event in usual}
        earlier = [event for event in earlier if event.is_trouble or event.entry_id not in ordinary]
    earlier = earlier if unseen(earlier) else []
    return Candidate(name, history, cue, earlier, acts[-wording.MOST_ACTS :], comments[-_MOST_COMMENTS:])


class _Writer:
    """Words the records of one turn, leaving out what the frame was already told."""

    def __init__(self, tx: Tx, turn: Turn) -> None:
        self.tx, self.turn = tx, turn
        self._told = {(item.why, item.source_id) for item in turn.shown if item.section == THING and item.text}
        self._troubles: set[int | None] = set()

    def is_told(self, name: str, event: Event) -> bool:
        return (_why(name, event), event.entry_id) in self._told

    def offers(self, thing: Candidate) -> list[Offer]:
        name, history, now = thing.name, thing.history, self.tx.now
        lines = wording.present(name, history, now) if thing.is_asked_about else []
        rerun = rerun_of(self.tx, history) if thing.earlier else None
        for line in wording.past(name, history, thing.earlier, now):
            if rerun and line.event is rerun[0]:
                line = line._replace(text=f"{line.text}; it then passed", judged_by=[rerun[1].id])
            lines.append(line)
        lines += wording.acts(name, history, thing.acts, Judgements.read(self.tx, thing.acts), now)
        lines += wording.comments(name, thing.comments, now)
        offers = []
        for line in lines:
            # An ordinary state that the prompt has just shown is no news.
            is_in_view = wording.is_past(line.event) and line.event.entry_id in self.turn.in_prompt
            if not self.is_told(name, line.event) and (line.event.is_trouble or not is_in_view):
                self._told.add((_why(name, line.event), line.event.entry_id))
                offers.append(Offer([*_items(name, line), *self._request(name, line.event)], thing.worth * line.weight))
        if (event := thing.new_state) and (event.is_trouble or _is_unusual(event, history, now)):
            offers += self._elsewhere(name, event, thing.worth)
        return offers

    def surveyed(self, troubles: Sequence[Event], room: int) -> list[Offer]:
        """The latest trouble of each thing, and a count if there is no room for all."""
        latest = list({event.key: event for event in reversed(troubles)}.values())
        latest.sort(key=lambda event: -event.entry_id)
        offers = [
            Offer(_items(event.name, wording.trouble(event, self.tx.now)), _SURVEYED, order=(MOST_THINGS + 1, at))
            for at, event in enumerate(latest[:room])
            if not self.is_told(event.name, event)
        ]
        if offers and len(latest) > room:
            text = f"{'At least ' * (len(troubles) == survey.MOST)}{len(latest):,} things were in trouble in all."
            count = Item(THING, text, why="the rest are counted")
            offers.insert(0, Offer([count], _SURVEYED, order=(MOST_THINGS + 2,)))
        return offers

    def _request(self, name: str, event: Event) -> list[Item]:
        """A call has no reason of its own, but the request that led to it is one."""
        request = request_behind(self.tx, event) if event.kind == "call" else None
        if request is None or request.id in self.turn.in_prompt or (f"request about {name}", request.id) in self._told:
            return []
        text = f'{name}: you had been asked: "{one_line(request.text, _REQUEST_CHARS)}" [{request.id}]'
        return [Item(THING, text, request.id, f"request about {name}")]

    def _elsewhere(self, name: str, event: Event, worth: float) -> Iterator[Offer]:
        if (signature := event.signature) is None or signature in self._troubles:
            return
        self._troubles.add(signature)
        alike = storage.alike(self.tx, signature, _ALIKE)
        others = [each for each in alike if each.key != event.key and each.entry_id < event.entry_id]
        if not others or any((_ELSEWHERE, each.entry_id) in self._told for each in alike):
            return
        text = wording.elsewhere(name, event, others, is_all=len(alike) < _ALIKE)
        if event.is_trouble:
            yield Offer([Item(THING, text, others[0].entry_id, _ELSEWHERE)], worth * 0.45)
        for act, judged in self._remedies(others):
            line = Line(act, wording.remedy(name, act, judged, self.tx.now), 1, [entry.id for entry in judged])
            well = went_well(judged)
            if act.entry_id not in self.turn.in_prompt and not self.is_told(act.name, act):
                self._told.add((_why(act.name, act), act.entry_id))
                yield Offer(_items(act.name, line), worth * (0.5 if well is False else 0.8))

    def _remedies(self, others: Sequence[Event]) -> Iterator[tuple[Event, list[Entry]]]:
        """The latest act on that trouble that worked, or that it ended after; and the latest that did not."""
        histories = by_thing(storage.named(self.tx, [each.key for each in others[:40]]))
        tried: list[tuple[Event, Event]] = []
        for trouble in others[:40]:
            history = histories.get(trouble.name, [])
            # A report has no end of its own, so what was done about it is what came before the next one.
            later = (each.entry_id for each in history if each.is_seen and each.entry_id > trouble.entry_id)
            end = (trouble.ended_id if trouble.kind == "state" else next(later, None)) or self.tx.counter + 1
            during = [act for act in wording.latest_acts(history) if trouble.entry_id < act.entry_id < end]
            tried += [(act, trouble) for act in reversed(during) if not wording.failures_of(act, history)]
        judgements = Judgements.read(self.tx, [act for act, _ in tried])
        best: dict[bool | None, tuple[Event, list[Entry]]] = {}
        for act, trouble in tried:
            well = went_well(judged := judgements.of(act))
            has_ended = trouble.kind == "state" and trouble.is_trouble and trouble.ended_id
            if well is not None or (has_ended and not withheld(judged)):
                best.setdefault(well, (act, judged))
        yield from filter(None, (best.get(True) or best.get(None), best.get(False)))


def _is_unusual(state: Event, history: Sequence[Event], now: datetime) -> bool:
    """A state in words that are not understood, such as "iced", may be trouble if the thing is usually in another."""
    usual = wording.usual(history, now)
    return bool(usual) and all(event.entry_id != state.entry_id for event in usual)


def _why(name: str, event: Event) -> str:
    return f"{'state' if event.is_current else 'history'} of {name}"


def _items(name: str, line: Line) -> list[Item]:
    """The verdicts are recorded without text, so that withdrawing one rebuilds the prompts that relied on it."""
    why = _why(name, line.event)
    told = Item(THING, f"{line.text} [{line.event.entry_id}]", line.event.entry_id, why)
    return [told, *(Item(THING, "", id_, why) for id_ in line.judged_by)]
