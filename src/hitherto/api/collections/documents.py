"""`memory.documents`: named texts that the caller keeps and can replace."""

from __future__ import annotations

import builtins
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

from hitherto.api.view import Facet, View
from hitherto.credentials import mask
from hitherto.documents import folders, formats, kind, storage
from hitherto.documents.folders import SyncReport
from hitherto.documents.search import Scope
from hitherto.documents.storage import Document
from hitherto.errors import InvalidInput
from hitherto.kinds import Progress
from hitherto.log.entries import checked_id
from hitherto.recall.engine import MAX_HITS, MAX_QUERY_CHARS, checked_limit
from hitherto.recall.search.filters import refuse_operators
from hitherto.recall.search.hits import Hits
from hitherto.store import sharing
from hitherto.values import checked_text, glimpse, storable

_FEWEST_TOKENS = 20
"""Of a passage, to tell how many might fit in a budget."""


class Documents(Facet):
    """Help articles, runbooks and manuals. Their passages come into prompts and searches, cited by name."""

    def put(
        self,
        name: str | os.PathLike[str],
        text: str | bytes | os.PathLike[str] | None = None,
        *,
        metadata: Mapping[str, Any] | None = None,
        recall: bool = True,
        if_version: int | None = None,
    ) -> Document:
        """Keep a text under a name, in place of any that has it. Only the passages that changed are embedded.

        `text` is Markdown or plain text, the `Path` of a file, or the bytes of a file that `name` ends like. A `Path`
        alone is named after its file. With `recall=False` only `search` finds it. With `if_version`, a document at
        another version raises `Conflict`, and 0 stands for none.
        """
        self._view.require("agent", "put a document")
        if isinstance(name, os.PathLike):
            name, text = (Path(name).name, name) if text is None else (Path(name).as_posix(), text)
        if isinstance(text, os.PathLike):
            text = formats.read(str(Path(text)), formats.content_of(Path(text)))
        elif isinstance(text, bytes):
            text = formats.read(storage.checked_name(name), text)
        return write(self, name, checked_text(text, "a document's text"), metadata, recall, if_version)

    def get(self, name: str) -> Document | None:
        """The space's own document of that name, or else a shared space's."""
        name = storage.checked_name(name)
        with self._view.space.read() as tx:
            for space, source in [(None, tx), *sharing.shared(tx).items()]:
                if row := storage.find(source, name):
                    return storage.document_of(row, space)
        return None

    def list(
        self,
        prefix: str = "",
        *,
        metadata: Mapping[str, Any] | None = None,
        shared: bool = False,
        limit: int | None = None,
        offset: int = 0,
    ) -> builtins.list[Document]:
        """By name: those whose name starts with `prefix` and that have this metadata. `shared` adds shared spaces'."""
        prefix, wanted = _checked_prefix(prefix), storage.checked_metadata(metadata)
        limit, offset = None if limit is None else checked_id(limit, "limit"), checked_id(offset, "offset")
        with self._view.space.read() as tx:
            sources = [(None, tx), *(sharing.shared(tx).items() if shared else ())]
            ids = [storage.matching(source, prefix, wanted) for _, source in sources]
            if not any(ids):
                refuse_operators(wanted)
            page = sorted(set[str]().union(*ids))[offset:][:limit]
            found: dict[str, Document] = {}
            for (space, source), own in zip(sources, ids, strict=True):
                rows = storage.by_ids(source, [own[name] for name in page if name in own and name not in found])
                found |= {row.name: storage.document_of(row, space) for row in rows}
            return [found[name] for name in page]

    def search(
        self,
        query: str,
        *,
        limit: int | None = 10,
        budget: int | None = None,
        prefix: str = "",
        metadata: Mapping[str, Any] | None = None,
        shared: bool = True,
    ) -> Hits:
        """Like `recall`, in documents alone. Each hit's `document` is the name to cite."""
        wanted = storage.checked_metadata(metadata)
        scope = Scope(metadata=wanted, prefix=_checked_prefix(prefix), only_recalled=False, has_shared=bool(shared))
        if not (hits := search(self._view, query, scope, limit, budget)):
            refuse_operators(wanted)
        return hits

    def delete(self, name: str) -> None:
        """Take it out of searches and prompts. The records of past prompts keep what they showed: `erase` ends that."""
        self._view.require("agent", "delete a document")
        name = storage.checked_name(name)
        with self._view.space.write() as tx:
            storage.delete(tx, storage.named(tx, name), self._view.authority)

    def sync_folder(
        self,
        folder: str | os.PathLike[str],
        *,
        prefix: str | None = None,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> SyncReport:
        """Put a folder's new and changed files, and delete the documents whose files are gone.

        A name is `prefix` and then the file's path in the folder. By default it is the folder's own name and a slash.
        """
        view = self._view
        view.require("agent", "put documents")
        if not isinstance(folder, str | os.PathLike) or not os.fspath(folder) or not Path(folder).is_dir():
            raise InvalidInput(
                f"there is no folder {glimpse(os.fspath(folder) if isinstance(folder, Path) else folder)}"
            )
        prefix = _checked_prefix(f"{Path(os.path.abspath(folder)).name}/" if prefix is None else prefix)  # noqa: PTH100
        report = folders.sync(
            view.space, Path(folder), prefix, view.authority, dry_run=bool(dry_run), progress=progress
        )
        if not dry_run:
            _kind(view).catch_up(view.space, progress)
        return report


def _kind(view: View) -> kind.Documents:
    return next(each for each in view.kinds if isinstance(each, kind.Documents))


def _checked_prefix(prefix: object) -> str:
    if not isinstance(prefix, str) or len(prefix) > storage.MAX_NAME_CHARS:
        raise InvalidInput(f"a prefix is text of at most {storage.MAX_NAME_CHARS} characters, not {glimpse(prefix)}")
    return normalize("NFC", storable(prefix))


def write(
    documents: Documents, name: str, text: str, metadata: object, recall: bool, if_version: int | None = None
) -> Document:
    """`put`, for an adapter whose files or items may have no text."""
    view = documents._view
    view.require("agent", "put a document")
    if not isinstance(recall, bool):
        raise InvalidInput(f"recall must be True or False, not {glimpse(recall)}")
    version = None if if_version is None else checked_id(if_version, "if_version")
    new = storage.draft(name, text, metadata, recall=recall)
    with view.space.write() as tx:
        document = storage.put(tx, new, view.authority, version)
    _kind(view).catch_up(view.space)
    return document


def rename(documents: Documents, new_names: Mapping[str, str]) -> None:
    """All of them, or none."""
    view = documents._view
    view.require("agent", "rename a document")
    with view.space.write() as tx:
        for old, new in new_names.items():
            storage.delete(tx, row := storage.named(tx, old), view.authority)
            storage.put(tx, storage.draft(new, row.text, row.metadata, recall=row.recall), view.authority, 0)
    _kind(view).catch_up(view.space)


def names(documents: Documents, prefix: str) -> builtins.list[str]:
    """Of the space's own documents, without reading their texts."""
    with documents._view.space.read() as tx:
        return [*storage.matching(tx, prefix, {})]


def ranked(documents: Documents, query: str, among: Sequence[Document], most: int) -> dict[str, float]:
    """By name, the score of the best passage, for at least the `most` best of these documents that have any."""
    scope = Scope(ids=[each.id for each in among], only_recalled=False, has_shared=False)
    limit = most
    while True:
        hits = search(documents._view, query, scope, limit := min(limit * 4, MAX_HITS), None)
        scores = {str(hit.document): hit.score for hit in reversed(hits)}
        if len(scores) >= most or len(hits) < limit or limit == MAX_HITS:
            return scores


def search(view: View, query: str, scope: Scope, limit: int | None, budget: int | None) -> Hits:
    text, most = mask(checked_text(query, "a query", MAX_QUERY_CHARS)), checked_limit(limit, budget)
    most = most if budget is None else min(most, budget // _FEWEST_TOKENS + 1)
    found = _kind(view).searcher.search(view.space, text, scope, most)
    hits = view.index.reranked(text, Hits((each.hit() for each in found.passages), found.degraded))
    return view.index.within(hits, budget)


def merged(view: View, said: Hits, written: Hits, limit: int | None, budget: int | None) -> Hits:
    """Hits of the log and of documents, by score. While the log has more, documents get half of the room at most."""
    degraded = "; ".join(filter(None, [said.degraded, written.degraded])) or None
    if not written:
        return Hits(said, degraded)
    first = view.index.within(written, budget and budget // 2)[: limit and (limit + 1) // 2] or written[:1]
    ranked = [*sorted([*said, *first], key=lambda hit: -hit.score), *(hit for hit in written if hit not in first)]
    chosen = view.index.within(Hits(ranked), budget)[:limit]
    return Hits(sorted(chosen, key=lambda hit: -hit.score), degraded)
