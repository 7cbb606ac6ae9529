"""What a model is asked to summarise, and the checks that its answer must pass."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from hitherto.context import markup
from hitherto.context.costs import TokenCosts
from hitherto.context.display import is_visible
from hitherto.context.summaries.body import MAX_LINES, Body, Line
from hitherto.credentials import mask
from hitherto.log import Entry
from hitherto.log.entries import new_text
from hitherto.models.llm import BadAnswer

INSTRUCTIONS = Path(__file__).with_name("summarise.md").read_text(encoding="utf-8")
MAX_ANSWER_TOKENS = 600
ENTRY_TOKENS = 400
"""The most of one entry that the model reads."""

_WEIGHTS = {"Goal": 8.0, "Decisions": 7.0, "Progress": 6.0, "Identifiers": 5.0, "": 6.0}
_HEADING = re.compile(r"\W{0,6}(goal|progress|decision|open|identifier)s?(?: items)?[*_ ]*(?::[*_ ]*|$)", re.IGNORECASE)
_HEADINGS = {"decision": "Decisions", "identifier": "Identifiers"}
_JSON = re.compile(r'\s*(?:```\w*\s*)?(?:\[\s*)?(?:\{\s*["}]|\[\s*["\]])')
_IDENTIFIER = re.compile(r"\w*\d\w*|\w+_\w+")


def transcript_line(entry: Entry, costs: TokenCosts) -> str:
    """Empty for what must not pass through a summariser: rules, and decisions that are still open."""
    if not is_visible(entry) or entry.due_at is not None or not new_text(entry).strip():
        return ""
    who = entry.speaker or entry.role if entry.kind == "message" else entry.kind
    return f"{who}: {mask(costs.clip(new_text(entry), ENTRY_TOKENS))}"


def transcript(said: Sequence[Entry], costs: TokenCosts) -> str:
    """With a line for each new day, so that the model can date what it writes."""
    days = []
    for day, group in groupby(said, lambda entry: f"{entry.local_at:%A %Y-%m-%d}"):
        if lines := list(filter(None, (transcript_line(entry, costs) for entry in group))):
            days += [f"({day})", *lines]
    return "\n".join(days)


def request(record: str, still_open: Sequence[str] = ()) -> str:
    earlier = markup.tagged("open-before", "\n".join(f"- {item}" for item in still_open)) if still_open else ""
    return f"{earlier}\n{markup.tagged('record', record)}\n\nSummarise that record.".strip()


def accept(answer: str, asked: str, extractive: Body) -> Body:
    """The answer as a body. The counts, which a model would get wrong, come from the extractive one."""
    packed = answer.encode()
    # Prose of this length compresses to about half; a model stuck in a loop, to far less.
    if len(packed) > 200 and len(zlib.compress(packed)) < len(packed) / 4:
        raise BadAnswer("the model's summary repeats itself")
    if len(answer) > MAX_ANSWER_TOKENS * 10:
        raise BadAnswer("the model's summary is too long")
    lines: list[Line] = []
    still_open: list[str] = []
    heading, source = "", asked.casefold()
    for text in dict.fromkeys(mask(answer).splitlines()):
        if match := _HEADING.match(text):
            heading, text = _HEADINGS.get(match[1].lower(), match[1].title()), text[match.end() :]
        text = re.sub(r"^\s*(?:[-*•]|\d+\.)\s+", "", text).strip()
        invented = heading == "Identifiers" and any(i not in source for i in _IDENTIFIER.findall(text.casefold()))
        if not text or invented or text.rstrip(".").casefold() in ("none", "n/a") or text.startswith(("<mem", "</mem")):
            continue
        if heading == "Open":
            still_open.append(text[:300])
        else:
            lines.append(Line(text, _WEIGHTS[heading] - len(lines) / 10, heading))
    if not heading and _JSON.match(answer):
        raise BadAnswer("the model's summary is JSON, and has none of the headings")
    if not lines and not still_open:
        raise BadAnswer("the model's summary says nothing")
    return replace(extractive, lines=lines[:MAX_LINES], still_open=still_open[:8])
