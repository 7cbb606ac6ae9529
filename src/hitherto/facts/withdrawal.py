"""Removes facts, or their quotes, when entries are rewound, pass the retention period or are erased."""

from collections.abc import Collection

from hitherto.errors import NotFound
from hitherto.facts import FACTS, profile, storage
from hitherto.facts.tables import fact_vectors, statements
from hitherto.kinds import Withdrawal
from hitherto.oversight.tables import core_edits
from hitherto.store import Tx
from hitherto.store.space import batches

KEPT = "kept facts"
"""In `Withdrawal.named`: the facts to erase, and those that must outlive the entries that they came from."""


def withdraw(tx: Tx, withdrawal: Withdrawal) -> None:
    """A fact that other entries also state stays. Statements that await approval or were undone go too."""
    if withdrawal.reason == "retention":
        for batch in batches(withdrawal.entry_ids):
            tx.update(statements, statements.c.entry_id.in_(batch), quote="")
        return
    _detach(tx, withdrawal)
    gone = {*_chosen(tx, withdrawal), *storage.learned_from(tx, withdrawal.entry_ids)}
    if not gone:
        return
    endings = _keep_endings(tx, gone) if withdrawal.reason == "erasure" else set()
    tx.delete_in(statements.c.id, gone - endings)
    tx.delete_in(fact_vectors.c.id, gone)
    withdrawal.removed[statements.name] |= gone
    withdrawal.removed[core_edits.name] |= profile.erase(tx, gone)
    profile.prune(tx)


def _detach(tx: Tx, withdrawal: Withdrawal) -> None:
    """A fact that is kept loses its link to the erased entries, and its copy of their words."""
    erased = set(withdrawal.entry_ids)
    kept = {id_ for fact in storage.with_statements(tx, withdrawal.named.get(KEPT, ())) for id_ in fact.statement_ids}
    for each in (each for ids in batches(kept) for each in storage.statements(tx, statements.c.id.in_(ids))):
        source = {"entry_id": None, "quote": ""} if each.entry_id in erased else {}
        context_ids = [id_ for id_ in each.context_ids or () if id_ not in erased] or None
        tx.update(statements, statements.c.id == each.id, context_ids=context_ids, **source)


def _chosen(tx: Tx, withdrawal: Withdrawal) -> list[int]:
    """The statements that hold the needle, or state one of the named facts."""
    needle, named = withdrawal.needle, withdrawal.named.get(FACTS, ())
    if not needle and not named:
        return []
    stated, aliases = {each.id: each for each in storage.statements(tx)}, storage.aliases(tx)
    if missing := [id_ for id_ in named if id_ not in stated]:
        raise NotFound(f"this space has no fact with id {missing[0]}")
    # Every statement of that value, or the fact would live on in one that was undone or that retracts it.
    claims = {storage.claim(stated[id_], aliases) for id_ in named}
    return [
        each.id
        for each in stated.values()
        if storage.claim(each, aliases) in claims
        or (needle and needle.in_data([each.subject, each.attribute, each.value, each.quote, each.text, each.about]))
    ]


def _keep_endings(tx: Tx, gone: Collection[int]) -> set[int]:
    """Erasing a value must not bring back the one that it ended. What ended it stays, as a bare retraction."""
    doomed = {each.id: each for ids in batches(gone) for each in storage.statements(tx, statements.c.id.in_(ids))}
    kept = set()
    for fact in storage.history(tx, {each.subject for each in doomed.values()}):
        if (ending := doomed.get(fact.ending_id or 0)) and not all(id_ in gone for id_ in fact.statement_ids):
            emptied = dict.fromkeys(("entry_id", "text", "about", "happened", "context_ids"))
            if ending.verb == "set":
                emptied |= {"verb": "retract", "value": None, "expires": None}
            # Its names are the surviving fact's, since it may have used an alias that is being erased.
            names = storage.columns_of(fact.subject, fact.attribute)
            tx.update(statements, statements.c.id == ending.id, quote="", pinned=False, **emptied, **names)
            kept.add(ending.id)
    return kept
