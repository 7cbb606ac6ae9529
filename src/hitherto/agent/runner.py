"""One wake-up: take the thread, observe, and call the model if there is news."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from hitherto.agent import config as configuration
from hitherto.agent.executor import Failed, Outside
from hitherto.agent.observers import observe
from hitherto.agent.report import WakeUp
from hitherto.api.memory import Memory
from hitherto.api.run import Run
from hitherto.api.thread import Thread
from hitherto.context.markup import when
from hitherto.errors import BudgetTooSmall, InvalidInput, ThreadBusy, needs_extra
from hitherto.log import entries, threads
from hitherto.log.tables import entries as log
from hitherto.values import checked_text, to_json

if TYPE_CHECKING:
    from hitherto.agent.loop import Loop

_NOTIFY_SECONDS = 30


class Runner:
    """The agent that a TOML file describes, with its store open."""

    memory: Memory
    thread: Thread

    def __init__(self, file: str | os.PathLike[str] = "agent.toml", **overrides: Any) -> None:
        """`overrides` replace the file's top-level keys."""
        self._config = config = configuration.load(Path(file), overrides)
        self._outside = outside = Outside(Path(file).absolute())
        for name, value in config.env.items():
            os.environ.setdefault(name, value)
        named = config.model if isinstance(config.model, str) else None
        self.memory = Memory(
            config.store if "://" in config.store else outside.file.parent / Path(config.store).expanduser(),
            space=config.space,
            model=named if config.memory_model is None else config.memory_model or None,
            embedder=config.embedder,
            clock=outside.function(config.clock, "clock") if config.clock else None,
        )
        self.thread = self.memory.thread(config.thread)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.memory.close()

    def wake(self, *, dry_run: bool = False) -> WakeUp:
        """Do one wake-up. A dry run asks the model what it would do, and changes nothing."""
        if dry_run:
            return self._rehearse()

        def look_and_act(run: Run, outside: Outside, report: WakeUp) -> None:
            observers = self._config.observe
            run.observe(self._observe(outside), [key for observer in observers for key in observer.ignore])
            if run.has_news() or not observers:
                self._loop(outside, report).converse(run)
            else:
                report.status = "idle"

        return self._hold(look_and_act, wait=0)

    def chat(self, text: str) -> WakeUp:
        """Say something as the operator, once any wake-up under way has ended, and get the agent's reply."""
        message = {"role": "user", "content": checked_text(text, "a message"), "origin": "operator"}

        def ask(run: Run, outside: Outside, report: WakeUp) -> None:
            run.add(message)
            self._loop(outside, report).converse(run, f"It is {self._now()}. Your operator is talking to you.")

        return self._hold(ask, wait=self._config.limits.seconds)

    def _observe(self, outside: Outside) -> Any:
        """With nothing to observe, the timer itself is the news."""
        return observe(self._config.observe, outside) if self._config.observe else f"The timer fired at {self._now()}."

    def _now(self) -> str:
        return when(self.memory.now())

    def _timed(self) -> Outside:
        return replace(self._outside, deadline=time.monotonic() + self._config.limits.seconds)

    def _loop(self, outside: Outside, report: WakeUp) -> "Loop":
        with needs_extra("llm"):
            from hitherto.agent.loop import Loop
        return Loop(self._config, self.memory, outside, report)

    def _rehearse(self) -> WakeUp:
        outside, report = self._timed(), WakeUp()
        seen = self._observe(outside)
        self._loop(outside, report).rehearse(seen if isinstance(seen, str) else to_json(seen))
        return report

    def _hold(self, work: Callable[[Run, Outside, WakeUp], None], wait: float) -> WakeUp:
        with needs_extra("llm"):  # Said before anything is stored, and without the seconds that importing it takes.
            if not find_spec("pydantic_ai"):
                raise ModuleNotFoundError(name="pydantic_ai")
        try:
            run = self.thread.run(wait)
        except ThreadBusy as error:
            return WakeUp("busy", error=str(error))
        report = WakeUp(run_id=run.id)
        with run:
            try:
                work(run, self._timed(), report)
            except (Failed, InvalidInput) as error:
                report.status, report.error = "failed", str(error)
            except BudgetTooSmall as error:
                report.status, report.error = "failed", str(self._outside.mistake("budget", error))
            if report.error:
                self._record(run, report)
                run.end(interrupted=True)
        if report.model_calls:
            logged = run.entries()
            report.approvals = [entry for entry in logged if entry.kind == "approval"]
            report.alerts = [entry for entry in logged if entry.kind == "alert"]
            self._notify(report)
        return report

    def _record(self, run: Run, report: WakeUp) -> None:
        """A limit that stops every wake-up until midnight is logged once."""
        with self.memory._view.space.read() as tx:
            in_thread = log.c.thread_id == threads.find(tx, run.thread)
            last = entries.find(tx, in_thread, log.c.kind.in_(("error", "message")), limit=1, newest=True)
        if report.status != "limit" or [entry.text for entry in last] != [report.error]:
            run.error(report.error)

    def _notify(self, report: WakeUp) -> None:
        for entry in [*report.approvals, *report.alerts] if self._config.notify else ():
            notice = {"kind": entry.kind, "id": entry.id, "thread": self.thread.name, "text": entry.text}
            try:
                self._outside.run(self._config.notify or [], _NOTIFY_SECONDS, to_json(notice))
            except Failed as error:
                report.status, report.error = "failed", f"notify failed: {error}"
