"""Reads a Chat Completions, Responses or Anthropic message into its role and parts."""

from collections.abc import Mapping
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
_CHAT_REASONING = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")

# Parts that a protocol takes back as they are, with the field that each needs.
_NATIVE_PARTS: dict[tuple[Role, str], tuple[Protocol, str]] = {
    ("user", "file"): ("openai", "file"),
    ("user", "input_audio"): ("openai", "input_audio"),
    ("user", "input_file"): ("responses", "type"),
    ("user", "input_image"): ("responses", "file_id"),
    ("user", "document"): ("anthropic", "source"),
    ("user", "image"): ("anthropic", "source"),
    ("user", "search_result"): ("anthropic", "content"),
    ("assistant", "server_tool_use"): ("anthropic", "id"),
    ("assistant", "mcp_tool_use"): ("anthropic", "id"),
}
_HOSTED_ITEMS = {
    "code_interpreter_call",
    "file_search_call",
    "mcp_approval_request",
    "mcp_approval_response",
    "mcp_call",
    "mcp_list_tools",
    "tool_search_call",
    "tool_search_output",
    "web_search_call",
}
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
    """Words under another key would be stored, and never shown or found."""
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
    if role == "tool":
        call_id = _string(message.get("tool_call_id") or message.get("name"))
        return role, (Result(call_id, _content(message.get("content"), "user"), message.get("is_error") is True),)
    parts = _content(message.get("content"), role)
    if role == "assistant":
        return role, _assistant(message, parts)
    if role == "user" and parts and all(isinstance(part, Result) for part in parts):
        return "tool", parts
    return role, parts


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
    if (message.get("type") == "message" and "stop_reason" not in message) or "phase" in message:
        source = Source("responses", message)
        parts = [Text(part.text, source) if isinstance(part, Text) else part for part in parts]
    if reasoning := {key: message[key] for key in _CHAT_REASONING if message.get(key)}:
        parts.insert(0, Reasoning(Source("openai", reasoning)))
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
    for call in calls:
        body = next((call[key] for key in ("function", "custom") if isinstance(call.get(key), dict)), call)
        arguments = _string(body.get("arguments", body.get("input")))
        parts.append(Call(_string(call.get("id")), _string(body.get("name")), arguments, Source("openai", call)))
    return tuple(parts)


def _responses_item(item: Item) -> tuple[Role, tuple[Part, ...]]:
    kind, source = item["type"], Source("responses", item)
    if kind == "reasoning":
        return "assistant", (Reasoning(source),)
    if kind.endswith("_call_output") or (kind == "tool_search_output" and item.get("call_id")):
        output = item.get("output", item.get("tools"))
        is_parts = isinstance(output, list) and all(isinstance(p, dict) and "type" in p for p in output)
        parts = _content(output if is_parts or kind == "computer_call_output" else _string(output), "user")
        return "tool", (
            Result(_string(item.get("call_id", item.get("id"))), parts, item.get("status") == "failed", source),
        )
    if kind == "function_call" or (kind.endswith("_call") and item.get("call_id")):
        fields = ("arguments", "input", "action", "operation")
        arguments = next((item[key] for key in fields if key in item), "")
        name = _string(item.get("name") or kind.removesuffix("_call"))
        return "assistant", (Call(_string(item.get("call_id")), name, _string(arguments), source),)
    if kind in ("text", "input_text", "output_text", "tool_use", "tool_result", "thinking"):
        raise InvalidInput(f"a {kind} block is not a message: put it in the content of one, with a role")
    return "assistant", (Other(kind, source if kind in _HOSTED_ITEMS else None, is_item=True),)


def _content(content: Any, role: Role) -> tuple[Part, ...]:
    if content is None:
        return ()
    return tuple(_part(block, role) for block in (content if isinstance(content, list) else [content]))


def _part(block: Any, role: Role) -> Part:
    if not isinstance(block, dict) or not isinstance(kind := block.get("type"), str):
        return Text(_string(block))
    if kind in ("text", "input_text", "output_text", "refusal"):
        return Text(_string(block.get("text", block.get("refusal"))))
    if kind in ("thinking", "redacted_thinking"):
        return Reasoning(Source("anthropic", block))
    if kind == "tool_use":
        arguments = _string(block.get("input", {}))
        return Call(_string(block.get("id")), _string(block.get("name")), arguments, Source("anthropic", block))
    if kind == "tool_result":
        parts = _content(block.get("content"), "user")
        return Result(
            _string(block.get("tool_use_id")), parts, block.get("is_error") is True or block.get("status") == "failed"
        )
    if image := _image(block):
        return image
    if role == "assistant" and kind.endswith("_tool_result"):
        return Other(kind, Source("anthropic", block))
    native = _NATIVE_PARTS.get((role, kind))
    return Other(kind, Source(native[0], block) if native and block.get(native[1]) else None)


def _image(block: Item) -> Image | None:
    match block:
        case {"image_url": {"url": str(url)} as options}:
            return Image(url, options.get("detail"))
        case {"image_url": str(url)}:
            return Image(url, block.get("detail"))
        case {"type": "image", "source": {"type": "base64", "media_type": str(media), "data": str(data)}}:
            return Image(f"data:{media};base64,{data}")
        case {"type": "image", "source": {"type": "url", "url": str(url)}}:
            return Image(url)
    return None


def _string(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else to_json(value)
