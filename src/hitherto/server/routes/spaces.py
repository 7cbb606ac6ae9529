"""Listing spaces and their threads."""

from hitherto.server.access import CurrentCaller, SpaceMemory
from hitherto.server.routes.common import Routes
from hitherto.server.routes.pagination import Page, Paging

router = Routes("spaces", "/v1/spaces")


@router.read("")
def spaces(caller: CurrentCaller, page: Paging, after: str = "") -> Page[str]:
    """The spaces that this key opens and that hold something. A space comes into being with its first write."""
    return page.names(caller.spaces(), after)


@router.read("/{space}/threads")
def threads(memory: SpaceMemory, page: Paging, after: str = "") -> Page[str]:
    """The names of the space's threads. A thread comes into being with its first write."""
    return page.names(memory.threads(), after)
