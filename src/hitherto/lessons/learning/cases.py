"""Gathers what the model needs to find why a run went badly."""

from dataclasses import replace

from hitherto.consolidation import episodes
from hitherto.consolidation.backlog import Task
from hitherto.context.tables import prompt_items, prompts
from hitherto.errors import ModelError
from hitherto.lessons import storage
from hitherto.lessons.learning import evidence
from hitherto.lessons.learning.evidence import Case
from hitherto.lessons.learning.known import Known
from hitherto.lessons.learning.review import Review
from hitherto.log import Entry, entries
from hitherto.log.tables import entries as log
from hitherto.oversight import rules
from hitherto.store import Space, Tx

_MOST_COMPARED = 12


class Cases:
    def __init__(self, space: Space, known: Known) -> None:
        self._space, self._known = space, known

    def of(self, task: Task) -> Case:
        with self._space.read() as tx:
            record = episodes.record_of(tx, task)
            # A correction may have come in the next run, or have been about no entry in particular.
            said = {entry.data.get("correction_id", 0) for entry in record if entry.kind == "outcome"}
            record += [e for e in entries.by_ids(tx, said, payloads=False) if e not in record and not e.withdrawn]
            failed = Review([entry for entry in record if entry.kind != "instructions"])
            if failed.request is None or not failed.went_badly:
                return Case(failed)
            told = [*_instructions(tx, task, failed.request), *rules.in_force(tx, task.thread_id or 0)]
        known = self._known.related(evidence.transcript(failed.record), {entry.id for entry in record})
        return Case(failed, told, self._success(failed, failed.request), known)

    def _success(self, failed: Review, request: Entry) -> Review | None:
        """Of the good runs with a similar request, the one whose calls are most like this one's."""
        try:
            alike = self._known.successes_like(storage.situation_text(request.text))
        except ModelError:
            return None  # Without the embedder there is no contrast, but feedback and errors still teach.
        with self._space.read() as tx:
            found = {e.id: e for e in entries.by_ids(tx, alike[:_MOST_COMPARED], payloads=False) if not e.withdrawn}
            good = [_review_of(tx, found[id_]) for id_ in alike if id_ in found and id_ != request.id]
        return max(
            (each for each in good if each.example), key=lambda each: evidence.likeness(failed, each), default=None
        )


def _review_of(tx: Tx, request: Entry) -> Review:
    """The run that a request was part of, or without one the reply to it."""
    later = (log.c.thread_id == request.thread_id, log.c.id > request.id, log.c.role == "assistant", entries.LIVE)
    replies = [] if request.run_id else entries.find(tx, *later, limit=1, payloads=False)
    subject = request.run_id or (replies[0].id if replies else request.id)
    return Review(episodes.record_of(tx, Task("", subject, subject, request.thread_id, request.run_id)))


def _instructions(tx: Tx, task: Task, request: Entry) -> list[Entry]:
    """The system text that the run had. If it was only passed to `context`, the request stands as its source."""
    until = tx.select(prompts, prompts.c.id).where(prompts.c.thread_id == task.thread_id)
    until = until.where((prompts.c.id <= task.last_id) | (prompts.c.run_id == (task.run_id or 0)))
    given = tx.select(prompt_items, prompt_items.c.text).where(prompt_items.c.kind == "instructions")
    latest = given.where(prompt_items.c.prompt_id.in_(until)).order_by(prompt_items.c.prompt_id.desc()).limit(1)
    text, logged = tx.execute(latest).scalar(), entries.latest(tx, task.thread_id or 0, "instructions")
    if logged and text in (None, logged.text):
        return [logged] if logged.origin == "operator" else []
    return (
        [replace(request, kind="instructions", role="system", origin="operator", text=text, message={})] if text else []
    )
