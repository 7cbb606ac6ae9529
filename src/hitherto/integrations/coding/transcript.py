"""Logs a session's transcript as it grows, and records each run's outcome from the tests that it ran."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from sqlalchemy import func

from hitherto.api.view import View
from hitherto.context.tables import prompts
from hitherto.integrations.coding import verdicts
from hitherto.log import entries, history, runs, threads
from hitherto.log.runs import RunRecord
from hitherto.log.tables import entries as log
from hitherto.log.tables import runs as runs_table
from hitherto.oversight import outcomes
from hitherto.store import Tx
from hitherto.transfer.formats.claude_code import thread_of
from hitherto.transfer.live_transcript import follow

_SAME_PROMPT = timedelta(seconds=30)
"""How far apart a prompt's hook and its line in the transcript can be."""


def log_new(view: View, session_id: str, path: Path, *, finished: bool) -> list[str]:
    """Log the new lines, and return the errors of those that could not be read. Safe to run concurrently.

    The last turn gets an outcome only if it has `finished`, since until then its tests may be run again.
    """
    thread = thread_of(session_id)
    errors = follow(view.space, view.kinds, path, session_id).errors
    with view.space.read() as tx:
        thread_id = threads.find(tx, thread)
        # Start at the last run that has an injection linked to it, in case an earlier hook was killed halfway.
        claimed = tx.select(prompts, func.max(prompts.c.run_id)).where(prompts.c.thread_id == thread_id)
        since = runs_table.c.id >= (tx.execute(claimed).scalar() or 0)
        touched = runs.find(tx, runs_table.c.thread_id == thread_id, since)
    for run in touched if finished else touched[:-1]:
        with view.space.write() as tx:
            _link_injection(tx, run)
            _record_outcome(view, tx, thread, run)
    return errors


def _link_injection(tx: Tx, run: RunRecord) -> None:
    """Link the run to what its hooks injected, so that its outcome credits the lessons shown there."""
    near = prompts.c.at.between(run.started_at - _SAME_PROMPT, run.started_at + _SAME_PROMPT)
    of_prompts = (prompts.c.thread_id == run.thread_id, prompts.c.frame_id != prompts.c.id)
    query = tx.select(prompts, prompts.c.id, prompts.c.at).where(*of_prompts, near)
    if shown := tx.execute(query).all():
        closest = min(shown, key=lambda row: abs(row.at - run.started_at))
        tx.update(prompts, prompts.c.id == closest.id, prompts.c.run_id.is_(None), run_id=run.id)
        after_errors = (prompts.c.id > closest.id, prompts.c.at < (run.ended_at or run.started_at))
        tx.update(prompts, *of_prompts, *after_errors, prompts.c.run_id.is_(None), run_id=run.id)


def _record_outcome(view: View, tx: Tx, thread: str, run: RunRecord) -> None:
    if verdict := verdicts.last(entries.find(tx, log.c.run_id == run.id, entries.LIVE, payloads=False)):
        score = 1 if verdict.passed else -1
        [outcome] = outcomes.drafts(tx, run.id, score, source="check", note=verdict.note, used=None, authority="user")
        # Its note only repeats the test runner's output, which recall already has.
        once = replace(outcome, key=f"tests:{verdict.call_id}", at=run.ended_at or tx.now, recall=False)
        view.append(
            tx, [entry for entry in history.reconcile(tx, run.thread_id, thread, [once], tx.now).new if not entry.id]
        )
