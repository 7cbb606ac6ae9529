"""The memory block on its own, for callers that keep their own history."""

from collections.abc import Sequence

from hitherto.context import markup, sources
from hitherto.context.costs import TokenCosts, budget_for, usable
from hitherto.errors import BudgetTooSmall
from hitherto.log import Entry
from hitherto.recall import Index
from hitherto.store import Space


def brief(space: Space, index: Index, costs: TokenCosts, conversation: Sequence[Entry], budget: int, core: bool) -> str:
    items = []
    if core:
        with space.read() as tx:
            items, pinned = sources.always_loaded(tx, thread_id=0), sources.pinned(tx)
        fixed = costs.items(items)
        if fixed > usable(budget):
            needed = budget_for(fixed)
            raise BudgetTooSmall(
                f"a budget of {budget:,} is too small: core and the standing instructions take {fixed:,} "
                f"tokens, so it must be at least {needed:,}, or core must be left out",
                needed,
            )
        items += pinned.within((usable(budget) - fixed) // 3, costs, [])
    if conversation:
        items += sources.for_turn(
            space,
            index,
            conversation[-sources.TURNS_IN_QUERY :],
            shown=items,
            in_prompt=(),
            limit=usable(budget) - costs.items(items),
            costs=costs,
            llm=None,
            left_out=[],
        )
    return markup.sections(items)
