"""Outcomes: how a run turned out, by whose judgement."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import Literal, get_args

from hitherto.errors import InvalidInput, NotFound
from hitherto.log import Entry, Origin, entries, origins, runs
from hitherto.log.entries import checked_id
from hitherto.log.tables import entries as log
from hitherto.store import Tx
from hitherto.text import scripts
from hitherto.text.terms import STOP_WORDS, fold
from hitherto.values import checked_text, glimpse

Source = Literal["human", "metric", "check"]
Reaction = Literal["accepted", "corrected", "ignored"]

MAX_NOTE_CHARS = 10_000
MAX_IDS = 10_000
_MOST_RECENT = 1_000
TRUST: dict[str, float] = {"human": 1.5, "metric": 1.0, "check": 0.5}
REACTIONS: dict[str, float] = {"accepted": 1.0, "corrected": -1.0, "ignored": -0.25}
_QUOTED_WORDS = 3


def weight(outcome: Entry) -> float:
    """How much the outcome counts. The agent's verdict on itself counts only with evidence, and then as a check."""
    if outcome.origin == "agent":
        return TRUST["check"] * float(outcome.data["share"]) if outcome.data.get("evidence_id") else 0.0
    return TRUST[outcome.data["source"]] * float(outcome.data["share"])


def judge(outcome: Entry) -> str:
    """Who judged what. A later outcome from the same judge corrects the earlier; other judges' add to it."""
    data = outcome.data
    source = "agent" if outcome.origin == "agent" else data["source"]
    return f"{source} {data.get('decision_id') or ('task' if data['share'] < 1 else 'run')}"


def standing(judged: Iterable[Entry]) -> list[Entry]:
    """Of outcomes in log order, those that count and were neither corrected nor overruled.

    The last verdict on a decision replaces the earlier ones, whoever gave them.
    """
    latest = {
        (each.about_id, each.data.get("decision_id") or judge(each), str(each.data["used"])): each
        for each in judged
        if weight(each)
    }.values()
    by_people = defaultdict(list)
    for each in (each for each in latest if each.data["source"] == "human"):
        by_people[each.about_id].append(each)
    return [each for each in latest if not any(_overrules(other, each) for other in by_people[each.about_id])]


def _overrules(by_person: Entry, other: Entry) -> bool:
    """A person's clear verdict on a run overrules the contrary one of a metric or a check."""
    verdict, score = by_person.data, other.data["score"]
    is_clear = abs(verdict["score"]) >= 0.5 and verdict["share"] == 1 and verdict["used"] in (None, other.data["used"])
    return bool(is_clear and other.data["source"] != "human" and verdict["score"] * score < 0)


def recent(tx: Tx) -> list[Entry]:
    """The latest outcomes that count, oldest first, without the ones that were corrected."""
    found = entries.find(tx, log.c.kind == "outcome", entries.LIVE, limit=_MOST_RECENT, newest=True, payloads=False)
    return sorted(standing(found), key=lambda entry: entry.id)


def score_of(judged: Iterable[Entry]) -> float | None:
    """The weighted mean of those that stand. None if none does."""
    total = sum(map(weight, counted := standing(judged)))
    return sum(weight(each) * each.data["score"] for each in counted) / total if total else None


def _words(text: str) -> list[str]:
    return scripts.words(fold(text).replace("_", " "))


def quotes(note: str, text: str) -> bool:
    """Whether the note repeats the text, or three of its words in a row, or a name with its number."""
    said, found = _words(note), _words(text[:100_000])
    haystack = f" {' '.join(found)} "
    runs_ = [said[at : at + size] for size in (2, _QUOTED_WORDS) for at in range(len(said) - size + 1)]
    telling = [run for run in runs_ if sum(word not in STOP_WORDS for word in run) >= 2]
    return (bool(set(found) - STOP_WORDS) and haystack in f" {' '.join(said)} ") or any(
        f" {' '.join(run)} " in haystack for run in telling if len(run) == _QUOTED_WORDS or run[-1].isdigit()
    )


def _evidence(tx: Tx, thread_id: int | None, after: int, note: str) -> int | None:
    """The entry from outside, later than `after`, that the note quotes."""
    outside = (log.c.origin != "agent", log.c.kind.in_(("message", "observation", "feedback")), log.c.recall)
    later = entries.find(
        tx,
        log.c.thread_id == thread_id,
        log.c.id > after,
        *outside,
        entries.LIVE,
        limit=200,
        newest=True,
        payloads=False,
    )
    return next((entry.id for entry in reversed(later) if quotes(note, entry.text)), None)


def _first_act(tx: Tx, run_id: int) -> int:
    acts = entries.find(tx, log.c.run_id == run_id, log.c.origin == "agent", limit=1, payloads=False)
    return acts[0].id if acts else run_id


def _judged(tx: Tx, id_: int) -> tuple[int | None, bool]:
    """The thread of a run or a reply, and whether it is a reply."""
    try:
        return runs.get(tx, id_).thread_id, False
    except NotFound:
        found = entries.by_ids(tx, [id_], payloads=False)
        if not found or found[0].role != "assistant" or found[0].withdrawn:
            raise NotFound(f"this space has no run or reply with id {id_}") from None
        return found[0].thread_id, True


def drafts(
    tx: Tx,
    run_ids: int | Iterable[int],
    score: float | Reaction,
    *,
    source: Source,
    note: str,
    used: Iterable[int] | None,
    authority: Origin,
    decision_id: int | None = None,
) -> list[Entry]:
    """One entry for each run or reply, in its thread. They share the outcome's weight."""
    if isinstance(score, str) and score in REACTIONS:
        score, source = REACTIONS[score], "human"
    if not isinstance(score, int | float) or not -1 <= score <= 1:
        raise InvalidInput(f"a score is a number from -1 to 1, or {', '.join(REACTIONS)}; not {glimpse(score)}")
    if source not in get_args(Source):
        raise InvalidInput(f"an outcome's source must be human, metric or check, not {glimpse(source)}")
    if source == "human":
        origins.require(authority, "user", "report a person's judgement")
    note = checked_text(note, "the note", MAX_NOTE_CHARS) if note else ""
    if not (ids := _ids(run_ids, "run ids")):
        raise InvalidInput("an outcome needs at least one run id")
    lessons = None if used is None else _ids(used, "lesson ids")
    data = {"score": float(score), "source": source, "note": note, "share": 1 / len(ids), "used": lessons}
    origin: Origin = "agent" if authority == "agent" else "user" if source == "human" else "external"
    made = []
    for id_ in ids:
        thread_id, is_reply = _judged(tx, id_)
        more: dict[str, object] = {"reply": True} if is_reply else {}
        if decision_id:
            more["decision_id"] = decision_id
        if origin == "agent":
            more["evidence_id"] = _evidence(tx, thread_id, decision_id or _first_act(tx, id_), note)
        made.append(
            Entry(
                kind="outcome",
                role="user",
                origin=origin,
                text=f"Outcome of {'reply' if is_reply else 'run'} {id_}: {score:+g} ({source}). {note}".strip(),
                at=tx.now,
                thread_id=thread_id,
                about_id=id_,
                data=data | more,
                recall=bool(note) and not decision_id,
            )
        )
    return made


def _ids(given: int | Iterable[int], what: str) -> list[int]:
    ids = list(islice(given, MAX_IDS + 1)) if isinstance(given, Iterable) else [given]
    if len(ids) > MAX_IDS:
        raise InvalidInput(f"an outcome takes at most {MAX_IDS:,} {what}")
    return list(dict.fromkeys(map(checked_id, ids)))
