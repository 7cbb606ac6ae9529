"""OpenAI Responses."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hitherto.context.render import as_input, joined_text, paired, readable, results_and_rest
from hitherto.context.turns import Turn
from hitherto.log.parts import Call, Image, Other, Part, Reasoning, Result, Text

Item = dict[str, Any]


def render(system: str, turns: Sequence[Turn]) -> list[Item]:
    items = [{"role": "system", "content": system}] if system else []
    turns = paired(turns)
    everything = [part for turn in turns for part in turn.parts]
    made = {part.id: _own(part).get("type") for part in everything if isinstance(part, Call)}
    # A call to a built-in tool goes back as it came only if its own kind of output does too.
    built_in = {
        part.call_id
        for part in everything
        if isinstance(part, Result)
        and made[part.call_id] != "function_call"
        and _own(part).get("type") == f"{made[part.call_id]}_output".replace("search_call_", "search_")
    }
    for turn in turns:
        parts = readable(turn.parts, "responses")
        items += _assistant(parts, built_in) if turn.role == "assistant" else _user(parts, built_in)
    return items


def _own(part: Part) -> Mapping[str, Any]:
    source = None if isinstance(part, Image) else part.source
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
        if reasoning and own.get("id") and is_intact:
            items += reasoning
            keep_ids = True
        reasoning = []
        item_id = {"id": own["id"]} if keep_ids and is_intact and own.get("id") else {}
        if isinstance(part, Text):
            _add_text(items, part.text, item_id | ({"phase": own["phase"]} if own.get("phase") else {}))
        elif isinstance(part, Call) and part.id not in built_in:
            call = {"type": "function_call", "call_id": part.id, "name": part.name, "arguments": part.arguments}
            items.append(call | item_id | ({"namespace": own["namespace"]} if own.get("namespace") else {}))
        else:
            items.append({**own, "call_id": part.id} if isinstance(part, Call) else dict(own))
    return items


def _add_text(items: list[Item], text: str, fields: Item) -> None:
    last = items[-1] if items else {}
    continues = last.get("role") == "assistant" and all(last.get(k) == fields.get(k) for k in ("id", "phase"))
    if "id" in fields:
        if not continues:
            items.append({"type": "message", "role": "assistant", "status": "completed", "content": [], **fields})
        items[-1]["content"].append({"type": "output_text", "text": text, "annotations": []})
    elif continues:
        last["content"] += f"\n\n{text}"
    else:
        items.append({"role": "assistant", "content": text, **fields})


def _user(parts: list[Part], built_in: set[str]) -> Iterator[Item]:
    results, rest = results_and_rest(parts)
    for result in results:
        if result.call_id in built_in:
            yield {**_own(result), "call_id": result.call_id}
        else:
            output = _content(readable(result.parts, "responses"))
            yield {"type": "function_call_output", "call_id": result.call_id, "output": output}
    if rest:
        yield {"role": "user", "content": _content(rest)}


def _content(parts: list[Part]) -> str | list[Item]:
    return joined_text(parts) if all(isinstance(part, Text) for part in parts) else [_block(part) for part in parts]


def _block(part: Part) -> Item:
    if isinstance(part, Image):
        detail = part.detail if part.detail in ("low", "high") else "auto"
        return {"type": "input_image", "image_url": part.url, "detail": detail}
    return dict(_own(part)) if isinstance(part, Other) else {"type": "input_text", "text": joined_text([part])}
