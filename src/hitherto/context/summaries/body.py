"""A summary's content: weighted lines, so that it can be cut to any size without being rewritten."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any

MAX_LINES = 40

_NUMBER = re.compile(r"(?<![\w-])\d[\d.,:TZ+-]*")


@dataclass(frozen=True)
class Line:
    text: str
    weight: float
    label: str = ""
    """When and where it happened, or the heading that a model put it under."""
    repeats: int = 0
    """How many earlier lines differed from it only in their numbers."""

    @property
    def day(self) -> str:
        """The date in its label, if there is one."""
        return " ".join(self.label.split()[1:3])

    def __str__(self) -> str:
        more = f" (and {self.repeats:,} more like it)" if self.repeats else ""
        return f"{self.label}: {self.text}{more}" if self.label else self.text + more


@dataclass(frozen=True)
class Body:
    start: str = ""
    end: str = ""
    entries: int = 0
    idle_runs: int = 0
    tools: dict[str, int] = field(default_factory=dict)
    lines: Sequence[Line] = ()
    still_open: Sequence[str] | None = None
    """What a model found unfinished at the end, earlier summaries' items included. None if none looked."""
    carried: bool = False
    """Whether the model was shown earlier open items, and so may repeat what lies before this range."""

    @classmethod
    def load(cls, stored: dict[str, Any]) -> "Body":
        return replace(cls(**stored), lines=[Line(**line) for line in stored["lines"]])

    def dump(self) -> dict[str, Any]:
        return asdict(self)

    def period(self) -> str:
        start, end = (f"{datetime.fromisoformat(moment):%Y-%m-%d}" for moment in (self.start, self.end))
        return start if start == end else f"{start} to {end}"

    def text(self) -> str:
        lines = [str(line) for line in self.lines] + [f"Open: {item}" for item in self.still_open or ()]
        if self.idle_runs:
            lines.append(f"{self.idle_runs:,} runs in which nothing changed.")
        return "\n".join(f"- {line}" for line in lines)


def distilled(lines: Sequence[Line]) -> list[Line]:
    """At most `MAX_LINES`, in order: lines that differ only in numbers merge, and the top weights stay."""
    by_shape: dict[str, Line] = {}
    for line in lines:
        shape = _NUMBER.sub("#", line.text)
        if earlier := by_shape.pop(shape, None):
            line = replace(line, repeats=line.repeats + earlier.repeats + 1, weight=max(line.weight, earlier.weight))
        by_shape[shape] = line
    folded = list(by_shape.values())
    best = sorted(range(len(folded)), key=lambda index: (folded[index].weight, index))[-MAX_LINES:]
    return [folded[index] for index in sorted(best)]


def merged(bodies: Sequence[Body]) -> Body:
    bodies = [body for body in bodies if body.entries]
    if not bodies:
        return Body()
    return Body(
        start=min((body.start for body in bodies), key=datetime.fromisoformat),
        end=max((body.end for body in bodies), key=datetime.fromisoformat),
        entries=sum(body.entries for body in bodies),
        idle_runs=sum(body.idle_runs for body in bodies),
        tools=dict(sum((Counter(body.tools) for body in bodies), Counter[str]()).most_common(20)),
        lines=distilled([line for body in bodies for line in body.lines]),
        still_open=next((body.still_open for body in bodies[::-1] if body.still_open is not None), None),
    )
