"""LangChain's messages as messages for the log. It is imported only when one is met."""

import json
from typing import Any, cast

from hitherto.errors import InvalidInput, needs_extra
from hitherto.models.usage import Usage
from hitherto.values import plain

with needs_extra("langchain"):
    from langchain_core.messages import (
        AIMessage,
        AnyMessage,
        RemoveMessage,
        ToolMessage,
        convert_to_openai_messages,
        messages_from_dict,
    )

Item = dict[str, Any]

MARKS = "hitherto"
"""The key in a memory tool's artifact that holds the metadata to log its result with."""


def read(given: Any) -> tuple[list[Item], Usage | None]:
    """The items and the usage of a message, or of the dict that a LangGraph server sends for one."""
    if isinstance(given, RemoveMessage):
        raise InvalidInput("a RemoveMessage is not a message to log: `rewind` or `erase` takes one back")
    try:
        message = messages_from_dict([{"type": given["type"], "data": given}])[0] if isinstance(given, dict) else given
        return items_of(cast(AnyMessage, message)), usage_of(cast(AnyMessage, message))
    except (ValueError, KeyError, TypeError) as error:
        raise InvalidInput(f"this LangChain message cannot be read: {' '.join(str(error).split()):.200}") from error


def items_of(message: AnyMessage) -> list[Item]:
    """What the log takes for a message: any Responses reasoning items, then the message itself."""
    if not isinstance(message, AIMessage):
        content = message.content if isinstance(message.content, str) else [storable_block(b) for b in message.content]
        items = convert_to_openai_messages([message.model_copy(update={"content": content})])
        if isinstance(message, ToolMessage):
            marks = message.artifact.get(MARKS) if isinstance(message.artifact, dict) else None
            items[0] |= {"recall": False, "metadata": marks} if isinstance(marks, dict) else {}
            items[0] |= {"is_error": True} if message.status == "error" else {}
        return cast(list[Item], plain(items, "the message"))
    thinking = blocks_of(message, "thinking", "redacted_thinking")
    text = str(message.text)
    item: Item = {"role": "assistant", "content": [*thinking, {"type": "text", "text": text}] if thinking else text}
    calls = [(call, json.dumps(call["args"], ensure_ascii=False)) for call in message.tool_calls]
    if made := [*calls, *((call, call["args"] or "") for call in message.invalid_tool_calls)]:
        item["tool_calls"] = [
            {"id": call["id"], "type": "function", "function": {"name": call["name"], "arguments": arguments}}
            for call, arguments in made
        ]
    extra = message.additional_kwargs
    item |= {key: extra[key] for key in ("reasoning_content", "refusal") if extra.get(key) is not None}
    return cast(list[Item], plain([*blocks_of(message, "reasoning"), item], "the message"))


def storable_block(block: str | Item) -> str | Item:
    """A standard block that Chat Completions lacks, such as a video or a linked file, in the Responses API's terms."""
    match block:
        case {"type": "text-plain", "text": str(text)}:
            return {"type": "text", "text": text}
        case {"type": "image", "file_id": file_id}:
            return {"type": "input_image", "file_id": file_id}
        case {"type": "audio" | "file" | "text-plain" | "video", "url": url}:
            return {"type": "input_file", "file_url": url}
        case {"type": "audio" | "text-plain" | "video", "file_id": file_id}:
            return {"type": "input_file", "file_id": file_id}
        case {"type": "text-plain" | "video", "base64": data, "mime_type": media_type}:
            return {"type": "input_file", "file_data": f"data:{media_type};base64,{data}"}
    return block


def blocks_of(message: AnyMessage, *kinds: str) -> list[Item]:
    """Those of the given kinds, or all of them."""
    content = [] if isinstance(message.content, str) else message.content
    return [block for block in content if isinstance(block, dict) and (not kinds or block.get("type") in kinds)]


def usage_of(message: AnyMessage) -> Usage | None:
    if not isinstance(message, AIMessage) or not (used := message.usage_metadata):
        return None
    cached = used.get("input_token_details", {}).get("cache_read") or 0
    return Usage(used["input_tokens"], cached, used["output_tokens"])
