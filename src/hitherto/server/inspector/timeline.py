"""Groups a thread's entries into runs and conversations, and each of those into steps, for the timeline."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from hitherto.log import Entry
from hitherto.log.parts import Call, Image, Other, Result, Text, text_of
from hitherto.values import to_json

_LABELS = {
    "instructions": "System",
    "observation": "Saw",
    "decision": "Decided",
    "rule": "Instruction",
    "revocation": "Revoked",
    "approval": "Asked for",
    "answer": "Operator",
    "resolution": "Checked",
}
_VERDICTS = ("outcome", "resolution")
_DECISION_ARGUMENTS = ("because", "expect", "check_after_minutes")
_MOST_FIELDS = 12
_MOST_FIELD_CHARS = 4_000
_PAUSE_SECONDS = 30 * 60
_MOST_IN_A_CHAT = 8


@dataclass
class Step:
    """One line of a run. A tool call and its result are one step."""

    entry: Entry
    label: str
    text: str
    is_code: bool = False
    fields: dict[str, str] = field(default_factory=dict)
    result: str | None = None
    failed: bool = False


@dataclass
class Moment:
    """One item of the timeline: a run, a conversation outside any run, or a sequence of idle runs."""

    entries: list[Entry]
    run_id: int | None
    idle_runs: int = 0

    @property
    def steps(self) -> list[Step]:
        return steps(self.entries)


def steps(entries: Sequence[Entry]) -> list[Step]:
    found: list[Step] = []
    unanswered: dict[str, Step] = {}
    reasons = {to_json(entry.data.get("because")) for entry in entries if entry.kind == "decision"}
    for entry in entries:
        if entry.kind != "message":
            shown = _fields(entry.text) if entry.kind == "observation" else {}
            text = f"Approval to call {entry.data['tool']}" if _asks_for_call(entry) else entry.text
            found.append(Step(entry, _LABELS.get(entry.kind, entry.kind.capitalize()), text, fields=shown))
            continue
        if said := _said(entry):
            found.append(Step(entry, entry.speaker or entry.role.capitalize(), said))
        for part in entry.parts:
            if isinstance(part, Call):
                unanswered[part.id] = Step(entry, "Called", _call(part, reasons), is_code=True)
                found.append(unanswered[part.id])
            elif isinstance(part, Result) and (call := unanswered.pop(part.call_id, None)):
                call.result, call.failed = text_of(part.parts), part.is_error
            elif isinstance(part, Result):
                found.append(Step(entry, "Result", text_of(part.parts), is_code=True))
    return found


def _asks_for_call(entry: Entry) -> bool:
    return entry.kind == "approval" and "call_id" in entry.data


def _said(entry: Entry) -> str:
    """Media is named and never loaded: a stored address must not make the operator's browser fetch it."""
    lines = [
        part.text if isinstance(part, Text) else "[image]" if isinstance(part, Image) else f"[{part.label}]"
        for part in entry.parts
        if isinstance(part, Text | Image | Other)
    ]
    return "\n".join(lines).strip()


def _fields(text: str) -> dict[str, str]:
    """The keys and values of a small JSON object. Anything else has none, and is shown as it is."""
    try:
        value = json.loads(text) if len(text) <= _MOST_FIELD_CHARS else None
    except (ValueError, RecursionError):
        return {}
    if not isinstance(value, dict) or len(value) > _MOST_FIELDS:
        return {}
    return {key: to_json(item) for key, item in value.items()}


def _call(call: Call, reasons: Collection[str]) -> str:
    """A call as text, without the arguments that its decision's step already shows."""
    if not (given := _fields(call.arguments)):
        return f"{call.name}({'' if call.arguments == '{}' else call.arguments})"
    repeated = _DECISION_ARGUMENTS if given.get("because") in reasons else ()
    return f"{call.name}({', '.join(f'{key}={value}' for key, value in given.items() if key not in repeated)})"


def moments(entries: Sequence[Entry]) -> list[Moment]:
    """Group the entries, oldest first. Outcomes and resolutions are left out: they are shown with their run."""
    found: list[Moment] = []
    latest_run, place = None, 0
    for entry in entries:
        if entry.kind in _VERDICTS and not entry.data.get("reply"):
            continue
        # Only one run holds a thread at a time, so whatever came since its last entry came during it.
        if entry.run_id and entry.run_id == latest_run:
            found, during = found[: place + 1], found[place + 1 :]
            found[-1].entries += [each for moment in during for each in moment.entries]
        if found and _continues(found[-1], entry):
            found[-1].entries.append(entry)
        else:
            if entry.run_id:
                latest_run, place = entry.run_id, len(found)
            found.append(Moment([entry], entry.run_id))
    return found


def _continues(moment: Moment, entry: Entry) -> bool:
    if entry.run_id or moment.run_id:
        return entry.run_id == moment.run_id
    pause = abs((entry.at - moment.entries[-1].at).total_seconds())
    is_full = len(moment.entries) >= _MOST_IN_A_CHAT and entry.role == "user"
    return pause < _PAUSE_SECONDS and not is_full


def fold_idle(found: Sequence[Moment], notable: Collection[int]) -> list[Moment]:
    """Merge each day's consecutive runs that hold only observations, except those in `notable`."""

    def is_idle(moment: Moment) -> bool:
        return moment.run_id not in notable and all(entry.kind == "observation" for entry in moment.entries)

    folded: list[Moment] = []
    for (idle, _), group in groupby(found, lambda moment: (is_idle(moment), moment.entries[0].at.date())):
        alike = list(group)
        entries = [entry for moment in alike for entry in moment.entries]
        folded += [Moment(entries, alike[-1].run_id, len(alike))] if idle else alike
    return folded
