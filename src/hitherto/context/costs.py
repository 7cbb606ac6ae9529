"""What a prompt costs: an upper bound over its three renderings."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hitherto.context import markup, media
from hitherto.kinds import Item
from hitherto.log.parts import Call, Other, Part, Reasoning, Result, Text, flatten
from hitherto.models.tokenizer import Tokenizer, clip, upper_bound
from hitherto.values import to_json

MARGIN = 0.10
"""The share of a budget left unused, for vendors whose tokenizers count more than ours."""
MESSAGE_TOKENS = 5
CALL_TOKENS = 12
"""The framing of a tool call, of its result, or of a tool's definition."""
JOIN_TOKENS = 1

_CALL_FIELDS = {"id", "call_id", "type", "function", "custom", "name", "arguments", "input", "status"}
_RESULT_FIELDS = {"id", "name", "namespace", "caller", "acknowledged_safety_checks"}


def usable(budget: int) -> int:
    return math.floor(budget * (1 - MARGIN))


def budget_for(tokens: int) -> int:
    return math.ceil(tokens / (1 - MARGIN)) + 1


class TokenCosts:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer

    @property
    def rough(self) -> "TokenCosts":
        """Costs that are never lower. They are the same ones, unless that would mean loading the tokenizer."""
        return TokenCosts(bound) if (bound := upper_bound(self.tokenizer)) else self

    def text(self, text: str) -> int:
        return self.tokenizer.count([text])[0] + JOIN_TOKENS if text else 0

    def clip(self, text: str, limit: int, marker: str = " […] ") -> str:
        return clip(self.tokenizer, text, limit, marker)

    def parts(self, parts: Iterable[Part]) -> int:
        texts, fixed = [], 0
        for part in flatten(parts):
            match part:
                case Text():
                    texts += [part.text, *map(_citations, part.source.blocks if part.source else ())]
                    fixed += MESSAGE_TOKENS if part.source else JOIN_TOKENS
                case Call():
                    own = part.source.item if part.source and part.source.protocol != "vercel" else {}
                    extra = {k: v for k, v in own.items() if k not in _CALL_FIELDS}
                    texts += [part.id, part.name, to_json(extra) if any(extra.values()) else ""]
                    fixed += CALL_TOKENS + max(self.tokenizer.count([part.arguments, _reprinted(part.arguments)]))
                case Result():
                    extra = {k: v for k, v in part.source.item.items() if k in _RESULT_FIELDS} if part.source else {}
                    texts += [part.call_id, to_json(extra) if extra else ""]
                    fixed += CALL_TOKENS
                case _ if media.is_media(part):
                    fixed += media.tokens(part, self.text)
                case Reasoning() | Other() if part.source:
                    texts.append(to_json(part.source.item))
        return fixed + sum(self.tokenizer.count(texts))

    def tools(self, definitions: Sequence[object]) -> int:
        return sum(self.text(to_json(definition)) + CALL_TOKENS for definition in definitions)

    def items(self, items: Iterable[Item]) -> int:
        return self.text(markup.sections(items))

    def fit(self, items: Sequence[Item], limit: int) -> bool:
        return self.rough.items(items) <= limit or self.items(items) <= limit

    def pack(self, items: Sequence[Item], limit: int) -> list[Item]:
        """The longest prefix of `items` (given best first) that fits `limit`, markup included."""
        low, high = 0, len(items)
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if self.items(items[:middle]) <= limit else (low, middle - 1)
        return list(items[:low])


def _citations(block: Mapping[str, Any]) -> str:
    return to_json({key: value for key, value in block.items() if key != "text"})


def _reprinted(arguments: str) -> str:
    """Anthropic takes arguments as an object, and prints it with spaces."""
    try:
        return to_json(json.loads(arguments))
    except (ValueError, RecursionError):
        return ""
