"""Reads a Chat Completions, Responses, Anthropic or Vercel AI SDK message into its role and parts."""

import re
from collections.abc import Mapping
from itertools import groupby
from typing import Any

from hitherto.errors import InvalidInput
from hitherto.log.parts import Call, Image, Other, Part, Protocol, Reasoning, Result, Role, Source, Text
from hitherto.values import glimpse, to_json

Item = Mapping[str, Any]

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
_CHAT_REASONING = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks", "extra_content")
_TEXTS = ("text", "input_text", "output_text", "refusal")
_LABELS = ("type", "id", "call_id", "tool_use_id", "phase")
_LABEL = re.compile(r"[!-~]{1,128}")
_NOT_CONTENT = ("text", "message", "contents", "parts", "body")


def of_reply(value: object) -> list[Any] | None:
    """The messages of a provider's whole reply. None for anything else."""
    match value:
        case {"choices": [{"message": message}, *_]}:
            return [message]
        case {"object": "response", "output": list(items)}:
            return items
        case {"type": "message", "role": "assistant", "usage": dict()}:
            return [value]
    return None


def check_content(message: Item) -> None:
    """Reject a message whose text is under a key other than `content`: it would never be shown or found."""
    if "role" in message and "content" not in message:
        for key in filter(message.get, _NOT_CONTENT):
            raise InvalidInput(f"a message's words go in 'content', not {key!r}")


def read(message: Item) -> tuple[Role, tuple[Part, ...]]:
    """Tolerant of odd content, since the log keeps what really happened. Only a non-message is refused."""
    is_item = "role" not in message or message.get("type") == "additional_tools"
    if is_item and isinstance(message.get("type"), str) and message["type"] != "message":
        return _responses_item(message)
    role = _ROLES.get(_string(message.get("role")))
    if role is None:
        found = f"not {glimpse(message['role'])}" if "role" in message else "but it is missing"
        raise InvalidInput(f"a message's role must be user, assistant, tool or system, {found}")
    content, protocol = message.get("content"), _protocol(message, role)
    if role == "tool":
        parts = _content(content, "user")
        if "tool_call_id" not in message and any(isinstance(part, Result) for part in parts):
            return role, parts
        call_id = _string(message.get("tool_call_id") or message.get("name"))
        return role, (Result(call_id, parts, message.get("is_error") is True),)
    parts = _content(content, role, protocol)
    if role == "assistant":
        return role, _assistant(message, parts)
    if role == "user" and parts and all(isinstance(part, Result) for part in parts):
        return "tool", parts
    return role, parts


def _protocol(message: Item, role: Role) -> Protocol | None:
    """The message's protocol, if its fields show it. A part of unknown type is sent only in that protocol."""
    content = message.get("content")
    kinds = [block.get("type") for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    if _is_responses_message(message) or "input_text" in kinds or "output_text" in kinds:
        return "responses"
    # Anthropic's are the only other replies that come as blocks.
    return "anthropic" if role == "assistant" and "tool_calls" not in message else None


def _is_responses_message(message: Item) -> bool:
    return (message.get("type") == "message" and "stop_reason" not in message) or "phase" in message


def split(message: dict[str, Any]) -> list[dict[str, Any]]:
    """Anthropic packs tool results and the user's words in one message. They have different origins."""
    content = message.get("content")
    if message.get("role") != "user" or not isinstance(content, list):
        return [message]
    is_result = [isinstance(block, dict) and block.get("type") == "tool_result" for block in content]
    groups = [[block] for block, result in zip(content, is_result, strict=True) if result]
    if rest := [block for block, result in zip(content, is_result, strict=True) if not result]:
        groups.append(rest)
    return [message | {"content": group} for group in groups] or [message]


def _assistant(message: Item, content: tuple[Part, ...]) -> tuple[Part, ...]:
    parts = list(content)
    if _is_responses_message(message) and _has_sound_labels(message):
        parts = [
            Text(part.text, Source("responses", message, part.source.blocks if part.source else ()))
            if isinstance(part, Text)
            else part
            for part in parts
        ]
    else:
        parts = _cited_as_one(parts)
    reasoning = {key: message[key] for key in _CHAT_REASONING if message.get(key)}
    if message.get("reasoning_content") == "" and (content or message.get("tool_calls")):
        reasoning["reasoning_content"] = ""  # DeepSeek and Kimi refuse a call that comes back without it.
    if reasoning:
        is_pydantic_ai = isinstance(extra := reasoning.get("extra_content"), dict) and "pydantic_ai" in extra
        parts.insert(0, Reasoning(Source("pydantic_ai" if is_pydantic_ai else "openai", reasoning)))
    if refusal := message.get("refusal"):
        parts.append(Text(_string(refusal)))
    if isinstance(audio := message.get("audio"), dict) and not content:
        parts.append(Text(_string(audio.get("transcript"))))
    if isinstance(legacy := message.get("function_call"), dict):
        name = _string(legacy.get("name"))
        parts.append(Call(name, name, _string(legacy.get("arguments"))))
    calls = message.get("tool_calls") or []
    if not isinstance(calls, list) or not all(isinstance(call, dict) for call in calls):
        raise InvalidInput("tool_calls must be a list of objects")
    return (*parts, *map(_chat_call, calls))


def _cited_as_one(parts: list[Part]) -> list[Part]:
    """Anthropic starts a new block wherever a citation begins or ends, even within a sentence."""
    joined: list[Part] = []
    for _, group in groupby(parts, type):
        run = list(group)
        texts = [part for part in run if isinstance(part, Text)]
        cited = [text.source.blocks if text.source and text.source.protocol == "anthropic" else () for text in texts]
        if any(cited):
            blocks = (own[0] if own else {"type": "text", "text": t.text} for own, t in zip(cited, texts, strict=True))
            run = [Text("".join(text.text for text in texts), Source("anthropic", {}, tuple(blocks)))]
        joined += run
    return joined


def _chat_call(call: Item) -> Call:
    body = next((call[key] for key in ("function", "custom") if isinstance(call.get(key), dict)), call)
    arguments = _string(body.get("arguments", body.get("input")))
    return Call(_string(call.get("id")), _string(body.get("name")), arguments, Source("openai", call))


def _responses_item(item: Item) -> tuple[Role, tuple[Part, ...]]:
    kind, source = item["type"], Source("responses", item)
    if kind == "reasoning":
        return "assistant", (Reasoning(source),)
    if kind.endswith("_call_output") or (kind == "tool_search_output" and item.get("call_id")):
        output = item.get("output", item.get("tools"))
        is_parts = (
            "output" in item and isinstance(output, list) and all(isinstance(p, dict) and "type" in p for p in output)
        )
        parts = _content(output if is_parts or kind == "computer_call_output" else _string(output), "user")
        return "tool", (
            Result(_string(item.get("call_id", item.get("id"))), parts, item.get("status") == "failed", source),
        )
    if kind == "function_call" or (kind.endswith("_call") and item.get("call_id")):
        fields = ("arguments", "input", "action", "operation")
        arguments = next((item[key] for key in fields if key in item), "")
        name = _string(item.get("name") or kind.removesuffix("_call"))
        return "assistant", (Call(_string(item.get("call_id")), name, _string(arguments), source),)
    if kind in (*_TEXTS, "tool_use", "tool_result", "thinking", "tool-call", "tool-result"):
        raise InvalidInput(f"a {kind} block is not a message: put it in the content of one, with a role")
    # A string `content` means another framework's record.
    is_valid = not isinstance(item.get("content"), str) and _has_sound_labels(item)
    return "assistant", (Other(kind, source if is_valid else None, is_item=True),)


def _has_sound_labels(item: Item) -> bool:
    """Whether the fields that name an item and tie it to others are short words, as every provider requires."""
    labels = (item[key] for key in _LABELS if item.get(key) is not None)
    return all(isinstance(label, str) and _LABEL.fullmatch(label) for label in labels)


def _content(content: Any, role: Role, protocol: Protocol | None = None) -> tuple[Part, ...]:
    if content is None:
        return ()
    return tuple(_part(block, role, protocol) for block in (content if isinstance(content, list) else [content]))


def _part(block: Any, role: Role, protocol: Protocol | None) -> Part:
    if not isinstance(block, dict) or not isinstance(kind := block.get("type"), str):
        return Text(_string(block))
    if kind in _TEXTS:
        return _text(block, role)
    if kind in ("thinking", "redacted_thinking"):
        return Reasoning(Source("anthropic", block))
    if kind == "tool_use":
        arguments = _string(block.get("input", {}))
        return Call(_string(block.get("id")), _string(block.get("name")), arguments, Source("anthropic", block))
    if kind == "tool_result":
        failed = block.get("is_error") is True or block.get("status") == "failed"
        parts = _content(block.get("content"), "user", "anthropic")
        return Result(_string(block.get("tool_use_id")), parts, failed, Source("anthropic", block))
    # The Pydantic AI adapter keeps a reply's parts in their order, with what only Pydantic AI can send back.
    if kind == "pydantic_ai":
        return Reasoning(Source("pydantic_ai", block))
    if kind == "function" and role == "assistant":
        return _chat_call(block)
    return _image(block) or _vercel_part(block, role) or _other(block, role, protocol)


def _text(block: Item, role: Role) -> Text:
    text = _string(block.get("text", block.get("refusal")))
    if role != "assistant":
        return Text(text)
    if block.get("citations") and block.get("text") == text:
        return Text(text, Source("anthropic", {}, (block,)))
    if block.get("annotations") or block.get("logprobs") or block["type"] == "refusal":
        return Text(text, Source("responses", {}, (block,)))
    if block.get("providerOptions"):
        return Text(text, Source("vercel", block))
    return Text(text, Source("pydantic_ai", block) if "pydantic_ai" in block else None)


def _other(block: Item, role: Role, protocol: Protocol | None) -> Other:
    """A part that is not understood, with its protocol if the part or its message shows one."""
    kind = block["type"]
    if kind in ("file", "input_audio", "video_url", "audio_url") and block.get(kind):
        protocol = "openai"
    elif kind.startswith("input_") or kind == "computer_screenshot":
        protocol = "responses"
    elif block.get("source") or "cache_control" in block or kind == "container_upload":
        protocol = "anthropic"
    elif isinstance(block.get("data"), dict) or (role == "assistant" and _is_vercel_step(block)):
        protocol = "vercel"
    elif "toolCallId" in block or "approvalId" in block or kind in ("file", "image", "document"):
        protocol = None
    is_media = kind in ("file", "image", "document") or kind.startswith("input_")
    # No provider takes a file in the assistant's turn, or a part that holds nothing.
    is_sendable = len(block) > 1 and _has_sound_labels(block) and not (is_media and role == "assistant")
    return Other(kind, Source(protocol, block) if protocol and is_sendable else None)


def _is_vercel_step(block: Item) -> bool:
    """Whether the block is a step that the provider ran itself. The SDK's approval requests are not."""
    return block["type"] in ("tool-call", "tool-result", "reasoning-file") or (
        block["type"] == "custom" and "kind" in block
    )


def _vercel_part(block: Item, role: Role) -> Part | None:
    source = Source("vercel", block)
    match block:
        case {"type": "reasoning", "text": str()}:
            return Reasoning(source)
        case {"type": "tool-call", "toolCallId": call_id} if not block.get("providerExecuted"):
            arguments = _string(block.get("input", block.get("args", {})))
            return Call(_string(call_id), _string(block.get("toolName")), arguments, source)
        case {"type": "tool-result", "toolCallId": call_id, "output": {"type": str(kind)} as output} if role == "user":
            value = output.get("value", output.get("reason", "The call was denied."))
            parts = _content(value if kind == "content" else _string(value), role)
            return Result(_string(call_id), parts, kind.startswith("error") or kind == "execution-denied", source)
        case {"type": "tool-result", "toolCallId": call_id} if role == "user":
            parts = (Text(_string(block.get("result", block.get("output")))),)
            return Result(_string(call_id), parts, block.get("isError") is True, source)
        case (
            {"type": "image", "image": str(data)}
            | {"data": str(data) | {"data": str(data)} | {"url": str(data)}, "mediaType": str()}
            | {"type": "image-url", "url": str(data)}
        ) if block["type"] != "reasoning-file":
            media_type = _string(block.get("mediaType") or block.get("mimeType") or "image/png")
            is_linked = data.startswith(("http://", "https://"))
            url = data if is_linked or data.startswith("data:") else f"data:{media_type};base64,{data}"
            if media_type.partition("/")[0] == "image":
                return Image(url, source=source)
            if is_linked:
                link = {"type": "file", "mediaType": media_type, "data": url}
                return Other("input_file", Source("responses", {"type": "input_file", "file_url": url}, (link,)))
            file = {"file_data": url, "filename": block.get("filename") or "file"}
            return Other("file", Source("openai", {"type": "file", "file": file}, (block,)) if role == "user" else None)
    return None


def _image(block: Item) -> Image | None:
    match block:
        case {"image_url": {"url": str(url)} as options}:
            return Image(url, options.get("detail"))
        case {"image_url": str(url)}:
            return Image(url, block.get("detail"))
        case {"type": "image", "source": {"type": "base64", "media_type": str(media), "data": str(data)}}:
            return Image(f"data:{media};base64,{data}", source=Source("anthropic", block))
        case {"type": "image", "source": {"type": "url", "url": str(url)}}:
            return Image(url, source=Source("anthropic", block))
    return None


def _string(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else to_json(value)
