"""Things: what the agent watches or acts on, with its history."""

from hitherto.server.access import SpaceMemory
from hitherto.server.routes import schemas
from hitherto.server.routes.common import SPACE, Routes, Text
from hitherto.server.routes.pagination import Offset, Page, Paging
from hitherto.things.history import ThingEvent

router = Routes("things", SPACE + "/things")


class Thing(schemas.Answer):
    """Something named that the agent watches or acts on: a host, a job, a ticket, a file."""

    name: str
    state: str | None
    """What the newest observations say of it. Null if they do not show it."""
    troubled: bool
    """Whether that state says that something is wrong."""
    history: list[ThingEvent]
    """Oldest first."""
    aliases: list[str]
    facts: list[schemas.Fact]
    """Those that hold of it now."""


@router.read("")
def things_list(
    memory: SpaceMemory,
    page: Paging,
    search: str = "",
    troubled: bool = False,
    offset: Offset = 0,
) -> Page[Thing]:
    """Those whose name holds `search`, the most recently active first. `troubled` keeps those in trouble now."""
    found = memory.things.list(search, troubled=troubled, limit=page.limit + 1, offset=offset)
    return page.skipping([Thing.model_validate(each) for each in found], offset)


@router.read("/get", response_model=Thing | None)
def things_get(memory: SpaceMemory, name: Text) -> object:
    """The thing with this name or alias, or null."""
    return memory.things.get(name)
