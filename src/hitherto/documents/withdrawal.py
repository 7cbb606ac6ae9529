"""Erasure in documents: one that is named goes whole, and any other loses the lines and metadata that hold the text."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from hitherto.documents import storage
from hitherto.documents.passages import cut
from hitherto.documents.storage import Draft
from hitherto.documents.tables import documents
from hitherto.log.needle import Needle
from hitherto.store import Tx


def erase(tx: Tx, ids: Iterable[int], needle: Needle | None) -> set[int]:
    """Returns the ids of those that were deleted or rewritten."""
    named = storage.by_ids(tx, ids)
    for row in named:
        storage.delete(tx, row, "operator")
    if needle is None:
        return {row.id for row in named}
    query = tx.select(documents, *documents.c["id", "name", "title", "text", "metadata"])
    holding = [
        row.id for row in tx.execute(query.execution_options(yield_per=20)) if needle.in_data(row[1:], keys=True)
    ]
    for row in storage.by_ids(tx, holding):
        if rest := _without(row, needle):
            storage.put(tx, rest, row.put_by, at_once=True)
        else:
            storage.delete(tx, row, "operator")
    return {*holding, *(row.id for row in named)}


def _without(row: Any, needle: Needle) -> Draft | None:
    """None if the needle is in the name, or nothing that could be searched is left."""
    text = needle.without(row.text) if needle.in_text(row.text) else row.text
    metadata = {key: value for key, value in row.metadata.items() if not needle.in_data({key: value}, keys=True)}
    rest = storage.draft(row.name, text, metadata, recall=row.recall)
    # Markup in a heading can hide the text from a search of its line, so the title is searched too.
    if needle.in_data([rest.name, rest.title]) or (not rest.passages and cut(row.name, row.text)[1]):
        return None
    # With the file's digest kept, a sync does not bring the text back until the file changes.
    return replace(rest, folder=row.folder, digest=row.digest)
