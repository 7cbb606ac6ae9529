"""Promotes and retires lessons by their outcomes, and chooses those that earn a place in core."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import func

from hitherto.errors import CoreFull
from hitherto.lessons import core_sections, lift, storage, track_record
from hitherto.lessons.catalogue import Catalogue
from hitherto.lessons.storage import Lesson, Lift, Ruling
from hitherto.lessons.tables import credits, situations, verdicts
from hitherto.log import Entry
from hitherto.oversight import core, outcomes
from hitherto.oversight.tables import core_edits
from hitherto.store import Tx

UNTRIED_FOR = timedelta(days=180)
IN_USE_FOR = timedelta(days=90)
NEGLIGIBLE = 0.05
"""A lesson whose lift is surely less than this is not worth its place."""
CORE_USES, CORE_SHARE, CORE_SURE = 10, 0.2, 0.7
"""To enter core, a lesson was in this many and this share of the judged runs, and surely wins this often."""


class Due(NamedTuple):
    about_id: int
    verdict: Ruling
    reason: str


def due_by_lift(lesson: Lesson, measured: Lift) -> Iterator[Due]:
    """The verdict that a lesson's measured lift calls for. Its plain success rate is then ignored."""
    reason = f"lift {measured.effect:+.0%} over {measured.shown:,} runs with it and {measured.withheld:,} without"
    if lesson.status != "retired" and measured.high < (0 if measured.low > 0 else NEGLIGIBLE):
        yield Due(lesson.id, "retired", reason)
    elif lesson.status == "probation" and measured.low > 0:
        yield Due(lesson.id, "proven", reason)


def due(lesson: Lesson, usual: float, now: datetime) -> Iterator[Due]:
    """`usual` is how often runs succeed without this lesson."""
    record = f"won {lesson.wins:g}, lost {lesson.losses:g}"
    if lesson.status == "retired":
        return
    if track_record.is_harmful(lesson.wins, lesson.losses, usual):
        yield Due(lesson.id, "retired", record)
        return
    is_untried = lesson.wins + lesson.losses < 0.1 and now - lesson.at > UNTRIED_FOR
    if is_untried and lesson.sources and lesson.kind != "correction":
        yield Due(lesson.id, "retired", f"never judged in {UNTRIED_FOR.days} days")
        return
    if lesson.status == "probation" and track_record.is_proven(lesson.wins, lesson.losses, usual):
        yield Due(lesson.id, "proven", record)
    elif lesson.status == "proven" and lesson.wins <= lesson.losses:
        yield Due(lesson.id, "probation", record)
    for situation in lesson.situations:
        if not situation.retired and track_record.is_harmful(situation.wins, situation.losses, usual):
            yield Due(situation.id, "retired", f"won {situation.wins:g}, lost {situation.losses:g}")


def _last_news(catalogue: Catalogue, lesson_id: int) -> int:
    return max(row.stamp for row in catalogue.members(lesson_id))


def promote_and_retire(tx: Tx, judged: Sequence[Entry], changeset_id: int) -> None:
    """A verdict that was undone, rejected or is still pending is not reached again without new evidence."""
    catalogue = Catalogue.read(tx)
    set_aside = {(each.about_id, each.verdict): each.id for each in storage.find_verdicts(tx, verdicts.c.void)}
    wins, losses = (sum(outcomes.weight(e) * max(sign * e.data["score"], 0) for e in judged) for sign in (1, -1))
    lifts = lift.lifts(tx, catalogue, lift.DECISIVE)
    for lesson in catalogue.lessons():
        other_wins, other_losses = max(wins - lesson.wins, 0), max(losses - lesson.losses, 0)
        found = due(lesson, (other_wins + 2) / (other_wins + other_losses + 4), tx.now)
        if measured := lifts.get(lesson.id):
            is_settled = tx.settings.get("hold_out") or measured.low > 0 or measured.high < NEGLIGIBLE
            found = due_by_lift(lesson, measured) if is_settled else found
        elif tx.settings.get("hold_out") and lesson.kind != "correction" and lesson.wins + lesson.losses:
            continue  # It has not been withheld yet.
        for each in found:
            if set_aside.get((each.about_id, each.verdict), 0) < _last_news(catalogue, lesson.id):
                storage.add_verdict(tx, *each, "agent", changeset_id=changeset_id)


def earns_core(lesson: Lesson, uses: int, runs: int, *, is_in: bool) -> bool:
    """Staying takes less than entering, so that the head of the prompt does not change back and forth."""
    # An agent's lesson without sources was never checked for prompt injection, and good outcomes do not check that.
    is_vouched = lesson.origin in ("user", "operator") or (lesson.origin == "agent" and lesson.sources)
    is_fit = lesson.kind == "rule" and is_vouched and len(lesson.text) <= core_sections.LONGEST_LESSON
    if not is_fit or lesson.status != "proven":
        return False
    if is_in:
        return uses > 0 and uses >= runs * CORE_SHARE / 4
    return uses >= max(CORE_USES, runs * CORE_SHARE) and track_record.bounds(lesson.wins, lesson.losses)[0] >= CORE_SURE


def _uses(tx: Tx, catalogue: Catalogue, since_id: int) -> dict[int, int]:
    owner = (situations.c.space_id == credits.c.space_id) & (situations.c.id == credits.c.situation_id)
    query = tx.select(credits, situations.c.lesson_id, func.count(credits.c.judged_id.distinct()).label("runs"))
    query = query.join(situations, owner).where(credits.c.entry_id >= since_id, ~credits.c.void)
    uses: dict[int, int] = {}
    for row in tx.execute(query.group_by(situations.c.lesson_id)):
        uses[catalogue.root(row.lesson_id)] = uses.get(catalogue.root(row.lesson_id), 0) + row.runs
    return uses


def curate_core(tx: Tx, judged: Sequence[Entry], changeset_id: int) -> None:
    catalogue, inside = Catalogue.read(tx), core_sections.promoted(core.current(tx))
    recent = [entry for entry in judged if tx.now - entry.at <= IN_USE_FOR][-200:]
    uses = _uses(tx, catalogue, recent[0].id) if recent else {}
    runs = len({entry.about_id for entry in recent})
    room, wanted = core_sections.MAX_BYTES, {}
    for lesson in sorted(catalogue.lessons(), key=lambda lesson: (lesson.id not in inside, -uses.get(lesson.id, 0))):
        size = len(core_sections.text_of(lesson).encode())
        if size <= room and earns_core(lesson, uses.get(lesson.id, 0), runs, is_in=lesson.id in inside):
            room, wanted[lesson.id] = room - size, lesson
    voided = tx.select(core_edits, core_edits.c.section, core_edits.c.id).where(core_edits.c.void)
    set_aside = {row.section: row.id for row in tx.execute(voided.order_by(core_edits.c.id))}
    # A section that a person has rewritten or removed is theirs.
    theirs = {edit.section for edit in core.current(tx) if edit.origin != "agent"}
    for lesson_id in [*(inside.keys() - wanted.keys()), *(wanted.keys() - inside.keys())]:
        section = core_sections.section_of(lesson_id)
        if section in theirs or (
            catalogue.members(lesson_id) and set_aside.get(section, 0) > _last_news(catalogue, lesson_id)
        ):
            continue
        try:
            core.write(
                tx,
                {section: core_sections.text_of(wanted[lesson_id]) if lesson_id in wanted else ""},
                "agent",
                changeset_id,
            )
        except CoreFull:
            continue  # Core is full. The lesson is still offered when its situation matches.
