"""Grows a thread's summary tree, using the model until it fails or time runs out, and then extraction."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import func

from hitherto.context.costs import TokenCosts
from hitherto.context.summaries import abstractive, extractive, tree
from hitherto.context.summaries.body import Body, merged
from hitherto.context.summaries.tables import summaries as table
from hitherto.context.summaries.tree import Node
from hitherto.errors import ModelError
from hitherto.log import Entry, entries
from hitherto.log.tables import entries as log
from hitherto.models.llm import BadAnswer, Llm
from hitherto.store import Space, Tx
from hitherto.store.space import batches

FAN_OUT = 4
PIECE_TOKENS = 2_800
"""What the model reads at once. With its instructions and its answer, that fits a 4,096-token window."""
CALL_SECONDS = 180.0
PREVIEW_ENTRIES = 3_000
"""The most that a preview summarises, since it cannot keep its work for the next one."""
_PAGE = 400
_SMALLEST_PIECE = 50
_BAD_ANSWERS = 3


class Summariser:
    """Summarises for one prompt or job. `calls`, `written` and `failure` say how it went."""

    def __init__(self, space: Space, costs: TokenCosts, llm: Llm | None, *, seconds: float = math.inf) -> None:
        self.space, self.costs, self.llm = space, costs, llm
        self.calls = self.written = 0
        self.failure: str | None = None
        self._deadline = time.monotonic() + seconds
        self._patience = _BAD_ANSWERS

    def stop(self) -> None:
        """Call the model no more."""
        self._deadline = -math.inf

    def cover(self, thread_id: int, cut: int, *, store: bool, most: int = 0) -> list[Node]:
        """Summaries for the entries up to `cut`, as detailed as `most` of them can be.

        Unless they may be stored, missing ones are made in memory.
        """
        if store:
            self.extend(thread_id, cut)
        with self.space.read() as tx:
            found = tree.detailed(tx, tree.cover(tx, thread_id, cut), most)
            after = found[-1].last_id if found else 0
            rest = self._unsummarised(tx, thread_id, after, cut, PREVIEW_ENTRIES, newest=True)
            if len(rest) == PREVIEW_ENTRIES:
                found += _unread(tx, thread_id, after, rest[0].id)
        pieces = list(batches(rest, max(math.ceil(len(rest) / max(most - len(found), 1)), _SMALLEST_PIECE)))
        return found + [Node(thread_id, 0, each[0].id, each[-1].id, extractive.summarise(each)) for each in pieces]

    def extend(self, thread_id: int, through: int, *, whole_pieces: bool = False) -> None:
        """Summarise up to entry `through`. With `whole_pieces`, a short remainder waits until it has grown."""
        while True:
            with self.space.read() as tx:
                roots, erasures = tree.children(tx, thread_id, None), tx.erasures
                page = self._unsummarised(tx, thread_id, roots[-1].last_id if roots else 0, through)
            pieces = self._pieces(page)
            if (len(page) == _PAGE and len(pieces) > 1) or (whole_pieces and len(page) < _PAGE):
                pieces = pieces[:-1]
            if not pieces and not _siblings(roots):
                return
            for piece in [None, *pieces]:
                if not self._grow(thread_id, roots, piece, erasures):
                    break

    def _grow(self, thread_id: int, roots: list[Node], piece: list[Entry] | None, erasures: int) -> bool:
        """Add a leaf for `piece`, and the parents that are then due. False if another process got there first."""
        if piece and not self._store(roots, self._leaf(thread_id, piece, _open_items(roots)), [], erasures):
            return False
        while siblings := _siblings(roots):
            if not self._store(roots, self._parent(siblings), siblings, erasures):
                return False
        return True

    def _store(self, roots: list[Node], node: Node, adopted: list[Node], erasures: int) -> bool:
        with self.space.write(read_at=erasures) as tx:
            is_root = (table.c.thread_id == node.thread_id, table.c.parent_id.is_(None))
            if set(tx.execute(tx.select(table, table.c.id).where(*is_root)).scalars()) != {r.id for r in roots}:
                return False
            roots[len(roots) - len(adopted) :] = [tree.insert(tx, node, adopted)]
        self.written += 1
        return True

    def retry_failed(self, thread_id: int) -> None:
        """Have the model write the summaries that it once failed to, leaves first."""
        with self.space.read() as tx:
            failed = tree.find(tx, table.c.thread_id == thread_id, table.c.failure.is_not(None)) if self.llm else []
        for node in failed:
            if not self._may_ask():
                return
            with self.space.read() as tx:
                erasures, below = tx.erasures, tree.children(tx, thread_id, node.id)
                piece = [] if below else tree.entries_of(tx, node)
            new = self._parent(below) if below else self._leaf(thread_id, piece, ())
            if not new.failure:
                # Later leaves were written without this one's open items, so those stay as they were.
                with self.space.write(read_at=erasures) as tx:
                    tree.overwrite(tx, replace(new, id=node.id))
                self.written += 1

    def _unsummarised(
        self, tx: Tx, thread_id: int, after: int, through: int, limit: int = _PAGE, *, newest: bool = False
    ) -> list[Entry]:
        in_range = (log.c.thread_id == thread_id, log.c.id > after, log.c.id <= through)
        return entries.find(tx, *in_range, entries.LIVE, limit=limit, newest=newest, payloads=False)

    def _pieces(self, page: Sequence[Entry]) -> list[list[Entry]]:
        """Whole exchanges where they fit, and never more than the model can read."""
        pieces: list[list[Entry]] = []
        room = 0
        for exchange in extractive.exchanges(page):
            idle = extractive.is_idle(exchange)
            sizes = [0 if idle else self.costs.text(abstractive.transcript_line(e, self.costs)) for e in exchange]
            for position, (entry, size) in enumerate(zip(exchange, sizes, strict=True)):
                if not pieces or (sum(sizes) if position == 0 else size) > room:
                    pieces.append([])
                    room = PIECE_TOKENS
                pieces[-1].append(entry)
                room -= size
        return pieces

    def _leaf(self, thread_id: int, piece: Sequence[Entry], still_open: Sequence[str]) -> Node:
        first, last = (piece[0].id, piece[-1].id) if piece else (0, 0)
        node = Node(thread_id, 0, first, last, extractive.summarise(piece))
        if self.llm is None:
            return node
        busy = [entry for group in extractive.exchanges(piece) if not extractive.is_idle(group) for entry in group]
        if not (record := abstractive.transcript(busy, self.costs)):
            return node
        node = self._rewritten(node, abstractive.request(record, still_open))
        return replace(node, body=replace(node.body, carried=bool(still_open))) if node.author == "model" else node

    def _parent(self, below: Sequence[Node]) -> Node:
        body = merged([child.body for child in below])
        node = Node(below[0].thread_id, below[0].level + 1, below[0].first_id, below[-1].last_id, body)
        if self.llm is None:
            return node
        # Extractive lines may quote decisions that are still open, which no summariser may reword.
        lines = [line for line in body.lines if not line.text.startswith("Decided:")]
        record = Body(lines=lines).text()
        if self.costs.text(record) <= abstractive.MAX_ANSWER_TOKENS:
            return replace(node, author="model" if any(c.author == "model" for c in below) else "extractive")
        node = self._rewritten(node, abstractive.request(self.costs.clip(record, PIECE_TOKENS)))
        return replace(node, body=replace(node.body, still_open=body.still_open))

    def _may_ask(self) -> bool:
        return self._patience > 0 and time.monotonic() < self._deadline

    def _rewritten(self, node: Node, asked: str) -> Node:
        assert self.llm is not None
        if not self._may_ask():
            return replace(node, failure=self.failure or "there was no time left to ask the model")
        self.calls += 1
        try:
            answer = self.llm.ask(
                self.space,
                "summary",
                abstractive.INSTRUCTIONS,
                asked,
                # Reasoning models spend from the same allowance before they answer.
                max_tokens=abstractive.MAX_ANSWER_TOKENS * 4,
                seconds=min(self._deadline - time.monotonic(), CALL_SECONDS),
            )
            return replace(node, body=abstractive.accept(answer, asked, node.body), author="model")
        except ModelError as error:
            # A bad answer may be down to this piece. Any other failure would only happen again.
            self._patience = self._patience - 1 if isinstance(error, BadAnswer) else 0
            self.failure = str(error)
            return replace(node, failure=self.failure)


def _unread(tx: Tx, thread_id: int, after: int, before: int) -> list[Node]:
    """A summary without lines for the entries between two ids, so that the prompt still marks their place."""
    between = (log.c.thread_id == thread_id, log.c.id > after, log.c.id < before, entries.LIVE)
    totals = (func.count(), func.min(log.c.id), func.min(log.c.at), func.max(log.c.at))
    count, first_id, start, end = tuple(tx.execute(tx.select(log, *totals).where(*between)).one())[:4]
    return [Node(thread_id, 0, first_id, before - 1, Body(start.isoformat(), end.isoformat(), count))] if count else []


def _siblings(roots: Sequence[Node]) -> list[Node]:
    """The newest roots, if there are enough of one level to take a parent."""
    newest = list(roots[-FAN_OUT:])
    return newest if len(newest) == FAN_OUT and newest[0].level == newest[-1].level else []


def _open_items(roots: Sequence[Node]) -> Sequence[str]:
    return next((root.body.still_open for root in reversed(roots) if root.body.still_open is not None), ())
