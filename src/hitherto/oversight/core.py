"""Core: Markdown sections that every prompt holds, kept as a history of edits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, bindparam, func

from hitherto.errors import CoreFull, InvalidInput, NotFound
from hitherto.log import origins
from hitherto.log.entries import checked_id
from hitherto.log.origins import Origin
from hitherto.oversight.tables import core_edits as table
from hitherto.store import Tx
from hitherto.store.cache import cached
from hitherto.store.space import prepared
from hitherto.values import checked_name, glimpse, storable

MAX_BYTES = 10_240
PROFILE = "About the user"
"""The section in which consolidation lists facts about the space's person."""

_IN_FORCE = table.c.void.is_(False)
_LATEST = (
    prepared(table, func.max(table.c.id))
    .where(_IN_FORCE, table.c.id <= bindparam("as_of"))
    .group_by(table.c.section)
    .order_by(func.min(table.c.id))
)


@dataclass(frozen=True)
class CoreEdit:
    id: int
    section: str
    text: str
    """Empty when the edit removed the section."""
    origin: Origin
    at: datetime
    changeset_id: int | None = None


def is_profile(edit: CoreEdit) -> bool:
    """Whether it is the profile as consolidation wrote it. One that a person has edited is an ordinary section."""
    return edit.section == PROFILE and edit.origin == "agent"


def markdown(sections: Mapping[str, str]) -> str:
    return "\n\n".join(f"## {name}\n\n{text}" for name, text in sections.items() if text)


def parse(document: str) -> dict[str, str]:
    """The sections of a document that `markdown` wrote and a person edited."""
    sections: dict[str, list[str]] = {}
    lines: list[str] | None = None
    fenced = False
    for number, line in enumerate(document.replace("\r\n", "\n").split("\n"), 1):
        fenced ^= line.startswith("```")
        if line.startswith("## ") and not fenced:
            lines = sections.setdefault(line[3:].strip(), [])
        elif lines is not None:
            lines.append(line)
        elif line.strip():
            raise InvalidInput(f"line {number} is outside any section: put a '## Name' heading above it")
    return {name: "\n".join(body).strip() for name, body in sections.items()}


def history(tx: Tx, *where: ColumnElement[bool]) -> list[CoreEdit]:
    rows = tx.execute(tx.select(table).where(_IN_FORCE, *where).order_by(table.c.id))
    return [CoreEdit(r.id, r.section, r.text, r.origin, r.at, r.changeset_id) for r in rows]


@cached(table)
def current(tx: Tx, *, as_of: int | None = None) -> Sequence[CoreEdit]:
    """Each section's latest edit, removals included, in the order that the sections were first written."""
    ids = tx.run(_LATEST, as_of=as_of or tx.counter).scalars().all()
    return sorted(history(tx, table.c.id.in_(ids)), key=lambda edit: ids.index(edit.id)) if ids else []


def texts(edits: Iterable[CoreEdit]) -> dict[str, str]:
    return {edit.section: edit.text for edit in edits if edit.text}


def size(tx: Tx) -> int:
    return len(markdown(texts(current(tx))).encode())


def write(tx: Tx, sections: Mapping[str, str], origin: Origin, changeset_id: int | None = None) -> list[CoreEdit]:
    """The one way that core changes, so the cap holds on every path. Empty text removes a section."""
    before = {edit.section: edit for edit in current(tx) if edit.text}
    edits = []
    for name, text in sections.items():
        if not isinstance(text, str):
            raise InvalidInput(f"a core section holds text, not {glimpse(text)}")
        name, text = checked_name(name, "a section's name").strip(), storable(text).strip()
        if text != (before[name].text if name in before else ""):
            if name in before:
                origins.require(origin, before[name].origin, f"change the core section {name!r}")
            edits.append(CoreEdit(tx.new_id(), name, text, origin, tx.now, changeset_id))
    total = len(markdown(texts(before.values()) | {edit.section: edit.text for edit in edits}).encode())
    # An edit that only removes is always let through, since undo can leave core too full for a moment.
    if total > MAX_BYTES and (not edits or any(edit.text for edit in edits)):
        raise CoreFull(f"core would be {total:,} bytes, and holds {MAX_BYTES:,}: shorten or remove a section")
    tx.insert(table, [asdict(edit) | {"void": False} for edit in edits])
    return edits


def replace(tx: Tx, sections: Mapping[str, str], origin: Origin) -> list[CoreEdit]:
    """Make core exactly these sections."""
    return write(tx, dict.fromkeys(texts(current(tx)), "") | dict(sections), origin)


def rollback(tx: Tx, edit_id: int, origin: Origin) -> list[CoreEdit]:
    """Make core what it was just after that edit. The history keeps what came between."""
    if not history(tx, table.c.id == checked_id(edit_id)):
        raise NotFound(f"core has no edit with id {edit_id}")
    return replace(tx, texts(current(tx, as_of=edit_id)), origin)
