"""A message's content, in terms that the wire protocols share."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from hitherto import lazy

Protocol = Literal["openai", "responses", "anthropic", "vercel", "pydantic_ai"]
Role = Literal["system", "user", "assistant", "tool"]


@dataclass(frozen=True)
class Source:
    """The item as its protocol wrote it, for the fields that only that protocol knows."""

    protocol: Protocol
    item: Mapping[str, Any]
    blocks: tuple[Mapping[str, Any], ...] = ()
    """The content blocks of a text, where they hold more than its words: citations, for example."""


@dataclass(frozen=True)
class Text:
    text: str
    source: Source | None = None


@dataclass(frozen=True)
class Image:
    url: str
    """An http(s) or data URL."""
    detail: str | None = None
    source: Source | None = None


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: str
    source: Source | None = None


@dataclass(frozen=True)
class Result:
    call_id: str
    parts: tuple["Part", ...]
    is_error: bool = False
    source: Source | None = None


@dataclass(frozen=True)
class Reasoning:
    source: Source


@dataclass(frozen=True)
class Other:
    """A file, a hosted tool's step, or an unknown part. Only the protocol in `source` can be sent it."""

    label: str
    source: Source | None = None
    is_item: bool = field(default=False, kw_only=True)
    """Whether it is a top-level item of the Responses API, rather than part of a message."""


Part: TypeAlias = Text | Image | Call | Result | Reasoning | Other


def flatten(parts: Iterable[Part]) -> Iterator[Part]:
    """The parts, and those inside tool results."""
    for part in parts:
        yield part
        if isinstance(part, Result):
            yield from flatten(part.parts)


def text_of(parts: tuple[Part, ...] | list[Part]) -> str:
    """What the parts say, for reading, searching and summarising. Reasoning and images say nothing."""
    lines = []
    for part in parts:
        match part:
            case Text():
                lines.append(part.text)
            case Call():
                lines.append(f"{part.name}({part.arguments})")
            case Result():
                lines.append(text_of(part.parts))
    return "\n".join(line for line in lines if line)


_ERROR = lazy.regex(
    r"""\W{0,3}(?:\w*(?:error|exception)\b["']?\s*:(?!\s*(?:null|false|""))|(?:traceback|fail(?:ed|ure)|fatal)\b)"""
    r"""|(?:error|exception)\b|.{0,80}"error": ?"[^"]""",
    re.IGNORECASE,
)


REASON_ARGUMENTS = ("because", "expect", "check_after_minutes")
"""What `with_reason` adds to a tool's arguments. They say why a call was made, and are no part of what it does."""


def is_failure(parts: Iterable[Part]) -> bool:
    """Whether the parts hold a tool's result that is marked as an error, or that begins like one."""
    return any(isinstance(part, Result) and (part.is_error or _ERROR.match(text_of(part.parts))) for part in parts)
