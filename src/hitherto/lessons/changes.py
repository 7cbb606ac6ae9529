"""What a changeset did to the lessons."""

from collections.abc import Iterator

from hitherto.kinds import Change, Evidence
from hitherto.lessons import storage
from hitherto.lessons.tables import situations, verdicts
from hitherto.store import Tx


def changes(tx: Tx, changeset_id: int) -> Iterator[Change]:
    taught = storage.rows(tx, situations.c.changeset_id == changeset_id)
    rulings = storage.find_verdicts(tx, verdicts.c.changeset_id == changeset_id)
    about = {id_ for ruling in rulings for id_ in (ruling.about_id, ruling.target_id or 0)}
    wordings = storage.wordings(tx, {row.lesson_id for row in taught} | about)
    for row in taught:
        sources = (Evidence(row.entry_id, row.quote),) if row.entry_id and row.quote else ()
        action = "added" if row.lesson_id > changeset_id else "extended"
        text, when = wordings[row.lesson_id].text, " ".join(row.text.split())[:200]
        label = "when" if row.trigger == "request" else row.trigger
        yield Change("lesson", action, row.lesson_id, str(row.lesson_id), "", text, f"{label}: {when}", sources)
    for ruling in rulings:
        if (wording := wordings.get(ruling.about_id)) and ruling.verdict == "standing":
            yield Change("rule", "added", ruling.id, f"from lesson {wording.id}", "", wording.text)
        elif wording:
            into = wordings[ruling.target_id].text if ruling.target_id in wordings else ""
            before, after = (wording.text, into) if ruling.verdict in ("retired", "merged") else ("", wording.text)
            yield Change("lesson", ruling.verdict, wording.id, str(wording.id), before, after, ruling.reason)
        for row in [] if wording else storage.rows(tx, situations.c.id == ruling.about_id):
            action = f"situation {ruling.verdict}"
            yield Change("lesson", action, row.lesson_id, str(row.lesson_id), row.text, why=ruling.reason)
