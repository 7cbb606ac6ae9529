"""Documents: named texts that prompts and searches draw on."""

import base64
import binascii
from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from hitherto.api.memory import Memory
from hitherto.documents.storage import Document
from hitherto.errors import Conflict, InvalidInput
from hitherto.server.access import SpaceMemory
from hitherto.server.idempotency import Once
from hitherto.server.routes import schemas
from hitherto.server.routes.common import SPACE, Arguments, Id, Routes, Text
from hitherto.server.routes.pagination import Offset, Page, Paging
from hitherto.server.routes.recall import Hits

router = Routes("documents", SPACE + "/documents")


class DeleteDocument(Arguments):
    name: Text


class PutDocument(Arguments):
    """With either `text` or `file`."""

    name: Text
    text: Text | None = None
    """Markdown or plain text."""
    file: Text | None = None
    """A file in Base64. The ending of `name` says whether it is HTML, PDF, Word or text."""
    metadata: dict[str, Any] | None = None
    recall: bool = True
    """False keeps it out of prompts and `recall`."""
    if_version: Id | None = None
    """Refuse if the document is at another version. 0 stands for none."""

    def content(self) -> str | bytes | None:
        if (self.text is None) == (self.file is None):
            raise InvalidInput("give either text or file")
        try:
            return self.text if self.file is None else base64.b64decode("".join(self.file.split()), validate=True)
        except (binascii.Error, ValueError) as error:
            raise InvalidInput(f"file must be in Base64: {error}") from error


class SearchDocuments(Arguments):
    query: Text
    limit: Annotated[int, Field(ge=1, le=1000)] | None = 10
    """Null, with a budget, fills the budget."""
    budget: schemas.Budget | None = None
    prefix: str = ""
    """Only documents whose name starts with this."""
    metadata: dict[str, Any] | None = None
    """Each key must have that value in the document's metadata."""
    shared: bool = True
    """Whether shared spaces' documents are searched too."""


class ListedDocument(schemas.Answer):
    """A document without its text."""

    id: int
    name: str
    title: str
    metadata: dict[str, Any]
    recall: bool
    version: int
    created_at: datetime
    updated_at: datetime
    space: str | None
    """The shared space that holds it, if it is not this space's own."""


@router.read("")
def documents_list(
    memory: SpaceMemory,
    page: Paging,
    prefix: str = "",
    shared: bool = False,
    offset: Offset = 0,
) -> Page[ListedDocument]:
    """By name, those whose name starts with `prefix`. `shared` adds those of the shared spaces that this one reads."""
    found = memory.documents.list(prefix, shared=shared, limit=page.limit + 1, offset=offset)
    return page.skipping([ListedDocument.model_validate(each) for each in found], offset)


@router.read("/get")
def documents_get(memory: SpaceMemory, name: Text) -> Document | None:
    """The space's own document of that name, or else a shared space's, or null."""
    return memory.documents.get(name)


@router.call("/search", "reader")
def documents_search(given: SearchDocuments, memory: SpaceMemory) -> Hits:
    """Like `recall`, in documents alone."""
    hits = memory.documents.search(**dict(given))
    return Hits.model_validate({"hits": hits, "degraded": hits.degraded})


@router.call("/put", "agent")
def documents_put(given: PutDocument, once: Once) -> Document:
    """Keep a text under a name, in place of any that has it. Only the operator can replace the operator's."""
    stored: list[Document] = []

    def put(memory: Memory) -> None:
        options = given.model_dump(include={"metadata", "recall", "if_version"})
        stored.append(memory.documents.put(given.name, given.content(), **options))

    memory = once.changes(put)
    if (found := stored[0] if stored else memory.documents.get(given.name)) is None or found.space:
        raise Conflict("this request was already carried out, and what it stored is gone since")
    return found


@router.call("/delete", "agent", status_code=204)
def documents_delete(given: DeleteDocument, once: Once) -> None:
    """Take a document out of searches and prompts. Only the operator can delete one that the operator put."""
    once.changes(lambda memory: memory.documents.delete(given.name))
