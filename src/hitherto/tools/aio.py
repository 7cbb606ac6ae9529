"""The memory tools for asyncio. Each call runs the synchronous ones in a worker thread."""

import asyncio
from collections.abc import Iterable
from typing import Any

from hitherto.api.aio import AsyncMemory, AsyncRun
from hitherto.tools.dispatch import MAX_TOKENS, THREAD, MemoryTools, ToolResult, ToolSet
from hitherto.tools.reasons import record_reason
from hitherto.tools.schemas import checked_type


class AsyncMemoryTools(ToolSet):
    """`MemoryTools` for an `AsyncMemory`, with `call` and `answer` awaited."""

    def __init__(
        self,
        memory: AsyncMemory,
        *,
        only: Iterable[str] | None = None,
        thread: str = THREAD,
        max_tokens: int = MAX_TOKENS,
    ) -> None:
        super().__init__(only)
        checked_type(memory, AsyncMemory, "for a Memory, use MemoryTools")
        self._sync = MemoryTools(memory.sync, only=self._tools, thread=thread, max_tokens=max_tokens)

    async def call(self, name: str, arguments: object = None, *, run: AsyncRun | None = None) -> ToolResult:
        """Run one tool on a dict or JSON text. The model's mistakes come back as results; the store's faults raise."""
        held = None if run is None else checked_type(run, AsyncRun, "for a Run, use MemoryTools").sync
        return await asyncio.to_thread(self._sync.call, name, arguments, run=held)

    async def answer(self, reply: object, run: AsyncRun | None) -> list[dict[str, Any]]:
        """Run a reply's calls to memory tools, and return their results for `run.add`. Other calls are left."""
        held = None if run is None else checked_type(run, AsyncRun, "for a Run, use MemoryTools").sync
        return await asyncio.to_thread(self._sync.answer, reply, held)


async def async_record_reason(run: AsyncRun, name: str, arguments: object) -> dict[str, Any]:
    """`record_reason` for an `AsyncRun`."""
    held = checked_type(run, AsyncRun, "for a Run, use record_reason").sync
    return await asyncio.to_thread(record_reason, held, name, arguments)
