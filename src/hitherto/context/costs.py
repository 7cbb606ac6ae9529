"""What a prompt costs: an upper bound over its three renderings."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence

from hitherto.context import markup
from hitherto.kinds import Item
from hitherto.log.parts import Call, Image, Other, Part, Reasoning, Result, Text
from hitherto.models.tokenizer import Tokenizer, clip
from hitherto.values import to_json

MARGIN = 0.10
"""The share of a budget left unused, for vendors whose tokenizers count more than ours."""
IMAGE_TOKENS = 1_600
MESSAGE_TOKENS = 5
CALL_TOKENS = 12
"""The framing of a tool call, of its result, or of a tool's definition."""
JOIN_TOKENS = 1

# Providers refuse a request past these, whatever its tokens.
MAX_IMAGES = 20
MAX_MEDIA_CHARS = 24_000_000

_CALL_FIELDS = {"id", "call_id", "type", "function", "name", "arguments", "input", "status"}


def usable(budget: int) -> int:
    return math.floor(budget * (1 - MARGIN))


def budget_for(tokens: int) -> int:
    return math.ceil(tokens / (1 - MARGIN)) + 1


def is_media(part: Part) -> bool:
    """An image, a document or a recording: priced by estimate, and the first thing to go."""
    kinds = ("file", "input_audio", "input_file", "input_image", "document", "image")
    return isinstance(part, Image) or (isinstance(part, Other) and part.source is not None and part.label in kinds)


def flatten(parts: Iterable[Part]) -> Iterator[Part]:
    for part in parts:
        yield part
        if isinstance(part, Result):
            yield from flatten(part.parts)


def media_chars(part: Part) -> int:
    if isinstance(part, Other) and part.source:
        return len(to_json(part.source.item))
    return len(part.url) if isinstance(part, Image) else 0


class TokenCosts:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer

    def text(self, text: str) -> int:
        return self.tokenizer.count([text])[0] + JOIN_TOKENS if text else 0

    def clip(self, text: str, limit: int, marker: str = " […] ") -> str:
        return clip(self.tokenizer, text, limit, marker)

    def parts(self, parts: Iterable[Part]) -> int:
        texts, fixed = [], 0
        for part in flatten(parts):
            match part:
                case Text():
                    texts.append(part.text)
                    fixed += MESSAGE_TOKENS if part.source else JOIN_TOKENS
                case Call():
                    extra = {k: v for k, v in part.source.item.items() if k not in _CALL_FIELDS} if part.source else {}
                    texts += [part.id, part.name, to_json(extra) if any(extra.values()) else ""]
                    fixed += CALL_TOKENS + max(self.tokenizer.count([part.arguments, _reprinted(part.arguments)]))
                case Result():
                    texts.append(part.call_id)
                    fixed += CALL_TOKENS
                case _ if is_media(part):
                    # A document has no estimate as good as an image's, so its size stands in.
                    fixed += max(IMAGE_TOKENS, media_chars(part) // 4 if isinstance(part, Other) else 0)
                case Reasoning() | Other() if part.source:
                    texts.append(to_json(part.source.item))
        return fixed + sum(self.tokenizer.count(texts))

    def tools(self, definitions: Sequence[object]) -> int:
        return sum(self.text(to_json(definition)) + CALL_TOKENS for definition in definitions)

    def items(self, items: Iterable[Item]) -> int:
        return self.text(markup.sections(items))

    def pack(self, items: Sequence[Item], limit: int) -> list[Item]:
        """The longest run of `items`, best first, that fits `limit` with its markup."""
        low, high = 0, len(items)
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if self.items(items[:middle]) <= limit else (low, middle - 1)
        return list(items[:low])


def _reprinted(arguments: str) -> str:
    """Anthropic takes arguments as an object, and prints it with spaces."""
    try:
        return to_json(json.loads(arguments))
    except (ValueError, RecursionError):
        return ""
