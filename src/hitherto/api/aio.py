"""The same API for asyncio. Each call runs the one synchronous engine in a worker thread."""

import asyncio
import functools
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from hitherto.api.collections.changesets import Changesets
from hitherto.api.collections.core import Core
from hitherto.api.collections.documents import Documents
from hitherto.api.collections.facts import Facts
from hitherto.api.collections.lessons import Lessons
from hitherto.api.collections.rules import Rules
from hitherto.api.collections.things import Things
from hitherto.api.memory import Memory
from hitherto.api.run import Run
from hitherto.api.thread import Thread, deadline
from hitherto.errors import ThreadBusy
from hitherto.log import Origin

S = TypeVar("S")
R = TypeVar("R")
P = ParamSpec("P")


class Mirror(Generic[S]):
    sync: S
    """The synchronous object behind this one."""

    def __init__(self, sync: S) -> None:
        self.sync = sync


def threaded(method: Callable[Concatenate[S, P], R]) -> Callable[Concatenate[Mirror[Any], P], Coroutine[Any, Any, R]]:
    @functools.wraps(method)
    async def call(self: Mirror[Any], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await asyncio.to_thread(method, self.sync, *args, **kwargs)

    return call


class AsyncRun(Mirror[Run]):
    id: int
    thread: str

    def __init__(self, sync: Run) -> None:
        super().__init__(sync)
        self.id, self.thread = sync.id, sync.thread

    add = threaded(Run.add)
    alert = threaded(Run.alert)
    context = threaded(Run.context)
    decide = threaded(Run.decide)
    decisions = threaded(Run.decisions)
    end = threaded(Run.end)
    entries = threaded(Run.entries)
    error = threaded(Run.error)
    has_news = threaded(Run.has_news)
    observe = threaded(Run.observe)
    outcome = threaded(Run.outcome)
    outcomes = threaded(Run.outcomes)
    prompts = threaded(Run.prompts)
    reason_to_wake = threaded(Run.reason_to_wake)
    record = threaded(Run.record)
    renew = threaded(Run.renew)
    request_approval = threaded(Run.request_approval)
    take_approved = threaded(Run.take_approved)
    unusual = threaded(Run.unusual)


class AsyncThread(Mirror[Thread]):
    name: str

    def __init__(self, sync: Thread) -> None:
        super().__init__(sync)
        self.name = sync.name

    @asynccontextmanager
    async def run(self, wait: float = 0, *, renew: bool = True) -> AsyncIterator[AsyncRun]:
        """Take the thread for an `async with` block. Cancellation frees it and marks the run interrupted."""
        run, interrupted = await self._take(wait, renew), True
        try:
            yield AsyncRun(run)
            interrupted = False
        finally:
            await asyncio.shield(asyncio.to_thread(run.end, interrupted=interrupted))

    async def _take(self, wait: float, renew: bool) -> Run:
        # Waits here, not in a worker thread: enough waiters would leave the holder no thread to finish on.
        give_up = deadline(wait)
        while True:
            taking = asyncio.ensure_future(asyncio.to_thread(self.sync.run, renew=renew))
            try:
                return await asyncio.shield(taking)
            except asyncio.CancelledError:
                [taken] = await asyncio.gather(taking, return_exceptions=True)
                if isinstance(taken, Run):
                    await asyncio.to_thread(taken.end, interrupted=True)
                raise
            except ThreadBusy:
                if time.monotonic() >= give_up:
                    raise
            await asyncio.sleep(0.1)

    add = threaded(Thread.add)
    compact = threaded(Thread.compact)
    context = threaded(Thread.context)
    decisions = threaded(Thread.decisions)
    entries = threaded(Thread.entries)
    feedback = threaded(Thread.feedback)
    rewind = threaded(Thread.rewind)
    runs = threaded(Thread.runs)
    summaries = threaded(Thread.summaries)


class AsyncCore(Mirror[Core]):
    max_bytes = Core.max_bytes

    history = threaded(Core.history)
    propose = threaded(Core.propose)
    render = threaded(Core.render)
    replace = threaded(Core.replace)
    rollback = threaded(Core.rollback)
    sections = threaded(Core.sections)
    write = threaded(Core.write)


class AsyncRules(Mirror[Rules]):
    add = threaded(Rules.add)
    list = threaded(Rules.list)
    revoke = threaded(Rules.revoke)


class AsyncFacts(Mirror[Facts]):
    add = threaded(Facts.add)
    alias = threaded(Facts.alias)
    correct = threaded(Facts.correct)
    get = threaded(Facts.get)
    history = threaded(Facts.history)
    list = threaded(Facts.list)
    retract = threaded(Facts.retract)
    search = threaded(Facts.search)
    set = threaded(Facts.set)


class AsyncThings(Mirror[Things]):
    get = threaded(Things.get)
    list = threaded(Things.list)


class AsyncDocuments(Mirror[Documents]):
    delete = threaded(Documents.delete)
    get = threaded(Documents.get)
    list = threaded(Documents.list)
    put = threaded(Documents.put)
    search = threaded(Documents.search)
    sync_folder = threaded(Documents.sync_folder)


class AsyncLessons(Mirror[Lessons]):
    add = threaded(Lessons.add)
    adopt = threaded(Lessons.adopt)
    candidates = threaded(Lessons.candidates)
    correct = threaded(Lessons.correct)
    get = threaded(Lessons.get)
    list = threaded(Lessons.list)
    retire = threaded(Lessons.retire)


class AsyncChangesets(Mirror[Changesets]):
    approve = threaded(Changesets.approve)
    get = threaded(Changesets.get)
    list = threaded(Changesets.list)
    reject = threaded(Changesets.reject)


def _opening(open_store: Callable[P, Memory]) -> Callable[Concatenate[Mirror[Memory], P], None]:
    def __init__(self: Mirror[Memory], /, *args: P.args, **kwargs: P.kwargs) -> None:
        self.sync = open_store(*args, **kwargs)

    return functools.update_wrapper(__init__, Memory.__init__)


class AsyncMemory(Mirror[Memory]):
    """`Memory`, with every call that touches the store awaited."""

    __init__ = _opening(Memory)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _viewing(self, view: Memory) -> Self:
        other = object.__new__(type(self))
        other.sync = view
        return other

    def space(self, name: str) -> Self:
        return self._viewing(self.sync.space(name))

    @property
    def space_name(self) -> str:
        return self.sync.space_name

    def acting_as(self, origin: Origin) -> Self:
        return self._viewing(self.sync.acting_as(origin))

    def now(self) -> datetime:
        return self.sync.now()

    def thread(self, name: str) -> AsyncThread:
        return AsyncThread(self.sync.thread(name))

    async def run(self, id: int) -> AsyncRun:
        return AsyncRun(await asyncio.to_thread(self.sync.run, id))

    @property
    def core(self) -> AsyncCore:
        return AsyncCore(self.sync.core)

    @property
    def rules(self) -> AsyncRules:
        return AsyncRules(self.sync.rules)

    @property
    def facts(self) -> AsyncFacts:
        return AsyncFacts(self.sync.facts)

    @property
    def things(self) -> AsyncThings:
        return AsyncThings(self.sync.things)

    @property
    def documents(self) -> AsyncDocuments:
        return AsyncDocuments(self.sync.documents)

    @property
    def lessons(self) -> AsyncLessons:
        return AsyncLessons(self.sync.lessons)

    @property
    def changesets(self) -> AsyncChangesets:
        return AsyncChangesets(self.sync.changesets)

    acknowledge = threaded(Memory.acknowledge)
    alerts = threaded(Memory.alerts)
    approvals = threaded(Memory.approvals)
    approve = threaded(Memory.approve)
    backup = threaded(Memory.backup)
    brief = threaded(Memory.brief)
    check = threaded(Memory.check)
    close = threaded(Memory.close)
    configure = threaded(Memory.configure)
    consolidate = threaded(Memory.consolidate)
    decision = threaded(Memory.decision)
    entry = threaded(Memory.entry)
    episode = threaded(Memory.episode)
    erase = threaded(Memory.erase)
    expand = threaded(Memory.expand)
    export = threaded(Memory.export)
    forget = threaded(Memory.forget)
    import_ = threaded(Memory.import_)
    numbers = threaded(Memory.numbers)
    outcome = threaded(Memory.outcome)
    profile = threaded(Memory.profile)
    recall = threaded(Memory.recall)
    reindex = threaded(Memory.reindex)
    remember = threaded(Memory.remember)
    resolve = threaded(Memory.resolve)
    series = threaded(Memory.series)
    settings = threaded(Memory.settings)
    spaces = threaded(Memory.spaces)
    stats = threaded(Memory.stats)
    summary = threaded(Memory.summary)
    tend = threaded(Memory.tend)
    threads = threaded(Memory.threads)
    undo = threaded(Memory.undo)
