"""The `Kind` for summaries: rewrites them when their entries are withdrawn, and checks and counts them."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from hitherto.context.summaries import tree
from hitherto.context.summaries.tables import summaries
from hitherto.kinds import Kind, Withdrawal
from hitherto.log import threads
from hitherto.store import Tx


class Summaries(Kind):
    name = "summaries"
    tables = (summaries,)

    def withdraw(self, tx: Tx, withdrawal: Withdrawal) -> None:
        rewritten = withdrawal.removed[summaries.name]
        in_threads = sorted((e.thread_id, e.id) for e in [*withdrawal.entries, *withdrawal.rewritten] if e.thread_id)
        for thread_id, group in groupby(in_threads, lambda pair: pair[0]):
            rewritten.update(tree.retract(tx, thread_id, [id_ for _, id_ in group]))
        if needle := withdrawal.needle:  # A model may have written the text although no entry holds it.
            for node in tree.find(tx):
                if needle.in_data([node.body.text(), node.body.still_open, node.failure]):
                    rewritten.update(tree.retract(tx, node.thread_id, [node.first_id]))

    def problems(self, tx: Tx) -> Iterator[str]:
        for thread_id, name in threads.names(tx).items():
            leaves = tree.find(tx, summaries.c.thread_id == thread_id, summaries.c.level == 0)
            if any(left.last_id >= right.first_id for left, right in pairwise(leaves)):
                yield f"the summaries of thread {name!r} overlap"

    def sizes(self, tx: Tx) -> dict[str, int]:
        return {"summaries": tx.count(summaries)}
