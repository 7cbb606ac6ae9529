"""How one entry appears in a prompt: quoted, stripped of what no provider takes, and clipped."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from hitherto.context import markup
from hitherto.context.costs import TokenCosts, flatten, is_media
from hitherto.log import Entry
from hitherto.log.parts import Call, Image, Other, Part, Reasoning, Result, Source, Text
from hitherto.values import plain, to_json

_IMAGE_URL = re.compile(r"https?://\S|data:image/(png|jpeg|gif|webp);base64,\S")
_MAX_IMAGE_CHARS = 5 * 2**20
_SMALLEST_CLIP = 24


@dataclass(frozen=True)
class Shown:
    """An entry, and how much of it this prompt holds."""

    entry: Entry
    limit: int | None = None
    media: bool = True
    thinking: bool = True
    repeats: int = 0
    """How many unchanged observations before it this one stands for."""


def is_visible(entry: Entry) -> bool:
    """Rules and instructions reach the model by the system text, and a verdict by its resolution."""
    return entry.kind not in ("rule", "revocation", "instructions") and not (
        entry.kind == "outcome" and "decision_id" in entry.data
    )


def has_media(entry: Entry) -> bool:
    return any(is_media(part) for part in flatten(entry.parts))


def parts_of(shown: Shown, costs: TokenCosts) -> list[Part]:
    entry = shown.entry
    if entry.kind != "message":
        return [Text(_note(shown, costs))]
    parts = _cleaned(entry.parts, shown)
    if entry.speaker and entry.role == "user" and parts:
        # Adjacent user messages are merged, and only one protocol has a field for the name.
        spoken = isinstance(parts[0], Text) and parts.pop(0).text  # type: ignore[union-attr]
        parts.insert(0, Text(markup.quote(f"{entry.speaker}: {spoken or ''}")))
    if shown.limit is None or costs.parts(parts) <= shown.limit:
        return parts
    return _clipped(parts, shown.limit, entry.id, costs)


def _marker(entry_id: int) -> str:
    return f"\n[… clipped: open entry {entry_id} for the full text …]\n"


def _note(shown: Shown, costs: TokenCosts) -> str:
    entry, text = shown.entry, shown.entry.text
    if shown.limit is not None:
        text = costs.clip(markup.quote(text), max(shown.limit - 40, _SMALLEST_CLIP), _marker(entry.id))
    attributes: dict[str, object] = {"at": entry.at}
    if entry.kind == "observation" and shown.repeats:
        attributes["unchanged"] = f"{shown.repeats + 1} checks in a row"
    elif entry.kind == "feedback":
        attributes |= {"from": entry.origin, "about": entry.about_id}
    elif entry.kind in ("decision", "approval", "alert"):
        attributes |= {"id": entry.id}
    return markup.tagged(entry.kind, text, **attributes)


def _placeholder(part: Part, entry_id: int) -> Text:
    label = re.sub(r"\W", "_", part.label)[:40] if isinstance(part, Other) else "image"
    return Text(f"[{label} not shown: open entry {entry_id}]")


def _cleaned(parts: Sequence[Part], shown: Shown, *, nested: bool = False) -> list[Part]:
    entry = shown.entry
    speaks = entry.role == "assistant" and not nested
    kept: list[Part] = []
    for part in parts:
        match part:
            case Text() if part.text.strip():
                kept.append(Text(markup.quote(part.text), part.source))
            case Image() if shown.media and not speaks and _is_sendable(part):
                kept.append(part)
            case Other() if part.source and (shown.media or not is_media(part)) and _is_inert(part):
                kept.append(part)
            case Image() | Other():
                kept.append(_placeholder(part, entry.id))
            case Reasoning() if speaks and (shown.thinking or part.source.protocol != "anthropic"):
                kept.append(part)
            case Call() if speaks:
                name = re.sub(r"[^A-Za-z0-9_-]", "_", part.name)[:64] or "tool"
                kept.append(Call(part.id, name, markup.quote(_as_object(part.arguments)), _source_of(part)))
            case Result() if entry.role == "tool" and not nested:
                content = tuple(_cleaned(part.parts, shown, nested=True))
                source = part.source if content == part.parts else None
                kept.append(replace(part, parts=content or (Text("(no output)"),), source=source))
            case Call() | Result():
                kept.append(_placeholder(Other("misplaced_tool_block"), entry.id))
    return kept


def _source_of(call: Call) -> Source | None:
    """A built-in tool's call goes back as it came, unless that would let our markup through."""
    is_built_in = call.source and call.source.protocol == "responses" and call.source.item["type"] != "function_call"
    return None if is_built_in and markup.quote(call.arguments) != call.arguments else call.source


def _is_sendable(image: Image) -> bool:
    return len(image.url) <= _MAX_IMAGE_CHARS and bool(_IMAGE_URL.match(image.url))


def _is_inert(part: Other) -> bool:
    """A part that goes back byte for byte cannot be quoted, so it must hold none of our markup."""
    raw = to_json(part.source and part.source.item)
    return markup.quote(raw) == raw


def _as_object(arguments: str) -> str:
    """Anthropic and local chat templates need the arguments to be a JSON object."""
    try:
        parsed = json.loads(arguments.strip() or "{}")
        value = plain(parsed, "arguments")
    except (ValueError, RecursionError):
        return to_json({"input": arguments})
    if not isinstance(value, dict):
        return to_json({"input": value})
    # Escapes can spell half a surrogate pair or our markup, which only show once they are parsed.
    return arguments if value == parsed and value and "\\u" not in arguments else to_json(value)


def _rewritten(parts: Sequence[Part], change: Callable[[Part], Part]) -> list[Part]:
    return [
        replace(part, parts=tuple(_rewritten(part.parts, change)), source=None)
        if isinstance(part, Result)
        else change(part)
        for part in parts
    ]


def _clipped(parts: list[Part], limit: int, entry_id: int, costs: TokenCosts) -> list[Part]:
    """Reasoning goes first, then the media that does not fit; the texts share what is left."""
    media_room = limit * 3 // 4

    def without_bulk(part: Part) -> Part:
        nonlocal media_room
        if is_media(part) and (cost := costs.parts([part])) <= media_room:
            media_room -= cost
            return part
        return _placeholder(part, entry_id) if isinstance(part, Image | Other) else part

    parts = _joined(_rewritten([part for part in parts if not isinstance(part, Reasoning)], without_bulk))
    sizes = sorted(costs.parts([part]) for part in flatten(parts) if isinstance(part, Text | Call))
    share = max(fair_share(sizes, limit - costs.parts(parts) + sum(sizes)), _SMALLEST_CLIP)

    def shortened(part: Part) -> Part:
        if isinstance(part, Text):
            return Text(costs.clip(part.text, share, _marker(entry_id)))
        if isinstance(part, Call) and costs.parts([part]) > share and costs.text(part.arguments) > _SMALLEST_CLIP:
            # Escaping the excerpt into a JSON string can double its tokens.
            excerpt = costs.clip(part.arguments, share // 2, _marker(entry_id))
            return Call(part.id, part.name, to_json({"clipped": excerpt}))
        return part

    return _rewritten(parts, shortened)


def _joined(parts: Sequence[Part]) -> list[Part]:
    """Adjacent texts as one, so that a thousand small blocks clip like one large one."""
    joined: list[Part] = []
    for part in parts:
        if isinstance(part, Text) and joined and isinstance(last := joined[-1], Text):
            joined[-1] = Text(f"{last.text}\n\n{part.text}")
        else:
            joined.append(replace(part, parts=tuple(_joined(part.parts))) if isinstance(part, Result) else part)
    return joined


def fair_share(sizes: Sequence[int], room: int) -> int:
    """The largest cap under which `sizes`, in ascending order, add up to no more than `room`."""
    for index, size in enumerate(sizes):
        if size * (len(sizes) - index) > room:
            return room // (len(sizes) - index)
        room -= size
    return sizes[-1] if sizes else 0
