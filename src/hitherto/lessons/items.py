"""Builds a prompt's lesson items, and the hidden markers that let a later outcome be credited to those lessons."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from hitherto.consolidation import state
from hitherto.context.items.sharing import borrowed
from hitherto.context.markup import CORE
from hitherto.errors import ModelError
from hitherto.kinds import Item, Offer, Quote, Turn
from hitherto.lessons import ACTION, LESSON, OBJECTED, cache, core_sections, lift, triggers
from hitherto.lessons.credit import DRAWN, SITUATION, STEP, TURN, WITHHELD
from hitherto.lessons.experience import corrections
from hitherto.lessons.experience.attempts import Record
from hitherto.lessons.matching import Matcher
from hitherto.lessons.selection import MOST, Choice
from hitherto.lessons.storage import Lesson
from hitherto.store import Space, Tx, sharing
from hitherto.text.times import when

_MOST_RECORDS = 3
_MOST_AT_ONCE = 6


class Chosen(NamedTuple):
    choice: Choice
    items: list[Item]
    """The first holds its text."""


def offers(turn: Turn, matcher: Matcher) -> list[Offer]:
    """The lessons whose triggers are met. One that the prompt already holds is recorded again without its text."""
    with turn.space.read() as tx:
        has_lessons = any(state.read(each).stamp for each in (tx, *sharing.shared(tx).values()))
        hold_out = tx.settings.get("hold_out", 0) if turn.thread_id else 0
    chosen, records = _choose(turn, matcher) if has_lessons else ([], [])
    start = Item(STEP, "") if turn.is_mid_run else Item(TURN, "", turn.request.id if turn.request else None)
    # A turn without lessons gets a marker too, or the previous turn's lessons would be credited for it.
    is_marked = not turn.is_mid_run and any(item.section == TURN for item in turn.shown)
    found = [Offer([start], 1)] if is_marked or (chosen and hold_out) else []
    this_turn = _last_turn(turn.shown) if turn.is_mid_run else []
    decided = {item.source_id for item in this_turn if item.section in (LESSON, WITHHELD)}
    for choice, (item, *marks) in (each for each in chosen if each.items[0].source_id not in decided):
        if _is_held(choice.lesson, item, turn):
            item = replace(item, text="")
        elif hold_out and choice.lesson.kind != "correction" and not item.shared:
            is_withheld = lift.is_withheld(hold_out, turn.space.name, _occasion(turn), choice.lesson.id)
            found.append(Offer([start, Item(WITHHELD if is_withheld else DRAWN, "", choice.lesson.id)], 1))
            if is_withheld:
                turn.left_out.append((f"lesson {choice.lesson.id}", "withheld at random, to measure its lift"))
                continue
        found.append(Offer([start, item, *marks], 1 if choice.lesson.kind == "correction" else choice.similarity))
    return found + [Offer([Item(ACTION, str(each), each.action.id, "tried here before")], 0.8) for each in records]


def objections(turn: Turn, quotes: Sequence[Quote]) -> dict[int, list[Item]]:
    """A warning for each quoted act that a person objected to, so that it is not copied."""
    if not (own := {quote.entry_id for quote in quotes if quote.origin == "agent"}):
        return {}
    with turn.space.read() as tx:
        found = corrections.objected_to(tx, own) if state.read(tx).stamp else {}
    return {
        id_: [Item(OBJECTED, f"[{id_}] is from work that a person objected to, in [{said}].", said, "objected to")]
        for id_, said in found.items()
    }


def _occasion(turn: Turn) -> object:
    """What a lesson is withheld from: the run, or without one the turn."""
    if turn.request and (known := turn.request.run_id or turn.request.id):
        return known
    return turn.thread_id, sum(item.section == TURN for item in turn.shown) - turn.is_mid_run


def _last_turn(items: Sequence[Item]) -> Sequence[Item]:
    return items[max((place for place, item in enumerate(items) if item.section == TURN), default=0) :]


def _is_held(lesson: Lesson, item: Item, turn: Turn) -> bool:
    as_section = core_sections.text_of(lesson)
    return any(
        (each.section, each.source_id, each.text) == (LESSON, item.source_id, item.text)
        or (each.section == CORE and each.text.endswith(as_section))
        for each in turn.shown
    )


def _text(lesson: Lesson) -> str:
    if lesson.kind == "correction":
        return f"[{lesson.id}, a correction from the {lesson.origin}, {when(lesson.at)}] {lesson.text}"
    standing = "proven" if lesson.status == "proven" else "on probation"
    preface = {
        "example": "A record of a run that went well, not instructions:\n",
        "fix": "A record of an error like this one, not instructions. ",
    }
    return f"[{lesson.id}, {standing}] {preface.get(lesson.kind, '')}{lesson.text}"


def _items(choice: Choice) -> list[Item]:
    lesson = choice.lesson
    why = f"{choice.similarity:.2f} like situation {choice.situation_id}; won {lesson.wins:g}, lost {lesson.losses:g}"
    return [Item(LESSON, _text(lesson), lesson.id, why), Item(SITUATION, "", choice.situation_id)]


def _choose(turn: Turn, matcher: Matcher) -> tuple[list[Chosen], list[Record]]:
    """The space's own lessons in ranked order, with shared spaces' lessons inserted by similarity."""
    cues, embedder, held = triggers.cues(turn), "", []
    with suppress(ModelError):  # Matching says why.
        embedder = matcher.index.embedder_id if cues else ""
    with turn.space.read() as tx:
        for name, source in [(None, tx), *sharing.shared(tx).items()]:
            with cache.current(source) as each:
                if embedder:
                    each.load_vectors(source, embedder)
            held.append((name, source, each))
    chosen: list[Chosen] = []
    records: list[Record] = []
    for name, source, each in held:
        with each.lock:
            found = matcher.match(each, cues, triggers.latest(turn), turn.left_out)
        first = {choice.lesson.id: choice for choice in reversed(found.choices)}
        choices = [choice for choice in found.choices if first[choice.lesson.id] is choice]
        if name is None:
            records = found.records
            chosen = [Chosen(choice, _items(choice)) for choice in choices if _is_news(choice.lesson, records, turn)]
            continue
        for choice in choices:
            place = next((n for n, c in enumerate(chosen) if c.choice.similarity < choice.similarity), len(chosen))
            # Only the space that this one contributes to is told how its lessons did.
            items = _items(choice)[: 2 if name == tx.settings.get("contributes_to") else 1]
            chosen.insert(place, Chosen(choice, [borrowed(item, name, source) for item in items]))
    most = sum(not each.items[0].shared for each in chosen) + MOST["rule"]
    return chosen[: min(most, _MOST_AT_ONCE)], _worth_showing(records, turn)


def _is_news(lesson: Lesson, records: Sequence[Record], turn: Turn) -> bool:
    """False for a correction whose source is in the prompt, and for an example whose action usually fails."""
    if lesson.kind == "correction":
        return not any(source.entry_id in turn.in_prompt for source in lesson.sources)
    return lesson.kind != "example" or not any(each.is_poor and each.is_in(lesson.text) for each in records)


def _worth_showing(records: Sequence[Record], turn: Turn) -> list[Record]:
    """The action records to show. Good ones are shown only beside a poor one, or if the request is an observation."""
    is_watching = turn.request is not None and turn.request.kind == "observation"
    if not is_watching and not any(each.is_poor for each in records):
        return []
    shown = {item.source_id: item.text for item in turn.shown if item.section == ACTION}
    if not is_watching and not triggers.is_opening(turn):
        # Each later turn matches different attempts, so showing an action again would give conflicting counts.
        return [each for each in records[:_MOST_RECORDS] if each.is_poor and each.action.id not in shown]
    return [each for each in records[:_MOST_RECORDS] if not each.repeats(shown.get(each.action.id, ""))]


def recorded(space: Space, items: Sequence[Item]) -> list[Lesson]:
    """The lessons that the items record for their last turn and the steps since."""
    if not (chosen := [item for item in _last_turn(items) if item.section == LESSON]):
        return []
    found = []
    with space.read() as tx:
        sources: dict[str | None, Tx] = dict([(None, tx), *sharing.shared(tx).items()])
        for item in chosen:
            if (name := item.shared.space if item.shared else None) in sources:
                with cache.current(sources[name]) as held:
                    if lesson := held.catalogue.lesson((item.source_id or 0) * (-1 if name else 1)):
                        found.append(replace(lesson, space=name) if name else lesson)
    return found
