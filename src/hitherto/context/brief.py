"""The memory block on its own, for callers that keep their own history."""

from collections.abc import Sequence

from hitherto.context import markup
from hitherto.context.costs import TokenCosts, budget_for, usable
from hitherto.context.items import head, packer
from hitherto.errors import BudgetTooSmall
from hitherto.kinds import Kind, Turn
from hitherto.log import Entry
from hitherto.store import Space, snapshots


@snapshots.shared()
def brief(
    space: Space,
    kinds: Sequence[Kind],
    costs: TokenCosts,
    conversation: Sequence[Entry],
    budget: int,
    *,
    core: bool,
    is_first: bool,
) -> str:
    items = []
    if core:
        with space.read() as tx:
            items, pinned = head.always_loaded(tx, thread_id=0), head.pinned(tx, kinds)
        fixed = costs.items(items)
        if fixed > usable(budget):
            needed = budget_for(fixed)
            raise BudgetTooSmall(
                f"a budget of {budget:,} is too small: core and the standing instructions take {fixed:,} "
                f"tokens, so it must be at least {needed:,}, or core must be left out",
                needed,
            )
        items += pinned.within((usable(budget) - fixed) // 3, costs, [])
    if recent := conversation[-packer.TURNS_IN_QUERY :]:
        limit = usable(budget) - costs.items(items)
        turn = Turn(space=space, conversation=recent, new=recent[-1:], shown=items, limit=limit, is_first=is_first)
        items += packer.for_turn(kinds, turn, costs)
    return markup.sections(items)
