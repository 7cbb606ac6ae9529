"""OpenAI Responses."""

from collections.abc import Sequence
from typing import Any

from hitherto.context.display import NO_OUTPUT
from hitherto.context.render import as_input, joined_text, paired, readable, results_and_rest, resumed, steps_of
from hitherto.context.turns import Turn
from hitherto.log.parts import Call, Image, Other, Part, Reasoning, Result, Text

Item = dict[str, Any]

_DETAILS = ("low", "high", "original")


def render(system: str, turns: Sequence[Turn]) -> list[Item]:
    items: list[Item] = [{"role": "system", "content": system}] if system else []
    turns = paired(resumed(turns, lambda turn: _own(turn.parts[-1]).get("type") == "compaction_trigger"))
    everything = [part for turn in turns for part in turn.parts]
    made = {part.id: _own(part).get("type", "function_call") for part in everything if isinstance(part, Call)}
    # A call to a built-in tool goes back as it came only if its result can be given as that tool's kind of output.
    outputs = {p.call_id: _output(p, made[p.call_id]) for p in everything if isinstance(p, Result)}
    built_in = {call_id for call_id, output in outputs.items() if output["type"] != "function_call_output"}
    for turn in turns:
        parts = readable(turn.parts, "responses")
        results, rest = results_and_rest(parts)
        items += [outputs[result.call_id] for result in results]
        if turn.role == "assistant":
            items += _assistant(parts, built_in)
        elif rest:
            items.append({"role": "user", "content": _content(rest)})
    programs = steps_of(everything)
    # A request to compact is valid only as the last item.
    kept = [item for item in items if item.get("type") != "compaction_trigger" or item is items[-1]]
    return [item if _has_its_caller(item, programs) else as_input(item, "caller") for item in kept]


def _has_its_caller(item: Item, programs: set[str]) -> bool:
    caller = item.get("caller")
    return not isinstance(caller, dict) or "caller_id" not in caller or str(caller["caller_id"]) in programs


def _own(part: Part) -> Item:
    source = part.source
    return as_input(source.item, "created_by") if source and source.protocol == "responses" else {}


def _assistant(parts: list[Part], built_in: set[str]) -> list[Item]:
    items: list[Item] = []
    reasoning: list[Item] = []
    # An item's id makes the server look for the reasoning before it, so ids go back only after that does.
    keep_ids = False
    for part in parts:
        own = _own(part)
        if isinstance(part, Reasoning):
            reasoning += [{"summary": [], **as_input(own, "status")}] if own.get("id") else []
            continue
        is_intact = not isinstance(part, Call) or part.id in built_in or own.get("type") == "function_call"
        if own.get("id") and is_intact and (reasoning or isinstance(part, Other)):
            items += reasoning
            keep_ids = True
        reasoning = []
        if not keep_ids and (isinstance(part, Text) or own.get("type") == "function_call"):
            own = as_input(own, "id", "status")
        if isinstance(part, Text):
            _add_text(items, part, own)
        elif isinstance(part, Call) and part.id not in built_in:
            call = {"type": "function_call", "call_id": part.id, "name": part.name, "arguments": part.arguments}
            items.append((as_input(own, "parsed_arguments") if is_intact else {}) | call)
        else:
            items.append(own | {"call_id": part.id} if isinstance(part, Call) else own)
    return items


def _add_text(items: list[Item], part: Text, own: Item) -> None:
    last = items[-1] if items else {}
    continues = last.get("role") == "assistant" and all(last.get(k) == own.get(k) for k in ("id", "phase"))
    if "id" in own:
        if not continues:
            fields: Item = {key: own[key] for key in ("id", "status", "phase", "provider_data") if key in own}
            items.append({"type": "message", "role": "assistant", "status": "completed", "content": [], **fields})
        given = [as_input(block, "parsed") for block in part.source.blocks] if part.source else []
        items[-1]["content"] += given or [{"type": "output_text", "text": part.text, "annotations": []}]
    elif continues:
        last["content"] += f"\n\n{part.text}"
    else:
        items.append({"role": "assistant", "content": part.text} | ({"phase": own["phase"]} if "phase" in own else {}))


def _output(result: Result, call_type: str) -> Item:
    """The result as its call's kind of output. One that was clipped or never came is given that form if it can be."""
    kind = f"{call_type}_output".replace("search_call_", "search_")
    own = _own(result) if _own(result).get("type") == kind else {}
    parts = readable(result.parts, "responses")
    id_field = "id" if kind == "local_shell_call_output" and "call_id" not in own else "call_id"
    item = own | {"type": kind, id_field: result.call_id}
    if kind in ("function_call_output", "custom_tool_call_output"):
        invalid = ("is_error", "status") if own.get("status") == "failed" else ("is_error",)
        return as_input(item, *invalid) | {"output": _content(parts)}
    if "output" in own or "tools" in own:
        return item
    text, images = joined_text(parts), [part.url for part in parts if isinstance(part, Image)]
    if kind == "local_shell_call_output":
        return item | {"output": text}
    if kind == "apply_patch_call_output":
        said = {} if text == NO_OUTPUT else {"output": text}
        return item | {"status": "failed" if result.is_error else "completed"} | said
    if kind == "shell_call_output":
        outcome = {"type": "exit", "exit_code": int(result.is_error)}
        return item | {"output": [{"stdout": text, "stderr": "", "outcome": outcome}]}
    if kind == "computer_call_output" and images:
        return item | {"output": {"type": "computer_screenshot", "image_url": images[0]}}
    return {"type": "function_call_output", "call_id": result.call_id, "output": _content(parts)}


def _content(parts: list[Part]) -> str | list[Item]:
    return joined_text(parts) if all(isinstance(part, Text) for part in parts) else [_block(part) for part in parts]


def _block(part: Part) -> Item:
    if isinstance(part, Image):
        detail = part.detail if part.detail in _DETAILS else "auto"
        return {"type": "input_image", "image_url": part.url, "detail": detail}
    if isinstance(part, Other) and part.label == "computer_screenshot":
        return {"type": "input_image", "file_id": _own(part).get("file_id"), "detail": "auto"}
    return _own(part) if isinstance(part, Other) else {"type": "input_text", "text": joined_text([part])}
