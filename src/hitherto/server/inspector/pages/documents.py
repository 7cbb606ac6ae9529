"""Documents: reading, writing and deleting them."""

from fastapi import APIRouter
from fastapi.responses import Response

from hitherto.documents import storage
from hitherto.documents.storage import Document
from hitherto.errors import Conflict, NotFound
from hitherto.log.entries import checked_id
from hitherto.server.inspector.forms import Ticked, Typed
from hitherto.server.inspector.pagination import page_of
from hitherto.server.inspector.visit import CurrentVisit, Visit, once

CHARS_PER_PAGE = 100_000
"""A document of several pages is only read here: a browser would send back more than a form may hold."""

router = APIRouter()


@router.get("/documents")
def documents(visit: CurrentVisit, q: str = "", page: int = 1) -> Response:
    with visit.memory._view.space.read() as tx:
        ids = storage.matching(tx, "", {})
        shown = page_of(sorted(name for name in ids if q.strip().casefold() in name.casefold()), page)
        rows = sorted(storage.by_ids(tx, map(ids.__getitem__, shown.rows)), key=lambda row: row.name)
    found = [storage.document_of(row) for row in rows]
    return visit.page("documents.html", q=q, page=shown, documents=found, has_any=bool(ids))


@router.get("/documents/named")
def named(visit: CurrentVisit, name: str = "", page: int = 1) -> Response:
    """Where a search's hit leads. It may be a shared space's."""
    if (found := visit.memory.documents.get(name)) is None:
        raise NotFound(f"this space has no document {name!r}")
    return _page(visit, found, page)


@router.get("/documents/{id}")
def document(visit: CurrentVisit, id: int, page: int = 1) -> Response:
    return _page(visit, _find(visit, id), page)


@router.post("/documents")
@once
def add(visit: CurrentVisit, name: Typed = "", text: Typed = "") -> Response:
    if (old := visit.memory.documents.get(name)) and old.space is None:
        raise Conflict(f"a document named {name!r} already exists: open it to change it, or choose another name")
    return visit.done("saved", f"/documents/{visit.memory.documents.put(name, text, if_version=0).id}")


@router.post("/documents/{id}")
@once
def replace(visit: CurrentVisit, id: int, text: Typed = "", recall: Ticked = False) -> Response:
    old = _as_shown(visit, id)
    if (text.splitlines(), recall) == (old.text.strip().splitlines(), old.recall):
        return visit.done("unchanged")
    visit.memory.documents.put(old.name, text, metadata=old.metadata, recall=recall, if_version=old.version)
    return visit.done("saved")


@router.post("/documents/{id}/delete")
@once
def delete(visit: CurrentVisit, id: int) -> Response:
    visit.memory.documents.delete(_as_shown(visit, id).name)
    return visit.done("removed", "/documents")


def _page(visit: Visit, found: Document, page: int) -> Response:
    return visit.page("document.html", document=found, text=page_of(found.text, page, CHARS_PER_PAGE))


def _find(visit: Visit, id: int) -> Document:
    with visit.memory._view.space.read() as tx:
        if rows := storage.by_ids(tx, [checked_id(id)]):
            return storage.document_of(rows[0])
    raise NotFound(f"this space has no document with id {id}")


def _as_shown(visit: Visit, id: int) -> Document:
    found = _find(visit, id)
    visit.require_unchanged(found.version, "this document")
    return found
