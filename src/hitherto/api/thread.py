"""A named conversation that outlives processes."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import get_args

from sqlalchemy import ColumnElement

from hitherto.api.conversation import Conversation
from hitherto.api.run import Run
from hitherto.api.view import View
from hitherto.context.summaries import summariser as summarising
from hitherto.context.summaries import tree
from hitherto.errors import InvalidInput, ThreadBusy
from hitherto.forgetting import rewind
from hitherto.log import Entry, entries, runs, threads
from hitherto.log.entries import checked_id
from hitherto.log.runs import RunRecord
from hitherto.log.tables import entries as log
from hitherto.log.tables import runs as runs_table
from hitherto.oversight import decisions, rules
from hitherto.oversight.decisions import Decision, Status
from hitherto.store import Tx
from hitherto.values import checked_name, checked_text, glimpse

MAX_FEEDBACK_CHARS = 100_000


@dataclass(frozen=True)
class Summary:
    """Stands for a thread's entries from `first_id` to `last_id`."""

    id: int
    thread: str
    first_id: int
    last_id: int
    text: str
    author: tree.Author
    failure: str | None
    """Why the model did not write it, when there is a model."""
    children: list[int]
    """The more detailed summaries that it was made from."""


@dataclass(frozen=True)
class Compaction:
    """How many summaries `thread.compact` wrote, and how many model calls that took."""

    summaries: int
    model_calls: int
    failure: str | None
    """The model's last failure. Extractive summaries stand in, until a later call has them rewritten."""


def deadline(wait: object) -> float:
    if not isinstance(wait, int | float) or not wait >= 0:
        raise InvalidInput(f"wait is a number of seconds, not {glimpse(wait)}")
    return time.monotonic() + min(wait, 10**9)


def _page(
    before: int | None, after: int | None, limit: int | None, latest: bool
) -> tuple[list[ColumnElement[bool]], int | None, bool]:
    """The bounds on an entry's id, the limit, and whether that keeps the last ones."""
    bounds = [log.c.id > checked_id(0 if after is None else after, "after"), entries.before(log.c.id, before)]
    return (
        bounds,
        None if limit is None else checked_id(limit, "limit"),
        latest or (before is not None and after is None),
    )


def describe_summary(tx: Tx, node: tree.Node) -> Summary:
    name = threads.names(tx, node.thread_id)[node.thread_id]
    below = [child.id for child in tree.children(tx, node.thread_id, node.id)]
    return Summary(node.id, name, node.first_id, node.last_id, node.body.text(), node.author, node.failure, below)


class Thread(Conversation):
    """A named conversation. Outside a run, its writes raise `ThreadBusy` while one holds it."""

    name: str

    def __init__(self, view: View, name: str) -> None:
        self.name = checked_name(name, "a thread's name")
        super().__init__(view, self.name, None)

    def __repr__(self) -> str:
        return f"<Thread {self.name!r}>"

    def run(self, wait: float = 0, *, renew: bool = True) -> Run:
        """Take the thread, or raise `ThreadBusy` after `wait` seconds.

        The lease is renewed while this process lives. With `renew=False` it is not tied to the process,
        and whoever holds the run must call `renew` on it.
        """
        give_up = deadline(wait)
        while True:
            try:
                with self._view.space.write() as tx:
                    thread_id = threads.find_or_create(tx, self.name)
                    run_id = runs.start(tx, thread_id, local=renew)
                return Run(self._view, self.name, thread_id, run_id, renew=renew)
            except ThreadBusy:
                if time.monotonic() >= give_up:
                    raise
                time.sleep(0.1)

    def feedback(self, text: str, *, standing: bool = False, about: int | None = None) -> Entry:
        """Tell the agent something, even in the middle of a run. Its next prompt holds it.

        A `standing` one is in every prompt until it is revoked. `about` is the id of a decision or a reply.
        """
        view = self._view
        view.require("operator" if standing else "user", "make a standing instruction" if standing else "give feedback")
        text = checked_text(text, "feedback", MAX_FEEDBACK_CHARS)
        with view.write_transaction() as tx:
            thread_id = threads.find_or_create(tx, self.name)
            about = None if about is None else entries.get(tx, about).id
            said = Entry(
                kind="feedback",
                role="user",
                origin=view.authority,
                text=text,
                at=tx.now,
                thread_id=thread_id,
                about_id=about,
            )
            return view.append(tx, [rules.draft(tx, text, thread_id) if standing else said])[0]

    def entries(
        self, *, before: int | None = None, after: int | None = None, limit: int | None = None, latest: bool = False
    ) -> list[Entry]:
        """The log between two ids, oldest first, withdrawn entries included.

        The limit keeps the first ones; with `latest`, or with `before` alone, the last ones.
        """
        bounds, limit, newest = _page(before, after, limit, latest)
        with self._view.space.read() as tx:
            return entries.find(tx, log.c.thread_id == threads.find(tx, self.name), *bounds, limit=limit, newest=newest)

    def runs(self, *, before: int | None = None, limit: int = 100) -> list[RunRecord]:
        """The latest runs, or those before a run's id, oldest first."""
        earlier = entries.before(runs_table.c.id, before)
        with self._view.space.read() as tx:
            in_thread = runs_table.c.thread_id == threads.find(tx, self.name)
            return runs.find(tx, in_thread, earlier, limit=checked_id(limit, "limit"))

    def decisions(
        self,
        status: Status | None = None,
        *,
        before: int | None = None,
        after: int | None = None,
        limit: int | None = None,
        latest: bool = False,
    ) -> list[Decision]:
        """The thread's decisions, or those in one state, oldest first. The other arguments are as for `entries`."""
        if status not in (None, *get_args(Status)):
            raise InvalidInput(f"a decision's status is one of {', '.join(get_args(Status))}, not {glimpse(status)}")
        bounds, limit, newest = _page(before, after, limit, latest)
        with self._view.space.read() as tx:
            return decisions.find(tx, threads.find(tx, self.name), status, *bounds, limit=limit, newest=newest)

    def rewind(self, entry_id: int) -> list[int]:
        """Withdraw that entry and all later ones from prompts, recall and what was derived. Returns their ids.

        The log keeps them, and standing instructions stay in force.
        """
        with self._fenced() as (tx, thread_id):
            return rewind.rewind(tx, self._view.kinds, thread_id, entry_id, self._view.authority)

    def compact(self) -> Compaction:
        """Prepare summaries of everything so far, so that no prompt has to wait for them. No prompt changes."""
        view = self._view
        with view.space.read() as tx:
            thread_id, through = threads.find(tx, self.name), tx.counter
        summariser = summarising.Summariser(view.space, view.costs, view.llm)
        summariser.retry_failed(thread_id)
        summariser.extend(thread_id, through)
        return Compaction(summariser.written, summariser.calls, summariser.failure)

    def summaries(self) -> list[Summary]:
        """The top of the summary tree, oldest first."""
        with self._view.space.read() as tx:
            return [describe_summary(tx, node) for node in tree.children(tx, threads.find(tx, self.name), None)]
