"""What is known of the space's person, and forgetting a subject at their request."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from hitherto.api.upkeep import checked_ids
from hitherto.api.view import Facet, View
from hitherto.facts import FACTS, profile, storage, timeline, withdrawal, wording
from hitherto.forgetting import erasure, subjects
from hitherto.kinds import Evidence
from hitherto.log import Entry, entries
from hitherto.log.needle import Needle
from hitherto.log.tables import entries as log
from hitherto.oversight import approvals
from hitherto.remarks import overview
from hitherto.remarks.kind import Remarks
from hitherto.store import Tx
from hitherto.text.lines import one_line
from hitherto.values import checked_text

MAX_SUBJECT_CHARS = 1_000
MOST_REMARKS = 40
_PREVIEWED_CHARS, _MOST_REQUEST_LINES = 120, 50
_OTHERS = {
    "lessons": "lessons",
    "summaries": "summaries",
    "core_edits": "versions of core",
    "threads": "thread names",
    "documents": "documents",
}


@dataclass(frozen=True)
class Profile:
    """What is known of the space's person."""

    facts: list[timeline.Fact]
    """Those in force about them, and those that they told of their own people and things. Most important first."""
    remarks: list[Evidence]
    """What they have said of themselves, word for word and oldest first, in messages that no fact came from."""

    def __str__(self) -> str:
        lines = [f"- {wording.line(fact)}" for fact in self.facts]
        lines += [f'- "{each.quote}" (from [{each.entry_id}])' for each in self.remarks]
        return "\n".join(lines) or "Nothing is known yet."


@dataclass(frozen=True)
class Forgetting:
    """A request to forget a subject, with what a yes would erase."""

    id: int
    """For `memory.approve`. It is 0 after a dry run."""
    subject: str
    entries: list[Entry]
    facts: list[timeline.Fact]
    kept: list[timeline.Fact]
    """Facts from those entries that are about something else. They stay, without their quotes."""
    others: dict[str, int]
    """How many lessons, summaries, documents, versions of core and thread names would be removed or rewritten."""
    degraded: str | None = None
    """Why the search may have missed something."""

    def _lines(self) -> Iterator[str]:
        """Each entry's and fact's id, with the start of its text."""
        said = [(each.id, f"{each.speaker or each.role}: {each.text or '(no text)'}") for each in self.entries]
        for id_, text in [*said, *((fact.id, f"fact: {fact.text or wording.triple(fact)}") for fact in self.facts)]:
            yield f"[{id_}] {one_line(text, _PREVIEWED_CHARS)}"

    def _preview(self, most: int | None = None) -> str:
        lines = list(self._lines())
        counts = {"entries": len(self.entries), "facts": len(self.facts), **self.others}
        summary = ", ".join(f"{name}: {count:,}" for name, count in counts.items() if count) or "nothing was found"
        notes = [f"and {len(lines) - most:,} more"] if most is not None and len(lines) > most else []
        notes += [f"({self.degraded})"] if self.degraded else []
        return "\n".join([f"Forget {self.subject} ({summary})", *lines[:most], *notes])

    def __str__(self) -> str:
        return self._preview()


class Person(Facet):
    def profile(self) -> Profile:
        """What is known of the space's person, with its sources. It needs no model and no consolidation."""
        [kind] = [kind for kind in self._view.kinds if isinstance(kind, Remarks)]
        kind.catch_up(self._view.space)
        with self._view.space.read() as tx:
            remarks = overview.most_telling(tx, MOST_REMARKS)
            sources = {each.entry_id for each in storage.statements(tx)}
            return Profile(profile.facts(tx), [each for each in remarks if each.entry_id not in sources])

    def forget(self, subject: str, *, keep: Iterable[int] | None = None, dry_run: bool = False) -> Forgetting:
        """Find the entries and facts about a subject, and ask to erase them. Nothing goes until `approve`.

        `keep` has the ids of those that an earlier preview listed wrongly. A dry run leaves no request.
        """
        self._view.require("agent", "ask to forget something")
        found = find(self._view, subject, keep)
        if dry_run:
            return found
        with self._view.write_transaction() as tx:
            return replace(found, id=self._view.append(tx, [request(tx, found)])[0].id)


def find(view: View, text: str, keep: Iterable[int] | None = None) -> Forgetting:
    subject = subjects.Subject(
        checked_text(text, "a subject", MAX_SUBJECT_CHARS).strip(), view.space, view.index, view.llm
    )
    spared = set(checked_ids(keep))
    said = subjects.entries_about(subject)
    with view.space.read() as tx:
        known = {fact.id: fact for fact in storage.history(tx)}
    about = subject.among(_sentences(known.values())) - spared
    with view.space.read() as tx:
        said += entries.by_ids(tx, storage.entry_ids_of(tx, (known[id_] for id_ in about)), payloads=False)
        said = [entry for entry in said if entry.id not in spared]
        entry_ids = {each.id for entry in said for each in (entry, *subjects.answers(tx, entry))} - spared
        sourced = storage.learned_from(tx, entry_ids)
    beside = [fact for fact in known.values() if fact.id not in about and sourced.intersection(fact.statement_ids)]
    about |= subject.among(_sentences(beside), subjects.BESIDE) - spared
    kept = [fact.id for fact in beside if fact.id not in about]
    # Trying it shows what else would go, such as a request for approval that repeats an erased call.
    chosen = _selection(subject.text, sorted(entry_ids), sorted(about), kept)
    removed = erasure.erase(view.space, view.kinds, chosen, dry_run=True)
    gone = [fact for fact in known.values() if removed["statements"].issuperset(fact.statement_ids)]
    with view.space.read() as tx:
        listed = entries.by_ids(tx, removed["entries"], payloads=False)
    return Forgetting(
        0,
        subject.text,
        sorted(listed, key=lambda entry: entry.id),
        gone,
        [fact for fact in beside if fact not in gone],
        {name: len(removed[table]) for table, name in _OTHERS.items() if removed[table]},
        "; ".join(dict.fromkeys(subject.degraded)) or None,
    )


def _sentences(facts: Iterable[timeline.Fact]) -> dict[int, str]:
    """Newest first. Every fact mentions the user, so that word is left out of the names."""
    return {
        fact.id: "\n".join(
            [
                fact.text or "",
                " ".join([*sorted({fact.subject, *fact.about} - {timeline.USER}), fact.attribute, str(fact.value)]),
            ]
        )
        for fact in sorted(facts, key=lambda fact: -fact.id)
    }


def _selection(subject: str, entry_ids: Sequence[int], facts: Sequence[int], kept: Sequence[int]) -> erasure.Selection:
    needle = Needle(subject, whole_words=True)
    return erasure.Selection(needle, entry_ids, {FACTS: facts, withdrawal.KEPT: kept}, searches_log=False)


def request(tx: Tx, found: Forgetting) -> Entry:
    ids = {name: [each.id for each in getattr(found, name)] for name in ("entries", "facts", "kept")}
    return approvals.request_to_forget(tx, found.subject, found._preview(_MOST_REQUEST_LINES), ids)


def approved_selection(tx: Tx, asked: Entry) -> erasure.Selection:
    """What the request listed and is still there; and the request, with what the agent said of it in the same run."""
    if "entries" not in asked.data:  # The first release stored only a literal text.
        return erasure.Selection(Needle(asked.data["forget"]), entries=[asked.id])
    listed = tx.ids(log.c.id, log.c.id, asked.data["entries"])
    if asked.run_id:
        later = entries.find(tx, log.c.run_id == asked.run_id, log.c.id > asked.id, payloads=False)
        listed.update(each.id for each in takewhile(lambda each: each.role != "user", later) if each.kind == "message")
    facts = [fact.id for fact in storage.with_statements(tx, set(asked.data["facts"]))]
    return _selection(asked.data["forget"], [asked.id, *listed], facts, asked.data["kept"])
