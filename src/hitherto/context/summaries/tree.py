"""Stored summaries: finding those that cover a range, and rewriting those that a withdrawal touches."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from sqlalchemy import ColumnElement

from hitherto.context.summaries import extractive
from hitherto.context.summaries.body import Body, merged
from hitherto.context.summaries.tables import summaries as table
from hitherto.errors import NotFound
from hitherto.log import Entry, entries
from hitherto.log.tables import entries as log
from hitherto.store import Tx

Author = Literal["model", "extractive"]


@dataclass(frozen=True)
class Node:
    thread_id: int
    level: int
    first_id: int
    last_id: int
    body: Body
    author: Author = "extractive"
    failure: str | None = None
    id: int = 0
    parent_id: int | None = None


def find(tx: Tx, *where: ColumnElement[bool]) -> list[Node]:
    rows = tx.execute(tx.select(table).where(*where).order_by(table.c.level, table.c.first_id))
    return [
        Node(r.thread_id, r.level, r.first_id, r.last_id, Body.load(r.body), r.author, r.failure, r.id, r.parent_id)
        for r in rows
    ]


def get(tx: Tx, summary_id: int) -> Node:
    if found := find(tx, table.c.id == entries.checked_id(summary_id)):
        return found[0]
    raise NotFound(f"this space has no summary with id {summary_id}")


def children(tx: Tx, thread_id: int, parent_id: int | None) -> list[Node]:
    """In order. The roots are the children of None."""
    found = find(tx, table.c.thread_id == thread_id, table.c.parent_id == parent_id)
    return sorted(found, key=lambda node: node.first_id)


def entries_of(tx: Tx, node: Node, *, payloads: bool = False) -> list[Entry]:
    in_range = log.c.id.between(node.first_id, node.last_id)
    return entries.find(tx, log.c.thread_id == node.thread_id, in_range, entries.LIVE, payloads=payloads)


def cover(tx: Tx, thread_id: int, cut: int, parent_id: int | None = None) -> list[Node]:
    """The fewest summaries that stand for the entries up to `cut`. The last leaf may reach past it."""
    found: list[Node] = []
    for node in children(tx, thread_id, parent_id):
        if node.first_id <= cut:
            found += [node] if node.last_id <= cut or node.level == 0 else cover(tx, thread_id, cut, node.id)
    return found


def detailed(tx: Tx, nodes: Sequence[Node], most: int) -> list[Node]:
    """The same range in up to `most` summaries: the broadest are replaced by their children, the newest first."""
    found = list(nodes)
    while (broadest := max(found, key=lambda node: (node.level, node.first_id), default=None)) and broadest.level:
        below = children(tx, broadest.thread_id, broadest.id)
        if len(found) - 1 + len(below) > most:
            break
        place = found.index(broadest)
        found[place : place + 1] = below
    return found


def insert(tx: Tx, node: Node, adopted: Collection[Node] = ()) -> Node:
    node = replace(node, id=tx.new_id())
    tx.insert(table, [vars(node) | {"body": node.body.dump()}])
    if adopted:
        tx.update(table, table.c.id.in_([child.id for child in adopted]), parent_id=node.id)
    return node


def overwrite(tx: Tx, node: Node) -> None:
    tx.update(table, table.c.id == node.id, body=node.body.dump(), author=node.author, failure=node.failure)


def retract(tx: Tx, thread_id: int, entry_ids: Collection[int]) -> list[int]:
    """Rewrite, without a model, every summary that drew on these withdrawn or deleted entries.

    Returns their ids. Each keeps its range, so the tree keeps its shape.
    """
    if not entry_ids:
        return []
    ordered = sorted(entry_ids)
    touched: list[int] = []
    parents: set[int | None] = set()
    tainted = False
    for node in find(tx, table.c.thread_id == thread_id, table.c.last_id >= ordered[0]):
        if node.level == 0:
            holds = bisect_left(ordered, node.first_id) < bisect_right(ordered, node.last_id)
            # A model-written leaf can repeat earlier leaves' open items, so one that was given any is redone too.
            affected = holds or (tainted and node.body.carried)
            tainted = affected or (tainted and node.body.still_open is None)
        else:
            affected = node.id in parents
        if affected:
            below = [child.body for child in children(tx, thread_id, node.id)]
            body = merged(below) if below else extractive.summarise(entries_of(tx, node))
            failure = "its entries changed" if node.author == "model" else node.failure
            overwrite(tx, replace(node, body=body, author="extractive", failure=failure))
            touched.append(node.id)
            parents.add(node.parent_id)
    return touched
