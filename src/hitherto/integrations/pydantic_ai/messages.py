"""Pydantic AI's messages as messages for the log, and a context's turns as Pydantic AI's messages."""

import mimetypes
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from pydantic_ai import messages as ai

from hitherto.api.context import Context
from hitherto.api.history import contents
from hitherto.context.markup import quote
from hitherto.context.render import results_and_rest
from hitherto.log.parts import Call, Image, Other, Part, Reasoning, Source, Text

Message = dict[str, Any]

_OURS = "pydantic_ai"
"""The key, within `extra_content`, of what only the provider that wrote a reply can use."""
_PROVIDER_FIELDS = ("id", "provider_name", "provider_details")


def from_messages(messages: Iterable[ai.ModelMessage]) -> list[Message]:
    stored: list[Message] = []
    for message in messages:
        if isinstance(message, ai.ModelResponse):
            stored.append(from_response(message))
            continue
        said = [each for part in message.parts for each in from_request(part)]
        # Pydantic AI sends a tool's `ToolReturn.content` as a user prompt, but the user never said it.
        has_results = any(each["role"] == "tool" for each in said)
        stored += [each | {"origin": "external"} if has_results and each["role"] == "user" else each for each in said]
    return stored


def from_request(part: ai.ModelRequestPart) -> list[Message]:
    """Nothing for a system prompt, or for the framework's own bookkeeping."""
    match part:
        case ai.UserPromptPart():
            return [{"role": "user", "content": _content(part.content)}]
        case ai.ToolReturnPart():
            content = _content(part.content_items(mode="str", wrap_if_error=False))
            failed = {} if part.outcome == "success" else {"is_error": True}
            return [{"role": "tool", "tool_call_id": part.tool_call_id, "content": content, **failed}]
        case ai.RetryFeedbackPart():
            return [{"role": "user", "content": part.model_response(), "origin": "external", "recall": False}]
    return []


def _content(content: str | Sequence[ai.UserContent]) -> str | list[Message]:
    items = [content] if isinstance(content, str) else content
    blocks = [_block(item) for item in items if not isinstance(item, ai.CachePoint)]
    return "\n\n".join(b["text"] for b in blocks) if all(b["type"] == "text" for b in blocks) else blocks


def _block(item: ai.UserContent) -> Message:
    match item:
        case str(text) | ai.TextContent(content=text):
            return {"type": "text", "text": text}
        case ai.ImageUrl(url=url) | ai.BinaryContent(is_image=True, data_uri=url):
            return {"type": "image_url", "image_url": {"url": url}}
        case ai.BinaryContent():
            return {"type": "file", "file": {"file_data": item.data_uri, "filename": item.identifier}}
        case ai.FileUrl():
            return {"type": "input_file", "file_url": item.url}
        case ai.UploadedFile():
            return {"type": "file", "file": {"file_id": item.file_id}}
    return {"type": item.kind}


def from_response(response: ai.ModelResponse) -> Message:
    """A Chat Completions message. Anthropic's thinking stays in its own blocks, which compaction knows to drop."""
    thinking = [part for part in response.parts if isinstance(part, ai.ThinkingPart)]
    signed = [part for part in thinking if part.provider_name == "anthropic" and part.signature]
    texts = [part for part in response.parts if isinstance(part, ai.TextPart)]
    message: Message = {"role": "assistant", "content": response.text}
    if signed:
        message["content"] = [*map(_thinking_block, signed), *(_block(part.content) for part in texts)]
    elif thinking:
        thoughts = [_provided(part) | {"content": part.content, "signature": part.signature} for part in thinking]
        message["extra_content"] = {_OURS: {"thinking": thoughts, "text": _provided(texts[0]) if texts else {}}}
    for call in response.tool_calls:
        function = {"name": call.tool_name, "arguments": call.args_as_json_str()}
        extra = {"extra_content": {_OURS: _provided(call)}} if call.provider_details or (call.id and thinking) else {}
        message.setdefault("tool_calls", []).append(
            {"id": call.tool_call_id, "type": "function", "function": function, **extra}
        )
    return message


def _thinking_block(part: ai.ThinkingPart) -> Message:
    if part.id == "redacted_thinking":
        return {"type": part.id, "data": part.signature}
    return {"type": "thinking", "thinking": part.content, "signature": part.signature}


def _provided(part: ai.ModelResponsePart) -> dict[str, Any]:
    return {name: value for name in _PROVIDER_FIELDS if (value := getattr(part, name))}


def to_messages(context: Context, originals: Sequence[ai.ModelMessage] = ()) -> list[ai.ModelMessage]:
    """The context without its system text, which Pydantic AI sends as instructions.

    A linked or uploaded file that is among the `originals` goes as it came, with its media type and its options.
    """
    files = dict(_linked_files(originals))
    messages: list[ai.ModelMessage] = []
    names: dict[str, str] = {}
    for turn in contents(context)[1]:
        if turn.role == "assistant":
            names = {part.id: part.name for part in turn.parts if isinstance(part, Call)}
            messages.append(ai.ModelResponse(list(_response_parts(turn.parts))))
            continue
        results, rest = results_and_rest(turn.parts)
        parts: list[ai.ModelRequestPart] = [
            ai.ToolReturnPart(
                names[r.call_id], _said(r.parts, files), r.call_id, outcome="failed" if r.is_error else "success"
            )
            for r in results
        ]
        messages.append(ai.ModelRequest([*parts, ai.UserPromptPart(_said(rest, files))] if rest else parts))
    return messages


def _response_parts(parts: Sequence[Part]) -> Iterator[ai.ModelResponsePart]:
    reasoned: dict[str, Any] = {}
    for part in parts:
        match part:
            case Reasoning(Source("anthropic", {"type": "redacted_thinking" as kind, "data": data})):
                yield ai.ThinkingPart("", id=kind, signature=data, provider_name="anthropic")
            case Reasoning(Source("anthropic", {"thinking": text, "signature": signature})):
                yield ai.ThinkingPart(text, signature=signature, provider_name="anthropic")
            case Reasoning():
                reasoned = _kept(part.source)
                yield from (ai.ThinkingPart(**fields) for fields in reasoned.get("thinking", []))
            case Text():
                yield ai.TextPart(part.text, **reasoned.pop("text", {}))
            case Call():
                # An item's id may only go back together with the reasoning before it.
                fields: dict[str, Any] = _kept(part.source) | ({} if reasoned else {"id": None})
                yield ai.ToolCallPart(part.name, part.arguments, part.id, **fields)
            case Other():
                yield ai.TextPart(f"[{part.label} not shown]")


def _kept(source: Source | None) -> dict[str, Any]:
    extra = source.item.get("extra_content") if source else None
    return dict(extra.get(_OURS, {})) if isinstance(extra, dict) else {}


def _linked_files(messages: Iterable[ai.ModelMessage]) -> Iterator[tuple[str, ai.UserContent]]:
    for part in (part for message in messages for part in message.parts):
        said = part.content if isinstance(part, ai.UserPromptPart) and not isinstance(part.content, str) else ()
        for item in part.files if isinstance(part, ai.ToolReturnPart) else said:
            if isinstance(item, ai.FileUrl | ai.UploadedFile):
                yield item.file_id if isinstance(item, ai.UploadedFile) else item.url, item


def _said(parts: Sequence[Part], files: Mapping[str, ai.UserContent]) -> str | list[ai.UserContent]:
    items = [_item(part, files) for part in parts]
    return "\n\n".join(map(str, items)) if all(isinstance(item, str) for item in items) else items


def _item(part: Part, files: Mapping[str, ai.UserContent]) -> ai.UserContent:
    match part:
        case Text():
            return part.text
        case Image(url):
            return files.get(url) or to_media(url)
        case Other(source=Source(item={"file": {"file_data": str(url)}})) if url.startswith("data:"):
            return to_media(url)
        case Other(source=Source(item={"file": {"file_id": str(file_id)}})) if file_id in files:
            return files[file_id]
        case Other(source=Source(item={"file_url": str(url)})):
            return files.get(url) or _guessed(url)
    return f"[{part.label if isinstance(part, Other) else 'part'} not shown]"


def to_media(url: str) -> ai.UserContent:
    """A data URL of any type, or a link to an image."""
    return ai.BinaryContent.from_data_uri(url) if url.startswith("data:") else ai.ImageUrl(url)


def _guessed(url: str) -> ai.UserContent:
    # Sent as a file of no known type, it would fail this request and every later one.
    if not (media_type := mimetypes.guess_type(urlsplit(url).path)[0]):
        return f"[file at {quote(url)}]"
    kind = {"audio": ai.AudioUrl, "video": ai.VideoUrl}.get(media_type.partition("/")[0], ai.DocumentUrl)
    return kind(url, media_type=media_type)  # type: ignore[no-any-return]
