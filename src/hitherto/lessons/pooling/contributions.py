"""The spaces that contribute to a shared one, and their lessons with personal details removed."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from sqlalchemy import select

from hitherto.lessons.catalogue import Catalogue
from hitherto.lessons.experience import fixes, identifiers, steps
from hitherto.lessons.learning.review import tools_of
from hitherto.lessons.storage import Form, Lesson, Trigger
from hitherto.lessons.tables import lineage, situations
from hitherto.log import Entry, entries
from hitherto.store import Tx
from hitherto.store.schema import spaces
from hitherto.text import quotes


class Contribution(NamedTuple):
    source: str
    lesson_id: int
    kind: Form
    text: str
    triggers: list[tuple[Trigger, str]]


def source_of(name: str) -> str:
    """What a shared space stores for a contributor, whose name is often a customer's."""
    return hashlib.sha256(name.encode()).hexdigest()[:24]


def accepts(tx: Tx, name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in tx.settings.get("accepts", ()))


def other_spaces(tx: Tx, pool: str) -> dict[str, Tx | None]:
    """By source, each space of the store in the same transaction. None for one that is no accepted contributor."""
    return {
        source_of(row.name): tx.on(row)
        if row.settings.get("contributes_to") == pool and accepts(tx, row.name)
        else None
        for row in tx.execute(select(spaces).where(spaces.c.id != tx.space_id).order_by(spaces.c.id)).all()
    }


def gather(tx: Tx, pool: str) -> Iterator[Contribution]:
    with_lessons = set(tx.execute(select(situations.c.space_id).distinct()).scalars())
    for source, other in other_spaces(tx, pool).items():
        if other and other.space_id in with_lessons:
            for lesson in Catalogue.read(other).lessons():
                if lesson.status != "retired" and (found := _general(source, lesson, _drawn_from(other, lesson))):
                    yield found


def _drawn_from(tx: Tx, lesson: Lesson) -> list[Entry]:
    own = [each.id for each in lesson.situations[: 1 if lesson.kind == "fix" else None]]
    ids = tx.ids(lineage.c.source_id, lineage.c.derived_id, own) | {each.entry_id for each in lesson.sources}
    return entries.by_ids(tx, ids, payloads=False)


def _trigger(text: str, personal: Sequence[str]) -> str:
    """The anonymised text without its `<id>` and `<name>` placeholders, which no turn would match."""
    return " ".join(re.sub("<(?:id|name)>", "", identifiers.anonymous(text, personal)).split())


def _general(source: str, lesson: Lesson, record: Sequence[Entry]) -> Contribution | None:
    """A fix and an example keep only the names of their tools and arguments. No request or vector is shared."""
    done = steps.steps(record)
    if lesson.kind == "example":
        tools = tools_of(lesson.text)
        text = "\n".join(f"{number}. {tool}()" for number, tool in enumerate(tools, 1))
        return Contribution(source, lesson.id, "example", text, [("tool", tools[-1])]) if len(tools) > 1 else None
    given = [steps.arguments(step.call) for step in done]
    personal = [value for each in given for value in identifiers.personal_values(each)]
    personal += [word for e in record if e.role == "user" for word in (e.speaker or "").split()]
    if lesson.kind == "fix":
        # A command line may hold anything, and without it a fix would only say to run the shell again.
        if len(done) < 2 or not done[0].error or steps.command(done[0].call):
            return None
        # An error often repeats what the call was given.
        echoed = [value for value in given[0].values() if isinstance(value, str)]
        error = _trigger(done[0].error, personal + echoed)
        return Contribution(source, lesson.id, "fix", fixes.outline(done[0], done[1:-1], done[-1]), [("error", error)])
    said = lesson.sources[0].quote if lesson.kind == "correction" and lesson.sources else ""
    text = identifiers.anonymous(said if said and lesson.text.startswith(said) else lesson.text, personal)
    triggers: list[tuple[Trigger, str]] = []
    for each in lesson.situations:
        # Share a request trigger only if a model wrote it. Any other may be a person's own words.
        is_described = (
            lesson.kind == "rule" and record and not any(quotes.holds(e.text, each.text[:200]) for e in record)
        )
        if not each.retired and (each.trigger in ("tool", "error") or (each.trigger == "request" and is_described)):
            triggers.append((each.trigger, each.text if each.trigger == "tool" else _trigger(each.text, personal)))
    return Contribution(source, lesson.id, "rule", text, triggers)
