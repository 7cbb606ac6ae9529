"""A space's lessons, worked out from the situations and verdicts in force."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import cast

from hitherto.kinds import Evidence
from hitherto.lessons import storage
from hitherto.lessons.storage import Form, Lesson, Row, Situation, Status, Trigger, Verdict, Wording
from hitherto.lessons.tables import situations, verdicts
from hitherto.log import origins
from hitherto.store import Tx


class Catalogue:
    """`update` adds situations and refreshes their credit. After a new verdict, read the catalogue again."""

    def __init__(self, rows: Iterable[Row], wordings: Mapping[int, Wording], rulings: Iterable[Verdict]) -> None:
        rows = list(rows)
        self.wordings = dict(wordings)
        self.rows: dict[int, Row] = {}
        self.exact: dict[int, Row] = {}
        """The situations that are a tool's name or a condition, which are checked without a vector."""
        self.triggers: set[str] = set()
        self._taught = {row.lesson_id for row in rows if row.trial is None}
        self._merged: dict[int, int] = {}
        self._retired: dict[int, int] = {}
        self._dropped: set[int] = set()
        self._standing: dict[int, Verdict] = {}
        self._members: dict[int, dict[int, None]] = defaultdict(dict)
        self._described: dict[int, Lesson] = {}
        for ruling in rulings:
            self._apply(ruling)
        self.update(rows, {})

    @classmethod
    def read(cls, tx: Tx) -> "Catalogue":
        rows = storage.rows(tx, situations.c.void.is_(False))
        wordings = storage.wordings(tx, {row.lesson_id for row in rows})
        return cls(rows, wordings, storage.find_verdicts(tx, verdicts.c.void.is_(False)))

    def _apply(self, ruling: Verdict) -> None:
        if ruling.verdict == "dropped":
            self._dropped.add(ruling.about_id)
        elif ruling.verdict == "merged":
            if ruling.target_id in self._taught and self.root(ruling.target_id) != ruling.about_id:
                self._merged[ruling.about_id] = ruling.target_id
        elif ruling.verdict == "separated":
            self._merged.pop(ruling.about_id, None)
        elif ruling.verdict != "standing":
            self._standing[ruling.about_id] = ruling
            if ruling.verdict == "retired":
                self._retired[ruling.about_id] = ruling.id

    def update(self, rows: Iterable[Row], wordings: Mapping[int, Wording]) -> None:
        self.wordings.update(wordings)
        for row in rows:
            if row.trial is None or row.trigger == "attempt":
                self._taught.add(row.lesson_id)
            if row.id not in self._dropped and row.lesson_id in self._taught:
                self.rows[row.id] = row
                self.triggers.add(row.trigger)
                if row.trigger in ("tool", "state"):
                    self.exact[row.id] = row
                self._members[self.root(row.lesson_id)][row.id] = None
                self._described.pop(self.root(row.lesson_id), None)

    def root(self, lesson_id: int) -> int:
        """The lesson that this one was merged into, or itself."""
        while lesson_id in self._merged:
            lesson_id = self._merged[lesson_id]
        return lesson_id

    def is_retired(self, row: Row) -> bool:
        """Retiring a lesson ends the situations that it has then. One that is taught later starts it afresh."""
        return any(self._retired.get(about, 0) > row.id for about in (row.id, row.lesson_id, self.root(row.lesson_id)))

    def members(self, lesson_id: int) -> list[Row]:
        return [self.rows[id_] for id_ in self._members.get(self.root(lesson_id), ())]

    def lesson(self, lesson_id: int) -> Lesson | None:
        root = self.root(lesson_id)
        if root not in self._described and any(row.trial is None for row in self.members(root)):
            self._described[root] = self._describe(self.wordings[root], self.members(root))
        return self._described.get(root)

    def lessons(self) -> list[Lesson]:
        return [lesson for root in sorted(self._members) if (lesson := self.lesson(root))]

    def _describe(self, wording: Wording, members: list[Row]) -> Lesson:
        taught = [row for row in members if row.trial is None]
        every = [
            Situation(row.id, row.text, row.wins, row.losses, self.is_retired(row), cast(Trigger, row.trigger))
            for row in taught
        ]
        in_force = {(each.trigger, each.text) for each in every if not each.retired}
        shown = tuple(each for each in every if not each.retired or (each.trigger, each.text) not in in_force)
        standing = self._standing.get(wording.id)
        status: Status = "proven" if standing and standing.verdict == "proven" else "probation"
        if all(situation.retired for situation in shown):
            status = "retired"
        since = 0 if status == "retired" else self._retired.get(wording.id, 0)
        counted = [row for row in members if row.id > since]
        return Lesson(
            id=wording.id,
            text=wording.text,
            kind=cast(Form, wording.kind),
            status=status,
            wins=sum(row.wins for row in counted),
            losses=sum(row.losses for row in counted),
            origin=origins.strongest(*{row.origin for row in taught}),
            at=taught[0].at,
            situations=shown,
            sources=tuple(dict.fromkeys(Evidence(row.entry_id, row.quote) for row in taught if row.entry_id)),
            reason=standing.reason if standing and standing.verdict == status else "",
        )
