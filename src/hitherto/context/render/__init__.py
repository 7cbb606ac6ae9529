"""One renderer per wire protocol. Each takes turns that are already valid, and only changes their shape."""

from collections.abc import Iterable

from hitherto.log.parts import Other, Part, Protocol, Result, Text


def readable(parts: Iterable[Part], protocol: Protocol) -> list[Part]:
    """`parts`, with a placeholder for each that only another protocol can carry."""
    return [
        Text(f"[{part.label} not shown]")
        if isinstance(part, Other) and (part.source is None or part.source.protocol != protocol)
        else part
        for part in parts
    ]


def joined_text(parts: Iterable[Part]) -> str:
    return "\n\n".join(part.text for part in parts if isinstance(part, Text))


def results_and_rest(parts: Iterable[Part]) -> tuple[list[Result], list[Part]]:
    parts = list(parts)
    return [p for p in parts if isinstance(p, Result)], [p for p in parts if not isinstance(p, Result)]
