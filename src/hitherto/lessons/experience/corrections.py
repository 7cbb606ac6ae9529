"""A person's objection becomes an outcome against what the agent did, and their words become a lesson."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from hitherto.kinds import Evidence
from hitherto.lessons import storage, writer
from hitherto.lessons.experience import attribution, objections, steps
from hitherto.lessons.experience.objections import Objection
from hitherto.lessons.storage import Trigger
from hitherto.log import Entry, entries
from hitherto.log.tables import entries as log
from hitherto.oversight import outcomes
from hitherto.store import Tx
from hitherto.text.lines import one_line

MAX_CHARS = 600
_LOOK_BACK = 60


def might_object(entry: Entry) -> bool:
    return objections.might_object(_said(entry))


def from_objection(tx: Tx, entry: Entry) -> Entry | None:
    """If the entry objects to what the agent did, store the lesson, and return a draft of the outcome."""
    text = _said(entry) if entry.thread_id else ""
    if not text or not entries.noted(entry, might_object):
        return None
    is_feedback = entry.kind != "message"
    pointed_at = _pointed_at(tx, entry)
    earlier = _up_to(tx, pointed_at or entry)
    acts = [pointed_at] if pointed_at else acts_in(earlier[:-1], whole_thread=is_feedback)
    if (found := objection(text, acts, is_feedback=is_feedback)) is None:
        return None
    named = [act for act in acts if attribution.names_act(text, act)]
    act = (named or acts)[-1] if acts else None
    is_aimed = bool(pointed_at or named)
    if found.teaches:
        _teach(tx, entry, found.words, earlier, act, is_aimed=is_aimed)
    if act is None or (is_feedback and not is_aimed and not found.is_rebuke):
        return None
    [outcome] = outcomes.drafts(tx, act.run_id or act.id, -1, source="human", note="", used=None, authority="user")
    return replace(outcome, at=entry.at, data=outcome.data | {"correction_id": entry.id})


def objection(text: str, acts: Sequence[Entry], *, is_feedback: bool) -> Objection | None:
    """`acts` are what the agent did before the text."""
    if not (acts or is_feedback) or not objections.might_object(text):
        return None
    was_asked = not is_feedback and acts[-1].kind == "message" and "?" in acts[-1].text[-300:]
    is_named = any(attribution.names_act(text, act) for act in acts)
    return objections.read(text, is_feedback=is_feedback, answers_question=was_asked, names_the_act=is_named)


def from_note(tx: Tx, outcome: Entry, record: Sequence[Entry]) -> None:
    """The note of a person's bad outcome is a correction, whatever its wording or language."""
    if outcome.origin == "user" and outcome.data["score"] <= -0.5:
        words = objections.own_words(outcome.data["note"])
        if objections.says_something(words):
            acts = [entry for entry in record if _is_act(entry)]
            named = [act for act in acts if attribution.names_act(words, act)]
            _teach(tx, outcome, words, record, (named or acts)[-1] if acts else None, is_aimed=bool(named))


def objected_to(tx: Tx, entry_ids: Collection[int]) -> dict[int, int]:
    """For those of the agent's entries that are in a run or reply which a person objected to, the objection's id."""
    acts = entries.by_ids(tx, entry_ids, payloads=False)
    in_threads = log.c.thread_id.in_({act.thread_id for act in acts})
    about = log.c.about_id.in_({act.run_id or act.id for act in acts})
    judged = entries.find(tx, log.c.kind == "outcome", in_threads, about, entries.LIVE, payloads=False)
    said = {each.about_id: each.data.get("correction_id", 0) for each in outcomes.standing(judged)}
    return {act.id: id_ for act in acts if (id_ := said.get(act.run_id or act.id, 0)) > act.id}


def _said(entry: Entry) -> str:
    if entry.role != "user" or entry.origin not in ("user", "operator") or not entry.recall:
        return ""
    if entry.kind == "answer":
        return str(entry.data["note"]) if entry.data.get("approved") is False else ""
    return entry.text if entry.kind in ("message", "feedback") else ""


def _is_act(entry: Entry) -> bool:
    return entry.role == "assistant" and entry.kind in ("message", "decision") and bool(entry.text)


def _pointed_at(tx: Tx, entry: Entry) -> Entry | None:
    """The reply or decision that feedback is about, or the call that was refused."""
    for about in entries.find(tx, log.c.id == entry.about_id, entries.LIVE, payloads=False) if entry.about_id else ():
        return _pointed_at(tx, about) if about.kind == "approval" else about if _is_act(about) else None
    return None


def _up_to(tx: Tx, entry: Entry) -> list[Entry]:
    where = (log.c.thread_id == entry.thread_id, log.c.id <= entry.id, entries.LIVE)
    return entries.find(tx, *where, limit=_LOOK_BACK, newest=True, payloads=False)


def acts_in(earlier: Sequence[Entry], *, whole_thread: bool) -> list[Entry]:
    """What the agent did in its last turn. Feedback can come several turns late."""
    acts: list[Entry] = []
    for entry in reversed(earlier):
        if _is_act(entry):
            acts.insert(0, entry)
        elif acts and entry.role == "user" and entry.kind == "message" and not whole_thread:
            break
    return acts


def _teach(tx: Tx, said: Entry, words: str, record: Sequence[Entry], act: Entry | None, *, is_aimed: bool) -> None:
    """Store the correction. Its triggers are the request, its own words, and the tool that it objects to, if any."""
    text = quote = one_line(words, MAX_CHARS)
    request = steps.request_before(record, act.id) if act else None
    triggers: list[tuple[Trigger, str]] = [("request", storage.situation_text(request.text))] if request else []
    triggers.append(("request", quote))
    if act and is_aimed:
        triggers += [("tool", steps.action(call)) for call in steps.calls_in(act)[:1]]
        if act.kind == "decision":
            text += f" (About the decision: {one_line(act.data['what'], 120)})"
    drew_on = {each.id for each in (request, act) if each}
    evidence, origin, at = Evidence(said.id, quote), said.origin, min(said.at, tx.now)
    for trigger, when in triggers:
        writer.teach(
            tx, text, when, origin, kind="correction", trigger=trigger, evidence=evidence, drew_on=drew_on, at=at
        )
    writer.make_room(tx)
