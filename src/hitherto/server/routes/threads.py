"""A thread: its log, its next prompt, and starting a run on it."""

import asyncio
import time
from functools import partial
from typing import Annotated

from fastapi import Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from hitherto.api.thread import Compaction, Summary
from hitherto.errors import ThreadBusy
from hitherto.log import Entry
from hitherto.log.runs import RunRecord
from hitherto.oversight.decisions import Decision, Status
from hitherto.server.access import CurrentCaller, Name, SpaceMemory
from hitherto.server.idempotency import Once, first_logged, logged
from hitherto.server.routes import schemas
from hitherto.server.routes.common import SPACE, Arguments, Id, Routes, Text
from hitherto.server.routes.pagination import Cursor, Page, Paging

router = Routes("threads", SPACE + "/threads/{thread}")


class StartRun(Arguments):
    wait: Annotated[float, Field(ge=0, le=60)] = 0
    """Seconds to wait for a busy thread."""


class Feedback(Arguments):
    text: Text
    standing: bool = False
    """Keep it in every prompt until it is revoked. That takes the operator's role."""
    about: Id | None = None
    """The id of the decision or the reply that it concerns."""


class Rewind(Arguments):
    entry_id: Id


@router.call("/add", "agent", response_model=list[schemas.Entry])
def thread_add(thread: Name, given: schemas.Add, once: Once) -> list[Entry]:
    """Log messages, all or none. While a run holds the thread, add through that run."""
    return once.adds(lambda memory: memory.thread(thread).add(given.messages, given.usage, mode=given.mode), logged)


@router.call("/context", "reader")
def thread_context(
    thread: Name, given: schemas.BuildContext, memory: SpaceMemory, caller: CurrentCaller
) -> schemas.Context:
    """The next prompt, within a budget of tokens. Unless it is a preview, it takes the agent's role."""
    caller.require("reader" if given.preview else "agent")
    return given.of(memory.thread(thread))


@router.call("/run", "agent", response_model=schemas.RunRecord)
async def thread_run(thread: Name, once: Once, request: Request, given: StartRun | None = None) -> RunRecord:
    """Take the thread for 30 seconds. `renew` extends the lease, and `end` frees it."""

    def take() -> RunRecord:
        return once.adds(
            lambda memory: memory.thread(thread).run(renew=False).record(),
            lambda memory, ids: memory.run(ids[-1]).record(),
        )

    # Waits on the event loop. Waiting in worker threads could use them all up, and block the run that holds it.
    give_up = time.monotonic() + (given.wait if given else 0)
    while True:
        try:
            return await run_in_threadpool(take)
        except ThreadBusy:
            await asyncio.sleep(min(0.2, give_up - time.monotonic()))
            if time.monotonic() >= give_up or await request.is_disconnected():
                raise


@router.call("/feedback", "agent", response_model=schemas.Entry)
def thread_feedback(thread: Name, given: Feedback, once: Once) -> Entry:
    """Tell the agent something, even in the middle of a run."""
    return once.adds(lambda memory: memory.thread(thread).feedback(**dict(given)), first_logged)


@router.call("/rewind", "agent", status_code=204)
def thread_rewind(thread: Name, given: Rewind, once: Once) -> None:
    """Withdraw that entry and all later ones from prompts, recall and what was derived. The log keeps them."""
    once.changes(lambda memory: memory.thread(thread).rewind(given.entry_id))


@router.call("/compact", "agent")
def thread_compact(thread: Name, memory: SpaceMemory) -> Compaction:
    """Prepare summaries ahead, so that no prompt has to wait for them."""
    return memory.thread(thread).compact()


@router.read("/entries", response_model=Page[schemas.Entry])
def thread_entries(
    thread: Name, memory: SpaceMemory, page: Paging, after: Cursor = None, before: Cursor = None, latest: bool = False
) -> Page[Entry]:
    """The log, oldest first. With `latest`, or with `before` alone, the pages start at its end and go back in time."""
    return page.window(memory.thread(thread).entries, before, after, latest)


@router.read("/runs", response_model=Page[schemas.RunRecord])
def thread_runs(thread: Name, memory: SpaceMemory, page: Paging, before: Cursor = None) -> Page[RunRecord]:
    """The latest runs, oldest first. The pages go back in time."""
    return page.backwards(memory.thread(thread).runs(before=before, limit=page.limit + 1))


@router.read("/decisions")
def thread_decisions(
    thread: Name,
    memory: SpaceMemory,
    page: Paging,
    status: Status | None = None,
    after: Cursor = None,
    before: Cursor = None,
    latest: bool = False,
) -> Page[Decision]:
    """What was decided and why, in pages like those of the thread's entries."""
    return page.window(partial(memory.thread(thread).decisions, status), before, after, latest)


@router.read("/summaries")
def thread_summaries(thread: Name, memory: SpaceMemory, page: Paging, after: Cursor = None) -> Page[Summary]:
    """The top of the summary tree. Each stands for the thread's entries from `first_id` to `last_id`."""
    return page.forwards(memory.thread(thread).summaries(), after)
