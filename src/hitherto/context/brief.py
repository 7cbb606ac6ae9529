"""The memory block on its own, for callers that keep their own history."""

from collections.abc import Sequence

from hitherto.context import markup
from hitherto.context.costs import TokenCosts, budget_for, usable
from hitherto.context.items import head, packer
from hitherto.context.items.capped import CappedList
from hitherto.errors import BudgetTooSmall
from hitherto.kinds import Item, Kind, Turn
from hitherto.log import Entry
from hitherto.store import Space, snapshots

_ROOMY = 1000
"""From this many tokens on, no kind offers more for having more room, unless it has counted what it offers."""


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
    always, pinned = [], CappedList([], 0, "")
    if core:
        with space.read() as tx:
            always, pinned = head.always_loaded(tx, thread_id=0), head.pinned(tx, kinds)
    if not costs.fit(always, usable(budget)):
        needed = budget_for(fixed := costs.items(always))
        raise BudgetTooSmall(
            f"a budget of {budget:,} is too small: core and the standing instructions take {fixed:,} "
            f"tokens, so it must be at least {needed:,}, or core must be left out",
            needed,
        )

    def room_beside(items: Sequence[Item]) -> int:
        room = usable(budget) - costs.rough.items(items)
        return room if room >= _ROOMY else usable(budget) - costs.items(items)

    def fill() -> str:
        items = always + pinned.within(room_beside(always) // 3, costs, [])
        if recent := conversation[-packer.TURNS_IN_QUERY :]:
            limit = room_beside(items)
            turn = Turn(space=space, conversation=recent, new=recent[-1:], shown=items, limit=limit, is_first=is_first)
            items += packer.for_turn(kinds, turn, costs)
        return markup.sections(items)

    was_rough = costs.rough is not costs and bool(always or pinned.items)
    text = fill()
    # If something had to be counted, it may have been cut to a room that was understated.
    return fill() if was_rough and costs.rough is costs else text
