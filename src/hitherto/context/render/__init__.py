"""One renderer per wire protocol. Each takes turns that are already valid, and only changes their shape."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hitherto.context.turns import Turn
from hitherto.log.parts import Call, Other, Part, Protocol, Result, Text

_NULLABLE = ("code", "outputs")
"""Required even when null. An SDK's `model_dump()` also adds nulls that its API refuses."""


def readable(parts: Iterable[Part], protocol: Protocol) -> list[Part]:
    """`parts`, with a placeholder for each that only another protocol can carry."""
    return [
        Text(f"[{part.label} not shown]")
        if isinstance(part, Other) and (part.source is None or part.source.protocol != protocol)
        else part
        for part in parts
    ]


def paired(turns: Sequence[Turn]) -> list[Turn]:
    """With a placeholder for each half of a provider's own tool step whose other half is not in the prompt."""
    begun: set[str] = set()
    whole: set[str] = set()
    for half, step in (_half(part) for turn in turns for part in turn.parts):
        if half == "first":
            begun.add(step)
        elif half == "second" and step in begun:
            whole.add(step)
    # A step that began beside the caller's own calls is finished in the reply to their results.
    if len(turns) > 1 and any(isinstance(part, Call) for part in turns[-2].parts):
        whole |= {step for half, step in map(_half, turns[-2].parts) if half == "first"}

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
    return "", ""


def as_input(item: Mapping[str, Any], *dropped: str) -> dict[str, Any]:
    """An item of a reply, less the fields that a request does not take."""
    return {key: value for key, value in item.items() if key not in dropped and (value is not None or key in _NULLABLE)}


def joined_text(parts: Iterable[Part]) -> str:
    return "\n\n".join(part.text for part in parts if isinstance(part, Text))


def results_and_rest(parts: Iterable[Part]) -> tuple[list[Result], list[Part]]:
    parts = list(parts)
    return [p for p in parts if isinstance(p, Result)], [p for p in parts if not isinstance(p, Result)]
