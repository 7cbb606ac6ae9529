"""How one entry appears in a prompt: quoted, stripped of what no provider takes, and clipped."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import cast

from hitherto.context import markup, media, observations
from hitherto.context.costs import TokenCosts
from hitherto.context.media import is_media
from hitherto.log import Entry
from hitherto.log.parts import Call, Image, Other, Part, Reasoning, Result, Source, Text, flatten
from hitherto.values import plain, to_json

NO_OUTPUT = "(no output)"
_SMALLEST_CLIP = 24
_OUTPUTS = ("output", "tools")


@dataclass(frozen=True)
class Shown:
    """An entry, and how much of it this prompt holds."""

    entry: Entry
    limit: int | None = None
    media: bool = True
    thinking: bool = True
    repeats: int = 0
    """How many unchanged observations before it this one stands for."""
    whole: bool = False
    """Whether a large observation is shown whole, and not by its changes."""
    base: Entry | None = None
    """The whole observation that this one's changes are summed up against."""
    wobbled: bool = False
    """Whether numbers moved in the observations that it stands for."""


def is_visible(entry: Entry) -> bool:
    """False for rules and instructions, which go in the system text, and for outcomes that repeat another entry."""
    return entry.kind not in ("rule", "revocation", "instructions") and not (
        entry.kind == "outcome" and ("decision_id" in entry.data or "correction_id" in entry.data)
    )


def has_media(entry: Entry) -> bool:
    return any(is_media(part) for part in flatten(entry.parts))


def parts_of(shown: Shown, costs: TokenCosts) -> Sequence[Part]:
    """The entry's parts as shown. They are cached on the entry, since every prompt of a frame shows the same."""
    known = vars(shown.entry).setdefault("_shown", {})
    key = (
        shown.limit,
        shown.media,
        shown.thinking,
        shown.repeats,
        shown.whole,
        shown.base and shown.base.id,
        shown.wobbled,
    )
    if key not in known:
        known[key] = _parts_of(shown, costs)
    return cast(Sequence[Part], known[key])


def _parts_of(shown: Shown, costs: TokenCosts) -> list[Part]:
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
    entry = shown.entry
    if entry.kind == "observation":
        unchanged = f"{shown.repeats + 1} checks in a row" if shown.repeats else None
        tags = {
            "at": entry.local_at,
            "by": entry.speaker,
            "only_numbers_moved" if shown.wobbled else "unchanged": unchanged,
        }
        return observations.note(entry, costs, tags, limit=shown.limit, whole=shown.whole, base=shown.base)
    text = entry.text
    if shown.limit is not None:
        text = costs.clip(markup.quote(text), max(shown.limit - 40, _SMALLEST_CLIP), _marker(entry.id))
    attributes: dict[str, object] = {"at": entry.local_at}
    if entry.kind == "feedback":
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
                is_safe = _has_no_markup(part.text) and _has_no_markup(part.source and part.source.blocks)
                kept.append(part if is_safe else _reworded(part, markup.quote(part.text)))
            case Image() if shown.media and not speaks and (url := media.sendable_url(part.url)):
                kept.append(replace(part, url=url))
            case Other() if _is_sendable(part, shown):
                kept.append(part)
            case Image() | Other():
                kept.append(_placeholder(part, entry.id))
            case Reasoning() if speaks and _is_replayed(part.source, shown):
                kept.append(part)
            case Call() if speaks:
                name = re.sub(r"[^A-Za-z0-9_-]", "_", part.name)[:64] or "tool"
                source = (
                    part.source if _has_no_markup(part.arguments) else _with_input(part, markup.quote(part.arguments))
                )
                kept.append(Call(part.id, name, markup.quote(_as_object(part.arguments)), source))
            case Result() if entry.role == "tool" and not nested:
                kept.append(_with_parts(part, _cleaned(part.parts, shown, nested=True) or [Text(NO_OUTPUT)]))
            case Call() | Result():
                kept.append(_placeholder(Other("misplaced_tool_block"), entry.id))
    return kept


def _has_no_markup(value: object) -> bool:
    """Whether the value has no `<mem:` tags. Content that must be sent back unchanged cannot be escaped."""
    raw = value if isinstance(value, str) else to_json(value) if value else ""
    return markup.quote(raw) == raw


def _is_sendable(part: Other, shown: Shown) -> bool:
    if not part.source or (is_media(part) and not shown.media):
        return False
    return _has_no_markup(part.source.item) and not media.is_damaged(part)


def _is_replayed(reasoning: Source, shown: Shown) -> bool:
    if reasoning.protocol == "pydantic_ai":  # It can hold what a provider's own search found.
        return _has_no_markup(reasoning.item)
    return shown.thinking or not _is_thinking(reasoning)


def _is_thinking(reasoning: Source) -> bool:
    """Whether it is Claude's, which is refused once anything before it has changed."""
    if reasoning.protocol == "vercel" and isinstance(options := reasoning.item.get("providerOptions"), dict):
        return any(isinstance(each, dict) and each.keys() & {"signature", "redactedData"} for each in options.values())
    return reasoning.protocol == "anthropic"


def _reworded(part: Text, text: str) -> Text:
    """The part with new text. It keeps its item's id, which is needed to send back the reasoning before it."""
    return Text(text, part.source and replace(part.source, blocks=()))


def _with_input(call: Call, text: str) -> Source | None:
    """The source of a call whose arguments have changed. It keeps the signature, which providers insist on."""
    match call.source:
        case Source("responses", {"type": "custom_tool_call"} as item):
            return Source("responses", {**item, "input": text})
        case Source("openai", {"custom": dict(custom)} as item):
            return Source("openai", {**item, "custom": custom | {"input": text}})
        case Source("responses", {"type": kind}) if kind != "function_call":
            return None  # A built-in tool's arguments have a fixed form, so it goes as a function call.
    return call.source


def _with_parts(result: Result, parts: Sequence[Part]) -> Result:
    """The result with new parts. If they differ, the original output is removed from its `source`."""
    if tuple(parts) == result.parts:
        return result
    source = result.source and Source(
        result.source.protocol, {key: value for key, value in result.source.item.items() if key not in _OUTPUTS}
    )
    return replace(result, parts=tuple(parts), source=source)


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
    return [_with_parts(p, _rewritten(p.parts, change)) if isinstance(p, Result) else change(p) for p in parts]


def _clipped(parts: list[Part], limit: int, entry_id: int, costs: TokenCosts) -> list[Part]:
    """Cut long reasoning first, then drop media that does not fit. The texts share the remaining tokens."""
    media_room = limit * 3 // 4

    def without_bulk(part: Part) -> Part:
        nonlocal media_room
        if is_media(part) and (cost := costs.parts([part])) <= media_room:
            media_room -= cost
            return part
        return _placeholder(part, entry_id) if isinstance(part, Image | Other) else part

    if costs.parts(part for part in parts if isinstance(part, Reasoning)) > limit // 2:
        shorter = (_shorter(p, limit // 4, costs) if isinstance(p, Reasoning) else p for p in parts)
        parts = [part for part in shorter if part]
    parts = [part for part in parts if not (isinstance(part, Reasoning) and _is_thinking(part.source))]
    parts = _joined(_rewritten(parts, without_bulk))
    sizes = sorted(costs.parts([part]) for part in flatten(parts) if isinstance(part, Text | Call))
    share = max(fair_share(sizes, limit - costs.parts(parts) + sum(sizes)), _SMALLEST_CLIP)

    def shortened(part: Part) -> Part:
        if isinstance(part, Text):
            return _reworded(part, costs.clip(part.text, share, _marker(entry_id)))
        if isinstance(part, Call) and costs.parts([part]) > share and costs.text(part.arguments) > _SMALLEST_CLIP:
            # Escaping the excerpt into a JSON string can double its tokens.
            excerpt = costs.clip(part.arguments, share // 2, _marker(entry_id))
            return Call(part.id, part.name, to_json({"clipped": excerpt}), _with_input(part, excerpt))
        return part

    return _rewritten(parts, shortened)


def _shorter(part: Reasoning, limit: int, costs: TokenCosts) -> Reasoning | None:
    """Signed reasoning cannot be cut. Plain text can, and some providers refuse a call that comes without any."""
    match part.source:
        case Source("openai", {"reasoning_content": str(text)}):
            return Reasoning(Source("openai", {"reasoning_content": costs.clip(text, limit)}))
        case Source("responses", {"provider_data": dict(), "summary": [{"text": str(text)} as summary]} as item):
            if not item.get("encrypted_content"):
                return Reasoning(
                    Source("responses", {**item, "summary": [{**summary, "text": costs.clip(text, limit)}]})
                )
    return None


def _joined(parts: Sequence[Part]) -> list[Part]:
    """Adjacent texts as one, so that a thousand small blocks clip like one large one."""
    joined: list[Part] = []
    for part in parts:
        if isinstance(part, Text) and joined and isinstance(last := joined[-1], Text):
            joined[-1] = _reworded(last, f"{last.text}\n\n{part.text}")
        else:
            joined.append(_with_parts(part, _joined(part.parts)) if isinstance(part, Result) else part)
    return joined


def fair_share(sizes: Sequence[int], room: int) -> int:
    """The largest cap under which `sizes`, in ascending order, add up to no more than `room`."""
    for index, size in enumerate(sizes):
        if size * (len(sizes) - index) > room:
            return room // (len(sizes) - index)
        room -= size
    return sizes[-1] if sizes else 0
