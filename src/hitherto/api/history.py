"""A thread as agent frameworks see it: a list of messages, from which they can also take some back."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

from hitherto.api.aio import AsyncMemory, AsyncRun
from hitherto.api.context import Context
from hitherto.api.memory import Memory
from hitherto.api.run import Run, check_space
from hitherto.context import markup, turns
from hitherto.context.display import Shown
from hitherto.context.frame import Frame
from hitherto.context.render import responses
from hitherto.errors import InvalidInput
from hitherto.forgetting import rewind
from hitherto.log import Entry, Kind, entries, history, intake, threads
from hitherto.log.tables import entries as log
from hitherto.store import Tx

AnyMemory: TypeAlias = Memory | AsyncMemory
NameOrRun: TypeAlias = str | Run | AsyncRun

_MESSAGES: tuple[Kind, ...] = ("message", "instructions")


def synchronous(memory: AnyMemory) -> Memory:
    if not isinstance(memory, Memory | AsyncMemory):
        raise InvalidInput(f"expected a Memory or an AsyncMemory, not {memory!r:.60}")
    return memory.sync if isinstance(memory, AsyncMemory) else memory


class History:
    """What an adapter needs besides `add` and `context`, which are on its `conversation`."""

    def __init__(self, memory: AnyMemory, thread: NameOrRun) -> None:
        self.memory = synchronous(memory)
        thread = thread.sync if isinstance(thread, AsyncRun) else thread
        self.run = thread if isinstance(thread, Run) else None
        self.conversation = thread if isinstance(thread, Run) else self.memory.thread(thread)
        self._view, self.name = self.conversation._view, self.conversation._thread
        if self.run:
            check_space(self.memory.space_name, self.run)

    def latest(self, limit: int | None = None, kinds: Sequence[Kind] = _MESSAGES) -> list[Entry]:
        """The last messages that are not withdrawn, system ones included, oldest first."""
        with self._view.space.read() as tx:
            return self._latest(tx, limit, kinds)

    def _latest(self, tx: Tx, limit: int | None, kinds: Sequence[Kind] = _MESSAGES) -> list[Entry]:
        in_thread = log.c.thread_id == threads.find(tx, self.name)
        return entries.find(tx, in_thread, log.c.kind.in_(kinds), entries.LIVE, limit=limit, newest=True)

    def follow(self, messages: Sequence[history.Identified], usage: object = None) -> None:
        """Log the messages that are new, and withdraw the branch that they replace."""
        with self._view.space.read() as tx:
            difference = history.follow(tx, threads.find(tx, self.name), messages, partial(self._compare, tx))
        if difference.replaced:
            self.withdraw(difference.replaced)
        if difference.new:
            self.conversation.add(difference.new, usage)

    def overlaps(self, messages: list[Any]) -> bool:
        """Whether these are the thread's history, or an edit of it."""
        with self._view.space.read() as tx:
            return self._compare(tx, messages).is_recognised

    def _compare(self, tx: Tx, messages: list[Any]) -> history.Difference[int]:
        """By content. What is new is given as positions in `messages`."""
        if len(messages) < 2:
            return history.Difference(list(range(len(messages))), is_recognised=False)
        # A message can make several drafts. Its last one stands for it.
        drafts = [intake.drafts(message, now=tx.now, authority="operator")[-1] for message in messages]
        said = self._view.masked(tx, drafts)
        found = history.compare(tx, threads.find(tx, self.name), self.name, said, tx.now)
        new = {id(draft) for draft in found.new}
        return history.Difference(
            [i for i, draft in enumerate(said) if id(draft) in new], found.replaced, found.is_recognised
        )

    def withdraw(self, gone: Sequence[Entry]) -> None:
        """Unlike a rewind, it leaves what others wrote meanwhile, such as the operator's feedback."""
        with self.conversation._fenced() as (tx, _):
            rewind.withdraw(tx, self._view.kinds, gone)

    def pop(self) -> Entry | None:
        with self.conversation._fenced() as (tx, _):
            last = self._latest(tx, 1)
            rewind.withdraw(tx, self._view.kinds, last)
        return last[0] if last else None

    def clear(self) -> None:
        with self.conversation._fenced() as (tx, thread_id):
            for first in entries.find(tx, log.c.thread_id == thread_id, entries.LIVE, limit=1, payloads=False):
                rewind.rewind(tx, self._view.kinds, thread_id, first.id, self._view.authority)

    def to_responses(self, budget: int) -> list[Any]:
        """The history within `budget`, after core and the summary. It is not yet a prompt, so it has no recall."""
        frame = self.conversation.context(budget, preview=True)._prompt.frame
        if frame.cut and not frame.steps[0].id:  # Store a compaction, so that it is done once.
            frame = self.conversation.context(budget)._prompt.frame
        steps = [replace(s, items=[i for i in s.items if not i.is_offered]) for s in frame.steps]
        pieces = [piece for piece in Frame(steps, frame.entries).pieces() if not isinstance(piece, turns.Sent)]
        if frame.cut or not all(map(_is_verbatim, pieces)):
            return responses.render(frame.system(), turns.assemble(pieces, self._view.costs))
        head = markup.sections(item for item in frame.items if item.frozen)
        return responses.render(head, []) + [entry.message for entry in self.latest()]


def contents(context: Context) -> tuple[str, list[turns.Turn]]:
    """A context's system text and turns, for an adapter that renders them in its framework's own types."""
    return context._prompt.system, context._prompt.turns


def _is_verbatim(piece: turns.Piece) -> bool:
    """Whether it can go back exactly as it was added. Other surfaces log other protocols in the same thread."""
    if not isinstance(piece, Shown) or piece.limit is not None or not piece.media:
        return False
    entry, content = piece.entry, piece.entry.message.get("content")
    is_item = "type" in entry.message or (entry.message.keys() == {"role", "content"} and isinstance(content, str))
    return entry.kind == "message" and is_item and markup.quote(entry.text) == entry.text
