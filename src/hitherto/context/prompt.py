"""A finished prompt, and the account of what is in it."""

import json
from dataclasses import dataclass
from typing import Any

from hitherto.context import markup, turns
from hitherto.context.costs import MESSAGE_TOKENS, TokenCosts, usable
from hitherto.context.frame import Frame
from hitherto.context.planner import too_much_media
from hitherto.context.render import anthropic, openai, responses, results_and_rest
from hitherto.lessons.storage import Lesson
from hitherto.log.parts import text_of

_TIER_OF_KIND = {"rule": "rules", "pinned": "facts", "fact": "facts", "lesson": "lessons"} | dict.fromkeys(
    ("open", "due", "lapsed"), "decisions"
)


@dataclass(frozen=True)
class Included:
    """Something that memory put into the prompt. `source_id` is the entry, summary, fact or lesson."""

    tier: str
    text: str
    source_id: int | None
    why: str


@dataclass(frozen=True)
class LeftOut:
    what: str
    why: str


@dataclass(frozen=True)
class Explanation:
    budget: int
    tokens: int
    tiers: dict[str, int]
    """Tokens by tier. They add up to `tokens`."""
    included: list[Included]
    left_out: list[LeftOut]

    def __str__(self) -> str:
        lines = [f"{self.tokens:,} of {self.budget:,} tokens"]
        lines += [f"  {tier:<13}{tokens:>8,}" for tier, tokens in self.tiers.items()]
        lines += [f"left out: {each.what}: {each.why}" for each in self.left_out]
        return "\n".join(lines)


class Context:
    """The next prompt. Render it for whichever provider gets it; `tokens` bounds all three renderings."""

    budget: int
    tokens: int
    lessons: list[Lesson]
    """The lessons chosen for this turn, best first, even those that an earlier turn already shows."""

    def __init__(self, frame: Frame, costs: TokenCosts, budget: int | None = None) -> None:
        self._frame, self._prices = frame, costs
        self._system = frame.system()
        self._turns = turns.assemble(frame.pieces(), costs)
        self._tool_tokens = costs.tools(json.loads(frame.latest("tools") or "[]"))
        self.lessons = []
        self.budget = budget or frame.steps[-1].budget
        self.tokens = fixed_tokens(self._system, costs) + self._tool_tokens + turns.price(self._turns, costs)

    def __repr__(self) -> str:
        return f"<Context: {self.tokens:,} of {self.budget:,} tokens>"

    def __str__(self) -> str:
        """The prompt as text, for a person to read."""
        blocks = [("system", self._system)] if self._system else []
        for turn in self._turns:
            results, rest = results_and_rest(turn.parts)
            blocks += [("tool", text_of(result.parts)) for result in results]
            blocks += [(turn.role, "\n\n".join(filter(None, (text_of([part]) for part in rest))))] if rest else []
        return "\n\n".join(f"--- {role} ---\n{text}" for role, text in blocks)

    def to_openai(self) -> list[Any]:
        """The `messages` of a Chat Completions request."""
        return openai.render(self._system, self._turns)

    def to_responses(self) -> list[Any]:
        """The `input` of a Responses request."""
        return responses.render(self._system, self._turns)

    def to_anthropic(self) -> dict[str, Any]:
        """The `system` and `messages` of an Anthropic Messages request, with cache marks."""
        return anthropic.render(self._system, self._turns)

    def explain(self) -> Explanation:
        """Tokens by tier, why each memory is there, and what was left out."""
        included = [
            Included(_TIER_OF_KIND.get(item.kind, item.kind), item.text, item.source_id, item.why)
            for item in self._frame.items
            if item.kind in markup.SECTIONS and item.text
        ]
        return Explanation(self.budget, self.tokens, self._tiers(), included, self._left_out())

    @property
    def _free(self) -> int:
        """Tokens that could still be added. Negative when the prompt cannot be sent."""
        return -1 if too_much_media(self._turns) else usable(self.budget) - self.tokens

    def _tiers(self) -> dict[str, int]:
        tiers = {"instructions": self._prices.text(self._frame.latest("instructions")), "tools": self._tool_tokens}
        for kind in markup.SECTIONS:
            tier = _TIER_OF_KIND.get(kind, kind)
            blocks = ([item for item in step.items if item.kind == kind] for step in self._frame.steps)
            tiers[tier] = tiers.get(tier, 0) + sum(self._prices.items(block) for block in blocks if block)
        tiers["recent"] = self.tokens - sum(tiers.values())
        return {tier: tokens for tier, tokens in tiers.items() if tokens}

    def _left_out(self) -> list[LeftOut]:
        steps = self._frame.steps
        found = []
        if cut := self._frame.cut:
            found.append(LeftOut(f"entries up to {cut}", "older than the budget holds; summarised and searchable"))
        for layout in (step.layout for step in steps):
            found += [LeftOut(f"part of entry {i}", f"clipped to {n:,} tokens") for i, n in layout.clips.items()]
            found += [LeftOut(f"the media of entry {i}", "too old or too many to send") for i in layout.bare]
        # The first step speaks for the head of the prompt, and the last for this turn.
        return found + [LeftOut(*each) for each in dict.fromkeys(steps[0].left_out + steps[-1].left_out)]


def fixed_tokens(system: str, costs: TokenCosts) -> int:
    """The system message, and the opening of the reply."""
    return costs.text(system) + 2 * MESSAGE_TOKENS
