"""What a pass has found, and how it is written. Each finding stands only while everything that it read does."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from hitherto.consolidation.changesets import Rejection
from hitherto.consolidation.episodes import Task
from hitherto.consolidation.unlearning import having
from hitherto.errors import InvalidInput, NotAllowed
from hitherto.facts import storage as facts
from hitherto.facts.learning import extraction
from hitherto.facts.learning.extraction import Refused
from hitherto.facts.tables import statements
from hitherto.facts.timeline import Evidence, Statement
from hitherto.lessons import credit, writer
from hitherto.lessons import storage as lessons
from hitherto.lessons.storage import Kind
from hitherto.lessons.tables import situations
from hitherto.log import Origin, entries
from hitherto.log.tables import entries as log
from hitherto.store import Tx
from hitherto.store.space import batches


@dataclass(frozen=True)
class Taught:
    kind: Kind
    text: str
    when: str
    origin: Origin
    evidence: Evidence
    drew_on: frozenset[int]


class Check(NamedTuple):
    """The system's own verdict on a run, for the situations whose lessons it was shown."""

    situation_ids: Collection[int]
    entry_id: int
    score: float
    weight: float


@dataclass
class Finding:
    task: Task
    read: set[int]
    """The entries, statements and situations that it was made from."""
    stated: list[Statement] = field(default_factory=list)
    taught: list[Taught] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    discredited: list[int] = field(default_factory=list)
    """The situations of a worked example whose run has since been judged a failure."""
    rejections: list[Rejection] = field(default_factory=list)


def surviving(tx: Tx, ids: Collection[int]) -> set[int]:
    live = tx.select(log, log.c.id).where(entries.LIVE)
    found = {id_ for batch in batches(ids) for id_ in tx.execute(live.where(log.c.id.in_(batch))).scalars()}
    return found.union(*(having(tx, table.c.id, table.c.id, ids) for table in (statements, situations)))


def write(tx: Tx, found: Collection[Finding], changeset_id: int) -> list[Rejection]:
    """Returns all that was refused, by now or before."""
    refused = [rejection for finding in found for rejection in finding.rejections]
    # In the order that they were said, which settles which of two statements at one time is the later.
    for statement in sorted((s for finding in found for s in finding.stated), key=lambda s: s.entry_id or 0):
        try:
            facts.name(statement.subject, "a subject")
            fitted = extraction.reconciled(statement, facts.history(tx, [statement.subject]))
            facts.append(tx, replace(fitted, changeset_id=changeset_id))
        except (Refused, NotAllowed, InvalidInput) as error:
            why = str(error) if isinstance(error, Refused) else "its source lacks the authority for it"
            refused.append(Rejection(f"{statement.subject} / {statement.attribute}: {statement.value}", why))
    for finding in found:
        for each in finding.taught:
            writer.teach(
                tx,
                each.text,
                each.when,
                each.origin,
                kind=each.kind,
                evidence=each.evidence,
                drew_on=each.drew_on,
                changeset_id=changeset_id,
            )
        for ids, entry_id, score, weight in finding.checks:
            credit.give(tx, ids, entry_id, finding.task.first_id, "tools", score, weight, changeset_id)
        for situation_id in finding.discredited:
            lessons.rule(
                tx, situation_id, "retired", "its run was judged a failure", "agent", changeset_id=changeset_id
            )
    return refused
