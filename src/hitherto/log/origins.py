"""Origins: who something came from, and how much authority each origin has."""

from typing import Literal, get_args

from hitherto.errors import InvalidInput, NotAllowed
from hitherto.values import glimpse

Origin = Literal["external", "agent", "user", "operator"]
WEAKEST_FIRST: tuple[Origin, ...] = get_args(Origin)

OF_ROLE: dict[str, Origin] = {"system": "operator", "user": "user", "assistant": "agent", "tool": "external"}


def weakest(*origins: Origin) -> Origin:
    return min(origins, key=WEAKEST_FIRST.index)


def strongest(*origins: Origin) -> Origin:
    return max(origins, key=WEAKEST_FIRST.index)


def checked(origin: object) -> Origin:
    if origin not in WEAKEST_FIRST:
        raise InvalidInput(f"origin must be one of {', '.join(WEAKEST_FIRST)}, not {glimpse(origin)}")
    return origin


def require(authority: Origin, needed: Origin, action: str) -> None:
    if weakest(authority, needed) != needed:
        raise NotAllowed(f"it takes the {needed}'s authority to {action}; this caller has the {authority}'s")
