"""One wake-up: take the thread, observe, and call the model if there is news."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from hitherto.agent import config as configuration
from hitherto.agent.executor import CallFailed, Executor
from hitherto.agent.observers import observe
from hitherto.agent.report import WakeUp
from hitherto.api.memory import Memory
from hitherto.api.run import Run
from hitherto.api.thread import Thread
from hitherto.api.waking import LONGEST_SLEEP
from hitherto.errors import BudgetTooSmall, InvalidInput, ThreadBusy, needs_extra
from hitherto.log import entries, threads
from hitherto.log.tables import entries as log
from hitherto.models.llm import require_pydantic_ai
from hitherto.series import periods
from hitherto.store import Clock
from hitherto.text.times import when
from hitherto.values import checked_text, to_json

if TYPE_CHECKING:
    from hitherto.agent.loop import Loop

_NOTIFY_SECONDS = 30


def prepare(config: configuration.Config, file: Path) -> Clock | None:
    """Set the agent's environment variables, and return its clock if it has one."""
    for name, value in config.env.items():
        os.environ.setdefault(name, value)
    return Executor(file.absolute()).function(config.clock, "clock") if config.clock else None


class Runner:
    """The agent that a TOML file describes, with its store open."""

    memory: Memory
    thread: Thread

    def __init__(self, file: str | os.PathLike[str] = "agent.toml", **overrides: Any) -> None:
        """`overrides` replace the file's top-level keys."""
        self._config = config = configuration.load(Path(file), overrides)
        self._executor = executor = Executor(Path(file).absolute())
        clock = prepare(config, executor.file)
        named = config.model if isinstance(config.model, str) else None
        self.memory = Memory(
            config.store if "://" in config.store else executor.file.parent / Path(config.store).expanduser(),
            space=config.space,
            model=named if config.memory_model is None else config.memory_model or None,
            embedder=config.embedder,
            clock=clock,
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
            return self._dry_run()

        def look_and_act(run: Run, executor: Executor, report: WakeUp) -> None:
            observers = self._config.observe
            run.observe(self._observe(executor), [key for observer in observers for key in observer.ignore])
            if wake := self._config.wake if observers else None:
                longest = periods.length(wake.longest_sleep) or LONGEST_SLEEP
                report.reason = run.reason_to_wake(when=wake.when, longest_sleep=longest) or ""
            if report.reason if wake else run.has_news() or not observers:
                why = f"It is {self._now()}. You were woken because {report.reason}." if report.reason else ""
                self._loop(executor, report).run_model(run, why)
            else:
                report.status = "idle"

        return self._in_run(look_and_act, wait=0)

    def chat(self, text: str) -> WakeUp:
        """Say something as the operator, once any wake-up under way has ended, and get the agent's reply."""
        message = {"role": "user", "content": checked_text(text, "a message"), "origin": "operator"}

        def ask(run: Run, executor: Executor, report: WakeUp) -> None:
            run.add(message)
            self._loop(executor, report).run_model(run, f"It is {self._now()}. Your operator is talking to you.")

        return self._in_run(ask, wait=self._config.limits.seconds)

    def _observe(self, executor: Executor) -> Any:
        """An agent without observers observes the time, so that it acts at every wake-up."""
        return observe(self._config.observe, executor) if self._config.observe else f"The timer fired at {self._now()}."

    def _now(self) -> str:
        return when(self.memory.now())

    def _with_deadline(self) -> Executor:
        return replace(self._executor, deadline=time.monotonic() + self._config.limits.seconds)

    def _loop(self, executor: Executor, report: WakeUp) -> "Loop":
        with needs_extra("llm"):
            from hitherto.agent.loop import Loop
        return Loop(self._config, self.memory, executor, report)

    def _dry_run(self) -> WakeUp:
        executor, report = self._with_deadline(), WakeUp()
        seen = self._observe(executor)
        self._loop(executor, report).dry_run(seen if isinstance(seen, str) else to_json(seen))
        return report

    def _in_run(self, work: Callable[[Run, Executor, WakeUp], None], wait: float) -> WakeUp:
        require_pydantic_ai()  # Before anything is stored.
        try:
            run = self.thread.run(wait)
        except ThreadBusy as error:
            return WakeUp("busy", error=str(error))
        report = WakeUp(run_id=run.id)
        with run:
            try:
                work(run, self._with_deadline(), report)
            except (CallFailed, InvalidInput) as error:
                report.status, report.error = "failed", str(error)
            except BudgetTooSmall as error:
                report.status, report.error = "failed", str(self._executor.config_error("budget", error))
            if report.error:
                self._log_error(run, report)
                run.end(interrupted=True)
        if report.model_calls:
            logged = run.entries()
            report.approvals = [entry for entry in logged if entry.kind == "approval"]
            report.alerts = [entry for entry in logged if entry.kind == "alert"]
            self._notify(report)
        return report

    def _log_error(self, run: Run, report: WakeUp) -> None:
        """Log the report's error. A daily limit stops every wake-up until midnight, so it is logged only once."""
        with self.memory._view.space.read() as tx:
            in_thread = log.c.thread_id == threads.find(tx, run.thread)
            last = entries.find(tx, in_thread, log.c.kind.in_(("error", "message")), limit=1, newest=True)
        if report.status != "limit" or [entry.text for entry in last] != [report.error]:
            run.error(report.error)

    def _notify(self, report: WakeUp) -> None:
        for entry in [*report.approvals, *report.alerts] if self._config.notify else ():
            notice = {"kind": entry.kind, "id": entry.id, "thread": self.thread.name, "text": entry.text}
            try:
                self._executor.run(self._config.notify or [], _NOTIFY_SECONDS, to_json(notice))
            except CallFailed as error:
                report.status, report.error = "failed", f"notify failed: {error}"
