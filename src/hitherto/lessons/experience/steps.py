"""A run's tool calls with their results: which of them failed, and what each one did."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from hitherto.kinds import is_request
from hitherto.log import Entry
from hitherto.log.parts import REASON_ARGUMENTS, Call, Result, is_failure, text_of
from hitherto.text.filler import is_filler
from hitherto.text.lines import one_line, split_camel_case, without_colour
from hitherto.text.scalars import without_times

ERROR_CHARS = 300
_UNMARKED_CHARS = 4_000
"""A longer result that is not marked as an error is taken for content, such as a log that mentions errors."""

_TROUBLE = re.compile(
    r"(?<!\bno )(?<!\b0 )(?<!without )\b(?:\w*(?:error|exception)|fatal|failed|refused|denied|forbidden|unauthori[sz]ed"
    r"|rejected|timed out|not found|no such|cannot|could not|unable to|exit (?:code|status):? [1-9])\b(?![./_-]\w)",
    re.IGNORECASE,
)
_BOILERPLATE = re.compile(r"(?:Error: )?exit (?:code|status):? \d+$|Traceback |raise |[=_-]{3}", re.IGNORECASE)
_CAUSES = frozenset(("refused", "denied", "forbidden", "unauthorized", "unauthorised", "rejected", "timed out"))
_READS = re.compile(
    r"(?:get|list|read|search|find|look|fetch|view|show|describe|think|calculate|todo|memory|grep|rg|glob|ls|cat|head"
    r"|tail|pwd|which|echo|ps|(?:git|docker|kubectl|systemctl) (?:status|diff|logs?|show|ps|get|describe))"
    r"(?:up|write)?\b"
)


@dataclass(frozen=True)
class Step:
    call: Call
    asked: Entry
    answered: Entry
    error: str
    """Empty if the call succeeded."""


def steps(record: Iterable[Entry]) -> list[Step]:
    """The calls that got a result."""
    waiting: dict[str, tuple[Call, Entry]] = {}
    done = []
    for entry in record:
        for part in entry.parts:
            if isinstance(part, Call):
                waiting[part.id] = part, entry
            elif isinstance(part, Result) and part.call_id in waiting:
                done.append(Step(*waiting.pop(part.call_id), entry, error_in(entry)))
    return done


def calls_in(entry: Entry) -> list[Call]:
    return [part for part in entry.parts if isinstance(part, Call)]


def request_before(record: Sequence[Entry], entry_id: int) -> Entry | None:
    """The last turn before that entry which says what is wanted, unless its writer kept it out of memory."""
    said = (e for e in reversed(record) if e.id < entry_id and is_request(e) and not is_filler(e.text))
    found = next(said, None)
    return found if found and (found.recall or found.kind == "observation") else None


def error_in(entry: Entry) -> str:
    """The lines of a tool's result that say what went wrong. Empty if nothing did."""
    if entry.role != "tool":
        return ""
    is_marked, text = is_failure(entry.parts), text_of(entry.parts)
    if not is_marked and len(text) > _UNMARKED_CHARS:
        return ""
    if (fields := _parsed(text)) is not None:
        if not is_marked and not (isinstance(fields, dict) and _reports_failure(fields)):
            return ""
        values = fields.values() if isinstance(fields, dict) else [text]
        is_marked, text = True, "\n".join(str(value) for value in values if isinstance(value, str | dict)) or text
    lines = _lines(text)
    if not is_marked and not any(map(_TROUBLE.search, lines[:1] + lines[-1:])):
        return ""
    telling = [line for line in dict.fromkeys(lines) if not _BOILERPLATE.match(line)] or lines
    named = [line for line in telling if _TROUBLE.search(line)]
    return one_line(" ".join(named[:2] or telling[-2:]), ERROR_CHARS) or "Error"


def is_bare(error: str) -> bool:
    """Whether it says only that something failed, so that nothing tells it from any other error."""
    return error.lower().rstrip(":.") in ("error", "failed") or bool(_BOILERPLATE.fullmatch(error))


def have_same_cause(error: str, other: str) -> bool:
    """Whether both say what went wrong in the same word and give the same number, such as a port or a status."""

    def marks(text: str) -> tuple[set[str], set[str]]:
        words = {word.lower() for word in _TROUBLE.findall(text)}
        return words & _CAUSES, set(re.findall(r"(?<![\w.])(?<!line )\d{3,5}(?!\w|\.\d)", without_times(text)))

    return all(own & others for own, others in zip(marks(error), marks(other), strict=True))


def error_told(text: str) -> str:
    """The lines of a person's turn that paste or speak of an error. Empty if none does."""
    named = [line for line in dict.fromkeys(_lines(text)) if _TROUBLE.search(line) and not _BOILERPLATE.match(line)]
    return one_line(" ".join(named[-2:]), ERROR_CHARS)


def _lines(text: str) -> list[str]:
    ends = text if len(text) <= 2 * _UNMARKED_CHARS else f"{text[:_UNMARKED_CHARS]}\n{text[-_UNMARKED_CHARS:]}"
    return [line.strip() for line in without_colour(ends).splitlines() if line.strip()]


def _parsed(text: str) -> dict[str, Any] | list[Any] | None:
    try:
        return json.loads(text) if text.lstrip()[:1] in ("{", "[") else None
    except (ValueError, RecursionError):
        return None


def _reports_failure(fields: dict[str, Any]) -> bool:
    return (
        any(fields.get(name) for name in ("error", "exit_code", "exitCode", "returncode"))
        or any(fields.get(name) is False for name in ("ok", "success"))
        or fields.get("status") == "error"
    )


def arguments(call: Call) -> dict[str, Any]:
    """Without the reason that was given for the call."""
    if isinstance(given := _parsed(call.arguments), dict):
        return {key: value for key, value in given.items() if key not in REASON_ARGUMENTS or "because" not in given}
    return {"input": call.arguments} if call.arguments.strip() else {}


def returned(step: Step) -> object:
    """The result's JSON, if it is any."""
    return _parsed(text_of(step.answered.parts))


def command(call: Call) -> str:
    """The command line of a tool that runs one. Empty for any other tool."""
    given = arguments(call)
    line = given.get("command", given.get("cmd", ""))
    return " ".join(map(str, line)) if isinstance(line, list) else line.strip() if isinstance(line, str) else ""


def program(line: str) -> str:
    """What a command line runs, such as `git push`. A change of folder and variables before it do not count."""
    words = re.sub(r"\A(?:cd \S+ *(?:&&|;) *|\w+=\S* +)+", "", line[:500]).split()
    return " ".join([*words[:1], *takewhile(str.isalpha, words[1:2])])


def action(call: Call) -> str:
    """The name under which a call's record is kept: its tool's, or its program's."""
    return one_line(program(command(call)) or call.name, 80)


def spelled(name: str) -> str:
    """A tool's name in words: `mcp__fleet__restartRunners` is "restart runners"."""
    return re.sub("_+", " ", split_camel_case(name.rpartition("__")[2])).strip().lower()


def only_reads(call: Call) -> bool:
    return bool(_READS.match(spelled(action(call)))) and ">" not in command(call)
