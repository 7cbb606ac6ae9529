"""What an erasure would take, found by trying it and comparing the space before and after."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hitherto.api.view import View
from hitherto.consolidation import changesets
from hitherto.consolidation.tables import changesets as changesets_table
from hitherto.documents import storage as documents
from hitherto.facts import storage as facts
from hitherto.facts import wording
from hitherto.forgetting import erasure
from hitherto.forgetting.erasure import Selection
from hitherto.lessons.catalogue import Catalogue
from hitherto.log import Entry, entries, threads
from hitherto.log.tables import entries as log
from hitherto.oversight import core, rules
from hitherto.store import Tx

ENTRIES_SHOWN = 200


class Loss(NamedTuple):
    label: str
    text: str
    note: str = ""


@dataclass(frozen=True)
class Losses:
    gist: list[Loss]
    """All but the plain entries, of which a live agent may log more while the operator reads."""
    entries: list[Entry]
    more_entries: int


def of(view: View, chosen: Selection, document_ids: Sequence[int]) -> Losses:
    """`document_ids` are those that it reaches. No other document is read."""
    with view.space.read() as tx:
        before, names = dict(_holdings(tx, view)), threads.names(tx)
        written = documents.by_ids(tx, document_ids)
    with erasure.trial(view.space, view.kinds, chosen) as (tx, removed):
        after, renamed = dict(_holdings(tx, view)), threads.names(tx)
        left = {row.id: set(row.text.split("\n")) for row in documents.by_ids(tx, document_ids)}
    gist = [loss for key, loss in before.items() if key not in after]
    gist += [loss for row in written for loss in _of_document(row.name, row.text, left.get(row.id))]
    gist += [
        Loss("Thread", name, "is renamed, and keeps its other entries" if id_ in renamed else "goes, with its runs")
        for id_, name in names.items()
        if renamed.get(id_) != name
    ]
    ids = sorted(id_ for id_ in removed["entries"] if ("rule", id_) not in before)
    with view.space.read() as tx:
        shown = entries.by_ids(tx, ids[:ENTRIES_SHOWN], payloads=False)
    return Losses(list(dict.fromkeys(gist)), shown, len(ids) - len(shown))


def _of_document(name: str, text: str, left: set[str] | None) -> list[Loss]:
    if left is None:
        return [Loss("Document", name, "goes whole")]
    kept = {"", *map(str.strip, left)}
    lost = [Loss("Document", line, f"in {name}") for line in text.split("\n") if line.strip() not in kept]
    return lost or [Loss("Document", name, "loses some of its metadata")]


def _holdings(tx: Tx, view: View) -> Iterator[tuple[object, Loss]]:
    """Everything that the operator would miss, each under a key that is gone if it is."""
    now: Mapping[str, str] = core.texts(core.current(tx))
    for edit in reversed(core.history(tx)):
        for line in filter(str.strip, edit.text.split("\n")):
            label = "Core" if line in now.get(edit.section, "").split("\n") else "Earlier core"
            yield ("core", edit.section, line), Loss(label, line, f"in {edit.section}")
    in_force = {rule.id for rule in rules.in_force(tx)}
    for rule in reversed(entries.find(tx, log.c.kind == "rule", payloads=False)):
        label = "Instruction" if rule.id in in_force else "Earlier instruction"
        yield ("rule", rule.id), Loss(label, rule.text, f"for {rule.thread or 'every thread'}")
    for each in changesets.find(tx, view.kinds, changesets_table.c.status == "pending"):
        said = "\n".join(f"{change.name}: {change.after}" for change in each.changes)
        yield ("changeset", each.id), Loss(f"{each.kind.capitalize()} {each.id}", said, "is withdrawn")
    for fact in facts.history(tx):
        label = "Fact" if fact.holds_at(tx.now) else "Earlier fact"
        yield ("fact", wording.triple(fact)), Loss(label, wording.triple(fact))
    for lesson in Catalogue.read(tx).lessons():
        yield ("lesson", lesson.text), Loss("Lesson", lesson.text)
        for situation in lesson.situations:
            yield ("situation", lesson.text, situation.text), Loss("Trigger", situation.text, f"of lesson {lesson.id}")
