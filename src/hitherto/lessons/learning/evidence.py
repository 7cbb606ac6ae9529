"""What the model is shown of a run that went badly."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from hitherto.lessons.experience import steps
from hitherto.lessons.experience.steps import Step
from hitherto.lessons.learning.review import Review
from hitherto.lessons.storage import Lesson
from hitherto.log import Entry
from hitherto.log.parts import text_of
from hitherto.text.lines import one_line

RECORD_CHARS = 14_000
INSTRUCTIONS_CHARS = 8_000
_CALL_CHARS = 2_000
_RESULT_CHARS = 900


@dataclass(frozen=True)
class Case:
    failed: Review
    instructions: Sequence[Entry] = ()
    """The system text and the standing instructions that the agent had."""
    success: Review | None = None
    known: Sequence[Lesson] = ()
    """The lessons that it may edit, numbered from 1."""

    def __str__(self) -> str:
        parts = [f"The run that went badly:\n{transcript(self.failed.record)}"]
        if self.success and self.success.request:
            calls = [f"call: {_call(step)}" for step in self.success.steps if not step.error]
            replies = [_line(entry) for entry in self.success.record if entry.role == "assistant"][-1:]
            lines = _within([_line(self.success.request), *dict.fromkeys(calls + replies)], RECORD_CHARS // 3)
            parts += [
                "A run that went well:\n" + "\n".join(lines),
                first_difference(self.failed.steps, self.success.steps),
            ]
        if told := "\n".join(entry.text for entry in self.instructions):
            parts.append(f"The agent's instructions:\n{one_line(told, INSTRUCTIONS_CHARS)}")
        if self.known:
            listed = (f"{n}. ({each.kind}) {one_line(each.text, 600)}" for n, each in enumerate(self.known, 1))
            parts.append("Known lessons:\n" + "\n".join(listed))
        return "\n\n".join(filter(None, parts))


def transcript(record: Sequence[Entry]) -> str:
    kept = (entry for entry in record if entry.recall or entry.kind in ("outcome", "observation"))
    return "\n".join(_within([line for entry in kept if (line := _line(entry))], RECORD_CHARS))


def _within(lines: list[str], limit: int) -> list[str]:
    """Drop lines to fit `limit`: results first, then messages, then the rest. The first and last lines stay."""
    while len(lines) > 3 and sum(map(len, lines)) > limit:
        middle = range(1, len(lines) - 1)
        found = (n for start in ("result: ", "agent: ", "user: ") for n in middle if lines[n].startswith(start))
        del lines[next(found, middle[0])]
    return lines


def _line(entry: Entry) -> str:
    if entry.kind == "outcome":
        return f"outcome {entry.data['score']:+g}: {one_line(entry.data['note'], 400)}"
    if entry.role == "tool":
        if steps.error_in(entry):
            return f"error: {one_line(entry.text, _RESULT_CHARS)}"
        return f"result: {one_line(entry.text, _RESULT_CHARS)}" if entry.text else ""
    if calls := steps.calls_in(entry):
        return f"call: {one_line(text_of(list(calls)), _CALL_CHARS)}"
    who = entry.kind if entry.kind in ("feedback", "observation") else "agent" if entry.origin == "agent" else "user"
    return f"{who}: {one_line(entry.text, 600 if who != 'agent' else 450)}"


def _call(step: Step) -> str:
    return one_line(text_of([step.call]), _CALL_CHARS)


def _acts(done: Sequence[Step]) -> list[Step]:
    return [step for step in done if not steps.only_reads(step.call)]


def _same(one: Step, other: Step) -> bool:
    return (one.call.name, steps.arguments(one.call)) == (other.call.name, steps.arguments(other.call))


def first_difference(failed: Sequence[Step], good: Sequence[Step]) -> str:
    """Describes the first call in which two runs differ, ignoring read-only calls. Empty if there is none."""
    for bad, right in zip_longest(_acts(failed), [step for step in _acts(good) if not step.error]):
        if not (bad and right and _same(bad, right)):
            did, should = (f"called {_call(step)}" if step else "changed nothing more" for step in (bad, right))
            return (
                "Where they first part, which matters only if their tasks are the same: "
                f"the run that went badly {did}, and the one that went well {should}."
            )
    return ""


def likeness(one: Review, other: Review) -> float:
    """The share of their calls that two runs have in common. Runs of one task look up the same things."""
    ours, theirs = ({_call(step) for step in review.steps} for review in (one, other))
    return len(ours & theirs) / max(len(ours | theirs), 1)
