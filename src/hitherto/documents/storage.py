"""Reading and writing documents."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import bindparam

from hitherto.context import records
from hitherto.credentials import mask
from hitherto.documents import index
from hitherto.documents.passages import Passage, cut
from hitherto.documents.tables import documents
from hitherto.errors import Conflict, InvalidInput, NotFound
from hitherto.log import Origin, masking, origins
from hitherto.store import Tx
from hitherto.store.space import batches, prepared
from hitherto.values import checked_text, glimpse, plain, storable, to_json

MAX_NAME_CHARS = 500
MAX_CHARS = 2_000_000
"""For the text, and for the metadata as JSON."""

_BY_NAME = prepared(documents).where(documents.c.name == bindparam("name"))


@dataclass(frozen=True)
class Document:
    """A named text that the caller keeps."""

    id: int
    name: str
    title: str
    """From its front matter or its opening heading, and otherwise its name."""
    text: str = field(repr=False)
    metadata: dict[str, Any]
    recall: bool
    """Whether prompts and `recall` draw on it."""
    version: int
    """1 at first, and one more with each change."""
    created_at: datetime
    updated_at: datetime
    space: str | None = None
    """The shared space that holds it, if it is not this space's own."""


@dataclass(frozen=True)
class Draft:
    """A document that is checked and cut, which is done before the space is locked."""

    name: str
    title: str
    text: str
    passages: Sequence[Passage]
    metadata: dict[str, Any]
    recall: bool
    folder: str | None = None
    digest: str | None = None


def checked_name(name: object) -> str:
    """The name in Unicode NFC, since macOS stores accents in file names in decomposed form."""
    text = checked_text(name, "a document's name", MAX_NAME_CHARS)
    if text != name or re.search(r"[\x00-\x1f\x7f\x85\u2028\u2029]", text):
        raise InvalidInput(f"a document's name must not hold control characters: {name!r}")
    return unicodedata.normalize("NFC", text)


def checked_metadata(metadata: object) -> dict[str, Any]:
    if metadata is not None and not isinstance(metadata, Mapping):
        raise InvalidInput(f"metadata must map keys to JSON values, not {glimpse(metadata)}")
    data: dict[str, Any] = plain(metadata or {}, "metadata")
    checked_text(to_json(data), "the metadata", MAX_CHARS)
    return data


def draft(name: object, text: str, metadata: object = None, *, recall: bool = True) -> Draft:
    name = checked_name(name)
    if len(text) > MAX_CHARS:
        raise InvalidInput(f"{name} has {len(text):,} characters; the limit is {MAX_CHARS:,}: split it")
    text = storable(text.removeprefix("\ufeff"))
    title, passages = cut(name, text)
    return Draft(name, title, text, passages, checked_metadata(metadata), recall)


def document_of(row: Any, space: str | None = None) -> Document:
    names = ("id", "name", "title", "text", "metadata", "recall", "version", "created_at", "updated_at")
    return Document(**{name: getattr(row, name) for name in names}, space=space)


def find(tx: Tx, name: str) -> Any:
    """The document's row, or None."""
    return tx.run(_BY_NAME, name=name).first()


def named(tx: Tx, name: str) -> Any:
    if row := find(tx, name):
        return row
    raise NotFound(f"this space has no document {name!r}")


def matching(tx: Tx, prefix: str, metadata: Mapping[str, Any]) -> dict[str, int]:
    """Ids by name. The database only narrows, since SQLite's LIKE ignores letter case."""
    query = tx.select(documents, *documents.c["id", "name"], *([documents.c.metadata] if metadata else []))
    rows = tx.execute(query.where(documents.c.name.startswith(prefix, autoescape=True)))
    return {
        row.name: row.id
        for row in rows
        if row.name.startswith(prefix) and (not metadata or metadata.items() <= row.metadata.items())
    }


def by_ids(tx: Tx, ids: Iterable[int]) -> list[Any]:
    return [row for batch in batches(ids) for row in tx.execute(tx.select(documents).where(documents.c.id.in_(batch)))]


def put(tx: Tx, new: Draft, authority: Origin, if_version: int | None = None, *, at_once: bool = False) -> Document:
    """A document that is put again as it is stays untouched. Unless it is indexed `at_once`, call `catch_up` next."""
    old = find(tx, new.name)
    if if_version not in (None, version := old.version if old else 0):
        now = f"is at version {version}" if old else "does not exist"
        raise Conflict(f"the document {new.name!r} {now}, and the change was made for version {if_version}")
    values: dict[str, Any] = {"title": new.title, "text": new.text, "metadata": new.metadata, "recall": new.recall}
    if tx.settings.get("mask_credentials"):
        values |= {"text": mask(new.text), "metadata": masking.masked_data(new.metadata)}
    # The backlog cuts the stored text again, and must get the same passages.
    passages = new.passages if values["text"] == new.text else cut(new.name, values["text"])[1]
    is_changed = not old or any(to_json(getattr(old, name)) != to_json(value) for name, value in values.items())
    values = (values | {"version": version + 1, "updated_at": tx.now}) if is_changed else {}
    values |= {"folder": new.folder, "digest": new.digest, "put_by": authority}
    index.begin(tx)
    if old is None:
        id_ = tx.new_id()
        tx.insert(documents, [{"id": id_, "name": new.name, "created_at": tx.now, **values}])
    elif is_changed or origins.weakest(authority, old.put_by) == old.put_by:
        origins.require(authority, old.put_by, f"replace the document {new.name!r}")
        tx.update(documents, documents.c.id == (id_ := old.id), **values)
    if is_changed and index.update(tx, id_, passages, recall=new.recall, at_once=at_once) and old.recall:
        records.withdraw(tx, [id_])
    return document_of(find(tx, new.name))


def delete(tx: Tx, row: Any, authority: Origin) -> None:
    origins.require(authority, row.put_by, f"delete the document {row.name!r}")
    index.begin(tx)
    tx.delete(documents, documents.c.id == row.id)
    if index.update(tx, row.id, ()) and row.recall:
        records.withdraw(tx, [row.id])
