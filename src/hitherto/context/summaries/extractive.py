"""The summary that needs no model: one line for each exchange, decision and piece of feedback."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from hitherto.context.display import is_visible
from hitherto.context.frame import is_unchanged
from hitherto.context.summaries.body import Body, Line, distilled
from hitherto.context.summaries.gist import SCANNED_CHARS, gist, shortened, substance
from hitherto.credentials import mask
from hitherto.kinds import is_request
from hitherto.log import Entry
from hitherto.log.entries import new_text
from hitherto.log.parts import Call, Result, is_failure
from hitherto.text.terms import analyse
from hitherto.values import plain

_LONGEST_EXCHANGE = 40

# Feedback, answers and alerts weigh most, then errors and decisions. Ordinary messages usually weigh less.
_WEIGHTS = {"feedback": 9, "answer": 8, "alert": 8, "error": 6, "decision": 6, "resolution": 3, "outcome": 3}


def exchanges(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    """Groups of a request and what came of it."""
    group: list[Entry] = []
    for entry in entries:
        moved_on = group and entry.run_id is not None and entry.run_id != group[0].run_id
        if group and (is_request(entry) or moved_on or len(group) >= _LONGEST_EXCHANGE):
            yield group
            group = []
        group.append(entry)
    if group:
        yield group


def is_idle(exchange: Sequence[Entry]) -> bool:
    """Nothing had changed, and the agent did nothing but say so."""
    return is_unchanged(exchange[0]) and all(
        entry.kind == "message" and not any(isinstance(part, Call | Result) for part in entry.parts)
        for entry in exchange[1:]
    )


def summarise(entries: Sequence[Entry]) -> Body:
    if not entries:
        return Body()
    groups = list(exchanges(filter(is_visible, entries)))
    known = _commonplace(entries)
    lines = [line for group in groups if not is_idle(group) for line in _lines(group, known)]
    return Body(
        start=min(entry.local_at for entry in entries).isoformat(),
        end=max(entry.local_at for entry in entries).isoformat(),
        entries=len(entries),
        idle_runs=sum(map(is_idle, groups)),
        tools=dict(Counter(call.name[:64] for call in _calls(entries)).most_common(20)),
        lines=distilled(lines),
    )


def _commonplace(entries: Sequence[Entry]) -> set[str]:
    """Terms that do not distinguish these messages: the speakers' names, and words that many of them use."""
    said = [entry for entry in entries if entry.kind == "message" and entry.role != "tool"]
    counts = Counter(term for entry in said for term in set(analyse(entry.text[:SCANNED_CHARS])))
    common = {term for term, count in counts.items() if count >= max(5, len(said) / 12) and term.isalpha()}
    return common.union(*(analyse(entry.speaker) for entry in said if entry.speaker))


def _calls(entries: Iterable[Entry]) -> list[Call]:
    return [part for entry in entries for part in entry.parts if isinstance(part, Call)]


def _call(call: Call) -> str:
    """The tool's name, with its short arguments: those are the ids."""
    try:
        arguments = plain(json.loads(mask(call.arguments[:SCANNED_CHARS])), "arguments")
    except (ValueError, RecursionError):
        arguments = None
    values = arguments.values() if isinstance(arguments, dict) else ()
    short = [" ".join(str(v).split()) for v in values if isinstance(v, str | int | float) and len(str(v)) <= 40]
    return f"{call.name[:64]}({', '.join(short[:3])})"


def _label(entry: Entry) -> str:
    return f"[{entry.id}] {entry.local_at:%b %d %H:%M}"


def _lines(exchange: Sequence[Entry], known: Collection[str]) -> Iterator[Line]:
    said = [entry for entry in exchange if entry.kind in ("message", "observation")]
    decided = any(entry.kind == "decision" for entry in exchange)
    if steps := _steps(said, known):
        # What was asked says more about an exchange than the reply does.
        weight = min(substance(steps[0], known) / 6, 4)
        weight += bool(_calls(said)) + 1.5 * any(is_failure(entry.parts) for entry in said) - decided
        yield Line(" → ".join(steps), weight + (said[0].origin in ("user", "operator")), _label(said[0]))
    for entry in exchange:
        if entry.kind in _WEIGHTS:
            went_badly = entry.data.get("met") is False or entry.data.get("score", 0) < 0
            text = shortened(" ".join(mask(entry.text[:SCANNED_CHARS]).split()), 300)
            if entry.kind in ("feedback", "alert", "error"):
                text = f'{entry.kind} from the {entry.origin}: "{text}"'
            yield Line(text, _WEIGHTS[entry.kind] + 4 * went_badly, _label(entry))


def _steps(said: Sequence[Entry], known: Collection[str]) -> list[str]:
    steps = []
    if said and is_request(request := said[0]) and new_text(request).strip():
        who = "saw" if request.kind == "observation" else request.speaker or "user"
        text = gist(new_text(request).replace("\n", "; ") if request.difference else request.text, 160, known)
        steps.append(f"saw {text}" if who == "saw" else f'{who}: "{text}"')
    if calls := list(dict.fromkeys(map(_call, _calls(said)))):
        more = f" and {len(calls) - 2} more" if len(calls) > 2 else ""
        steps.append("called " + ", ".join(dict.fromkeys([calls[0], calls[-1]])) + more)
    if failures := [entry for entry in said if is_failure(entry.parts)]:
        steps.append(f'a tool failed: "{gist(failures[-1].text, 100)}"')
    replies = [e for e in said if e.role == "assistant" and e.text.strip() and not _calls([e])]
    if replies:
        steps.append(f'assistant: "{gist(replies[-1].text, 110, known)}"')
    return steps
