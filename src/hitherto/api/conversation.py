"""What a thread and a run both do: take messages, and build the next prompt."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import get_args

from hitherto import telemetry
from hitherto.api.context import Context
from hitherto.api.view import Facet, View, checked_budget
from hitherto.context import builder, records
from hitherto.context import prompt as prompting
from hitherto.errors import InvalidInput
from hitherto.forgetting import rewind
from hitherto.kinds import Progress
from hitherto.log import Entry, entries, history, intake, runs, threads
from hitherto.models import usage as meter
from hitherto.recall.index import backlog
from hitherto.store import Tx
from hitherto.values import glimpse, plain, storable


class Conversation(Facet):
    def __init__(self, view: View, thread: str, run_id: int | None) -> None:
        super().__init__(view)
        self._thread, self._run_id = thread, run_id

    @contextmanager
    def _fenced(self, progress: Progress | None = None) -> Iterator[tuple[Tx, int]]:
        """A write that only the thread's holder may make, or anyone while it has none."""
        with self._view.write_transaction(progress) as tx:
            thread_id = threads.find_or_create(tx, self._thread)
            runs.admit(tx, thread_id, self._run_id)
            yield tx, thread_id

    def _traced(self, call: str) -> AbstractContextManager[telemetry.Span]:
        return telemetry.operation(call, self._view.space.name, self._thread)

    def _append(self, tx: Tx, thread_id: int, drafts: Sequence[Entry]) -> list[Entry]:
        place = {"thread": self._thread, "thread_id": thread_id, "run_id": self._run_id}
        return self._view.append(tx, [entries.changed(draft, **place) for draft in drafts])

    def add(
        self, messages: object, usage: object = None, *, mode: history.Mode = "auto", progress: Progress | None = None
    ) -> list[Entry]:
        """Log one message or a list of them, all or none, and return their entries.

        Messages are Chat Completions, Responses or Anthropic dicts or SDK objects, or a provider's whole
        reply. `usage` is the provider's count for the call that produced them, which a whole reply brings along.

        A list that repeats the thread is stored from where it is new, and what it edits or regenerates is withdrawn.
        To leave nothing to be guessed, set `mode` to "append" (all are new) or "sync" (this is the whole conversation).
        """
        if mode not in get_args(history.Mode):
            raise InvalidInput(f'mode must be "auto", "append" or "sync", not {glimpse(mode)}')
        view = self._view
        now = view.space.now()
        messages, reported = intake.unwrapped(messages)
        drafts = view.prepared(intake.drafts(messages, now=now, authority=view.authority))
        usage = reported if usage is None else usage
        used = None if usage is None else meter.read_usage(usage)
        if drafts:  # Any before the last may repeat the thread.
            view.index.prepare(drafts[-1])
        with self._traced("add") as span, self._fenced(progress) as (tx, thread_id):
            prompt = partial(self._latest_prompt, tx, thread_id)
            difference = history.reconcile(tx, thread_id, self._thread, view.masked(tx, drafts), now, mode, prompt)
            rewind.withdraw(tx, view.kinds, difference.replaced)
            kept = difference.new
            added = self._append(tx, thread_id, [entry for entry in kept if not entry.id])
            span.records((entry.id, entry.text) for entry in added)
            if used and (added or not kept):
                meter.record(tx, meter.AGENT, used, run_id=self._run_id)
        if not added and backlog.is_large(drafts):  # The write that this repeats may not have finished.
            backlog.finish_all(view.space)
        fresh = iter(added)
        return [entry if entry.id else next(fresh) for entry in kept]

    def _latest_prompt(self, tx: Tx, thread_id: int) -> Iterator[list[Entry]]:
        """Each rendering of the thread's latest prompt, as the drafts of a caller who hands it back."""
        if prompt_id := records.latest_id(tx, thread_id):
            prompt = prompting.Prompt(records.replay(tx, prompt_id), self._view.costs)
            requests = (prompt.to_anthropic(), prompt.to_vercel())
            for messages in (prompt.to_openai(), prompt.to_responses(), *(each["messages"] for each in requests)):
                yield intake.drafts(messages, now=tx.now, authority="operator")

    def context(
        self,
        budget: int = 8000,
        *,
        instructions: str = "",
        tools: Iterable[object] | None = None,
        live: str = "",
        preview: bool = False,
    ) -> Context:
        """The next prompt, within `budget` tokens.

        `tools` are the definitions that will be sent with it, and are only counted. `live` is volatile
        state, such as the time, which is shown but never remembered. A preview stores nothing and calls
        no model.
        """
        if not isinstance(instructions, str) or not isinstance(live, str):
            raise InvalidInput("instructions and live must be text")
        if isinstance(tools, str | dict) or not isinstance(tools, Iterable | None):
            raise InvalidInput("tools must be a list of tool definitions")
        view = self._view
        request = builder.Request(
            thread=self._thread,
            run_id=self._run_id,
            budget=checked_budget(budget),
            instructions=storable(instructions),
            tools=plain(list(tools or ()), "tools"),
            live=storable(live),
            preview=preview,
        )
        with self._traced("context") as span:
            context = builder.build(view.space, view.kinds, view.costs, view.llm, request, partial(Context, view))
            prompt = context._prompt
            span.set({"hitherto.budget": prompt.budget, "hitherto.tokens": prompt.tokens})
            offered = (item for item in prompt.frame.steps[-1].items if item.is_offered and item.text)
            span.records((item.source_id, item.text) for item in offered)
            return context
