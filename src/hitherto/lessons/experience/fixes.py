"""Learns from a call that failed and later succeeded: the steps in between, and what changed, are the error's fix."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from sqlalchemy import bindparam

from hitherto.kinds import Evidence
from hitherto.lessons import writer
from hitherto.lessons.experience import identifiers, steps
from hitherto.lessons.experience.steps import Step
from hitherto.lessons.tables import failures
from hitherto.log import Entry, entries
from hitherto.log.parts import Call
from hitherto.log.tables import entries as log
from hitherto.store import Tx
from hitherto.store.space import prepared
from hitherto.text.lines import one_line
from hitherto.values import to_json

WITHIN_ENTRIES = 50
"""A success that comes later than this is not put down to the steps before it."""
MOST_STEPS = 4
_CALL_CHARS = 200

_OPEN = prepared(failures, failures.c.id).where(failures.c.thread_id == bindparam("thread"))


def take_in(tx: Tx, results: Sequence[Entry]) -> None:
    """Note tool results. The thread is read only while one of its errors is waiting for a fix."""
    waiting = {id_: set(tx.run(_OPEN, thread=id_).scalars()) for id_ in {entry.thread_id for entry in results}}
    for entry in results:
        if steps.error_in(entry):
            tx.insert(failures, [{"id": entry.id, "thread_id": entry.thread_id}])
            waiting[entry.thread_id].add(entry.id)
        elif waiting[entry.thread_id]:
            closed = _learn(tx, entry, waiting[entry.thread_id])
            tx.delete_in(failures.c.id, closed)
            waiting[entry.thread_id] -= closed


def _learn(tx: Tx, result: Entry, waiting: set[int]) -> set[int]:
    """Returns the errors that this result has fixed, and those that have waited too long."""
    where = (log.c.thread_id == result.thread_id, log.c.id <= result.id, entries.LIVE)
    done = steps.steps(entries.find(tx, *where, limit=WITHIN_ENTRIES, newest=True, payloads=False))
    # While an old log is being read, some errors are later than the result.
    closed = {id_ for id_ in waiting if id_ < result.id} - {step.answered.id for step in done}
    if not done or done[-1].answered.id != result.id:
        return closed
    *before, success = done
    # Of several tries that met the same error, the last one is nearest to what fixed it.
    tries = [s for s in before if s.answered.id in waiting and s.answered.id < success.asked.id]
    tries = [step for step in tries if is_retry(step.call, success.call)]
    for failed in {step.error: step for step in tries}.values():
        between = [s for s in before if s.asked.id > failed.answered.id and not (s.error or steps.only_reads(s.call))]
        if not _teaches(failed, between):
            continue
        text, evidence = describe(failed, between[-MOST_STEPS:], success), Evidence(failed.answered.id, failed.error)
        drew_on = {entry.id for step in (failed, *between, success) for entry in (step.asked, step.answered)}
        writer.teach(tx, text, failed.error, "agent", kind="fix", trigger="error", evidence=evidence, drew_on=drew_on)
        writer.make_room(tx)
    return closed | {step.answered.id for step in tries}


def _teaches(failed: Step, between: Sequence[Step]) -> bool:
    """Whether the steps could serve another time. To look elsewhere, or to try another file or line, fixes nothing."""
    if steps.is_bare(failed.error):
        return False
    is_about_a_file = any(key.lower().endswith("path") for key in steps.arguments(failed.call))
    return bool(between) or not (is_about_a_file or (steps.command(failed.call) and steps.only_reads(failed.call)))


def is_retry(failed: Call, later: Call) -> bool:
    """Whether the later call tries the same thing again, changed or not."""
    if failed.name != later.name:
        return False
    if line := steps.command(failed):
        return any(_same_command(line, each.strip()) for each in {steps.command(later), *_commands(later)})
    before, after = steps.arguments(failed), steps.arguments(later)
    kept = sum(after.get(key) == value for key, value in before.items())
    if len(before) > 1 and 2 * kept >= len(before):
        return True
    first, second = (to_json(list(each.values()))[:300] for each in (before, after))
    return SequenceMatcher(None, first, second).ratio() >= 0.75


def _commands(call: Call) -> list[str]:
    return steps.command(call).split("&&")[:10]


def _same_command(failed: str, later: str) -> bool:
    before, after = failed.split(), later.split()
    is_wrapped = after[-len(before) :] == before and len(after) > 2  # As in `uv run pytest`.
    shared = len(set(before) & set(after))
    is_alike = 2 * shared > len(set(before)) or shared == len(set(after))
    return is_wrapped or (is_alike and steps.program(failed) == steps.program(later)) or _is_variant(before, after)


def _is_variant(before: Sequence[str], after: Sequence[str]) -> bool:
    """Whether a program's namesake was given the same last word, as in `npm install zod` and then `pnpm add zod`."""
    if len(before) < 2 or len(after) < 2:
        return False
    shorter, longer = sorted((before[0], after[0]), key=len)
    return 2 < len(shorter) < len(longer) and shorter in longer and before[-1] == after[-1]


def describe(failed: Step, between: Sequence[Step], success: Step) -> str:
    """Only the agent's own calls are repeated, since a tool's output could give orders."""
    lines = [_shown(step.call) for step in between]
    before, after = steps.arguments(failed.call), steps.arguments(success.call)
    if steps.command(failed.call):
        is_same = steps.command(failed.call) == steps.command(success.call)
        lines.append("The same command again" if is_same else _shown(success.call))
    else:
        known = [*identifiers.personal_values(before), *identifiers.personal_values(after)]
        changed = [key for key in before | after if before.get(key) != after.get(key)]
        changes = [_change(key, before.get(key), after.get(key), known) for key in changed]
        lines.append(f"{success.call.name} again, " + (f"with {'; '.join(changes[:3])}" if changes else "unchanged"))
    return _numbered(_shown(failed.call) if steps.command(failed.call) else failed.call.name, lines)


def _change(key: str, before: object, after: object, known: Sequence[str]) -> str:
    """Records are mostly one task's own data, so only their key is named."""
    old, new = _value(before, known), _value(after, known)
    if isinstance(after, list) and (old == new or any(isinstance(each, dict) for each in after)):
        return f"other {key}"
    return f"another {key}" if old == new else f"{key} changed from {old} to {new}"


def outline(failed: Step, between: Sequence[Step], success: Step) -> str:
    """The fix without any value, for other people's spaces."""
    before, after = steps.arguments(failed.call), steps.arguments(success.call)
    changed = ", ".join(key for key in before | after if before.get(key) != after.get(key))
    again = f"{success.call.name} again, " + (f"with another {changed}" if changed else "unchanged")
    lines = [*(step.call.name for step in between[-MOST_STEPS:]), again]
    return _numbered(failed.call.name, lines)


def edits_code(fix: str) -> bool:
    """Whether a command was made to pass by a tool that runs no command, such as an editor."""
    return fix.startswith("`") and bool(re.search(r"^\d+\. [^\s`(]+\(", fix, re.MULTILINE))


def _numbered(name: str, lines: Sequence[str]) -> str:
    return "\n".join([f"{name} failed, and then this worked:", *(f"{n}. {line}" for n, line in enumerate(lines, 1))])


def _value(value: object, known: Sequence[str]) -> str:
    return one_line(identifiers.without_ids(to_json(value)[:2_000], known), _CALL_CHARS)


def _shown(call: Call) -> str:
    if line := steps.command(call):
        return f"`{one_line(line, _CALL_CHARS)}`"
    given = steps.arguments(call)
    return f"{call.name}({_value(given, list(identifiers.personal_values(given)))})"
