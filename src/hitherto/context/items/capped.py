"""Lists that can grow without limit, such as pinned facts, truncated to their share of the prompt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hitherto.context.costs import TokenCosts
from hitherto.kinds import Item, Omissions


@dataclass(frozen=True)
class CappedList:
    """Items of one section, best first, that share a bounded part of the prompt. `total` counts unread ones too."""

    items: Sequence[Item]
    total: int
    name: str

    def within(self, limit: int, costs: TokenCosts, left_out: Omissions) -> list[Item]:
        """As many as fit, and a line that counts the rest."""
        if not self.items:
            return []
        items = [replace(item, text=costs.clip(item.text, max(limit - 60, 20))) for item in self.items]
        if len(items) == self.total and costs.fit(items, limit):
            return items
        shown = costs.pack(items, limit - 12)
        left_out.append((f"{self.total - len(shown):,} {self.name}", f"past their share of {limit:,} tokens"))
        return [*shown, Item(items[0].section, f"And {self.total - len(shown):,} more.")] if shown else []
