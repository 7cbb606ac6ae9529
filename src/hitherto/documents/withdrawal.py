"""Erasure in documents: one that is named goes whole, and any other loses the lines and metadata that hold the text."""

from collections.abc import Iterable
from dataclasses import replace

from hitherto.documents import storage
from hitherto.documents.tables import documents
from hitherto.log.needle import Needle
from hitherto.store import Tx


def erase(tx: Tx, ids: Iterable[int], needle: Needle | None) -> set[int]:
    """Returns the ids of those that were deleted or rewritten."""
    named = set(ids)
    if needle:
        query = tx.select(documents, *documents.c["id", "name", "title", "text", "metadata"])
        rows = tx.execute(query.execution_options(yield_per=20))
        holding = {row.id for row in rows if needle.in_data(row[1:], keys=True)}
    for row in storage.by_ids(tx, erased := named | holding if needle else named):
        text = needle.without(row.text) if needle and needle.in_text(row.text) else row.text
        if needle is None or row.id in named or needle.in_text(row.name) or (row.text and not text):
            storage.delete(tx, row, "operator")
            continue
        metadata = {key: value for key, value in row.metadata.items() if not needle.in_data({key: value}, keys=True)}
        new = storage.draft(row.name, text, metadata, recall=row.recall)
        if needle.in_text(new.title):  # Markup in a heading can hide the text from a search of its line.
            storage.delete(tx, row, "operator")
        else:
            # With the file's digest kept, `sync` does not bring the text back until the file changes.
            storage.put(tx, replace(new, folder=row.folder, digest=row.digest), row.put_by)
    return erased
