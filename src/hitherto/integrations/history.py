"""A thread as the frameworks see it: a list of messages, from which they can also take some back."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from sqlalchemy import ColumnElement

from hitherto.api.aio import AsyncMemory, AsyncRun
from hitherto.api.memory import Memory
from hitherto.api.run import Run
from hitherto.consolidation import withdrawal
from hitherto.errors import InvalidInput
from hitherto.log import Entry, entries, threads
from hitherto.store import Tx
from hitherto.store.schema.log import entries as log
from hitherto.store.space import batches
from hitherto.tools import MemoryTools, ToolDefinition, ToolResult
from hitherto.tools.catalogue import TOOLS

AnyMemory: TypeAlias = Memory | AsyncMemory
NameOrRun: TypeAlias = str | Run | AsyncRun


def tool_definitions(only: Iterable[str] | None) -> list[ToolDefinition]:
    names = list(TOOLS if only is None else [only] if isinstance(only, str) else only)
    if unknown := [name for name in names if name not in TOOLS]:
        raise InvalidInput(f"there is no memory tool {unknown[0]!r}: they are {', '.join(TOOLS)}")
    return [TOOLS[name].definition() for name in names]


def marks(result: ToolResult) -> dict[str, Any]:
    """The fields that keep a memory tool's result from being indexed or learned from, once it is logged."""
    return {key: value for key, value in result.message("").items() if key in ("recall", "metadata")}


class History:
    def __init__(self, memory: AnyMemory, thread: NameOrRun) -> None:
        if not isinstance(memory, Memory | AsyncMemory):
            raise InvalidInput(f"expected a Memory or an AsyncMemory, not {memory!r:.60}")
        self._memory: Memory = memory.sync if isinstance(memory, AsyncMemory) else memory
        thread = thread.sync if isinstance(thread, AsyncRun) else thread
        self.conversation = thread if isinstance(thread, Run) else self._memory.thread(thread)
        self.view, self.name = self.conversation._view, self.conversation._thread
        if self.view.space.name != self._memory._view.space.name:
            raise InvalidInput(f"{thread!r} belongs to another space than {memory!r}")

    def find(self, tx: Tx, *where: ColumnElement[bool], limit: int | None = None) -> list[Entry]:
        """The latest of the thread's messages, system ones included, oldest first."""
        said = (log.c.thread_id == threads.find(tx, self.name), log.c.kind.in_(("message", "instructions")))
        return entries.find(tx, *said, entries.LIVE, *where, limit=limit, newest=True)

    def latest(self, *where: ColumnElement[bool], limit: int | None = None) -> list[Entry]:
        with self.view.space.read() as tx:
            return self.find(tx, *where, limit=limit)

    def withdraw(self, tx: Tx, gone: Sequence[Entry]) -> None:
        """Unlike a rewind, it leaves what others wrote meanwhile, such as the operator's feedback."""
        for ids in batches(entry.id for entry in gone):
            tx.update(log, log.c.id.in_(ids), withdrawn=True, withdrawn_after=tx.counter)
        if gone:
            withdrawal.retract(tx, self.view.index, gone)

    def call_tool(self, name: str, arguments: object) -> ToolResult:
        run = self.conversation if isinstance(self.conversation, Run) else None
        return MemoryTools(self._memory, only=name, thread=self.name).call(name, arguments, run=run)

    def pop(self) -> Entry | None:
        with self.conversation._fenced() as (tx, _):
            last = self.find(tx, limit=1)
            self.withdraw(tx, last)
        return last[0] if last else None

    def clear(self) -> None:
        with self.conversation._fenced() as (tx, thread_id):
            for first in entries.find(tx, log.c.thread_id == thread_id, entries.LIVE, limit=1, payloads=False):
                withdrawal.rewind(tx, self.view.index, thread_id, first.id, self.view.authority)
