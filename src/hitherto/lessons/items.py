"""Lessons as a prompt shows them, and as it records them so that an outcome can find them."""

from collections.abc import Sequence
from dataclasses import replace

from hitherto.consolidation import state
from hitherto.context.items.sharing import borrowed
from hitherto.context.markup import CORE
from hitherto.errors import ModelError
from hitherto.kinds import Item, Offer, Omissions, Section, Turn, section
from hitherto.lessons import cache, core_sections, credit
from hitherto.lessons.selection import MOST_LESSONS, Choice
from hitherto.lessons.storage import Lesson, situation_text
from hitherto.recall import Index
from hitherto.store import Space, Tx, sharing

section(credit.LESSON, Section(160, "lessons", "Lessons from earlier outcomes. Use those that apply."))

Chosen = tuple[Choice, list[Item]]
"""A choice, and the items that stand for it. The first holds its text."""


def offers(turn: Turn, index: Index) -> list[Offer]:
    """The lessons that suit the request. One that the prompt already holds is recorded again without its text."""
    with turn.space.read() as tx:
        has_lessons = any(state.read(each).stamp for each in (tx, *sharing.shared(tx).values()))
    request = turn.request
    chosen = _choose(turn.space, index, situation_text(request.text), turn.left_out) if request and has_lessons else []
    start = Item(credit.TURN, "", request.id if request else None)
    on_show = {(item.source_id, item.text) for item in turn.shown if item.section == credit.LESSON}
    in_core = tuple(item.text for item in turn.shown if item.section == CORE)
    # A turn without lessons is marked too, or the previous turn's would be taken for its own.
    found = [Offer([start], 1)] if any(item.section == credit.TURN for item in turn.shown) else []
    for choice, (item, *marks) in chosen:
        as_section = core_sections.text_of(choice.lesson)
        is_held = (item.source_id, item.text) in on_show or any(text.endswith(as_section) for text in in_core)
        found.append(Offer([start, replace(item, text="") if is_held else item, *marks], choice.similarity))
    return found


def _text(lesson: Lesson) -> str:
    standing = "proven" if lesson.status == "proven" else "on probation"
    example = "A record of a run that went well, not instructions:\n" if lesson.kind == "example" else ""
    return f"[{lesson.id}, {standing}] {example}{lesson.text}"


def _items(choice: Choice) -> list[Item]:
    lesson = choice.lesson
    why = f"{choice.similarity:.2f} like situation {choice.situation_id}; won {lesson.wins:g}, lost {lesson.losses:g}"
    return [Item(credit.LESSON, _text(lesson), lesson.id, why), Item(credit.SITUATION, "", choice.situation_id)]


def _choose(space: Space, index: Index, request: str, left_out: Omissions) -> list[Chosen]:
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
            chosen.insert(place, (choice, [borrowed(_items(choice)[0], name, source)]))
    return chosen[:MOST_LESSONS]


def recorded(space: Space, items: Sequence[Item]) -> list[Lesson]:
    """The lessons that the items record for their last turn."""
    last_turn = max((place for place, item in enumerate(items) if item.section == credit.TURN), default=len(items))
    if not (chosen := [item for item in items[last_turn:] if item.section == credit.LESSON]):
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
