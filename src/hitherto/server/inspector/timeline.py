"""Groups a thread's entries into runs and conversations, and each of those into steps, for the timeline."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from hitherto.log import Entry
from hitherto.log.parts import REASON_ARGUMENTS, Call, Image, Other, Result, Text, text_of
from hitherto.log.runs import RunRecord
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
    result_id: int = 0
    failed: bool = False


@dataclass
class Moment:
    """One item of the timeline: a run, or a conversation outside any run."""

    id: int
    """The run's, or the conversation's first entry's."""
    at: datetime
    run_id: int | None
    entries: list[Entry] = field(default_factory=list)


def steps(entries: Sequence[Entry], requests: Mapping[tuple[int, str], str]) -> list[Step]:
    """`requests` has the label of each call that needed approval, by its entry's id and its own."""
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
                label = requests.get((entry.id, part.id), "Called")
                unanswered[part.id] = Step(entry, label, _call(part, reasons), is_code=True)
                found.append(unanswered[part.id])
            elif isinstance(part, Result) and (call := unanswered.pop(part.call_id, None)):
                call.result, call.result_id, call.failed = text_of(part.parts), entry.id, part.is_error
            elif isinstance(part, Result):
                found.append(Step(entry, "Failed" if part.is_error else "Result", text_of(part.parts), is_code=True))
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
    repeated = REASON_ARGUMENTS if given.get("because") in reasons else ()
    return f"{call.name}({', '.join(f'{key}={value}' for key, value in given.items() if key not in repeated)})"


def moments(entries: Sequence[Entry], runs: Sequence[RunRecord]) -> list[Moment]:
    """Group the entries, oldest first. Outcomes and resolutions are left out: they are shown with their run."""
    found: list[Moment] = []
    places: dict[int, int] = {}
    events: list[Entry | RunRecord] = [*entries, *runs]
    for each in sorted(events, key=lambda each: each.id):
        if isinstance(each, RunRecord):
            places[each.id] = len(found)
            found.append(Moment(each.id, each.started_at, each.id))
        elif each.kind in _VERDICTS and not each.data.get("reply"):
            continue
        elif each.run_id in places:
            # Only one run holds a thread at a time, so whatever came since its last entry came during it.
            found, during = found[: places[each.run_id] + 1], found[places[each.run_id] + 1 :]
            found[-1].entries += [*(entry for moment in during for entry in moment.entries), each]
        elif found and not found[-1].run_id and _continues(found[-1], each):
            found[-1].entries.append(each)
        else:
            found.append(Moment(each.id, each.at, None, [each]))
    return found


def _continues(moment: Moment, entry: Entry) -> bool:
    pause = abs((entry.at - moment.entries[-1].at).total_seconds())
    is_full = len(moment.entries) >= _MOST_IN_A_CHAT and entry.role == "user"
    return pause < _PAUSE_SECONDS and not is_full
