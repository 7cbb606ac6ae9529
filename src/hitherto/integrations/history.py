"""A thread as the frameworks see it: a list of messages, from which they can also take some back."""

from collections.abc import Sequence
from typing import TypeAlias

from sqlalchemy import ColumnElement

from hitherto.api.aio import AsyncMemory, AsyncRun
from hitherto.api.memory import Memory
from hitherto.api.run import Run
from hitherto.errors import InvalidInput
from hitherto.forgetting import rewind
from hitherto.log import Entry, entries, threads
from hitherto.log.tables import entries as log
from hitherto.store import Tx
from hitherto.tools import MemoryTools, ToolResult
from hitherto.tools.dispatch import check_space

AnyMemory: TypeAlias = Memory | AsyncMemory
NameOrRun: TypeAlias = str | Run | AsyncRun


class History:
    def __init__(self, memory: AnyMemory, thread: NameOrRun) -> None:
        if not isinstance(memory, Memory | AsyncMemory):
            raise InvalidInput(f"expected a Memory or an AsyncMemory, not {memory!r:.60}")
        self.memory: Memory = memory.sync if isinstance(memory, AsyncMemory) else memory
        thread = thread.sync if isinstance(thread, AsyncRun) else thread
        self.conversation = thread if isinstance(thread, Run) else self.memory.thread(thread)
        self.view, self.name = self.conversation._view, self.conversation._thread
        if isinstance(thread, Run):
            check_space(self.memory, thread)

    def find(self, tx: Tx, *where: ColumnElement[bool], limit: int | None = None) -> list[Entry]:
        """The latest of the thread's messages, system ones included, oldest first."""
        said = (log.c.thread_id == threads.find(tx, self.name), log.c.kind.in_(("message", "instructions")))
        return entries.find(tx, *said, entries.LIVE, *where, limit=limit, newest=True)

    def latest(self, *where: ColumnElement[bool], limit: int | None = None) -> list[Entry]:
        with self.view.space.read() as tx:
            return self.find(tx, *where, limit=limit)

    def withdraw(self, gone: Sequence[Entry]) -> None:
        """Unlike a rewind, it leaves what others wrote meanwhile, such as the operator's feedback."""
        with self.conversation._fenced() as (tx, _):
            rewind.withdraw(tx, self.view.index, gone)

    def call_tool(self, name: str, arguments: object) -> ToolResult:
        run = self.conversation if isinstance(self.conversation, Run) else None
        return MemoryTools(self.memory, only=name, thread=self.name).call(name, arguments, run=run)

    def pop(self) -> Entry | None:
        with self.conversation._fenced() as (tx, _):
            last = self.find(tx, limit=1)
            rewind.withdraw(tx, self.view.index, last)
        return last[0] if last else None

    def clear(self) -> None:
        with self.conversation._fenced() as (tx, thread_id):
            for first in entries.find(tx, log.c.thread_id == thread_id, entries.LIVE, limit=1, payloads=False):
                rewind.rewind(tx, self.view.index, thread_id, first.id, self.view.authority)
