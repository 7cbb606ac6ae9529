"""How the agent's decisions and calls turned out, and what it had been asked. The log has both."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from sqlalchemy import bindparam

from hitherto.log import Entry, entries
from hitherto.log.tables import entries as log
from hitherto.oversight import outcomes
from hitherto.store import Tx
from hitherto.store.space import batches
from hitherto.text.filler import is_filler
from hitherto.things import reading
from hitherto.things.events import Event

_ABOUT = entries.matching(log.c.about_id.in_(bindparam("ids", expanding=True)), entries.LIVE)
_REQUEST = entries.matching(
    log.c.thread_id == bindparam("thread"),
    log.c.id.between(bindparam("before") - 2_000, bindparam("before")),
    log.c.kind == "message",
    log.c.role == "user",
    log.c.recall,
    entries.LIVE,
)
_THREAD = entries.matching(
    log.c.thread_id == bindparam("thread"),
    log.c.id.between(bindparam("first"), bindparam("last")),
    log.c.kind == "message",
    entries.LIVE,
)
_RERUN_IDS = 200
_MOST_REQUESTS = 5
_OF_APPROVAL = ("approval", "answer")


@dataclass(frozen=True)
class Judgements:
    about: dict[int, list[Entry]] = field(default_factory=dict)
    """Resolutions, outcomes, refusals and unanswered requests, by the decision, reply or run that they judge."""

    @classmethod
    def read(cls, tx: Tx, events: Iterable[Event]) -> "Judgements":
        acts = [event for event in events if event.kind in ("decision", "call")]
        about: dict[int, list[Entry]] = {}
        asked_in: dict[int, int] = {}
        for ids in batches({id_ for event in acts for id_ in (event.entry_id, event.run_id) if id_}):
            for entry in entries.last(tx, _ABOUT, ids=ids):
                # A verdict on a decision is also logged as an outcome of its run.
                if entry.kind == "resolution" or (entry.kind == "outcome" and "decision_id" not in entry.data):
                    about.setdefault(entry.about_id or 0, []).append(entry)
                elif entry.kind == "approval":
                    asked_in[entry.id] = entry.about_id or 0
                    if entry.due_at:
                        about.setdefault(entry.about_id or 0, []).append(entry)
        for ids in batches(asked_in):
            for entry in entries.last(tx, _ABOUT, ids=ids):
                if entry.kind == "answer" and not entry.data["approved"]:
                    about.setdefault(asked_in[entry.about_id or 0], []).append(entry)
        return cls(about)

    def of(self, event: Event) -> list[Entry]:
        """A call's refusal or unanswered request, the last verdict on a decision, or else the outcomes of its run."""
        own = self.about.get(event.entry_id, [])
        if unapproved := [e for e in own if e.kind in _OF_APPROVAL and e.data["call_id"] == event.call_id]:
            return unapproved
        own = [entry for entry in own if entry.kind not in _OF_APPROVAL]
        if verdicts := [entry for entry in own if entry.kind == "resolution"]:
            return verdicts[-1:]
        return outcomes.standing([*own, *self.about.get(event.run_id or 0, [])])


def withheld(judged: Sequence[Entry]) -> Entry | None:
    """The refusal or the unanswered request that kept a call from being made."""
    return next((entry for entry in judged if entry.kind in _OF_APPROVAL), None)


def went_well(judged: Sequence[Entry]) -> bool | None:
    if asked := withheld(judged):
        return False if asked.kind == "answer" else None
    if judged and judged[0].kind == "resolution":
        return bool(judged[0].data["met"])
    score = outcomes.score_of(judged)
    return score > 0 if score else None


def request_behind(tx: Tx, call: Event) -> Entry | None:
    """The latest message before the call that says more than "yes" or "thanks"."""
    said = entries.last(tx, _REQUEST, _MOST_REQUESTS, thread=call.thread_id, before=call.entry_id)
    return max((each for each in said if not is_filler(each.text)), key=lambda each: each.id, default=None)


def rerun_of(tx: Tx, history: Sequence[Event]) -> tuple[Event, Entry] | None:
    """For a test that was last seen to fail: that failure, and the later result in which its command passed."""
    last = next((event for event in reversed(history) if event.kind == "result" and event.about_id is None), None)
    if last is None or last.parts[0] != "failed":
        return None
    span = {"first": last.entry_id - _RERUN_IDS // 10, "last": last.entry_id + _RERUN_IDS}
    passed = reading.passing_rerun(last, entries.last(tx, _THREAD, thread=last.thread_id, **span))
    return (last, passed) if passed else None
