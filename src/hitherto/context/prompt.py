"""A finished prompt, and the account of what is in it."""

import json
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hitherto.context import records
from hitherto.context.costs import MESSAGE_TOKENS, TokenCosts, usable
from hitherto.context.frame import Frame
from hitherto.context.planner import too_much_media
from hitherto.context.render import anthropic, openai, responses, results_and_rest, vercel
from hitherto.context.turns import Turn, price
from hitherto.kinds import SECTIONS
from hitherto.log.parts import text_of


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
    """What a prompt holds, and why."""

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


class Prompt:
    """A frame, repaired into turns and counted when they are first read. `tokens` bounds all three renderings."""

    def __init__(self, frame: Frame, costs: TokenCosts, budget: int | None = None) -> None:
        self.frame, self._costs = frame, costs
        self.budget = budget or frame.steps[-1].budget

    @cached_property
    def system(self) -> str:
        return self.frame.system()

    @cached_property
    def turns(self) -> list[Turn]:
        return self.frame.turns(self._costs)

    @cached_property
    def _tool_tokens(self) -> int:
        return self._costs.tools(json.loads(self.frame.latest("tools") or "[]"))

    @cached_property
    def tokens(self) -> int:
        return fixed_tokens(self.system, self._costs) + self._tool_tokens + price(self.turns, self._costs)

    def __str__(self) -> str:
        blocks = [("system", self.system)] if self.system else []
        for turn in self.turns:
            results, rest = results_and_rest(turn.parts)
            blocks += [("tool", text_of(result.parts)) for result in results]
            blocks += [(turn.role, "\n\n".join(filter(None, (text_of([part]) for part in rest))))] if rest else []
        return "\n\n".join(f"--- {role} ---\n{text}" for role, text in blocks)

    def to_openai(self) -> list[Any]:
        return openai.render(self.system, self.turns)

    def to_responses(self) -> list[Any]:
        return responses.render(self.system, self.turns)

    def to_anthropic(self) -> dict[str, Any]:
        return anthropic.render(self.system, self.turns)

    def to_vercel(self) -> dict[str, Any]:
        return vercel.render(self.system, self.turns)

    def explain(self) -> Explanation:
        shown = [item for item in self.frame.items if item.section in SECTIONS and item.text]
        included = [Included(_tier(item.section), item.text, item.source_id, records.full_why(item)) for item in shown]
        return Explanation(self.budget, self.tokens, self.tiers(), included, self._left_out())

    @property
    def free(self) -> int:
        """Tokens that could still be added. Negative when the prompt cannot be sent."""
        return -1 if too_much_media(self.turns) else usable(self.budget) - self.tokens

    def tiers(self) -> dict[str, int]:
        tiers = Counter(instructions=self._costs.text(self.frame.latest("instructions")), tools=self._tool_tokens)
        blocks = [pair for step in self.frame.steps for pair in step.sections.items()]
        for name, text in sorted(blocks, key=lambda pair: SECTIONS[pair[0]]):
            tiers[_tier(name)] += self._costs.text(text)
        tiers["recent"] = self.tokens - tiers.total()
        return {tier: tokens for tier, tokens in tiers.items() if tokens}

    def _left_out(self) -> list[LeftOut]:
        steps = self.frame.steps
        found = []
        if cut := self.frame.cut:
            found.append(LeftOut(f"entries up to {cut}", "older than the budget holds; summarised and searchable"))
        for layout in (step.layout for step in steps):
            found += [LeftOut(f"part of entry {i}", f"clipped to {n:,} tokens") for i, n in layout.clips.items()]
            found += [LeftOut(f"the media of entry {i}", "too old or too many to send") for i in layout.bare]
        # The first step lists what was left out of the prompt's head, and the last what was left out this turn.
        return found + [LeftOut(*each) for each in dict.fromkeys(steps[0].left_out + steps[-1].left_out)]


def fixed_tokens(system: str, costs: TokenCosts) -> int:
    """The system message, and the opening of the reply."""
    return costs.text(system) + 2 * MESSAGE_TOKENS


def _tier(section: str) -> str:
    return SECTIONS[section].tier or SECTIONS[section].tag
