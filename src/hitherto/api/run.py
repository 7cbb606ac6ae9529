"""One wake-up of the agent on a thread."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import timedelta
from types import TracebackType
from typing import Self, overload

from hitherto.api import series, waking
from hitherto.api.context import Context
from hitherto.api.conversation import Conversation
from hitherto.api.outcomes import record_outcome
from hitherto.api.view import View
from hitherto.context import news, prompt, records
from hitherto.context.tables import prompts as stored_prompts
from hitherto.credentials import mask
from hitherto.errors import InvalidInput
from hitherto.log import Entry, entries, observations, runs
from hitherto.log.entries import changed
from hitherto.log.runs import RunRecord
from hitherto.log.tables import entries as log
from hitherto.oversight import alerts, approvals, decisions
from hitherto.oversight.decisions import Decision
from hitherto.oversight.outcomes import Reaction, Source
from hitherto.recall.index import backlog
from hitherto.series import judging
from hitherto.series.kind import SECONDS_AT_A_TIME, catch_up
from hitherto.store import heartbeat, snapshots
from hitherto.values import checked_text

MAX_ERROR_CHARS = 1_000


class Run(Conversation):
    """Holds its thread until it ends. Use it in a `with` block."""

    id: int
    thread: str

    def __init__(self, view: View, thread: str, thread_id: int, run_id: int, *, renew: bool = False) -> None:
        super().__init__(view, thread, run_id)
        self.id = run_id
        self.thread = thread
        self._thread_id = thread_id
        self._heartbeat = heartbeat.start(self.renew, runs.LEASE_SECONDS) if renew else None

    def __repr__(self) -> str:
        return f"<Run {self.id} of thread {self.thread!r}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        is_clean_exit = isinstance(error, SystemExit) and not error.code
        self.end(interrupted=error is not None and not is_clean_exit)

    def end(self, *, interrupted: bool = False) -> None:
        """Free the thread. Ending a run twice does nothing more."""
        if self._heartbeat:
            self._heartbeat.set()
        with self._view.space.write() as tx:
            runs.end(tx, self._thread_id, self.id, "interrupted" if interrupted else "completed")

    def renew(self) -> None:
        """Extend the lease by 30 seconds. Only a run started with `renew=False` needs this."""
        with self._view.space.write() as tx:
            runs.renew(tx, self._thread_id, self.id)

    def observe(
        self, seen: object, ignore: Iterable[str] = (), *, identify: Iterable[str] = (), observer: str | None = None
    ) -> bool:
        """Log the state of the world, as text or JSON, and say whether it changed, the keys in `ignore` aside.

        It is compared with the thread's last observation by the same `observer`. Records are matched by the field
        that names them, which is guessed unless it is among the keys in `identify`.

        Due decisions that have a condition are checked against it, and closed.
        """
        draft = observations.draft(seen, self._view.space.now(), ignore=ignore, identify=identify, observer=observer)
        [draft] = self._view.prepared([draft])
        # Parsed now, and cached, so that the space's lock does not wait for it.
        observations.snapshot(draft)
        if backlog.is_large([draft]):
            with self._view.space.read() as tx:
                before = observations.previous(tx, changed(draft, thread_id=self._thread_id))
            observations.compared(draft, before)
        with self._traced("observe"), self._fenced() as (tx, thread_id):
            [draft] = self._view.masked(tx, [changed(draft, thread_id=thread_id, at=tx.now)])
            [entry] = self._append(tx, thread_id, [observations.compared(draft, observations.previous(tx, draft))])
            if verdicts := decisions.check_conditions(tx, thread_id, entry):
                self._view.append(tx, verdicts)
        return bool(entry.data["changed"])

    def has_news(self) -> bool:
        """Whether the model has anything to answer: a change, feedback, a decision newly due, or unfinished work."""
        with self._view.space.read() as tx:
            return news.has_news(tx, self._thread_id, news.answered(tx, self._thread_id))

    def reason_to_wake(
        self, *, when: Iterable[str] = (), longest_sleep: timedelta = waking.LONGEST_SLEEP
    ) -> str | None:
        """Like `has_news`, but a number's ordinary wobble does not count. It says why to call the model, or is None.

        A number counts if it is unusual or has drifted, or if a condition in `when` has become true. With nothing
        else to wake it, the model is called once `longest_sleep` has passed.
        """
        catch_up(self._view.space, SECONDS_AT_A_TIME)
        with self._view.space.read() as tx:
            return waking.reason(tx, self._thread_id, when, longest_sleep)

    def unusual(self) -> list[judging.Reading]:
        """The newest observation's readings that are outside their usual range, the furthest out first.

        It is empty until a series has 20 readings, and a level that holds for five readings is no longer unusual.
        """
        return series.unusual(self._view.space, self._thread_id, self.id)

    def decide(
        self, what: str, because: str, expect: str = "", check_after: timedelta | None = None, *, condition: str = ""
    ) -> Decision:
        """Record a decision and its reason. With `check_after`, it comes back in the prompt when that is up.

        A `condition` such as "queue < 100" is checked instead by code, against the first observation from then on.
        """
        with self._fenced() as (tx, thread_id):
            draft = decisions.draft(tx.now, what, because, expect, check_after, condition)
            return decisions.describe(tx, self._append(tx, thread_id, [draft]))[0]

    def request_approval(self, call_id: str) -> Entry:
        """Mark a tool call of this run as waiting for `memory.approve`. RunPrompts show it as pending."""
        call_id = checked_text(call_id, "a call's id")
        with self._fenced() as (tx, thread_id):
            return self._append(tx, thread_id, [approvals.request(tx, self.id, call_id)])[0]

    def take_approved(self) -> Entry | None:
        """The next approved call of this thread, to be made now. Each is handed out once, even across a crash.

        Its `data` has `call_id`, `tool` and `arguments`. Add the result under that call id.
        """
        with self._fenced() as (tx, thread_id):
            if taken := approvals.take(tx, thread_id):
                self._append(tx, thread_id, [taken[1]])
        return taken[0] if taken else None

    def alert(self, text: str) -> Entry:
        """Ask for the operator's attention. While the same words are open, that alert is returned."""
        with self._fenced() as (tx, thread_id):
            alert = alerts.draft(tx, thread_id, text)
            return alert if alert.id else self._append(tx, thread_id, [alert])[0]

    def error(self, text: str) -> Entry:
        """Log why this run cannot go on, for the operator and for the next run."""
        text = mask(checked_text(text, "an error"))[:MAX_ERROR_CHARS]
        with self._fenced() as (tx, thread_id):
            draft = Entry(kind="error", role="user", origin="external", text=text, at=tx.now, recall=False)
            return self._append(tx, thread_id, [draft])[0]

    def outcome(
        self, score: float | Reaction, *, source: Source = "metric", note: str = "", used: Iterable[int] | None = None
    ) -> Entry:
        """Say how the run turned out, from -1 to 1 or as a person's reaction, during it or any time after."""
        return record_outcome(self._view, [self.id], score, source=source, note=note, used=used)[0]

    def record(self) -> RunRecord:
        """When the run started and ended, and how."""
        with self._view.space.read() as tx:
            return runs.get(tx, self.id)

    def entries(self) -> list[Entry]:
        """What the run logged, oldest first."""
        with self._view.space.read() as tx:
            return entries.find(tx, log.c.run_id == self.id)

    def decisions(self) -> list[Decision]:
        """What the run decided, with each decision's state now."""
        with self._view.space.read() as tx:
            found = entries.find(tx, log.c.run_id == self.id, entries.LIVE, payloads=False)
            return decisions.describe(tx, [entry for entry in found if entry.kind == "decision"])

    def outcomes(self) -> list[Entry]:
        """How the run was judged, however much later."""
        with self._view.space.read() as tx:
            found = entries.find(tx, log.c.about_id == self.id, entries.LIVE, payloads=False)
        return [entry for entry in found if entry.kind == "outcome"]

    def prompts(self) -> list[Context]:
        """Each prompt that the run was given, as it was then, less anything erased since."""
        return RunPrompts(self)[:]


class RunPrompts(Sequence[Context]):
    """A run's prompts, for a surface that shows a page of them. Only the slice that is asked for is read."""

    def __init__(self, run: Run) -> None:
        self._view, self._run_id = run._view, run.id

    def __len__(self) -> int:
        with self._view.space.read() as tx:
            return tx.count(stored_prompts, stored_prompts.c.run_id == self._run_id)

    @overload
    def __getitem__(self, wanted: int) -> Context: ...
    @overload
    def __getitem__(self, wanted: slice) -> list[Context]: ...
    def __getitem__(self, wanted: int | slice) -> Context | list[Context]:
        if isinstance(wanted, int):
            return self[wanted : wanted + 1 or None][0]
        view = self._view
        with snapshots.shared():
            with view.space.read() as tx:
                frames = records.replay_run(tx, self._run_id, wanted)
            return [Context(view, prompt.Prompt(frame, view.costs)) for frame in frames]


def check_space(space_name: str, run: Run) -> None:
    """Ids are counted by space, so another space's run would be taken for one of this space's."""
    if (own := run._view.space.name) != space_name:
        raise InvalidInput(f"{run!r} belongs to the space {own!r}, but the memory given is {space_name!r}")
