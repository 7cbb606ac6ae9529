"""Things: what the agent watches or acts on, with its history."""

from typing import Annotated

from fastapi import Query

from hitherto.server.access import SpaceMemory
from hitherto.server.routes.common import MAX_ID, SPACE, Routes, Text
from hitherto.server.routes.pagination import Page, Paging
from hitherto.things.history import Thing

router = Routes("things", SPACE + "/things")


@router.read("")
def things_list(
    memory: SpaceMemory,
    page: Paging,
    search: str = "",
    troubled: bool = False,
    offset: Annotated[int, Query(ge=0, le=MAX_ID, description="How many to skip. `next` fills it in.")] = 0,
) -> Page[Thing]:
    """Those whose name holds `search`, the most recently active first. `troubled` keeps those in trouble now."""
    return page.skipping(memory.things.list(search, troubled=troubled, limit=page.limit + 1, offset=offset), offset)


@router.read("/get")
def things_get(memory: SpaceMemory, name: Text) -> Thing | None:
    """The thing with this name or alias, or null."""
    return memory.things.get(name)
