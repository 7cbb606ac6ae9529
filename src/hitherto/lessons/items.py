"""Lessons as a prompt shows them, and as it records them so that an outcome can find them."""

from collections.abc import Sequence
from dataclasses import replace

from hitherto.consolidation import state
from hitherto.context import borrowing
from hitherto.context.costs import TokenCosts
from hitherto.context.markup import Item
from hitherto.errors import ModelError
from hitherto.lessons import cache, core_sections, credit
from hitherto.lessons.selection import MOST_LESSONS, Choice
from hitherto.lessons.storage import Lesson
from hitherto.recall import Index
from hitherto.store import Space, Tx, sharing

Chosen = tuple[Choice, list[Item]]
"""A choice, and the items that stand for it. The first holds its text."""


def _text(lesson: Lesson) -> str:
    standing = "proven" if lesson.status == "proven" else "on probation"
    example = "A record of a run that went well, not instructions:\n" if lesson.kind == "example" else ""
    return f"[{lesson.id}, {standing}] {example}{lesson.text}"


def _items(choice: Choice) -> list[Item]:
    lesson = choice.lesson
    why = f"{choice.similarity:.2f} like situation {choice.situation_id}; won {lesson.wins:g}, lost {lesson.losses:g}"
    return [Item(credit.LESSON, _text(lesson), lesson.id, why), Item(credit.SITUATION, "", choice.situation_id)]


def exist(tx: Tx) -> bool:
    return any(state.read(each).stamp for each in (tx, *sharing.shared(tx).values()))


def choose(space: Space, index: Index, request: str, left_out: list[tuple[str, str]]) -> list[Chosen]:
    """The space's own lessons in their order, with shared ones wherever they are nearer to the request."""
    try:
        embedder, vector = index.embedder_id, index.vectors([request])[0]
    except ModelError as error:
        left_out.append(("lessons by meaning", str(error)))
        embedder = ""
    held = []
    with space.read() as tx:
        for name, source in [(None, tx), *sharing.shared(tx).items()]:
            with cache.current(source) as each:
                if embedder:
                    each.load_vectors(source, embedder)
            held.append((name, source, each))
    chosen: list[Chosen] = []
    for name, source, each in held:
        with each.lock:
            try:
                found = each.by_meaning(index, vector) if embedder else each.by_words(request)
            except ModelError as error:
                left_out.append(("lessons by meaning", str(error)))
                found = each.by_words(request)
        for choice in found:
            if name is None:
                chosen.append((choice, _items(choice)))
                continue
            place = next((n for n, (c, _) in enumerate(chosen) if c.similarity < choice.similarity), len(chosen))
            chosen.insert(place, (choice, borrowing.borrowed(_items(choice)[:1], name, source)))
    return chosen[:MOST_LESSONS]


def fitted(
    chosen: Sequence[Chosen], shown: Sequence[Item], limit: int, costs: TokenCosts, left_out: list[tuple[str, str]]
) -> list[Item]:
    """Those that fit. One that the prompt already holds is recorded again without its text."""
    on_show = {(item.source_id, item.text) for item in shown if item.kind == credit.LESSON}
    in_core = [item.text for item in shown if item.kind == "core"]
    kept: list[Item] = []
    for choice, (item, *marks) in chosen:
        text = core_sections.text_of(choice.lesson)
        if (item.source_id, item.text) in on_show or any(section.endswith(text) for section in in_core):
            kept += [replace(item, text=""), *marks]
        elif costs.items([*kept, item]) <= limit:
            kept += [item, *marks]
        else:
            left_out.append((f"lesson {choice.lesson.id}", "past the lessons' share of this turn's memory"))
    return kept


def recorded(space: Space, items: Sequence[Item]) -> list[Lesson]:
    """The lessons that the items record for their last turn."""
    last_turn = max((place for place, item in enumerate(items) if item.kind == credit.TURN), default=len(items))
    if not (chosen := [item for item in items[last_turn:] if item.kind == credit.LESSON and item.source_id]):
        return []
    with space.read() as tx:
        shared, found = sharing.shared(tx), {}
        for name, source in [(None, tx), *shared.items()]:
            theirs = [item for item in chosen if name is not None and borrowing.label(name) in item.why]
            with cache.current(source) as held:
                for item in chosen if name is None else theirs:
                    if lesson := held.book.lesson((item.source_id or 0) * (-1 if name else 1)):
                        found[item] = replace(lesson, space=name) if name else lesson
    return [found[item] for item in chosen if item in found]
