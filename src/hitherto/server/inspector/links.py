"""Finds the pages of whatever an id, a name or some words stand for."""

import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from hitherto.consolidation.tables import changesets
from hitherto.context.summaries.tables import summaries
from hitherto.documents import storage as document_storage
from hitherto.documents.tables import documents
from hitherto.facts import wording
from hitherto.facts.tables import statements
from hitherto.lessons.tables import lessons
from hitherto.log import tables as log
from hitherto.oversight.tables import core_edits
from hitherto.server.inspector.visit import Visit
from hitherto.text.terms import analyse

MOST_OF_A_KIND = 5
_MOST_NAME_CHARS = 200
_PAGES = {
    "Run": (log.runs, "/runs/{}"),
    "Entry": (log.entries, "/entries/{}"),
    "Fact": (statements, "/facts/{}"),
    "Lesson": (lessons, "/lessons/{}"),
    "Document": (documents, "/documents/{}"),
    "Summary": (summaries, "/summaries/{}"),
    "Changeset": (changesets, "/consolidations/{}"),
    "Edit": (core_edits, "/core/history"),
}
_ID = re.compile(rf"(?:{'|'.join(_PAGES)}|consolidation|proposal)?\s*[#\[]?(\d{{1,18}})]?", re.IGNORECASE)


class Link(NamedTuple):
    label: str
    url: str
    text: str = ""


def by_id(visit: Visit, ids: Collection[int]) -> dict[int, Link]:
    """An id names one thing in its space, of any kind. One that has no page, or is gone, is left out."""
    with visit.memory._view.space.read() as tx:
        # The record of an action is stored among the lessons, but is not one.
        actions = tx.select(lessons, lessons.c.id).where(lessons.c.id.in_(ids), lessons.c.kind == "action")
        ids = set(ids).difference(tx.execute(actions).scalars())
        return {
            id_: Link(f"{label} {id_}", visit.url(path.format(id_)))
            for label, (table, path) in _PAGES.items()
            for id_ in tx.ids(table.c.id, table.c.id, ids)
        }


def named(visit: Visit, query: str) -> Iterator[Link]:
    """Whatever has the query as its id or its name."""
    if found := _ID.fullmatch(query):
        yield from by_id(visit, [int(found[1])]).values()
    if query in visit.memory.threads():
        yield Link(f"The thread {query}", visit.url("/", thread=query))
    if 0 < len(query) <= _MOST_NAME_CHARS and (thing := visit.memory.things.get(query)):
        yield Link(f"The history of {thing.name}", visit.url("/things/history", name=thing.name))


def with_words(visit: Visit, query: str) -> Iterator[Link]:
    """What has all of the query's words, among the knowledge that recall does not search."""
    if not (asked := set(analyse(query))):
        return
    memory = visit.memory
    with memory._view.space.read() as tx:
        names = document_storage.matching(tx, "", {})
    kinds = (
        ((f"Fact {each.id}", f"/facts/{each.id}", wording.in_full(each)) for each in memory.facts.list()),
        ((f"Lesson {each.id}", f"/lessons/{each.id}", each.text) for each in reversed(memory.lessons.list())),
        (("Core", "/core", f"{name}: {text}") for name, text in memory.core.sections().items()),
        ((f"Document {id_}", f"/documents/{id_}", name) for name, id_ in names.items()),
    )
    for kind in kinds:
        found = (Link(label, visit.url(path), text) for label, path, text in kind if asked.issubset(analyse(text)))
        yield from islice(found, MOST_OF_A_KIND)
