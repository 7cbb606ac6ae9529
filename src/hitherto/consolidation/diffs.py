"""What a changeset changed, read from the rows that carry its id. Nothing is copied, so erasure reaches it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from hitherto.facts import storage as facts
from hitherto.facts.tables import statements
from hitherto.facts.timeline import Evidence, Statement, ended_by, key, timeline
from hitherto.lessons import storage as lessons
from hitherto.lessons.tables import situations, verdicts
from hitherto.oversight import core
from hitherto.oversight.tables import core_edits
from hitherto.store import Tx


@dataclass(frozen=True)
class Change:
    kind: Literal["fact", "lesson", "core"]
    action: str
    """Such as added, confirmed, replaced, retracted, proven, retired, merged or removed."""
    id: int
    name: str
    """The fact's subject and attribute, the lesson's number, or the section."""
    before: str = ""
    after: str = ""
    why: str = ""
    sources: tuple[Evidence, ...] = ()

    def __str__(self) -> str:
        lines = [f"{self.kind} {self.name}: {self.action}" + (f" ({self.why})" if self.why else "")]
        lines += [f"  - {line}" for line in self.before.splitlines()]
        lines += [f"  + {line}" for line in self.after.splitlines()]
        lines += [f"    entry {each.entry_id}: {' '.join(each.quote.split())!r}" for each in self.sources]
        return "\n".join(lines)


def changes(tx: Tx, changeset_id: int) -> list[Change]:
    return [*_facts(tx, changeset_id), *_lessons(tx, changeset_id), *_core(tx, changeset_id)]


def _facts(tx: Tx, changeset_id: int) -> Iterator[Change]:
    for stated in facts.statements(tx, statements.c.changeset_id == changeset_id):
        earlier = (statements.c.id < stated.id, ~statements.c.void | (statements.c.changeset_id == changeset_id))
        same = (
            statements.c.subject_key == key(stated.subject),
            statements.c.attribute_key == key(stated.attribute),
        )
        yield _fact(stated, facts.statements(tx, *same, *earlier))


def _fact(stated: Statement, earlier: list[Statement]) -> Change:
    holding = facts.holding(timeline(earlier), stated.valid_from)
    ended = ", ".join(str(fact.value) for fact in ended_by(stated, holding))
    known = any(fact.value == stated.value for fact in holding)
    action = "retracted" if stated.verb == "retract" else "replaced" if ended else "confirmed" if known else "added"
    notes = ["pinned"] * stated.pinned + ([f"until {stated.expires:%Y-%m-%d}"] if stated.expires else [])
    return Change(
        "fact",
        action,
        stated.id,
        f"{stated.subject} / {stated.attribute}",
        ended,
        "" if stated.verb == "retract" else str(stated.value),
        ", ".join(notes),
        (Evidence(stated.entry_id, stated.quote),) if stated.entry_id else (),
    )


def _lessons(tx: Tx, changeset_id: int) -> Iterator[Change]:
    taught = lessons.rows(tx, situations.c.changeset_id == changeset_id)
    rulings = lessons.rulings(tx, verdicts.c.changeset_id == changeset_id)
    about = {id_ for ruling in rulings for id_ in (ruling.about_id, ruling.target_id or 0)}
    wordings = lessons.wordings(tx, {row.lesson_id for row in taught} | about)
    for row in taught:
        sources = (Evidence(row.entry_id, row.quote),) if row.entry_id and row.quote else ()
        action = "added" if row.lesson_id > changeset_id else "extended"
        text, when = wordings[row.lesson_id].text, " ".join(row.text.split())[:200]
        yield Change("lesson", action, row.lesson_id, str(row.lesson_id), "", text, f"when: {when}", sources)
    for ruling in rulings:
        if wording := wordings.get(ruling.about_id):
            into = wordings[ruling.target_id].text if ruling.target_id in wordings else ""
            before, after = (wording.text, into) if ruling.verdict in ("retired", "merged") else ("", wording.text)
            yield Change("lesson", ruling.verdict, wording.id, str(wording.id), before, after, ruling.reason)
        for row in [] if wording else lessons.rows(tx, situations.c.id == ruling.about_id):
            action = f"situation {ruling.verdict}"
            yield Change("lesson", action, row.lesson_id, str(row.lesson_id), row.text, why=ruling.reason)


def _core(tx: Tx, changeset_id: int) -> Iterator[Change]:
    edits = tx.select(core_edits).where(core_edits.c.changeset_id == changeset_id).order_by(core_edits.c.id)
    for edit in tx.execute(edits).all():
        before = core.texts(core.current(tx, as_of=edit.id - 1)).get(edit.section, "")
        action = "removed" if not edit.text else "rewritten" if before else "added"
        yield Change("core", action, edit.id, edit.section, before, edit.text)
