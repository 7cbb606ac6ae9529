"""One renderer per wire protocol. Each takes turns that are already valid, and only changes their shape."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hitherto.context.turns import Turn
from hitherto.log.parts import Call, Other, Part, Protocol, Result, Text

_NULLABLE = ("code", "outputs", "result")
"""Required even when null. An SDK's `model_dump()` also adds nulls that its API refuses."""


def readable(parts: Iterable[Part], protocol: Protocol) -> list[Part]:
    """`parts`, with a placeholder for each that only another protocol can carry."""
    return [
        Text(f"[{part.label} not shown]")
        if isinstance(part, Other) and (part.source is None or part.source.protocol != protocol)
        else part
        for part in parts
    ]


def resumed(turns: Sequence[Turn], is_paused: Callable[[Turn], bool]) -> list[Turn]:
    """Drop the filler turn after a paused reply, so the provider resumes it, and merge the reply's two parts."""
    kept: list[Turn] = []
    for turn in turns:
        last = kept[-1] if kept and kept[-1].role == "assistant" else None
        if last and turn.role == "assistant":
            kept[-1] = replace(turn, parts=last.parts + turn.parts)
        elif not (last and turn.is_filler and is_paused(last)):
            kept.append(turn)
    return kept


def paired(turns: Sequence[Turn]) -> list[Turn]:
    """Replace a provider-run tool's call or result with a placeholder if its counterpart is not in the prompt."""
    begun: set[str] = set()
    whole: set[str] = set()
    for half, step in (_half(part) for turn in turns for part in turn.parts):
        if half == "first":
            begun.add(step)
        elif half == "second" and step in begun:
            whole.add(step)
    # A step that began beside the caller's own calls, or in a paused reply, is finished in a later reply.
    # A program stays open for as long as it makes calls.
    if turns and (turns[-1].role == "assistant" or (turns[-1].parts and isinstance(turns[-1].parts[0], Result))):
        reply = next(turn.parts for turn in reversed(turns) if turn.role == "assistant")
        callers = (part.source.item.get("caller") for part in reply if isinstance(part, Call) and part.source)
        whole |= steps_of(reply)
        whole |= {str(each.get("tool_id", each.get("caller_id"))) for each in callers if isinstance(each, dict)} & begun

    def checked(part: Part) -> Part:
        half, step = _half(part)
        return Other(part.label) if isinstance(part, Other) and half and step not in whole else part

    return [Turn(turn.role, list(map(checked, turn.parts))) for turn in turns]


def _half(part: Part) -> tuple[str, str]:
    if isinstance(part, Other) and part.source:
        item = part.source.item
        if part.label.endswith(("_tool_use", "_approval_request")):
            return "first", str(item.get("id"))
        if part.label.endswith(("_tool_result", "_approval_response")):
            return "second", str(item.get("tool_use_id", item.get("approval_request_id")))
        if part.label in ("tool-call", "tool-result"):
            return "first" if part.label == "tool-call" else "second", str(item.get("toolCallId"))
        if item.get("call_id"):
            return "second" if "output" in item or part.label.endswith("_output") else "first", str(item["call_id"])
    return "", ""


def as_input(item: Mapping[str, Any], *dropped: str) -> dict[str, Any]:
    """An item of a reply, less the fields that a request does not take."""
    return {key: value for key, value in item.items() if key not in dropped and (value is not None or key in _NULLABLE)}


def steps_of(parts: Iterable[Part]) -> set[str]:
    """The ids of provider-run tool calls. A call keeps its `caller` field only if that id is among them."""
    return {step for half, step in map(_half, parts) if half == "first"}


def joined_text(parts: Iterable[Part]) -> str:
    return "\n\n".join(part.text for part in parts if isinstance(part, Text))


def results_and_rest(parts: Iterable[Part]) -> tuple[list[Result], list[Part]]:
    parts = list(parts)
    return [p for p in parts if isinstance(p, Result)], [p for p in parts if not isinstance(p, Result)]
