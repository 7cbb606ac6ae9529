"""Proposals to make a lesson a standing instruction. Each is a changeset of its own, which waits for the operator."""

from hitherto.consolidation import changesets
from hitherto.consolidation.tables import changesets as table
from hitherto.context import records
from hitherto.lessons import storage
from hitherto.lessons.storage import Verdict
from hitherto.lessons.tables import verdicts
from hitherto.log import entries
from hitherto.oversight import rules
from hitherto.store import Tx

REASON = "a correction that seems meant for every task"


def propose(tx: Tx, lesson_id: int, text: str) -> None:
    """Only once for a lesson, whatever the operator answered."""
    is_standing = any(rule.text == text for rule in rules.in_force(tx))
    if is_standing or storage.find_verdicts(tx, verdicts.c.about_id == lesson_id, verdicts.c.verdict == "standing"):
        return
    changeset_id = changesets.open_new(tx, "proposal", REASON)
    storage.add_verdict(tx, lesson_id, "standing", "", "agent", changeset_id=changeset_id)
    storage.add_verdict(
        tx, lesson_id, "retired", "it became a standing instruction", "agent", changeset_id=changeset_id
    )
    tx.update(verdicts, verdicts.c.changeset_id == changeset_id, void=True)
    changesets.update(tx, changeset_id, status="pending", applied_at=None)


def _proposed(tx: Tx, changeset_id: int) -> list[Verdict]:
    return storage.find_verdicts(tx, verdicts.c.changeset_id == changeset_id, verdicts.c.verdict == "standing")


def enact(tx: Tx, changeset_id: int) -> None:
    for each in _proposed(tx, changeset_id):
        text = storage.wordings(tx, [each.about_id])[each.about_id].text
        [rule] = entries.append(tx, [rules.draft(tx, text, None)])
        tx.update(verdicts, verdicts.c.id == each.id, target_id=rule.id)


def repeal(tx: Tx, changeset_id: int) -> None:
    made = {each.target_id for each in _proposed(tx, changeset_id)}
    for rule in (rule for rule in rules.in_force(tx) if rule.id in made) if made else ():
        entries.append(tx, [rules.revocation(tx, rule.id)])
        records.withdraw(tx, [rule.id])


def drop_empty(tx: Tx) -> None:
    """Close the proposals whose lessons were erased."""
    proposing = tx.select(verdicts, verdicts.c.changeset_id).where(verdicts.c.verdict == "standing")
    tx.update(
        table, table.c.status == "pending", table.c.reason == REASON, table.c.id.not_in(proposing), status="withdrawn"
    )
