"""The record of an action: each time that it was tried, in what situation, and how that turned out.

An attempt is stored as a situation of the action, so that it has a vector, and is bounded and erased like any other.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hitherto.kinds import Evidence
from hitherto.lessons import storage, writer
from hitherto.lessons.experience import steps
from hitherto.lessons.storage import Row, Wording
from hitherto.lessons.tables import lineage, situations
from hitherto.log import Entry
from hitherto.oversight import outcomes
from hitherto.store import Tx
from hitherto.text.lines import one_line

ALIKE = 0.5
"""The cosine at which two attempts count as made in the same situation."""
FEWEST_TRIES = 3
_MOST_ACTIONS = 2
"""The outcome of a run that did more things than this says too little about any one of them."""


class Record(NamedTuple):
    action: Wording
    tries: int
    successes: int

    @property
    def is_poor(self) -> bool:
        return self.tries >= FEWEST_TRIES and 3 * self.successes <= self.tries

    def is_in(self, example: str) -> bool:
        """Whether a worked example takes this action."""
        return re.sub(r"\d+", "N", self.action.text) in re.sub(r"\d+", "N", example.partition("Because:")[0])

    def repeats(self, shown: str) -> bool:
        """Whether the line already `shown` is recent enough: the action is not poor, and its tries grew under 50%."""
        found = re.search(r": tried (\d+) times, [^:]*$", shown)
        return found is not None and not self.is_poor and 2 * self.tries < 3 * int(found[1])

    def __str__(self) -> str:
        worked = {0: "never worked", 1: "worked once"}.get(self.successes, f"worked {self.successes} times")
        return f"{self.action.text}: tried {self.tries} times, {worked}"


def records(attempts: Iterable[Row], wordings: Mapping[int, Wording]) -> list[Record]:
    """Of the actions that were tried often enough, the most tried first."""
    results = defaultdict(list)
    for row in attempts:
        results[row.lesson_id].append((row.trial or 0) > 0)
    found = [Record(wordings[id_], len(each), sum(each)) for id_, each in results.items() if len(each) >= FEWEST_TRIES]
    return sorted(found, key=lambda record: (-record.tries, record.action.id))


def actions(record: Sequence[Entry]) -> dict[str, list[Entry]]:
    """What a run did that can change something, each with the calls and decisions that stand for it."""
    done = defaultdict(list)
    for entry in record:
        for call in steps.calls_in(entry):
            if not steps.only_reads(call):
                done[steps.action(call)].append(entry)
    called = list(done)
    for entry in (entry for entry in record if entry.kind == "decision"):
        what = entry.data["what"]
        name = found[1] if (found := re.match(r"([\w.-]+)\(", what)) else called[0] if len(called) == 1 else what
        done[name if name in called else re.sub(r"\d+", "N", one_line(name, 80))].append(entry)
    return done


def note(tx: Tx, record: Sequence[Entry]) -> None:
    """Store how each action of a judged run turned out, or correct what was stored."""
    done, given = actions(record), [entry for entry in record if entry.kind == "outcome"]
    # An objection says that the action was unwanted. Whether it worked is for the other outcomes to say, if any do.
    judged = outcomes.standing(each for each in given if "correction_id" not in each.data) or outcomes.standing(given)
    for name, acts in done.items():
        # Of a decision that the run made again, as it does after a call fails, the last try counts.
        last = {act.data["what"]: act.id for act in acts if act.kind == "decision"}
        on_decision = [each for each in judged if each.data.get("decision_id") in last.values()]
        on_run = [each for each in judged if not each.data.get("decision_id") and len(done) <= _MOST_ACTIONS]
        score, request = outcomes.score_of(on_decision + on_run), steps.request_before(record, acts[0].id)
        if score is None or request is None:
            continue
        action_id, drew_on = storage.find_or_create(tx, "action", name), [e.id for e in (*acts, *on_decision, *on_run)]
        if known := storage.rows(tx, situations.c.entry_id == request.id, situations.c.lesson_id + 0 == action_id):
            tx.update(situations, situations.c.id == known[0].id, trial=score, stamp=storage.new_stamp(tx))
            tx.insert(lineage, [{"source_id": id_, "derived_id": known[0].id} for id_ in drew_on], skip_existing=True)
            continue
        when, evidence = storage.situation_text(request.text), Evidence(request.id, "")
        storage.add_situation(
            tx, action_id, when, "agent", trigger="attempt", trial=score, evidence=evidence, drew_on=drew_on
        )
        writer.make_room(tx)
