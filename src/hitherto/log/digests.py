"""A message's digest: the same for two that say the same, whichever protocol or SDK object carried them.

Digests are stored, so what goes into one must not change.
"""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from hitherto.log import messages
from hitherto.log.parts import Call, Image, Other, Part, Reasoning, Result, Source, Text, flatten


def hashed(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def digest_of(message: messages.Item) -> str:
    role, parts = messages.read(message)
    return of_parts(role, message.get("name"), parts)


def of_parts(role: str, speaker: object, parts: Sequence[Part]) -> str:
    return hashed([role, speaker if role == "user" else None, _content(parts)])


def is_comparable(parts: Sequence[Part]) -> bool:
    """Whether every release gives these parts the same digest. Later ones understand more kinds of part."""
    return not any(
        isinstance(part, Other)
        or (part.source and (part.source.protocol == "vercel" or part.source.item.get("type") == "tool_search_output"))
        for part in flatten(parts)
    )


def _content(parts: Sequence[Part]) -> list[Any]:
    said: list[Any] = []
    for part in parts:
        match part:
            case Text() if part.source and len(part.source.blocks) > 1:
                said += [block["text"] for block in part.source.blocks if block["text"]]
            case Text() if part.text:
                said.append(part.text)
            case Image():
                said.append(["image", part.url])
            # The Vercel SDK's copy of a reply is not as the model gave it: a tool's schema can add or drop arguments.
            case Call(source=Source("vercel")):
                said.append(["call", part.id, part.name])
            case Other(source=Source("vercel", {"toolCallId": call_id})):
                said.append([part.label, call_id])
            case Call():
                said.append(["call", part.id, part.name, part.arguments])
            case Result():
                said.append(["result", part.call_id, _content(part.parts)])
            case Other():
                said.append([part.label, part.source and part.source.item])
            case Reasoning() if len(parts) == 1:
                said.append(part.source.item)
    return said
