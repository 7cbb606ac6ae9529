"""Lessons as they are stored: wordings, the situations they apply in, and verdicts on both."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, bindparam, exists

from hitherto.consolidation import state
from hitherto.credentials import mask
from hitherto.kinds import Evidence
from hitherto.lessons.tables import (
    adoptions,
    comparisons,
    credits,
    lessons,
    lineage,
    pooled_credits,
    situation_vectors,
    situations,
    verdicts,
)
from hitherto.log import Origin
from hitherto.recall.index.vectors import Floats
from hitherto.store import Tx
from hitherto.store.space import batches, in_space, prepared

MAX_CHARS = 4_000
SITUATION_CHARS = 1_000

Form = Literal["rule", "example", "correction", "fix"]
Trigger = Literal["request", "tool", "error", "state"]
Status = Literal["probation", "proven", "retired"]
Ruling = Literal["proven", "probation", "retired", "merged", "separated", "dropped", "standing"]


@dataclass(frozen=True)
class Situation:
    id: int
    text: str
    wins: float
    losses: float
    retired: bool
    trigger: Trigger = "request"
    """What `text` is: a request or a description of one, a tool's name, an error, or a condition on the observation."""


@dataclass(frozen=True)
class Lift:
    """How much more often runs succeed with a lesson than when it is withheld, from -1 to 1, with a 95% interval."""

    effect: float
    low: float
    high: float
    shown: int
    """How many judged runs were shown it."""
    withheld: int

    def __str__(self) -> str:
        return f"{self.effect:+.0%} ({self.low:+.0%} to {self.high:+.0%})"


@dataclass(frozen=True)
class Lesson:
    """How to act in a kind of situation: advice, a worked example, a correction or a fix, with its track record."""

    id: int
    text: str
    kind: Form
    status: Status
    wins: float
    """The weight of the good outcomes of runs that acted on it."""
    losses: float
    origin: Origin
    at: datetime
    situations: tuple[Situation, ...]
    sources: tuple[Evidence, ...]
    reason: str = ""
    """Why it was last promoted or retired."""
    space: str | None = None
    """The shared space that it comes from, if it is not this space's own."""
    lift: Lift | None = None
    """What `lessons.get` and `lessons.list` report once the setting `hold_out` has withheld it from a judged run."""


class Row(NamedTuple):
    """A row of `situations`, where the fields are described."""

    id: int
    lesson_id: int
    text: str
    trial: float | None
    wins: float
    losses: float
    origin: Origin
    at: datetime
    entry_id: int | None
    quote: str
    stamp: int
    trigger: Trigger | Literal["attempt"] = "request"


class Wording(NamedTuple):
    id: int
    kind: Form | Literal["action"]
    text: str


class Verdict(NamedTuple):
    id: int
    about_id: int
    verdict: Ruling
    target_id: int | None
    reason: str


_ROWS = prepared(situations, *(situations.c[name] for name in Row._fields))
_CHANGED = _ROWS.where(situations.c.stamp > bindparam("stamp"), ~situations.c.void)
_OF_LESSON = _ROWS.where(situations.c.lesson_id == bindparam("lesson"), ~situations.c.void)
_WITH_TEXT = _OF_LESSON.where(situations.c.text == bindparam("text"))
_BY_DIGEST = prepared(lessons, lessons.c.id).where(lessons.c.digest == bindparam("digest"))
_WORDINGS = prepared(lessons, lessons.c.id, lessons.c.kind, lessons.c.text).where(
    lessons.c.id.in_(bindparam("ids", expanding=True))
)


def situation_text(text: str) -> str:
    """Masked before it is cut, so that no part of a credential is left unrecognised."""
    return mask(text[: 10 * SITUATION_CHARS]).strip()[:SITUATION_CHARS]


def _digest(kind: str, text: str) -> str:
    return hashlib.sha256(f"{kind} {' '.join(text.split())}".encode()).hexdigest()[:32]


def rows(tx: Tx, *where: ColumnElement[bool]) -> list[Row]:
    return sorted(map(Row._make, tx.run(_ROWS.where(*where))))


def changed_since(tx: Tx, stamp: int) -> list[Row]:
    return sorted(map(Row._make, tx.run(_CHANGED, stamp=stamp)))


def situations_of(tx: Tx, lesson_id: int, text: str | None = None) -> list[Row]:
    """Those in force: all of the lesson's own, or those with this text."""
    return sorted(map(Row._make, tx.run(_OF_LESSON if text is None else _WITH_TEXT, lesson=lesson_id, text=text)))


def wordings(tx: Tx, ids: Iterable[int]) -> dict[int, Wording]:
    found = (row for batch in batches(ids) for row in tx.run(_WORDINGS, ids=batch))
    return {row.id: Wording._make(row) for row in found}


def find_verdicts(tx: Tx, *where: ColumnElement[bool]) -> list[Verdict]:
    query = tx.select(verdicts, *(verdicts.c[name] for name in Verdict._fields)).where(*where)
    return [Verdict._make(row) for row in tx.execute(query.order_by(verdicts.c.id))]


def find(tx: Tx, kind: str, text: str) -> int | None:
    """The id of the lesson with these words."""
    return tx.run(_BY_DIGEST, digest=_digest(kind, text)).scalar()


def find_or_create(tx: Tx, kind: Form | Literal["action"], text: str) -> int:
    if (lesson_id := find(tx, kind, text)) is None:
        lesson_id = tx.new_id()
        tx.insert(lessons, [{"id": lesson_id, "kind": kind, "text": text, "digest": _digest(kind, text)}])
    return lesson_id


def add_situation(
    tx: Tx,
    lesson_id: int,
    text: str,
    origin: Origin,
    *,
    trigger: Trigger | Literal["attempt"] = "request",
    trial: float | None = None,
    evidence: Evidence | None = None,
    drew_on: Collection[int] = (),
    changeset_id: int | None = None,
    at: datetime | None = None,
) -> int:
    """`drew_on` is every entry besides the evidence whose erasure must take the situation with it."""
    situation_id, at = tx.new_id(), at or tx.now
    entry_id, quote = (evidence.entry_id, evidence.quote) if evidence else (None, "")
    row = Row(situation_id, lesson_id, text, trial, 0.0, 0.0, origin, at, entry_id, quote, situation_id, trigger)
    tx.insert(situations, [row._asdict() | {"changeset_id": changeset_id, "void": False}])
    tx.insert(lineage, [{"source_id": source, "derived_id": situation_id} for source in set(drew_on)])
    state.save(tx, stamp=situation_id)
    return situation_id


def new_stamp(tx: Tx) -> int:
    """For situations that are changed in place, so that every cache reads them again."""
    state.save(tx, stamp=(stamp := tx.new_id()))
    return stamp


def save_vectors(tx: Tx, embedder: str, vectors: Mapping[int, Floats]) -> None:
    new = [{"id": id_, "embedder": embedder, "vector": v.astype(np.float16).tobytes()} for id_, v in vectors.items()]
    tx.insert(situation_vectors, new, skip_existing=True)


def add_verdict(
    tx: Tx,
    about_id: int,
    verdict: Ruling,
    reason: str,
    origin: Origin,
    *,
    target_id: int | None = None,
    changeset_id: int | None = None,
) -> None:
    row = Verdict(tx.new_id(), about_id, verdict, target_id, reason)._asdict()
    tx.insert(verdicts, [row | {"origin": origin, "at": tx.now, "changeset_id": changeset_id, "void": False}])
    state.invalidate_caches(tx)


def delete_situations(tx: Tx, ids: Collection[int]) -> list[int]:
    """Returns the ids of the lessons that go too, because they have no situations left but trials."""
    if not ids:
        return []
    for column in (
        situations.c.id,
        situation_vectors.c.id,
        credits.c.situation_id,
        pooled_credits.c.situation_id,
        verdicts.c.about_id,
        lineage.c.derived_id,
    ):
        tx.delete_in(column, ids)
    state.invalidate_caches(tx)
    is_taught = situations.c.trial.is_(None) | (situations.c.trigger == "attempt")
    own = (in_space(situations, tx.space_id), situations.c.lesson_id == lessons.c.id, is_taught)
    untaught: list[int] = list(tx.execute(tx.select(lessons, lessons.c.id).where(~exists().where(*own))).scalars())
    for column in (
        lessons.c.id,
        verdicts.c.about_id,
        verdicts.c.target_id,
        comparisons.c.lesson_id,
        adoptions.c.lesson_id,
    ):
        tx.delete_in(column, untaught)
    delete_situations(tx, tx.ids(situations.c.id, situations.c.lesson_id, untaught))
    return untaught
