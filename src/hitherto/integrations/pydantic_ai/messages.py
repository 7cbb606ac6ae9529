"""Pydantic AI's messages as messages for the log, and a context's turns as Pydantic AI's messages."""

import mimetypes
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from pydantic import TypeAdapter
from pydantic_ai import messages as ai

from hitherto.api.context import Context
from hitherto.api.history import contents
from hitherto.context.markup import quote
from hitherto.context.render import results_and_rest
from hitherto.log.parts import Call, Image, Other, Part, Reasoning, Source, Text

Message = dict[str, Any]

_OURS = "pydantic_ai"
"""The key of what only the provider that wrote a reply can use."""
_PART: TypeAdapter[ai.ModelResponsePart] = TypeAdapter(ai.ModelResponsePart)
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
    """A Chat Completions message. With reasoning or a provider's own steps, its content lists the parts in order."""
    parts = [part for part in response.parts if not isinstance(part, ai.FilePart)]
    if response.state == "interrupted":  # The user saw its text. Its calls never ran, and its reasoning is unsigned.
        parts = [part for part in parts if isinstance(part, ai.TextPart)]
    is_plain = all(isinstance(part, ai.TextPart | ai.ToolCallPart) for part in parts)
    last = max((i for i, part in enumerate(parts) if not isinstance(part, ai.ToolCallPart)), default=-1)
    content = response.text if is_plain else [_reply_block(part) for part in parts[: last + 1]]
    calls = [_call(part, is_plain) for part in parts[0 if is_plain else last :] if isinstance(part, ai.ToolCallPart)]
    return {"role": "assistant", "content": content} | ({"tool_calls": calls} if calls else {})


def _reply_block(part: ai.ModelResponsePart) -> Message:
    """Anthropic's thinking stays in its own blocks, which compaction knows to drop."""
    match part:
        case ai.TextPart():
            return {"type": "text", "text": part.content, _OURS: _provided(part)}
        case ai.SpeechPart():
            return {"type": "text", "text": part.transcript or ""}
        case ai.ToolCallPart():
            return _call(part, is_plain=False)
        case ai.ThinkingPart(provider_name="anthropic", id="redacted_thinking", signature=str(data)):
            return {"type": "redacted_thinking", "data": data}
        case ai.ThinkingPart(provider_name="anthropic", signature=str(signature)):
            return {"type": "thinking", "thinking": part.content, "signature": signature}
    return {"type": _OURS, "part": _PART.dump_python(part, mode="json")}


def _call(call: ai.ToolCallPart, is_plain: bool) -> Message:
    function = {"name": call.tool_name, "arguments": call.args_as_json_str()}
    extra = {"extra_content": {_OURS: _provided(call)}} if call.provider_details or (call.id and not is_plain) else {}
    return {"id": call.tool_call_id, "type": "function", "function": function, **extra}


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
            messages.append(ai.ModelResponse(_whole_steps(list(_response_parts(turn.parts)))))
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
    # An item's id may only go back together with the reasoning before it.
    ids: dict[str, Any] = {} if any(isinstance(part, Reasoning) for part in parts) else {"id": None}
    text_fields: dict[str, Any] = {}
    for part in parts:
        match part:
            case Reasoning(Source("anthropic", {"type": "redacted_thinking" as kind, "data": data})):
                yield ai.ThinkingPart("", id=kind, signature=data, provider_name="anthropic")
            case Reasoning(Source("anthropic", {"thinking": text, "signature": signature})):
                yield ai.ThinkingPart(text, signature=signature, provider_name="anthropic")
            case Reasoning(Source("pydantic_ai", {"part": dumped})):
                yield _PART.validate_python(dumped)
            case Reasoning():  # As release 0.1 stored it.
                text_fields = _kept(part.source).get("text", {})
                yield from (ai.ThinkingPart(**fields) for fields in _kept(part.source).get("thinking", []))
            case Text():
                fields = part.source.item.get(_OURS, {}) if part.source else text_fields
                yield ai.TextPart(part.text, **fields | ids)
            case Call():
                yield ai.ToolCallPart(part.name, part.arguments, part.id, **_kept(part.source) | ids)
            case Other():
                yield ai.TextPart(f"[{part.label} not shown]")


def _whole_steps(parts: list[ai.ModelResponsePart]) -> list[ai.ModelResponsePart]:
    """Without a provider's own call whose result is missing, unless that waits for the caller's calls."""
    if any(isinstance(part, ai.ToolCallPart) for part in parts):
        return parts
    ended = {part.tool_call_id for part in parts if isinstance(part, ai.NativeToolReturnPart)}
    return [part for part in parts if not isinstance(part, ai.NativeToolCallPart) or part.tool_call_id in ended]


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
