"""Outcomes: how a run turned out, by whose judgement."""

from collections.abc import Iterable
from typing import Literal, get_args

from hitherto.errors import InvalidInput
from hitherto.log import Entry, Origin, origins, runs
from hitherto.log.entries import checked_id
from hitherto.store import Tx
from hitherto.values import checked_text

Source = Literal["human", "metric", "check"]

MAX_NOTE_CHARS = 10_000


def drafts(
    tx: Tx,
    run_ids: int | Iterable[int],
    score: float,
    *,
    source: Source,
    note: str,
    used: Iterable[int] | None,
    authority: Origin,
) -> list[Entry]:
    """One entry for each run, in that run's thread. The runs share the outcome's weight."""
    if not isinstance(score, int | float) or not -1 <= score <= 1:
        raise InvalidInput(f"an outcome's score must be a number from -1 to 1, not {score!r:.40}")
    if source not in get_args(Source):
        raise InvalidInput(f"an outcome's source must be human, metric or check, not {source!r:.40}")
    if source == "human":
        origins.require(authority, "user", "report a person's judgement")
    note = checked_text(note, "the note", MAX_NOTE_CHARS) if note else ""
    ids = list(run_ids) if isinstance(run_ids, Iterable) else [run_ids]
    judged = [runs.get(tx, run_id) for run_id in dict.fromkeys(ids)]
    if not judged:
        raise InvalidInput("an outcome needs at least one run id")
    lessons = None if used is None else [checked_id(lesson_id) for lesson_id in used]
    data = {"score": float(score), "source": source, "note": note, "share": 1 / len(judged), "used": lessons}
    return [
        Entry(
            kind="outcome",
            role="user",
            origin=origins.weakest(authority, "user" if source == "human" else "external"),
            text=f"Outcome of run {run.id}: {score:+g} ({source}). {note}".strip(),
            at=tx.now,
            thread_id=run.thread_id,
            about_id=run.id,
            data=data,
            recall=bool(note),
        )
        for run in judged
    ]
